"""Sizes below which no placement exists, found without search."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from allocator.placement.shapes import Shape, pieces_of
from allocator.problem import Problem

_ALIGNMENTS_TRIED = 4


class Peak(NamedTuple):
    """The first moment at which the most bytes are alive, and whose they are."""

    moment: int
    bytes: int
    ids: tuple[str, ...]


def peak(problem: Problem) -> Peak:
    """The peak load, which is a lower bound on any arena."""
    pieces = [(buffer.id, piece) for buffer in problem.buffers for piece in pieces_of(buffer)]
    moment, load = _highest([(p.lower, p.upper, p.stop - p.start) for _, p in pieces])
    alive = dict.fromkeys(name for name, p in pieces if p.lower <= moment < p.upper)
    return Peak(moment, load, tuple(alive))


def bytes_alive(problem: Problem, moment: int) -> dict[str, int]:
    """How much of each buffer is alive at a moment, the largest first."""
    alive: Counter[str] = Counter()
    for buffer in problem.buffers:
        for piece in pieces_of(buffer) if buffer.lower <= moment < buffer.upper else ():
            if piece.lower <= moment < piece.upper:
                alive[buffer.id] += piece.stop - piece.start
    return dict(alive.most_common())


def lower_bound(shapes: Sequence[Shape]) -> int:
    """The peak load with the padding that alignment forces, or the reach of a single shape."""
    reach = max((shape.reach for shape in shapes), default=0)
    common = Counter(shape.alignment for shape in shapes).most_common(_ALIGNMENTS_TRIED)
    units = {1, *(alignment for alignment, _ in common)}
    return max(reach, *(_padded_load(shapes, unit) for unit in units))


def shared_lower_bound(shapes: Sequence[Shape], memories: int) -> int:
    """A bound on the sum of the heights of several memories. Each has its own topmost piece."""
    bound_by_memory = (
        lower_bound([shape for shape in shapes if shape.memories == (number,)])
        for number in range(memories)
    )
    return max(_padded_load(shapes, 1), sum(bound_by_memory), *(shape.reach for shape in shapes))


def _padded_load(shapes: Sequence[Shape], unit: int) -> int:
    """The peak load, with the padding between pieces that start on a multiple of `unit`.

    Each but the topmost is followed by padding up to the next multiple. Any other piece can fill
    no more of that padding than its own size modulo `unit`.
    """
    spans = []
    spared = 0
    for shape in shapes:
        for lower, upper, start, stop in shape.pieces:
            size = stop - start
            if shape.alignment % unit == 0 and (shape.residue + start) % unit == 0:
                spared = max(spared, -size % unit)
                spans.append((lower, upper, size + -size % unit))
            else:
                spans.append((lower, upper, size - size % unit))
    return _highest(spans)[1] - spared


def _highest(spans: list[tuple[int, int, int]]) -> tuple[int, int]:
    """The first moment at which the weights of (lower, upper, weight) add up to most, and that."""
    changes: dict[int, int] = {}
    for lower, upper, weight in spans:
        changes[lower] = changes.get(lower, 0) + weight
        changes[upper] = changes.get(upper, 0) - weight
    moments = sorted(changes)
    loads = accumulate(changes[moment] for moment in moments)
    return max(zip(moments, loads, strict=True), key=lambda pair: pair[1], default=(0, 0))
