"""Find real inputs for kernels by running programs in Python, and put the kernels on the bench."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

from tqdm import tqdm

from allocator.errors import InputError
from allocator.program import Program
from allocator.program.tree import Call
from dilithium_lab.engine.c.library import Dialect
from dilithium_lab.engine.c.twins import Instance, instance, operands
from dilithium_lab.engine.costs.store import KernelCost
from dilithium_lab.engine.task import Recorded
from dilithium_lab.engine.toolchain import Toolchain

if TYPE_CHECKING:
    from dilithium_lab.engine.costs.bench import Bench

_MOST_CALLS = 64
_BUILT_TOGETHER = 96


class _Sampled(NamedTuple):
    call: Call
    inputs: list[dict[str, Any]]


_seen: "WeakKeyDictionary[Program, dict[Call, list[dict[str, Any]]]]" = WeakKeyDictionary()


def measure_kernels(
    programs: Iterable[Recorded],
    wanted: Callable[[Instance], bool],
    toolchain: Toolchain,
    dialect: Dialect,
    progress: bool = False,
) -> dict[str, KernelCost]:
    """The cost of each wanted instance that the programs call, by its digest."""
    found = _sample(programs, wanted, lambda each: each.digest, dialect, progress, every_case=False)
    costs: dict[str, KernelCost] = {}
    with _bar("measuring", len(found), progress) as bar:
        for batch in _batches(found):
            costs |= _measured(batch, toolchain, dialect, bar.update)
    return costs


def compare_kernels(
    programs: Iterable[Recorded],
    wanted: Callable[[Instance], bool],
    toolchain: Toolchain,
    dialect: Dialect,
    progress: bool = False,
) -> None:
    """Raise `TwinsDiffer` if the C of a wanted instance disagrees with its kernel's Python."""
    found = _sample(programs, wanted, lambda x: (x.kernel, x.digest), dialect, progress, True)
    with _bar("checking", len(found), progress) as bar:
        for batch in _batches(found):
            bench = _bench(batch, toolchain, dialect)
            for each in batch:
                bench.compare(*each)
                bar.update()


def _measured(
    batch: Sequence[_Sampled], toolchain: Toolchain, dialect: Dialect, advance: Callable[[], object]
) -> dict[str, KernelCost]:
    """The wipe takes stack too, so a kernel's stack is at least as deep as the wipe goes."""
    from dilithium_lab.engine.costs.depths import AskedDepths

    calls, costs = [each.call for each in batch], {}
    with ThreadPoolExecutor(1) as pool:
        # Exports with small forms do not ask for frames in the build that was measured.
        asked = None if dialect.forms else AskedDepths(calls, toolchain, dialect, pool)
        bench = _bench(batch, toolchain, dialect)
        for each in batch:
            costs[instance(each.call, dialect).digest] = bench.cost(*each)
            advance()
    for digest, depth in asked.by_digest().items() if asked else ():
        costs[digest] = replace(costs[digest], stack_bytes=max(depth, costs[digest].stack_bytes))
    return costs


def _sample(
    programs: Iterable[Recorded],
    wanted: Callable[[Instance], bool],
    key: Callable[[Instance], Any],
    dialect: Dialect,
    progress: bool,
    every_case: bool,
) -> list[_Sampled]:
    """Inputs for each wanted instance, from few programs that call all of them between them."""
    waiting = []
    for each in programs:
        found = ((call, instance(call, dialect)) for call in each.program.calls if call.kernel.twin)
        if keys := {call: key(chosen) for call, chosen in found if wanted(chosen)}:
            waiting.append((each, keys))
    every = {each: call for _, keys in waiting for call, each in keys.items()}
    sampled: dict[Any, _Sampled] = {}
    with _bar("drawing inputs for", len(every), progress) as bar:
        while waiting:
            best = max(waiting, key=lambda each: len(set(each[1].values()) - sampled.keys()))
            waiting = [each for each in waiting if each is not best]
            calls = {call: each for call, each in best[1].items() if each not in sampled}
            if not calls:
                break
            for call, inputs in _inputs(best[0], list(calls), every_case).items():
                if inputs:
                    first = sampled.setdefault(calls[call], _Sampled(call, []))
                    first.inputs.extend(inputs if _alike(first.call, call) else ())
            bar.update(len(sampled) - bar.n)
    for call in (call for each, call in every.items() if each not in sampled):
        raise InputError(
            f"{call.source}: no sample input reaches this call of {call.kernel.name}, so its C "
            "cannot be run; remove the call, or add a sample that reaches it"
        )
    return list(sampled.values())


def _alike(one: Call, other: Call) -> bool:
    """Two calls may have the same C, and yet take other values in Python."""
    return one.kernel is other.kernel and operands(one) == operands(other)


def _inputs(
    recorded: Recorded, calls: Sequence[Call], every_case: bool
) -> dict[Call, list[dict[str, Any]]]:
    task, options, program = recorded
    known = {} if every_case else _seen.setdefault(program, {})
    fresh: dict[Call, list[dict[str, Any]]] = {call: [] for call in calls if call not in known}

    def observe(call: Call, values: dict[str, Any]) -> None:
        if call in fresh and len(fresh[call]) < most:
            fresh[call].append({name: _copied(value) for name, value in values.items()})

    for number, sample in enumerate(task.samples if fresh else (), 1):
        most = number * _MOST_CALLS
        task.run(options, program, sample, observe)
        if all(fresh.values()) and not every_case:
            break
    known |= fresh
    return {call: known[call] for call in calls}


def _copied(value: Any) -> Any:
    """A kernel may change the arrays that it updates."""
    return copy.deepcopy(value) if getattr(value, "__hash__", None) is None else value


def _batches(sampled: list[_Sampled]) -> Iterator[list[_Sampled]]:
    rest = iter(sorted(sampled, key=lambda each: each.call.kernel.name))
    while batch := list(islice(rest, _BUILT_TOGETHER)):
        yield batch


def _bench(batch: Sequence[_Sampled], toolchain: Toolchain, dialect: Dialect) -> "Bench":
    """The emulator is an extra, so it is loaded only when there is something to run."""
    from dilithium_lab.engine.costs.bench import Bench

    return Bench([each.call for each in batch], toolchain, dialect)


def _bar(verb: str, total: int, progress: bool) -> "tqdm[Any]":
    shown = None if progress and total else True
    return tqdm(desc=f"{verb} kernels", total=total, unit="", leave=False, disable=shown)
