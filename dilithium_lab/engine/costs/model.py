"""What a program costs on a toolchain, from its expected calls and each kernel's measured cost."""

import fnmatch
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from numbers import Real
from typing import NamedTuple

from allocator.errors import InputError, choose
from allocator.program import Program, expected_calls
from allocator.program.streams import Transfer, traffic
from allocator.program.tree import Call
from dilithium_lab.engine import targets
from dilithium_lab.engine.c.library import Forms
from dilithium_lab.engine.c.twins import call_kind, instance, is_ours
from dilithium_lab.engine.costs import flash, glue
from dilithium_lab.engine.costs.measuring import compare_kernels
from dilithium_lab.engine.costs.prices import NoCosts, Prices, prices
from dilithium_lab.engine.costs.store import KernelCost
from dilithium_lab.engine.export.units import Unit
from dilithium_lab.engine.scheme import Scheme, buffers
from dilithium_lab.engine.task import Recorded, Task
from dilithium_lab.engine.toolchain import Toolchain

Priced = Mapping[Call, KernelCost]
_PAUSE_BYTES = 16  # The two numbers of the attempts and their pointer, in an entry point's frame.
_CALLBACK = KernelCost("callback", 0, 0, 0, 0)  # Its time and its stack are the caller's own.


@dataclass(frozen=True)
class Estimate:
    """A plan's modelled costs. Times are means, and RAM is an upper bound."""

    ram_bytes: int
    arena_bytes: int
    stack_bytes: int
    flash_bytes: int
    instructions: int
    cycles: int
    instructions_p99: int
    """At most 1 run in 100 needs more attempts than this many instructions pay for."""
    whole_ram_bytes: int
    """RAM and the caller's buffers, but for a message of any length and a key kept in flash."""
    read_bytes: int
    """What goes through the caller's readers, and then through its writers."""
    written_bytes: int


class Rank(NamedTuple):
    """The time by which a search compares schedules: a `figure` of an `Estimate`, in a `unit`."""

    name: str
    figure: str
    unit: str


RANKS = {
    each.name: each
    for each in (
        Rank("instructions", "instructions", "instructions"),
        Rank("cycles", "cycles", "estimated cycles"),
        Rank("p99", "instructions_p99", "instructions at the 99th percentile"),
    )
}


