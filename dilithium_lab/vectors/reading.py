"""Open a user's file as a stream of text, whether it is gzipped, piped or saved by Windows."""

import gzip
import io
import json
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TypeAlias, cast

from allocator.errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]

MAX_LINE = 32 << 20


class TextFile:
    """Text that can be read from its start more than once, and is never held whole."""

    def __init__(self, name: str, data: IO[bytes]) -> None:
        self.name = name
        self.line = 0
        encoding = json.detect_encoding(data.read(4))
        data.seek(0)
        self._text = io.TextIOWrapper(data, encoding, errors="replace")

    def rewind(self) -> None:
        self._text.seek(0)
        self.line = 1

    def read(self, size: int) -> bytes:
        """The next piece, in UTF-8."""
        with self._guard():
            text = self._text.read(size)
        self.line += text.count("\n")
        return text.rstrip("\x1a").encode()

    def lines(self) -> Iterator[str]:
        """From the start, each line that is not blank, stripped. `line` is its number."""
        self.rewind()
        while True:
            with self._guard():
                text = self._text.readline(MAX_LINE + 1)
            if len(text) > MAX_LINE:
                raise self.error(f"the line is longer than the limit of {MAX_LINE >> 20} MiB")
            if not text:
                return
            if stripped := text.strip().strip("\ufeff\x1a"):
                yield stripped
            self.line += text.endswith("\n")

    def first_character(self) -> str:
        self.rewind()
        while piece := self.read(4096):
            if piece.strip():
                return piece.decode().lstrip()[:1]
        raise InputError(f"{self.name} is empty")

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.name}, line {self.line}: {problem}")

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, OSError, zlib.error) as error:
            raise self.error(f"the file is cut off or damaged ({error}); copy it again") from None


@contextmanager
def open_text(path: FilePath) -> Iterator[TextFile]:
    """`-` is standard input."""
    piped = os.fspath(path) == "-"
    name = "standard input" if piped else repr(os.fspath(path))
    if piped and sys.stdin is None:
        raise InputError("standard input is closed; name a file")
    with ExitStack() as stack:
        try:
            data: IO[bytes] = (
                sys.stdin.buffer if piped else stack.enter_context(Path(path).open("rb"))
            )
            if piped or not data.seekable():
                copy = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(data, copy)
                data = copy
                data.seek(0)
            magic = data.read(4)
            data.seek(0)
            if magic == b"PK\x03\x04":
                raise InputError(f"{name} is a zip archive; unpack it first")
            if magic.startswith(b"\x1f\x8b"):
                data = cast(IO[bytes], stack.enter_context(gzip.open(data)))
            file = TextFile(name, data)
        except OSError as error:
            raise InputError(f"cannot read {name}: {error.strerror or error}") from None
        except (EOFError, zlib.error):
            raise InputError(f"{name} is cut off or damaged at its start; copy it again") from None
        yield file
