"""Sizes in bytes, as people type and read them."""

import re
from fractions import Fraction

from allocator.errors import InputError

# Linker scripts and data sheets mean 1024 by K and KB.
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}
_SIZE = re.compile(
    r"(?:0x(?P<hex>[0-9a-f](?:_?[0-9a-f]){0,15})"
    r"|(?P<decimal>(?:[1-9][0-9]{0,2}(?:[,_][0-9]{3}){1,6}|[0-9]{1,20})(?:\.[0-9]{1,12})?))"
    r"\s*(?:(?P<unit>[kmg])i?)?(?:b|bytes?)?"
)


def parse_size(text: str | int) -> int:
    """The bytes meant by `4096`, `4,096`, `4KiB`, `4.5 KiB` or `0x1000`. K and KB are 1024."""
    match = _SIZE.fullmatch(str(text).strip().lower())
    if not match:
        raise InputError(f"{text!r} is not a size; write bytes as 4096, 4KiB or 0x1000")
    number = int(match["hex"], 16) if match["hex"] else re.sub("[,_]", "", match["decimal"])
    size = Fraction(number) * _UNITS[match["unit"] or ""]
    if size.denominator != 1 and not match["unit"]:
        raise InputError(f"{text!r} is not a whole number of bytes; write 4096, 4KiB or 0x1000")
    return int(size)


def format_size(size: int) -> str:
    """An exact size for people: `4,500 B`."""
    return f"{size:,} B"
