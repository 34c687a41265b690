"""Turn a program into a problem for the allocator, with a line of pseudocode for each step."""

from itertools import pairwise
from typing import Any

from allocator.layout import occurs
from allocator.problem import Buffer, Gap, Problem, Rename, Repeat, Step
from allocator.program.index import Affine
from allocator.program.liveness import Line, Liveness, members
from allocator.program.storage import Array
from allocator.program.symbol import Symbol
from allocator.program.tree import Call, Declare, Loop, Program, Region, Variable, When


def lifetimes(program: Program, symbolic: Program | None = None) -> Problem:
    """The lifetime of each arena variable of `program`, over all its paths.

    `symbolic` is the same schedule recorded with a `Symbol` for some numbers, for the pseudocode.
    """
    liveness = Liveness(program)
    variables, lines = liveness.variables, liveness.lines
    shown = lines if symbolic in (None, program) else Liveness(symbolic or program).lines
    texts = [_line_text(program, line) for line in (shown if len(shown) == len(lines) else lines)]

    def ids(mask: int) -> tuple[str, ...]:
        return tuple(variables[n].id for n in members(mask))

    steps = [
        Step(
            texts[number],
            2 * number,
            2 * number + 2,
            line.depth,
            ids(line.reads | line.writes),
            line.retries,
            reads=ids(line.reads),
            writes=ids(line.writes),
            starts=ids(line.kills),
            successors=tuple(line.successors),
            source=str(line.node.source) if isinstance(line.node, Call | Declare) else "",
        )
        for number, line in enumerate(lines)
    ]
    repeats = [
        Repeat(number, line.last, line.node.retry)
        for number, line in enumerate(lines)
        if isinstance(line.node, Loop)
    ]
    sources = {id: step.source for step in reversed(steps) for id in step.writes}
    buffers = [
        _buffer(program, variable, edges, sources.get(variable.id, ""))
        for variable, edges in zip(variables, _edges(liveness), strict=True)
    ]
    symbols = _symbols(program, "\n".join(texts))
    return Problem(tuple(buffers), program.name, tuple(steps), tuple(repeats), symbols=symbols)


def bare_lifetimes(program: Program) -> Problem:
    """The same buffers without the steps: all that decides a placement in one arena."""
    liveness = Liveness(program)
    pairs = zip(liveness.variables, _edges(liveness), strict=True)
    return Problem(tuple(_buffer(program, *each, "") for each in pairs), program.name)


def _edges(liveness: Liveness) -> list[list[int]]:
    """For each variable, the moments at which it comes alive and dies, by turns."""
    edges: list[list[int]] = [[] for _ in liveness.variables]
    for moment, (before, now) in enumerate(pairwise([0, *liveness.moments(), 0])):
        for n in members(before ^ now):
            edges[n].append(moment)
    return edges


def _symbols(program: Program, pseudocode: str) -> tuple[tuple[str, str], ...]:
    """If two names have one symbol, it is that of the one that the program has."""
    names = {variable.name for variable in program.variables}
    owned = set(map(program.label, names))
    return tuple(
        (label, meaning)
        for name, meaning in program.notation.meanings.items()
        if occurs(label := program.label(name), pseudocode)
        and (name in names or label not in owned)
    )


def _buffer(program: Program, variable: Variable, edges: list[int], source: str) -> Buffer:
    storage = variable.format
    return Buffer(
        variable.id,
        edges[0],
        edges[-1],
        storage.size,
        storage.alignment,
        gaps=tuple(map(Gap, edges[1:-1:2], edges[2::2])),
        renames=Rename(variable.renames.id, variable.shift) if variable.renames else None,
        label=program.label(variable.name),
        secret=variable.secret,
        storage=storage.name,
        c_type=storage.c_type,
        count=storage.count if isinstance(storage, Array) else 1,
        meaning=program.notation.meanings.get(variable.name, ""),
        source=source,
        former_id=program.former_ids.get(variable, ""),
    )


def _line_text(program: Program, line: Line) -> str:
    node = line.node
    if isinstance(node, Call):
        return call_text(program, node)
    if isinstance(node, Declare):
        return f"reserve {program.label(node.variable.name)}"
    if isinstance(node, Loop):
        counter, name = node.counter, program.label(node.counter.name)
        if node.place:
            place = f"{program.label(node.place.name)} = {name} mod {node.place.stop}"
            return f"reject: for {name} = 0, 1, …; {place}"
        if node.retry:
            return f"reject: for {name} = 0, 1, …"
        stop = counter.stop
        last = f"{stop.operand}−1" if isinstance(stop, Symbol) else stop - 1
        return f"for {name} in {_show(program, counter.start)}..{last}"
    if isinstance(node, When):
        return f"if {_show(program, node.condition.index)} < {_show(program, node.condition.limit)}"
    return "else"


def call_text(program: Program, call: Call) -> str:
    shown = {name: _show(program, value) for name, value in call.arguments.items()}
    own = program.notation.texts.get(call.kernel.name)
    text = own.format(**shown) if own else call.kernel.show(shown)
    if call.reason:
        return f"require {text}"
    return f"{shown['result']} ← {text}" if "result" in shown else text


def _index_text(program: Program, index: Affine) -> str:
    def times(factor: int) -> str:
        if isinstance(factor, Symbol):
            return f"{factor.operand}·"
        return "" if factor == 1 else str(factor)

    parts = [times(factor) + program.label(counter.name) for counter, factor in index.terms]
    if index.constant or not parts:
        parts.append(str(_show(program, index.constant)))
    return " + ".join(parts).replace("+ -", "- ")


def _show(program: Program, value: Any) -> Any:
    if isinstance(value, Symbol):
        return value.name
    if isinstance(value, Affine):
        return _index_text(program, value)
    if not isinstance(value, Region):
        return value
    parts = [
        f".{program.label(part)}" if isinstance(part, str) else f"[{_show(program, part)}]"
        for part in value.path
    ]
    return program.label(value.variable.name) + "".join(parts)
