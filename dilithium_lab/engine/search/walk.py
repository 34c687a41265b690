"""The Pareto front of RAM against time: remembered, read from the cache folder, or searched for."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from allocator.placement import DoesNotFit, place
from allocator.program.lifetimes import bare_lifetimes
from dilithium_lab.engine.costs.model import CostModel
from dilithium_lab.engine.options import Options
from dilithium_lab.engine.search import stored
from dilithium_lab.engine.search.points import Evaluator, Point, Profile, pareto
from dilithium_lab.engine.search.space import Space
from dilithium_lab.engine.search.walker import RESOLUTION, Walker
from dilithium_lab.engine.task import Recorded

_REMEMBERED = 32
_fronts: dict[tuple[Space, CostModel], list[Point]] = {}


def search(space: Space, model: CostModel, progress: bool = False) -> list[Point]:
    """The front by rising RAM."""
    if (space, model) not in _fronts:
        if len(_fronts) == _REMEMBERED:
            _fronts.clear()
        name = stored.name_of(space, model)
        if not (front := name and _recalled(name, space, model)):
            label, hidden = space.task.name, not progress or None
            with tqdm(desc=label, unit=" schedules", leave=False, disable=hidden) as bar:
                front = found(Evaluator(space, model, bar.update, progress))
            if name:
                stored.write(name, space, front)
        model.refuse_unknown_names()
        _fronts[space, model] = front
    return _fronts[space, model]


def found(evaluate: Evaluator) -> list[Point]:
    with collecting_seldom():
        Walker(evaluate).walk()
        return settled(evaluate)


def settled(evaluate: Evaluator, resolution: float = RESOLUTION) -> list[Point]:
    """The front of all that was recorded, with real arenas in place of the peak loads."""
    candidates: dict[Options, Point | Profile] = dict(evaluate.profiles)
    while True:
        front = pareto(candidates.values(), resolution)
        if not (fresh := [each.options for each in front if isinstance(each, Profile)]):
            return [each for each in front if isinstance(each, Point)]
        candidates |= {x: _allocated(evaluate.space, evaluate.model, x) for x in fresh}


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


def _recalled(name: str, space: Space, model: CostModel) -> list[Point]:
    """A stored front is believed only if each of its programs still has the figures that it had."""
    front = []
    for entry in stored.read(name, space):
        point = _allocated(space, model, entry.options, entry.arena)
        if (point.ram, point.time) != (entry.ram, entry.time):
            return []
        front.append(point)
    return front


def _allocated(space: Space, model: CostModel, options: Options, arena: int | None = None) -> Point:
    program = space.task.record(options)
    arena = place(bare_lifetimes(program)).arena_bytes if arena is None else arena
    estimate = model.estimate(Recorded(space.task, options, program), arena)
    time = getattr(estimate, model.rank.figure)
    return Point(estimate.ram_bytes, time, estimate.flash_bytes, arena, options, estimate)


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Recording makes many small objects, and looking for cycles among them takes a third of it."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
