"""Refuse a problem that makes no sense, or is too large, before any work is done on it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from numbers import Integral

from allocator.errors import InputError
from allocator.placement.shapes import shapes_of
from allocator.problem import Buffer, Gap, Memory, Problem

MAX_BUFFERS = 200_000
MAX_GAPS = 1_000_000
MAX_MEMORIES = 256
MAX_WINDOWS = 256
# The sum of all sizes must fit the 64-bit integers of numpy and CP-SAT.
MAX_BYTES = 2**40
MAX_MOMENT = 2**63 - 1


def validate(problem: Problem) -> None:
    """Raise `InputError` for the first thing that is wrong with a problem."""
    validate_records(problem)
    shapes_of(problem)


def validate_records(problem: Problem) -> None:
    """All but the checks of chains of renames, which are made as their shapes are built."""
    _at_most(len(problem.buffers), MAX_BUFFERS, "buffers")
    _at_most(sum(len(buffer.gaps) for buffer in problem.buffers), MAX_GAPS, "gaps")
    _at_most(len(problem.memories), MAX_MEMORIES, "memories")
    ids = _distinct((buffer.id for buffer in problem.buffers), "buffer")
    _distinct((memory.name for memory in problem.memories), "memory")
    _validate_memories(problem.memories)
    for buffer in problem.buffers:
        validate_buffer(buffer, problem.memories)
        if buffer.renames and buffer.renames.source not in ids:
            raise InputError(
                f"buffer {buffer.id!r}: it renames {buffer.renames.source!r}, which is no buffer"
            )
    # Only ports give a meaning to what a step touches.
    if any(memory.ports is not None for memory in problem.memories):
        for step in problem.steps:
            if unknown := sorted(set(step.touches) - ids):
                raise InputError(f"step {step.text!r} touches {unknown[0]!r}, which is no buffer")


def validate_buffer(buffer: Buffer, memories: Sequence[Memory]) -> None:
    """The checks that need no other buffer."""
    try:
        _validate_numbers(buffer)
        _validate_gaps(buffer)
        _validate_homes(buffer, memories)
    except InputError as error:
        raise InputError(f"buffer {buffer.id!r}: {error}") from None


def require_integer(what: str, value: object, least: int, most: int) -> None:
    if not isinstance(value, int | Integral) or not least <= int(value) <= most:
        raise InputError(f"{what} must be a whole number from {least:,} to {most:,}, not {value!r}")


def _at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(
            f"{count:,} {what} are more than the limit of {limit:,}; split the problem"
        )


def _distinct(names: Iterable[str], kind: str) -> set[str]:
    counts = Counter(names)
    for name, count in counts.items():
        if count > 1:
            raise InputError(f"{kind} {name!r} appears {count} times; give each its own name")
    return set(counts)


def _validate_numbers(buffer: Buffer) -> None:
    require_integer("lower", buffer.lower, -MAX_MOMENT, MAX_MOMENT)
    require_integer("upper", buffer.upper, -MAX_MOMENT, MAX_MOMENT)
    require_integer("size", buffer.size, 0, MAX_BYTES)
    require_integer("alignment", buffer.alignment, 1, MAX_BYTES)
    if buffer.upper < buffer.lower:
        raise InputError(f"it ends at {buffer.upper}, before it begins at {buffer.lower}")
    if buffer.renames:
        require_integer("shift", buffer.renames.shift, -MAX_BYTES, MAX_BYTES)
    if buffer.offset is not None:
        require_integer("offset", buffer.offset, 0, MAX_BYTES)
        if buffer.offset % buffer.alignment:
            raise InputError(
                f"it is pinned at {buffer.offset}, "
                f"which is not a multiple of its alignment, {buffer.alignment}"
            )


def _validate_gaps(buffer: Buffer) -> None:
    for gap in buffer.gaps:
        require_integer("the start of a gap", gap.lower, buffer.lower, buffer.upper)
        require_integer("the end of a gap", gap.upper, gap.lower, buffer.upper)
        if gap.window:
            start, stop = gap.window
            require_integer("the start of a gap's window", start, 0, buffer.size)
            require_integer("the end of a gap's window", stop, start, buffer.size)
    current: list[Gap] = []
    for gap in sorted(buffer.gaps, key=lambda gap: (gap.lower, gap.upper)):
        current = [other for other in current if other.upper > gap.lower]
        _at_most(len(current) + 1, MAX_WINDOWS, "windows at one moment")
        if not all(_apart(gap.window, other.window) for other in current):
            raise InputError(f"two of its gaps overlap at moment {gap.lower}; merge them")
        current.append(gap)


def _apart(one: tuple[int, int] | None, other: tuple[int, int] | None) -> bool:
    return one is not None and other is not None and (one[1] <= other[0] or other[1] <= one[0])


def _validate_homes(buffer: Buffer, memories: Sequence[Memory]) -> None:
    for name in buffer.memories:
        if all(memory.name != name for memory in memories):
            names = ", ".join(sorted(memory.name for memory in memories))
            known = f"choose from {names}" if memories else "none is declared"
            raise InputError(f"unknown memory {name!r}; {known}")
    # The placers align offsets, which aligns addresses only if the base is aligned too.
    for memory in memories if buffer.alignment > 1 else ():
        allowed = not buffer.memories or memory.name in buffer.memories
        if allowed and memory.base and memory.base % buffer.alignment:
            raise InputError(
                f"its alignment, {buffer.alignment}, does not divide the base of {memory.name!r}; "
                f"start that memory at {memory.base + -memory.base % buffer.alignment:#x}"
            )


def _validate_memories(memories: Sequence[Memory]) -> None:
    for memory in memories:
        for what in ("capacity", "ports", "base"):
            if (value := getattr(memory, what)) is not None:
                require_integer(f"the {what} of memory {memory.name!r}", value, 0, MAX_MOMENT)
    based = sorted((m.base, m.capacity or 0, m.name) for m in memories if m.base is not None)
    for (base, capacity, name), (start, _, other) in pairwise(based):
        if start < base + capacity:
            raise InputError(
                f"memories {name!r} and {other!r} overlap at {start:#x}; correct a size or a base"
            )
