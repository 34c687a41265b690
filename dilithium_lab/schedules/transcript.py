"""The hash c̃ ← H(μ ‖ w1), which takes the rows of w one at a time."""

from collections.abc import Callable
from typing import Protocol

from allocator.program import Affine, Array, Bytes, Ref, format_of, named, view
from dilithium_lab.kernels.hashing import absorb, finish_commitment, start_hash
from dilithium_lab.kernels.rounding import absorb_high, pack_high
from dilithium_lab.spec.parameters import N, Parameters

Use = Callable[[Ref, Affine], None]
"""Records what is done with one row of w, given that row and its number."""


class Transcript(Protocol):
    def open(self) -> Use:
        """Call it before a loop over rows, and give each of them to its result."""

    def finish(self) -> Ref: ...


class HashedAtOnce:
    """The hash state lives while the rows are computed."""

    def __init__(self, p: Parameters, mu: Ref, *, single_group: bool) -> None:
        self._p, self._mu = p, mu
        self._state: Ref | None = None
        # One group of rows can be computed before the state is needed.
        if not single_group:
            self.open()

    def open(self) -> Use:
        if self._state is None:
            self._state = named("transcript", start_hash(self._mu))
        return self._add

    def finish(self) -> Ref:
        return finish_commitment(self._state, self._p)

    def _add(self, w: Ref, row: Affine) -> None:
        absorb_high(self._state, w, self._p)


class ParkedInSignature:
    """w1 waits in the signature buffer, and is hashed after the last row."""

    def __init__(self, p: Parameters, mu: Ref, z: Ref) -> None:
        self._p, self._mu = p, mu
        self._w1 = view(z, Array(Bytes(N * p.w1_bits // 8), p.k))

    def open(self) -> Use:
        return self._add

    def finish(self) -> Ref:
        state = named("transcript", start_hash(self._mu))
        absorb(state, view(self._w1, Bytes(format_of(self._w1).size)))
        return finish_commitment(state, self._p)

    def _add(self, w: Ref, row: Affine) -> None:
        self._w1[row] = pack_high(w, self._p)
