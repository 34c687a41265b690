"""The three things that are done with any scheme: plan, explore and export."""

import math
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from allocator.errors import InputError
from allocator.placement import DoesNotFit
from allocator.sizes import parse_size
from dilithium_lab.engine.costs.model import cost_model
from dilithium_lab.engine.costs.prices import NoCosts
from dilithium_lab.engine.export.folder import Export, checked_prefix
from dilithium_lab.engine.options import SCHEDULE, Options, show
from dilithium_lab.engine.plan import Budget, OperationPlan
from dilithium_lab.engine.scheme import Scheme
from dilithium_lab.engine.search.fitting import Limits
from dilithium_lab.engine.search.front import Front
from dilithium_lab.engine.search.image import fit
from dilithium_lab.engine.search.space import Space
from dilithium_lab.engine.search.stock import Stock
from dilithium_lab.engine.search.walk import fastest_within
from dilithium_lab.engine.task import Task, take_schedule
from dilithium_lab.engine.toolchain import Toolchain

Size = int | str
Given = Mapping[str, object] | None
Work = Sequence[tuple[Any, str, Mapping[str, object]]]
Planner = Callable[["_Bytes"], list[OperationPlan]]
"""It gives a plan for each set and operation, within these budgets."""
_TRIES = 4
_NOT_BOTH = "a budget chooses the options; give a strategy or a budget, not both"


class _Bytes(NamedTuple):
    """A figure for the RAM of each operation, for the flash of any one, and for the image."""

    rams: Sequence[int | None]
    flash: int | None
    image: int | None


def plan(
    scheme: Scheme,
    parameter_set: Any,
    operation: str,
    strategy: str | None,
    options: Given,
    toolchain: Toolchain,
    *,
    ram: Size | None = None,
    flash: Size | None = None,
    secret_scratch: bool = False,
    costs: Mapping[str, float] | None = None,
    rank: str | None = None,
    schedule: Any = None,
    progress: bool = False,
) -> OperationPlan:
    task, given = _task(scheme, parameter_set, operation, options, schedule, secret_scratch)
    model = cost_model(scheme, toolchain, costs, rank)
    budget = Budget(*(None if size is None else parse_size(size) for size in (ram, flash)))
    if budget == Budget():
        if rank:
            raise InputError("a rank chooses among the schedules within a budget; give --ram too")
        choices = task.resolve(strategy, given, secret_scratch=secret_scratch)
        # With a schedule of the user's, the default strategy gives options and nothing more.
        strategy = task.strategy(strategy) if strategy or not task.schedule else None
    elif strategy:
        raise InputError(_NOT_BOTH)
    else:
        space = Space.of(task, given, secret_scratch=secret_scratch)
        stock = Stock(space, given, model, progress, exact=True)
        [choices] = _within([stock], [budget.ram_bytes], budget.flash_bytes, None, progress)
    result = OperationPlan(task, choices, model, strategy=strategy, budget=budget)
    model.refuse_unknown_names([result.program])
    return result


def explore(
    scheme: Scheme,
    parameter_set: Any,
    operation: str,
    options: Given,
    toolchain: Toolchain,
    *,
    secret_scratch: bool = False,
    flash: Size | None = None,
    costs: Mapping[str, float] | None = None,
    rank: str | None = None,
    schedule: Any = None,
    label: str = "",
    progress: bool = False,
) -> Front:
    task, given = _task(scheme, parameter_set, operation, options, schedule, secret_scratch)
    space = Space.of(task, given, secret_scratch=secret_scratch)
    # What sets this front apart from ours names it, so that both can be drawn together.
    apart = [str(show(task.schedule))] * bool(task.schedule)
    apart += ["secret scratch"] * bool(space.secret_scratch)
    model = cost_model(scheme, toolchain, costs, rank)
    apart += [f"by {model.rank.name}"] * (model.rank.name != "instructions")
    usual = Space.of(task, {}, secret_scratch=secret_scratch).values
    for name, values in space.values.items():
        if values != usual[name] and len(apart) < 3:
            apart.append(f"{name}={'/'.join(str(show(value)) for value in values)}")
    limit = None if flash is None else parse_size(flash)
    return Front(
        Stock(space, given, model, progress), limit, progress, label or ", ".join(["front", *apart])
    )


