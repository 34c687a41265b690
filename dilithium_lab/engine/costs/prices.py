"""The measured costs for one scheme and toolchain. What is missing is measured on first use."""

import copy
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain, islice

from allocator import Plan
from allocator.errors import InputError
from allocator.placement import place
from allocator.program import lifetimes
from dilithium_lab.engine import targets, toolchain
from dilithium_lab.engine.c.library import Dialect, Forms
from dilithium_lab.engine.c.replacing import Replaceable, Supplied
from dilithium_lab.engine.costs import parts, store
from dilithium_lab.engine.costs.glue import glue_key, measure_glue
from dilithium_lab.engine.costs.measuring import measure_kernels
from dilithium_lab.engine.costs.store import Costs, Glue, KernelCost, Routine, Surroundings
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
    """Shipped costs serve the usual toolchain, and another if they were made with just that.

    `kernels` has each cost by its digest in `dialect`. That leaves out the forms which only replace
    a routine: its callers' costs follow from their usual ones, and from the routine's own.
    """

    def __init__(self, scheme: Scheme, chosen: Toolchain, known: Costs | None = None) -> None:
        self.toolchain = chosen
        self.dialect = Dialect(chosen.target if chosen.is_default else chosen.effective)
        self.core = targets.core(chosen.target) if chosen.is_default else chosen.core
        """The core on which costs are measured. For `portable`, the flags choose it."""
        self.written = self.dialect
        """The dialect of the C that is exported, with all its forms."""
        self.shipped = known or _shipped(scheme, chosen)
        self.known = Costs("", ())
        self.known.add(self.shipped or self.known)
        self.kernels: Mapping[str, KernelCost] = self.known.kernels
        self._routines = {each.name: each.replaces for each in scheme.options if each.replaces}
        self._glue_of: dict[Task, Glue] = {}
        self._surroundings_of: dict[Task, Surroundings] = {}
        self._uses_cache = known is None

    def formed(self, forms: Forms) -> "Prices":
        """The prices of the C in other forms. What either measures, both know."""
        other = copy.copy(self)
        other.written = replace(self.dialect, forms=forms)
        rest = tuple(each for each in forms if each[0] not in self._routines)
        other.dialect = replace(self.dialect, forms=rest)
        other.kernels = self.known.kernels
        if rest != forms:
            other.kernels = _Adjusted(self.known.kernels, other._with_routines)
        other._glue_of, other._surroundings_of = {}, {}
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
        self.require_tools()
        found = measure_kernels(
            programs,
            lambda each: each.digest not in self.known.kernels,
            self.toolchain,
            self.dialect,
            progress,
        )
        if found:
            self._keep(Costs("", (), found))

    def glue(self, task: Task) -> Glue:
        if task not in self._glue_of:
            self._glue_of[task] = self.known.glue[self.glue_key(task)]
        return self._glue_of[task]

    def glue_key(self, task: Task) -> str:
        """Where `known` has it, once it has been measured."""
        dialect = self._with_stand_ins
        if self._lacks(self.known.glue, key := glue_key(task, dialect)):
            units = _typical_units(_of_first_set(task))
            glue = measure_glue(units, self.toolchain, dialect)
            if dialect.forms:  # Their operations share one runner, whose frame suits them all.
                scheme = task.scheme
                others = [_first_unit(Task(scheme, scheme.sets[0], x)) for x in scheme.operations]
                mixed = measure_glue(units[:1], self.toolchain, dialect, others)
                deeper = max(glue.entry_stack_bytes, mixed.entry_stack_bytes)
                glue = glue._replace(entry_stack_bytes=deeper)
            self._keep(Costs("", (), glue={key: glue}))
        return key

    def surroundings(self, task: Task) -> Surroundings:
        """Without the stand-ins for routines, since the kernels bring the real ones."""
        if task not in self._surroundings_of:
            found = self.known.surroundings[self.surroundings_key(task)]
            dialect = self._with_stand_ins
            apart = {
                name
                for routine in self._routines.values()
                if dialect.forms
                for name, _ in self.routine(routine, dialect).symbols
            }
            symbols = {name: size for name, size in found.symbols.items() if name not in apart}
            if dialect.forms:  # Some of their C is always compiled for size, which hides this.
                found = found._replace(alignment=self.formed(()).surroundings(task).alignment)
            self._surroundings_of[task] = found._replace(symbols=symbols)
        return self._surroundings_of[task]

    def surroundings_key(self, task: Task) -> str:
        """Where `known` has them, once they have been measured."""
        unit, dialect = _first_unit(_of_first_set(task)), self._with_stand_ins
        if self._lacks(self.known.surroundings, key := parts.surroundings_key(unit, dialect)):
            found = parts.measure_surroundings(unit, self.toolchain, dialect)
            self._keep(Costs("", (), surroundings={key: found}))
        return key

    @property
    def measures_schedules(self) -> bool:
        """Whether `schedule_bytes` is to be used in place of the estimate.

        In a small image a schedule is a large share. The usual toolchain keeps to the estimate, so
        that a budget gives the same export with a compiler and without.
        """
        if self.toolchain.is_default or not self.written.forms:
            return False
        with suppress(NoCosts):
            self.require_tools()
            return True
        return False

    def schedule_bytes(self, unit: Unit) -> int:
        return parts.measure_schedule(unit, self.toolchain, self._with_stand_ins)

    def routine(self, routine: Replaceable, dialect: Dialect) -> KernelCost:
        """One call of a routine, by itself."""
        if self._lacks(self.known.kernels, digest := routine.piece(dialect).digest):
            cost = parts.measure_routine(routine, self.toolchain, dialect)
            self._keep(Costs("", (), {digest: cost}))
        return self.known.kernels[digest]

    def routine_digests(self) -> set[str]:
        """Where `known` has the routines that these forms need, once they have been measured."""
        found = set()
        for routine in self._routines.values() if self.written.forms else ():
            for dialect in (self.dialect, self.written, self._with_stand_ins):
                self.routine(routine, dialect)
                found.add(routine.piece(dialect).digest)
        return found

    def require_tools(self) -> None:
        """Raise `NoCosts` unless kernels can be measured here. This also loads the cache."""
        _ = self._measured

    @property
    def _with_stand_ins(self) -> Dialect:
        """C that links by itself, and is the same for whatever replaces a routine."""
        if not self.written.forms:
            return self.written
        stand_ins = ((name, routine.stand_in) for name, routine in self._routines.items())
        return replace(self.dialect, forms=(*stand_ins, *self.dialect.forms))

    def _with_routines(self, cost: KernelCost) -> KernelCost:
        for name, value in self.written.forms:
            routine = self._routines.get(name)
            if routine and any(each.name == routine.name for each in cost.routines):
                usual = self.routine(routine, self.dialect)
                if isinstance(value, Supplied):  # Its time is ours, until a cost by hand is given.
                    other = replace(usual, stack_bytes=value.stack_bytes, symbols=())
                else:
                    other = self.routine(routine, self.written)
                cost = _with_routine(cost, usual, other)
        return cost

    def _lacks(self, table: Mapping[str, object], key: str) -> bool:
        if key not in table:
            self.require_tools()
        return key not in table

    @cached_property
    def _measured(self) -> Costs:
        try:
            toolchain.require_emulator()
            key = self.toolchain.key
        except InputError as error:
            raise NoCosts(f"these kernels must be built and run first, but {error}") from error
        cached = store.read_cached(key) if self._uses_cache else None
        costs = cached or Costs(self.toolchain.version, self.toolchain.flags)
        self.known.add(costs)
        return costs

    def _keep(self, found: Costs) -> None:
        self.known.add(found)
        self._measured.add(found)
        if self._uses_cache:
            store.write_cached(self.toolchain.key, self._measured)


