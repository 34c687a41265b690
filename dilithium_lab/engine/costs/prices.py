"""The measured costs for one scheme and toolchain. What is missing is measured on first use."""

import copy
import random
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property

from allocator import Plan
from allocator.errors import InputError
from allocator.placement import place
from allocator.program import lifetimes
from dilithium_lab.engine import targets, toolchain
from dilithium_lab.engine.c.library import Dialect, Forms
from dilithium_lab.engine.costs import store
from dilithium_lab.engine.costs.glue import glue_key, measure_glue
from dilithium_lab.engine.costs.measuring import measure_kernels
from dilithium_lab.engine.costs.store import Costs, Glue, KernelCost
from dilithium_lab.engine.export.units import Unit
from dilithium_lab.engine.scheme import Scheme
from dilithium_lab.engine.search.space import Space
from dilithium_lab.engine.task import Recorded, Task, precomputed
from dilithium_lab.engine.toolchain import Toolchain

_GLUE_PROGRAMS = 12
_GLUE_DRAWS = 400


class NoCosts(InputError):
    """A program calls a kernel whose cost is not known, and cannot be measured."""


class Prices:
    """Shipped costs serve the usual toolchain, and another if they were made with just that."""

    def __init__(self, scheme: Scheme, chosen: Toolchain, known: Costs | None = None) -> None:
        self.toolchain = chosen
        self.dialect = Dialect(chosen.target if chosen.is_default else chosen.effective)
        self.shipped = known or _shipped(scheme, chosen)
        self.kernels: dict[str, KernelCost] = dict(self.shipped.kernels if self.shipped else {})
        self._glue: dict[str, Glue] = dict(self.shipped.glue if self.shipped else {})
        self._glue_of: dict[Task, Glue] = {}
        self._uses_cache = known is None

    def formed(self, forms: Forms) -> "Prices":
        """The prices of the C in other forms. What either measures, both know."""
        other = copy.copy(self)
        other.dialect, other._glue_of = replace(self.dialect, forms=forms), {}
        return other

    @property
    def compiler(self) -> str:
        return self.shipped.compiler if self.shipped else self.toolchain.version

    @property
    def flags(self) -> tuple[str, ...]:
        return self.shipped.flags if self.shipped else self.toolchain.flags

    def measure(self, programs: Iterable[Recorded], *, progress: bool = False) -> None:
        """Make sure that each kernel of these programs which has C has a cost."""
        programs = list(programs)
        for task in {each.task for each in programs}:
            try:
                task.scheme.check_export(task.p)
            except InputError as error:
                raise NoCosts(f"costs are those of C, and {error}") from error
        measured = self._measured
        found = measure_kernels(
            programs,
            lambda each: each.digest not in self.kernels,
            self.toolchain,
            self.dialect,
            progress,
        )
        if found:
            self.kernels |= found
            measured.kernels |= found
            self._save()

    def glue(self, task: Task) -> Glue:
        if task not in self._glue_of:
            key = glue_key(task, self.dialect)
            if key not in self._glue and key not in self._measured.glue:
                glue = measure_glue(list(_typical_units(task)), self.toolchain, self.dialect)
                self._glue[key] = self._measured.glue[key] = glue
                self._save()
            self._glue_of[task] = self._glue[key]
        return self._glue_of[task]

    def require_tools(self) -> None:
        """Raise `NoCosts` unless kernels can be measured here. This also loads the cache."""
        _ = self._measured

    @cached_property
    def _measured(self) -> Costs:
        try:
            toolchain.require_emulator()
            key = self.toolchain.key
        except InputError as error:
            raise NoCosts(f"these kernels must be built and run first, but {error}") from error
        cached = store.read_cached(key) if self._uses_cache else None
        costs = cached or Costs(self.toolchain.version, self.toolchain.flags)
        self.kernels |= costs.kernels | self.kernels
        self._glue |= costs.glue | self._glue
        return costs

    def _save(self) -> None:
        if self._uses_cache:
            store.write_cached(self.toolchain.key, self._measured)


prices = cache(Prices)


def file_name(chosen: Toolchain) -> str:
    """Such as `cortex-m4.json`, or for other flags `cortex-m4-Os.json`."""
    flags = "" if chosen.is_default else "".join(chosen.cflags)
    return (
        "".join(x if x.isalnum() or x in "+-" else "_" for x in chosen.target.name + flags)
        + ".json"
    )


def _shipped(scheme: Scheme, chosen: Toolchain) -> Costs | None:
    if not scheme.costs or chosen.target != targets.TARGETS.get(chosen.target.name):
        return None
    costs = Costs.read(scheme.costs / file_name(chosen))
    if costs and not chosen.is_default:
        return costs if (costs.compiler, costs.flags) == (chosen.version, chosen.flags) else None
    return costs


def _typical_units(task: Task) -> Iterator[Unit]:
    """The strategies and some random programs of the operation, for the first set."""
    own = Task(task.scheme, task.scheme.sets[0], task.chosen)
    space, chance = Space.whole(own), random.Random(0)
    strategies = [own.resolve(name) for name in task.scheme.strategies or [None]]
    drawn = (space.draw(chance) for _ in range(_GLUE_DRAWS))
    count = 0
    for options in dict.fromkeys([*strategies, *filter(None, drawn)]):
        program = own.record(options)
        if task.precomputing and not precomputed(program):
            continue
        chosen = own.precomputation if task.precomputing else own
        program = chosen.record(options)
        problem = lifetimes(program)
        yield Unit(chosen, options, program, Plan(problem, place(problem, method="first-fit")))
        if (count := count + 1) == _GLUE_PROGRAMS:
            return
