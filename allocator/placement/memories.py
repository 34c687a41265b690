"""Place shapes in several memories: share them out, then pack each memory as an arena."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from math import inf
from random import Random

from allocator.placement.arena import MAX_PIECES_FOR_CP_SAT, place_in_arena
from allocator.placement.bounds import shared_lower_bound
from allocator.placement.clock import Clock
from allocator.placement.first_fit import Occupancy, by_area, by_size, pile_up
from allocator.placement.layout import Bank, Layout, Outcome, overflow, total
from allocator.placement.shapes import Bases, Shape

_FIRST_CP_SAT_WORK = 0.5
_SHUFFLED_SHAPES = 400
_ROUNDS_FOR_A_GUESS = 1


def place_in_memories(
    shapes: Sequence[Shape], banks: Sequence[Bank], method: str, capacity: int | None, clock: Clock
) -> Outcome:
    """The layout of smallest total that keeps to the banks, or else one that overflows least."""
    search = _Search(shapes, banks, capacity, clock)
    search.consider(_share_out(by_size(shapes), banks, clock))
    if all(len(shape.memories) == 1 for shape in shapes):
        search.pack_each_alone(method)
    elif method == "colouring":
        guess, search.best = search.best, None
        search.repack(guess, method)
    elif method != "first-fit":
        if method != "cp-sat":
            search.try_other_orders()
        if method != "skyline":
            search.ask_cp_sat(repack=method == "auto")
    return Outcome(search.best, search.bound, search.impossible())


class _Search:
    def __init__(
        self, shapes: Sequence[Shape], banks: Sequence[Bank], capacity: int | None, clock: Clock
    ) -> None:
        self.shapes = shapes
        self.banks = banks
        self.clock = clock
        self.best: Layout | None = None
        self.bound = shared_lower_bound(shapes, len(banks))
        # Enough for each shape to lie above all others, in a memory as high as the highest pin.
        self.most = sum(shape.reach + shape.alignment for shape in shapes)
        if all(bank.capacity is not None for bank in banks):
            self.most = min(self.most, sum(bank.capacity or 0 for bank in banks))
        if capacity is not None:
            self.most = min(self.most, capacity)
        self.refuted = False

    def impossible(self) -> bool:
        return self.refuted or self.bound > self.most

    def consider(self, layout: Layout | None) -> None:
        if layout is not None and (self.best is None or self._cost(layout) < self._cost(self.best)):
            self.best = layout
            self.clock.report(total(layout), self.bound)

    def pack_each_alone(self, method: str) -> None:
        """Where no shape has a choice, the memories are separate problems."""
        if self.best is None:
            self.refuted = True
            return
        packed = []
        for number, (bases, bank) in enumerate(zip(self.best, self.banks, strict=True)):
            clock = self.clock.share(1 / (len(self.banks) - number))
            held = [shape for shape in self.shapes if shape in bases]
            bases, bound = place_in_arena(held, method, bank.capacity, clock)
            self.refuted |= bank.capacity is not None and bound > bank.capacity
            packed.append((bases, bound))
        self.best = [bases for bases, _ in packed]
        self.bound = sum(bound for _, bound in packed)

    def repack(self, layout: Layout | None, method: str = "skyline") -> None:
        """Keep each shape in its memory, and pack the memories anew."""
        if layout is not None:
            self.consider(
                [
                    place_in_arena(list(bases), method, None, self.clock, _ROUNDS_FOR_A_GUESS)[0]
                    for bases in layout
                ]
            )

    def try_other_orders(self) -> None:
        for order in self._orders():
            if self._finished():
                return
            self.consider(_share_out(order, self.banks, self.clock))
        if not self._finished():
            self.repack(self.best)

    def ask_cp_sat(self, repack: bool) -> None:
        """Sharing out by peak loads alone is far easier, and packing can usually meet them."""
        if sum(len(s.pieces) * len(s.memories) for s in self.shapes) > MAX_PIECES_FOR_CP_SAT:
            return
        for round_number in count():
            if self._finished():
                return

            from allocator.placement import cp_sat

            work = _FIRST_CP_SAT_WORK * 2**round_number if repack else inf
            # Pins that collide would be invisible to the sharing out.
            if repack and sum(shape.pin is not None for shape in self.shapes) < 2:
                guess, self.bound = cp_sat.assign(*self._question(), work, self.clock)
                self.repack(guess)
            if not self._finished():
                layout, self.bound = cp_sat.pack(*self._question(), work, self.clock)
                self.consider(layout)

    def _orders(self) -> Iterator[list[Shape]]:
        yield by_area(self.shapes)
        random = Random(0)
        for _ in range(min(10, _SHUFFLED_SHAPES // len(self.shapes))):
            yield sorted(self.shapes, key=lambda shape: -shape.size * random.random())

    def _question(self) -> tuple[Sequence[Shape], Sequence[Bank], range]:
        return self.shapes, self.banks, range(self.bound, self._most_of_interest() + 1)

    def _most_of_interest(self) -> int:
        if self.best is None or overflow(self.best, self.banks):
            return self.most
        return min(self.most, total(self.best) - 1)

    def _finished(self) -> bool:
        return self.bound > self._most_of_interest() or self.clock.expired()

    def _cost(self, layout: Layout) -> tuple[int, int]:
        return overflow(layout, self.banks), total(layout)


def _share_out(order: Sequence[Shape], banks: Sequence[Bank], clock: Clock) -> Layout | None:
    """First fit, into the memory that grows least. None if pins or ports leave a shape no place."""
    memories = [_Filling(bank, order) for bank in banks]
    for shape in sorted(order, key=lambda shape: (shape.pin is None, len(shape.memories))):
        hurried = shape.pin is None and clock.overdue()
        offers = [
            (offer, number)
            for number in shape.memories
            if (offer := memories[number].offer(shape, hurried))
        ]
        if not offers:
            return None
        (_, _, base), number = min(offers, key=lambda pair: (pair[0][:2], pair[1]))
        memories[number].take(shape, None if hurried else base)
    return [memory.finish() for memory in memories]


class _Filling:
    """One memory while shapes are shared out."""

    def __init__(self, bank: Bank, expected: Sequence[Shape]) -> None:
        self.bank = bank
        self.occupancy = Occupancy(expected)
        self.bases: Bases = {}
        self.postponed: list[Shape] = []
        self.free_ports = [bank.ports] * len(bank.crowds)
        self.needs: defaultdict[Shape, list[tuple[int, int]]] = defaultdict(list)
        for step, crowd in enumerate(bank.crowds):
            for shape, ports in crowd.items():
                self.needs[shape].append((step, ports))

    def offer(self, shape: Shape, hurried: bool) -> tuple[int, int, int] | None:
        """By how much it would overflow and grow, and the shape's base."""
        if any(ports > self.free_ports[step] for step, ports in self.needs.get(shape, ())):
            return None
        before = self.occupancy.height
        base = before if hurried else self.occupancy.lowest_free(shape, shape.pin or 0)
        if shape.pin not in (None, base):
            return None
        top = base + shape.size
        excess = 0 if self.bank.capacity is None else max(0, top - self.bank.capacity)
        return excess, max(0, top - before), base

    def take(self, shape: Shape, base: int | None) -> None:
        for step, ports in self.needs.get(shape, ()):
            self.free_ports[step] -= ports
        if base is None:
            self.postponed.append(shape)
        else:
            self.bases[shape] = base
            self.occupancy.put(shape, base)

    def finish(self) -> Bases:
        return pile_up([*self.bases, *self.postponed], self.bases) if self.postponed else self.bases
