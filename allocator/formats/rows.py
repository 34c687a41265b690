"""Cut the text of a memory map into rows, so that no row is lost and no number is split."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from allocator.errors import InputError
from allocator.formats.cells import is_blank, is_number
from allocator.formats.columns import Columns, likeness, may_hold_places, read_header
from allocator.placement.validation import MAX_BUFFERS
from allocator.text import some

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 200
_COMMENT = re.compile(r"\s*(#|//)")
_LATE_COMMENT = re.compile(r"\s+(#|//).*", re.DOTALL)
_PHASES = re.compile(r"[#/\s\"]*(?:phases|phase order)\s*[:=](.*)", re.IGNORECASE)
_LEADING_GROUP, _LATER_GROUP = re.compile(r"[1-9]\d{0,2}"), re.compile(r"\d{3}")
_NUMERIC = ("size", "alignment", "offset", "address", "base")


class Row(NamedTuple):
    line: int
    cells: list[str]
    """At least one for each column."""
    width: int
    """The number of cells that were written."""


@dataclass
class Sheet:
    columns: Columns
    rows: list[Row]
    phases: list[str]
    """The order that a line such as `# phases: boot, run` gives."""


class at_line:
    """Put a line's number before the message of an `InputError`."""

    def __init__(self, line: int) -> None:
        self.line = line

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if isinstance(error, InputError):
            raise InputError(f"line {self.line}: {error}") from None


def read_sheet(text: str, note: Callable[[str], None]) -> Sheet:
    """The rows under the header. `note` is told of each column and row that is left out."""
    lines = text.split("\n")
    index, separator, titles = _find_header(lines)
    with at_line(index + 1):
        columns = read_header(titles)
    splitter = _Splitter(lines, index + 1, separator, columns)
    rows = list(splitter.rows())
    if not rows and splitter.commented:
        raise InputError("every row is a comment; put quotes around an id that starts with #")
    if not rows:
        raise InputError("there are no rows under the header; add one for each buffer")
    if separator == ",":
        _refuse_split_numbers(columns, rows)
    _settle_other_columns(columns, rows, note)
    _settle_radix(columns, rows)
    above = [n + 1 for n, line in enumerate(lines[:index]) if splitter.is_row(line)]
    for numbers, where in ((above, "above the header"), (splitter.commented, "commented out")):
        if numbers:
            note(f"skipped rows that are {where}: line {some(list(map(str, numbers)))}")
    stated = (_PHASES.match(line) for line in [*lines[:index], *splitter.comments])
    order = next((match[1] for match in stated if match), "")
    return Sheet(columns, rows, [p.strip() for p in re.findall(r"[^,;|\t<>\"]*\w", order)])


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    best: tuple[tuple[int, bool], int, str, list[str]] = ((0, False), 0, ",", [])
    for index, line in enumerate(lines[:_LINES_SEARCHED]):
        for separator in filter(line.__contains__, _SEPARATORS):
            titles = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            score = likeness(titles), not re.match(r"\s*(#|//)\s*\w", line)
            if score > best[0]:
                best = score, index, separator, [title.strip() for title in titles]
        if best[0] == (4, True):
            break
    if best[0][0] < 2:
        raise InputError("there is no header; start with a line such as id,lower,upper,size")
    return best[1:]


