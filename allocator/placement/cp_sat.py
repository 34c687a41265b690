"""Placement as a model for the CP-SAT solver of OR-Tools, which is slow to import."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from math import ceil, gcd, inf
from typing import NamedTuple

from ortools.sat.python import cp_model

from allocator.placement.clock import Clock
from allocator.placement.layout import Bank, Layout
from allocator.placement.shapes import Shape, granule


class Solution(NamedTuple):
    layout: Layout | None
    bound: int
    """Proved: none of the totals that were asked for is possible below this one."""


def pack(
    shapes: Sequence[Shape], banks: Sequence[Bank], totals: range, work: float, clock: Clock
) -> Solution:
    """The layout with the smallest total among `totals`. `work` is in CP-SAT's own unit."""
    model = _Model(shapes, banks, totals)
    model.forbid_overlap()
    # A linear relaxation says little about overlap, and slows the proofs about fivefold.
    return model.solve(work, clock, linear=False)


def assign(
    shapes: Sequence[Shape], banks: Sequence[Bank], totals: range, work: float, clock: Clock
) -> Solution:
    """Only share the shapes out, as if each memory could be packed down to its peak load."""
    return _Model(shapes, banks, totals).solve(work, clock, linear=True)


class _Model:
    """All bytes are counted in granules, which spares the solver most of its values."""

    def __init__(self, shapes: Sequence[Shape], banks: Sequence[Bank], totals: range) -> None:
        self.unit = unit = gcd(granule(shapes), totals.start)
        self.totals = totals
        self.most = most = totals[-1] // unit
        self.model = model = cp_model.CpModel()
        self.bases: dict[Shape, cp_model.LinearExprT] = dict.fromkeys(shapes, 0)
        self.homes = {
            shape: {n: model.new_bool_var("") for n in (shape.memories if len(banks) > 1 else [0])}
            for shape in shapes
        }
        self.heights = [
            model.new_int_var(0, most if b.capacity is None else min(most, b.capacity // unit), "")
            for b in banks
        ]
        for shape, homes in self.homes.items():
            model.add_exactly_one(homes.values())
            for number, here in homes.items():
                model.add(self.heights[number] >= shape.reach // unit).only_enforce_if(here)
        for number, bank in enumerate(banks):
            self._limit_load(number)
            for touched in bank.crowds:
                uses = [times * self.homes[shape][number] for shape, times in touched.items()]
                model.add(sum(uses) <= bank.ports)
        model.add_linear_constraint(sum(self.heights), totals.start // unit, most)
        model.minimize(sum(self.heights))

    def _limit_load(self, number: int) -> None:
        """Each section's load is the last one's, plus what is born and less what has died."""
        changes: dict[int, list[cp_model.LinearExprT]] = {}
        for shape, homes in self.homes.items():
            for lower, upper, start, stop in shape.pieces if number in homes else ():
                size = (stop - start) // self.unit
                changes.setdefault(lower, []).append(size * homes[number])
                changes.setdefault(upper, []).append(-size * homes[number])
        before: cp_model.LinearExprT = 0
        for section in sorted(changes):
            load = self.model.new_int_var(0, self.most, "")
            self.model.add(load == cp_model.LinearExpr.sum([before, *changes[section]]))
            self.model.add(load <= self.heights[number])
            before = load

    def forbid_overlap(self) -> None:
        model, unit = self.model, self.unit
        self.bases = {shape: self._base(shape) for shape in self.homes}
        for number, height in enumerate(self.heights):
            times, addresses = [], []
            for shape, homes in self.homes.items():
                if (here := homes.get(number)) is None:
                    continue
                base = self.bases[shape]
                model.add(base + shape.size // unit <= height).only_enforce_if(here)
                for lower, upper, start, stop in shape.pieces:
                    interval = model.new_optional_fixed_size_interval_var
                    times.append(interval(lower, upper - lower, here, ""))
                    addresses.append(
                        interval(base + start // unit, (stop - start) // unit, here, "")
                    )
            model.add_no_overlap_2d(times, addresses)

    def _base(self, shape: Shape) -> cp_model.LinearExprT:
        if shape.pin is not None:
            return shape.pin // self.unit
        stride = max(1, shape.alignment // self.unit)
        strides = self.model.new_int_var(0, self.most // stride, "")
        return stride * strides + shape.residue // self.unit

    def solve(self, work: float, clock: Clock, linear: bool) -> Solution:
        solver = cp_model.CpSolver()
        # One worker, so that the answer repeats.
        solver.parameters.num_workers = 1
        solver.parameters.max_time_in_seconds = max(0.0, clock.left())
        solver.parameters.linearization_level = int(linear)
        solver.parameters.catch_sigint_signal = False
        if work < inf:
            solver.parameters.max_deterministic_time = work
        status = _solve_interruptibly(solver, self.model, clock)
        if status == cp_model.INFEASIBLE:
            return Solution(None, self.totals.stop)
        if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            return Solution(None, self.totals.start)
        layout: Layout = [{} for _ in self.heights]
        for shape, homes in self.homes.items():
            number = next(number for number, here in homes.items() if solver.value(here))
            layout[number][shape] = solver.value(self.bases[shape]) * self.unit
        if status == cp_model.OPTIMAL:
            return Solution(layout, solver.value(sum(self.heights)) * self.unit)
        # The bound comes as a float, which may have been rounded up.
        bound = ceil(solver.best_objective_bound * (1 - 1e-12)) * self.unit
        return Solution(layout, max(bound, self.totals.start))


def _solve_interruptibly(
    solver: cp_model.CpSolver, model: cp_model.CpModel, clock: Clock
) -> "cp_model.CpSolverStatus":
    """Solve in another thread, as Python sees Ctrl-C only while this one runs Python."""
    with ThreadPoolExecutor(1) as pool:
        solving = pool.submit(solver.solve, model)
        try:
            while wait([solving], timeout=0.1).not_done and not clock.expired():
                pass
        finally:
            while not solving.done():
                solver.stop_search()
                wait([solving], timeout=0.01)
        return solving.result()
