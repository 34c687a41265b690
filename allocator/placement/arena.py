"""Place shapes in one memory: quick heuristics first, then searches with growing budgets."""

from collections.abc import Iterator, Sequence
from itertools import count
from math import inf
from random import Random

from allocator.placement import skyline
from allocator.placement.best_fit import best_fit
from allocator.placement.blocks import glue, round_up, unglue
from allocator.placement.bounds import lower_bound
from allocator.placement.clock import Clock
from allocator.placement.colouring import place_in_slots
from allocator.placement.first_fit import by_area, by_length, by_size, first_fit
from allocator.placement.layout import Bank
from allocator.placement.shapes import Bases, Shape, granule, height, independent_parts

MAX_PIECES_FOR_CP_SAT = 3000

# On larger parts, `auto` gets more from giving CP-SAT's time to the skyline search.
_MAX_PIECES_WORTH_CP_SAT = 200
_FIRST_NODES = 150
_CP_SAT_WORK = 0.125
_ROUNDS_ONCE_IT_FITS = 3
_MISSES_PER_ROUND = 3
_REORDERINGS = 5
_MAX_SHAPES_TO_REORDER = 200
_MAX_SHAPES_TO_GLUE = 5000


def place_in_arena(
    shapes: Sequence[Shape], method: str, capacity: int | None, clock: Clock, rounds: float = inf
) -> tuple[Bases, int]:
    """The best bases found, and a proved bound on their height. Pins must not collide."""
    if method == "colouring":
        return place_in_slots(shapes), lower_bound(shapes)
    arena = _Arena(shapes, capacity, clock)
    if method == "cp-sat":
        arena.ask_cp_sat(inf, MAX_PIECES_FOR_CP_SAT)
    elif method != "first-fit":
        arena.search(rounds, with_cp_sat=method == "auto")
    return arena.bases(), arena.bound


