"""First fit: take the shapes in some order, and give each the lowest base that is free."""

from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter

import numpy as np

from allocator.placement.shapes import Bases, Shape

_FEWEST_SECTIONS_IN_PERIOD = 32

# Start, stop, lower, upper: in that order, so that boxes sort by address.
_Box = tuple[int, int, int, int]


class Occupancy:
    """What has been put in one memory, indexed by periods of time so that a look-up is local."""

    def __init__(self, expected: Sequence[Shape]) -> None:
        lengths = [piece.upper - piece.lower for shape in expected for piece in shape.pieces]
        self._period = max(_FEWEST_SECTIONS_IN_PERIOD, sum(lengths) // (2 * len(lengths) + 1))
        self._alive: defaultdict[int, list[_Box]] = defaultdict(list)
        self._born: defaultdict[int, list[_Box]] = defaultdict(list)
        self.height = 0

    def put(self, shape: Shape, base: int) -> None:
        self.height = max(self.height, base + shape.size)
        for lower, upper, start, stop in shape.pieces:
            box = (base + start, base + stop, lower, upper)
            periods = self._periods(lower, upper)
            insort(self._born[periods[0]], box)
            for period in periods:
                insort(self._alive[period], box)

    def lowest_free(self, shape: Shape, floor: int = 0) -> int:
        """The lowest base from `floor` on at which a shape fits."""
        base, size = shape.aligned(floor), shape.size
        for start, stop, _, _ in self._obstacles(shape):
            if stop > base:
                if start >= base + size:
                    break
                base = stop + (shape.residue - stop) % shape.alignment
        return base

    def _obstacles(self, shape: Shape) -> list[_Box]:
        """The boxes in a shape's way, lowest first, shrunk as if it were a full rectangle."""
        obstacles = []
        for lower, upper, start, stop in shape.pieces:
            first, *later = self._periods(lower, upper)
            boxes = [box for box in self._alive[first] if box[3] > lower and box[2] < upper]
            for period in later:
                boxes += [box for box in self._born[period] if box[2] < upper]
            if stop - start < shape.size:
                boxes = [(a + shape.size - stop, b - start, 0, 0) for a, b, _, _ in boxes]
            obstacles += boxes
        obstacles.sort(key=itemgetter(0))
        return obstacles

    def _periods(self, lower: int, upper: int) -> range:
        return range(lower // self._period, (upper - 1) // self._period + 1)


def pinned(shapes: Sequence[Shape]) -> tuple[Occupancy, Bases]:
    """A memory that holds only those of the shapes that are pinned."""
    memory = Occupancy(shapes)
    bases = {shape: shape.pin for shape in shapes if shape.pin is not None}
    for shape, base in bases.items():
        memory.put(shape, base)
    return memory, bases


def first_fit(order: Sequence[Shape], out_of_time: Callable[[], bool]) -> Bases:
    memory, bases = pinned(order)
    for shape in order:
        if shape.pin is None:
            if out_of_time():
                return pile_up(order, bases)
            bases[shape] = memory.lowest_free(shape)
            memory.put(shape, bases[shape])
    return bases


def pile_up(shapes: Sequence[Shape], placed: Bases) -> Bases:
    """Drop the shapes that are left on top of the placed ones. Wasteful, but quick on any input."""
    bases = dict(placed)
    tops = np.zeros(max(shape.upper for shape in shapes), dtype=np.int64)
    for shape in sorted(shapes, key=lambda shape: (shape not in placed, shape.lower - shape.upper)):
        below = tops[shape.lower : shape.upper]
        if shape not in placed:
            bases[shape] = shape.aligned(int(below.max(initial=0)))
        np.maximum(below, bases[shape] + shape.size, out=below)
    return bases


def by_size(shapes: Iterable[Shape]) -> list[Shape]:
    return sorted(shapes, key=lambda shape: -shape.size)


def by_length(shapes: Iterable[Shape]) -> list[Shape]:
    """Longest first; but sizes that would misalign what lies on them come after the others."""
    return sorted(shapes, key=lambda shape: (shape.size % shape.alignment > 0, -shape.length))


def by_area(shapes: Iterable[Shape]) -> list[Shape]:
    return sorted(shapes, key=lambda shape: -shape.size * shape.length)
