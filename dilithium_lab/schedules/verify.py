"""Verification (FIPS 204 algorithm 8), some rows at a time."""

from collections.abc import Callable, Iterator

from allocator.program import Affine, Bytes, Names, Ref, caller_input, loop, named, require, view
from dilithium_lab.kernels import formats
from dilithium_lab.kernels.arithmetic import (
    add_scaled,
    multiply_add,
    ntt,
    packed_norm_below,
    unpack_scaled,
)
from dilithium_lab.kernels.hashing import (
    equal,
    finish_commitment,
    hash_key_and_message,
    start_hash,
)
from dilithium_lab.kernels.rounding import absorb_hinted, hints_are_well_formed
from dilithium_lab.kernels.sampling import challenge_is_well_formed
from dilithium_lab.schedules.challenge import Challenge, Factor
from dilithium_lab.schedules.matrix import Element, Matrix, Vector, groups
from dilithium_lab.schedules.options import Options
from dilithium_lab.spec.parameters import Parameters


def verify(v: Names, p: Parameters, options: Options) -> None:
    sig = v.sig = caller_input(formats.signature(p, secret=False))
    v.message = caller_input(formats.MESSAGE)
    pk = v.pk = caller_input(formats.public_key(p))

    if p.version.explicit_challenge:
        require(challenge_is_well_formed(sig.c_tilde, p), "challenge")
    require(hints_are_well_formed(sig.h, p), "hints")
    with loop(p.l, name="j") as j:
        require(packed_norm_below(sig.z[j], p.gamma1 - p.beta), "z")
    v.mu = hash_key_and_message(view(pk, Bytes(p.pk_bytes)), v.message, p)
    v.transcript = start_hash(v.mu)

    a = Matrix.from_seed(p, options, pk.rho)
    z = Vector("z", sig.z.__getitem__, cached=options.vector_cache, bits=options.cache_bits)
    ct1 = challenge_times_t1(p, options, sig.c_tilde, pk.t1.__getitem__)
    for first, count in groups(0, p.k, options.rows):
        w_hat = a.times(z, first, count, "w")
        for w, row in ct1.subtract_from(w_hat, a, first, count):
            absorb_hinted(v.transcript, w, sig.h, row, p)
    v.c_tilde = finish_commitment(v.transcript, p)
    require(equal(v.c_tilde, sig.c_tilde), "hash")


class _AfterInverse:
    """c·t1·2^d, taken from each row of A·z once that has left the NTT domain."""

    def __init__(
        self, p: Parameters, t1: Element, factor: Factor, c: Callable[[], Challenge]
    ) -> None:
        self._p, self._t1, self._factor, self._c = p, t1, factor, c

    def subtract_from(
        self, w_hat: Ref, a: Matrix, first: Affine, count: int
    ) -> Iterator[tuple[Ref, Affine]]:
        """Each row of w′ in this group, with its number."""
        w, c = a.inverse(w_hat, "w"), self._c()
        with loop(count) as i:
            for ct1, n in c.times(self._factor, first + i):
                add_scaled(w[i], ct1, n, self._p.d)
            yield w[i], first + i


class _BeforeInverse(_AfterInverse):
    """With the NTT modulo q, c·t1 shares w's inverse transform."""

    def subtract_from(
        self, w_hat: Ref, a: Matrix, first: Affine, count: int
    ) -> Iterator[tuple[Ref, Affine]]:
        c = self._c()
        with loop(count) as i:
            c_hat = c.transformed(self._factor.kernels)
            t1 = named("t1", unpack_scaled(self._t1(first + i), self._p.d))
            multiply_add(w_hat[i], c_hat, named("t1_hat", ntt(t1)))
        w = a.inverse(w_hat, "w")
        with loop(count) as i:
            yield w[i], first + i


def challenge_times_t1(p: Parameters, options: Options, c_tilde: Ref, t1: Element) -> _AfterInverse:
    """Each row of t1 is fetched once, and in order."""
    factor = Factor("t1", p, options, options.ct, formats.packed_t1(p)).read_from(t1)

    def sample() -> Challenge:
        c = Challenge(p, options, c_tilde)
        c.prepare(factor)
        return c

    kept = sample() if options.c == "keep" else None
    kind = _BeforeInverse if factor.kernels.modulo_q else _AfterInverse
    return kind(p, t1, factor, lambda: kept or sample())
