"""What a call in the emulator gives back."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from allocator.errors import InputError

Trace = NDArray[np.uint32]
"""Rows of (kind, address of the instruction, value), in the order of execution."""

BRANCH, ADDRESS, OPERAND = range(3)


class Fault(InputError):
    """The emulated code crashed, overran a buffer, or never returned."""


class NoSuchInstruction(Fault):
    """The code has an instruction that the core or the emulator lacks, so the build is at fault."""


class Cost(NamedTuple):
    """Executed instructions and estimated cycles."""

    instructions: int
    cycles: int


class Call(NamedTuple):
    """One call of a watched function.

    `instructions`, `cycles` and `stack_bytes` include all that it called. The `own_` figures leave
    out the watched functions among those. `depth_bytes` is the stack in use when it was entered.
    """

    function: str
    instructions: int
    cycles: int
    own_instructions: int
    own_cycles: int
    stack_bytes: int
    depth_bytes: int


@dataclass(frozen=True)
class Run:
    """One call, from its first instruction to its return.

    `result` is the word returned, signed. `profile` has each function's own cost, dearest first.
    `calls` has the calls of watched functions, in the order in which they returned. `residue` is
    what was left on the stack.
    """

    result: int
    instructions: int
    cycles: int
    stack_bytes: int
    profile: dict[str, Cost] = field(repr=False)
    calls: tuple[Call, ...] = field(repr=False)
    residue: bytes = field(repr=False)
    trace: Trace | None = field(repr=False, compare=False)
