"""An exact search for a placement within a capacity, which builds it from the bottom up.

At each node, one shape in a valley of the skyline is either put down there or refused, after which
it must rest on some shape that is not yet placed. A branch ends when the floor of a section, plus
the bytes that must still go on it, exceeds the capacity. That bound, and the splitting into
independent parts, are ideas of Google's MiniMalloc.

Shapes that stand on a flat bottom can always be ordered from the bottom up, and for them a failed
search is a proof. Windows and shifted renames can interlock, and then it is not.
"""

from collections.abc import Generator, Iterator, Sequence
from itertools import count
from math import lcm
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from allocator.placement.clock import Clock
from allocator.placement.shapes import Bases, Shape

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
# A search yields each search that it depends on, and is sent its answer. See `_run`.
_Search = Generator["_Search", bool, bool]

MAX_SHAPES = 1000
_MAX_CELLS = 2_000_000
_FAR = 1 << 60
_DEAD_ENDS_PER_RESTART = 30
_SLACK_WORTH_AN_OPTION = 1 / 128


class Attempt(NamedTuple):
    bases: Bases | None = None
    exhausted: bool = False
    """Nothing is left to try. That is a proof if every shape has a flat bottom."""


class _State(NamedTuple):
    rest: Integers
    """The base at which each shape would come to rest; `_FAR` if placed, or in another part."""
    refused: Flags
    load: Integers
    """The unplaced bytes in each section."""
    crossing: Integers
    """The number of unplaced shapes that reach from each section into the next."""


class _Restart(Exception):
    pass


def within_reach(shapes: Sequence[Shape]) -> bool:
    """Whether the search's tables, which are quadratic, stay small."""
    sections = max(shape.upper for shape in shapes) - min(shape.lower for shape in shapes)
    return len(shapes) <= MAX_SHAPES and len(shapes) * sections <= _MAX_CELLS


def fit(
    shapes: Sequence[Shape], capacity: int, nodes: int, random: Random, clock: Clock
) -> Attempt:
    """Look for a placement within `capacity`, through at most `nodes` nodes."""
    search = _Skyline(_Tables(shapes), capacity, nodes, clock)
    for restart, patience in enumerate(_luby()):
        try:
            found = search.start(restart, patience * _DEAD_ENDS_PER_RESTART, random)
        except _Restart:
            if search.nodes_left <= 0 or clock.expired():
                break
        else:
            if found:
                return Attempt(dict(zip(shapes, search.bases.tolist(), strict=True)))
            return Attempt(exhausted=True)
    return Attempt()


