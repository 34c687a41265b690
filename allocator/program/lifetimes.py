"""Turn a program into a problem for the allocator, with a line of pseudocode for each step."""

from itertools import pairwise
from typing import Any

from allocator.problem import Buffer, Gap, Problem, Rename, Repeat, Step
from allocator.program.index import Affine
from allocator.program.liveness import Line, Liveness, members
from allocator.program.storage import Array
from allocator.program.tree import Call, Declare, Loop, Program, Region, Variable, When


def lifetimes(program: Program) -> Problem:
    """The lifetime of each arena variable of `program`, over all its paths."""
    liveness = Liveness(program)
    variables, lines = liveness.variables, liveness.lines
    alive: list[list[int]] = [[] for _ in variables]
    for moment, mask in enumerate(liveness.moments()):
        for n in members(mask):
            alive[n].append(moment)

    def ids(mask: int) -> tuple[str, ...]:
        return tuple(variables[n].id for n in members(mask))

    steps = [
        Step(
            _line_text(program, line),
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
        _buffer(program, variable, moments, sources.get(variable.id, ""))
        for variable, moments in zip(variables, alive, strict=True)
    ]
    return Problem(tuple(buffers), program.name, tuple(steps), tuple(repeats))


def _buffer(program: Program, variable: Variable, moments: list[int], source: str) -> Buffer:
    storage = variable.format
    return Buffer(
        variable.id,
        moments[0],
        moments[-1] + 1,
        storage.size,
        storage.alignment,
        gaps=tuple(Gap(a + 1, b) for a, b in pairwise(moments) if b > a + 1),
        renames=Rename(variable.renames.id, variable.shift) if variable.renames else None,
        label=program.label(variable.name),
        secret=variable.secret,
        storage=storage.name,
        c_type=storage.c_type,
        count=storage.count if isinstance(storage, Array) else 1,
        source=source,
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
        return f"for {name} in {counter.start}..{counter.stop - 1}"
    if isinstance(node, When):
        return f"if {_show(program, node.condition.index)} < {node.condition.limit}"
    return "else"


def call_text(program: Program, call: Call) -> str:
    shown = {name: _show(program, value) for name, value in call.arguments.items()}
    text = call.kernel.show(shown)
    if call.reason:
        return f"require {text}"
    return f"{shown['result']} ← {text}" if "result" in shown else text


def _show(program: Program, value: Any) -> Any:
    if isinstance(value, Affine):
        return value.text(names=program.labels)
    if not isinstance(value, Region):
        return value
    parts = [
        f".{program.label(part)}" if isinstance(part, str) else f"[{_show(program, part)}]"
        for part in value.path
    ]
    return program.label(value.variable.name) + "".join(parts)
