"""A table in the style of booktabs that fits the width of the text, and breaks between pages.

TeX cannot be asked how wide a cell is, so widths are estimated, on the generous side. In turn the
type shrinks, text wraps, and columns move on to a further table.
"""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from allocator.latex import PREAMBLE, latex, latin

_NARROW_TEXT = 340.0
"""Points. A table for an unknown page must suit LaTeX's article class, which has 345."""
_SIZES = (9, 8, 7)
_LEADING, _PART_HEIGHT = 1.2, 250.0
_GAP = 1.0
"""Between two columns. This and the widths below are in ems."""
_WRAPPED, _LONGEST_WORD = 12.0, 14.0
_NOTE_CHARACTERS = 120
_WIDTHS = {
    **dict.fromkeys("il.,:;'![]|", 0.33),
    **dict.fromkeys(" fjtr()-I", 0.43),
    **dict.fromkeys("0123456789acegosz_/$", 0.57),
    **dict.fromkeys("bdhknpquvxy", 0.63),
    **dict.fromkeys("MWm—…←→", 1.12),
}
_RULES = "".join(f"\\providecommand\\{rule}rule{{\\hline}}%\n" for rule in ("top", "mid", "bottom"))


@dataclass
class _Column:
    cells: list[str]
    """The heading comes first."""
    right: bool

    @cached_property
    def natural(self) -> float:
        return max(self.body, _ems(self.cells[0]))

    @cached_property
    def body(self) -> float:
        return max(map(_ems, self.cells[1:]), default=0)

    @cached_property
    def least(self) -> float:
        """The narrowest at which it still reads well. Numbers do not wrap, but headings do."""
        words = max((_ems(word) for cell in self.cells for word in cell.split()), default=0)
        return max(self.body if self.right else min(self.body, _WRAPPED), min(words, _LONGEST_WORD))


def to_latex(rows: Sequence[Sequence[str]], right: Sequence[bool], width: float | None) -> str:
    """`rows`, the first of which is the heading, within `width` points or else \\linewidth."""
    columns = [_Column([row[n] for row in rows], side) for n, side in enumerate(right)]
    notes = _move_to_notes(columns)
    room = width or _NARROW_TEXT
    size = _type_size(columns, room)
    line = f"{width:.2f}bp" if width else r"\linewidth"
    parts = [
        part
        for group in _groups(columns, room / size)
        for part in _tabulars(group, room / size, line, size)
    ]
    parts += [
        rf"\parbox{{{line}}}{{\raggedright{_wrapping(f'[{n}] {note}', room / size)}\strut}}"
        for n, note in enumerate(notes, 1)
    ]
    body = "\\par\\smallskip\n".join(f"\\noindent{part}" for part in parts)
    return (
        "% For \\input, with \\usepackage{booktabs}. Without that package the rules are plain.\n"
        f"\\par\\begingroup\n{_RULES}{PREAMBLE * ('NonLatin' in body)}"
        f"\\fontsize{{{size}}}{{{size * _LEADING:.1f}}}\\selectfont"
        f"\\setlength\\tabcolsep{{{_GAP * size / 2}pt}}%\n{body}\\par\n\\endgroup\n"
    )


def _move_to_notes(columns: Sequence[_Column]) -> list[str]:
    """Replace the cells of a column of paragraphs by references to notes, and return the notes."""
    notes: dict[str, int] = {}
    for column in columns[1:]:
        if max(map(len, column.cells)) > _NOTE_CHARACTERS:
            column.cells[1:] = [
                cell and f"[{notes.setdefault(cell, len(notes) + 1)}]" for cell in column.cells[1:]
            ]
    return list(notes)


def _type_size(columns: Sequence[_Column], room: float) -> int:
    for size in _SIZES[:-1]:
        if _total([column.natural for column in columns]) * size <= room:
            return size
    roomy = _total([min(column.natural, 1.5 * column.least) for column in columns])
    return _SIZES[-2] if roomy * _SIZES[-2] <= room else _SIZES[-1]


