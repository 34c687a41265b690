"""Sparse additions with several coefficients in each 32-bit word."""

from collections.abc import Iterator

import numpy as np

from allocator.errors import InputError
from allocator.program import Affine, Constant, Format, Index, Reads, Ref, Returns, kernel, loop
from dilithium_lab.engine.c.library import Library
from dilithium_lab.kernels.arithmetic import window_of
from dilithium_lab.kernels.formats import Integers, Packed, Sparse
from dilithium_lab.multipliers.base import Multiplier, Operands, Words
from dilithium_lab.multipliers.products import PRODUCTS, Product
from dilithium_lab.spec.parameters import N

_C = Library.beside(__file__, PRODUCTS)


class LaneTable(Format):
    """bound + f[n] for each n, then bound - f[n] for 32 bytes, so that loads can pass the wrap.

    Entries take one byte while 16 of them can be summed in one, and otherwise two.
    """

    OVERLAP_BYTES = 32

    def __init__(self, bound: int) -> None:
        self.bound = bound
        self.bits = bits = 8 if 16 * 2 * bound < 256 else 16
        self._dtype = f"<u{bits // 8}"
        self._overlap = 8 * self.OVERLAP_BYTES // bits
        size = N * bits // 8 + self.OVERLAP_BYTES
        name = f"{bits}-bit lanes around {bound}"
        super().__init__(name, size, 4, f"uint{bits}_t", (bits, bound))

    def encode(self, value: Words) -> bytes:
        entries = self.bound + np.concatenate([value, -value[: self._overlap]])
        return entries.astype(self._dtype).tobytes()

    def decode(self, data: bytes) -> Words:
        return np.frombuffer(data, self._dtype)[:N].astype(np.int64) - self.bound


@_C.twin
@kernel("lanes of {f}", f=Reads(Packed), result=Returns(lambda a: LaneTable(a.f.bound)))
def lane_table(f: Words) -> Words:
    return f


@_C.twin
@kernel(
    "window {index} of {c} · {f}",
    c=Reads(Sparse),
    f=Reads(LaneTable),
    index=Index(),
    count=Constant(),
    operands=Constant(),
    result=Returns(lambda a: Integers(2 * a.f.bits, a.count)),
)
def lanes_window(c: Words, f: Words, index: int, count: int, operands: Operands) -> Words:
    """Whole words of the table are added, and the lanes are emptied before they can carry."""
    return Lanes().multiply(c, f, operands)[window_of(index, count)]


class _LanesProduct(Product):
    prepared = "lanes"
    windows = True

    @classmethod
    def has_c(cls, method: Multiplier) -> bool:
        return True

    def form(self, packing: Packed) -> Format:
        return LaneTable(packing.bound)

    def prepare(self, f: Ref) -> Ref:
        return lane_table(f)

    def multiply(self, c: Ref, f: Ref, window: int) -> Iterator[tuple[Ref, Affine]]:
        with loop(N // window, name="n") as n:
            yield lanes_window(c, f, n, window, self.operands), n


class Lanes(Multiplier):
    """Add four 8-bit or two 16-bit lanes at once; for a large bound, one 16-bit entry to a word.

    The table holds bound + f[i] in 256 unsigned entries. Where a word has several lanes, one more
    word follows with bound - f[0], bound - f[1], ..., so that a load may straddle the wrap. A
    negative term adds 2·bound - entry. No lane is ever negative or above 2·tau·bound, so no carry
    crosses between lanes, and plain 32-bit additions serve. The bias comes off at the end.
    """

    name = "lanes"
    product = _LanesProduct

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
