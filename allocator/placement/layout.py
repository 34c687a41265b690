"""Memories as the placers see them, and what a placer answers."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from allocator.placement.shapes import Bases, Shape, height
from allocator.problem import Problem

# The shapes in each memory, with their bases.
Layout = list[Bases]


class Bank(NamedTuple):
    capacity: int | None = None
    ports: int = 0
    crowds: tuple[Counter[Shape], ...] = ()
    """For each step that could exceed the ports, how many buffers of each shape it touches."""


class Outcome(NamedTuple):
    layout: Layout | None
    """The best that was found. It may exceed the capacities."""
    bound: int
    impossible: bool = False
    """Proved: nothing keeps to the capacities and ports."""


def banks_of(problem: Problem, shapes: Sequence[Shape]) -> list[Bank]:
    shape_of = {name: shape for shape in shapes for name in shape.members}
    touches = dict.fromkeys(tuple(sorted(set(step.touches))) for step in problem.steps)
    banks = []
    for number, memory in enumerate(problem.memories):
        if memory.ports is None:
            banks.append(Bank(memory.capacity))
            continue
        crowds = (
            Counter(shape_of[name] for name in names if number in shape_of[name].memories)
            for names in touches
        )
        too_many = tuple(crowd for crowd in crowds if crowd.total() > memory.ports)
        banks.append(Bank(memory.capacity, memory.ports, too_many))
    return banks


def total(layout: Layout) -> int:
    return sum(map(height, layout))


def overflow(layout: Layout, banks: Sequence[Bank]) -> int:
    return sum(
        max(0, height(bases) - bank.capacity)
        for bases, bank in zip(layout, banks, strict=True)
        if bank.capacity is not None
    )
