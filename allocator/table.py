"""One table for the terminal, Jupyter, spreadsheets and papers."""

import csv
import html
import io
import numbers
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from allocator.paper import parse_length
from allocator.text import printable

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|$~&]|(?<![^\W_])_|_(?![^\W_])")


class Table:
    """Rows under named columns. Cells are text, numbers, booleans, or None for a blank.

    Numbers align right, and are rounded and grouped only for reading: `to_csv` and `records` give
    them in full.
    """

    def __init__(
        self, columns: Iterable[str], rows: Iterable[Iterable[Any]], title: str = ""
    ) -> None:
        self.columns = tuple(columns)
        self.rows = tuple(tuple(row) for row in rows)
        self.title = title
        for row in self.rows:
            if len(row) != len(self.columns):
                raise ValueError(f"the row {row} does not match the columns {self.columns}")

    def records(self) -> list[dict[str, Any]]:
        """A dict for each row, as JSON and data frames take them."""
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def texts(self) -> list[list[str]]:
        """The heading and the rows, with each cell as it is shown for reading."""
        return self._cells(str)

    def to_csv(self) -> str:
        """CSV. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
        out = io.StringIO()
        rows = ([_defuse(cell) for cell in row] for row in (self.columns, *self.rows))
        csv.writer(out, lineterminator="\n").writerows(rows)
        return out.getvalue()

    def to_markdown(self) -> str:
        """A pipe table, without the title."""
        head, *body = self._cells(lambda text: _MARKDOWN.sub(r"\\\g<0>", text))
        rule = ["---:" if right else "---" for right in self._numeric()]
        return "".join(f"| {' | '.join(row)} |\n" for row in (head, rule, *body))

    def to_latex(self, width: str | None = None) -> str:
        """LaTeX in the style of booktabs, without the title. It fits `width`, or else the line."""
        from allocator.latex_table import to_latex

        return to_latex(self.texts(), self._numeric(), parse_length(width) if width else None)

    def _repr_html_(self) -> str:
        sides = ["right" if right else "left" for right in self._numeric()]

        def line(tag: str, row: Sequence[str]) -> str:
            pairs = zip(row, sides, strict=True)
            cells = (f'<{tag} style="text-align:{side}">{cell}</{tag}>' for cell, side in pairs)
            return f"<tr>{''.join(cells)}</tr>\n"

        head, *body = self._cells(escape_html)
        caption = f"<caption>{escape_html(self.title)}</caption>" if self.title else ""
        rows = "".join(line("td", row) for row in body)
        return f"<table>{caption}<thead>{line('th', head)}</thead><tbody>\n{rows}</tbody></table>"

    def __str__(self) -> str:
        head, *body = cells = self.texts()
        widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
        numeric = self._numeric()
        rows = (head, ["-" * width for width in widths], *body)
        lines = ["  ".join(map(_pad, row, widths, numeric)).rstrip() for row in rows]
        return "\n".join([printable(self.title), *lines] if self.title else lines)

    __repr__ = __str__

    def _cells(self, escape: Callable[[str], str]) -> list[list[str]]:
        return [[escape(_show(cell)) for cell in row] for row in (self.columns, *self.rows)]

    def _numeric(self) -> list[bool]:
        return [any(_is_number(row[i]) for row in self.rows) for i in range(len(self.columns))]


def escape_html(text: str) -> str:
    """`text` as HTML in which Jupyter finds no formula either."""
    return html.escape(printable(text)).replace("$", "<span>$</span>")


def _is_number(cell: object) -> bool:
    return isinstance(cell, numbers.Real) and not isinstance(cell, bool)


def _show(cell: Any) -> str:
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, numbers.Integral):
        return f"{int(cell):,}"
    if isinstance(cell, numbers.Real):
        number = float(cell)
        return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"
    return printable(str(cell))


def _defuse(cell: object) -> object:
    if cell is None or _is_number(cell):
        return cell
    text = str(cell).replace("\r", "\n")
    return f"'{text}" if _FORMULA.match(text) else text


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return wide + sum(not unicodedata.combining(c) for c in text)


def _pad(text: str, width: int, right: bool) -> str:
    space = " " * (width - _width(text))
    return space + text if right else text + space
