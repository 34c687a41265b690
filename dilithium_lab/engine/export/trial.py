"""Build an export and run it before it is written, where it holds anything that we have not run."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from allocator.errors import NegativeAnswer
from dilithium_lab.engine.costs.glue import argument_bytes
from dilithium_lab.engine.costs.model import cost_model
from dilithium_lab.engine.costs.parts import routine_files
from dilithium_lab.engine.emulator import Image, Machine
from dilithium_lab.engine.export import supplied
from dilithium_lab.engine.export.units import Unit
from dilithium_lab.engine.measure.budgets import linked_flash_bytes
from dilithium_lab.engine.measure.calling import call_entry
from dilithium_lab.engine.measure.examining import difference
from dilithium_lab.engine.task import Case

if TYPE_CHECKING:
    from dilithium_lab.engine.export.folder import Export


def try_out(export: "Export") -> Iterator[int]:
    """Each operation's RAM as built. Raises `NegativeAnswer` if the C and its plan disagree."""
    files, too_deep = _own_files(export), 0
    prices = cost_model(export.scheme, export.toolchain).prices
    # The user's function is not at hand, so one of ours runs under its name.
    for each in supplied.of(export.scheme, export.forms):
        dialect = replace(prices.dialect, forms=((each.option, each.routine.stand_in),))
        files |= routine_files(each.routine, dialect, each.function)
        too_deep = max(
            too_deep, prices.routine(each.routine, dialect).stack_bytes - each.stack_bytes
        )
    machine = Machine(export.toolchain.build(files, keep=_entries(export)))
    for unit in export.units:
        if not unit.task.precomputing:
            stack = max(_stacks(machine, export.prefixed(unit.name), unit)) - too_deep
            yield unit.layout.arena_bytes + stack + machine.image.static_bytes


def built_image_bytes(export: "Export") -> int:
    """The flash of all the export's own C, and of its precomputed keys."""
    keep = _declared(export) if export.toolchain.has_lto else []
    image = Image(export.toolchain.build(_with_empty_functions(export), keep=keep).elf)
    return image.flash_bytes + sum(plan.flash_key_bytes for plan in export.plans)


def built_flash_bytes(export: "Export") -> Iterator[int]:
    """The flash of each operation alone, as `measure` finds it."""
    files = _with_empty_functions(export)
    units = (unit for unit in export.units if not unit.task.precomputing)
    for unit, plan in zip(units, export.plans, strict=True):
        function = export.prefixed(unit.entries[0].function(unit.name))
        yield linked_flash_bytes(files, export.toolchain, [function]) + plan.flash_key_bytes


def _with_empty_functions(export: "Export") -> dict[str, str]:
    """A function that the user supplies is in no budget of flash."""
    return _own_files(export) | {
        f"empty_{each.function}.c": f"void {each.function}(void *state) {{ (void)state; }}"
        for each in supplied.of(export.scheme, export.forms)
    }


def _own_files(export: "Export") -> dict[str, str]:
    """Without the self-test, and the functions of another interface."""
    api = export.prefixed("lab_api.c")
    return {name: text for name, text in export.files.items() if "/" not in name and name != api}


def _entries(export: "Export") -> list[str]:
    return [export.prefixed(entry.function(u.name)) for u in export.units for entry in u.entries]


def _declared(export: "Export") -> list[str]:
    """Every function that the header has a prototype for."""
    text = export.files[export.prefixed("lab.h")]
    return re.findall(r"^(?:int|void) (\w+)\([^{};]*\);", text, re.MULTILINE)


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
