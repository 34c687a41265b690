"""Schoolbook products in a 32-bit accumulator, with f unpacked as it is needed."""

import numpy as np

from dilithium_lab.multipliers.base import Multiplier, Operands, Words
from dilithium_lab.spec.parameters import N

# Eight packed coefficients fill a whole number of bytes at any width, so they unpack together.
_UNPACK_BYTES = 8 * 4


class SparseSchoolbook(Multiplier):
    """For each term of c, add or subtract a rotation of f. Nothing is multiplied."""

    name = "schoolbook"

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
