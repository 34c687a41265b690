"""How often each call runs, on average: from the tree and its checks' chances, with no run."""

from itertools import product
from math import prod

from allocator.program.index import Below, Counter
from allocator.program.tree import Call, Loop, Node, Program, When


def expected_calls(program: Program, *, first_try: bool = False) -> dict[Call, float]:
    """The mean number of times that each call's kernel runs, taking checks as independent.

    With `first_try`, the numbers for a run in which every check passes.
    """
    counter = _Counting(first_try)
    counter.visit(program.body, 1.0, ())
    return counter.counts


def pass_chance(body: list[Node]) -> float:
    """The chance of getting through `body`. A retry loop is taken to succeed in the end."""
    chance = 1.0
    for node in body:
        if isinstance(node, Call):
            chance *= node.chance
        elif isinstance(node, Loop) and not node.retry:
            chance *= pass_chance(node.body) ** (node.counter.stop - node.counter.start)
    return chance


class _Counting:
    def __init__(self, first_try: bool) -> None:
        self.first_try = first_try
        self.counts: dict[Call, float] = {}
        self._turns: dict[Counter, tuple[float, float]] = {}
        """For each loop, the chance that a turn leads to another, and the mean turns."""

    def visit(
        self, body: list[Node], weight: float, conditions: tuple[tuple[Below, bool], ...]
    ) -> None:
        share = self._share(conditions) if conditions else 1.0
        for node in body:
            if isinstance(node, Call):
                self.counts[node] = weight * share * (node.elements or 1)
                weight *= 1.0 if self.first_try else node.chance
            elif isinstance(node, Loop):
                weight = self._visit_loop(node, weight, conditions)
            elif isinstance(node, When):
                self.visit(node.body, weight, (*conditions, (node.condition, True)))
                if node.otherwise:
                    self.visit(node.otherwise.body, weight, (*conditions, (node.condition, False)))

    def _visit_loop(
        self, node: Loop, weight: float, conditions: tuple[tuple[Below, bool], ...]
    ) -> float:
        chance = 1.0 if self.first_try else pass_chance(node.body)
        turns = node.counter.stop - node.counter.start
        again = 1 - chance if node.retry else chance
        total = turns if again == 1 else (1 - again**turns) / (1 - again)
        self._turns[node.counter] = again, total
        self.visit(node.body, weight * total, conditions)
        return weight if node.retry else weight * chance**turns

    def _share(self, conditions: tuple[tuple[Below, bool], ...]) -> float:
        """The share of the visits to a block's place in which its conditions hold."""
        counters = list({c: None for below, _ in conditions for c, _ in below.index.terms})
        share = 0.0
        for values in product(*(range(c.start, c.stop) for c in counters)):
            at = dict(zip(counters, values, strict=True))
            if all(below.holds(at) == wanted for below, wanted in conditions):
                share += prod(self._turn_share(c, value) for c, value in at.items())
        return share

    def _turn_share(self, counter: Counter, value: int) -> float:
        again, total = self._turns[counter]
        return again ** (value - counter.start) / total
