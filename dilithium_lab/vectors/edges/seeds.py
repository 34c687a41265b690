"""Seeds that take the samplers of key generation to their limits."""

import hashlib
from collections.abc import Callable
from functools import partial
from itertools import count

from dilithium_lab.spec.hashing import shake256
from dilithium_lab.spec.packing import sk_decode
from dilithium_lab.spec.parameters import N, Parameters, Q
from dilithium_lab.spec.sampling import SHAKE256_RATE, expand_seed
from dilithium_lab.spec.scheme import scheme
from dilithium_lab.vectors.cases import KeygenCase
from dilithium_lab.vectors.draws import draw_bytes

# For each eta, how many of a byte's two halves RejBoundedPoly accepts.
_YIELDS = {
    eta: bytes((byte & 15 < limit) + (byte >> 4 < limit) for byte in range(256))
    for eta, limit in ((2, 15), (4, 9))
}


def keygen_cases(p: Parameters) -> list[KeygenCase]:
    goals: dict[str, Callable[[bytes], bool]] = {
        "a candidate for A is exactly q, and is skipped": partial(_matrix_meets, p, Q),
        "a candidate for A is q - 1, and is kept": partial(_matrix_meets, p, Q - 1),
        "Power2Round meets a tie: t0 is +2^(d-1)": partial(_has_tie, p),
    }
    if p.version.secret_shake == 256:
        blocks, ordinal = (1, "second") if p.eta == 2 else (2, "third")
        label = f"a secret polynomial needs a {ordinal} block of its stream"
        goals[label] = partial(_secrets_outlast, p, blocks)
    cases = []
    for label, goal in goals.items():
        seed = next(filter(goal, (draw_bytes(f"{label} {n}", p.seed_bytes) for n in count())))
        cases.append(KeygenCase(label, seed, *scheme(p).keygen(seed)))
    return cases


def _matrix_meets(p: Parameters, value: int, seed: bytes) -> bool:
    rho = expand_seed(p, seed)[0]
    streams = b"".join(
        hashlib.shake_128(rho + bytes([j, i])).digest(3 * N) for i in range(p.k) for j in range(p.l)
    )
    # The top bit of a candidate's three bytes is ignored.
    places = [streams.find((value | top).to_bytes(3, "little")) for top in (0, 1 << 23)]
    return any(place >= 0 and place % 3 == 0 for place in places)


def _has_tie(p: Parameters, seed: bytes) -> bool:
    t0 = sk_decode(p, scheme(p).keygen(seed)[1])[-1]
    return bool((t0 == 1 << (p.d - 1)).any())


def _secrets_outlast(p: Parameters, blocks: int, seed: bytes) -> bool:
    sigma = expand_seed(p, seed)[1]
    streams = (shake256(sigma + bytes([r, 0]), blocks * SHAKE256_RATE) for r in range(p.l + p.k))
    return any(sum(stream.translate(_YIELDS[p.eta])) < N for stream in streams)
