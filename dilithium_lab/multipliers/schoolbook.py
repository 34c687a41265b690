"""Schoolbook products in a 32-bit accumulator, with f unpacked as it is needed."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from allocator.program import Affine, Constant, Index, Reads, Ref, Returns, kernel, loop
from dilithium_lab.engine.c.library import Library
from dilithium_lab.kernels.arithmetic import window_of
from dilithium_lab.kernels.formats import POLY, Integers, Packed, Sparse
from dilithium_lab.kernels.small import SMALL
from dilithium_lab.multipliers.base import Multiplier, Operands, Words
from dilithium_lab.multipliers.products import PRODUCTS, Product
from dilithium_lab.spec.parameters import N

# Eight packed coefficients fill a whole number of bytes at any width, so they unpack together.
_UNPACK_BYTES = 8 * 4
_C = Library.beside(__file__, PRODUCTS)
Library(Path(__file__).with_name("small_schoolbook.c"), SMALL, _C).overlay("kernels", _C)


@_C.twin
@kernel("{c} · {f}", c=Reads(Sparse), f=Reads(Packed), operands=Constant(), result=Returns(POLY))
def schoolbook(c: Words, f: Words, operands: Operands) -> Words:
    """f is unpacked a few coefficients at a time, and added at each position of c."""
    return SparseSchoolbook().multiply(c, f, operands)


@_C.twin
@kernel(
    "window {index} of {c} · {f}",
    c=Reads(Sparse),
    f=Reads(Packed),
    index=Index(),
    count=Constant(),
    operands=Constant(),
    result=Returns(lambda a: Integers(32, a.count)),
)
def schoolbook_window(c: Words, f: Words, index: int, count: int, operands: Operands) -> Words:
    """Each term of c unpacks the stretch of f that lands in the window."""
    return SparseSchoolbook().multiply(c, f, operands)[window_of(index, count)]


class _SchoolbookProduct(Product):
    windows = True

    @classmethod
    def has_c(cls, method: Multiplier) -> bool:
        return True

    def multiply(self, c: Ref, f: Ref, window: int) -> Iterator[tuple[Ref, Affine]]:
        if window == N:
            yield schoolbook(c, f, self.operands), Affine()
            return
        with loop(N // window, name="n") as n:
            yield schoolbook_window(c, f, n, window, self.operands), n


class SparseSchoolbook(Multiplier):
    """For each term of c, add or subtract a rotation of f. Nothing is multiplied."""

    name = "schoolbook"
    product = _SchoolbookProduct

    def check(self, operands: Operands) -> None:
        self.require_room("2^32", 2**32, operands)

    def multiply(self, c: Words, f: Words, operands: Operands) -> Words:
        self.check(operands)
        c, f = operands.challenge(c), operands.operand(f)
        wrapped = np.concatenate([-f, f]).astype(np.int32)
        total = np.zeros(N, dtype=np.int32)
        for position in np.flatnonzero(c).tolist():
            accumulate = np.add if c[position] > 0 else np.subtract
            accumulate(total, wrapped[N - position : 2 * N - position], out=total)
        return total.astype(np.int64)

    def working_bytes(self, operands: Operands) -> int:
        return _UNPACK_BYTES

    def operations(self, operands: Operands) -> dict[str, int]:
        return {"multiplications": 0, "additions": operands.tau * N, "reductions": 0}


class DenseSchoolbook(Multiplier):
    """Multiply every pair of coefficients, with c spread out over 256 signed bytes."""

    name = "schoolbook-dense"

    def check(self, operands: Operands) -> None:
        self.require_room("2^32", 2**32, operands)

    def multiply(self, c: Words, f: Words, operands: Operands) -> Words:
        self.check(operands)
        c, f = operands.challenge(c), operands.operand(f)
        wrapped = np.concatenate([-f[1:], f]).astype(np.int32)
        return np.convolve(wrapped, c.astype(np.int8), "valid").astype(np.int64)

    def working_bytes(self, operands: Operands) -> int:
        return N + _UNPACK_BYTES

    def operations(self, operands: Operands) -> dict[str, int]:
        return {"multiplications": N * N, "additions": N * N, "reductions": 0}
