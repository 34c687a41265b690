"""Read the text that users bring, however it was saved, and show it safely."""

import codecs
import os
import re
from collections.abc import Sequence
from pathlib import Path

from allocator.errors import InputError

MAX_BYTES = 64 << 20

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_BINARY = re.compile("[\x00-\x08\x0e-\x19]")


def read_text(path: str | os.PathLike[str], *, max_bytes: int = MAX_BYTES) -> str:
    """The text of a file in UTF-8, UTF-16, UTF-32 or Windows-1252, with LF ending its lines."""
    name = repr(os.fspath(path))
    try:
        with Path(path).open("rb") as file:
            data = file.read(max_bytes + 1)
    except FileNotFoundError as error:
        raise InputError(f"there is no file {name}; check the path") from error
    except IsADirectoryError as error:
        raise InputError(f"{name} is a folder; name a file in it") from error
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from error
    if len(data) > max_bytes:
        raise InputError(f"{name} is larger than the limit of {max_bytes:,} bytes; split it")
    return decode(data, name)


def decode(data: bytes, name: str = "the input") -> str:
    """The text in `data`, as `read_text` gives it. `name` is for error messages."""
    if data.startswith(b"PK\x03\x04"):
        raise InputError(f"{name} is a workbook or a zip archive; save or unpack it as plain text")
    for encoding in _encodings(data):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if not _BINARY.search(text):
            # Old Windows tools end a file with Ctrl-Z.
            return re.sub("\r+\n|\r", "\n", text).lstrip("\ufeff").rstrip("\x1a")
    raise InputError(f"{name} is not a text file, or is damaged; save it as UTF-8 text")


def printable(text: str) -> str:
    """`text` on one line, with control and invisible characters spelled as escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def some(items: Sequence[str], most: int = 20) -> str:
    """The first of `items`, and how many more there are."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def _encodings(data: bytes) -> tuple[str, ...]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return (encoding,)
    # Without a mark, UTF-16 shows by the zero half of each ASCII character.
    even, odd = data[0:512:2], data[1:512:2]
    if 2 * odd.count(0) > len(odd):
        return ("utf-16-le",)
    if 2 * even.count(0) > len(even):
        return ("utf-16-be",)
    return ("utf-8", "cp1252")
