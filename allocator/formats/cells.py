"""Ids and numbers in the cells of a CSV file."""

import re

from allocator.errors import InputError
from allocator.sizes import parse_size
from allocator.text import printable

# A spreadsheet that splits at semicolons would start a new cell, and a formula, after one.
# A row that starts with # or // is a comment.
_UNSAFE = re.compile(r"^$|^[\s'=+\-@＝＋－＠#]|^//|\s$|[;|]")
_SEPARATOR = re.compile(r"[;|]| $")
_ESCAPE = re.compile(r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4}|[\\nrt])")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[ '’\u00a0\u202f]\d{3})+")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}\.\d{3}|\d+,\d{3}\s*[kmg].*", re.IGNORECASE)
_BLANKS = {"", "-", "--", "–", "—", "n/a", "na", "none", "null", "nan"}
_NUMBER = re.compile(r"[-+−]?(0x[0-9a-f_]+|\d[\d,_.'’]*(\s\d{3})*)\s*([kmg]i?)?(b|bytes?)?", re.I)


def is_blank(cell: str) -> bool:
    """Whether a cell is empty, or says that it is."""
    return cell.lower() in _BLANKS


def is_number(cell: str) -> bool:
    """Whether a cell is meant as a number or a size, even one that `parse_integer` refuses."""
    return bool(_NUMBER.fullmatch(cell))


def escape_id(id: str) -> str:
    """A plain id as it is; any other after an apostrophe, with backslash escapes."""
    if id.isprintable() and not _UNSAFE.search(id):
        return id
    text = printable(id.replace("\\", "\\\\"))
    return "'" + _SEPARATOR.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def unescape_ids(cells: list[str]) -> list[str]:
    """The ids that `escape_id` turned into `cells`, or the cells themselves if it cannot have."""
    ids = [_unescape(cell[1:]) if cell.startswith("'") else cell for cell in cells]
    # An id that starts like a comment may also stand in quotes, with no apostrophe.
    written = [
        cell if cell.startswith(("#", "//")) else escape_id(id)
        for cell, id in zip(cells, ids, strict=True)
    ]
    return ids if written == cells else cells


def parse_integer(name: str, text: str, *, units: bool = False) -> int:
    """A whole number, in decimal or hexadecimal. With `units`, it may be a size such as 4KiB."""
    if text.isascii() and text.isdigit() and len(text) <= 20:
        return int(text)
    if not text:
        raise InputError(f"{name} is missing; fill it in, or delete the row")
    sign = -1 if text[0] in "-−–" else 1
    digits = text[1:] if text[0] in "+-−–" else text
    if _AMBIGUOUS.fullmatch(digits):
        raise InputError(f"{name} {text!r} can be read in two ways; write it without separators")
    if _GROUPED.fullmatch(digits):
        digits = re.sub(r"\D", "", digits)
    digits = re.sub(r",00?$", "", digits)
    try:
        if units or re.fullmatch(r"0x[0-9a-f_]+|[\d,_.]+", digits, re.IGNORECASE):
            return sign * parse_size(digits)
    except InputError:
        pass
    forms = "4096, 4KiB or 0x1000" if units else "12 or 0xC"
    raise InputError(f"{name} {text[:40]!r} is not a whole number; write it as {forms}")


def parse_bytes(name: str, text: str, unit: str = "") -> int:
    """A number of bytes. `unit` applies if the text has none of its own."""
    if unit and re.fullmatch(r"(?i)0x[0-9a-f_]+|.*\d", text):
        if not is_number(f"1 {unit}") or is_number(unit):
            raise InputError(f"the unit column says {unit!r}; give sizes in B, KiB or MiB")
        scale = parse_size(f"1 {unit}")
        if scale > 1 and re.fullmatch(r"\d+[.,]\d\d?|0[.,]\d+", text):
            return parse_size(f"{text.replace(',', '.')} {unit}")
        return parse_bytes(name, text) * scale
    value = parse_integer(name, text, units=True)
    if value < 0:
        raise InputError(f"{name} is negative ({text}); write a number of bytes")
    return value


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: match[0].encode().decode("unicode_escape"), text)
