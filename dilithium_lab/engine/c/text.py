"""Users' text as C: names, comments, and lists that wrap."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from allocator.text import printable

INDENT = "    "
_KEYWORDS = frozenset(
    re.findall(
        r"\w+",
        "alignas alignof asm auto bool break case char class const continue default delete do "
        "double else enum extern false float for goto if inline int long new register restrict "
        "return short signed sizeof static struct switch template this true typedef typeof union "
        "unsigned void volatile while NULL",
    )
)


def identifier(name: str) -> str:
    """`name` if C can use it as a name of ours, and else the nearest that it can."""
    text = re.sub(r"[^A-Za-z0-9_]", lambda found: f"_{ord(found[0]):x}", name)
    return f"x_{text}" if text in _KEYWORDS or not text[:1].isalpha() else text


def comment(text: str) -> str:
    """Text that cannot end a comment, start a trigraph, or be taken for a `$name`."""
    text = printable(text).replace("$", "＄").replace("??", "? ?")
    return text.replace("*/", "* /").replace("/*", "/ *")


def paragraph(text: str, first: str = "", later: str = "") -> str:
    """Lines of at most 100 columns, with these indents. A flag or a command's name stays whole."""
    return textwrap.fill(
        text, 100, initial_indent=first, subsequent_indent=later, break_on_hyphens=False
    )


def wrapped(opening: str, items: Sequence[str], closing: str, width: int = 84) -> Iterator[str]:
    """A list on one line, or on several where it would be too long."""
    line = opening
    for number, item in enumerate(items, 1):
        item += ", " * (number < len(items))
        if len(line + item) > width and line != opening:
            yield line.rstrip()
            line = INDENT * 2
        line += item
    yield line + closing