def _groups(columns: Sequence[_Column], room: float) -> list[list[_Column]]:
    """As many columns as fit side by side. Each group starts with the first, which names a row."""
    groups = [list(columns[:1])]
    for column in columns[1:]:
        if len(groups[-1]) > 1 and _total([c.least for c in (*groups[-1], column)]) > room:
            groups.append([columns[0]])
        groups[-1].append(column)
    return groups if columns else []


def _widths(columns: Sequence[_Column], room: float) -> list[float]:
    """Spare room goes first to the columns that need little more, so that few of them wrap."""
    widths = [column.least for column in columns]
    spare = room - _total(widths)
    if spare < 0:
        return [width * (1 + spare / sum(widths)) for width in widths]
    order = sorted(range(len(columns)), key=lambda n: columns[n].natural - widths[n])
    for done, n in enumerate(order):
        more = min(columns[n].natural - widths[n], spare / (len(order) - done))
        widths[n], spare = widths[n] + more, spare - more
    return widths


def _tabulars(columns: Sequence[_Column], room: float, line: str, size: int) -> Iterator[str]:
    """Several, each with the heading, if the rows would take much of a page."""
    widths = _widths(columns, room)
    # A wider page than the one assumed gives its extra room to the text that wraps.
    wraps = [not c.right and c.body > w + 0.01 for c, w in zip(columns, widths, strict=True)]
    elastic = sum(w for w, wrapped in zip(widths, wraps, strict=True) if wrapped)
    rest = rf"\dimexpr{line}-{(_total(widths) - elastic) * size:.1f}pt\relax"
    lengths = [
        f"{math.floor(1000 * w / elastic) / 1000}{rest}" if wrapped else f"{w * size:.1f}pt"
        for w, wrapped in zip(widths, wraps, strict=True)
    ]

    def row(number: int) -> str:
        cells = map(_cell, columns, [number] * len(columns), widths, lengths)
        return " & ".join(cells) + " \\\\\n"

    def height(number: int) -> float:
        pairs = zip(columns, widths, strict=True)
        lines = max(math.ceil(_ems(c.cells[number]) / (w + 0.01)) for c, w in pairs)
        return max(lines, 1) * size * _LEADING

    sides = "".join("r" if column.right else "l" for column in columns)
    numbers = range(1, len(columns[0].cells))
    # One that fits a page stays whole, so that it can float. Parts are half pages, to pack well.
    limit = _PART_HEIGHT if sum(map(height, numbers)) > 2 * _PART_HEIGHT else math.inf
    parts, used = [""], height(0)
    for number in numbers:
        if parts[-1] and used + height(number) > limit:
            parts, used = [*parts, ""], height(0)
        parts[-1] += row(number)
        used += height(number)
    for part in parts:
        yield (
            f"\\begin{{tabular}}{{@{{}}{sides}@{{}}}}\n\\toprule\n{row(0)}\\midrule\n"
            f"{part}\\bottomrule\n\\end{{tabular}}"
        )


def _cell(column: _Column, number: int, width: float, length: str) -> str:
    text = column.cells[number]
    if _ems(text) <= width + 0.01:
        return latex(text)
    side = "raggedleft" if column.right else "raggedright"
    box = rf"\parbox[{'t' if number else 'b'}]{{{length}}}"
    return rf"{box}{{\{side}\strut{_wrapping(text, width)}\strut}}"


def _wrapping(text: str, width: float) -> str:
    words = (latex(w, breakable=_ems(w) > width + 0.01) for w in text.split(" "))
    return "{}" + " ".join(words)


def _total(widths: Sequence[float]) -> float:
    return sum(widths) + _GAP * (len(widths) - 1)


def _ems(text: str) -> float:
    letters = (c for c in latin(text) if not unicodedata.combining(c))
    return sum(_WIDTHS.get(letter, 0.88) for letter in letters)
