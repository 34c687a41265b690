"""The Pareto front of RAM against time.

The options make some 10^13 signers, so the search walks: from a few seeds, it tries the neighbours
of each point that is on the front, until none is left. Caches are then added as
a knapsack. Only the points of the final front are allocated.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import product

from tqdm import tqdm

from allocator.errors import InputError
from allocator.placement import DoesNotFit, place
from allocator.program import lifetimes
from dilithium_lab.device.costs import CostModel
from dilithium_lab.multipliers import multiplier
from dilithium_lab.schedules.options import Options, conflict
from dilithium_lab.schedules.programs import program
from dilithium_lab.spec.parameters import N
from dilithium_lab.tradeoffs.knapsack import Knapsack
from dilithium_lab.tradeoffs.points import Evaluator, Point, Staircase, pareto
from dilithium_lab.tradeoffs.space import CACHES, Space

RESOLUTION = 0.005
"""A point is listed if it beats the one before by this share; the model is no finer than that."""

_EVIDENCE = 3
_REMEMBERED = 32
_fronts: dict[tuple[Space, CostModel, int | None], list[Point]] = {}


def search(
    space: Space, model: CostModel, flash: int | None = None, progress: bool = False
) -> list[Point]:
    """The front by rising RAM, among the schedules that take at most `flash` bytes of it."""
    key = space, model, flash
    if key not in _fronts:
        if len(_fronts) == _REMEMBERED:
            _fronts.clear()
        label = f"{space.p.name} {space.operation}"
        with tqdm(desc=label, unit=" schedules", leave=False, disable=not progress or None) as bar:
            _fronts[key] = Search(Evaluator(space, model, bar.update), flash).front()
    return _fronts[key]


def fastest_within(space: Space, front: list[Point], ram: int | None) -> Point:
    fitting = [point for point in front if ram is None or point.ram <= ram]
    if fitting:
        return fitting[-1]
    way_out = ""
    if "y" in space.values and "signature" not in space.values["y"]:
        way_out = "; --secret-scratch allows less"
    raise DoesNotFit(
        f"{space.p.name} {space.operation} does not fit in {ram} bytes of RAM: "
        f"the smallest schedule takes {front[0].ram}{way_out}"
    )


class Search:
    """With `resolution` 0, every point of the front is expanded and no neighbour is skipped."""

    def __init__(
        self, evaluate: Evaluator, flash: int | None = None, resolution: float = RESOLUTION
    ) -> None:
        self.evaluate, self.space = evaluate, evaluate.space
        self.flash, self.resolution = flash, resolution
        self._bases: dict[Options, Point] = {}
        self._expanded: set[Options] = set()
        self._effects: dict[Hashable, list[tuple[int, float]]] = defaultdict(list)

    def front(self) -> list[Point]:
        for seed in self._seeds():
            self._visit(seed)
        if not self._bases:
            first = self.space.nearest()
            raise InputError(conflict(first) or "no schedule has these options; fix fewer of them")
        self._reach_flash_limit()
        self._walk()
        return self._settle(self._add_caches())

    def _seeds(self) -> Iterator[Options]:
        """Each way to group and keep rows, since going from one to another may take many moves."""
        k, lanes = self.space.p.k, multiplier("lanes")
        usual: dict[str, object] = {
            "cs": lanes,
            "ct": lanes,
            "order": "r0",
            "mask_seed": "recompute",
        }
        usual |= {"w_bits": 24, "w0": "compact", "product_window": 64}
        leanest = {"w_bits": 23, "c": "recompute", "ct": multiplier("schoolbook")}
        whole = {"ct": multiplier("schoolbook"), "product_window": N, "c": "recompute"}
        products: list[dict[str, object]] = [whole | {"mask_seed": "keep"}, {"product_window": 128}]
        wanted = [usual | {"keep": k, "rows": k, "y": "stored", "w_bits": 32}]
        # A cached vector pays only once it is whole, and the rows are then taken one by one.
        cached = {"vector_cache": self.space.p.l, "keep": k, "mask_seed": "keep"}
        wanted += [cached | {"w_bits": bits, "cache_bits": bits} for bits in (32, 24)]
        for keep, parked in product(range(k + 1), [{"w1": "signature"}, {"y": "signature"}]):
            base = usual | parked | {"keep": keep}
            wanted += [base | leanest | {"window": 16}, base | {"window": 64}]
            wanted.append(base | whole | {"rows": max(keep, 1), "w_bits": 23, "mask_seed": "keep"})
            for rows in range(1, max(keep, 1) + 1):
                wanted += [base | each | {"rows": rows} for each in products]
        return filter(None, (self.space.normal(self.space.nearest(**each)) for each in wanted))

    def _visit(self, options: Options) -> Point:
        self._bases[options] = self.evaluate(options)
        return self._bases[options]

    def _fits(self, point: Point) -> bool:
        return self.flash is None or point.flash <= self.flash

    def _reach_flash_limit(self) -> None:
        """Descend to the least flash, so that the walk has somewhere to start under a limit."""
        if self.flash is None:
            return
        tried: set[Options] = set()
        while True:
            least = sorted(self._bases.values(), key=lambda point: point.flash)[:8]
            fresh = [point.options for point in least if point.options not in tried]
            if not fresh:
                break
            tried.update(fresh)
            for options in fresh:
                for neighbour in self.space.neighbours(options):
                    self._visit(neighbour)
        if not self._fits(least[0]):
            raise DoesNotFit(
                f"{self.space.p.name} {self.space.operation} does not fit in {self.flash} bytes of "
                f"flash: the smallest schedule found takes {least[0].flash}"
            )

    def _walk(self) -> None:
        while True:
            known = Staircase(filter(self._fits, self._bases.values()))
            listed = pareto(known.front, self.resolution)
            waiting = [point for point in listed if point.options not in self._expanded]
            if not waiting:
                return
            # Neighbours on the front tend to improve each other away, so take them a few at a time.
            for point in waiting[:: max(1, len(waiting) // 4)]:
                self._expanded.add(point.options)
                self._expand(point, known)

    def _expand(self, point: Point, known: Staircase) -> None:
        """Try each change, but for those that would miss the front even at their best so far."""
        o = point.options
        for change in self.space.changes(o):
            if not (neighbour := self.space.moved(o, change)):
                continue
            seen = self._effects[tuple((key, getattr(o, key), new) for key, new in change.items())]
            if self.resolution and len(seen) >= _EVIDENCE and neighbour not in self._bases:
                ram = point.ram + min(bytes_more for bytes_more, _ in seen)
                time = point.instructions + min(slower for _, slower in seen)
                if time >= known.time_within(ram):
                    continue
            found = self._visit(neighbour)
            if neighbour != o:
                seen.append((found.ram - point.ram, found.instructions - point.instructions))

    def _add_caches(self) -> list[Point]:
        """The front with caches; some of its points are only predicted."""
        bases = pareto(filter(self._fits, self._bases.values()))
        known, knapsack = Staircase(bases), Knapsack(self.evaluate, self.resolution)
        for base in [*self._rivals(bases[-1]), *reversed(bases)]:
            if predicted := list(filter(self._fits, knapsack.points(base, known))):
                known = Staircase([*known.front, *predicted])
        return [*known.front, *self.evaluate.points.values()]

    def _rivals(self, fastest: Point) -> Iterator[Point]:
        """A multiplier that loses while it prepares its operands may win once they are cached."""
        values = self.space.values
        full = {key: max(values[key]) for key in CACHES if key in values}

        def filled(options: Options) -> float:
            caches = {key: full[key] for key in self.space.caches(options)}
            return self.evaluate(replace(options, **caches)).instructions

        best = fastest.options
        while (rival := min([best, *self.space.neighbours(best)], key=filled)) is not best:
            best = rival
            yield self.evaluate(rival)

    def _settle(self, points: list[Point]) -> list[Point]:
        """Replace predictions and peak loads by real programs and arenas, until none is left."""
        candidates = {point.options: point for point in points}
        settled: set[Options] = set()
        while True:
            front = pareto(filter(self._fits, candidates.values()), self.resolution)
            fresh = [point.options for point in front if point.options not in settled]
            if not fresh:
                return front
            settled.update(fresh)
            candidates |= {options: self._allocated(options) for options in fresh}

    def _allocated(self, options: Options) -> Point:
        point = self.evaluate(options)
        problem = lifetimes(program(self.space.p, self.space.operation, options))
        arena = place(problem).arena_bytes
        return point._replace(ram=point.ram + arena - point.arena, arena=arena)
