"""The checker that every placement passes. It is naive, and shares no code with the placers."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from allocator.errors import NegativeAnswer
from allocator.problem import Buffer, Placement, Problem

__all__ = ["Collision", "InvalidPlacement", "check", "collisions"]

_FAULTS_SHOWN = 10


class InvalidPlacement(NegativeAnswer):
    """A placement breaks a rule of its problem. The message has a line for each fault."""


class Collision(NamedTuple):
    """Two buffers share bytes `start` to `stop` from moment `lower` to `upper`, at least."""

    first: str
    second: str
    lower: int
    upper: int
    start: int
    stop: int

    def __str__(self) -> str:
        return (
            f"{self.first!r} and {self.second!r} share bytes [{self.start}, {self.stop}) "
            f"during moments [{self.lower}, {self.upper})"
        )


class _Box(NamedTuple):
    lower: int
    upper: int
    start: int
    stop: int
    number: int


def collisions(
    problem: Problem,
    offsets: Mapping[str, int],
    memory_of: Mapping[str, str] | None = None,
    *,
    limit: int | None = None,
) -> list[Collision]:
    """Each pair of buffers that hold the same byte at the same moment, up to `limit` pairs.

    Buffers without an offset are left out.
    """
    return list(islice(_collisions(problem, offsets, memory_of or {}), limit))


def check(problem: Problem, placement: Placement, capacity: int | None = None) -> None:
    """Raise `InvalidPlacement` unless the placement keeps every rule of the problem."""
    faults = list(islice(_faults(problem, placement, capacity), _FAULTS_SHOWN + 1))
    if len(faults) > _FAULTS_SHOWN:
        faults[-1] = "and more"
    if faults:
        raise InvalidPlacement("\n".join(faults))


def _faults(problem: Problem, placement: Placement, capacity: int | None) -> Iterator[str]:
    missing = [buffer.id for buffer in problem.buffers if buffer.id not in placement.offsets]
    if missing:
        yield from (f"{name!r} has no offset" for name in missing)
        return
    for buffer in problem.buffers:
        yield from _position_faults(buffer, placement)
    yield from _memory_faults(problem, placement)
    yield from _size_faults(problem, placement, capacity)
    yield from map(str, _collisions(problem, placement.offsets, placement.memory_of))


def _position_faults(buffer: Buffer, placement: Placement) -> Iterator[str]:
    offset = placement.offsets[buffer.id]
    where = f"{buffer.id!r} is at {offset}"
    if offset < 0:
        yield f"{where}, before the start of memory"
    if offset % buffer.alignment:
        yield f"{where}, which is not a multiple of its alignment, {buffer.alignment}"
    if buffer.offset not in (None, offset):
        yield f"{where}, but is pinned at {buffer.offset}"
    if buffer.renames:
        source, shift = buffer.renames.source, buffer.renames.shift
        if placement.offsets.get(source) != offset - shift:
            yield f"{where}, but must start {shift} bytes after {source!r}, which it renames"
        if placement.memory_of.get(source) != placement.memory_of.get(buffer.id):
            yield f"{buffer.id!r} is not in the same memory as {source!r}, which it renames"


def _memory_faults(problem: Problem, placement: Placement) -> Iterator[str]:
    names = [memory.name for memory in problem.memories]
    for buffer in problem.buffers:
        home = placement.memory_of.get(buffer.id)
        allowed = home in (buffer.memories or names) if names else home is None
        if not allowed:
            yield f"{buffer.id!r} may not be in memory {home!r}"
    for step in problem.steps if problem.memories else ():
        touched = Counter(placement.memory_of.get(name) for name in set(step.touches))
        for memory in problem.memories:
            if memory.ports is not None and touched[memory.name] > memory.ports:
                yield (
                    f"step {step.text!r} touches {touched[memory.name]} buffers in "
                    f"{memory.name!r}, whose ports allow {memory.ports}"
                )


def _size_faults(problem: Problem, placement: Placement, capacity: int | None) -> Iterator[str]:
    used: dict[str | None, int] = {}
    for buffer in problem.buffers:
        home = placement.memory_of.get(buffer.id)
        used[home] = max(used.get(home, 0), placement.offsets[buffer.id] + buffer.size)
    for memory in problem.memories:
        if memory.capacity is not None and used.get(memory.name, 0) > memory.capacity:
            yield f"{memory.name!r} holds {used[memory.name]} bytes, but has {memory.capacity}"
    total = sum(used.values())
    if capacity is not None and total > capacity:
        yield f"the buffers take {total} bytes, but the capacity is {capacity}"
    if placement.arena_bytes != total:
        yield f"the arena is said to be {placement.arena_bytes} bytes, but the buffers take {total}"
    if placement.lower_bound_bytes > total:
        yield f"the lower bound of {placement.lower_bound_bytes} bytes is above the arena's {total}"


def _collisions(
    problem: Problem, offsets: Mapping[str, int], memory_of: Mapping[str, str]
) -> Iterator[Collision]:
    ids = [buffer.id for buffer in problem.buffers]
    boxes = sorted(
        box
        for number, buffer in enumerate(problem.buffers)
        if buffer.id in offsets
        for box in _boxes(buffer, offsets[buffer.id], number)
        if box.lower < box.upper and box.start < box.stop
    )
    seen = set()
    for early, late in _overlapping(boxes):
        first, second = (ids[number] for number in sorted((early.number, late.number)))
        if memory_of.get(first) == memory_of.get(second) and (first, second) not in seen:
            seen.add((first, second))
            moments = late.lower, min(early.upper, late.upper)
            shared = max(early.start, late.start), min(early.stop, late.stop)
            yield Collision(first, second, *moments, *shared)


def _overlapping(boxes: list[_Box]) -> Iterator[tuple[_Box, _Box]]:
    """Compare each box with all that begin before it ends."""
    lowers = [box.lower for box in boxes]
    starts = np.array([box.start for box in boxes])
    stops = np.array([box.stop for box in boxes])
    for index, box in enumerate(boxes):
        later = slice(index + 1, bisect_left(lowers, box.upper))
        for hit in ((starts[later] < box.stop) & (stops[later] > box.start)).nonzero()[0]:
            yield box, boxes[later.start + hit]


def _boxes(buffer: Buffer, offset: int, number: int) -> Iterator[_Box]:
    moment = buffer.lower
    for gap in sorted(buffer.gaps, key=lambda gap: (gap.lower, gap.upper)):
        yield _Box(moment, gap.lower, offset, offset + buffer.size, number)
        if gap.window:
            start, stop = gap.window
            yield _Box(gap.lower, gap.upper, offset + start, offset + stop, number)
        moment = max(moment, gap.upper)
    yield _Box(moment, buffer.upper, offset, offset + buffer.size, number)
