"""Add caches to a schedule. Their bytes and savings add up, so few programs need recording."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from dilithium_lab.schedules.options import Options
from dilithium_lab.tradeoffs.points import Evaluator, Point, Staircase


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

    def points(self, base: Point, known: Staircase) -> Iterator[Point]:
        """Predictions for the best ways to fill caches beside `base`, where they beat `known`."""
        usable = self._space.caches(base.options)
        if not self._promising(base, usable, known):
            return
        if self._resolution and base.options.keep < self._space.p.k:
            # Keeping another row nearly always saves more, so each cache must pay by itself.
            usable = [key for key in usable if self._promising(base, [key], known)]
        secrets = _best(
            [
                filling
                for bits in self._space.cache_widths(base.options)
                for filling in self._secret_fillings(base, usable, bits)
            ]
        )
        entries = _best([_NOTHING, *(self._matrix_gains(base) if "a_cache" in usable else ())])
        least = float("inf")
        for ram, time, m, n in sorted(
            (base.ram + a.ram + b.ram, base.instructions + a.instructions + b.instructions, m, n)
            for (m, a), (n, b) in product(enumerate(entries), enumerate(secrets))
        ):
            if time < least and time < known.time_within(ram):
                least, gain = time, entries[m] + secrets[n]
                options = replace(base.options, **gain.change)
                yield Point(ram, time, base.flash + gain.flash, base.arena + gain.ram, options)

    def _promising(self, base: Point, usable: list[str], known: Staircase) -> bool:
        """A cache's first element is the one used most, so it bounds what the others save."""
        items = []
        for key in usable:
            counts = self._space.values[key]
            first = self._gain(base, key, {key: min(n for n in counts if n)})
            items += [first] * max(counts) * (first.instructions < 0)
        ram, time = base.ram, base.instructions
        for item in sorted(items, key=lambda item: item.instructions / max(item.ram, 1)):
            # The narrowest format takes 23 bytes for each 32, and is no faster.
            ram, time = ram + item.ram * 23 // 32, time + item.instructions
            if time < known.time_within(ram) * (1 - self._resolution):
                return True
        return False

    def _secret_fillings(self, base: Point, usable: list[str], bits: int) -> list[_Gain]:
        fillings = [_NOTHING]
        for key in usable:
            if key != "a_cache":
                counts = (n for n in self._space.values[key] if n)
                gains = [
                    _NOTHING,
                    *(self._gain(base, key, {key: n, "cache_bits": bits}) for n in counts),
                ]
                fillings = _best([filling + gain for filling in fillings for gain in gains])
        return fillings

    def _matrix_gains(self, base: Point) -> Iterator[_Gain]:
        """Entries of one row save alike, so between a few recorded counts the gain is linear."""
        p = self._space.p
        counts = sorted(n for n in self._space.values["a_cache"] if n)
        # Only a row that is recomputed is used more than the others.
        corners = {p.l * row for row in range(1, p.k - base.options.keep + 1)}
        knots = sorted({counts[0], *counts[-2:], *corners.intersection(counts)})
        for bits, n in product(self._space.values["a_bits"], counts):
            low, high = max(k for k in knots if k <= n), min(k for k in knots if k >= n)
            a, b = (
                self._gain(base, "a_cache", {"a_cache": k, "a_bits": bits}) for k in (low, high)
            )
            share = (n - low) / max(high - low, 1)
            yield _Gain(
                round(a.ram + share * (b.ram - a.ram)),
                a.instructions + share * (b.instructions - a.instructions),
                max(a.flash, b.flash),
                {"a_cache": n, "a_bits": bits},
            )

    def _gain(self, base: Point, key: str, change: dict[str, Any]) -> _Gain:
        # A full cache also does away with the memory that fills it, which may move the peak.
        full = change[key] == max(self._space.values[key])
        own = full and (key == "a_cache" or not self._resolution)
        name = (*change.items(), base.options if own else _context(base.options, key))
        if name not in self._gains:
            point = self._evaluate(replace(base.options, **change))
            time, flash = point.instructions - base.instructions, point.flash - base.flash
            self._gains[name] = _Gain(point.ram - base.ram, time, flash, change)
        return self._gains[name]


def _context(o: Options, key: str) -> Hashable:
    """The options that decide how often a cache's elements are used, and what each use saves."""
    if key == "a_cache":
        return o.keep, o.w_bits
    if key == "t0_cache":
        return o.keep, o.ct
    return o.keep, o.cs, o.order, o.y == "signature"


def _best(gains: list[_Gain]) -> list[_Gain]:
    kept: list[_Gain] = []
    for gain in sorted(gains, key=lambda gain: (gain.ram, gain.instructions, gain.flash)):
        if not kept or gain.instructions < kept[-1].instructions:
            kept.append(gain)
    return kept
