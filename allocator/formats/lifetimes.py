"""lifetimes.csv: MiniMalloc's format, read as spreadsheets save it and written plainly."""

import csv
import difflib
import io
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from allocator.errors import InputError, choose
from allocator.formats.cells import escape_id, parse_integer, unescape_ids
from allocator.placement.validation import MAX_BUFFERS, validate_records
from allocator.problem import Buffer, Gap, Memory, Placement, Problem
from allocator.table import Table
from allocator.text import printable, read_text

_SPELLINGS = {
    "id": ("id", "buffer", "buffer_id"),
    "lower": ("lower", "begin", "start"),
    "upper": ("upper", "end"),
    "size": ("size",),
    "alignment": ("alignment", "align"),
    "gaps": ("gaps",),
    "offset": ("offset",),
    "memory": ("memory", "memories"),
    "secret": ("secret",),
}
_FIELDS = {name: field for field, names in _SPELLINGS.items() for name in names}
_REQUIRED = ("id", "lower", "upper", "size")
_ADDRESSES = {"address", "addr"}
_TOTALS = ("total", "totals", "sum")
_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 200
_GAP = re.compile(r"(-?\w+)-(-?\w+)(?:@(\w+):(\w+))?")
_TRUTH = dict.fromkeys(("1", "yes", "y", "true", "x"), True)
_TRUTH |= dict.fromkeys(("", "0", "no", "n", "false"), False)


def read_csv(path: str | os.PathLike[str], memories: Sequence[Memory] = ()) -> Problem:
    """The problem in a CSV file, named after it.

    Without `memories`, those that a `memory` column names have no capacity.
    """
    text = read_text(path)
    try:
        return parse_csv(text, printable(Path(path).stem), memories)
    except InputError as error:
        raise InputError(f"{printable(os.fspath(path))}: {error}") from None


def parse_csv(text: str, name: str = "arena", memories: Sequence[Memory] = ()) -> Problem:
    """The problem in the text of a CSV file."""
    header, rows = _table(text)
    inclusive = "end" in header
    buffers: list[Buffer] = []
    lines: dict[str, int] = {}
    for line, row in rows:
        try:
            buffer = _buffer(_fields(header, row), inclusive, memories)
            if buffer.id in lines:
                raise InputError(
                    f"id {buffer.id!r} is repeated from line {lines[buffer.id]}; rename one"
                )
            if len(buffers) == MAX_BUFFERS:
                raise InputError(f"more than the limit of {MAX_BUFFERS:,} buffers; split the file")
        except InputError as error:
            raise InputError(f"line {line}: {error}") from None
        lines[buffer.id] = line
        buffers.append(buffer)
    if not buffers:
        raise InputError("there are no rows under the header; add one for each buffer")
    *others, last = buffers
    if last.id.lower() in _TOTALS and len(others) > 1 and last.size == sum(b.size for b in others):
        raise InputError(f"line {lines[last.id]}: this row adds up the others; delete or rename it")
    ids = unescape_ids(list(lines))
    buffers = [b if b.id == id else replace(b, id=id) for b, id in zip(buffers, ids, strict=True)]
    named = dict.fromkeys(memory for buffer in buffers for memory in buffer.memories)
    problem = Problem(tuple(buffers), name, memories=tuple(memories or map(Memory, named)))
    _validate(problem, list(lines.values()))
    return problem


def to_csv(problem: Problem, placement: Placement) -> str:
    """A row for each buffer, with its offset. A column that would say nothing is left out."""
    buffers = problem.buffers
    columns: dict[str, Sequence[object]] = {
        "id": [escape_id(buffer.id) for buffer in buffers],
        "lower": [buffer.lower for buffer in buffers],
        "upper": [buffer.upper for buffer in buffers],
        "size": [buffer.size for buffer in buffers],
        "alignment": [buffer.alignment for buffer in buffers],
        "gaps": [" ".join(map(_gap_text, buffer.gaps)) for buffer in buffers],
        "secret": [int(buffer.secret) for buffer in buffers],
        "memory": [escape_id(placement.memory_of.get(buffer.id, "")) for buffer in buffers],
        "offset": [placement.offsets[buffer.id] for buffer in buffers],
    }
    for optional in ("gaps", "secret"):
        if not any(columns[optional]):
            del columns[optional]
    if not problem.memories:
        del columns["memory"]
    return Table(columns, zip(*columns.values(), strict=True)).to_csv()


def _gap_text(gap: Gap) -> str:
    window = f"@{gap.window[0]}:{gap.window[1]}" if gap.window else ""
    return f"{gap.lower}-{gap.upper}{window}"


