"""A block RAM plan: where the allocator put each polynomial, and what follows from that."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from math import ceil
from typing import Any

from allocator.errors import InputError
from allocator.placement import DoesNotFit, peak
from allocator.plan import Plan, allocate
from allocator.problem import Buffer, Placement, Problem
from allocator.program.lifetimes import lifetimes
from allocator.program.run import Run
from allocator.program.tree import Place
from allocator.table import Table
from dilithium_lab.fpga import kernels
from dilithium_lab.fpga.array import (
    GROUP_BYTES,
    REGISTERS,
    array_problem,
    buffer_id,
    rows_of,
    timed_steps,
)
from dilithium_lab.fpga.schedules import program, resolve
from dilithium_lab.fpga.storage import (
    ADDRESS_BYTES,
    POLYNOMIAL,
    RAM_DEPTH,
    RAM_PORTS,
    RAMS_PER_GROUP,
)
from dilithium_lab.mldsa import calling
from dilithium_lab.spec.parameters import N, Parameters

MAX_GROUPS = 8


@dataclass(frozen=True)
class Area:
    """Addresses `start` up to `start + addresses` of a group."""

    buffer: Buffer
    group: int
    start: int
    addresses: int
    alive: tuple[str, ...]
    """The segments in which it holds something."""
    used: tuple[str, ...]
    """The segments in which it takes a port."""


class RamPlan:
    """One operation on the block RAM array. `allocation` is the allocator's own plan."""

    def __init__(self, p: Parameters, operation: str, allocation: Plan) -> None:
        self.parameters = p
        self.operation = operation
        self.allocation = allocation
        self.name = allocation.problem.name
        self._program = program(p, operation)
        self._groups = [m.name for m in allocation.problem.memories if m.name != REGISTERS]
        self._segments = {
            name: list(steps)
            for name, steps in groupby(timed_steps(p, self._program), lambda step: step.segment)
        }

    @property
    def groups(self) -> int:
        return len(self._groups)

    @property
    def rams(self) -> int:
        """The 36-kbit RAMs of the array."""
        return RAMS_PER_GROUP * self.groups

    @property
    def matrix_rams(self) -> float:
        """The RAMs that Â alone would fill, if it were stored."""
        return RAMS_PER_GROUP * self._matrix_addresses / RAM_DEPTH

    def areas(self) -> list[Area]:
        """What is in RAM, by group and address."""
        problem, placement = self.allocation.problem, self.allocation.placement
        areas = [
            Area(
                buffer,
                self._groups.index(placement.memory_of[buffer.id]),
                placement.offsets[buffer.id] // ADDRESS_BYTES,
                buffer.size // ADDRESS_BYTES,
                *self._segments_of(buffer),
            )
            for buffer in problem.buffers
            if placement.memory_of[buffer.id] != REGISTERS
        ]
        return sorted(areas, key=lambda area: (area.group, area.start, area.buffer.lower))

    def ports(self) -> dict[str, list[int]]:
        """For each segment, the most ports that it needs at once in each group."""
        problem, homes = self.allocation.problem, self.allocation.placement.memory_of
        ports = {}
        for name, steps in self._segments.items():
            most: Counter[str] = Counter()
            for step in steps:
                each = RAM_PORTS if step.call.kernel is kernels.sample_in_ball else 1
                most |= Counter([homes[b] for b in problem.steps[step.number].touches] * each)
            ports[name] = [most[group] for group in self._groups]
        return ports

    def table(self) -> Table:
        """A row for each area."""
        rows = [
            (a.group, a.start, a.start + a.addresses - 1, a.buffer.id, ", ".join(a.used))
            for a in self.areas()
        ]
        title = f"{self.name}: {self.rams} block RAMs, in groups of {RAMS_PER_GROUP}"
        return Table(("group", "first", "last", "variable", "takes a port in"), rows, title)

    def costs(self) -> Table:
        """The fewest RAMs that could hold the fullest moment, with and without the paper's ideas.

        These are bounds from capacity: ports and the packing of vectors may ask for more.
        """
        variables = {variable.id: variable for variable in self._program.variables}
        addresses = singles = 0
        for name in peak(_in_ram(self.allocation.problem)).ids:
            if rows := rows_of(variables[name]):
                addresses += variables[name].format.size // ADDRESS_BYTES
                singles += variables[name].format.size // ADDRESS_BYTES * rows.lanes
        matrix = self.parameters.k * self.parameters.l
        layouts = (
            ("four coefficients to an address", addresses, RAMS_PER_GROUP),
            (
                "four to an address, and A stored",
                addresses + self._matrix_addresses,
                RAMS_PER_GROUP,
            ),
            ("one coefficient to an address", singles, 1),
            ("one to an address, and A stored", singles + matrix * N, 1),
        )
        return Table(
            ("layout", "RAMs side by side", "addresses", "RAMs at least"),
            [(name, wide, n, wide * ceil(n / RAM_DEPTH)) for name, n, wide in layouts],
            f"{self.name}: what other layouts would cost",
        )

    def run(self, *args: Any, **kwargs: Any) -> Any:
        """The scheme's arguments and result, computed in a checked arena at these addresses."""
        return calling.result(self.operation, self.execute(*args, **kwargs))

    def execute(self, *args: Any, **kwargs: Any) -> Run:
        """The same run, with its rejections, kernel counts and accesses."""
        inputs = getattr(calling.Inputs(self.parameters), self.operation)(*args, **kwargs)
        return Run(self._program, lifetimes(self._program), self._end_to_end(), inputs).finish()

    def __repr__(self) -> str:
        return f"<RamPlan of {self.name}: {self.rams} block RAMs>"

    @property
    def _matrix_addresses(self) -> int:
        return self.parameters.k * self.parameters.l * POLYNOMIAL.addresses

    def _segments_of(self, buffer: Buffer) -> tuple[tuple[str, ...], tuple[str, ...]]:
        alive, used = {}, {}
        for name, timed in self._segments.items():
            for step in (self.allocation.problem.steps[step.number] for step in timed):
                dead = any(gap.lower <= step.lower < gap.upper for gap in buffer.gaps)
                if buffer.lower <= step.lower < buffer.upper and not dead:
                    alive[name] = True
                if buffer.id in step.touches:
                    used[name] = True
        return tuple(alive), tuple(used)

    def _end_to_end(self) -> Placement:
        """The groups and then the registers, as one arena."""
        placement = self.allocation.placement
        bases = {name: n * GROUP_BYTES for n, name in enumerate([*self._groups, REGISTERS])}
        offsets, size = {}, 0
        for variable in self._program.variables:
            if variable.place is Place.ARENA:
                name = buffer_id(variable)
                offsets[variable.id] = bases[placement.memory_of[name]] + placement.offsets[name]
                size = max(size, offsets[variable.id] + variable.format.size)
        return Placement(offsets, size, 0, placement.method)


