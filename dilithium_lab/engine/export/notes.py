"""What an export's header and README tell its callers, beside the scheme's own notes."""

from collections.abc import Iterable, Iterator, Sequence

from allocator.program import Kernel
from allocator.program.streams import kernel_calls
from allocator.program.tree import reads_secret
from dilithium_lab.engine import targets
from dilithium_lab.engine.c.twins import is_ours
from dilithium_lab.engine.export import supplied
from dilithium_lab.engine.export.units import Unit


def notes(units: Sequence[Unit], target: targets.Target) -> list[str]:
    calls = (call for unit in units for call in kernel_calls(unit.program.calls))
    on_secrets = {call.kernel for call in calls if reads_secret(call)}
    theirs = (each.note for each in supplied.of_units(units))
    guarantees = _guarantees(target, on_secrets) if on_secrets else []
    return [*units[0].task.scheme.notes(units), *theirs, *guarantees]


def stack_to_reserve(stack_bytes: int | None, target: targets.Target, core: targets.Target) -> str:
    """A paragraph on the stack, given that of the deepest operation on `core` if it is known."""
    frame = core.interrupt_frame_bytes
    if stack_bytes is None:
        return f"Measure the stack, and reserve {frame} B more for an interrupt's frame."
    what = "the registers that an RTOS saves" if core.riscv else "what the core pushes"
    larger = ""
    if core.thumb2 and core.constant_time_long_multiply and not core.fpu:
        larger = " If the calling task uses floating point, that frame takes 108 B."
    if core.armv8:
        floating = ", or 104 B more with secure floating point" * core.thumb2
        larger += f" A Non-secure interrupt of Secure code pushes 40 B more{floating}."
    return (
        f"**Reserve {stack_bytes + frame:,} B of stack** below the caller's own frame"
        f"{'' if target.cpu else f', on {core.name}'}: {stack_bytes:,} B for the deepest "
        f"operation, and {frame} B for an interrupt's frame, which is {what}.{larger} Add the "
        "frames of any handlers that run on the same stack. Another compiler or other flags give "
        "other frames, and -O0 takes kilobytes more: `dilithium-lab measure . --cc CC "
        "--cflags=FLAGS` measures your build, and fails if it breaks this export's budget."
    )


def _guarantees(target: targets.Target, on_secrets: Iterable[Kernel]) -> Iterator[str]:
    """What the core must do for the kernels that see secrets, and what they do in return."""
    if not target.cpu:
        multiplies = (
            "So must its multiplies, also those with a 64-bit result. The C does without those on "
            "a Cortex-M3, on a core that has only 16-bit Thumb, and wherever you define "
            "LAB_LONG_MULTIPLY as 0."
        )
    elif target.constant_time_long_multiply:
        multiplies = "So must its multiplies, also those with a 64-bit result."
    else:
        multiplies = (
            "So must its 32-bit multiply; one with a 64-bit result meets only public values."
        )
    yield (
        "The core must load, store, shift, add and do logic in a time that does not depend on the "
        f"data. {multiplies} No secret meets a divide."
    )
    if theirs := sorted({kernel.name for kernel in on_secrets if not is_ours(kernel)}):
        yield (
            "What is said here of timing holds for the kernels of Dilithium Lab. These others see "
            f"secrets too, and their author must vouch for them: {', '.join(theirs)}."
        )
    yield "What an interrupt saves during a call may hold secrets, and is not wiped."