def export(
    scheme: Scheme,
    sets: Any,
    out: str | os.PathLike[str] | None,
    strategy: str | None,
    options: Given,
    toolchain: Toolchain,
    *,
    only: str | Iterable[str] = (),
    prefix: str = "lab",
    ram: Size | Mapping[str, Size] | None = None,
    flash: Size | None = None,
    image: Size | None = None,
    schedule: Any = None,
    api: str | Iterable[str] = (),
    command: str = "",
    progress: bool = False,
    **choices: Any,
) -> Export:
    checked_prefix(prefix)
    named = {scheme.operation(name).name for name in ([only] if isinstance(only, str) else only)}
    wanted = [x.name for x in scheme.operations if x.name in named or not (named or x.optional)]
    budgets = _budgets(scheme, ram, wanted)
    work = [
        (p, name, given)
        for p in _read_sets(scheme, sets)
        for name, given in _share_out(scheme, p, wanted, options, schedule).items()
    ]
    flash, image = (None if size is None else parse_size(size) for size in (flash, image))
    if image is not None and api:
        warnings.warn("--image does not count the functions that --api adds", stacklevel=3)
    asked = limits = _Bytes([budgets[name] for _, name, _ in work], flash, image)
    planner = _apart if flash is None and image is None else _together
    planned = planner(scheme, work, strategy, toolchain, progress=progress, **choices)
    for _ in range(_TRIES):
        plans = planned(asked)
        for chosen, budget in zip(plans, limits.rams, strict=True):
            chosen.budget = Budget(budget, flash)
        result = Export(
            plans,
            toolchain.target,
            prefix,
            cc=None if toolchain.is_default else toolchain.cc,
            cflags=toolchain.cflags,
            image=image,
            api=api,
            command=command,
            progress=progress,
        )
        over = _over_budget(result, limits)
        if not any([*over.rams, over.flash, over.image]):
            if out is not None:
                result.save(out)
            return result
        asked = _lowered(asked, result, over)
    excess = [(over.image, "the image", "flash"), (over.flash, "an operation", "flash")]
    excess += [(size, x.task.name, "RAM") for size, x in zip(over.rams, plans, strict=True)]
    size, what, memory = max(each for each in excess if each[0])
    raise DoesNotFit(
        f"{what} takes {size} bytes more than its budget when it is built; give it more {memory}"
    )


def _apart(
    scheme: Scheme, work: Work, strategy: str | None, toolchain: Toolchain, **choices: Any
) -> Planner:
    """Without a limit on flash, no operation's plan depends on another's."""
    return lambda asked: [
        plan(scheme, p, name, strategy, given, toolchain, ram=ram, **choices)
        for (p, name, given), ram in zip(work, asked.rams, strict=True)
    ]


def _together(
    scheme: Scheme,
    work: Work,
    strategy: str | None,
    toolchain: Toolchain,
    *,
    secret_scratch: bool = False,
    costs: Mapping[str, float] | None = None,
    rank: str | None = None,
    progress: bool = False,
) -> Planner:
    """Under a limit on flash, the operations must agree on one form, and share what they can."""
    if strategy:
        raise InputError(_NOT_BOTH)
    model, stocks = cost_model(scheme, toolchain, costs, rank), []
    for p, name, options in work:
        task, given = _task(scheme, p, name, options, None, secret_scratch)
        space = Space.of(task, given, secret_scratch=secret_scratch)
        stocks.append(Stock(space, given, model, progress, exact=True))

    def planned(asked: _Bytes) -> list[OperationPlan]:
        chosen = zip(stocks, _within(stocks, *asked, progress), strict=True)
        return [OperationPlan(x.task, options, model) for x, options in chosen]

    return planned


def _within(
    stocks: Sequence[Stock],
    rams: Sequence[int | None],
    flash: int | None,
    image: int | None,
    progress: bool,
) -> list[Options]:
    if flash is None and image is None:
        pairs = zip(stocks, rams, strict=True)
        return [fastest_within(x.space, x.usual, ram).options for x, ram in pairs]
    *each, alone, whole = (math.inf if size is None else size for size in (*rams, flash, image))
    return [found.options for found in fit(stocks, Limits(tuple(each), alone, whole), progress)]


def _over_budget(result: Export, limits: _Bytes) -> _Bytes:
    """The bytes by which a build breaks each budget, where it must be tried."""
    within = _Bytes((), None, None)
    if result.is_ours:
        return within
    try:
        cost_model(result.scheme, result.toolchain).prices.require_tools()
    except NoCosts:
        # A new order of our own kernels can do without; anything else has failed before this.
        return within
    from dilithium_lab.engine.export import trial

    rams = zip(trial.try_out(result), limits.rams, strict=True)
    return _Bytes(
        [budget and max(0, built - budget) for built, budget in rams],
        limits.flash and max(0, max(trial.built_flash_bytes(result)) - limits.flash),
        limits.image and max(0, trial.built_image_bytes(result) - limits.image),
    )


