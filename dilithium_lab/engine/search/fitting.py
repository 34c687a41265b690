"""Choose a schedule for each operation of an image, in one form of the C.

Each operation has a pool of priced schedules. The best choice from the pools is found greedily, its
neighbours join the pools, and that repeats until the choice stays. An image's time is the sum of
its operations' times, each relative to that operation's fastest.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from dilithium_lab.engine.c.library import Forms
from dilithium_lab.engine.costs import flash
from dilithium_lab.engine.options import Options
from dilithium_lab.engine.search.stock import Candidate, Change, Stock

Choice = tuple[Candidate, ...]
_RIVALS = 3


class Limits(NamedTuple):
    rams: tuple[float, ...]
    """One for each operation."""
    flash: float = math.inf
    """For each operation alone."""
    image: float = math.inf


class Score(NamedTuple):
    """The bytes by which a choice breaks each limit, and then its time. Less is better."""

    ram: float
    flash: float
    image: float
    time: float

    @property
    def fits(self) -> bool:
        return not (self.ram or self.flash or self.image)


def image_bytes(choice: Sequence[Candidate]) -> int:
    return flash.image_bytes([part for each in choice for part in each.footprints])


class Fitting:
    def __init__(self, stocks: Sequence[Stock], forms: Forms, limits: Limits) -> None:
        self._stocks, self._forms, self._limits = stocks, forms, limits
        self.pools: list[dict[Options, Candidate]] = [
            {each.options: each for each in stock.seeds(forms, ram)}
            for stock, ram in zip(stocks, limits.rams, strict=True)
        ]
        self._expanded: set[tuple[int, Options]] = set()

    def score(self, choice: Choice) -> Score:
        ram, alone = map(sum, zip(*map(self._excess, range(len(choice)), choice), strict=True))
        image = max(0, image_bytes(choice) - self._limits.image)
        return Score(ram, alone, image, math.fsum(map(self._time, range(len(choice)), choice)))

    def fastest(self) -> Choice:
        """Of those known so far, whatever their flash."""
        return tuple(
            min(pool.values(), key=lambda x: (max(x.ram, ram), x.time))
            for pool, ram in zip(self.pools, self._limits.rams, strict=True)
        )

    def best(self) -> Choice:
        """Of those known so far. If none fits, it is the nearest."""
        pools = [self._eligible(number) for number in range(len(self.pools))]
        orders = attrgetter("time", "flash"), attrgetter("flash", "time")
        starts = (tuple(min(pool, key=order) for pool in pools) for order in orders)
        return min((self._sped_up(self._shrunk(x, pools), pools) for x in starts), key=self.score)

    def run(self, *, any_fit: bool = False) -> Choice:
        """The best that the walk finds, or with `any_fit` the first that fits.

        It is settled and measured.
        """
        rivals = _RIVALS
        while True:
            choice = self._settled_best()
            fits = self.score(choice).fits
            waiting = [x for x in enumerate(choice) if (x[0], x[1].options) not in self._expanded]
            if fits and any_fit:
                waiting = []
            # One change may be too large by itself, and fit once another has made room for it.
            elif not waiting and fits and (rivals := rivals - 1) >= 0:
                waiting = [x for n in range(len(choice)) for x in self._rival(n, choice[n])]
            if not waiting and not self._corrected(choice):
                return choice
            for number, candidate in waiting:
                self._expand(number, candidate)

    def _settled_best(self) -> Choice:
        while True:
            choice = self.best()
            settled = tuple(map(Stock.settled, self._stocks, choice))
            if all(new.ram == old.ram for new, old in zip(settled, choice, strict=True)):
                return choice
            for pool, each in zip(self.pools, settled, strict=True):
                pool[each.options] = each

    def _corrected(self, choice: Choice) -> bool:
        """Whether measuring changed anything. It takes a build, so it waits for the walk's end."""
        measured = tuple(map(Stock.measured, self._stocks, choice))
        for pool, each in zip(self.pools, measured, strict=True):
            pool[each.options] = each
        return measured != choice

    def _excess(self, number: int, candidate: Candidate) -> tuple[float, float]:
        ram, alone = self._limits.rams[number], self._limits.flash
        return max(0, candidate.ram - ram), max(0, candidate.flash - alone)

    def _time(self, number: int, candidate: Candidate) -> float:
        return candidate.time / self._stocks[number].least_time

    def _eligible(self, number: int) -> list[Candidate]:
        """Those within an operation's own limits, or else the nearest to them."""
        pool = self.pools[number].values()
        least = min(self._excess(number, each) for each in pool)
        return [each for each in pool if self._excess(number, each) == least]

    def _swaps(
        self, choice: Choice, pools: Sequence[Sequence[Candidate]]
    ) -> Iterator[tuple[float, float, Choice]]:
        """Each choice that differs in one operation, with about the time and bytes that it adds."""
        for number, (old, pool) in enumerate(zip(choice, pools, strict=True)):
            before, after = choice[:number], choice[number + 1 :]
            shared: set[Hashable] = set()
            for part in (part for each in (*before, *after) for part in each.footprints):
                shared.update(part.kernels, part.symbols)
            base = flash.added_bytes(old.footprints, shared)
            for new in pool:
                time = self._time(number, new) - self._time(number, old)
                yield time, flash.added_bytes(new.footprints, shared) - base, (*before, new, *after)

    def _shrunk(self, choice: Choice, pools: Sequence[Sequence[Candidate]]) -> Choice:
        """Give up the least time for each byte, until the image fits."""
        while (size := image_bytes(choice)) > self._limits.image:
            smaller = (each for each in self._swaps(choice, pools) if each[1] < 0)
            ranked = (each[2] for each in sorted(smaller, key=lambda x: x[0] / -x[1]))
            if not (found := next((x for x in ranked if image_bytes(x) < size), None)):
                break
            choice = found
        return choice

    def _sped_up(self, choice: Choice, pools: Sequence[Sequence[Candidate]]) -> Choice:
        """Spend what is left on the most time."""
        while (room := self._limits.image - image_bytes(choice)) >= 0:
            faster = (x for x in self._swaps(choice, pools) if x[0] < 0 and x[1] <= room)
            ranked = (each[2] for each in sorted(faster, key=lambda x: x[:2]))
            if not (found := next((x for x in ranked if self.score(x).fits), None)):
                break
            choice = found
        return choice

    def _rival(self, number: int, chosen: Candidate) -> list[tuple[int, Candidate]]:
        """The faster schedule within the RAM that saves most for each byte more of flash."""
        faster = (
            each
            for each in self.pools[number].values()
            if each.time < chosen.time
            and each.ram <= self._limits.rams[number]
            and (number, each.options) not in self._expanded
        )
        ranked = sorted(
            faster, key=lambda x: (x.time - chosen.time) / max(x.flash - chosen.flash, 1)
        )
        return [(number, each) for each in ranked[:1]]

    def _expand(self, number: int, start: Candidate) -> None:
        """Try each change. Then pile up those that saved flash, and those that saved time."""
        stock, forms = self._stocks[number], self._forms
        self._expanded.add((number, start.options))
        changes = {
            stock.moved(forms, start.options, x): x for x in stock.changes(forms, start.options)
        }
        found = self._add(number, [*changes])
        smaller = (each for each in found if each.flash < start.flash)
        by_price = sorted(smaller, key=lambda x: (x.time - start.time) / (start.flash - x.flash))
        self._pile_up(number, start, [changes[x.options] for x in by_price], lambda x: x.flash)
        faster = sorted((each for each in found if each.time < start.time), key=lambda x: x.flash)
        self._pile_up(number, start, [changes[x.options] for x in faster], lambda x: x.time)

    def _pile_up(
        self,
        number: int,
        at: Candidate,
        changes: list[Change],
        figure: Callable[[Candidate], float],
    ) -> None:
        ram = max(at.ram, self._limits.rams[number])
        for change in changes:
            moved = self._stocks[number].moved(self._forms, at.options, change)
            for each in self._add(number, [moved]):
                if each.ram <= ram and figure(each) < figure(at):
                    at = each

    def _add(self, number: int, wanted: list[Options | None]) -> list[Candidate]:
        pool = self.pools[number]
        return [pool.setdefault(x.options, x) for x in self._stocks[number].priced(wanted)]
