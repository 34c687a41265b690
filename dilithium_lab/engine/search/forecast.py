"""Forecast what a move will do, from what it did to the most similar program.

A program's RAM is a maximum and its time a sum, so neither change carries over as one number.
They do carry over place by place, where a place is a line of a schedule with its variables.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from allocator.program.liveness import members
from dilithium_lab.engine.search.examples import Example, Examples
from dilithium_lab.engine.search.moves import Move, moved
from dilithium_lab.engine.search.points import Place, Profile

Table = NDArray[np.float32]
"""A row for each field of `Place`, and a column for each place."""

# Where an option may act and its example is silent, it is hoped to save this share of the time.
_HOPE = 0.1
_ABSENT = -1e9


class Guess(NamedTuple):
    """A program that may not have been recorded. `present` has a bit for each of its places."""

    ram: float
    time: float
    code: int
    present: int
    table: Table


class _Effect(NamedTuple):
    """How one program differs from another, with a column for each place."""

    rows: Table
    neighbours: NDArray[np.intp]
    """For a new place, the old ones before and after it."""


class Forecaster:
    def __init__(self, examples: Examples) -> None:
        self._examples, self._width = examples, 0
        self._effects: dict[tuple[int, int], _Effect] = {}
        self._exact: dict[int, Guess] = {}
        self._marked: dict[int, Table] = {}

    def make_room(self, profile: Profile) -> None:
        """Call it for each recorded program, since it may have places that no other has."""
        # The last column is no place, and serves as the neighbour of those that have none.
        if (width := profile.present.bit_length() + 1) > self._width:
            self._width = width + -width % 32
            for each in (self._effects, self._exact, self._marked):
                each.clear()

    def exact(self, profile: Profile) -> Guess:
        if profile.code not in self._exact:
            table = np.zeros((len(Place._fields), self._width), np.float32)
            table[:2] = _ABSENT
            table[:, list(profile.places)] = np.array(list(profile.places.values())).T
            figures = profile.ram, profile.time, profile.code, profile.present
            self._exact[profile.code] = Guess(*figures, table)
        return self._exact[profile.code]

    def after(self, steps: Sequence[tuple[Guess, Move]]) -> list[Guess]:
        """Where each move leads from its start. All these moves must have examples."""
        if not steps:
            return []
        effects, unknown, places = [], [], []
        for start, move in steps:
            before, after = example = self._examples.nearest(move, start.code, start.present)
            effects.append(self._effects.get((before.code, after.code)) or self._effect(example))
            unseen = start.present & ~before.present
            unknown.append(self._marks(unseen & self._examples.may_touch(move)))
            places.append(unseen | after.present & (start.present | ~before.present))
        tables, more, slower = _applied(
            np.array([start.table for start, _ in steps]).swapaxes(0, 1),
            np.array([each.rows for each in effects]).swapaxes(0, 1),
            np.array([each.neighbours for each in effects]).swapaxes(0, 1),
            np.array(unknown),
        )
        return [
            Guess(x.ram + more[n], x.time + slower[n], moved(x.code, (move,)), places[n], tables[n])
            for n, (x, move) in enumerate(steps)
        ]

    def _marks(self, places: int) -> Table:
        if places not in self._marked:
            self._marked[places] = np.zeros(self._width, np.float32)
            self._marked[places][members(places)] = 1
        return self._marked[places]

    def _effect(self, example: Example) -> _Effect:
        before, after = example
        was, now = self.exact(before).table, self.exact(after).table
        had, has = was[0] >= 0, now[0] >= 0
        both, gone = had & has, had & ~has
        change = np.where(both, now - was, 0)
        # A place that the example lacks gains the bytes that most places do.
        growth = sorted(change[0, both].tolist()) or [0]
        change[0, ~had] = growth[len(growth) // 2]
        change[:2, gone] = _ABSENT
        change[2] = change[2] / np.maximum(was[2], 1e-9) - gone
        neighbours = np.full((2, self._width), -1)
        if after.present & ~before.present:
            for side, order in zip(neighbours, (after.places, reversed(after.places)), strict=True):
                last = -1
                for number in order:
                    if number in before.places:
                        last = number
                    else:
                        side[number] = last
        effect = _Effect(np.array([*change, gone, was[0], was[2], *now], np.float32), neighbours)
        self._effects[before.code, after.code] = effect
        return effect


def _applied(
    old: Table, effects: Table, neighbours: NDArray[np.intp], unknown: Table
) -> tuple[Table, list[float], list[float]]:
    """Many programs at once after their effects: the tables, and the bytes and time they gain."""
    load, stack, time = old
    more_load, more_stack, slower, gone, was_load, was_time, *after = effects
    present, rows = load >= 0, np.arange(len(load))[:, None]
    # A new place has its neighbours' company, and runs as often as those that it replaces.
    shift = np.where(present, load - was_load, np.inf)[rows, neighbours].min(0)
    replaced = (gone * was_time * present).sum(1, keepdims=True)
    scale = ((gone * time).sum(1, keepdims=True) + 1) / (replaced + 1)
    new = np.where(
        (shift < np.inf) & ~present,
        (after[0] + shift, after[1], after[2] * scale),
        (load + more_load, stack + more_stack, time + time * slower),
    )
    peaks = (new[:2] + unknown * _ABSENT).max(2).clip(0) - old[:2].max(2).clip(0)
    times = (new[2] - time - _HOPE * unknown * time).sum(1)
    return new.swapaxes(0, 1), peaks.sum(0).tolist(), times.tolist()