class _Arena:
    """The best placement so far of each independent part, and the best bound on the whole."""

    def __init__(self, shapes: Sequence[Shape], capacity: int | None, clock: Clock) -> None:
        self.capacity = capacity
        self.clock = clock
        self.random = Random(0)
        self.unit = granule(shapes)
        self.bound = -(-lower_bound(shapes) // self.unit) * self.unit
        self.never_alive = {s: s.reach - s.size for s in shapes if not s.pieces}
        # Ties in size keep the order of the problem, as they do in anyone's first fit.
        position = {shape: number for number, shape in enumerate(shapes)}
        self.parts = [
            first_fit(by_size(sorted(part, key=position.__getitem__)), clock.overdue)
            for part in independent_parts(shape for shape in shapes if shape.pieces)
        ]
        clock.report(self.height(), self.bound)

    def bases(self) -> Bases:
        return self.never_alive | {s: base for part in self.parts for s, base in part.items()}

    def height(self) -> int:
        return max([self.bound, *map(height, self.parts)])

    def search(self, rounds: float, with_cp_sat: bool) -> None:
        for part in self._taller_than(self.bound):
            self._try_heuristics(part)
        for round_number in count():
            fits = self.capacity is not None and self.height() <= self.capacity
            if self._finished() or round_number >= (_ROUNDS_ONCE_IT_FITS if fits else rounds):
                return
            promising = self._bisect(round_number)
            if not skyline.within_reach(list(max(self.parts, key=height))):
                return
            if with_cp_sat and not promising:
                self.ask_cp_sat(inf, MAX_PIECES_FOR_CP_SAT)
            elif with_cp_sat and round_number:
                self.ask_cp_sat(_CP_SAT_WORK * 2**round_number, _MAX_PIECES_WORTH_CP_SAT)
            if not promising:
                return

    def ask_cp_sat(self, work: float, most_pieces: int) -> None:
        for part in self._taller_than(self.bound):
            if self._finished() or sum(len(shape.pieces) for shape in part) > most_pieces:
                return
            if height(part) <= self.bound:
                continue

            from allocator.placement.cp_sat import pack

            most = height(part) - 1
            if self.capacity is not None:
                most = min(most, self.capacity)
            totals = range(self.bound, most + 1)
            layout, bound = pack(list(part), [Bank()], totals, work, self.clock)
            self.bound = -(-bound // self.unit) * self.unit
            if layout:
                part.update(layout[0])
            if height(part) > self.bound:
                return

    def _finished(self) -> bool:
        self.clock.report(self.height(), self.bound)
        hopeless = self.capacity is not None and self.bound > self.capacity
        return hopeless or self.height() == self.bound or self.clock.expired()

    def _taller_than(self, target: int) -> list[Bases]:
        return sorted((part for part in self.parts if height(part) > target), key=height)[::-1]

    def _try_heuristics(self, part: Bases) -> None:
        heuristic = self._best_fits if len(part) > _MAX_SHAPES_TO_REORDER else self._first_fits
        for order in (by_length(part), by_area(part)):
            if height(part) <= self.bound or self.clock.expired():
                return
            for bases in heuristic(order):
                if height(bases) < height(part):
                    part.update(bases)

    def _first_fits(self, order: list[Shape]) -> Iterator[Bases]:
        """First fit, and again a few times with whatever stuck out moved forward."""
        for _ in range(_REORDERINGS):
            yield (bases := first_fit(order, self.clock.expired))
            if height(bases) <= self.bound:
                return
            for position, shape in enumerate(order[:]):
                if bases[shape] + shape.size > self.bound:
                    order.insert(self.random.randint(0, position // 2), order.pop(position))

    def _best_fits(self, order: list[Shape]) -> Iterator[Bases]:
        if (bases := best_fit(order, self.clock.expired)) is None:
            return
        if any(shape.pin is not None or len(shape.pieces) > 1 for shape in order):
            # First fit in the same order, bottom up, respects the pins and uses the gaps.
            bases = first_fit(sorted(bases, key=bases.__getitem__), self.clock.expired)
        yield bases

    def _bisect(self, round_number: int) -> bool:
        """Aim at the bound, then halfway from the last miss to the best, or at the capacity.

        Returns whether a larger budget could do better.
        """
        target = least = self.bound
        misses = 0
        while misses < _MISSES_PER_ROUND and not self._finished():
            # The first round ignores the capacity, so as to have a good best to show.
            if round_number and self.capacity is not None and self.capacity < self.height():
                target = self.capacity
            target -= target % self.unit
            if not least <= target < self.height():
                break
            if miss := self._lower_to(target, round_number):
                misses += not miss.exhausted
                least = target + self.unit
            target = (least + self.height()) // 2
        return misses > 0

    def _lower_to(self, target: int, round_number: int) -> skyline.Attempt | None:
        """Bring every part within `target`, or return the first attempt that fails."""
        for part in self._taller_than(target):
            attempt = self._fit(list(part), target, round_number)
            if attempt.exhausted and all(shape.has_flat_bottom for shape in part):
                self.bound = target + self.unit
            if attempt.bases is None:
                return attempt
            part.update(attempt.bases)
        return None

    def _fit(self, shapes: list[Shape], target: int, round_number: int) -> skyline.Attempt:
        """Try a few ways of gluing the shapes together, and then the shapes themselves."""
        nodes = _FIRST_NODES << round_number
        if len(shapes) > _MAX_SHAPES_TO_GLUE or not skyline.within_reach(glue(shapes, self.random)):
            return skyline.Attempt()
        rounded = round_up(shapes, target) if round_number else shapes
        for trial in range(round_number + 1):
            chance = 0.9 if trial % 3 == 2 else 1.0
            blocks = glue(shapes if trial % 2 else rounded, self.random, chance)
            if set(blocks) == set(shapes) or not skyline.within_reach(blocks):
                continue
            share = 2 * len(blocks) + nodes // (round_number + 1)
            if bases := skyline.fit(blocks, target, share, self.random, self.clock).bases:
                return skyline.Attempt(unglue(shapes, bases))
        if not skyline.within_reach(shapes):
            return skyline.Attempt()
        return skyline.fit(shapes, target, 2 * len(shapes) + nodes, self.random, self.clock)
