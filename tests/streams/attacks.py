"""Storage that changes between reads, and a verifier that is naive enough to trust it."""

from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np

import dilithium_lab as lab
from allocator.program import Bytes, caller_input, caller_reader, loop, read, require, view
from dilithium_lab.kernels import formats
from dilithium_lab.kernels.arithmetic import packed_norm_below
from dilithium_lab.kernels.hashing import absorb, equal, finish_commitment, finish_hash, start_hash
from dilithium_lab.kernels.rounding import absorb_hinted, hints_are_well_formed
from dilithium_lab.schedules.matrix import Matrix, Vector, groups
from dilithium_lab.schedules.verify import challenge_times_t1
from dilithium_lab.spec import packing, sampling
from dilithium_lab.spec.hashing import Shake, shake256
from dilithium_lab.spec.ntt import inverse_ntt, matrix_vector_ntt, ntt
from dilithium_lab.spec.rounding import high_bits

MU = bytes(range(64))


class Attack(NamedTuple):
    """What each read of a place gives in turn. No one key and signature among them is valid."""

    keys: list[bytes]
    signatures: list[bytes]
    tr: bytes

    def inputs(self, skipped=0):
        """As if the storage had been read `skipped` times before; below 0, it changes later."""
        pk, sig = (changing(versions, skipped) for versions in (self.keys, self.signatures))
        return {"sig": sig, "mu": MU, "pk": pk, "tr": self.tr}


def changing(versions, skipped):
    reads = Counter()

    def reader(offset, size):
        version = versions[min(max(reads[offset] + skipped, 0), len(versions) - 1)]
        reads[offset] += 1
        return version[offset : offset + size]

    return reader


@cache
def attacks(p):
    spec, draw = lab.scheme(p), np.random.default_rng(1).integers
    (pk, _), (other_pk, other_sk) = (spec.keygen(bytes([n]) * 32) for n in (1, 2))
    rho, t1 = packing.pk_decode(p, pk)
    a_hat, limit = sampling.expand_a(p, rho), p.gamma1 - p.beta
    # Under a key with t1 = 0, any z has a hash that matches it, with no need to reduce a lattice.
    hollow = packing.pk_encode(p, rho, 0 * t1)

    def times_a(z):
        return inverse_ntt(matrix_vector_ntt(a_hat, ntt(z)))

    def commit(w):
        w1 = packing.w1_encode(p, high_bits(w % 8380417, p.gamma2))
        return sampling.commitment_hash(p, Shake(256, MU + w1))

    def signature(c_tilde, z):
        return c_tilde + packing.bit_pack(z, p.z_offset, p.z_bits) + bytes(p.omega + p.k)

    def against(key, keys, signatures):
        return Attack(keys, signatures, shake256(key, 64))

    zs = draw(1 - limit, limit, (p.k, p.l, 256))
    long = zs[0].copy()
    long[0, 0] = limit
    rows = commit(np.array([times_a(z)[i] for i, z in enumerate(zs)]))
    guess = bytes(p.c_tilde_bytes)
    ct1 = inverse_ntt(ntt(sampling.sample_in_ball(p, guess)) * ntt(t1 << p.d) % 8380417)
    return {
        "another z for the norm check": against(
            hollow, [hollow], [signature(commit(times_a(long)), z) for z in (zs[0], long)]
        ),
        "a z for each row": against(hollow, [hollow], [signature(rows, z) for z in (zs[0], *zs)]),
        "another key after tr": against(pk, [pk, other_pk], [spec.sign_mu(other_sk, MU)]),
        "another hash than the challenge's": against(
            pk, [pk], [signature(c, zs[0]) for c in (guess, commit(times_a(zs[0]) - ct1))]
        ),
    }


def naive(v, p, options):
    """It makes each check of the standard, each on a read of its own."""
    sig = v.sig = caller_reader(formats.signature(p, secret=False))
    v.mu = caller_input(Bytes(64))
    pk = v.pk = caller_reader(formats.public_key(p))
    v.tr = caller_input(Bytes(64))
    state = start_hash(read(pk.rho))
    with loop(p.k) as i:
        absorb(state, view(read(pk.t1[i]), Bytes(formats.packed_t1(p).size)))
    require(equal(finish_hash(state, 64), v.tr), "key")
    with loop(p.l) as j:
        require(packed_norm_below(read(sig.z[j]), p.gamma1 - p.beta), "z")
    h = read(sig.h)
    require(hints_are_well_formed(h, p), "hints")
    a, z = Matrix.from_seed(p, options, read(pk.rho)), Vector("z", lambda j: read(sig.z[j]))
    ct1 = challenge_times_t1(p, options, read(sig.c_tilde), lambda i: read(pk.t1[i]))
    transcript = start_hash(v.mu)
    for first, count in groups(0, p.k, 1):
        for w, row in ct1.subtract_from(a.times(z, first, count, "w"), a, first, count):
            absorb_hinted(transcript, w, h, row, p)
    require(equal(finish_commitment(transcript, p), read(sig.c_tilde)), "hash")