class CostModel:
    """Measured costs, with any that the user gave by hand laid over them.

    A cost by hand is a number of instructions, of one cycle each, for a counted routine such as
    `keccak_f`, or for the kernels of a name or a pattern. Stack and flash stay as measured. A
    kernel without C is taken to need neither.
    """

    def __init__(
        self,
        measured: Prices,
        by_hand: Sequence[tuple[str, float]] = (),
        rank: str = "instructions",
    ) -> None:
        self.prices, self.by_hand = measured, dict(by_hand)
        self.toolchain, self.dialect = measured.toolchain, measured.written
        self.target, self.core = self.dialect.target, measured.core
        self.rank = RANKS[rank]
        self._family = self.core.family
        self._priced: dict[Hashable, KernelCost] = {}
        self._entry_stacks: dict[Hashable, int] = {}
        self._matched: set[str] = set()
        self._formed = {self.dialect.forms: self}

    def formed(self, forms: Forms) -> "CostModel":
        """The model of the C in these forms, which `task.menu.forms(options)` gives."""
        if forms not in self._formed:
            other = CostModel(
                self.prices.formed(forms), tuple(self.by_hand.items()), self.rank.name
            )
            other._matched, other._formed = self._matched, self._formed
            self._formed[forms] = other
        return self._formed[forms]

    @property
    def compiler(self) -> str:
        return self.prices.compiler

    @property
    def flags(self) -> tuple[str, ...]:
        return self.prices.flags

    @property
    def stand_in(self) -> str:
        """What a report must say, where its figures are not simply those of its target."""
        portable = "" if self.target.cpu else f"The portable C was measured on {self.core.name}."
        return f"{portable} {self.core.stand_in}".strip()

    def knows(self, program: Program) -> bool:
        """Whether every kernel of the program that has C has been measured."""
        try:
            return all(self._of_call(call) for call in program.calls if call.kernel.twin)
        except KeyError:
            return False

    def of_calls(
        self, recorded: Recorded, measure: Callable[[Recorded], object] | None = None
    ) -> dict[Call, KernelCost]:
        """The cost of each call. Kernels that were never measured are measured now."""
        try:
            return {call: self._of_call(call) for call in recorded.program.calls}
        except KeyError:
            measure(recorded) if measure else self.prices.measure([recorded])
        return {call: self._of_call(call) for call in recorded.program.calls}

    def instructions(self, task: Task, costs: Priced, counts: Mapping[Call, float]) -> float:
        per_call = self.prices.glue(task).call_instructions
        # The built-in sum rounds differently from one Python to the next.
        return math.fsum(n * (costs[call].instructions + per_call) for call, n in counts.items())

    def counts(self, program: Program) -> dict[Call, float]:
        """How often each call runs, in the run that `rank` judges."""
        return expected_calls(program, quantile=0.99 if self.rank.name == "p99" else None)

    def times(self, task: Task, costs: Priced, counts: Mapping[Call, float]) -> dict[Call, float]:
        """Each call's share of the figure that `rank` names."""
        around = self.prices.glue(task)
        if self.rank.name == "cycles":
            return {x: n * (costs[x].cycles + around.call_cycles) for x, n in counts.items()}
        extra = around.call_instructions
        return {x: n * (costs[x].instructions + extra) for x, n in counts.items()}

    def entry_instructions(self, task: Task, arena_bytes: int) -> float:
        """The checks of the arguments, and the wiping."""
        around = self.prices.glue(task)
        return around.entry_instructions + arena_bytes * around.wipe_instructions

    def stack_bytes(self, recorded: Recorded, costs: Priced) -> int:
        """From the caller's own arguments on the stack down to the deepest kernel."""
        task, options, program = recorded
        named = tuple([(each.id, each.place.value) for each in buffers(program)])
        if (key := (task, named, task.menu.interface(options))) not in self._entry_stacks:
            most = max(len(e.parameters) for e in task.operation.entries(task.p, options, program))
            own = self.prices.glue(task).entry_stack_bytes + _PAUSE_BYTES * program.pauses
            self._entry_stacks[key] = own + glue.argument_bytes(most, self._family)
        below = self._below_entry(task, program, [x.stack_bytes for x in costs.values()])
        return self._entry_stacks[key] + below

    def wiped_stack_bytes(self, unit: Unit) -> int:
        """The stack below the entry point.

        If its kernels cannot be measured here, it is half as deep again as the deepest that was.
        """
        try:
            costs = self.of_calls(unit.recorded)
            stacks = [cost.stack_bytes for cost in costs.values()]
        except NoCosts:
            if not self.prices.kernels:
                raise
            stacks = [max(cost.stack_bytes for cost in self.prices.kernels.values()) * 3 // 2]
        return self._below_entry(unit.task, unit.program, stacks)

    def footprint(self, task: Task, program: Program, costs: Priced) -> flash.Footprint:
        around = self.prices.glue(task), self.prices.surroundings(task)
        return flash.footprint(task, program, costs, *around, self.dialect)

    def footprint_of(self, unit: Unit) -> flash.Footprint:
        """A schedule that has been laid out can be compiled, so its size may be measured."""
        found = self.footprint(unit.task, unit.program, self.of_calls(unit.recorded))
        if self.prices.measures_schedules:
            return found.with_schedule(self.prices.schedule_bytes(unit))
        return found

    def flash_bytes(self, task: Task, program: Program, costs: Priced) -> int:
        """The image of this operation alone, and any precomputed material."""
        return flash.image_bytes([self.footprint(task, program, costs)])

    def estimate(self, recorded: Recorded, arena_bytes: int, *, progress: bool = False) -> Estimate:
        task, options, program = recorded
        if (formed := self.formed(task.menu.forms(options))) is not self:
            return formed.estimate(recorded, arena_bytes, progress=progress)
        costs = self.of_calls(
            recorded, lambda _: self.prices.measure([recorded], progress=progress)
        )
        counts = expected_calls(program)
        entry = self.entry_instructions(task, arena_bytes)
        mean = self.instructions(task, costs, counts) + entry
        slow = self.instructions(task, costs, expected_calls(program, quantile=0.99)) + entry
        per_call = self.prices.glue(task).call_cycles
        cycles = math.fsum(n * (costs[call].cycles + per_call) for call, n in counts.items())
        stack = self.stack_bytes(recorded, costs)
        read, written = traffic(counts)
        return Estimate(
            ram_bytes=arena_bytes + stack,
            arena_bytes=arena_bytes,
            stack_bytes=stack,
            flash_bytes=self.flash_bytes(task, program, costs),
            instructions=round(mean),
            cycles=round(cycles + entry),
            instructions_p99=round(slow),
            whole_ram_bytes=arena_bytes + stack + task.operation.caller_bytes(task.p, program),
            read_bytes=read,
            written_bytes=written,
        )

    def estimate_of(self, unit: Unit, *, progress: bool = False) -> Estimate:
        model = self.formed(unit.task.menu.forms(unit.options))
        found = model.estimate(unit.recorded, unit.layout.arena_bytes, progress=progress)
        if model.prices.measures_schedules:
            return replace(found, flash_bytes=flash.image_bytes([model.footprint_of(unit)]))
        return found

    def estimate_if_known(self, unit: Unit, *, progress: bool = False) -> Estimate | None:
        """None if a kernel has neither C nor a cost by hand, or the tools are missing."""
        try:
            return self.estimate_of(unit, progress=progress)
        except NoCosts:
            return None

    def check_twins(self, units: Iterable[Unit], *, progress: bool = False) -> None:
        """Compare the C of each kernel of the user's with its Python."""
        programs = [unit.recorded for unit in units]
        kernels = (call.kernel for each in programs for call in each.program.calls)
        if not all(map(is_ours, kernels)):
            self.prices.require_tools()
            built = self.toolchain, self.prices.dialect
            compare_kernels(programs, lambda x: not is_ours(x.kernel), *built, progress)

    def refuse_unknown_names(self, programs: Iterable[Program] = ()) -> None:
        """A cost by hand must be for a kernel of these programs, or one that was ever priced."""
        if not (patterns := self.by_hand.keys() - self._matched):
            return
        names = {call.kernel.name for program in programs for call in program.calls}
        for cost in self.prices.kernels.values():
            names |= {cost.name, _kernel_of(cost.name), *(each.name for each in cost.routines)}
        for pattern in sorted(patterns):
            if not any(_matches(pattern, name) for name in names):
                valid = ", ".join(sorted({_kernel_of(name) for name in names}))
                raise InputError(f"no cost is named {pattern!r}; choose from {valid}")

    def _of_call(self, call: Call) -> KernelCost:
        try:
            if not (cost := self._priced.get(kind := call_kind(call))):
                cost = self._priced[kind] = self._price(call)
        except TypeError:  # A constant such as a list has no hash.
            return self._price(call)
        return cost

    def _price(self, call: Call) -> KernelCost:
        kernel = call.kernel
        if isinstance(kernel, Transfer):
            return _CALLBACK
        digest = instance(call, self.prices.dialect).digest if kernel.twin else ""
        if kernel.twin and not self.by_hand:
            return self.prices.kernels[digest]
        return self._override(call, digest)

    def _override(self, call: Call, digest: str) -> KernelCost:
        name = call.kernel.name
        cost = self.prices.kernels[digest] if digest else KernelCost(name, 0, 0, 0, 0)
        for routine in cost.routines:
            if (each := self.by_hand.get(routine.name)) is not None:
                self._matched.add(routine.name)
                cost = replace(
                    cost,
                    instructions=cost.instructions - routine.instructions + routine.calls * each,
                    cycles=cost.cycles - routine.cycles + routine.calls * each,
                )
        patterns = [x for x in self.by_hand if _matches(x, name) or _matches(x, cost.name)]
        self._matched.update(patterns)
        if patterns:
            each = self.by_hand[patterns[-1]]
            return replace(cost, instructions=each, cycles=each)
        if not digest:
            raise NoCosts(
                f"the kernel {name} ({call.kernel.source}) has no C to measure; give it a Twin, "
                f"or a cost by hand: --cost {name}=N (costs={{{name!r}: N}})"
            )
        return cost

    def frame_bytes(self, task: Task, program: Program) -> int:
        """A bound on the frame of the schedule's own function."""
        saved = max(self.prices.glue(task).frame_bytes, _saved_bytes(self.core))
        return glue.aligned(
            saved + glue.own_frame_bytes(program, self._family, self.dialect), self._family
        )

    def _below_entry(self, task: Task, program: Program, kernel_stacks: Iterable[int]) -> int:
        deepest = glue.aligned(max(kernel_stacks, default=0), self._family)
        return self.frame_bytes(task, program) + deepest


def cost_model(
    scheme: Scheme,
    toolchain: Toolchain | str | targets.Target = targets.DEFAULT_TARGET,
    costs: Mapping[str, float] | None = None,
    rank: str | None = None,
) -> CostModel:
    """The costs of a scheme's kernels on a toolchain, with any of the user's laid over them."""
    if costs is not None and not isinstance(costs, Mapping):
        raise InputError("costs must be a mapping, such as {'keccak_f': 100}")
    checked = tuple((name, _checked_cost(name, cost)) for name, cost in (costs or {}).items())
    chosen = toolchain if isinstance(toolchain, Toolchain) else Toolchain(toolchain)
    return _model(scheme, chosen, checked, choose("rank", rank or "instructions", RANKS))


@cache
def _model(
    scheme: Scheme, chosen: Toolchain, costs: tuple[tuple[str, float], ...], rank: str
) -> CostModel:
    return CostModel(prices(scheme, chosen), costs, rank)


def _saved_bytes(core: targets.Target) -> int:
    """What any frame may hold, though the few that were measured did not.

    That is all the registers that a function must save, and with only eight to work in, a few
    words spilled while one call's arguments are worked out.
    """
    return 4 * (core.family.saved_registers + 4 * core.thumb1)


def _checked_cost(pattern: str, cost: object) -> float:
    if isinstance(cost, bool) or not isinstance(cost, Real) or not 0 <= float(cost) <= 1e12:
        raise InputError(f"the cost of {pattern} must be a number from 0 to 10^12, not {cost!r}")
    return float(cost)


def _matches(pattern: str, name: str) -> bool:
    return pattern == name or fnmatch.fnmatchcase(name, str(pattern))


def _kernel_of(instance_name: str) -> str:
    return instance_name.removesuffix("_public").rstrip("0123456789_")
