"""The phases of signing, which `sign` puts in order. A schedule of your own can reorder them."""

from collections.abc import Callable, Iterator

from allocator.program import (
    Affine,
    Bytes,
    Kernel,
    Names,
    Ref,
    caller_input,
    caller_output,
    caller_writer,
    loop,
    named,
    require,
)
from dilithium_lab.kernels import formats
from dilithium_lab.kernels.arithmetic import norm_below
from dilithium_lab.kernels.hashing import derive_mask_seed, hash_message
from dilithium_lab.kernels.rounding import add_hints, low_norm_below, subtract_from_low
from dilithium_lab.schedules.challenge import Challenge
from dilithium_lab.schedules.commitment import Rows, commitment_kind
from dilithium_lab.schedules.keys import open_key
from dilithium_lab.schedules.mask import Mask
from dilithium_lab.schedules.options import Options
from dilithium_lab.schedules.output import LentOutput, Output, StreamedOutput
from dilithium_lab.schedules.streamed_options import is_streamed
from dilithium_lab.spec.parameters import N, Parameters
from dilithium_lab.tradeoffs.rejection import pass_rates


class Signer:
    """Making one declares the caller's buffers, opens the key, and computes μ, unless it is given.

    The line numbers below are those of FIPS 204, algorithm 7.
    """

    def __init__(self, v: Names, p: Parameters, options: Options) -> None:
        self.p, self.options = p, options
        streamed, signature = is_streamed(options), formats.signature(p, secret=True)
        self.sig = v.sig = caller_writer(signature) if streamed else caller_output(signature)
        if streamed:
            v.mu = caller_input(Bytes(p.mu_bytes))
        else:
            v.message = caller_input(formats.MESSAGE)
        v.rnd = caller_input(formats.RND, secret=True)
        self.key = open_key(v, p, options)
        self._output = self._open_output()
        if not streamed:
            v.mu = self._output.park("mu", hash_message(self.key.tr, v.message, p))
        self.mu = v.mu
        self._mask_seed = self._seed_source(v.rnd)
        kind = commitment_kind(options)
        self._commitment = kind(p, options, self.key.matrix, self.mu, self._output)
        self._rates = pass_rates(p)

    def expand_mask(self, attempt: Affine) -> Mask:
        """Line 11: y ← ExpandMask(ρ″, κ)."""
        return Mask(self.p, self.options, self._mask_seed, attempt, self.sig.z)

    def commit(self, y: Mask) -> list[Rows]:
        """Lines 12 to 15: w ← A·y, and c̃ ← H(μ ‖ w1). It returns the rows of w0 that are kept."""
        return self._commitment.commit(y)

    def sample_challenge(self) -> Challenge:
        """Line 16: c ← SampleInBall(c̃)."""
        return Challenge(self.p, self.options, self._output.c_tilde)

    def check_z(self, c: Challenge, y: Mask) -> None:
        """Lines 20 and 23: z ← y + c·s1, which must be below γ1 − β."""
        y_is_needed = self._commitment.dropped > 0
        y.check_response(c, self.key.s1, self._rates.z, y_is_needed=y_is_needed)

    def check_r0(self, c: Challenge, rows: list[Rows], below: Kernel = low_norm_below) -> None:
        """Lines 21 and 23: w0 ← w0 − c·s2, which must be below γ2 − β. `below` is the check."""
        p, s2 = self.p, self.key.s2
        for w0, first, size in rows:
            c.prepare(s2)
            with loop(size) as i:
                for cs2, n in c.times(s2, first + i):
                    subtract_from_low(w0[i], cs2, n)
                require(below(w0[i], p.gamma2 - p.beta), "r0", self._r0_chance(first))

    def check_shortlist(self, c: Challenge) -> None:
        """Line 23 for the rows that were not kept, if the option `shortlist` has listed them.

        A list that overflows misses some coefficients, so `check_r0` must still follow, when those
        rows are computed again.
        """
        self._commitment.shortlist.check(c, self.key.s2)

    def check_z_and_r0(self, c: Challenge, y: Mask, rows: list[Rows]) -> None:
        """Both checks, in the order of the option `order`."""

        def check_r0() -> None:
            self.check_r0(c, rows)
            self.check_shortlist(c)

        checks = {"z": lambda: self.check_z(c, y), "r0": check_r0}
        for name in sorted(checks, key=lambda name: name != self.options.order):
            checks[name]()

    def clear_hints(self) -> None:
        """h ← 0. This comes before any `make_hints` of an attempt."""
        self._output.clear_hints()

    def make_hints(self, c: Challenge, rows: list[Rows]) -> None:
        """Lines 25 to 28, for rows that have passed `check_r0`: c·t0, its bound, and the hints."""
        p, t0, rates = self.p, self.key.t0, self._rates
        share = t0.window / N
        can_be_too_large = t0.operands.product_bound >= p.gamma2
        for w0, first, size in rows:
            c.prepare(t0)
            with loop(size) as i:
                for ct0, n in c.times(t0, first + i):
                    if can_be_too_large:
                        require(norm_below(ct0, p.gamma2), "ct0", rates.ct0**share)
                    fits = add_hints(self._output.h, w0[i], ct0, first + i, n, p)
                    require(fits, "hints", rates.hints ** (share / p.k))

    def recompute_rows(self, y: Mask) -> Iterator[list[Rows]]:
        """The rows of w0 that `commit` did not keep, computed again a group at a time."""
        return self._commitment.recompute(y)

    def finish(self, c: Challenge, y: Mask) -> None:
        """Line 33: complete the signature, where z could not be written when it was checked."""
        self._output.begin()
        if y.owes_response:
            y.finish(c.again(), self.key.s1)
        self._output.finish()

    def _r0_chance(self, row: Affine) -> float:
        """A row that has passed on the short list is all but sure to pass again."""
        return 1.0 if row.bounds()[1] < self._commitment.shortlist.checked_rows else self._rates.r0

    def _open_output(self) -> Output:
        if is_streamed(self.options):
            return StreamedOutput(self.sig)
        if self.options.w == "signature":
            return LentOutput(self.sig, self.p, self.options.rows, self.options.w_bits)
        return Output(self.sig)

    def _seed_source(self, rnd: Ref) -> Callable[[], Ref]:
        """Line 7: ρ″ ← H(K ‖ rnd ‖ μ), now or at each use."""

        def derive() -> Ref:
            return derive_mask_seed(self.key.key, rnd, self.mu, self.p)

        if self.options.mask_seed == "recompute":
            return lambda: named("mask_seed", derive())
        seed = self._output.park("mask_seed", derive())
        return lambda: seed
