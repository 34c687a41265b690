"""Measure all that a scheme's options can lead to, so that its costs can ship with it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from tqdm import tqdm

from allocator.errors import InputError
from dilithium_lab.engine.c.library import Dialect, Forms
from dilithium_lab.engine.c.twins import instance
from dilithium_lab.engine.costs.prices import Prices, file_name
from dilithium_lab.engine.costs.store import Costs
from dilithium_lab.engine.scheme import Scheme
from dilithium_lab.engine.search.space import Space
from dilithium_lab.engine.targets import target
from dilithium_lab.engine.task import Recorded, Task
from dilithium_lab.engine.toolchain import Toolchain

_PATIENCE, _LITTLE_PATIENCE = 20, 2
Covered = Mapping[Forms, Sequence[Recorded]]


def calibrate(
    scheme: Scheme, toolchains: Iterable[Toolchain], *, afresh: bool = False, progress: bool = False
) -> Iterator[tuple[str, str]]:
    """The name and the text of each toolchain's file of costs.

    Shipped costs are kept where their C and their compiler are unchanged, unless `afresh`.
    """
    covered = covering_programs(scheme, progress=progress)
    for toolchain in toolchains:
        costs = Costs(toolchain.version, toolchain.flags)
        old = Costs.read(scheme.costs / file_name(toolchain)) if scheme.costs else None
        if old and not afresh and (old.compiler, old.flags) == (costs.compiler, costs.flags):
            costs = old
        prices = Prices(scheme, toolchain, costs)
        for forms, programs in covered.items():
            prices.formed(forms).measure(programs, progress=progress)
        yield file_name(toolchain), needed_costs(prices, covered).to_json()


def needed_costs(prices: Prices, covered: Covered) -> Costs:
    """What these programs use of `prices`. Their kernels must have been measured."""
    costs, known = Costs(prices.compiler, prices.flags), prices.known
    for forms, programs in covered.items():
        formed = prices.formed(forms)
        for digest in digests(programs, formed.dialect) | formed.routine_digests():
            costs.kernels[digest] = known.kernels[digest]
        for task in {each.task for each in programs}:
            glue, around = formed.glue_key(task), formed.surroundings_key(task)
            costs.glue[glue] = known.glue[glue]
            costs.surroundings[around] = known.surroundings[around]
    return costs


def covering_programs(scheme: Scheme, *, progress: bool = False) -> Covered:
    """For each form that a search weighs, programs that make each kind of call that it allows."""
    covered: dict[Forms, list[Recorded]] = defaultdict(list)
    for variant in scheme.variants:
        sets = [p for p in variant.sets if _exports(variant, p)]
        tasks = [Task(variant, p, operation) for p in sets for operation in variant.operations]
        seen: dict[str, set[Hashable]] = defaultdict(set)
        for task in tqdm(tasks, "drawing programs", leave=False, disable=not progress or None):
            for forms, programs in _covers(task, seen):
                covered[forms] += programs
    return covered


def _covers(task: Task, seen: dict[str, set[Hashable]]) -> Iterator[tuple[Forms, list[Recorded]]]:
    """Forms that narrow the other options alike are covered by the same programs."""
    whole, dialect = Space.whole(task), Dialect(target())
    strategies = (task.resolve(name) for name in task.scheme.strategies or [None])
    usual = [Recorded(task, options, task.record(options)) for options in strategies]
    usual += whole.cover(dialect, _PATIENCE, seen[""], thorough=True)
    yield (), usual
    found = {repr({}): usual}
    for rung in task.scheme.forms:
        forms = task.menu.forms(Space.of(task, rung).nearest())
        narrowed = {
            name: x
            for name, x in rung.items()
            if not getattr(task.menu.options.get(name), "form", False)
        }
        if (kind := repr(narrowed)) not in found:
            space = Space.of(task, whole.values | narrowed, secret_scratch=True)
            found[kind] = [
                *_nearest(usual, space),
                *space.cover(dialect, _LITTLE_PATIENCE, seen[kind], thorough=True),
            ]
        yield forms, found[kind]


def _nearest(programs: Iterable[Recorded], space: Space) -> Iterator[Recorded]:
    """These programs, moved into a narrower space. They make nearly all its kinds of call."""
    for task, options, _ in programs:
        moved = space.nearest(**{name: getattr(options, name) for name in space.values})
        if not space.menu.conflict(moved):
            yield Recorded(task, moved, task.record(moved))


def digests(programs: Iterable[Recorded], dialect: Dialect) -> set[str]:
    calls = (call for each in programs for call in each.program.calls if call.kernel.twin)
    return {instance(call, dialect).digest for call in calls}


def _exports(scheme: Scheme, p: object) -> bool:
    try:
        scheme.check_export(p)
    except InputError:
        return False
    return True
