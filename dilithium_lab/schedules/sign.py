"""Signing (FIPS 204 algorithm 7), in the form that tests w0 - c·s2."""

from collections.abc import Callable
from typing import NamedTuple

from allocator.program import (
    Affine,
    Array,
    Bytes,
    Names,
    Ref,
    caller_input,
    caller_output,
    declare,
    format_of,
    loop,
    named,
    require,
    retry,
    view,
)
from dilithium_lab.kernels import formats
from dilithium_lab.kernels.arithmetic import norm_below
from dilithium_lab.kernels.hashing import (
    absorb,
    derive_mask_seed,
    finish_commitment,
    hash_message,
    start_hash,
    zero,
)
from dilithium_lab.kernels.rounding import (
    absorb_high,
    add_hints,
    low_bits,
    low_norm_below,
    pack_high,
    store_low_bits,
    subtract_from_low,
)
from dilithium_lab.schedules.challenge import Challenge
from dilithium_lab.schedules.keys import SigningKey, open_key
from dilithium_lab.schedules.mask import Mask
from dilithium_lab.schedules.matrix import Vector, groups
from dilithium_lab.schedules.options import Options
from dilithium_lab.spec.parameters import MAX_ATTEMPTS, N, Parameters
from dilithium_lab.tradeoffs.rejection import pass_rates


class Rows(NamedTuple):
    """The low parts of `size` rows of w, from row `first`."""

    w0: Ref
    first: Affine
    size: int


def sign(v: Names, p: Parameters, options: Options, max_attempts: int = MAX_ATTEMPTS) -> None:
    sig = v.sig = caller_output(formats.signature(p, secret=True))
    v.message = caller_input(formats.MESSAGE)
    v.rnd = caller_input(formats.RND, secret=True)
    key = open_key(v, p, options)
    v.mu = hash_message(key.tr, v.message, p)
    mask_seed = _mask_seed(v, p, options, key)
    recomputed = p.k - options.keep

    with retry(max_attempts) as attempt:
        y = Mask(p, options, mask_seed, attempt, sig.z)
        kept = _commit(v, p, options, key, y.vector)
        c = Challenge(p, options, sig.c_tilde)
        if options.order == "r0":
            _check_r0(p, key, c, kept)
        y.check_response(c, key.s1, pass_rates(p).z, y_is_needed=recomputed > 0)
        if options.order == "z":
            _check_r0(p, key, c, kept)

        # Hints may show in timing only once all of z, and their row's r0, have passed.
        sig.h = zero(format_of(sig.h))
        _make_hints(p, key, c, kept, sig.h)
        for first, count in groups(0, recomputed, options.rows):
            w = _rows_of_w(key, y.vector, first, count)
            rows = [Rows(_low_bits(p, options, w), first, count)]
            c_again = c.again()
            _check_r0(p, key, c_again, rows)
            _make_hints(p, key, c_again, rows, sig.h)
        if options.y == "signature" and recomputed:
            y.finish(c.again(), key.s1)


def _mask_seed(v: Names, p: Parameters, options: Options, key: SigningKey) -> Callable[[], Ref]:
    def derive() -> Ref:
        return named("mask_seed", derive_mask_seed(key.key, v.rnd, v.mu, p))

    if options.mask_seed == "recompute":
        return derive
    seed = derive()
    return lambda: seed


def _rows_of_w(key: SigningKey, y: Vector, first: Affine, count: int) -> Ref:
    return key.matrix.inverse(key.matrix.times(y, first, count, "w"), "w")


def _low_format(p: Parameters, options: Options) -> formats.Low:
    compact = options.w0 == "compact" or options.w_bits == 23
    return formats.compact_low(p) if compact else formats.Low(options.w_bits)


def _low_bits(p: Parameters, options: Options, w: Ref) -> Ref:
    return named("w0", low_bits(w, _low_format(p, options), p.gamma2))


class _Transcript:
    """H(mu ‖ w1). Its state lives while rows are computed, unless w1 waits in the signature."""

    def __init__(self, v: Names, p: Parameters, options: Options) -> None:
        self._p, self._mu = p, v.mu
        self._state: Ref | None = None
        self._w1: Ref | None = None
        if options.w1 == "signature":
            self._w1 = view(v.sig.z, Array(Bytes(N * p.w1_bits // 8), p.k))
        elif min(options.rows, options.keep or p.k) < p.k:
            self._started()

    def add(self, w: Ref, first: Affine, count: int) -> None:
        state = self._started() if self._w1 is None else None
        with loop(count) as i:
            if self._w1 is None:
                absorb_high(state, w[i], self._p)
            else:
                self._w1[first + i] = pack_high(w[i], self._p)

    def finish(self) -> Ref:
        if self._w1 is not None:
            absorb(self._started(), view(self._w1, Bytes(format_of(self._w1).size)))
        return finish_commitment(self._started(), self._p)

    def _started(self) -> Ref:
        if self._state is None:
            self._state = named("transcript", start_hash(self._mu))
        return self._state


def _commit(v: Names, p: Parameters, options: Options, key: SigningKey, y: Vector) -> list[Rows]:
    """Compute w = A·y and c̃, and return the rows that are kept.

    The last rows are the kept ones, so that the others can use their memory first. The very last
    group stays where it was accumulated.
    """
    held = min(options.rows, options.keep)
    stored = options.keep - held
    first_kept = p.k - options.keep
    transcript = _Transcript(v, p, options)
    kept = []

    def commit_to(first: Affine, count: int) -> Ref:
        w = _rows_of_w(key, y, first, count)
        transcript.add(w, first, count)
        return w

    for first, count in groups(0, first_kept, options.rows):
        commit_to(first, count)
    if stored:
        w0 = named("w0", declare(Array(_low_format(p, options), stored)))
        for first, count in groups(first_kept, first_kept + stored, options.rows):
            w = commit_to(first, count)
            with loop(count) as i:
                store_low_bits(w0[first - first_kept + i], w[i], p.gamma2)
        kept.append(Rows(w0, Affine(first_kept), stored))
    if held:
        first = Affine(p.k - held)
        kept.append(Rows(_low_bits(p, options, commit_to(first, held)), first, held))
    v.sig.c_tilde = transcript.finish()
    return kept


def _check_r0(p: Parameters, key: SigningKey, c: Challenge, blocks: list[Rows]) -> None:
    for rows in blocks:
        c.prepare(key.s2)
        with loop(rows.size) as i:
            for cs2, n in c.times(key.s2, rows.first + i):
                subtract_from_low(rows.w0[i], cs2, n)
            require(low_norm_below(rows.w0[i], p.gamma2 - p.beta), "r0", pass_rates(p).r0)


def _make_hints(p: Parameters, key: SigningKey, c: Challenge, blocks: list[Rows], h: Ref) -> None:
    rates, share = pass_rates(p), key.t0.window / N
    for rows in blocks:
        c.prepare(key.t0)
        with loop(rows.size) as i:
            for ct0, n in c.times(key.t0, rows.first + i):
                if key.t0.operands.product_bound >= p.gamma2:
                    require(norm_below(ct0, p.gamma2), "ct0", rates.ct0**share)
                fits = add_hints(h, rows.w0[i], ct0, rows.first + i, n, p)
                require(fits, "hints", rates.hints ** (share / p.k))