def _lowered(asked: _Bytes, result: Export, over: _Bytes) -> _Bytes:
    """The model was short of the build by so much, so ask it for that much less."""

    def less(before: int | None, modelled: int | None, excess: int | None) -> int | None:
        return max(modelled - excess, 0) if modelled and excess else before

    estimates = [each.estimate() for each in result.plans]
    rams = [each.ram_bytes if each else None for each in estimates]
    flash = max((each.flash_bytes for each in estimates if each), default=None)
    return _Bytes(
        list(map(less, asked.rams, rams, over.rams)),
        less(asked.flash, flash, over.flash),
        less(asked.image, result.image_bytes, over.image),
    )


def _task(
    scheme: Scheme, p: Any, operation: str, options: Given, schedule: Any, secret_scratch: object
) -> tuple[Task, dict[str, object]]:
    if secret_scratch not in (True, False, None):
        raise InputError(f"secret_scratch must be True or False, not {secret_scratch!r}")
    p, chosen = scheme.parameter_set(p), scheme.operation(operation)
    own, given = take_schedule(scheme, chosen.name, options, schedule)
    task = Task(scheme, p, chosen, None if own is chosen.schedule else own)
    if task.schedule and not task.fits_interface:
        for other in _served(scheme, p, scheme.operation_names, task.schedule):
            raise InputError(
                f"the schedule {show(task.schedule)} is one for {other}, not for {chosen.name}; "
                f"plan {other} with it"
            )
    return task, given


def _served(scheme: Scheme, p: Any, operations: Iterable[str], schedule: Any) -> list[str]:
    """The operations whose buffers a schedule declares."""
    tasks = (Task(scheme, p, scheme.operation(name), schedule) for name in operations)
    return [task.chosen.name for task in tasks if task.fits_interface]


def _share_out(
    scheme: Scheme, p: Any, operations: list[str], options: Given, schedule: Any
) -> dict[str, dict[str, object]]:
    """Each operation's options. A schedule, and its own options, go to the operation it is for."""
    for name in schedule if isinstance(schedule, Mapping) else ():
        if scheme.operation(name).name not in operations:
            raise InputError(f"there is a schedule for {name}, which is not exported; drop one")
    taken = {name: take_schedule(scheme, name, options, schedule) for name in operations}
    schedules = {own for own, _ in taken.values() if own}
    shared: dict[str, dict[str, object]] = {}
    for own in schedules:
        named = [name for name in operations if taken[name][0] is own]
        served = _served(scheme, p, named, own) if len(named) > 1 else named
        if len(served) != 1:
            raise InputError(
                f"cannot tell which of {', '.join(named)} the schedule {show(own)} is for; "
                "pass schedule={'OPERATION': yours}, or export only that operation"
            )
        shared[served[0]] = {SCHEDULE: own}
    extra = {option.name for own in schedules for option in getattr(own, "options", ())}
    for name, (_, given) in taken.items():
        its = shared.get(name, {}).get(SCHEDULE)
        foreign = extra - {option.name for option in getattr(its, "options", ())}
        kept = {key: x for key, x in given.items() if str(key).rpartition(".")[2] not in foreign}
        shared[name] = kept | shared.get(name, {})
    return {name: shared[name] for name in operations}


def _budgets(
    scheme: Scheme, ram: Size | Mapping[str, Size] | None, operations: list[str]
) -> dict[str, int | None]:
    """Each operation's RAM. In a mapping, the key "" gives that of the operations not named."""
    given = ram if isinstance(ram, Mapping) else {"": ram}
    sizes = {
        name and scheme.operation(name).name: None if size is None else parse_size(size)
        for name, size in given.items()
    }
    if absent := sizes.keys() - {"", *operations}:
        raise InputError(f"there is a budget for {absent.pop()}, which is not exported; drop one")
    return {name: sizes.get(name, sizes.get("")) for name in operations}


def _read_sets(scheme: Scheme, sets: Any) -> list[Any]:
    single = isinstance(sets, str | type(scheme.sets[0])) or not isinstance(sets, Iterable)
    listed = [sets] if single else list(sets)
    for each in listed:
        if isinstance(each, OperationPlan):
            raise InputError("export takes sets; for a plan, pass its set and options=plan.options")
        if each in scheme.operation_names:
            raise InputError(f"{each} is not a set; to export it alone, use --only {each}")
    return list(dict.fromkeys(map(scheme.parameter_set, listed)))
