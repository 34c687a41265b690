"""Fold a run into a page of rows, and its lifetimes into a problem for the allocator.

Folding loses no sharing: a row keeps a moment for each largest set of variables that are alive
together in it, however many calls it stands for.
"""

import heapq
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, reduce
from itertools import count, pairwise
from operator import and_, or_
from pathlib import Path

import numpy as np

from allocator.problem import Buffer, Problem, Repeat, Step
from dilithium_lab.engine.trace.debug import DebugInfo, Line
from dilithium_lab.engine.trace.layout import living
from dilithium_lab.engine.trace.outline import CALL, CODE, LOOP, Node, Outline
from dilithium_lab.engine.trace.variables import Variable

MAX_ROWS = 56
_LEAST_ROOM, _LEAST_WORTH = 8, 0.04
_MAX_VISIBLE, _VISIBLE_SHARE = 32, 1 / 80
_LONGEST_TEXT, _LARGEST_SOURCE = 64, 8 << 20
_SOURCE = re.compile(r".*\.(c|h|s|cc|cpp|hpp|inc|i|rs)", re.IGNORECASE)
_C_TYPES = {8: "uint8_t", 16: "int16_t", 32: "int32_t", 64: "uint64_t"}


@dataclass(eq=False)
class _Row:
    """The nodes that a row is named for, and its positions. If it has `parts`, it heads them."""

    nodes: list[Node]
    positions: list[int]
    parts: "list[_Row]" = field(default_factory=list)


def visible(variables: Sequence[Variable]) -> list[Variable]:
    """Those that are large enough to be drawn, and so to decide which calls are unfolded."""
    largest = sorted(variables, key=lambda each: -each.size)[:_MAX_VISIBLE]
    return [each for each in largest if each.size >= largest[0].size * _VISIBLE_SHARE]


def fold(name: str, outline: Outline, variables: Sequence[Variable], debug: DebugInfo) -> Problem:
    folder = _Folder(outline, variables)
    steps: list[Step] = []
    repeats, moments = [], list[int]()
    sources = cache(_read_source)

    def add(row: _Row, depth: int) -> None:
        first, lower = len(steps), len(moments)
        moments.extend(folder.moments(row.positions))
        lines = [each.line for each in row.nodes if each.line]
        text = _text(row, sources(lines[0].path) if lines else [], debug)
        steps.append(Step(text, lower, len(moments), depth))
        for part in row.parts:
            add(part, depth + 1)
        if row.parts and row.nodes[0].kind == LOOP:
            repeats.append(Repeat(first, len(steps) - 1))

    add(folder.unfold(), 0)
    alive = _matrix(moments, len(variables)).T
    names = Counter(each.name for each in variables)
    buffers = []
    for variable, row in zip(variables, alive, strict=True):
        clear = variable.type and (
            names[variable.name] == 1 or variable.function == outline.root.callee
        )
        buffer = _buffer(variable, variable.name if clear else "")
        buffers.append(living(buffer, np.flatnonzero(row).tolist()))
    return Problem(tuple(buffers), name, tuple(steps), tuple(repeats))


