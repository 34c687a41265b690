"""Call an operation's C function with a sample's inputs."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from allocator.program import Program
from allocator.program.streams import streams_of
from dilithium_lab.engine.emulator import Buffer, Machine, Run
from dilithium_lab.engine.emulator.machine import DEFAULT_LIMIT
from dilithium_lab.engine.interface import Entry
from dilithium_lab.engine.measure.callbacks import Ends
from dilithium_lab.engine.scheme import Inputs, buffers, takes_callers_ram


class Outcome(NamedTuple):
    """One call. `buffer_bytes` is the size of the caller's buffers."""

    run: Run
    outputs: Mapping[str, bytes]
    buffer_bytes: int
    heap_bytes: int = 0
    inputs: Inputs | None = None
    """What the code really worked on, if it drew some of that itself."""
    ends: Ends | None = None
    """Its readers and writers, if it has any."""
    stretch: int | None = None
    """The most instructions between two feeds, if the watchdog's hook is built in."""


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
    variables, ends = {each.id: each for each in buffers(program)}, Ends(machine, program, inputs)
    passed: list[Buffer | int | None] = []
    outputs, in_ram = {}, 0
    with machine.scope():
        for argument in entry.arguments:
            variable = variables[argument.buffer]
            values: list[Any] = list(argument.passed(inputs)) if argument.passed else [None]
            if variable.place.is_stream:
                values[0] = ends.place(variable)
            elif not argument.passed:
                size = output_bytes or variable.format.size
                values[0] = outputs[variable.id] = machine.output(size, name=variable.id)
            for value, parameter in zip(values, argument.parameters, strict=bool(argument.passed)):
                each = (
                    machine.input(value, name=parameter.name) if isinstance(value, bytes) else value
                )
                passed.append(each)
                if takes_callers_ram(variable):
                    # An array that this sample leaves out takes room for the callers who give it.
                    in_ram += each.size if isinstance(each, Buffer) else parameter.length
        arena = machine.output(arena_bytes, name="arena")
        run = _call(machine, function, entry, [*passed, arena], list(watch), limit)
        found = {name: each.read() for name, each in outputs.items()} | ends.streams.written
        return Outcome(run, found, in_ram, ends=ends if streams_of(program) else None)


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
    run = machine.call(entry.function(function), *passed, watch=watched, limit=limit)
    if schedule not in (names := [call.function for call in run.calls]):
        return run
    return replace(run, calls=run.calls[: names.index(schedule) + (schedule in watch)])
