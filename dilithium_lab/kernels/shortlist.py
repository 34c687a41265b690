"""The short list: the few coefficients of w0 that lie near enough to ±γ2 to fail the check on r0.

Their positions and their number are secret, so no branch or address depends on them.
"""

import numpy as np

from allocator.program import Constant, Format, Index, Reads, Scratch, Updates, Words, kernel
from dilithium_lab.engine.c.library import Library
from dilithium_lab.kernels.formats import Coefficients, Integers
from dilithium_lab.kernels.libraries import ROUNDING
from dilithium_lab.spec import rounding
from dilithium_lab.spec.packing import simple_bit_pack, simple_bit_unpack
from dilithium_lab.spec.parameters import N, Parameters
from dilithium_lab.spec.ring import Poly

_C = Library.beside(__file__, ROUNDING)

BLOCK = 32
"""So many coefficients are sorted into the list at a time, and no list is longer."""
_SIGN, _POSITION, _FAILED = 10, 11, 23


class NearList(Format):
    """Fields of 24 bits: a heading, and then `length` entries, of which the unused are 0.

    The heading counts the coefficients that were near, and its top bit says that one has failed.
    An entry has its depth in bits 0 to 9, its sign in bit 10, and above that its position in w.
    The depth is 1 for the least |w0| that c·s2 can push to γ2 − β.
    """

    # Few lists of numbers are a short list.
    drawn = False

    def __init__(self, length: int) -> None:
        super().__init__(f"list of {length} coefficients", 3 + 3 * length, constants=(length,))
        self.length = length

    def encode(self, value: Poly) -> bytes:
        fields = np.concatenate([value, np.zeros(-len(value) % 8, np.int64)])
        return simple_bit_pack(fields, 24)[: self.size]

    def decode(self, data: bytes) -> Poly:
        return simple_bit_unpack(data, 24)


@_C.twin
@kernel(
    "{near} notes LowBits({w}) near ±γ₂",
    near=Updates(NearList),
    w=Reads(Coefficients),
    row=Index(),
    p=Constant("gamma2", "beta", "tau", "eta"),
    work=Scratch(Words("uint32", BLOCK)),
)
def note_near(near: Poly, w: Poly, row: int, p: Parameters) -> Poly:
    """A block for which there is no room is left out, and so are all after it."""
    w0 = rounding.decompose(w, p.gamma2)[1]
    depth = abs(w0) - (p.gamma2 - p.beta - p.tau * p.eta) + 1
    entries = (row * N + np.arange(N)) << _POSITION | (w0 < 0) << _SIGN | depth
    for first in range(0, N, BLOCK):
        new = entries[first : first + BLOCK][depth[first : first + BLOCK] > 0]
        near[0] += len(new)
        if near[0] < len(near):
            near[near[0] - len(new) + 1 : near[0] + 1] = new
    return near


@_C.twin
@kernel(
    "{near} −= {product}",
    near=Updates(NearList),
    product=Reads(Integers),
    row=Index(),
    index=Index(),
    p=Constant("tau", "eta"),
)
def subtract_from_near(near: Poly, product: Poly, row: int, index: int, p: Parameters) -> Poly:
    """All that is kept of the differences is whether one of them is too large."""
    for entry in near[1:][near[1:] > 0]:
        offset = (entry >> _POSITION) - row * N - index * len(product)
        depth, sign = entry & (1 << _SIGN) - 1, 1 - 2 * (entry >> _SIGN & 1)
        if 0 <= offset < len(product) and depth - sign * product[offset] > p.tau * p.eta:
            near[0] |= 1 << _FAILED
    return near


@_C.twin
@kernel("‖{near}‖ < γ₂ − β", check=True, near=Reads(NearList))
def near_are_below(near: Poly) -> bool:
    return not near[0] >> _FAILED
