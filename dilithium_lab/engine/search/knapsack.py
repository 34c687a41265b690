"""Add caches to a schedule. Their bytes and savings add up, so few programs need recording."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

from dilithium_lab.engine.options import Cache, changed
from dilithium_lab.engine.search.points import Evaluator, Point, Staircase

# A narrower format is taken to save no more than this share of a cache's bytes, and no time.
_NARROWEST = 23 / 32
_NEAR_THE_END = 1.2


@dataclass(frozen=True, slots=True)
class _Gain:
    """What a change of options adds to each figure; a saving is negative."""

    ram: int
    instructions: float
    flash: int
    change: dict[str, Any]

    def __add__(self, other: "_Gain") -> "_Gain":
        return _Gain(
            self.ram + other.ram,
            self.instructions + other.instructions,
            self.flash + other.flash,
            self.change | other.change,
        )


_NOTHING = _Gain(0, 0, 0, {})


class Knapsack:
    def __init__(self, evaluate: Evaluator, resolution: float) -> None:
        self._evaluate, self._space, self._resolution = evaluate, evaluate.space, resolution
        self._gains: dict[Hashable, _Gain] = {}
        self._least = float("inf")

    def points(self, base: Point, known: Staircase) -> Iterator[Point]:
        """Predictions for the best ways to fill caches beside `base`, where they beat `known`."""
        usable = self._space.caches(base.options)
        if not self._promising(base, usable, known):
            return
        if self._resolution and not self._fastest(base):
            # Some other option nearly always saves more, so each cache must pay by itself.
            usable = [name for name in usable if self._promising(base, [name], known)]
        fillings = [_NOTHING]
        for width in dict.fromkeys(self._cache(name).width for name in usable):
            alike = [name for name in usable if self._cache(name).width == width]
            gains = _best(list(self._fillings(base, alike, width)))
            fillings = _best([filling + gain for filling in fillings for gain in gains])
        for gain in fillings:
            ram, time = base.ram + gain.ram, base.instructions + gain.instructions
            if time < known.time_within(ram):
                options = changed(base.options, **gain.change)
                yield Point(ram, time, base.flash + gain.flash, base.arena + gain.ram, options)

    def _fastest(self, base: Point) -> bool:
        """Whether `base` is nearly as fast as the best that needs no cache."""
        self._least = min(self._least, base.instructions)
        return base.instructions < self._least * _NEAR_THE_END

    def _cache(self, name: str) -> Cache:
        cache = self._space.menu.options[name].cache
        assert cache
        return cache

    def _promising(self, base: Point, usable: list[str], known: Staircase) -> bool:
        """A cache's first element is the one used most, so it bounds what the others save."""
        items = []
        for name in usable:
            counts = self._space.values[name]
            first = self._gain(base, name, {name: min(n for n in counts if n)})
            items += [first] * max(counts) * (first.instructions < 0)
        ram, time = float(base.ram), base.instructions
        for item in sorted(items, key=lambda item: item.instructions / max(item.ram, 1)):
            ram, time = ram + item.ram * _NARROWEST, time + item.instructions
            if time < known.time_within(int(ram)) * (1 - self._resolution):
                return True
        return False

    def _fillings(self, base: Point, names: list[str], width: str) -> Iterator[_Gain]:
        """The best ways to fill some caches that share a width, at each width."""
        space, options = self._space, base.options
        full = changed(options, **{name: max(space.values[name]) for name in names})
        # A width that matters already belongs to the walk, which has chosen it.
        free = width and space.matters(width, full) and not space.matters(width, options)
        for chosen in [{width: value} for value in space.values[width]] if free else [{}]:
            fillings = [_NOTHING]
            for name in names:
                gains = [_NOTHING, *self._counts(base, name, chosen)]
                fillings = _best([filling + gain for filling in fillings for gain in gains])
            yield from fillings

    def _counts(self, base: Point, name: str, width: dict[str, Any]) -> Iterator[_Gain]:
        """The gain of each count. Where it is linear, only the counts at its bends are recorded."""
        counts = knots = sorted(n for n in self._space.values[name] if n)
        if bends := self._cache(name).bends:
            corners = set(bends(self._space.task.p, base.options)).intersection(counts)
            knots = sorted({counts[0], *counts[-2:], *corners})
        for n in counts:
            low, high = max(k for k in knots if k <= n), min(k for k in knots if k >= n)
            a, b = (self._gain(base, name, {name: k} | width) for k in (low, high))
            share = (n - low) / max(high - low, 1)
            yield _Gain(
                round(a.ram + share * (b.ram - a.ram)),
                a.instructions + share * (b.instructions - a.instructions),
                max(a.flash, b.flash),
                {name: n} | width,
            )

    def _gain(self, base: Point, name: str, change: dict[str, Any]) -> _Gain:
        # A full cache also does away with the memory that fills it, which may move the peak.
        cache, full = self._cache(name), change[name] == max(self._space.values[name])
        own = full and (cache.bends or not self._resolution)
        key = (*change.items(), base.options if own else cache.context(base.options))
        if key not in self._gains:
            point = self._evaluate(changed(base.options, **change))
            time, flash = point.instructions - base.instructions, point.flash - base.flash
            self._gains[key] = _Gain(point.ram - base.ram, time, flash, change)
        return self._gains[key]


def _best(gains: list[_Gain]) -> list[_Gain]:
    kept: list[_Gain] = []
    for gain in sorted(gains, key=lambda gain: (gain.ram, gain.instructions, gain.flash)):
        if not kept or gain.instructions < kept[-1].instructions:
            kept.append(gain)
    return kept
