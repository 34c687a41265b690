"""Kernels that have nothing to do with cryptography."""

import numpy as np

from allocator import allocate
from allocator.program import (
    Constant,
    Index,
    InPlace,
    Reads,
    Returns,
    Scratch,
    Updates,
    Words,
    Writes,
    kernel,
    lifetimes,
    record,
)

NARROW, WIDE = Words("int16", 8), Words("int32", 8)


@kernel("{n}s", n=Index(), result=Returns(NARROW))
def fill(n):
    return np.full(8, n)


@kernel("{a} + {b}", a=Reads(NARROW), b=Reads(NARROW), work=Scratch(WIDE), result=Returns(NARROW))
def plus(a, b):
    return a + b


@kernel("{total} += {a}", total=Updates(NARROW), a=Reads(NARROW))
def accumulate(total, a):
    return total + a


@kernel("widen {a}", a=Reads(NARROW), result=InPlace("a", WIDE, share_end=True))
def widen(a):
    return a


@kernel("shrink {a}", a=Reads(WIDE), result=InPlace("a", NARROW))
def shrink(a):
    return a


@kernel("{out} ← {a}", out=Writes(Words), a=Reads(Words))
def store(a):
    return a


@kernel("{a} ≥ {least}", check=True, a=Reads(NARROW), least=Constant())
def at_least(a, least):
    return a[0] >= least


def planned(schedule):
    program = record(schedule)
    return program, allocate(lifetimes(program))


def values(run, storage=NARROW):
    return storage.decode(run.outputs["out"]).tolist()
