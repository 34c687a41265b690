"""Which segment each kernel belongs to, and the modules that it passes through.

A kernel that is not listed moves or compares registers, or packs a result, and takes no time.
The last permutation of a hash is counted with the last polynomial that it absorbs.
"""

from dataclasses import replace
from math import ceil

from allocator.program.kernel import Kernel
from dilithium_lab.fpga import kernels as k
from dilithium_lab.fpga.pipeline import (
    HEAD,
    SAMPLE,
    TAIL,
    Rates,
    Stage,
    keccak,
    pointwise,
    products,
    sampler,
    transform,
)
from dilithium_lab.kernels import hashing
from dilithium_lab.spec.parameters import N, Parameters, Q
from dilithium_lab.spec.sampling import SHAKE128_RATE, SHAKE256_RATE

NEW_KEY = "new key"
"""The segment that is left out when the key is the one used before."""


def segments(p: Parameters, rates: Rates) -> dict[Kernel, tuple[str, tuple[Stage, ...]]]:
    """For each kernel that takes time, its segment and its stages."""

    def sponge(size: int) -> Stage:
        return keccak(rates, ceil(size / SHAKE256_RATE))

    def tail(operations: int) -> Stage:
        return pointwise(rates, TAIL, operations)

    head, ntt = pointwise(rates, HEAD, 1), transform(rates)
    # A hash that feeds no other module is done when its permutations are.
    one_hash = replace(keccak(rates, 1), latency=0)
    entry = _rejection(rates, SHAKE128_RATE // 3, Q / 2 ** Q.bit_length())
    secret_rate = SHAKE128_RATE if p.version.secret_shake == 128 else SHAKE256_RATE
    secret = _rejection(rates, 2 * secret_rate, {2: 15, 4: 9}[p.eta] / 16)
    mask = sponge(32 * p.z_bits), sampler(rates, 1, N)
    ball = Stage(SAMPLE, round(mean_draws(p.tau)) * rates.ball_cycles)
    absorb_w1 = sponge(32 * p.w1_bits)
    return {
        k.load_secret: (NEW_KEY, (ntt,)),
        hashing.hash_bytes: (NEW_KEY, (sponge(p.pk_bytes),)),
        k.load_t1: (NEW_KEY, (ntt,)),
        hashing.expand_seed: ("seeds", (one_hash,)),
        hashing.hash_message: ("seeds", (one_hash,)),
        hashing.derive_mask_seed: ("seeds", (one_hash,)),
        k.sample_s1: ("secrets", (*secret, ntt)),
        k.sample_s2: ("secrets", secret),
        k.sample_mask: ("mask", (*mask, ntt)),
        k.multiply: ("matrix", (*entry, products(rates))),
        k.multiply_add: ("matrix", (*entry, products(rates))),
        # TAIL adds s2, and rounds.
        k.round_t: ("round", (ntt, tail(2), sponge(32 * p.t1_bits))),
        k.commit: ("commit", (ntt, tail(1), absorb_w1)),
        k.recommit: ("commit", (head, ntt, tail(1), absorb_w1)),
        k.sample_in_ball: ("ball", (keccak(rates, 1), ball)),
        k.transform_c: ("NTT", (ntt,)),
        k.load_z: ("NTT", (ntt,)),
        # TAIL compares; subtracts and compares; compares, adds and makes the hint.
        k.respond: ("respond", (head, ntt, tail(1))),
        k.subtract_cs2: ("respond", (head, ntt, tail(2))),
        k.add_hints: ("respond", (head, ntt, tail(3))),
    }


def mean_draws(tau: int) -> float:
    """The bytes that SampleInBall draws for its positions, on average."""
    return sum(N / (i + 1) for i in range(N - tau, N))


def _rejection(rates: Rates, per_block: int, accepted: float) -> tuple[Stage, Stage]:
    blocks = ceil(N / accepted / per_block)
    return keccak(rates, blocks), sampler(rates, blocks, per_block)
