"""lifetimes.csv: MiniMalloc's format, read as people keep their memory maps and written plainly."""

import os
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from allocator.errors import InputError, choose
from allocator.formats.addresses import with_places
from allocator.formats.cells import escape_id, is_blank, parse_bytes, parse_integer, unescape_ids
from allocator.formats.columns import Columns
from allocator.formats.moments import Span, read_spans, refuse_addresses
from allocator.formats.rows import Sheet, at_line, read_sheet
from allocator.formats.sharing import alive_in, merged, with_aliases
from allocator.placement.shapes import Piece
from allocator.placement.validation import validate_buffer, validate_records
from allocator.problem import Buffer, Gap, Memory, Placement, Problem, Step
from allocator.table import Table
from allocator.text import printable, read_text, some

_TOTALS = ("total", "totals", "sum")
_GAP = re.compile(r"(-?\w+)-(-?\w+)(?:@(\w+):(\w+))?")
_TRUTH = dict.fromkeys(("1", "yes", "y", "true", "x"), True)
_TRUTH |= dict.fromkeys(("", "-", "0", "no", "n", "false"), False)


def read_csv(
    path: str | os.PathLike[str],
    memories: Sequence[Memory] = (),
    *,
    phases: Sequence[str] = (),
    note: Callable[[str], None] = warnings.warn,
) -> Problem:
    """The problem in a CSV file, named after it.

    Without `memories`, those that a `memory` column names have no capacity. `phases` is the order
    of moments that have names. `note` is told what was left out, and how the rest was understood.
    """
    text = read_text(path)
    try:
        return parse_csv(text, printable(Path(path).stem), memories, phases=phases, note=note)
    except InputError as error:
        raise InputError(f"{printable(os.fspath(path))}: {error}") from None


def parse_csv(
    text: str,
    name: str = "arena",
    memories: Sequence[Memory] = (),
    *,
    phases: Sequence[str] = (),
    note: Callable[[str], None] = warnings.warn,
) -> Problem:
    """The problem in the text of a CSV file."""
    notes: list[str] = []
    validate_records(Problem((), memories=tuple(memories)))
    sheet = read_sheet(text, notes.append)
    sizes = _sizes(sheet)
    spans, order = read_spans(sheet, phases, notes.append)
    refuse_addresses(sheet, spans, sizes)
    ids = unescape_ids([sheet.columns.cell(row.cells, "id") for row in sheet.rows])
    rows = []
    for row, id, size, ranges in zip(sheet.rows, ids, sizes, spans, strict=True):
        with at_line(row.line):
            rows.append(_buffer(sheet.columns, row.cells, id, size, ranges, memories))
    rows = with_places(sheet, rows, memories, notes.append)
    named = dict.fromkeys(memory for buffer in rows for memory in buffer.memories)
    steps = tuple(Step(phase, moment, moment + 1) for moment, phase in enumerate(order))
    problem = Problem((), name, steps, memories=tuple(memories or map(Memory, named)))
    problem = replace(problem, buffers=_buffers(sheet, rows, problem, notes.append))
    # A file that is refused gets one line, so the notes wait until here.
    for remark in notes:
        note(remark)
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


def _sizes(sheet: Sheet) -> list[int]:
    columns, sizes = sheet.columns, []
    cells = {columns.cell(row.cells, "id"): row.cells for row in reversed(sheet.rows)}
    for row in sheet.rows:
        id, source = columns.cell(row.cells, "id"), row.cells
        if not columns.cell(source, "size"):
            # An alias, or a row that repeats an id, need not give the size again.
            source = cells.get(columns.cell(source, "alias") or id, source)
        with at_line(row.line):
            if not id:
                raise InputError("id is missing; fill it in, or delete the row")
            unit = columns.cell(source, "unit") or columns.unit
            sizes.append(parse_bytes("size", columns.cell(source, "size"), unit))
    if id.lower() in _TOTALS and len(sizes) > 2 and sizes[-1] == sum(sizes[:-1]):
        raise InputError(f"line {row.line}: this row adds up the others; delete or rename it")
    return sizes


def _buffer(
    columns: Columns,
    cells: list[str],
    id: str,
    size: int,
    spans: list[Span],
    memories: Sequence[Memory],
) -> Buffer:
    secret = _TRUTH.get(columns.cell(cells, "secret").lower())
    if secret is None:
        raise InputError(f"secret is {columns.cell(cells, 'secret')!r}; write 1 or 0")
    alignment, gaps = columns.cell(cells, "alignment"), columns.cell(cells, "gaps")
    buffer = Buffer(
        id,
        *spans[0],
        size,
        alignment=1 if is_blank(alignment) else parse_bytes("alignment", alignment),
        gaps=() if is_blank(gaps) else _gaps(gaps, bool(columns.inclusive)),
        memories=_memories(columns.cell(cells, "memory"), memories),
        secret=secret,
    )
    if len(spans) == 1:
        return buffer
    if buffer.gaps:
        raise InputError("it has both gaps and several live ranges; keep one of the two")
    return alive_in(buffer, (Piece(*span, 0, size) for span in spans))


def _gaps(text: str, inclusive: bool) -> tuple[Gap, ...]:
    gaps = []
    # A gap at a negative moment starts like a formula, and so was written after an apostrophe.
    for item in re.findall(r"[^\s,;|]+", text.removeprefix("'")):
        if not (match := _GAP.fullmatch(item)):
            raise InputError(
                f"{item!r} is not a gap; write 4-6, or 4-6@0:32, with spaces between gaps"
            )
        lower, upper, *window = (parse_integer("a gap", part) for part in match.groups() if part)
        gaps.append(Gap(lower, upper + inclusive, (window[0], window[1]) if window else None))
    return tuple(gaps)


def _memories(text: str, declared: Sequence[Memory]) -> tuple[str, ...]:
    if not text:
        return ()
    names = unescape_ids([name.strip() for name in text.split("|") if name.strip()])
    valid = [memory.name for memory in declared]
    return tuple(n if not valid or n in valid else choose("memory", n, valid) for n in names)


def _buffers(
    sheet: Sheet, rows: list[Buffer], problem: Problem, note: Callable[[str], None]
) -> tuple[Buffer, ...]:
    """One valid buffer for each id."""
    by_id: dict[str, list[tuple[int, Buffer]]] = {}
    aliases = []
    ids = {buffer.id for buffer in rows}
    for row, buffer in zip(sheet.rows, rows, strict=True):
        with at_line(row.line):
            validate_buffer(buffer, problem.memories)
        by_id.setdefault(buffer.id, []).append((row.line, buffer))
        alias = sheet.columns.cell(row.cells, "alias")
        absent = is_blank(alias) or alias.lower() in ("-1", "no", "false")
        if alias not in ids and alias.lower() in ("0", "yes", "y", "true"):
            raise InputError(
                f"line {row.line}: alias {alias!r} is no row's id; name the buffer whose bytes "
                "this one shares, or leave the cell empty"
            )
        if alias and (alias in ids or not absent):
            aliases.append((row.line, buffer.id, alias))
    if repeated := [repr(id) for id, own in by_id.items() if len(own) > 1]:
        note(f"rows with one id are one buffer, which is dead between them: {some(repeated)}")
    buffers = {id: merged(own) if own[1:] else own[0][1] for id, own in by_id.items()}
    return tuple(with_aliases(buffers, aliases, note).values())
