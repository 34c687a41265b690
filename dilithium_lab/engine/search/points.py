"""A schedule's cost, taken from its program, and the staircase of those that nothing beats."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable
from operator import attrgetter
from typing import Generic, NamedTuple, Protocol, TypeVar

from allocator.program.liveness import Liveness
from dilithium_lab.engine.costs.model import CostModel, Estimate
from dilithium_lab.engine.options import Options
from dilithium_lab.engine.search.moves import Moves
from dilithium_lab.engine.search.space import Space
from dilithium_lab.engine.task import Recorded

_PATIENCE = 4
_FIGURES = attrgetter("ram", "time")


class Weighed(Protocol):
    @property
    def ram(self) -> float: ...
    @property
    def time(self) -> float: ...


W = TypeVar("W", bound=Weighed)


class Point(NamedTuple):
    """A schedule that has been allocated. Its time is the figure that the model ranks by."""

    ram: int
    time: float
    flash: int
    arena: int
    options: Options
    estimate: Estimate | None = None


class Place(NamedTuple):
    """The calls that one line of a schedule makes with the same variables."""

    load: int
    """The most bytes that are alive there."""
    stack: int
    """The whole stack, if this were the deepest call."""
    time: float


class Profile(NamedTuple):
    """A recorded program. Its RAM counts the peak load, which no arena can beat."""

    ram: int
    time: float
    options: Options
    code: int
    places: dict[int, Place]
    """By their numbers, in the order of the text."""
    present: int
    """A bit for each of those numbers."""


class Evaluator:
    """Records each program once."""

    def __init__(
        self,
        space: Space,
        model: CostModel,
        advance: Callable[[], object] = lambda: None,
        progress: bool = False,
    ) -> None:
        self.space, self.model, self._advance, self._progress = space, model, advance, progress
        self.moves = Moves(space)
        self.profiles: dict[Options, Profile] = {}
        self._numbers: dict[Hashable, int] = {}
        self._surveyed = False

    def __call__(self, options: Options) -> Profile:
        if options not in self.profiles:
            self.profiles[options] = self._evaluate(options)
            self._advance()
        return self.profiles[options]

    def _evaluate(self, options: Options) -> Profile:
        task, numbers = self.space.task, self._numbers
        model = self.model.formed(task.menu.forms(options))
        program = task.record(options)
        recorded = Recorded(task, options, program)
        costs = model.of_calls(recorded, self._survey)
        loads, counts = Liveness(program).loads(), model.counts(program)
        times = model.times(task, costs, counts)
        stack = model.stack_bytes(recorded, costs)
        frames = stack - max((cost.stack_bytes for cost in costs.values()), default=0)
        places: dict[int, Place] = {}
        for call, cost in costs.items():
            where = call.source, *[call.arguments[x].variable.name for x in call.kernel.touched]
            number = numbers.setdefault(where, len(numbers))
            load, deep, time = places.get(number, (0, 0, 0.0))
            deep = max(deep, frames + cost.stack_bytes)
            places[number] = Place(max(load, loads[call]), deep, time + times[call])
        peak = max(loads.values(), default=0)
        # Rounded, so that the order of a sum never decides between two equal programs.
        time = round(math.fsum(times.values()) + model.entry_instructions(task, peak))
        present = sum([1 << number for number in places])
        return Profile(peak + stack, time, options, self.moves.code(options), places, present)

    def _survey(self, recorded: Recorded) -> None:
        """Where one kernel was never measured, more will follow: build them together."""
        model = self.model.formed(recorded.task.menu.forms(recorded.options))
        prices, programs = model.prices, [recorded]
        prices.require_tools()
        if not self._surveyed and not model.knows(recorded.program):
            self._surveyed = True
            programs += self.space.cover(model.dialect, _PATIENCE, set())
        prices.measure(programs, progress=self._progress)


def pareto(points: Iterable[W], resolution: float = 0.0) -> list[W]:
    """By rising RAM, each point that is faster than the last by more than `resolution`.

    The fastest of all is always there.
    """
    front: list[W] = []
    best = None
    for point in sorted(points, key=_FIGURES):
        if best is None or point.time < best.time:
            best = point
            if not front or point.time < front[-1].time * (1 - resolution):
                front.append(point)
    return front if best is None or front[-1] is best else [*front, best]


class Staircase(Generic[W]):
    """The least time known within each amount of RAM."""

    def __init__(self, points: Iterable[W] = ()) -> None:
        self.front = pareto(points)
        self._rams = [point.ram for point in self.front]

    def add(self, point: W) -> None:
        if point.time < self.time_within(point.ram):
            first = last = bisect_left(self._rams, point.ram)
            while last < len(self.front) and self.front[last].time >= point.time:
                last += 1
            self.front[first:last], self._rams[first:last] = [point], [point.ram]

    def time_within(self, ram: float) -> float:
        at = bisect_right(self._rams, ram)
        return self.front[at - 1].time if at else math.inf
