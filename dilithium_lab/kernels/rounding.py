"""Kernels that split coefficients into high and low parts, and that make and use hints."""

import numpy as np

from allocator.program import (
    Bytes,
    Constant,
    Index,
    InPlace,
    Reads,
    Returns,
    Updates,
    Writes,
    kernel,
)
from dilithium_lab.kernels.arithmetic import window_of
from dilithium_lab.kernels.formats import SHAKE, Coefficients, Integers, Low, Packed
from dilithium_lab.kernels.hashing import Sponge
from dilithium_lab.kernels.libraries import ROUNDING
from dilithium_lab.spec import rounding
from dilithium_lab.spec.packing import hint_bit_unpack, w1_encode
from dilithium_lab.spec.parameters import N, Parameters
from dilithium_lab.spec.ring import Poly


@ROUNDING.twin
@kernel(
    "{t1}, {t0} ← Power2Round({t} + {s2})",
    t1=Writes(Packed),
    t0=Writes(Packed),
    t=Reads(Coefficients),
    s2=Reads(Packed),
    d=Constant(),
)
def power2round(t: Poly, s2: Poly, d: int) -> tuple[Poly, Poly]:
    t1, t0 = rounding.power2round(t + s2, d)
    return -t1, t0


@ROUNDING.twin
@kernel(
    "{state} absorbs HighBits({w})",
    state=Updates(SHAKE),
    w=Reads(Coefficients),
    p=Constant("gamma2", "w1_bits"),
)
def absorb_high(state: Sponge, w: Poly, p: Parameters) -> Sponge:
    return Sponge(state.absorbed + w1_encode(p, rounding.high_bits(w, p.gamma2)))


@ROUNDING.twin
@kernel(
    "HighBits({w})",
    w=Reads(Coefficients),
    p=Constant("gamma2", "w1_bits"),
    result=Returns(lambda a: Bytes(N * a.p.w1_bits // 8)),
)
def pack_high(w: Poly, p: Parameters) -> bytes:
    return w1_encode(p, rounding.high_bits(w, p.gamma2))


@ROUNDING.twin
@kernel(
    "LowBits({w})",
    w=Reads(Coefficients, lambda a: a.low.size <= a.w.size),
    low=Constant("bits"),
    gamma2=Constant(),
    result=InPlace("w", lambda a: a.low),
)
def low_bits(w: Poly, low: Low, gamma2: int) -> Poly:
    return _low_parts(w, gamma2)


@ROUNDING.twin
@kernel("{w0} ← LowBits({w})", w0=Writes(Low), w=Reads(Coefficients), gamma2=Constant())
def store_low_bits(w: Poly, gamma2: int) -> Poly:
    return _low_parts(w, gamma2)


def _low_parts(w: Poly, gamma2: int) -> Poly:
    w1, w0 = rounding.decompose(w, gamma2)
    return np.stack([w0, w1 != 0])


@ROUNDING.twin
@kernel("{r} −= {product}", r=Updates(Low), product=Reads(Integers), index=Index())
def subtract_from_low(r: Poly, product: Poly, index: int) -> Poly:
    r[0, window_of(index, len(product))] -= product
    return r


@ROUNDING.twin
@kernel("‖{r}‖ < {bound}", check=True, r=Reads(Low), bound=Constant())
def low_norm_below(r: Poly, bound: int) -> bool:
    return bool(abs(r[0]).max() < bound)


@ROUNDING.twin
@kernel(
    "{h} has room for MakeHint({r} + {product})",
    check=True,
    h=Updates(Bytes),
    r=Reads(Low),
    product=Reads(Integers),
    row=Index(),
    index=Index(),
    p=Constant("gamma2", "omega"),
)
def add_hints(
    h: bytes, r: Poly, product: Poly, row: int, index: int, p: Parameters
) -> tuple[bool, bytes]:
    """Insert one window's hints into HintBitPack's bytes, which start as zeros.

    Rows may come in any order, and a row's windows in rising order. If the hints are too many,
    what h then holds is of no account.
    """
    window = window_of(index, len(product))
    e, high_is_not_zero = r[0, window] + product, r[1, window] == 1
    hints = (abs(e) > p.gamma2) | ((e == -p.gamma2) & high_is_not_zero)
    new = bytes((window.start + np.flatnonzero(hints)).tolist())
    totals = list(h[p.omega :])
    if totals[-1] + len(new) > p.omega:
        return False, h
    positions = h[: totals[row]] + new + h[totals[row] : p.omega - len(new)]
    return True, positions + bytes(totals[:row] + [total + len(new) for total in totals[row:]])


@ROUNDING.twin
@kernel("{h} is well formed", check=True, h=Reads(Bytes), p=Constant("omega"))
def hints_are_well_formed(h: bytes, p: Parameters) -> bool:
    return hint_bit_unpack(p, h) is not None


@ROUNDING.twin
@kernel(
    "{state} absorbs UseHint({h}, {w})",
    state=Updates(SHAKE),
    w=Reads(Coefficients),
    h=Reads(Bytes),
    row=Index(),
    p=Constant("gamma2", "w1_bits", "omega"),
)
def absorb_hinted(state: Sponge, w: Poly, h: bytes, row: int, p: Parameters) -> Sponge:
    """For public data, and hints that are well formed."""
    totals = [0, *h[p.omega :]]
    hints = np.zeros(N, np.int64)
    hints[list(h[totals[row] : totals[row + 1]])] = 1
    return Sponge(state.absorbed + w1_encode(p, rounding.use_hint(hints, w, p.gamma2)))
