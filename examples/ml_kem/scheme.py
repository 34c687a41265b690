"""What the engine is told: operations with their samples and oracles, options, and peers."""

from collections.abc import Iterator, Sequence

from dilithium_lab.engine import Landmark, Operation, Option, Scheme

from . import schedules, spec
from .schedules import HASH_CHECK, MODULUS_CHECK
from .spec import Parameters

Buffers = dict[str, bytes]

# The peers were measured on all-zero randomness. The second sample would show a swapped input.
_RANDOMNESS = ((bytes(64), bytes(32)), (bytes(range(64)), bytes(range(64, 96))))


def keygen_oracle(p: Parameters, seed: bytes) -> Buffers:
    ek, dk = spec.keygen(p, seed[:32], seed[32:])
    return {"ek": ek, "dk": dk}


def encaps_oracle(p: Parameters, ek: bytes, m: bytes) -> Buffers | str:
    if not spec.passes_modulus_check(ek):
        return MODULUS_CHECK
    secret, ct = spec.encaps(p, ek, m)
    return {"ct": ct, "secret": secret}


def decaps_oracle(p: Parameters, ct: bytes, dk: bytes) -> Buffers | str:
    return {"secret": spec.decaps(p, dk, ct)} if spec.passes_hash_check(p, dk) else HASH_CHECK


def keygen_samples(p: Parameters) -> list[Buffers]:
    return [{"seed": seed} for seed, _ in _RANDOMNESS]


def encaps_samples(p: Parameters) -> Iterator[Buffers]:
    for seed, m in _RANDOMNESS:
        ek = keygen_oracle(p, seed)["ek"]
        yield {"ek": ek, "m": m}
    yield {"ek": ek[:-34] + b"\xff\xff" + ek[-32:], "m": m}


def decaps_samples(p: Parameters) -> Iterator[Buffers]:
    """For each key, a ciphertext that is rejected implicitly and a good one. Then a bad key."""
    for seed, m in _RANDOMNESS:
        ek, dk = spec.keygen(p, seed[:32], seed[32:])
        _, ct = spec.encaps(p, ek, m)
        yield {"ct": _flipped(ct, len(ct) - 1), "dk": dk}
        yield {"ct": ct, "dk": dk}
    yield {"ct": ct, "dk": _flipped(dk, len(dk) - 33)}


def _flipped(data: bytes, position: int) -> bytes:
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


OPERATIONS = (
    Operation(
        "keygen",
        schedules.keygen,
        keygen_samples,
        keygen_oracle,
        purpose="ML-KEM.KeyGen. The seed is d and then z: 64 fresh, secret random bytes.",
    ),
    Operation(
        "encaps",
        schedules.encaps,
        encaps_samples,
        encaps_oracle,
        purpose="ML-KEM.Encaps. m is 32 fresh, secret random bytes.",
        statuses={MODULUS_CHECK: "BAD_KEY"},
    ),
    Operation(
        "decaps",
        schedules.decaps,
        decaps_samples,
        decaps_oracle,
        purpose="ML-KEM.Decaps. A forged ciphertext succeeds too, and gives an unrelated secret.",
        statuses={HASH_CHECK: "BAD_KEY"},
    ),
)

_ENCRYPTING = ("encaps", "decaps")
OPTIONS = (
    Option(
        "ntt_cache",
        lambda p: range(p.k + 1),
        operations=_ENCRYPTING,
        moves_with=("cache_bits", "noise_cache"),
    ),
    Option(
        "cache_bits",
        (16, 12),
        operations=_ENCRYPTING,
        matters=lambda p, operation, options: options.ntt_cache > 0,
    ),
    Option(
        "noise_cache",
        lambda p: range(p.k + 1),
        operations=_ENCRYPTING,
        matters=lambda p, operation, options: options.ntt_cache < p.k,
    ),
)

# (RAM, instructions) for each of spec.SETS. README.md says how they were measured.
_PEERS = {
    ("cortex-m4", "pqm4 m4fstack"): {
        "keygen": ((2300, 350198), (2828, 569897), (3332, 915443)),
        "encaps": ((2348, 349186), (2868, 587054), (3372, 929356)),
        "decaps": ((2332, 379752), (2852, 627808), (3356, 981856)),
    },
    ("cortex-m4", "pqm4 m4fspeed"): {
        "keygen": ((4372, 349709), (5396, 566314), (6436, 908334)),
        "encaps": ((5436, 347284), (6468, 580966), (7500, 918910)),
        "decaps": ((5412, 377468), (6452, 620537), (7484, 969732)),
    },
    ("cortex-m0plus", "PQClean"): {
        "keygen": ((6440, 909071), (10544, 1488657), (15656, 2367243)),
        "encaps": ((9064, 1037261), (13672, 1701073), (19304, 2621951)),
        "decaps": ((9832, 1216478), (14760, 1937815), (20872, 2925931)),
    },
}


class MlKem(Scheme):
    def peers(self, p: Parameters, operation: str, target: str) -> Sequence[Landmark]:
        return [
            Landmark(name, *figures[operation][spec.SETS.index(p)])
            for (core, name), figures in _PEERS.items()
            if core == target and p in spec.SETS
        ]

    def notes(self, units: Sequence[object]) -> list[str]:
        return [
            "FIPS 203 requires the lengths of keys and ciphertexts to be checked. These functions "
            "take none, so compare what you receive with the sizes below.",
            "Timing may show rho, and whether a key passed its check. It does not show whether a "
            "ciphertext was genuine.",
        ]


SCHEME = MlKem(
    "ML-KEM",
    spec.SETS,
    OPERATIONS,
    OPTIONS,
    strategies={"small": {}, "fast": {"ntt_cache": "all"}},
    statuses={"BAD_KEY": "the key fails its input check of FIPS 203"},
    labels={
        "sigma": "σ",
        "mu": "μ",
        "s_hat": "ŝ",
        "t_hat": "t̂",
        "u_hat": "û",
        "v_hat": "v̂",
        "y_hat": "ŷ",
        "y_hat_cache": "ŷ cache",
        "u_prime": "u′",
        "u_prime_hat": "û′",
        "su_hat": "ŝᵀû′",
        "su": "sᵀu′",
        "c_prime": "c′",
        "K_bar": "K̄",
    },
)
