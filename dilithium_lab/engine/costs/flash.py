"""The flash of a linked image: the union of what its operations need, and the C around them.

Kernels, routines and tables are measured, so only two things are estimated, each with a margin: the
function of a schedule, and the bytes that a function gains or loses by where it is placed.
"""

import math
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from allocator.program import Affine, Program
from allocator.program.streams import Transfer
from allocator.program.tree import Call, Loop, Node, Place, When
from dilithium_lab.engine.c.library import Dialect
from dilithium_lab.engine.c.twins import parameters
from dilithium_lab.engine.costs.store import Glue, KernelCost, Surroundings
from dilithium_lab.engine.export.frames import is_frugal
from dilithium_lab.engine.task import Task


class _Weights(NamedTuple):
    """About the bytes of code for each part of a schedule, fitted on Thumb and RV32 together.

    A factor, measured for each operation and toolchain, scales them.
    """

    call: float
    buffer: float
    stacked_argument: float
    address_term: float
    index_term: float
    check: float
    callback: float
    elements: float
    loop: float
    inner_loop: float
    condition_term: float


_COUNTERS_IN_REGISTERS = _Weights(9, 5.5, 1, 8, 5.5, 6, 27, 22, 2, 11, 8)
_COUNTERS_ON_THE_STACK = _Weights(14, 0, 4.5, 18, 10, 0, 17, 42, 21, 0, 11)
_ARGUMENT_REGISTERS = 4
# Over three times the standard deviation of a schedule's size from its estimate.
_SCHEDULE_MARGIN = 0.14
# Padding between functions, and branches that are longer in one image than in another.
_PLACEMENT_BYTES = 12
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
    frugal: bool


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
    frugal = is_frugal([program], dialect)
    return Footprint(task, kernels, symbols, around, glue.entry_bytes + kept, schedule, frugal)


def schedule_weight(program: Program, dialect: Dialect) -> float:
    weights = _COUNTERS_IN_REGISTERS if dialect.forms else _COUNTERS_ON_THE_STACK
    return math.fsum(_weights_of(program.body, weights, 0))


def _weights_of(body: Sequence[Node], weights: _Weights, depth: int) -> Iterator[float]:
    for node in body:
        if isinstance(node, Call):
            yield _call_weight(node, weights)
        elif isinstance(node, Loop):
            if node.counter.stop - node.counter.start > 1:
                yield weights.loop + weights.inner_loop * (depth >= 2)
            yield from _weights_of(node.body, weights, depth + 1)
        elif isinstance(node, When):
            yield weights.condition_term * len(node.condition.index.terms)
            yield from _weights_of(node.body, weights, depth)
            yield from _weights_of(node.otherwise.body if node.otherwise else (), weights, depth)


def _call_weight(call: Call, weights: _Weights) -> float:
    names = parameters(call.kernel)
    total = weights.call + weights.stacked_argument * max(0, len(names) - _ARGUMENT_REGISTERS)
    total += weights.check * bool(call.reason) + weights.elements * (call.elements > 1)
    total += weights.callback * isinstance(call.kernel, Transfer)
    for value in (call.arguments[name] for name in names):
        if isinstance(value, Affine):
            total += weights.index_term * len(value.terms)
        else:
            total += weights.address_term * len(value.offset.terms)
            total += weights.buffer * (value.variable.place is not Place.ARENA)
    return total


def image_bytes(parts: Sequence[Footprint]) -> int:
    """An upper estimate of the image that has all these operations."""
    shared: dict[Hashable, int] = {}
    schedules: dict[str, float] = defaultdict(float)
    for part in parts:
        for name, size in part.around.symbols.items():
            shared[name] = max(size, shared.get(name, 0))
        schedules[part.task.operation.name] += part.schedule_bytes
    for part in parts:
        shared.update(part.kernels)
        shared.update(part.symbols)
    step = parts[0].around.alignment
    code = sum(size + -size % step for size in shared.values()) + _PLACEMENT_BYTES
    own = sum(part.own_bytes + _MIXED_BYTES * (len(schedules) > 1) for part in parts)
    # One operation's schedules are alike for all sets, and so err alike. Those of two do not.
    margin = _SCHEDULE_MARGIN * math.hypot(*schedules.values())
    rest = _selector_bytes(parts) + _asking_bytes(parts)
    return math.ceil(code + own + math.fsum(schedules.values()) + margin + rest)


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
