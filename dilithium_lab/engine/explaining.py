"""What a plan can say of itself: each step's time and C, and the options that lower its peak."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from allocator.errors import InputError
from allocator.problem import Problem, Profile
from allocator.program import Program, expected_calls, lifetimes
from allocator.program.liveness import Liveness
from allocator.program.streams import kernel_calls
from allocator.program.tree import Call, Node
from allocator.table import Table
from dilithium_lab.engine.c.emitter import statements
from dilithium_lab.engine.c.linker import Linker
from dilithium_lab.engine.costs.model import CostModel
from dilithium_lab.engine.costs.prices import NoCosts
from dilithium_lab.engine.export.units import Unit
from dilithium_lab.engine.options import Options, changed, show
from dilithium_lab.engine.search.space import Space
from dilithium_lab.engine.task import Recorded, Task


def in_notation(task: Task, options: Options) -> tuple[Program, Problem]:
    """The program with the scheme's names, and its lifetimes with symbols in the pseudocode.

    The symbols come from a second recording, so that nothing that computes ever meets one.
    """
    notation = task.scheme.notation(task.p)
    program = notation.apply(task.record(options))
    p, shown = task.scheme.symbolic(task.p, options)
    twin = program if p is task.p else notation.apply(replace(task, p=p).record(shown))
    return program, lifetimes(program, twin)


def profile(unit: Unit, model: CostModel) -> Profile:
    """Without costs it has no times, and if a kernel has no C it has no C."""
    nodes = [line.node for line in Liveness(unit.program).lines]
    code: Mapping[Any, str] = _code(unit, model)
    known = Profile(code=tuple(code.get(node, "") for node in nodes) if code else ())
    if not (estimate := model.estimate_if_known(unit)):
        return known
    costs, counts = model.of_calls(unit.recorded), expected_calls(unit.program)
    times = {call: model.instructions(unit.task, costs, {call: n}) for call, n in counts.items()}
    return replace(
        known,
        times=tuple(round(times[node], 2) if isinstance(node, Call) else 0 for node in nodes),
        unit=f"instructions on {model.target.name}, modelled",
        total=estimate.instructions,
        sizes={
            "RAM bytes": estimate.ram_bytes,
            "whole RAM bytes": estimate.whole_ram_bytes,
            "flash bytes": estimate.flash_bytes,
        },
    )


def _code(unit: Unit, model: CostModel) -> dict[Node, str]:
    """Each step's statement, and after a call the function that it calls."""
    program, calls = unit.program, kernel_calls(unit.program.calls)
    if not all(call.kernel.twin for call in calls):
        return {}
    try:
        unit.task.scheme.check_export(unit.p)
    except InputError:
        return {}
    linker = Linker(model.dialect, program.calls)
    statuses = unit.task.operation.statuses
    code = statements(program, unit.layout.problem, unit.name, linker, statuses)
    for call in calls:
        instance = linker.instance(call)
        code[call] += f"\n\n{linker.text(instance.piece, instance).strip()}"
    return code


def alternatives(unit: Unit, model: CostModel, progress: bool) -> Table:
    """Each change of one option that lowers the peak, from the cheapest for each byte saved."""
    peak = Liveness(unit.program).peak_bytes()
    lower = {
        name: (recorded, other)
        for name, recorded in _single_changes(unit)
        if (other := Liveness(recorded.program).peak_bytes()) < peak
    }
    with suppress(NoCosts):
        if unknown := [each for each, _ in lower.values() if not model.knows(each.program)]:
            model.prices.measure(unknown, progress=progress)
    now, rows = _instructions(model, unit.recorded, peak), []
    for name, (recorded, other) in lower.items():
        then = _instructions(model, recorded, other)
        more = None if now is None or then is None else then - now
        share = f"{more / now:+.1%}" if now and more is not None else ""
        rows.append((name, other, peak - other, more, share))
    rows.sort(key=lambda row: ((row[3] or 0) / row[2], row[1]))
    columns = ("change", "peak bytes", "bytes saved", "more instructions", "time")
    title = f"Single changes that lower the peak, with times modelled on {model.target.name}"
    return Table(columns, rows, title)


def _single_changes(unit: Unit) -> Iterator[tuple[str, Recorded]]:
    """Those that keep the interface, and keep no secret in the caller's buffers."""
    task, options = unit.task, unit.options
    if task.precomputing:
        return
    for name, values in Space.of(task, {}).values.items():
        option, current = task.menu.options[name], getattr(options, name)
        tried: list[Any] = [value for value in values if value != current]
        if option.cache:  # Each thing that is kept takes its own bytes: drop one, or all.
            fewer = [value for value in tried if value < current]
            tried = list(dict.fromkeys(fewer[-1:] + fewer[:1]))
        for value in () if option.changes_interface else tried:
            other = changed(options, **{name: value})
            if not task.menu.conflict(other):
                with suppress(InputError):  # A schedule of the user's may refuse some options.
                    yield f"{name}={show(value)}", Recorded(task, other, task.record(other))


def _instructions(model: CostModel, recorded: Recorded, arena_bytes: int) -> int | None:
    try:
        return model.estimate(recorded, arena_bytes).instructions
    except NoCosts:
        return None
