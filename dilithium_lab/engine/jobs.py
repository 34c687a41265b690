"""The three things that are done with any scheme: plan, explore and export."""

import math
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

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
Planner = Callable[[Sequence[int | None], int | None], list[OperationPlan]]
"""It gives a plan for each set and operation, from their budgets of RAM and the image's."""
_TRIES = 4
_NOT_BOTH = "a budget chooses the options; give a strategy or a budget, not both"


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
        stock = Stock(Space.of(task, given, secret_scratch=secret_scratch), given, model, progress)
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
    image = None if image is None else parse_size(image)
    if image is not None and api:
        warnings.warn("--image does not count the functions that --api adds", stacklevel=3)
    rams = [budgets[name] for _, name, _ in work]
    planner = _together if image is not None or choices.get("flash") is not None else _apart
    planned = planner(scheme, work, strategy, toolchain, progress=progress, **choices)
    asked, asked_image = list(rams), image
    for _ in range(_TRIES):
        plans = planned(asked, asked_image)
        for chosen, budget in zip(plans, rams, strict=True):
            chosen.budget = chosen.budget._replace(ram_bytes=budget)
        result = Export(
            plans,
            toolchain.target,
            prefix,
            cc=toolchain.cc,
            cflags=toolchain.cflags,
            image=image,
            api=api,
            command=command,
            progress=progress,
        )
        over, image_over = _over_budget(result)
        if not any(over) and not image_over:
            if out is not None:
                result.save(out)
            return result
        # The model was short of the build by so much, so ask it for that much less.
        for number, (size, chosen) in enumerate(zip(over, result.plans, strict=True)):
            if size and (estimate := chosen.estimate()):
                asked[number] = max(estimate.ram_bytes - size, 0)
        if image_over:
            asked_image = max((result.image_bytes or 0) - image_over, 0)
    if image_over:
        raise DoesNotFit(
            f"the image takes {image_over} bytes more than its budget when it is built; "
            "give it more flash"
        )
    worst = result.plans[over.index(max(over))]
    raise DoesNotFit(
        f"{worst.task.name} takes {max(over)} bytes more than its budget when it is built; "
        "give it more RAM"
    )


def _apart(
    scheme: Scheme, work: Work, strategy: str | None, toolchain: Toolchain, **choices: Any
) -> Planner:
    """Without a limit on flash, no operation's plan depends on another's."""
    return lambda rams, _: [
        plan(scheme, p, name, strategy, given, toolchain, ram=ram, **choices)
        for (p, name, given), ram in zip(work, rams, strict=True)
    ]


def _together(
    scheme: Scheme,
    work: Work,
    strategy: str | None,
    toolchain: Toolchain,
    *,
    flash: Size | None = None,
    secret_scratch: bool = False,
    costs: Mapping[str, float] | None = None,
    rank: str | None = None,
    progress: bool = False,
) -> Planner:
    """Under a limit on flash, the operations must agree on one form, and share what they can."""
    if strategy:
        raise InputError(_NOT_BOTH)
    model, stocks = cost_model(scheme, toolchain, costs, rank), []
    limit = None if flash is None else parse_size(flash)
    for p, name, options in work:
        task, given = _task(scheme, p, name, options, None, secret_scratch)
        space = Space.of(task, given, secret_scratch=secret_scratch)
        stocks.append(Stock(space, given, model, progress))

    def planned(rams: Sequence[int | None], image: int | None) -> list[OperationPlan]:
        chosen = zip(stocks, _within(stocks, rams, limit, image, progress), strict=True)
        return [
            OperationPlan(x.task, options, model, budget=Budget(None, limit))
            for x, options in chosen
        ]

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


def _over_budget(result: Export) -> tuple[list[int], int]:
    """The bytes by which a build breaks each plan's RAM, and the image, where it must be tried."""
    within = [0] * len(result.plans), 0
    if result.is_ours:
        return within
    try:
        cost_model(result.scheme, result.toolchain).prices.require_tools()
    except NoCosts:
        # A new order of our own kernels can do without; anything else has failed before this.
        return within
    from dilithium_lab.engine.export.trial import built_image_bytes, try_out

    tried = zip(try_out(result), result.plans, strict=True)
    rams = [max(0, x.ram_bytes - (plan.budget.ram_bytes or x.ram_bytes)) for x, plan in tried]
    budget = result.image_budget_bytes
    return rams, 0 if budget is None else max(0, built_image_bytes(result) - budget)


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
