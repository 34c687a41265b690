"""Forecast a program with more or less in a cache, whose bytes and savings add up."""

from collections import defaultdict
from collections.abc import Iterator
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
            if more and line == self._line(line.name, start.code, start.options):
                seen = self._elements[line.name, line.width]
                distances = self._examples.distances(line.name, line.rest, seen)
                if all(distance >= _ALIKE for distance, _ in distances):
                    yield line.rest | bits[more]

    def fillings(self, line: Line, start: Profile) -> Iterator[Filling]:
        """Each count that was not recorded, as seen from the nearest that was."""
        if self.first_steps(line, start):
            return
        recorded, bits = self._recorded[line], self._moves.bits[line.name]
        known = {n: (float(x.ram), x.time) for n, x in recorded.items()}
        if (count := getattr(start.options, line.name)) not in known:
            known[count] = self._at_width(line, start, count)
        slopes: dict[tuple[int, bool], _Element] = {}
        for n in bits.keys() - recorded.keys():
            near = min(known, key=lambda x: abs(x - n)) if len(known) > 1 else count
            if (near, n > near) not in slopes:
                slopes[near, n > near] = self._element(line, near, upward=n > near)
            (ram, time), each = known[near], slopes[near, n > near]
            more = n - near
            yield Filling(ram + more * each.ram, time + more * each.time, line.rest | bits[n], line)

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
        distances = self._examples.distances(line.name, line.rest, seen)
        least, rest = min(distances)
        element = min(seen[rest], key=lambda x: abs(x.low - low) + abs(x.high - low - 1))
        if upward and least:
            near = (seen[x][0].time for distance, x in distances if distance <= _HORIZON * least)
            return element._replace(time=min(near))
        return element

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