class _Adjusted(Mapping[str, KernelCost]):
    """A view of costs, each of which is adjusted when it is first asked for."""

    def __init__(
        self, costs: Mapping[str, KernelCost], adjust: Callable[[KernelCost], KernelCost]
    ) -> None:
        self._costs, self._adjusted = costs, cache(lambda digest: adjust(costs[digest]))

    def __getitem__(self, digest: str) -> KernelCost:
        return self._adjusted(digest)

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._costs))

    def __len__(self) -> int:
        return len(self._costs)


def _with_routine(cost: KernelCost, usual: KernelCost, other: KernelCost) -> KernelCost:
    """The cost with another routine. The stack never shrinks: another path may be deeper."""
    [calls] = (each.calls for each in cost.routines if each.name == usual.name)
    instructions = calls * (other.instructions - usual.instructions)
    cycles = calls * (other.cycles - usual.cycles)
    share = Routine(usual.name, calls, calls * other.instructions, calls * other.cycles)
    gone = dict(usual.symbols)
    return replace(
        cost,
        instructions=cost.instructions + instructions,
        cycles=cost.cycles + cycles,
        stack_bytes=cost.stack_bytes + max(0, other.stack_bytes - usual.stack_bytes),
        symbols=(*(each for each in cost.symbols if each[0] not in gone), *other.symbols),
        routines=tuple(share if each.name == usual.name else each for each in cost.routines),
    )


prices = cache(Prices)


def file_name(chosen: Toolchain) -> str:
    """Such as `cortex-m4.json`, or for other flags `cortex-m4-Os.json`."""
    flags = "" if chosen.cflags == ("-O2",) else "".join(chosen.cflags)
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


def _of_first_set(task: Task) -> Task:
    return Task(task.scheme, task.scheme.sets[0], task.chosen, precomputing=task.precomputing)


@cache
def _first_unit(task: Task) -> Unit:
    return next(_drawn_units(task))


@cache
def _typical_units(task: Task) -> list[Unit]:
    return list(islice(_drawn_units(task), _GLUE_PROGRAMS))


def _drawn_units(task: Task) -> Iterator[Unit]:
    """The strategies and some random programs of the operation, for the first set."""
    own = Task(task.scheme, task.scheme.sets[0], task.chosen)
    space, chance = Space.whole(own), random.Random(0)
    strategies = [own.resolve(name) for name in task.scheme.strategies or [None]]
    drawn = (space.draw(chance) for _ in range(_GLUE_DRAWS))
    seen = set()
    for options in chain(strategies, filter(None, drawn)):
        if options in seen:
            continue
        seen.add(options)
        program = own.record(options)
        if program.pauses or (task.precomputing and not precomputed(program)):
            continue
        chosen = own.precomputation if task.precomputing else own
        program = chosen.record(options)
        problem = lifetimes(program)
        yield Unit(chosen, options, program, Plan(problem, place(problem, method="first-fit")))