class _Tables:
    """The shapes as arrays. Sections that none of them holds are left out."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self.load, bottom, top = _profiles(shapes)
        self.covers = self.load > 0
        sections = np.arange(self.covers.shape[1])
        self.lower = self.covers.argmax(axis=1)
        self.upper = len(sections) - self.covers[:, ::-1].argmax(axis=1)
        self.crosses = (self.lower[:, None] <= sections) & (sections + 1 < self.upper[:, None])
        self.length = self.covers.sum(axis=1)
        self.size, self.alignment, self.residue, self.pin = np.array(
            [(s.size, s.alignment, s.residue, -1 if s.pin is None else s.pin) for s in shapes]
        ).T

        # lift[a, b] is the least distance from the base of a to that of b, if b lies above a.
        self.lift = np.array(
            [
                (top[a, lower:upper] - bottom[:, lower:upper]).max(axis=1)
                for a, (lower, upper) in enumerate(zip(self.lower, self.upper, strict=True))
            ]
        ).clip(min=-_FAR)
        np.fill_diagonal(self.lift, -_FAR)
        self.lift[self.lift < -_FAR // 2] = -_FAR
        self.support = np.where(self.lift > -_FAR, self.lift, _FAR).T.copy()

        # Each (section, shape) that is covered, listed by section and again by shape.
        section, self.shape_by_section = self.covers.T.nonzero()
        self.bottom_by_section = bottom[self.shape_by_section, section]
        self.section_starts = np.searchsorted(section, sections)
        shape, self.section_by_shape = self.covers.nonzero()
        self.bottom_by_shape = bottom[shape, self.section_by_shape]
        self.shape_starts = np.searchsorted(shape, np.arange(len(shapes)))

        # Bricks of one kind can swap places when one lies on the other.
        kinds: dict[object, int] = {}
        keys = ((s.lower, s.upper, s.alignment) if s.is_brick else s for s in shapes)
        self.kind = np.array([kinds.setdefault(key, len(kinds)) for key in keys])
        # If such a brick spans all that is left, it can go to the bottom and the rest move up.
        unit = lcm(*(shape.alignment for shape in shapes))
        movable = (self.pin < 0).all() and (top.max(axis=1) == self.size).all()
        self.sinks = np.array([movable and s.is_brick and s.size % unit == 0 for s in shapes])


def _profiles(shapes: Sequence[Shape]) -> tuple[Integers, Integers, Integers]:
    """For each shape and section: the bytes held, the first of them, and the end of the last."""
    first = min(shape.lower for shape in shapes)
    load = np.zeros((len(shapes), max(shape.upper for shape in shapes) - first), dtype=np.int64)
    bottom, top = np.full_like(load, _FAR), np.full_like(load, -_FAR)
    for row, shape in enumerate(shapes):
        for lower, upper, start, stop in shape.pieces:
            cells = row, slice(lower - first, upper - first)
            load[cells] += stop - start
            bottom[cells] = np.minimum(bottom[cells], start)
            top[cells] = np.maximum(top[cells], stop)
    held = load.any(axis=0)
    return load[:, held], bottom[:, held], top[:, held]


class _Skyline:
    def __init__(self, tables: _Tables, capacity: int, nodes: int, clock: Clock) -> None:
        self.tables = tables
        self.capacity = capacity
        self.nodes_left = nodes
        self.clock = clock
        self.ceiling = np.minimum(
            capacity - tables.size, np.where(tables.pin < 0, _FAR, tables.pin)
        )
        self.bases = np.zeros_like(tables.size)
        self.rank = np.zeros_like(tables.size)
        self.dead_ends_left = 0
        self.likes_level_tops = False
        # How often each section has overflowed. The search turns to the troublesome ones first.
        self.trouble = np.ones(tables.load.shape[1])

    def start(self, restart: int, dead_ends: int, random: Random) -> bool:
        """Search from the root, with a fresh order of preference among the shapes."""
        t = self.tables
        load = t.load.sum(axis=0)
        length, area = (
            key * np.array([random.uniform(1, 2.5 if restart else 1.1) for _ in key])
            for key in (t.length, t.load.sum(axis=1, dtype=float))
        )
        pressure = (t.covers * load).max(axis=1)
        self.rank = np.lexsort([[length], [area], [length, pressure]][restart % 3]).argsort()
        self.likes_level_tops = restart % 2 == 0
        self.dead_ends_left = dead_ends
        self.trouble = (self.trouble + 1) / 2
        refused = np.zeros(len(t.size), dtype=bool)
        root = _State(np.maximum(t.residue, t.pin), refused, load, t.crosses.sum(axis=0))
        return _run(self._solve_parts(root))

    def _solve_parts(self, state: _State) -> _Search:
        """Solve each run of sections that no unplaced shape leaves, the most troublesome first."""
        ends = (((state.crossing == 0) & (state.load > 0)).nonzero()[0] + 1).tolist()
        if len(ends) == 1:
            return (yield self._solve(state))
        runs = map(slice, [0, *ends], ends)
        for run in sorted(runs, key=lambda run: -self.trouble[run].max()):
            inside = (run.start <= self.tables.lower) & (self.tables.lower < run.stop)
            load = np.zeros_like(state.load)
            load[run] = state.load[run]
            rest = np.where(inside, state.rest, _FAR)
            if not (yield self._solve(_State(rest, state.refused & inside, load, state.crossing))):
                return False
        return True

    def _solve(self, state: _State) -> _Search:
        t = self.tables
        while (choice := self._choose(state)) is not None:
            shape, forced = choice
            self.bases[shape] = state.rest[shape]
            if (yield self._solve_parts(self._put(state, shape))):
                return True
            if forced:
                return False
            copies = (t.kind == t.kind[shape]) & (t.size == t.size[shape]) & (state.rest < _FAR)
            state = state._replace(refused=state.refused | copies)
        self.dead_ends_left -= 1
        return False

    def _put(self, state: _State, shape: int) -> _State:
        t = self.tables
        above = state.rest[shape] + t.lift[shape]
        rest = np.maximum(state.rest, above + (t.residue - above) % t.alignment)
        rest[shape] = _FAR
        # A refusal lapses when its shape is lifted, unless a swap would undo the lifting.
        refused = state.refused & ((rest == state.rest) | (t.kind == t.kind[shape]))
        return _State(rest, refused, state.load - t.load[shape], state.crossing - t.crosses[shape])

    def _choose(self, state: _State) -> tuple[int, bool] | None:
        """The shape to branch on and whether it must go down now, or None at a dead end."""
        self.nodes_left -= 1
        if self.nodes_left < 0 or self.dead_ends_left < 0 or self.clock.expired():
            raise _Restart
        t = self.tables
        unplaced = state.rest < _FAR
        free = unplaced & ~state.refused
        lowest = self._lowest_bases(state, free)
        if lowest is None or (unplaced & (lowest > self.ceiling)).any():
            return None

        levels = lowest[t.shape_by_section] + t.bottom_by_section
        floor = np.minimum.reduceat(levels, t.section_starts)
        slack = np.where(state.load > 0, self.capacity - floor - state.load, _FAR)
        if (overflows := slack < 0).any():
            self.trouble[overflows] += 1 / overflows.sum()
            return None

        ground = np.minimum.reduceat(floor[t.section_by_shape] - t.bottom_by_shape, t.shape_starts)
        ready = free & (ground == lowest)
        if not ready.any():
            return int(np.where(free, lowest, _FAR).argmin()), False
        first, last = state.load.nonzero()[0][[0, -1]]
        if (spanning := ready & t.sinks & (t.lower == first) & (t.upper > last)).any():
            return int(spanning.argmax()), True
        return self._favourite(ready, lowest, floor, slack), False

    def _lowest_bases(self, state: _State, free: Flags) -> Integers | None:
        """A lower bound on each base, or None if a refused shape could only fall back."""
        refused = state.refused.nonzero()[0]
        if not len(refused):
            return state.rest
        if not free.any():
            return None
        t = self.tables
        rest, support = state.rest[refused], t.support[refused]
        lowest = state.rest.copy()
        lowest[refused] = least = np.maximum(rest, state.rest[free].min()) + 1
        for _ in range(2):
            lowest[refused] = np.maximum(least, (support + lowest).min(axis=1).clip(max=_FAR))
        has_room = ((lowest - t.lift[refused]).min(axis=1) >= rest).any()
        return None if has_room else lowest

    def _favourite(self, ready: Flags, lowest: Integers, floor: Integers, slack: Integers) -> int:
        """In the lowest section with the fewest ways out, the shape of highest rank."""
        t = self.tables
        options = np.add.reduceat(ready[t.shape_by_section], t.section_starts, dtype=np.int64)
        level = np.where(options > 0, floor, _FAR)
        freedom = options * (1 + slack / (self.capacity * _SLACK_WORTH_AN_OPTION)) / self.trouble
        section = np.where(level == level.min(), freedom, np.inf).argmin()
        merit = self.rank
        if self.likes_level_tops:
            walls, top = np.concatenate(([_FAR], floor, [_FAR])), lowest + t.size
            flush = (walls[t.lower] == top).astype(int) + (walls[t.upper + 1] == top)
            merit = merit + flush * len(merit)
        return int(np.where(ready & t.covers[:, section], merit, -1).argmax())


def _run(search: _Search) -> bool:
    """Run nested searches on a stack of our own: they go deeper than Python's may."""
    stack = [search]
    answer = None
    while stack:
        try:
            stack.append(next(stack[-1]) if answer is None else stack[-1].send(answer))
            answer = None
        except StopIteration as finished:
            stack.pop()
            answer = finished.value
    return bool(answer)


def _luby() -> Iterator[int]:
    """1, 1, 2, 1, 1, 2, 4, ...: restarts of every length get an equal share of the work."""
    for number in count(1):
        for power in range((number & -number).bit_length()):
            yield 1 << power
