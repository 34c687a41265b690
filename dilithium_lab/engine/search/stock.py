"""An operation's schedules in each form of the C, priced in RAM, time and flash."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import product
from typing import Any, NamedTuple

from allocator.placement import place
from allocator.program import Program
from allocator.program.lifetimes import bare_lifetimes
from allocator.program.liveness import Liveness
from dilithium_lab.engine.c.library import Forms
from dilithium_lab.engine.costs import flash
from dilithium_lab.engine.costs.model import CostModel, Estimate
from dilithium_lab.engine.costs.prices import NoCosts
from dilithium_lab.engine.options import Options, changed
from dilithium_lab.engine.plan import OperationPlan
from dilithium_lab.engine.search.points import Point
from dilithium_lab.engine.search.space import Space
from dilithium_lab.engine.search.walk import search
from dilithium_lab.engine.task import Recorded, Task, precomputed

Change = Mapping[str, Any]
_PROGRAMS_KEPT = 600
# Of the usual front, a search for less flash sets out from points this far apart in RAM.
_SEED_SPACING = 1.25
_SEEDS_NEAR_THE_LIMIT = 3


class Candidate(NamedTuple):
    """Until a candidate is settled, its RAM counts the peak load, which no arena can beat."""

    ram: int
    time: float
    flash: int
    arena: int
    options: Options
    footprints: tuple[flash.Footprint, ...]
    """Its own, and that of its precomputation if it has one."""

    @property
    def point(self) -> Point:
        return Point(self.ram, self.time, self.flash, self.arena, self.options)


class _Analysed(NamedTuple):
    program: Program
    peak_bytes: int


class Stock:
    """`given` has the options that the user fixed. They hold in every form.

    With `exact`, a schedule whose size the model can measure has no margin on it. Such a candidate
    is only a hope until it has been `measured`.
    """

    def __init__(
        self,
        space: Space,
        given: Mapping[str, object],
        model: CostModel,
        progress: bool = False,
        *,
        exact: bool = False,
    ) -> None:
        self.space, self.task, self.model = space, space.task, model
        self.advance: Callable[[], object] = lambda: None
        self._given, self._progress, self._exact = given, progress, exact
        self._measured: dict[Options, tuple[flash.Footprint, ...]] = {}
        self._known: dict[Options, Candidate | None] = {}
        self._arenas: dict[Options, int] = {}
        self._analyse = lru_cache(_PROGRAMS_KEPT)(self._analysed)
        self._forms = [name for name, each in space.menu.options.items() if each.form]

    @cached_property
    def usual(self) -> list[Point]:
        """The front without a limit on flash."""
        front = search(self.space, self.model, progress=self._progress)
        self._arenas |= {self._plain(each.options): each.arena for each in front}
        return front

    @property
    def known(self) -> list[Candidate]:
        """All that have been priced so far."""
        return list(filter(None, self._known.values()))

    @property
    def all_were_priced(self) -> bool:
        return all(self._known.values())

    @cached_property
    def least_time(self) -> float:
        return max(1, *(each.time for each in self.priced([self.usual[-1].options])))

    @cached_property
    def spaces(self) -> dict[Forms, Space]:
        """What may be chosen in each form."""
        found: dict[Forms, Space] = {}
        for rung in ({}, *self.task.scheme.forms):
            narrow = Space.of(self.task, {**rung, **self._given}, secret_scratch=True).values
            domains = {
                name: tuple(x for x in values if x in narrow[name]) or values
                for name, values in self.space.values.items()
            }
            for values in product(*(narrow[name] for name in self._forms)):
                fixed = {name: (value,) for name, value in zip(self._forms, values, strict=True)}
                space = Space(self.task, tuple((domains | fixed).items()))
                found.setdefault(self.task.menu.forms(space.nearest()), space)
        return found

    def seeds(self, forms: Forms, ram: float = math.inf) -> list[Candidate]:
        """Points of the usual front, most of them within `ram`, in these forms."""
        within = [each for each in self.usual if each.ram <= ram] or self.usual[:1]
        spaced = [within[0]]
        for each in within:
            spaced += [each] * (each.ram >= spaced[-1].ram * _SEED_SPACING)
        chosen = [*spaced, *within[-_SEEDS_NEAR_THE_LIMIT:]]
        return self.priced(self.moved(forms, each.options, {}) for each in chosen)

    def changes(self, forms: Forms, options: Options) -> Iterator[Change]:
        """Steps of one option, and of two on one list that take the same value."""
        space = self.spaces[forms]
        for name, values in space.values.items():
            option, value = space.menu.options[name], getattr(options, name)
            if len(values) == 1 or not space.matters(name, options):
                continue
            if option.ordered or option.cache:
                at = values.index(value)
                values = (values[0], *values[max(at - 1, 0) : at + 2], values[-1])
            for other in dict.fromkeys(each for each in values if each != value):
                yield {name: other}
                for partner in option.moves_with:
                    if other in space.values.get(partner, ()):
                        yield {name: other, partner: other}

    def moved(self, forms: Forms, options: Options, change: Change) -> Options | None:
        """The nearest that these forms allow. An option that then cannot stay gives way."""
        space = self.spaces[forms]
        options = space.nearest(
            **{**{name: getattr(options, name) for name in space.values}, **change}
        )
        for name, option in space.menu.options.items():
            if option.invalid and name not in change and option.invalid(options):
                options = changed(options, **{name: getattr(space.nearest(), name)})
        return space.normal(options)

    def priced(self, wanted: Iterable[Options | None]) -> list[Candidate]:
        """These options, which have one form. Kernels with no cost yet are measured together."""
        listed = [each for each in dict.fromkeys(wanted) if each]
        fresh = [each for each in listed if each not in self._known]
        if fresh:
            model = self.model.formed(self.task.menu.forms(fresh[0]))
            programs = {options: list(self._programs(options)) for options in fresh}
            new = [x for each in programs.values() for x in each if not model.knows(x.program)]
            if new:
                self._unless_unpriced(lambda: model.prices.measure(new, progress=self._progress))
            for options, each in programs.items():
                self._known[options] = self._unless_unpriced(self._candidate, model, each)
                self.advance()
        return [found for each in listed if (found := self._known[each])]

    def settled(self, candidate: Candidate) -> Candidate:
        """With the arena of a real placement."""
        plain = self._plain(candidate.options)
        if plain not in self._arenas:
            self._arenas[plain] = place(bare_lifetimes(self._analyse(plain).program)).arena_bytes
        arena = self._arenas[plain]
        return candidate._replace(ram=candidate.ram + arena - candidate.arena, arena=arena)

    def measured(self, candidate: Candidate) -> Candidate:
        """With the flash that its export will have."""
        options = candidate.options
        model = self.model.formed(self.task.menu.forms(options))
        if not self._hopes(model):
            return candidate
        if options not in self._measured:
            plan = OperationPlan(self.task, options, model)
            parts = filter(None, (plan, plan.expansion))
            self._measured[options] = tuple(model.footprint_of(each.unit()) for each in parts)
            self.advance()
        footprints = self._measured[options]
        return candidate._replace(flash=flash.image_bytes(footprints[:1]), footprints=footprints)

    def _hopes(self, model: CostModel) -> bool:
        return self._exact and model.prices.measures_schedules

    def estimate(self, point: Point) -> Estimate:
        if known := point.estimate or self._estimates.get(point.options):
            return known
        program = self._analyse(self._plain(point.options)).program
        return self.model.estimate(Recorded(self.task, point.options, program), point.arena)

    @cached_property
    def _estimates(self) -> dict[Options, Estimate | None]:
        return {each.options: each.estimate for each in self.usual}

    def _unless_unpriced(self, work: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return work(*arguments)
        except NoCosts as reason:
            warnings.warn(f"some smaller schedules were not weighed: {reason}", stacklevel=1)
        return None

    def _programs(self, options: Options) -> Iterator[Recorded]:
        program = self._analyse(self._plain(options)).program
        yield Recorded(self.task, options, program)
        if self.task.operation.precomputation and precomputed(program):
            maker: Task = self.task.precomputation
            yield Recorded(maker, options, maker.record(options))

    def _candidate(self, model: CostModel, programs: Sequence[Recorded]) -> Candidate:
        task, options, program = programs[0]
        peak = self._analyse(self._plain(options)).peak_bytes
        priced = [model.of_calls(each) for each in programs]
        pairs = zip(programs, priced, strict=True)
        footprints = tuple(model.footprint(x.task, x.program, costs) for x, costs in pairs)
        if self._hopes(model):
            footprints = tuple(each.with_schedule(each.schedule_bytes) for each in footprints)
        times = model.times(task, priced[0], model.counts(program))
        time = math.fsum(times.values()) + model.entry_instructions(task, peak)
        ram = peak + model.stack_bytes(programs[0], priced[0])
        alone = flash.image_bytes(footprints[:1])
        return Candidate(ram, round(time), alone, peak, options, footprints)

    def _plain(self, options: Options) -> Options:
        """Forms do not change the program, so all of them share one."""
        defaults = self.task.menu.defaults
        return changed(options, **{name: getattr(defaults, name) for name in self._forms})

    def _analysed(self, options: Options) -> _Analysed:
        program = self.task.record(options)
        return _Analysed(program, Liveness(program).peak_bytes())
