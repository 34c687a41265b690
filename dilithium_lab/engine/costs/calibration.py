"""Measure all that a scheme's options can lead to, so that its costs can ship with it."""

from collections.abc import Hashable, Iterable, Iterator

from tqdm import tqdm

from allocator.errors import InputError
from dilithium_lab.engine.c.library import Dialect
from dilithium_lab.engine.c.twins import instance
from dilithium_lab.engine.costs.glue import glue_key
from dilithium_lab.engine.costs.prices import Prices, file_name
from dilithium_lab.engine.costs.store import Costs
from dilithium_lab.engine.scheme import Scheme
from dilithium_lab.engine.search.space import Space
from dilithium_lab.engine.targets import target
from dilithium_lab.engine.task import Recorded, Task
from dilithium_lab.engine.toolchain import Toolchain

_PATIENCE = 20


def calibrate(
    scheme: Scheme, toolchains: Iterable[Toolchain], *, afresh: bool = False, progress: bool = False
) -> Iterator[tuple[str, str]]:
    """The name and the text of each toolchain's file of costs.

    Shipped costs are kept where their C and their compiler are unchanged, unless `afresh`.
    """
    programs = [x for each in scheme.variants for x in covering_programs(each, progress=progress)]
    for toolchain in toolchains:
        costs = Costs(toolchain.version, toolchain.flags)
        old = Costs.read(scheme.costs / file_name(toolchain)) if scheme.costs else None
        if old and not afresh and (old.compiler, old.flags) == (costs.compiler, costs.flags):
            costs = old
        prices = Prices(scheme, toolchain, costs)
        prices.measure(programs, progress=progress)
        kernels = {digest: prices.kernels[digest] for digest in digests(programs, prices.dialect)}
        glue = {glue_key(each.task, prices.dialect): prices.glue(each.task) for each in programs}
        yield file_name(toolchain), Costs(costs.compiler, costs.flags, kernels, glue).to_json()


def covering_programs(scheme: Scheme, *, progress: bool = False) -> list[Recorded]:
    """Programs that, between them, make each kind of call that the scheme's options allow."""
    sets = [p for p in scheme.sets if _exports(scheme, p)]
    tasks = [Task(scheme, p, operation) for p in sets for operation in scheme.operations]
    dialect, programs = Dialect(target()), []
    seen: set[Hashable] = set()
    for task in tqdm(tasks, "drawing programs", leave=False, disable=not progress or None):
        strategies = (task.resolve(name) for name in scheme.strategies or [None])
        programs += [Recorded(task, options, task.record(options)) for options in strategies]
        programs += Space.whole(task).cover(dialect, _PATIENCE, seen)
    return programs


def digests(programs: Iterable[Recorded], dialect: Dialect) -> set[str]:
    calls = (call for each in programs for call in each.program.calls if call.kernel.twin)
    return {instance(call, dialect).digest for call in calls}


def _exports(scheme: Scheme, p: object) -> bool:
    try:
        scheme.check_export(p)
    except InputError:
        return False
    return True
