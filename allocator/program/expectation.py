"""How often each call runs, on average: from the tree and its checks' chances, with no run."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from allocator.program.index import Affine, Below, Counter
from allocator.program.tree import Call, Loop, Node, Program, When


def expected_calls(
    program: Program, *, first_try: bool = False, quantile: float | None = None
) -> dict[Call, float]:
    """The mean number of times that each call's kernel runs, taking checks as independent.

    With `first_try`, the numbers for a run in which every check passes. With a `quantile` such as
    0.99, the means for a run that takes as many attempts as suffice for that share of runs.
    """
    counter = _Counting(first_try)
    counter.visit(program.body, 1.0, ())
    for node in program.body:
        if quantile and not first_try and isinstance(node, Loop) and node.retry:
            counter.counts |= _calls_at_quantile(node, quantile)
    return counter.counts


def _calls_at_quantile(retry: Loop, quantile: float) -> dict[Call, float]:
    """Each rejected attempt is counted at its own place in its batch, and so is the last one."""
    chance, size = pass_chance(retry.body), retry.place.stop if retry.place else 1
    if chance == 1:
        return {}
    needed = math.log1p(-quantile) / math.log1p(-chance) if chance else math.inf
    rejections = math.ceil(min(needed, retry.counter.stop)) - 1
    counts: defaultdict[Call, float] = defaultdict(float)
    for place in range(size):
        mean, passed = (_attempt(retry, place, 1 - chance, lucky) for lucky in (False, True))
        for call, n in mean.items():
            rejected = (n - chance * passed[call]) / (1 - chance)
            counts[call] += rejected * len(range(place, rejections, size))
            counts[call] += passed[call] * (rejections % size == place)
    return counts


def _attempt(retry: Loop, place: int, again: float, passes: bool) -> dict[Call, float]:
    """The calls of one attempt at a given place: of any, or of one that `passes`."""
    counter = _Counting(passes)
    counter.again[retry.counter] = again
    if retry.place:
        counter.fixed[retry.place] = place
    counter.visit(retry.body, 1.0, ())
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
        self.fixed: dict[Counter, int] = {}
        """Counters that are taken to have one value."""
        self.again: dict[Counter, float] = {}
        """For each loop, outermost first, the chance that a turn leads to another."""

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
        self.again[node.counter] = again
        if node.place:
            # Each place is reached `again` times as often as the one before it, as a turn is.
            self.again[node.place] = again
        self.visit(node.body, weight * _mean_turns(again, turns), conditions)
        return weight if node.retry else weight * chance**turns

    def _share(self, conditions: tuple[tuple[Below, bool], ...]) -> float:
        """The share of the visits to a block's place in which its conditions hold.

        Each condition is written as a sum that must be negative. The counters are added to the
        sums one at a time, and turns that lead to the same sums are taken together. So the work
        grows with the number of different sums, and not with the product of the loops' lengths.
        """
        sums = [
            below.index - below.limit if wanted else below.limit - 1 - below.index
            for below, wanted in conditions
        ]
        sums = [self._with_fixed(each) for each in sums] if self.fixed else sums
        if any(not each.terms and each.constant >= 0 for each in sums):
            return 0.0
        terms = [dict(each.terms) for each in sums]
        used, counters = set().union(*terms), []
        for counter, again in self.again.items():
            if counter in used:
                factors = tuple([each.pop(counter, 0) for each in terms])
                complete = tuple([not each for each in terms])
                counters.append((range(counter.start, counter.stop), again, factors, complete))
        return _share_of(tuple([each.constant for each in sums]), tuple(counters))

    def _with_fixed(self, index: Affine) -> Affine:
        known = sum(self.fixed.get(counter, 0) * factor for counter, factor in index.terms)
        return Affine(
            index.constant + known, tuple(t for t in index.terms if t[0] not in self.fixed)
        )


_Sums = tuple[int, ...]
_Added = tuple[range, float, tuple[int, ...], tuple[bool, ...]]
"""The arguments of `_add_counter` for one counter."""


class _Stretch(NamedTuple):
    """Neighbouring turns of a loop, with the share of the first of them."""

    start: int
    stop: int
    share: float


def _mean_turns(again: float, most: int) -> float:
    return most if again == 1 else (1 - again**most) / (1 - again)


@lru_cache(4096)
def _share_of(constants: _Sums, counters: tuple[_Added, ...]) -> float:
    shares = {constants: 1.0}
    for each in counters:
        shares = _add_counter(shares, *each)
    return sum(shares.values())


def _add_counter(
    shares: dict[_Sums, float],
    counter: range,
    again: float,
    factors: tuple[int, ...],
    complete: tuple[bool, ...],
) -> dict[_Sums, float]:
    """A sum that this counter completes bounds its turns, and is then set to 0 as settled."""
    total = _mean_turns(again, counter.stop - counter.start)
    step = [0 if done else factor for factor, done in zip(factors, complete, strict=True)]
    moving = next((n for n, factor in enumerate(step) if factor), None)
    result: defaultdict[_Sums, float] = defaultdict(float)
    # The sums of successive turns lie on a line, which is named by its point nearest to 0.
    lines: defaultdict[_Sums, list[_Stretch]] = defaultdict(list)
    for sums, share in shares.items():
        start, stop = counter.start, counter.stop
        for value, factor, done in zip(sums, factors, complete, strict=True):
            if done and factor > 0:
                stop = min(stop, -(value // factor))
            elif done and factor < 0:
                start = max(start, value // -factor + 1)
        if start >= stop:
            continue
        first = share * again ** (start - counter.start) / total
        rest = tuple(0 if done else value for value, done in zip(sums, complete, strict=True))
        if moving is None:
            result[rest] += first * _mean_turns(again, stop - start)
        else:
            shift = rest[moving] // step[moving]
            lines[_moved(rest, step, -shift)].append(_Stretch(start + shift, stop + shift, first))
    for origin, stretches in lines.items():
        for position, share in _overlaid(stretches, again):
            result[_moved(origin, step, position)] = share
    return result


def _moved(sums: _Sums, step: list[int], times: int) -> _Sums:
    return tuple(value + times * factor for value, factor in zip(sums, step, strict=True))


def _overlaid(stretches: list[_Stretch], again: float) -> Iterator[tuple[int, float]]:
    """The total share at each position that a stretch covers, in one sweep."""
    changes: defaultdict[int, float] = defaultdict(float)
    for start, stop, share in stretches:
        changes[start] += share
        changes[stop] -= share * again ** (stop - start)
    stretches.sort()
    running, reached = 0.0, stretches[0].start
    for start, stop, _ in stretches:
        if start > reached:
            running, reached = 0.0, start
        for position in range(reached, stop):
            running = running * again + changes.get(position, 0.0)
            yield position, max(running, 0.0)
        reached = max(reached, stop)
