"""Call an operation's C function with a sample's inputs."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from allocator.program import Program
from dilithium_lab.engine.emulator import Buffer, Machine, Run
from dilithium_lab.engine.emulator.machine import DEFAULT_LIMIT
from dilithium_lab.engine.interface import Entry
from dilithium_lab.engine.scheme import Inputs, buffers


class Outcome(NamedTuple):
    """One call. `buffer_bytes` is the size of the caller's buffers."""

    run: Run
    outputs: Mapping[str, bytes]
    buffer_bytes: int
    heap_bytes: int = 0
    inputs: Inputs | None = None
    """What the code really worked on, if it drew some of that itself."""


def call_entry(
    machine: Machine,
    function: str,
    entry: Entry,
    program: Program,
    arena_bytes: int,
    inputs: Inputs,
    watch: Iterable[str] = (),
    limit: int = DEFAULT_LIMIT,
    output_bytes: int = 0,
) -> Outcome:
    """The arena has exactly its declared size. `output_bytes` replaces the outputs' own sizes."""
    sizes = {each.id: each.format.size for each in buffers(program)}
    passed: list[Buffer | int | None] = []
    outputs = {}
    with machine.scope():
        for argument in entry.arguments:
            if not argument.passed:
                size = output_bytes or sizes[argument.buffer]
                outputs[argument.buffer] = machine.output(size, name=argument.buffer)
                passed.append(outputs[argument.buffer])
                continue
            for value, parameter in zip(argument.passed(inputs), argument.parameters, strict=True):
                if isinstance(value, bytes):
                    passed.append(machine.input(value, name=parameter.name))
                else:
                    passed.append(value)
        arena = machine.output(arena_bytes, name="arena")
        run = _call(machine, function, entry, [*passed, arena], list(watch), limit)
        size = sum(each.size for each in passed if isinstance(each, Buffer))
        return Outcome(run, {name: each.read() for name, each in outputs.items()}, size)


def _call(
    machine: Machine,
    function: str,
    entry: Entry,
    passed: list[Buffer | int | None],
    watch: list[str],
    limit: int,
) -> Run:
    """After its schedule, an entry point asks kernels for their frames. Those are not calls."""
    schedule = f"{function}_schedule"
    watched = [*watch, schedule] if watch else []
    run = machine.call(function + entry.suffix, *passed, watch=watched, limit=limit)
    if schedule not in (names := [call.function for call in run.calls]):
        return run
    return replace(run, calls=run.calls[: names.index(schedule) + (schedule in watch)])
