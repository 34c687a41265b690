"""Ids and numbers in the cells of a CSV file."""

import re

from allocator.errors import InputError
from allocator.sizes import parse_size
from allocator.text import printable

# A spreadsheet that splits at semicolons would start a new cell, and a formula, after one.
_UNSAFE = re.compile(r"^$|^[\s'=+\-@＝＋－＠]|\s$|[;|]")
_SEPARATOR = re.compile(r"[;|]| $")
_ESCAPE = re.compile(r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4}|[\\nrt])")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[ '’\u00a0\u202f]\d{3})+")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}\.\d{3}|\d+,\d{3}\s*[kmg].*", re.IGNORECASE)


def escape_id(id: str) -> str:
    """A plain id as it is; any other after an apostrophe, with backslash escapes."""
    if id.isprintable() and not _UNSAFE.search(id):
        return id
    text = printable(id.replace("\\", "\\\\"))
    return "'" + _SEPARATOR.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def unescape_ids(cells: list[str]) -> list[str]:
    """The ids that `escape_id` turned into `cells`, or the cells themselves if it cannot have."""
    ids = [_unescape(cell[1:]) if cell.startswith("'") else cell for cell in cells]
    return ids if list(map(escape_id, ids)) == cells else cells


def parse_integer(name: str, text: str, *, units: bool = False) -> int:
    """A whole number, in decimal or hexadecimal. With `units`, it may be a size such as 4KiB."""
    if text.isascii() and text.isdigit() and len(text) <= 20:
        return int(text)
    sign = -1 if text[0] in "-−" else 1
    digits = text[1:] if text[0] in "+-−" else text
    if _AMBIGUOUS.fullmatch(digits):
        raise InputError(f"{name} {text!r} can be read in two ways; write it without separators")
    if _GROUPED.fullmatch(digits):
        digits = re.sub(r"\D", "", digits)
    digits = re.sub(r",00?$", "", digits)
    try:
        if units or re.fullmatch(r"0x[0-9a-f]+|[\d,_.]+", digits, re.IGNORECASE):
            return sign * parse_size(digits)
    except InputError:
        pass
    forms = "4096, 4KiB or 0x1000" if units else "12 or 0xC"
    raise InputError(f"{name} {text[:40]!r} is not a whole number; write it as {forms}")


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: match[0].encode().decode("unicode_escape"), text)
