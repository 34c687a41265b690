"""Where a byte or a moment lies on the page."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from allocator.diagram.canvas import Rect
from allocator.layout import memory_of, used_bytes
from allocator.placement.shapes import pieces_of
from allocator.problem import Buffer, Placement, Problem, Step

Scale = dict[int, float]
"""The position of each edge, in rising order."""
Need = tuple[int, int, float]
"""Two edges, and the least distance between them."""

ROW = 10.5
"""The height of a line of the program."""
_LOWEST_BOX = 9.5
_LEAST_HEIGHT, _PLAIN_HEIGHT, _MAX_HEIGHT = 70.0, 420.0, 4800.0
_CROWDED_HEIGHT = 900.0
MAX_LABELS = 1000


@dataclass(slots=True, eq=False)
class Box:
    """A buffer, or a piece of one with gaps. Memories lie end to end in its addresses."""

    buffer: Buffer
    lower: int
    upper: int
    start: int
    stop: int
    open_top: bool = False
    open_bottom: bool = False
    """Whether it goes on past the lines that are shown."""

    def within(self, lower: int, upper: int) -> "Box":
        """Its part between those moments."""
        moments = max(self.lower, lower), min(self.upper, upper)
        cut = self.lower < lower, upper < self.upper
        return Box(self.buffer, *moments, self.start, self.stop, *cut)

    def rect(self, across: Callable[[int], float], down: Scale) -> Rect:
        return Rect(across(self.start), down[self.lower], across(self.stop), down[self.upper])


@dataclass(frozen=True, slots=True)
class Region:
    """The addresses of what is used of one memory."""

    name: str
    start: int
    stop: int


def regions_of(problem: Problem, placement: Placement) -> list[Region]:
    """The memories that hold something, end to end, with room between them."""
    used = {name: size for name, size in used_bytes(problem, placement).items() if size}
    between = sum(used.values()) // (8 + len(used)) + 1
    regions, start = [], 0
    for name, size in used.items():
        regions.append(Region(name, start, start + size))
        start += size + between
    return regions


def boxes_of(problem: Problem, placement: Placement, regions: Sequence[Region]) -> list[Box]:
    bases = defaultdict(int, {region.name: region.start for region in regions})
    return [
        Box(buffer, *piece)
        for buffer in problem.buffers
        for piece in pieces_of(
            buffer, bases[memory_of(buffer, placement)] + placement.offsets[buffer.id]
        )
    ]


def stretch(edges: Sequence[int], gaps: Sequence[float], needs: Iterable[Need]) -> Scale:
    """The shortest scale from 0 that keeps `gaps` between neighbouring edges, and meets `needs`."""
    ending = defaultdict(list)
    for first, last, distance in needs:
        if first < last:
            ending[last].append((first, distance))
    scale = dict.fromkeys(edges[:1], 0.0)
    for (before, edge), gap in zip(pairwise(edges), gaps, strict=True):
        scale[edge] = max([scale[before] + gap, *(scale[e] + room for e, room in ending[edge])])
    return scale


def program_scale(
    boxes: Sequence[Box], steps: Sequence[Step], heights: Sequence[float], row: float
) -> Scale:
    """Room for each step, of its height, and for a label in each box."""
    spans = [(item.lower, item.upper) for items in (boxes, steps) for item in items]
    edges = sorted({edge for span in spans for edge in span})
    needs = [(step.lower, step.upper, height) for step, height in zip(steps, heights, strict=True)]
    count = len(edges) - 1
    if len(boxes) > MAX_LABELS:
        return stretch(edges, [min(_CROWDED_HEIGHT / count, row / 2)] * count, needs)
    needs += [(box.lower, box.upper, min(_LOWEST_BOX, row)) for box in boxes]
    return stretch(edges, [row / 2] * count, needs)


def moment_scale(boxes: Sequence[Box]) -> tuple[Scale, bool]:
    """Room for each label, and whether moments are to scale as well."""
    spans = [(box.lower, box.upper) for box in boxes] or [(0, 1)]
    edges = sorted({edge for span in spans for edge in span})
    count = len(edges) - 1
    if len(boxes) > MAX_LABELS:
        return stretch(edges, [_CROWDED_HEIGHT / count] * count, []), False
    needs = [(box.lower, box.upper, _LOWEST_BOX) for box in boxes]
    unit = min(_PLAIN_HEIGHT, 3 * ROW * count) / (edges[-1] - edges[0])
    if all(unit * (upper - lower) >= _LOWEST_BOX for lower, upper in spans):
        return {edge: unit * (edge - edges[0]) for edge in edges}, True
    gap = min(max(_PLAIN_HEIGHT / count, 2), max(ROW, _LEAST_HEIGHT / count))
    scale = stretch(edges, [gap] * count, needs)
    shrink = min(_MAX_HEIGHT / scale[edges[-1]], 1)
    return {edge: y * shrink for edge, y in scale.items()}, False


def spaced(scale: Scale, distance: float) -> Scale:
    """Those edges that can have a label, with `distance` between any two."""
    kept, last = {}, -float("inf")
    for edge, position in scale.items():
        if position - last >= distance:
            kept[edge] = last = position
    return kept
