"""The flash of a linked image: the union of what its operations need, and the C around them.

Kernels, routines and tables are measured, so only two things are estimated, each with a margin: the
function of a schedule, unless that was measured too, and the bytes that a function gains or loses
by where it is placed.
"""

import math
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from allocator.program import Program
from allocator.program.tree import Call, Place
from dilithium_lab.engine.c.library import Dialect
from dilithium_lab.engine.costs.schedules import schedule_weight, weights_for
from dilithium_lab.engine.costs.store import Glue, KernelCost, Surroundings
from dilithium_lab.engine.export.frames import is_frugal
from dilithium_lab.engine.task import Task

# Padding between functions, and calls that are longer than they were when they were measured. A
# call is short only if its callee lies near, so there are more of those in a larger image.
_PLACEMENT_BYTES, _PLACEMENT_SHARE = 12, 0.004
# An entry point beside those of other operations passes a status, and has a wider table.
_MIXED_BYTES = 8
_SELECTOR_BYTES, _SELECTED_BYTES = 40, 7
# To tell its frame, a function gains a test. To ask for it, its operation or caller gains a call.
_TELLING_BYTES, _ASKING_BYTES, _FINISHING_BYTES = 14, 19, 64


class Footprint(NamedTuple):
    """What one operation of one set puts in an image."""

    task: Task
    kernels: Mapping[Hashable, int]
    symbols: Mapping[str, int]
    """The routines and tables that it needs, by name."""
    around: Surroundings
    own_bytes: int
    """Its entry points, and any precomputed material."""
    schedule_bytes: float
    margin_bytes: float
    """By how much the schedule's function may be larger than that."""
    frugal: bool

    def with_schedule(self, size: float) -> "Footprint":
        """If the schedule's function has just this size."""
        return self._replace(schedule_bytes=size, margin_bytes=0)


def footprint(
    task: Task,
    program: Program,
    costs: Mapping[Call, KernelCost],
    glue: Glue,
    around: Surroundings,
    dialect: Dialect,
) -> Footprint:
    kernels: dict[Hashable, int] = {}
    symbols: dict[str, int] = {}
    for call, cost in costs.items():
        if (
            key := (call.kernel.name, cost.name, cost.instructions)
        ) not in kernels and cost.flash_bytes:
            kernels[key] = cost.flash_bytes
            symbols.update(cost.symbols)
    kept = sum(v.format.size for v in program.variables if v.place is Place.FLASH)
    schedule = glue.schedule_factor * schedule_weight(program, dialect)
    margin, frugal = weights_for(dialect).margin * schedule, is_frugal([program], dialect)
    own = glue.entry_bytes + kept
    return Footprint(task, kernels, symbols, around, own, schedule, margin, frugal)


def image_bytes(parts: Sequence[Footprint]) -> int:
    """An upper estimate of the image that has all these operations."""
    shared: dict[Hashable, int] = {}
    margins: dict[str, float] = defaultdict(float)
    for part in parts:
        for name, size in part.around.symbols.items():
            shared[name] = max(size, shared.get(name, 0))
        margins[part.task.operation.name] += part.margin_bytes
    for part in parts:
        shared.update(part.kernels)
        shared.update(part.symbols)
    step = parts[0].around.alignment
    code = sum(size + -size % step for size in shared.values())
    own = sum(part.own_bytes + _MIXED_BYTES * (len(margins) > 1) for part in parts)
    schedules = math.fsum(part.schedule_bytes for part in parts)
    # One operation's schedules are alike for all sets, and so err alike. Those of two do not.
    margin = math.hypot(*margins.values())
    rest = _PLACEMENT_BYTES + _PLACEMENT_SHARE * code
    rest += _selector_bytes(parts) + _asking_bytes(parts)
    return math.ceil(code + own + schedules + margin + rest)


def added_bytes(parts: Iterable[Footprint], shared: Container[Hashable]) -> float:
    """Roughly what these add to an image that has the `shared` kernels and symbols already."""
    total = 0.0
    for part in parts:
        sizes = chain(part.kernels.items(), part.symbols.items())
        total += sum(size for key, size in sizes if key not in shared)
        total += part.own_bytes + part.schedule_bytes
    return total


def _selector_bytes(parts: Sequence[Footprint]) -> int:
    """With several sets, a function fills in each one's sizes and entry points."""
    sizes = {part.task.p: part.around.sizes for part in parts}
    if len(sizes) == 1:
        return 0
    stores = sum(sizes.values()) + sum(part.around.entries for part in parts)
    return _SELECTOR_BYTES + _SELECTED_BYTES * stores


def _asking_bytes(parts: Sequence[Footprint]) -> int:
    """The code by which a call finds how deep its stack went, where the image has that."""
    if all(part.frugal for part in parts):
        return 0
    kernels = {key for part in parts for key in part.kernels}
    routines = {name for part in parts for name in part.symbols}
    asked = len(routines) + sum(len(part.kernels) for part in parts)
    finishing = _FINISHING_BYTES * sum(part.frugal for part in parts)
    return _TELLING_BYTES * (len(kernels) + len(routines)) + _ASKING_BYTES * asked + finishing
