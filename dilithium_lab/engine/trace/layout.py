"""Place the traced variables, and draw those that are large enough to see."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from allocator.plan import Plan
from allocator.problem import Buffer, Gap, Placement, Problem

if TYPE_CHECKING:
    from allocator.diagram import Diagram


class TracedPlan(Plan):
    """Its files have every variable. Its diagram has those of `drawn`, each where it is placed."""

    def __init__(self, plan: Plan, drawn: Collection[str], about: dict[str, Any]) -> None:
        super().__init__(plan.problem, plan.placement, about)
        self._drawn = drawn

    def diagram(self, title: str | None = None, **options: Any) -> "Diagram":
        buffers = self.problem.buffers
        drawn = [buffer for buffer in buffers if buffer.id in self._drawn]
        for number, buffer in enumerate(drawn):
            drawn[number] = _smoothed(buffer, drawn, self.problem, self.placement)
        # The others are never alive here, but keep their places, and so the arena its size.
        rest = [replace(b, upper=b.lower, gaps=()) for b in buffers if b.id not in self._drawn]
        name = title or self.problem.name + f" ({len(rest)} small variables not drawn)" * bool(rest)
        view = replace(self.problem, buffers=(*drawn, *rest))
        return Plan(view, self.placement).diagram(name, **options)


def _smoothed(buffer: Buffer, others: list[Buffer], problem: Problem, at: Placement) -> Buffer:
    """Let it fill the rows in which it is alive, where no other variable has its bytes."""
    start = at.offsets[buffer.id]
    sharing = (
        each
        for each in others
        if each is not buffer and -each.size < at.offsets[each.id] - start < buffer.size
    )
    taken = {moment for each in sharing for moment in _moments(each)}
    alive = _moments(buffer)
    for step in problem.steps:
        forwards = range(step.lower + 1, step.upper)
        for moment, before in [
            *((m, m - 1) for m in forwards),
            *((m - 1, m) for m in forwards[::-1]),
        ]:
            if before in alive and moment not in taken:
                alive.add(moment)
    return living(buffer, sorted(alive))


def living(buffer: Buffer, moments: Sequence[int]) -> Buffer:
    """`buffer`, alive at just these moments, which are in order."""
    gaps = tuple(Gap(a + 1, b) for a, b in pairwise(moments) if b > a + 1)
    return replace(buffer, lower=moments[0], upper=moments[-1] + 1, gaps=gaps)


def _moments(buffer: Buffer) -> set[int]:
    dead = {moment for gap in buffer.gaps for moment in range(gap.lower, gap.upper)}
    return set(range(buffer.lower, buffer.upper)) - dead