def ram_plan(
    parameter_set: str | Parameters, operation: str = "sign", *, groups: int | None = None
) -> RamPlan:
    """Place `keygen`, `sign` or `verify` on so many groups of three RAMs, or on the fewest.

    Raises `DoesNotFit` if addresses or ports run out.
    """
    p, operation = resolve(parameter_set, operation)
    if groups is not None and not (type(groups) is int and 1 <= groups <= MAX_GROUPS):
        raise InputError(f"groups must be a whole number from 1 to {MAX_GROUPS}, not {groups!r}")
    for count in [groups] if groups else range(1, MAX_GROUPS + 1):
        problem = array_problem(p, program(p, operation), count)
        if reason := _shortage(_in_ram(problem), count):
            continue
        # Any placement that fits will do, and the solver takes over a second to import.
        for method in ("skyline", "auto"):
            with suppress(DoesNotFit):
                return RamPlan(p, operation, allocate(problem, method=method))
        reason = f"no placement was found within the addresses and the {RAM_PORTS} ports of each"
    raise DoesNotFit(f"{problem.name} does not fit {RAMS_PER_GROUP * count} block RAMs: {reason}")


def _shortage(problem: Problem, groups: int) -> str:
    """Why so many groups cannot do, if counting shows it."""
    addresses = peak(problem).bytes // ADDRESS_BYTES
    if addresses > groups * RAM_DEPTH:
        return f"it needs {addresses:,} addresses at once, and they have {groups * RAM_DEPTH:,}"
    longest = max(problem.buffers, key=lambda buffer: buffer.size)
    if longest.size > GROUP_BYTES:
        return f"{longest.id} is longer than a group, and vectors are not split"
    ids = {buffer.id for buffer in problem.buffers}
    ports = max(len(ids.intersection(step.touches)) for step in problem.steps)
    if ports > groups * RAM_PORTS:
        return f"it needs {ports} ports at once, and they have {groups * RAM_PORTS}"
    return ""


def _in_ram(problem: Problem) -> Problem:
    return replace(
        problem, buffers=tuple(b for b in problem.buffers if REGISTERS not in b.memories)
    )
