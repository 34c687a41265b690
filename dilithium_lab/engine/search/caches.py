"""Forecast a program with more or less in a cache, whose bytes and savings add up."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import compress, islice, pairwise
from statistics import median
from typing import Any, NamedTuple

from dilithium_lab.engine.options import Options, changed
from dilithium_lab.engine.search.examples import Examples
from dilithium_lab.engine.search.moves import Moves, moved
from dilithium_lab.engine.search.points import Profile
from dilithium_lab.engine.search.space import Space

# An element is hoped to save as much as in any program up to so many times as far as the nearest.
_HORIZON = 3
# Nearer than this, two programs differ in no option that acts just where their cache does.
_ALIKE = 10


class Line(NamedTuple):
    """The programs that differ only in the count of one cache. `rest` is their code without it."""

    name: str
    width: Any
    rest: int


class Filling(NamedTuple):
    """The forecast for one count of a line."""

    ram: float
    time: float
    code: int
    line: Line


class _Element(NamedTuple):
    """What one more thing in a cache was seen to add, between two counts."""

    ram: float
    time: float
    low: int
    high: int


class Caches:
    def __init__(self, space: Space, moves: Moves, examples: Examples) -> None:
        self._space, self._moves, self._examples = space, moves, examples
        caches = ((name, space.menu.options[name].cache) for name in moves.caches)
        self._widths = {name: cache.width for name, cache in caches if cache}
        self._recorded: dict[Line, dict[int, Profile]] = defaultdict(dict)
        self._elements: dict[tuple[str, Any], dict[int, list[_Element]]] = defaultdict(dict)
        self._distances: dict[Line, list[int]] = defaultdict(list)

    def lines(self, profile: Profile) -> Iterator[Line]:
        """For each cache that can be filled beside this program, its line at each width."""
        space, moves = self._space, self._moves
        for name, width in self._widths.items():
            full = changed(profile.options, **{name: max(space.values[name])})
            if space.menu.conflict(full):
                continue
            own = self._line(name, profile.code, profile.options)
            if not self._has_own_width(name, full):
                yield own
                continue
            for value in space.values[width]:
                yield Line(name, value, moved(own.rest, (moves.to(own.rest, width, value),)))

    def through(self, profile: Profile) -> Line | None:
        """The line of the last cache that this program uses."""
        used = [name for name in self._widths if getattr(profile.options, name)]
        return self._line(used[-1], profile.code, profile.options) if used else None

    def learn(self, profile: Profile) -> None:
        for name in self._widths:
            line = self._line(name, profile.code, profile.options)
            count, known = getattr(profile.options, name), self._recorded[line]
            if count and 0 not in known and (empty := self._emptied(name, profile)):
                known[0] = empty
            for side in ([n for n in known if n < count], [n for n in known if n > count]):
                if side:
                    n = min(side, key=lambda n: abs(n - count))
                    ram, time = profile.ram - known[n].ram, profile.time - known[n].time
                    element = _Element(ram / (count - n), time / (count - n), *sorted((n, count)))
                    self._elements[name, line.width].setdefault(line.rest, []).append(element)
            known[count] = profile

    def first_steps(self, line: Line, start: Profile) -> list[int]:
        """The programs that must be recorded before anything can be said of this line."""
        needed = [line]
        if getattr(start.options, line.name):
            needed.append(self._line(line.name, start.code, start.options))
        bits = self._moves.bits[line.name]
        unknown = [x for x in needed if not self._elements[x.name, x.width]]
        return [x.rest | bits[n] for x in unknown for n in sorted(bits)[:2]]

    def probes(self, start: Profile) -> Iterator[int]:
        """The program with one more in a cache, for each that no similar program has tried."""
        for line in self.lines(start):
            bits, count = self._moves.bits[line.name], getattr(start.options, line.name)
            more = min((n for n in bits if n > count), default=None)
            own = line == self._line(line.name, start.code, start.options)
            if more and own and min(self._distances_from(line), default=_ALIKE) >= _ALIKE:
                yield line.rest | bits[more]

    def fillings(
        self, line: Line, start: Profile, to_beat: Callable[[float], float]
    ) -> Iterator[Filling]:
        """Each count that was not recorded, as seen from the nearest that was, if it is faster
        than the time `to_beat` in its RAM.
        """
        if self.first_steps(line, start):
            return
        recorded, bits = self._recorded[line], self._moves.bits[line.name]
        known = {n: (float(x.ram), x.time) for n, x in recorded.items()}
        if (count := getattr(start.options, line.name)) not in known:
            known[count] = self._at_width(line, start, count)
        counts = sorted(known)
        middles = [(low + high) / 2 for low, high in pairwise(counts)]
        slopes: dict[tuple[int, bool], _Element] = {}
        for n in bits.keys() - recorded.keys():
            near = counts[bisect_left(middles, n)]
            if not (each := slopes.get(side := (near, n > near))):
                each = slopes[side] = self._element(line, near, upward=n > near)
            ram, time = known[near]
            ram, time = ram + (n - near) * each.ram, time + (n - near) * each.time
            if time < to_beat(ram):
                yield Filling(ram, time, line.rest | bits[n], line)

    def _at_width(self, line: Line, start: Profile, count: int) -> tuple[float, float]:
        """The figures of `start`, if its cache had the line's width."""
        if not count:
            return start.ram, start.time
        own = self._line(line.name, start.code, start.options)
        old, new = (self._element(each, count, upward=False) for each in (own, line))
        return start.ram + count * (new.ram - old.ram), start.time + count * (new.time - old.time)

    def _element(self, line: Line, count: int, *, upward: bool) -> _Element:
        """The one that was seen in the most similar program, and nearest to this count."""
        seen, low = self._elements[line.name, line.width], count - (not upward)
        distances, groups = self._distances_from(line), list(seen.values())
        least = min(distances)
        element = min(
            groups[distances.index(least)], key=lambda x: abs(x.low - low) + abs(x.high - low - 1)
        )
        if upward and least:
            near = compress(groups, map((_HORIZON * least).__ge__, distances))
            return element._replace(time=min([each[0].time for each in near]))
        if not upward and element.low == max(self._moves.bits[line.name]) - 1:
            # The last element adds less RAM than the others, since nothing is left to compute.
            others = [each[0].ram for each in groups if each[0].low < element.low]
            return element._replace(ram=max(element.ram, median(others or [0])))
        return element

    def _distances_from(self, line: Line) -> list[int]:
        """To each line on which elements of this cache and width were seen, in their order."""
        known, seen = self._distances[line], self._elements[line.name, line.width]
        known += self._examples.distances(line.name, line.rest, islice(seen, len(known), None))
        return known

    def _emptied(self, name: str, profile: Profile) -> Profile | None:
        """An empty cache has no width, so that program lies on the lines of all widths."""
        empty = self._space.normal(changed(profile.options, **{name: 0}))
        if not empty or 0 not in self._moves.bits[name]:
            return None
        return self._recorded[self._line(name, self._moves.code(empty), empty)].get(0)

    def _line(self, name: str, code: int, options: Options) -> Line:
        width = getattr(options, self._widths[name], None)
        return Line(name, width, code & ~self._moves.masks[name])

    def _has_own_width(self, name: str, full: Options) -> bool:
        """A width in which something else has a say is left to the other moves."""
        width, matters = self._widths[name], self._space.matters
        if width not in self._moves.masks:
            return False
        return matters(width, full) and not matters(width, changed(full, **{name: 0}))
