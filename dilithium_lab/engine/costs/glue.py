"""What lies around the kernels: measured on real schedules whose kernels are hollow."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from allocator.program import Program
from dilithium_lab.engine.c.emitter import counter_bytes
from dilithium_lab.engine.c.library import ENTRY, Dialect
from dilithium_lab.engine.c.linker import KERNEL_PREFIX
from dilithium_lab.engine.c.twins import parameters
from dilithium_lab.engine.costs.schedules import schedule_weight, weights_for
from dilithium_lab.engine.costs.store import Glue
from dilithium_lab.engine.export import frames, sources
from dilithium_lab.engine.export.units import Unit, template_text
from dilithium_lab.engine.scheme import buffers
from dilithium_lab.engine.targets import Family
from dilithium_lab.engine.task import Task
from dilithium_lab.engine.toolchain import Toolchain

_WIPED_BYTES = 64
_SPILLED_BYTES = 16


def glue_key(task: Task, dialect: Dialect) -> str:
    """The operation's name, and a hash of its entry points' C and of its schedules' weights."""
    pieces = (ENTRY.piece(name, dialect).digest for name in ("wipe", "SCHEDULE"))
    texts = map(template_text, ("entries.c", "runner.c", "stack.h", "stack.c"))
    weights = weights_for(dialect)._replace(margin=0)
    digest = hashlib.sha256(" ".join([*texts, *pieces, *map(str, weights)]).encode())
    return f"{task.scheme.name} {task.operation.name} {digest.hexdigest()[:8]}"


def own_frame_bytes(program: Program, family: Family, dialect: Dialect) -> int:
    """The part of a schedule's frame that depends on its program.

    Its counters are volatile, its pointers are loaded anew after each call, and hoisting is off.
    What is left, beside saved registers, is the counters and any arguments on the stack. The small
    forms leave their counters to the compiler, which may spill each as a word, and a few sums too.
    """
    most = max(map(len, map(parameters, {call.kernel for call in program.calls})), default=0)
    counters = counter_bytes(program)
    if dialect.forms:
        counters = 2 * counters + _SPILLED_BYTES
    return argument_bytes(most, family) + aligned(counters, family)


def argument_bytes(count: int, family: Family) -> int:
    """The stack that a caller needs for so many arguments."""
    return aligned(4 * max(0, count - family.argument_registers), family)


def aligned(size: int, family: Family) -> int:
    return -(-size // family.stack_alignment) * family.stack_alignment


def measure_glue(
    units: Sequence[Unit], toolchain: Toolchain, dialect: Dialect, beside: Sequence[Unit] = ()
) -> Glue:
    """Times and sizes are means over these programs of one operation, and stacks are the most.

    The units `beside` them are in the image, but are not run.
    """
    from dilithium_lab.engine.emulator import Machine
    from dilithium_lab.engine.measure.calling import call_entry

    every = [replace(x, scope=f"lab_case{number}") for number, x in enumerate([*units, *beside])]
    units = every[: len(units)]
    measured = frames.Build.of(toolchain)
    files = sources.c_files(
        every, dialect, lambda _: _WIPED_BYTES, measured=measured, hollow=True, defined=False
    )
    keep = [entry.function(unit.name) for unit in every for entry in unit.entries]
    machine = Machine(toolchain.build(files, flags=["-DLAB_STACK_MARGIN=0"], keep=keep))
    sizes = {symbol.name: symbol.size for symbol in machine.image.placed if symbol.size}
    family = machine.core.family
    per_call, entries, entry_bytes, entry_stack, own_frames, wipes = [], [], [], [], [], []
    for unit in units:
        inputs = _inputs(unit)
        watch = [f"{KERNEL_PREFIX}*", f"{unit.name}_schedule"]
        for entry in unit.entries:
            arena = unit.layout.arena_bytes
            run = call_entry(machine, unit.name, entry, unit.program, arena, inputs, watch).run
            *kernels, schedule = run.calls
            deepest = max((call.depth_bytes for call in kernels), default=schedule.depth_bytes)
            # With the usual forms' share taken off, the small forms' bound gains on what was seen.
            own = own_frame_bytes(unit.program, family, replace(dialect, forms=()))
            own_frames.append(deepest - schedule.depth_bytes - own)
            entry_stack.append(schedule.depth_bytes)
            wipe = run.profile["lab_wipe"].instructions
            wipes.append(wipe / max(arena, 1))
            entries.append(run.instructions - schedule.instructions - wipe)
        size = sizes[schedule.function] / schedule_weight(unit.program, dialect)
        count = max(len(kernels), 1)
        per_call.append((schedule.own_instructions / count, schedule.own_cycles / count, size))
        apart = schedule.function, f"{unit.name}_kernel_depth"
        named = (x for x in sizes if x.startswith(f"{unit.scope}_") and x not in apart)
        entry_bytes.append(sum(sizes[name] + sizes[name] % 4 for name in named))
    instructions, cycles, factor = map(fmean, zip(*per_call, strict=True))
    return Glue(
        round(instructions, 1),
        round(cycles, 1),
        round(factor, 3),
        round(fmean(entries), 1),
        max(entry_bytes),
        max(entry_stack),
        max(own_frames),
        round(fmean(wipes), 3),
    )


def _inputs(unit: Unit) -> dict[str, object]:
    """Hollow kernels read nothing, so an input in flash need not be computed."""
    task = unit.task
    sample = next(iter(task.operation.samples(task.p)))
    inputs = dict(task.operation.adapt(task.p, unit.options, sample))
    for each in buffers(unit.program):
        if isinstance(inputs.get(each.id), bytes) and each.format.size:
            inputs[each.id] = bytes(each.format.size)
    return inputs
