"""Measure what is not a kernel: a routine alone, an image's common C, and a schedule's size."""

import hashlib
import re
from dataclasses import replace
from functools import lru_cache

from dilithium_lab.engine.c.library import ENTRY, Dialect
from dilithium_lab.engine.c.linker import KERNEL_PREFIX, Linker
from dilithium_lab.engine.c.replacing import Replaceable
from dilithium_lab.engine.costs.glue import glue_key
from dilithium_lab.engine.costs.store import KernelCost, Surroundings
from dilithium_lab.engine.export import frames, header, sources
from dilithium_lab.engine.export.units import Unit
from dilithium_lab.engine.toolchain import Toolchain

_SCOPE = "lab_case"
# On RISC-V the linker shortens a call of what lies near, as a hollow kernel would.
_GAP = ".text\n.globl lab_gap\nlab_gap: .space 4096\n"
_SCHEDULES_KEPT = 256


def routine_files(routine: Replaceable, dialect: Dialect, function: str) -> dict[str, str]:
    """The C and the assembly of a routine alone, under the name `function`."""
    linker = Linker(dialect)
    files = linker.whole(linker.fragment(f"/* ${routine.name} */", routine.library))
    named = re.compile(rf"\blab_{routine.name}\b")
    return {f"routine_{name}": named.sub(function, text) for name, text in files.items()}


def measure_routine(routine: Replaceable, toolchain: Toolchain, dialect: Dialect) -> KernelCost:
    """Its `symbols` are all that it needs, itself included."""
    from dilithium_lab.engine.emulator import Machine

    function = f"lab_{routine.name}"
    machine = Machine(toolchain.build(routine_files(routine, dialect, function), keep=[function]))
    run = machine.call(function, machine.output(bytes(routine.state_bytes)))
    symbols = sorted((each.name, each.size) for each in machine.image.placed if each.size)
    return KernelCost(routine.name, run.instructions, run.cycles, run.stack_bytes, 0, (*symbols,))


def surroundings_key(unit: Unit, dialect: Dialect) -> str:
    scheme = unit.task.scheme
    libraries = filter(None, [ENTRY, scheme.library])
    more = Linker(dialect).fragment(scheme.definitions([unit]), *libraries)
    return f"{glue_key(unit.task, dialect)} {hashlib.sha256(more.digest.encode()).hexdigest()[:8]}"


def measure_surroundings(unit: Unit, toolchain: Toolchain, dialect: Dialect) -> Surroundings:
    """From an export of one operation whose kernels are hollow."""
    from dilithium_lab.engine.emulator import Image

    unit, scheme = replace(unit, scope=_SCOPE), unit.task.scheme
    files, keep = _hollow(unit, toolchain, dialect, defined=True)
    keep += re.findall(r"\b(lab_\w+)\(", re.sub(r"(?s)/\*.*?\*/", "", scheme.declarations([unit])))
    image = Image(toolchain.build(files, keep=keep if toolchain.has_lto else ()).elf)
    apart = _SCOPE, KERNEL_PREFIX, "lab_depth"
    placed = (each for each in image.placed if each.size and not each.name.startswith(apart))
    ours = (each for each in image.functions if each.name.startswith("lab_"))
    return Surroundings(
        dict(sorted((each.name, each.size) for each in placed)),
        2 if any(each.address % 4 for each in ours) else 4,
        len(unit.entries),
        len(header.buffer_sizes([unit])),
    )


def measure_schedule(unit: Unit, toolchain: Toolchain, dialect: Dialect) -> int:
    """The bytes of a schedule's function, which do not depend on what its kernels do."""
    unit = replace(unit, scope=_SCOPE)
    files, keep = _hollow(unit, toolchain, dialect, defined=False)
    ordered = {"lab_kernels.c": files["lab_kernels.c"], "gap.S": _GAP} | files
    return _size(f"{unit.name}_schedule", tuple(ordered.items()), ("lab_gap", *keep), toolchain)


def _hollow(
    unit: Unit, toolchain: Toolchain, dialect: Dialect, *, defined: bool
) -> tuple[dict[str, str], list[str]]:
    """The C of an export whose kernels do nothing, and the names of its entry points."""
    measured = frames.Build.of(toolchain)
    files = sources.c_files(
        [unit], dialect, lambda _: 1024, measured=measured, hollow=True, defined=defined
    )
    return files, [entry.function(unit.name) for entry in unit.entries]


@lru_cache(_SCHEDULES_KEPT)
def _size(
    function: str, files: tuple[tuple[str, str], ...], keep: tuple[str, ...], toolchain: Toolchain
) -> int:
    from dilithium_lab.engine.emulator import Image

    return Image(toolchain.build(dict(files), keep=keep).elf).symbols[function].size
