"""The size of a schedule's own function, estimated from its program where it cannot be compiled."""

import math
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from allocator.program import Affine, Program
from allocator.program.streams import Transfer
from allocator.program.tree import Call, Loop, Node, Place, When
from dilithium_lab.engine import targets
from dilithium_lab.engine.c.library import Dialect
from dilithium_lab.engine.c.twins import parameters


class Weights(NamedTuple):
    """About the bytes of code for each part of a schedule, by least squares on GCC's output.

    A factor, measured for each operation and toolchain, scales them.
    """

    call: float
    kernel: float
    """For each different one, since like calls can share their code."""
    callback: float
    elements: float
    """For a call that is repeated for each element of an array."""
    argument: float
    number: float
    """For an argument that is not an address."""
    address_term: float
    arena_term: float
    odd_term: float
    """For a term of an address whose factor is not a power of two."""
    product: float
    """For each different multiple of a counter."""
    loop: float
    inner_loop: float
    two_turns: float
    """For a loop that short, which the compiler may unroll."""
    condition: float
    margin: float
    """The share by which a function can exceed its estimate: over three standard deviations."""


_THUMB2 = Weights(5.7, 2.4, 16.1, 10.8, 1.8, 2, 2.2, 4.5, 2.3, 0, 10.2, 6.2, 8.4, 5.3, 0.11)
_THUMB1 = Weights(7.5, 5.1, 15.7, 17.7, 1.4, 3.5, 2.2, 7.3, 1.6, 0, 7.7, 9.1, 8, 3.7, 0.12)
_RV32 = Weights(5.3, 5.2, 19.1, 15.4, 1.8, 2.5, 6.7, 0, 3, 0, 11.7, 0, 5.1, 10.6, 0.10)
_COUNTERS_ON_THE_STACK = Weights(
    7.5, 0, 15, 40, 3.5, 0.5, 0, 4.5, 5.5, 11, 29.5, 6.5, 4.5, 27.5, 0.15
)


def weights_for(dialect: Dialect) -> Weights:
    """The small forms keep their counters in registers, so there the core matters more."""
    if not dialect.forms:
        return _COUNTERS_ON_THE_STACK
    core = targets.core(dialect.target)
    return _RV32 if core.riscv else _THUMB1 if core.thumb1 else _THUMB2


def schedule_weight(program: Program, dialect: Dialect) -> float:
    weights = weights_for(dialect)
    once = weights.kernel * len({call.kernel for call in program.calls})
    once += weights.product * len({each for call in program.calls for each in _products(call)})
    return once + math.fsum(_weights_of(program.body, weights, in_loop=False))


def _weights_of(body: Sequence[Node], weights: Weights, *, in_loop: bool) -> Iterator[float]:
    for node in body:
        if isinstance(node, Call):
            yield _call_weight(node, weights)
        elif isinstance(node, Loop):
            turns = node.counter.stop - node.counter.start
            if turns > 1:
                yield weights.loop + weights.inner_loop * in_loop + weights.two_turns * (turns == 2)
            yield from _weights_of(node.body, weights, in_loop=in_loop or turns > 1)
        elif isinstance(node, When):
            yield weights.condition
            branches = [*node.body, *(node.otherwise.body if node.otherwise else ())]
            yield from _weights_of(branches, weights, in_loop=in_loop)


def _call_weight(call: Call, weights: Weights) -> float:
    total = weights.call + weights.elements * (call.elements > 1)
    total += weights.callback * isinstance(call.kernel, Transfer)
    for value in (call.arguments[name] for name in parameters(call.kernel)):
        total += weights.argument
        if isinstance(value, Affine):
            total += weights.number
            continue
        term = weights.address_term + weights.arena_term * (value.variable.place is Place.ARENA)
        for _, factor in value.offset.terms:
            total += term + weights.odd_term * bool(factor & (factor - 1))
    return total


def _products(call: Call) -> Iterator[Hashable]:
    for value in (call.arguments[name] for name in parameters(call.kernel)):
        if isinstance(value, Affine):
            yield from (term for term in value.terms if term[1] != 1)
        else:
            yield from value.offset.terms