class _Splitter:
    """Comments are taken out before quotes are looked at, since a comment's need not pair."""

    def __init__(self, lines: list[str], start: int, separator: str, columns: Columns) -> None:
        self.lines, self.separator, self.columns = lines, separator, columns
        self.next = start
        self.comments: list[str] = []
        self.commented: list[int] = []
        self.numeric = sorted(
            {columns.single[role] for role in _NUMERIC if role in columns.single}
            | {column for span in columns.spans for column in span}
        )

    def rows(self) -> Iterator[Row]:
        count, width = 0, len(self.columns.titles)
        while self.next < len(self.lines):
            number, line = self.next + 1, self.lines[self.next]
            if self._is_comment(line):
                self.comments.append(line)
                self.commented += [number] * self.is_row(line)
                self.next += 1
                continue
            with at_line(number):
                cells = self._without_comment([cell.strip() for cell in self._record()])
                row = Row(number, cells + [""] * (width - len(cells)), len(cells))
                if self._is_remark(row.cells):
                    self.comments.append(line)
                    continue
                if (count := count + 1) > MAX_BUFFERS:
                    raise InputError(f"more than the limit of {MAX_BUFFERS:,} rows; split the file")
            yield row

    def is_row(self, line: str) -> bool:
        """Whether a line has a size and the other needed cells, if quotes are plain letters."""
        cells = line.split(self.separator)
        needed = [self.columns.single["id"], *chain(*self.columns.spans[:1])]
        size = self.columns.single["size"]
        return len(cells) > max(size, *needed) and is_number(cells[size].strip(' "#/'))

    def _is_comment(self, line: str) -> bool:
        # Under the title `#`, a cell such as #1 counts the rows.
        if _COMMENT.match(line):
            return not (self.columns.titles[0] == "#" and line[1:2].isdigit())
        return line.startswith(("-- ", "; ")) and line[0] != self.separator

    def _record(self) -> list[str]:
        first = self.next
        if '"' not in self.lines[first]:
            self.next += 1
            return self.lines[first].split(self.separator)
        try:
            cells = next(csv.reader(self._feed(), delimiter=self.separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{error}; check its quotes") from None
        if sum(map(self.is_row, self.lines[first : self.next])) > 1:
            raise InputError(
                f"a quote opens here and swallows the rows up to line {self.next}; "
                "close it or remove it, and write out what a ditto mark stands for"
            )
        if self.separator in cells and len(cells) < len(self.columns.titles):
            raise InputError("two lone quotes join their cells; write out what they stand for")
        return cells

    def _feed(self) -> Iterator[str]:
        while self.next < len(self.lines):
            self.next += 1
            yield self.lines[self.next - 1] + "\n"
        raise InputError("a quote opens here and its end is missing; close it or remove it")

    def _without_comment(self, cells: list[str]) -> list[str]:
        for column in self.numeric:
            if column < len(cells) and (match := _LATE_COMMENT.search(cells[column])):
                return [*cells[:column], cells[column][: match.start()]]
        width = len(self.columns.titles)
        return cells[:width] if cells[width:] and _COMMENT.match(cells[width]) else cells

    def _is_remark(self, cells: list[str]) -> bool:
        """Whether a row is empty, a rule, the header again, or a comment in quotes."""
        size = self.columns.cell(cells, "size")
        if size[:1].isdigit():
            return False
        if size.casefold() == self.columns.titles[self.columns.single["size"]].casefold():
            return True
        filled = [cell for cell in cells if cell.strip("-=: ")]
        return not filled or bool(_COMMENT.match(filled[0]) and not any(map(is_number, cells)))


def _refuse_split_numbers(columns: Columns, rows: list[Row]) -> None:
    """Without quotes, 1,024 is two cells, and moves those after it one column on."""
    counted = [columns.single[role] for role in _NUMERIC if role in columns.single]
    counted += [column for span in columns.spans for column in span]
    too_wide = len(columns.titles)
    if all(row.width > too_wide and not any(row.cells[too_wide:]) for row in rows):
        too_wide = min(row.width for row in rows)
    # A leading zero that can be no group of thousands shows that the file pads its numbers.
    padded = any(
        re.fullmatch(r"0\d+", row.cells[column]) and not row.cells[column - 1].isdigit()
        for row in rows[:_LINES_SEARCHED]
        for column in counted
    )
    for column in sorted(counted, key=lambda column: column != columns.single["size"]):
        after = column + 1
        prose = after < len(columns.titles) and _is_prose(columns, rows, after)
        for row in rows:
            if after >= row.width or not _LATER_GROUP.fullmatch(group := row.cells[after]):
                continue
            if not _LEADING_GROUP.fullmatch(lead := row.cells[column]):
                continue
            odd_alignment = after == columns.single.get("alignment") and int(group).bit_count() > 1
            if (
                row.width > too_wide
                or (group[0] == "0" and not padded)
                or (odd_alignment and int(group) > int(lead))
                or prose
            ):
                raise InputError(
                    f"line {row.line}: {lead},{group} looks like one number that its comma has "
                    f"split; write {lead}{group}, or {lead},{int(group):#x} if they are two"
                )


def _is_prose(columns: Columns, rows: list[Row], column: int) -> bool:
    """Whether a column is for words, and has no numbers but groups of three digits."""
    if column in columns.used:
        return False
    cells = {row.cells[column] for row in rows}
    others = [cell for cell in cells if not is_blank(cell) and not _LATER_GROUP.fullmatch(cell)]
    titled = re.search("(?i)note|comment|remark|descr|purpose", columns.titles[column])
    return bool(others or titled) and not any(map(is_number, others))


def _settle_radix(columns: Columns, rows: list[Row]) -> None:
    """Hexadecimal may come without 0x: under a title that says so, or padded as by nm."""
    for column in (columns.single[role] for role in _NUMERIC if role in columns.single):
        stated = re.match(r"(?i)(?!.*dec).*hex", columns.titles[column])
        for row in rows:
            cell = row.cells[column]
            if stated and re.fullmatch(r"[0-9a-fA-F]+", cell):
                row.cells[column] = f"0x{cell}"
            elif len(cell) in (8, 16) and re.fullmatch(r"0+[1-9]\d+", cell):
                raise InputError(
                    f"line {row.line}: {cell} may be decimal or hexadecimal; "
                    "drop its leading zeros, or add (hex) to the column's title"
                )


def _settle_other_columns(columns: Columns, rows: list[Row], note: Callable[[str], None]) -> None:
    width = len(columns.titles)
    for row in rows:
        if any(row.cells[width:]):
            raise InputError(
                f"line {row.line}: {row.width} cells are more than the header's {width}; "
                "put quotes around a cell that holds the separator"
            )
    # Some titles have other meanings too, such as the unit of a program, so the cells decide.
    if "unit" in columns.single:
        units = {columns.cell(row.cells, "unit") for row in rows}
        if not any(
            is_number(f"1 {unit}") or re.search("(?i)bit|word", unit) for unit in units if unit
        ):
            del columns.single["unit"]
    for role, column in list(columns.single.items()):
        vague = columns.titles[column].lower() in ("base", "off", "aligned")
        if vague and not any(is_number(row.cells[column]) for row in rows):
            del columns.single[role]
    ignored = []
    for column in sorted(set(range(width)) - columns.used):
        title = columns.titles[column]
        cells = [row.cells[column] for row in rows if not is_blank(row.cells[column])]
        placed = columns.single.keys() & {"offset", "address"}
        if may_hold_places(title) and cells and all(map(is_number, cells)) and not placed:
            raise InputError(
                f"column {title!r} is unknown; name it 'offset' or 'address' if it is that, "
                "or else something unlike it"
            )
        if title or cells:
            ignored.append(repr(title) if title else f"number {column + 1}, which has no title")
    if ignored:
        note(f"ignored column{'s' * (len(ignored) > 1)}: {', '.join(ignored)}")
