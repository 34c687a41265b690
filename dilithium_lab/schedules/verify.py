"""Verification (FIPS 204 algorithm 8), some rows at a time."""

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
from dilithium_lab.schedules.matrix import Matrix, Vector, groups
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
    t1 = Factor("t1", p, options, options.ct, formats.packed_t1(p)).read_from(pk.t1.__getitem__)

    def challenge() -> Challenge:
        c = Challenge(p, options, sig.c_tilde)
        c.prepare(t1)
        return c

    kept = challenge() if options.c == "keep" else None
    for first, count in groups(0, p.k, options.rows):
        w_hat = a.times(z, first, count, "w")
        if t1.form == formats.SPECTRUM:
            _subtract_transformed(p, w_hat, kept or challenge(), t1, pk, first, count)
        w = a.inverse(w_hat, "w")
        c = None if t1.form == formats.SPECTRUM else kept or challenge()
        with loop(count) as i:
            for ct1, n in c.times(t1, first + i) if c else ():
                add_scaled(w[i], ct1, n, p.d)
            absorb_hinted(v.transcript, w[i], sig.h, first + i, p)
    v.c_tilde = finish_commitment(v.transcript, p)
    require(equal(v.c_tilde, sig.c_tilde), "hash")


def _subtract_transformed(
    p: Parameters, w_hat: Ref, c: Challenge, t1: Factor, pk: Ref, first: Affine, count: int
) -> None:
    """With the NTT modulo q, c·t1 shares w's inverse transform."""
    assert t1.kernels
    with loop(count) as i:
        c_hat = c.transformed(t1.kernels)
        t1_hat = named("t1_hat", ntt(named("t1", unpack_scaled(pk.t1[first + i], p.d))))
        multiply_add(w_hat[i], c_hat, t1_hat)