class _Folder:
    def __init__(self, outline: Outline, variables: Sequence[Variable]) -> None:
        self._outline = outline
        alive = _matrix([each.positions for each in variables], len(outline.addresses))
        packed = np.packbits(alive.T, axis=1, bitorder="little")
        self._alive = [int.from_bytes(row.tobytes(), "little") for row in packed]
        shown = set(visible(variables))
        self._sizes = {1 << n: each.size for n, each in enumerate(variables) if each in shown}
        self._shown = sum(self._sizes)
        self._most = max(self._bytes(each) for each in {a & self._shown for a in self._alive})
        self._work = sum(outline.visits)

    def unfold(self) -> _Row:
        """Open calls and loops, those that hide the most first, until the page is full."""
        root = _Row([self._outline.root], self._outline.root.positions)
        order, room = count(), MAX_ROWS - 1
        waiting = [(0.0, next(order), root)]
        while waiting:
            row = heapq.heappop(waiting)[2]
            head, *parts = self._rows(self._outline.parts(row.nodes[0]), row.positions)
            if not parts or (len(parts) > room and room < _LEAST_ROOM):
                continue
            row.positions, row.parts = head.positions, self._shortened(parts, room)
            room -= len(row.parts)
            for part in row.parts:
                if len(part.nodes) == 1 and (worth := self._worth(part, room)) >= _LEAST_WORTH:
                    heapq.heappush(waiting, (-worth, next(order), part))
        return root

    def moments(self, positions: Sequence[int]) -> list[int]:
        """The sets of variables alive at these positions that no other one contains, in order."""
        sets = dict.fromkeys(self._alive[position] for position in positions)
        largest: list[int] = []
        for each in sorted(sets, key=int.bit_count, reverse=True):
            if all(each & ~other for other in largest):
                largest.append(each)
        return list(filter(set(largest).__contains__, sets))

    def _bytes(self, variables: int) -> int:
        return sum(size for bit, size in self._sizes.items() if variables & bit)

    def _ever(self, positions: Sequence[int]) -> int:
        return reduce(or_, (self._alive[each] for each in positions), 0) & self._shown

    def _hidden(self, positions: Sequence[int]) -> float:
        """The share of memory that begins or ends its life there, but for the largest variable."""
        changing = self._ever(positions) & ~reduce(and_, (self._alive[p] for p in positions))
        sizes = sorted(size for bit, size in self._sizes.items() if changing & bit)
        return sum(sizes[:-1]) / max(self._most, 1)

    def _worth(self, row: _Row, room: int) -> float:
        node = row.nodes[0]
        if node.kind == CODE:
            return 0
        work = sum(self._outline.visits[each] for each in node.positions) / max(self._work, 1)
        # Even where no lifetime ends, a loop of calls tells what the program does. So does the call
        # with most of the work, while the page is nearly empty.
        work *= room > MAX_ROWS * 2 // 3
        calls = sum(part.kind != CODE for part in node.parts) * (node.kind == LOOP)
        return max(self._hidden(node.positions), work / 8, _LEAST_WORTH * (calls > 1))

    def _rows(self, nodes: list[Node], whole: list[int]) -> list[_Row]:
        """The heading, then the parts. Straight code in which no life begins gets no row."""
        inside = {position for node in nodes for position in node.positions}
        rows = [_Row([], [each for each in whole if each < min(inside) and each not in inside])]
        for node, following in pairwise([*nodes, None]):
            assert node
            positions, last = node.positions, rows[-1]
            new = self._ever(positions) & ~self._ever(last.positions) if last.positions else 0
            calls = following is not None and following.kind != CODE
            same_line = last.nodes and node.line and last.nodes[0].line == node.line
            if node.kind == CODE and (not new or same_line or (calls and not last.nodes)):
                last.positions += positions
            elif same_line and last.nodes[0].kind == CODE:
                last.nodes, last.positions = [node], last.positions + positions
            else:
                rows.append(_Row([node], list(positions)))
        placed = {position for row in rows for position in row.positions}
        rows[-1].positions += [each for each in whole if each not in placed]
        rows[0].positions = rows[0].positions or rows[1].positions[:1]
        return rows

    def _shortened(self, rows: list[_Row], room: int) -> list[_Row]:
        """Join neighbours, those that hide the least first."""

        def cost(a: _Row, b: _Row) -> tuple[float, int]:
            return self._hidden(a.positions + b.positions), len(a.nodes + b.nodes)

        costs = [cost(a, b) for a, b in pairwise(rows)] if len(rows) > room else []
        while len(rows) > room:
            n = costs.index(min(costs))
            a, b = rows[n : n + 2]
            rows[n : n + 2] = [_Row(a.nodes + b.nodes, a.positions + b.positions)]
            costs[max(n - 1, 0) : n + 2] = [cost(*p) for p in pairwise(rows[max(n - 1, 0) : n + 2])]
        return rows


def _matrix(masks: Sequence[int], bits: int) -> "np.ndarray[tuple[int, ...], np.dtype[np.uint8]]":
    width = bits // 8 + 1
    content = np.frombuffer(b"".join(each.to_bytes(width, "little") for each in masks), np.uint8)
    return np.unpackbits(content.reshape(-1, width), axis=1, count=bits, bitorder="little")


def _buffer(variable: Variable, label: str) -> Buffer:
    aligned = 8 * variable.alignment >= variable.element_bits
    return Buffer(
        variable.id,
        0,
        0,
        variable.size,
        variable.alignment,
        label=label,
        secret=variable.secret,
        storage=variable.type or variable.kind,
        c_type=_C_TYPES.get(variable.element_bits * aligned, "uint8_t"),
    )


def _text(row: _Row, source: Sequence[str], debug: DebugInfo) -> str:
    first = row.nodes[0]
    if not first.address:
        return f"{first.callee}()"
    where = str(first.line) if first.line else "+" + debug.where(first.address).rpartition("+")[2]
    callees = list(dict.fromkeys(_callees(row.nodes)))
    what = ", ".join(f"{name}()" for name in callees)
    if len(row.nodes) > 1:
        return _clipped(f"{where} on: {what}")
    code = _code(first.line, source)
    if first.kind == LOOP:
        if not re.search(r"\b(for|while)\b", code):
            code = "loop"
        if not row.parts and not _names_one_of(code, callees):
            code = f"loop: {what}" if what else code
        return _clipped(f"{where}  {code}") + f"  ×{first.turns:,.0f}"
    # A line with several calls, or with a loop around one, does not tell which this is.
    tells = _names_one_of(code, callees) and not re.search(r"^for\b|\)[,;] *\w+\(", code)
    return _clipped(f"{where}  {code if tells or not callees else what}")


def _names_one_of(code: str, callees: Sequence[str]) -> bool:
    """A macro may give a function a longer name than the source has."""
    called = tuple(re.findall(r"(\w+) *\(", code))
    return any(callee.endswith(called) for callee in callees)


def _callees(nodes: Sequence[Node]) -> Iterator[str]:
    for node in nodes:
        yield from [node.callee] if node.kind == CALL else _callees(node.parts)


def _code(line: Line | None, source: Sequence[str]) -> str:
    text = source[line.number - 1] if line and 0 < line.number <= len(source) else ""
    return " ".join(re.sub(r"/\*.*|//.*", "", text).split()).removesuffix("{").strip()


def _clipped(text: str) -> str:
    text = text.strip()
    return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…"


def _read_source(name: str) -> list[str]:
    """The rows quote the source if it is still where it was compiled."""
    path = Path(name)
    try:
        if _SOURCE.fullmatch(name) and path.is_file() and path.stat().st_size <= _LARGEST_SOURCE:
            return path.read_text("utf-8-sig", "replace").split("\n")
    except OSError:
        pass
    return []
