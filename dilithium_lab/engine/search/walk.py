"""The Pareto front of RAM against time.

Options can make 10^13 schedules, so the search walks: from a few seeds, it tries the neighbours
of each point that is on the front, until none is left. Caches are then added as
a knapsack. Only the points of the final front are allocated.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from tqdm import tqdm

from allocator.errors import InputError
from allocator.placement import DoesNotFit, place
from allocator.program import lifetimes
from dilithium_lab.engine.costs.model import CostModel
from dilithium_lab.engine.options import Options, changed
from dilithium_lab.engine.search.knapsack import Knapsack
from dilithium_lab.engine.search.points import Evaluator, Point, Staircase, pareto
from dilithium_lab.engine.search.space import Space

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
        label = f"{space.task.name}"
        with tqdm(desc=label, unit=" schedules", leave=False, disable=not progress or None) as bar:
            _fronts[key] = Search(Evaluator(space, model, bar.update, progress), flash).front()
        model.refuse_unknown_names()
    return _fronts[key]


def fastest_within(space: Space, front: list[Point], ram: int | None) -> Point:
    fitting = [point for point in front if ram is None or point.ram <= ram]
    if fitting:
        return fitting[-1]
    way_out = ""
    if space.secret_scratch is False:
        way_out = "; --secret-scratch allows less"
    raise DoesNotFit(
        f"{space.task.name} does not fit in {ram} bytes of RAM: "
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
            raise InputError(
                self.space.menu.conflict(first)
                or "no schedule has these options; fix fewer of them"
            )
        self._reach_flash_limit()
        self._walk()
        return self._settle(self._add_caches())

    def _seeds(self) -> Iterator[Options]:
        space = self.space
        wanted = [*space.task.operation.starts(space.task.p), {}]
        return filter(None, (space.normal(space.nearest(**each)) for each in wanted))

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
                f"{self.space.task.name} does not fit in {self.flash} bytes of "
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

        def filled(options: Options) -> float:
            caches = {name: max(self.space.values[name]) for name in self.space.caches(options)}
            return self.evaluate(changed(options, **caches)).instructions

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
        problem = lifetimes(self.space.task.record(options))
        arena = place(problem).arena_bytes
        return point._replace(ram=point.ram + arena - point.arena, arena=arena)
