"""A schedule's cost, taken from its program, and the staircase of those that nothing beats."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from typing import NamedTuple

from allocator.program import expected_calls
from allocator.program.liveness import Liveness
from dilithium_lab.device.costs import CostModel
from dilithium_lab.schedules.options import Options
from dilithium_lab.schedules.programs import program
from dilithium_lab.tradeoffs.space import Space


class Point(NamedTuple):
    """Until a point is allocated, its RAM counts the peak load, which no arena can beat."""

    ram: int
    instructions: float
    flash: int
    arena: int
    options: Options


class Evaluator:
    """Records each program once."""

    def __init__(self, space: Space, model: CostModel, advance: Callable[[], object]) -> None:
        self.space, self.model, self._advance = space, model, advance
        self.points: dict[Options, Point] = {}

    def __call__(self, options: Options) -> Point:
        if options not in self.points:
            self.points[options] = self._evaluate(options)
            self._advance()
        return self.points[options]

    def _evaluate(self, options: Options) -> Point:
        model, recorded = self.model, program(self.space.p, self.space.operation, options)
        costs, arena = model.of_calls(recorded), Liveness(recorded).peak_bytes()
        instructions = model.instructions(costs, expected_calls(recorded))
        return Point(
            arena + model.stack_bytes(recorded, costs),
            # Rounded, so that the order of a sum never decides between two equal programs.
            round(instructions + model.wipe_instructions(recorded, arena)),
            model.flash_bytes(recorded, costs),
            arena,
            options,
        )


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
