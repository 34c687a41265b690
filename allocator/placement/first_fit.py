"""First fit: take the shapes in some order, and give each the lowest base that is free."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterable
from operator import itemgetter

from allocator.placement.shapes import Shape

_SECTIONS_IN_BLOCK = 32

_Box = tuple[int, int, int, int]


class Occupancy:
    """What has been put in one memory, indexed by blocks of time so that a look-up is local."""

    def __init__(self) -> None:
        self.height = 0
        self._alive: defaultdict[int, list[_Box]] = defaultdict(list)
        self._born: defaultdict[int, list[_Box]] = defaultdict(list)

    def put(self, shape: Shape, base: int) -> None:
        self.height = max(self.height, base + shape.size)
        for lower, upper, start, stop in shape.pieces:
            box = (base + start, base + stop, lower, upper)
            blocks = _blocks(lower, upper)
            self._born[blocks[0]].append(box)
            for block in blocks:
                insort(self._alive[block], box)

    def lowest_free(self, shape: Shape) -> int | None:
        """The lowest base at which a shape fits, or None if it is pinned where it doesn't."""
        base = shape.residue if shape.pin is None else shape.pin
        for first_barred, first_free, _, _ in self._obstacles(shape):
            if first_free > base:
                if first_barred >= base + shape.size:
                    break
                base = first_free + (shape.residue - first_free) % shape.alignment
        return base if shape.pin in (None, base) else None

    def _obstacles(self, shape: Shape) -> list[_Box]:
        """The boxes in a shape's way, lowest first, adjusted as if it were a full rectangle."""
        obstacles = []
        for lower, upper, start, stop in shape.pieces:
            first, *later = _blocks(lower, upper)
            boxes = [box for box in self._alive[first] if box[3] > lower and box[2] < upper]
            for block in later:
                boxes += [box for box in self._born[block] if box[2] < upper]
            if stop - start < shape.size:
                boxes = [(a + shape.size - stop, b - start, 0, 0) for a, b, _, _ in boxes]
            obstacles += boxes
        obstacles.sort(key=itemgetter(0))
        return obstacles


def by_size(shapes: Iterable[Shape]) -> list[Shape]:
    return sorted(shapes, key=lambda shape: -shape.size)


def pinned_first(shapes: Iterable[Shape]) -> list[Shape]:
    return sorted(shapes, key=lambda shape: shape.pin is None)


def _blocks(lower: int, upper: int) -> range:
    return range(lower // _SECTIONS_IN_BLOCK, (upper - 1) // _SECTIONS_IN_BLOCK + 1)
