"""The three things that are done with any scheme: plan, explore and export."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from allocator.errors import InputError
from allocator.placement import DoesNotFit
from allocator.sizes import parse_size
from dilithium_lab.engine.costs.model import cost_model
from dilithium_lab.engine.costs.prices import NoCosts
from dilithium_lab.engine.export.folder import Export, checked_prefix
from dilithium_lab.engine.options import SCHEDULE, show
from dilithium_lab.engine.plan import Budget, OperationPlan
from dilithium_lab.engine.scheme import Scheme
from dilithium_lab.engine.search.front import Front
from dilithium_lab.engine.search.space import Space
from dilithium_lab.engine.search.walk import fastest_within, search
from dilithium_lab.engine.task import Task, take_schedule
from dilithium_lab.engine.toolchain import Toolchain

Size = int | str
Given = Mapping[str, object] | None
_TRIES = 4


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
    schedule: Any = None,
    progress: bool = False,
) -> OperationPlan:
    task, given = _task(scheme, parameter_set, operation, options, schedule, secret_scratch)
    model = cost_model(scheme, toolchain, costs)
    budget = Budget(*(None if size is None else parse_size(size) for size in (ram, flash)))
    if budget == Budget():
        choices = task.resolve(strategy, given, secret_scratch=secret_scratch)
        # With a schedule of the user's, the default strategy gives options and nothing more.
        strategy = task.strategy(strategy) if strategy or not task.schedule else None
    elif strategy:
        raise InputError("a budget chooses the options; give a strategy or a budget, not both")
    else:
        space = Space.of(task, given, secret_scratch=secret_scratch)
        front = search(space, model, budget.flash_bytes, progress)
        choices = fastest_within(space, front, budget.ram_bytes).options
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
    schedule: Any = None,
    label: str = "",
    progress: bool = False,
) -> Front:
    task, given = _task(scheme, parameter_set, operation, options, schedule, secret_scratch)
    space = Space.of(task, given, secret_scratch=secret_scratch)
    # What sets this front apart from ours names it, so that both can be drawn together.
    apart = [str(show(task.schedule))] * bool(task.schedule)
    apart += ["secret scratch"] * bool(space.secret_scratch)
    usual = Space.of(task, {}, secret_scratch=secret_scratch).values
    for name, values in space.values.items():
        if values != usual[name] and len(apart) < 3:
            apart.append(f"{name}={'/'.join(str(show(value)) for value in values)}")
    limit = None if flash is None else parse_size(flash)
    model = cost_model(scheme, toolchain, costs)
    return Front(space, model, limit, progress, label or ", ".join(["front", *apart]))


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
    excess = dict.fromkeys(range(len(work)), 0)

    def planned(number: int) -> OperationPlan:
        p, name, given = work[number]
        budget = budgets[name]
        chosen = plan(
            *(scheme, p, name, strategy, given, toolchain),
            ram=None if budget is None else max(budget - excess[number], 0),
            progress=progress,
            **choices,
        )
        chosen.budget = chosen.budget._replace(ram_bytes=budget)
        return chosen

    for _ in range(_TRIES):
        result = Export(
            map(planned, excess),
            toolchain.target,
            prefix,
            cc=toolchain.cc,
            cflags=toolchain.cflags,
            api=api,
            command=command,
            progress=progress,
        )
        over = _over_budget(result)
        if not any(over):
            if out is not None:
                result.save(out)
            return result
        # The model was short of the build by so much, so ask it for that much less.
        for number, (size, chosen) in enumerate(zip(over, result.plans, strict=True)):
            if size and (estimate := chosen.estimate()):
                excess[number] = (chosen.budget.ram_bytes or 0) - estimate.ram_bytes + size
    worst = result.plans[over.index(max(over))]
    raise DoesNotFit(
        f"{worst.task.name} takes {max(over)} bytes more than its budget when it is built; "
        "give it more RAM"
    )


def _over_budget(result: Export) -> list[int]:
    """For each plan, the bytes by which its build breaks its budget, where it has to be tried."""
    if result.is_ours:
        return [0] * len(result.plans)
    try:
        cost_model(result.scheme, result.toolchain).prices.require_tools()
    except NoCosts:
        # A new order of our own kernels can do without; anything else has failed before this.
        return [0] * len(result.plans)
    from dilithium_lab.engine.export.trial import try_out

    tried = zip(try_out(result), result.plans, strict=True)
    return [max(0, x.ram_bytes - (plan.budget.ram_bytes or x.ram_bytes)) for x, plan in tried]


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
