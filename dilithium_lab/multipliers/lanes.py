"""Sparse additions with several coefficients in each 32-bit word."""

import numpy as np

from allocator.errors import InputError
from dilithium_lab.multipliers.base import Multiplier, Operands, Words
from dilithium_lab.spec.parameters import N


class Lanes(Multiplier):
    """Add four 8-bit or two 16-bit lanes at once; for a large bound, one 16-bit entry to a word.

    The table holds bound + f[i] in 256 unsigned entries. Where a word has several lanes, one more
    word follows with bound - f[0], bound - f[1], ..., so that a load may straddle the wrap. A
    negative term adds 2·bound - entry. No lane is ever negative or above 2·tau·bound, so no carry
    crosses between lanes, and plain 32-bit additions serve. The bias comes off at the end.
    """

    name = "lanes"

    def lane_bytes(self, operands: Operands) -> int:
        """The narrowest of 1, 2 and 4 bytes that holds a biased sum."""
        return next((size for size in (1, 2) if 2 * operands.product_bound < 256**size), 4)

    def entry_bytes(self, operands: Operands) -> int:
        """The size of a table entry."""
        return min(2, self.lane_bytes(operands))

    def check(self, operands: Operands) -> None:
        if 2 * operands.bound >= 2**16:
            raise InputError(
                f"{self.name} cannot be exact here: it needs 2^16 > 2·bound, but "
                f"65536 <= 2·{operands.bound}; choose schoolbook or kronecker"
            )

    def multiply(self, c: Words, f: Words, operands: Operands) -> Words:
        self.check(operands)
        c, f = operands.challenge(c), operands.operand(f)
        lane_bytes = self.lane_bytes(operands)
        lanes, lane = 4 // lane_bytes, f"<u{lane_bytes}"
        table = operands.bound + np.concatenate([f, -f[: lanes - 1]])
        entries = table.astype(f"<u{self.entry_bytes(operands)}")
        word_at = entries[np.arange(N)[:, None] + np.arange(lanes)].astype(lane).view("<u4").ravel()
        twice_the_bias = np.full(lanes, 2 * operands.bound, dtype=lane).view("<u4")

        positions = np.flatnonzero(c)[:, None]
        starts = np.arange(0, N, lanes) - positions
        words = word_at[starts % N]
        negative = (starts < 0) != (c[positions] < 0)
        sums = np.where(negative, twice_the_bias - words, words).sum(axis=0, dtype=np.uint32)
        biased: Words = sums.astype("<u4").view(lane).astype(np.int64)
        return biased - len(positions) * operands.bound

    def working_bytes(self, operands: Operands) -> int:
        straddle = 4 if self.lane_bytes(operands) < 4 else 0
        return N * self.entry_bytes(operands) + straddle

    def peak_bytes(self, operands: Operands) -> int:
        return N * self.lane_bytes(operands) + self.working_bytes(operands)

    def operations(self, operands: Operands) -> dict[str, int]:
        # A negative term can subtract its words, if the 2·bound of all such terms is added once.
        words = N * self.lane_bytes(operands) // 4
        additions = (operands.tau + 1) * words + 2 * N
        return {"multiplications": 0, "additions": additions, "reductions": 0}
