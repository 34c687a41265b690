"""The room that a printed figure has, and the lines of the program that it shows."""

import re
from typing import NamedTuple

from allocator.errors import InputError

Lines = str | tuple[int, int]
"""The first and the last line, counted from 1: "10-40" or (10, 40)."""

CM = 72 / 2.54
_POINTS = {"cm": CM, "mm": CM / 10, "in": 72.0, "bp": 1.0, "pt": 72 / 72.27}
_LENGTH = re.compile(r"(\d{1,6}(?:[.,]\d{0,12})?|[.,]\d{1,12})\s*(cm|mm|in|bp|pt)")
_LINES = re.compile(r"(\d{0,9})\s*(?:-|–|:|\.\.)\s*(\d{0,9})|(\d{1,9})")
_DEFAULT_HEIGHT = "21cm"
_LEAST_CM, _MOST_CM = 7, 200


class Paper(NamedTuple):
    """A figure's width, and the most that a page of it may be high, in points of 1/72 inch."""

    width: float
    height: float

    @classmethod
    def of(cls, width: str | None, height: str | None = None) -> "Paper | None":
        """The paper of lengths such as "13.4cm". There is none without a width."""
        if width is None and height is not None:
            raise InputError("a height needs a width too, such as 13.4cm")
        if width is None:
            return None
        return cls(parse_length(width), parse_length(height or _DEFAULT_HEIGHT))


def parse_length(text: str) -> float:
    """The points in `13.4cm`, `134mm`, `5.3in` or TeX's `381pt`."""
    match = _LENGTH.fullmatch(str(text).strip().lower())
    if not match:
        raise InputError(f"{text!r} is not a length; write 13.4cm, 134mm, 5.3in or 381pt")
    points = float(match[1].replace(",", ".")) * _POINTS[match[2]]
    if not _LEAST_CM <= round(points / CM, 6) <= _MOST_CM:
        raise InputError(f"{text!r} is out of range; give from {_LEAST_CM}cm to {_MOST_CM}cm")
    return points


def parse_lines(lines: Lines | None, count: int) -> range:
    """The numbers, from 0, of the steps that `lines` chooses out of `count`."""
    if lines is None:
        return range(count)
    if not count:
        raise InputError("this plan has moments and no program, so no lines can be chosen")
    text = "-".join(map(str, lines)) if isinstance(lines, tuple | list) else str(lines)
    match = _LINES.fullmatch(text.strip())
    if not match:
        raise InputError(f"{lines!r} is not a range of lines; write 10-40, 10- or -40")
    first, last = int(match[3] or match[1] or 1), int(match[3] or match[2] or count)
    if not 1 <= first <= last <= count:
        raise InputError(f"there are no lines {text}; choose a rising range within 1-{count}")
    return range(first - 1, last)
