"""A schedule's cost, taken from its program, and the staircase of those that nothing beats."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from typing import NamedTuple

from allocator.program import expected_calls
from allocator.program.liveness import Liveness
from dilithium_lab.engine.costs.model import CostModel
from dilithium_lab.engine.options import Options
from dilithium_lab.engine.search.space import Space
from dilithium_lab.engine.task import Recorded

_PATIENCE = 4


class Point(NamedTuple):
    """Until a point is allocated, its RAM counts the peak load, which no arena can beat."""

    ram: int
    instructions: float
    flash: int
    arena: int
    options: Options


class Evaluator:
    """Records each program once."""

    def __init__(
        self, space: Space, model: CostModel, advance: Callable[[], object], progress: bool = False
    ) -> None:
        self.space, self.model, self._advance, self._progress = space, model, advance, progress
        self.points: dict[Options, Point] = {}
        self._surveyed = False

    def __call__(self, options: Options) -> Point:
        if options not in self.points:
            self.points[options] = self._evaluate(options)
            self._advance()
        return self.points[options]

    def _evaluate(self, options: Options) -> Point:
        task = self.space.task
        model = self.model.formed(task.menu.forms(options))
        program = task.record(options)
        recorded = Recorded(task, options, program)
        costs, arena = model.of_calls(recorded, self._survey), Liveness(program).peak_bytes()
        instructions = model.instructions(task, costs, expected_calls(program))
        return Point(
            arena + model.stack_bytes(recorded, costs),
            # Rounded, so that the order of a sum never decides between two equal programs.
            round(instructions + model.entry_instructions(task, arena)),
            model.flash_bytes(task, program, costs),
            arena,
            options,
        )

    def _survey(self, recorded: Recorded) -> None:
        """Where one kernel was never measured, more will follow: build them together."""
        model = self.model.formed(recorded.task.menu.forms(recorded.options))
        prices, programs = model.prices, [recorded]
        prices.require_tools()
        if not self._surveyed and not model.knows(recorded.program):
            self._surveyed = True
            programs += self.space.cover(model.dialect, _PATIENCE, set())
        prices.measure(programs, progress=self._progress)


def pareto(points: Iterable[Point], resolution: float = 0.0) -> list[Point]:
    """By rising RAM, each point that is faster than the last by more than `resolution`.

    The fastest of all is always there.
    """
    front: list[Point] = []
    best = None
    for point in sorted(points, key=lambda point: point[:3]):
        if best is None or point.instructions < best.instructions:
            best = point
            if not front or point.instructions < front[-1].instructions * (1 - resolution):
                front.append(point)
    return front if best is None or front[-1] is best else [*front, best]


class Staircase:
    """The least time known within each amount of RAM."""

    def __init__(self, points: Iterable[Point]) -> None:
        self.front = pareto(points)
        self.rams = [point.ram for point in self.front]

    def time_within(self, ram: int) -> float:
        at = bisect_right(self.rams, ram)
        return self.front[at - 1].instructions if at else float("inf")
