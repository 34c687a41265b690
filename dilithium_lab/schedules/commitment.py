"""The commitment w = A·y: its high bits go into c̃, and the low bits of some rows are kept."""

from typing import NamedTuple

from allocator.program import Affine, Array, Bytes, Ref, declare, format_of, loop, named, view
from dilithium_lab.kernels import formats
from dilithium_lab.kernels.hashing import absorb, finish_commitment, start_hash
from dilithium_lab.kernels.rounding import absorb_high, low_bits, pack_high, store_low_bits
from dilithium_lab.schedules.matrix import Matrix, Vector, groups
from dilithium_lab.schedules.options import Options
from dilithium_lab.spec.parameters import N, Parameters


class Rows(NamedTuple):
    """The low parts of `size` rows of w, from row `first`."""

    w0: Ref
    first: Affine
    size: int


class _HashedAtOnce:
    """H(mu ‖ w1), whose state lives while the rows are computed."""

    def __init__(self, p: Parameters, mu: Ref, *, single_group: bool) -> None:
        self._p, self._mu = p, mu
        # One group of rows can be computed before the state is needed.
        self._state = None if single_group else self._start()

    def add(self, w: Ref, first: Affine, count: int) -> None:
        self._state = self._start() if self._state is None else self._state
        with loop(count) as i:
            absorb_high(self._state, w[i], self._p)

    def finish(self) -> Ref:
        return finish_commitment(self._state, self._p)

    def _start(self) -> Ref:
        return named("transcript", start_hash(self._mu))


class _ParkedInSignature:
    """w1 waits in the signature buffer, and is hashed after the last row."""

    def __init__(self, p: Parameters, mu: Ref, z: Ref) -> None:
        self._p, self._mu = p, mu
        self._w1 = view(z, Array(Bytes(N * p.w1_bits // 8), p.k))

    def add(self, w: Ref, first: Affine, count: int) -> None:
        with loop(count) as i:
            self._w1[first + i] = pack_high(w[i], self._p)

    def finish(self) -> Ref:
        state = named("transcript", start_hash(self._mu))
        absorb(state, view(self._w1, Bytes(format_of(self._w1).size)))
        return finish_commitment(state, self._p)


class Commitment:
    """The rows of w for one mask."""

    def __init__(self, p: Parameters, options: Options, matrix: Matrix, y: Vector) -> None:
        self._p, self._options, self._matrix, self._y = p, options, matrix, y
        compact = options.w0 == "compact" or options.w_bits == 23
        self._low = formats.compact_low(p) if compact else formats.Low(options.w_bits)

    def commit(self, mu: Ref, sig: Ref) -> list[Rows]:
        """Compute all rows, write c̃ into the signature, and return the rows that are kept.

        The last rows are the kept ones, so that the others can use their memory first. The very
        last group stays where it was accumulated.
        """
        p, size, keep = self._p, self._options.rows, self._options.keep
        held = min(size, keep)
        stored, first_kept = keep - held, p.k - keep
        transcript = self._transcript(mu, sig)
        kept = []

        def commit_to(first: Affine, count: int) -> Ref:
            w = self._rows_of_w(first, count)
            transcript.add(w, first, count)
            return w

        for first, count in groups(0, first_kept, size):
            commit_to(first, count)
        if stored:
            w0 = named("w0", declare(Array(self._low, stored)))
            for first, count in groups(first_kept, first_kept + stored, size):
                w = commit_to(first, count)
                with loop(count) as i:
                    store_low_bits(w0[first - first_kept + i], w[i], p.gamma2)
            kept.append(Rows(w0, Affine(first_kept), stored))
        if held:
            first = Affine(p.k - held)
            kept.append(self._low_bits(commit_to(first, held), first, held))
        sig.c_tilde = transcript.finish()
        return kept

    def recompute(self, first: Affine, count: int) -> Rows:
        return self._low_bits(self._rows_of_w(first, count), first, count)

    def _transcript(self, mu: Ref, sig: Ref) -> _HashedAtOnce | _ParkedInSignature:
        p, o = self._p, self._options
        if o.w1 == "signature":
            return _ParkedInSignature(p, mu, sig.z)
        return _HashedAtOnce(p, mu, single_group=min(o.rows, o.keep or p.k) == p.k)

    def _rows_of_w(self, first: Affine, count: int) -> Ref:
        return self._matrix.inverse(self._matrix.times(self._y, first, count, "w"), "w")

    def _low_bits(self, w: Ref, first: Affine, count: int) -> Rows:
        return Rows(named("w0", low_bits(w, self._low, self._p.gamma2)), first, count)
