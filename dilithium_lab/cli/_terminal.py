"""Output for a terminal that lacks the standards' symbols."""

import codecs
import io
import sys
import unicodedata

_HANDLER = "dilithium-lab-spell"
_SPELLINGS = {"←": "<-", "→": "->", "‖": "||", "·": "*", "∘": "o", "×": "x", "−": "-", "′": "'"}
_SPELLINGS |= {"≤": "<=", "≥": ">=", "±": "+-", "\u0302": "^", "\u0303": "~"}


class _AsciiStream(io.TextIOWrapper):
    """click takes an ASCII stream for a mistake and writes UTF-8 to it, so this one says it is."""

    encoding = "utf-8"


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
