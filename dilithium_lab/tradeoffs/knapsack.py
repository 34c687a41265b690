"""Add caches to a schedule. Their bytes and savings add up, so few programs need recording."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from dilithium_lab.tradeoffs.points import Evaluator, Point, Staircase


class Gain(NamedTuple):
    ram: int
    instructions: float
    flash: int
    change: dict[str, Any]

    def __add__(self, other: Any) -> "Gain":
        sums = (a + b for a, b in zip(self[:3], other[:3], strict=True))
        return Gain(*sums, self.change | other.change)  # type: ignore[call-arg]


_NOTHING = Gain(0, 0, 0, {})


def worth_caching(evaluate: Evaluator, base: Point, known: Staircase) -> bool:
    """Whether caches might lift `base` onto the front.

    A cache's first element is the one used most, so it bounds what the others save.
    """
    items = []
    for key in evaluate.space.caches(base.options):
        counts = evaluate.space.values[key]
        first = _gain(evaluate, base, {key: min(n for n in counts if n)})
        if first.instructions < 0:
            items += [first] * max(counts)
    ram, time = base.ram, base.instructions
    for item in sorted(items, key=lambda item: item.instructions / max(item.ram, 1)):
        # The narrowest format takes 23 bytes for each 32, and is no faster.
        ram, time = ram + item.ram * 23 // 32, time + item.instructions
        if time < known.time_within(ram):
            return True
    return False


def with_caches(evaluate: Evaluator, base: Point, known: Staircase) -> Iterator[Point]:
    """Predicted points for the best ways to fill caches beside `base`, where they beat `known`."""
    space = evaluate.space
    usable = space.caches(base.options)
    fillings = [_NOTHING]
    for key in usable:
        if key != "a_cache":
            gains = [_gain(evaluate, base, {key: n}) for n in space.values[key]]
            fillings = _best([filling + gain for filling in fillings for gain in gains])
    entries = (
        _best([_NOTHING, *_matrix_gains(evaluate, base)]) if "a_cache" in usable else [_NOTHING]
    )
    least = float("inf")
    for ram, time, matrix, rest in sorted(
        (base.ram + a.ram + b.ram, base.instructions + a.instructions + b.instructions, m, n)
        for m, a in enumerate(entries)
        for n, b in enumerate(fillings)
    ):
        if time < least and time < known.time_within(ram):
            least, gain = time, entries[matrix] + fillings[rest]
            options = replace(base.options, **gain.change)
            yield Point(ram, time, base.flash + gain.flash, base.arena + gain.ram, options)


def _matrix_gains(evaluate: Evaluator, base: Point) -> Iterator[Gain]:
    """Entries of one row save alike, so between a few recorded counts the gain is linear."""
    space, p = evaluate.space, evaluate.space.p
    counts = sorted(n for n in space.values["a_cache"] if n)
    # Only a row that is recomputed is used more than the others.
    corners = {p.l * row for row in range(1, p.k - base.options.keep + 1)}
    knots = sorted({counts[0], *counts[-2:], *corners.intersection(counts)})
    for bits in space.values["a_bits"]:
        gains = {n: _gain(evaluate, base, {"a_cache": n, "a_bits": bits}) for n in knots}
        for n in counts:
            low, high = max(k for k in knots if k <= n), min(k for k in knots if k >= n)
            share = (n - low) / (high - low) if high > low else 0
            ram, time, flash = (
                a + (b - a) * share for a, b in zip(gains[low][:3], gains[high][:3], strict=True)
            )
            yield Gain(round(ram), time, round(flash), {"a_cache": n, "a_bits": bits})


def _gain(evaluate: Evaluator, base: Point, change: dict[str, Any]) -> Gain:
    point = evaluate(replace(base.options, **change))
    return Gain(
        point.ram - base.ram,
        point.instructions - base.instructions,
        point.flash - base.flash,
        change,
    )


def _best(gains: list[Gain]) -> list[Gain]:
    kept: list[Gain] = []
    for gain in sorted(gains, key=lambda gain: gain[:3]):
        if not kept or gain.instructions < kept[-1].instructions:
            kept.append(gain)
    return kept