def _table(text: str) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The names of the columns, and the rows under them with their line numbers."""
    lines = text.split("\n", _LINES_SEARCHED)[:_LINES_SEARCHED]
    found = [
        (index, separator, _names(line, separator))
        for index, line in enumerate(lines)
        for separator in _SEPARATORS
    ]
    index, separator, header = max(found, key=lambda entry: _required_in(entry[2]))
    if _required_in(header) < 2:
        raise InputError(f"there is no header; start with a line such as {','.join(_REQUIRED)}")
    try:
        _check_header(header)
    except InputError as error:
        raise InputError(f"line {index + 1}: {error}") from None
    body = text[sum(len(line) + 1 for line in lines[: index + 1]) :]
    return header, _rows(body, separator, index + 1, header)


def _names(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
    names = [_column_name(cell) for cell in cells]
    if "name" in names and not set(names) & set(_SPELLINGS["id"]):
        names[names.index("name")] = "id"
    return names


def _column_name(cell: str) -> str:
    name = re.sub(r"[\W_]+", "_", cell.casefold()).strip("_")
    return re.sub(r"_(in_)?(b|bytes)$", "", name)


def _required_in(header: list[str]) -> int:
    return len({_FIELDS.get(name) for name in header} & set(_REQUIRED))


def _check_header(header: list[str]) -> None:
    present: dict[str, str] = {}
    for name in header:
        if field := _FIELDS.get(name):
            if field in present:
                raise InputError(f"columns {present[field]!r} and {name!r} mean the same; keep one")
            present[field] = name
    # Other columns are ignored, but to ignore a misspelt `alignment` would give a wrong plan.
    absent = [name for name, field in _FIELDS.items() if field not in present]
    for name in header:
        near = difflib.get_close_matches(name.split("_")[0], absent, 1, 0.8)
        if near and name not in _FIELDS:
            raise InputError(
                f"column {name!r} is unknown; name it {near[0]!r} if it is that, "
                "or else something unlike it"
            )
    # To ignore addresses would pass a map whose buffers collide.
    for name in header:
        if "offset" not in present and _ADDRESSES & set(name.split("_")):
            raise InputError(
                f"column {name!r} would be ignored; to check those places, name it 'offset' and "
                "count from the start of the arena, or else remove it"
            )
    for field in _REQUIRED:
        if field not in present:
            raise InputError(f"a column is missing; add {' or '.join(_SPELLINGS[field])}")


def _rows(
    body: str, separator: str, skipped: int, header: list[str]
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True)
    line, size = skipped + 1, header.index("size")
    try:
        for raw in reader:
            row = [cell.strip() for cell in raw]
            if any(row) and not _is_remark(row, size):
                yield line, row
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}; check its quotes") from None


def _is_remark(row: list[str], size_column: int) -> bool:
    """Whether a row repeats the header, or is a comment: it starts with # and has no size."""
    size = row[size_column] if size_column < len(row) else ""
    if size[:1].isdigit():
        return False
    return _column_name(size) == "size" or (row[0][:1] == "#" and not any(map(str.isdigit, row)))


def _fields(header: list[str], row: list[str]) -> dict[str, str]:
    if any(row[len(header) :]):
        raise InputError(
            f"{len(row)} cells are more than the header's {len(header)}; "
            "put quotes around a cell that holds the separator"
        )
    fields = {_FIELDS[n]: cell for n, cell in zip(header, row, strict=False) if n in _FIELDS}
    for field in _REQUIRED:
        if not fields.get(field):
            raise InputError(f"{field} is missing; fill it in, or delete the row")
    return fields


def _buffer(fields: dict[str, str], inclusive: bool, memories: Sequence[Memory]) -> Buffer:
    lower, upper = (parse_integer(name, fields[name]) for name in ("lower", "upper"))
    if upper < lower:
        raise InputError(f"the lifetime is reversed: it runs from {lower} to {upper}; swap them")
    secret = _TRUTH.get(fields.get("secret", "").lower())
    if secret is None:
        raise InputError(f"secret is {fields['secret']!r}; write 1 or 0")
    return Buffer(
        fields["id"],
        lower,
        upper + inclusive,
        _bytes("size", fields["size"]),
        alignment=_bytes("alignment", fields.get("alignment") or "1"),
        gaps=tuple(_gap(text, inclusive) for text in fields.get("gaps", "").split()),
        offset=_bytes("offset", fields["offset"]) if fields.get("offset") else None,
        memories=_memories(fields.get("memory", ""), memories),
        secret=secret,
    )


def _bytes(name: str, text: str) -> int:
    value = parse_integer(name, text, units=True)
    if value < 0:
        raise InputError(f"{name} is negative ({text}); write a number of bytes")
    return value


def _gap(text: str, inclusive: bool) -> Gap:
    # A gap at a negative moment starts like a formula, and so was written after an apostrophe.
    match = _GAP.fullmatch(text.removeprefix("'"))
    if not match:
        raise InputError(f"{text!r} is not a gap; write 4-6, or 4-6@0:32, with spaces between gaps")
    lower, upper, *window = (parse_integer("a gap", part) for part in match.groups() if part)
    return Gap(lower, upper + inclusive, (window[0], window[1]) if window else None)


def _memories(text: str, declared: Sequence[Memory]) -> tuple[str, ...]:
    if not text:
        return ()
    names = unescape_ids([name.strip() for name in text.split("|") if name.strip()])
    valid = [memory.name for memory in declared]
    return tuple(n if not valid or n in valid else choose("memory", n, valid) for n in names)


def _validate(problem: Problem, lines: list[int]) -> None:
    try:
        validate_records(problem)
    except InputError:
        validate_records(replace(problem, buffers=()))
        for buffer, line in zip(problem.buffers, lines, strict=True):
            try:
                validate_records(replace(problem, buffers=(buffer,)))
            except InputError as error:
                raise InputError(f"line {line}: {error}") from None
        raise
