"""The four-lane rejection sampler and its FIFO, clock by clock (section 4.4, figure 13)."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from allocator.errors import InputError
from dilithium_lab.spec.parameters import N, Q

LANES = 4
SHAKE128_BITS = 1344
SHAKE256_BITS = 1088


@dataclass(frozen=True)
class Lane:
    """What one lane does with a candidate of `bits` bits, and the block that feeds it."""

    bits: int
    block_bits: int
    accept: Callable[[int], int | None]


def _below_q(candidate: int) -> int | None:
    candidate &= (1 << Q.bit_length()) - 1
    return candidate if candidate < Q else None


UNIFORM = Lane(24, SHAKE128_BITS, _below_q)
"""An entry of Â."""

BOUNDED = {
    2: Lane(4, SHAKE256_BITS, lambda v: (2 - v % 5) % Q if v < 15 else None),
    4: Lane(4, SHAKE256_BITS, lambda v: (4 - v) % Q if v < 9 else None),
}
"""A polynomial of s1 or s2, by η."""


@dataclass(frozen=True)
class SamplerRun:
    coefficients: list[int]
    words: list[int]
    """The input words that were taken, four candidates in each."""
    cycles: int
    """From the start of the first permutation until the last four coefficients are out."""
    fifo_peak: int


class RejectionSampler:
    """Four candidates in; four coefficients out, in the cycles in which the FIFO has as many."""

    def __init__(self, lane: Lane = UNIFORM) -> None:
        self.fifo_peak = 0
        self._lane = lane
        self._fifo: deque[int] = deque()

    def clock(self, word: int | None) -> list[int]:
        """One cycle. The result is empty while the valid signal is low."""
        ready = len(self._fifo) >= LANES
        leaving = [self._fifo.popleft() for _ in range(LANES)] if ready else []
        if word is not None:
            bits = self._lane.bits
            verdicts = (self._lane.accept(word >> bits * i & (1 << bits) - 1) for i in range(LANES))
            self._fifo.extend(value for value in verdicts if value is not None)
        self.fifo_peak = max(self.fifo_peak, len(self._fifo))
        return leaving


def run_sampler(stream: bytes, lane: Lane = UNIFORM, *, keccak_cycles: int = 12) -> SamplerRun:
    """Sample one polynomial from a SHAKE stream, which arrives a block at a time.

    The core starts its next permutation when it hands a block to its output register, and waits
    if that register is still being read when it has finished.
    """
    word_bytes = LANES * lane.bits // 8
    block_bytes = lane.block_bits // 8
    blocks = deque(stream[i : i + block_bytes] for i in range(0, len(stream), block_bytes))
    sampler = RejectionSampler(lane)
    register = b""
    words: list[int] = []
    coefficients: list[int] = []
    cycle, permuted_at = 0, keccak_cycles
    while len(coefficients) < N:
        if not register and blocks and cycle >= permuted_at:
            register, permuted_at = blocks.popleft(), cycle + keccak_cycles
        word = (
            int.from_bytes(register[:word_bytes], "little") if register[word_bytes - 1 :] else None
        )
        register = register[word_bytes:]
        leaving = sampler.clock(word)
        if word is not None:
            words.append(word)
        elif not blocks and not leaving:
            raise InputError(f"{len(stream)} bytes are too few for a polynomial; give more")
        coefficients += leaving
        cycle += 1
    return SamplerRun(coefficients, words, cycle, sampler.fifo_peak)
