"""Build an export and run it before it is written, where it holds anything that we have not run."""

import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from allocator.errors import NegativeAnswer
from dilithium_lab.engine.costs.glue import argument_bytes
from dilithium_lab.engine.emulator import Image, Machine
from dilithium_lab.engine.export.units import Unit
from dilithium_lab.engine.measure.calling import call_entry
from dilithium_lab.engine.measure.examining import difference
from dilithium_lab.engine.task import Case

if TYPE_CHECKING:
    from dilithium_lab.engine.export.folder import Export


class Tried(NamedTuple):
    unit: Unit
    ram_bytes: int


def try_out(export: "Export") -> Iterator[Tried]:
    """Each operation's RAM as built. Raises `NegativeAnswer` if the C and its plan disagree."""
    files = {name: text for name, text in export.files.items() if "/" not in name}
    keep = [export.prefixed(entry.function(u.name)) for u in export.units for entry in u.entries]
    machine = Machine(export.toolchain.build(files, keep=keep))
    for unit in export.units:
        if not unit.task.precomputing:
            stack = max(_stacks(machine, export.prefixed(unit.name), unit))
            yield Tried(unit, unit.layout.arena_bytes + stack + machine.image.static_bytes)


def built_image_bytes(export: "Export") -> int:
    """The flash of all the export's own C, and of its precomputed keys."""
    keys = sum(plan.flash_key_bytes for plan in export.plans)
    files = {name: text for name, text in export.files.items() if "/" not in name}
    files.pop(export.prefixed("lab_api.c"), None)
    entries = [export.prefixed(x.function(u.name)) for u in export.units for x in u.entries]
    lto = any(flag.startswith("-flto") for flag in export.toolchain.cflags)
    return Image(export.toolchain.build(files, keep=entries * lto).elf).flash_bytes + keys


def _stacks(machine: Machine, function: str, unit: Unit) -> Iterator[int]:
    task, program = unit.task, unit.program
    for case in task.telling_cases:
        run = task.run(unit.options, program, case.inputs)
        if not case.agrees(run):
            warnings.warn(
                f"this schedule of {task.name} gives other results than the scheme's oracle, so "
                "the self-test and `measure` will fail",
                stacklevel=2,
            )
        planned = Case(case.inputs, run.outputs, run.failure)
        inputs = task.inputs(unit.options, program, case.inputs)
        for entry in unit.entries:
            outcome = call_entry(machine, function, entry, program, unit.layout.arena_bytes, inputs)
            if how := difference(planned, outcome, "a sample"):
                raise NegativeAnswer(
                    f"{entry.function(function)} as built by {machine.image.compiler} does not "
                    f"match its plan: {how}"
                )
            yield outcome.run.stack_bytes + argument_bytes(
                len(entry.parameters), machine.core.family
            )
