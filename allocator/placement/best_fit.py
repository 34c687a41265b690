"""Best fit, for problems too large to search: fill the lowest ledge with the longest shape.

Shapes count as full rectangles, and pins are ignored.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from heapq import heappop, heappush

import numpy as np

from allocator.placement.shapes import Bases, Shape


def best_fit(ranked: Sequence[Shape], out_of_time: Callable[[], bool]) -> Bases | None:
    """Of the shapes that fit a ledge, the first in `ranked` is taken. None if time runs out."""
    ranks = sorted(range(len(ranked)), key=lambda rank: ranked[rank].lower)
    lowers = [ranked[rank].lower for rank in ranks]
    uppers = np.array([ranked[rank].upper for rank in ranks])
    merit = len(ranked) - np.array(ranks)
    ledges = _Ledges(lowers[0], int(uppers.max()))
    bases: Bases = {}
    while len(bases) < len(ranked):
        if out_of_time():
            return None
        level, lower, upper = ledges.take_lowest()
        born = slice(bisect_left(lowers, lower), bisect_left(lowers, upper))
        offers = merit[born] * (uppers[born] <= upper)
        if not offers.any():
            ledges.add(ledges.lower_wall(lower, upper), lower, upper)
            continue
        index = born.start + int(offers.argmax())
        merit[index] = 0
        shape = ranked[ranks[index]]
        bases[shape] = shape.aligned(level)
        ledges.add(bases[shape] + shape.size, shape.lower, shape.upper)
        ledges.add(level, lower, shape.lower)
        ledges.add(level, shape.upper, upper)
    return bases


class _Ledges:
    """The skyline, as runs of sections that are level: (level, lower, upper)."""

    def __init__(self, lower: int, upper: int) -> None:
        self._heap: list[tuple[int, int, int]] = []
        self._starting: dict[int, tuple[int, int, int]] = {}
        self._ending: dict[int, tuple[int, int, int]] = {}
        self.add(0, lower, upper)

    def add(self, level: int, lower: int, upper: int) -> None:
        if lower == upper:
            return
        for neighbour in (self._ending.get(lower), self._starting.get(upper)):
            if neighbour and neighbour[0] == level:
                self._remove(neighbour)
                lower, upper = min(lower, neighbour[1]), max(upper, neighbour[2])
        self._starting[lower] = self._ending[upper] = ledge = level, lower, upper
        heappush(self._heap, ledge)

    def take_lowest(self) -> tuple[int, int, int]:
        while True:
            ledge = heappop(self._heap)
            if self._starting.get(ledge[1]) == ledge:
                self._remove(ledge)
                return ledge

    def lower_wall(self, lower: int, upper: int) -> int:
        return min(wall[0] for wall in (self._ending.get(lower), self._starting.get(upper)) if wall)

    def _remove(self, ledge: tuple[int, int, int]) -> None:
        del self._starting[ledge[1]], self._ending[ledge[2]]
