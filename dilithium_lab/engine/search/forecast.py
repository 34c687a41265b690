"""Forecast what a move will do, from what it did to the most similar program.

A program's RAM is a maximum and its time a sum, so neither change carries over as one number.
They do carry over place by place, where a place is a line of a schedule with its variables.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dilithium_lab.engine.search.examples import Example, Examples
from dilithium_lab.engine.search.moves import Move
from dilithium_lab.engine.search.points import Profile

Places = Mapping[int, tuple[float, float, float]]
"""The fields of `Place`, by the places' numbers."""

# Where an option may act and its example is silent, it is hoped to save this share of the time.
_HOPE = 0.1
# A place that is so many bytes below a peak weighs 1/e of one that is at the peak.
_LOAD_SOFTNESS, _STACK_SOFTNESS = 32, 4
_TIE_BYTES = 2


class Guess(NamedTuple):
    """A program that may not have been recorded. `present` has a bit for each of its places."""

    ram: float
    time: float
    code: int
    present: int
    places: Places
    peak: float
    """The highest load and the deepest stack, together."""


class _Effect(NamedTuple):
    """How one program differs from another."""

    changes: Places
    """At the places of both: more bytes, more stack, and a factor for the time."""
    growth: float
    """The bytes that most of those gain."""
    gone: Mapping[int, float]
    """The time of each place that only the first has."""
    new: list[tuple[int, list[tuple[int, float]], float, float]]
    """Each place that only the second has: its load above its old neighbours', stack and time."""


class Forecaster:
    def __init__(self, examples: Examples) -> None:
        self._examples = examples
        self._effects: dict[tuple[int, int], _Effect] = {}
        self._exact: dict[int, Guess] = {}

    def exact(self, profile: Profile) -> Guess:
        if profile.code not in self._exact:
            loads, stacks, _ = zip((0, 0, 0), *profile.places.values(), strict=True)
            figures = profile.ram, profile.time, profile.code, profile.present, profile.places
            self._exact[profile.code] = Guess(*figures, max(loads) + max(stacks))
        return self._exact[profile.code]

    def after(self, start: Guess, move: Move) -> Guess:
        """Where a move leads. It must have an example."""
        before, after = example = self._examples.nearest(move, start.code, start.present)
        changes, growth, gone, new = self._effect(example)
        touched = self._examples.may_touch(move)
        places: dict[int, tuple[float, float, float]] = {}
        highest = deepest = unsure = total = 0.0
        replaced = replacing = 1.0
        for number, (load, stack, time) in start.places.items():
            total -= time
            if change := changes.get(number):
                load, stack, time = load + change[0], stack + change[1], time * change[2]
            elif number in gone:
                replaced, replacing = replaced + gone[number], replacing + time
                continue
            elif touched >> number & 1:
                places[number] = load + growth, stack, time
                unsure = max(unsure, load + growth)
                total += time * (1 - _HOPE)
                continue
            else:
                load += growth
            places[number] = load, stack, time
            total += time
            if load > highest:
                highest = load
            if stack > deepest:
                deepest = stack
        # A new place has its neighbours' company, and runs as often as those that it replaces.
        for number, neighbours, stack, time in new:
            loads = [start.places[n][0] + more for n, more in neighbours if n in start.places]
            if loads and number not in start.places:
                places[number] = load, _, time = min(loads), stack, time * replacing / replaced
                highest, deepest, total = max(highest, load), max(deepest, stack), total + time
        present = start.present & ~before.present | after.present & (
            start.present | ~before.present
        )
        ram = start.ram + highest + deepest - start.peak
        code = start.code ^ move[0] ^ move[1]
        return Guess(ram, start.time + total, code, present, places, max(highest, unsure) + deepest)

    def _effect(self, example: Example) -> _Effect:
        if (key := (example.before.code, example.after.code)) not in self._effects:
            self._effects[key] = _difference(example.before.places, example.after.places)
        return self._effects[key]


def softened(places: Places) -> float:
    """RAM, and a little more for each place that comes near the highest load or deepest stack."""
    loads, stacks, _ = zip((0, 0, 0), *places.values(), strict=True)
    return _soft_peak(loads, _LOAD_SOFTNESS) + _soft_peak(stacks, _STACK_SOFTNESS)


def _soft_peak(values: Sequence[float], softness: float) -> float:
    peak = max(values)
    return peak + _TIE_BYTES * math.log(sum([math.exp((x - peak) / softness) for x in values]))


def _difference(was: Places, now: Places) -> _Effect:
    changes, new = {}, []
    waiting: list[tuple[list[tuple[int, float]], float]] = []
    last = None
    for number, (load, stack, time) in now.items():
        if old := was.get(number):
            changes[number] = load - old[0], stack - old[1], time / old[2] if old[2] else 1
            for neighbours, its_load in waiting:
                neighbours.append((number, its_load - old[0]))
            last, waiting = number, []
        else:
            neighbours = [] if last is None else [(last, load - was[last][0])]
            waiting.append((neighbours, load))
            new.append((number, neighbours, stack, time))
    growth = sorted([change[0] for change in changes.values()]) or [0]
    gone = {number: was[number][2] for number in was.keys() - now.keys()}
    return _Effect(changes, growth[len(growth) // 2], gone, new)
