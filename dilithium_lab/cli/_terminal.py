"""Standard streams that are closed, or that lack the standards' symbols."""

import codecs
import errno
import io
import os
import sys
import unicodedata

_HANDLER = "dilithium-lab-spell"
_SPELLINGS = {"←": "<-", "→": "->", "‖": "||", "·": "*", "∘": "o", "×": "x", "−": "-", "′": "'"}
_SPELLINGS |= {"≤": "<=", "≥": ">=", "±": "+-", "\u0302": "^", "\u0303": "~"}


class _AsciiStream(io.TextIOWrapper):
    """click takes an ASCII stream for a mistake and writes UTF-8 to it, so this one says it is."""

    encoding = "utf-8"


class _ClosedInput(io.RawIOBase):
    def readable(self) -> bool:
        return True

    def readinto(self, _buffer: object) -> int:
        raise OSError(errno.EBADF, "standard input is closed; pipe the data in, or name a file")


def replace_closed_streams() -> None:
    """Python makes a closed stream None, which nothing expects. Reading it becomes an error."""
    if sys.stdin is None:
        sys.stdin = io.TextIOWrapper(io.BufferedReader(_ClosedInput()), "utf-8")
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", encoding="utf-8"))


def buffer_output() -> None:
    """Under `python -u` or PYTHONUNBUFFERED, a write that the system cuts short goes unnoticed."""
    stream = sys.__stdout__
    if stream and stream is sys.stdout and isinstance(stream.buffer, io.RawIOBase):
        sys.stdout = os.fdopen(stream.fileno(), "w", 1, stream.encoding, closefd=False)


def spell_missing_characters() -> None:
    """Make standard output and error write `rho` for ρ, and so on, where they cannot encode it."""
    codecs.register_error(_HANDLER, _spell_out)
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if not isinstance(stream, io.TextIOWrapper):
            continue
        if codecs.lookup(stream.encoding).name == "ascii":
            setattr(sys, name, _AsciiStream(stream.detach(), "ascii", _HANDLER, write_through=True))
        else:
            stream.reconfigure(errors=_HANDLER)


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = unicodedata.normalize("NFKD", error.object[error.start : error.end])
    return "".join(map(_spelling, text)), error.end


def _spelling(character: str) -> str:
    name = unicodedata.name(character, "")
    if name.startswith("GREEK SMALL LETTER"):
        return name.split()[-1].lower()
    return _SPELLINGS.get(character) or character.encode("ascii", "backslashreplace").decode()
