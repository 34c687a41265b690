"""Inputs that take ML-DSA down each of its paths, and which of their bytes are secret."""

from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from dilithium_lab.engine.trace import Roles
from dilithium_lab.spec import Parameters, Scheme, packing
from dilithium_lab.spec.parameters import Q
from dilithium_lab.spec.rounding import centered, high_bits
from dilithium_lab.vectors.cases import Log
from dilithium_lab.vectors.edges.attempts import Attempt, secrets_of, with_secrets
from dilithium_lab.vectors.edges.crafting import extreme_t0
from dilithium_lab.vectors.edges.signing import reachable_rejections

_ARENAS = {"arena": ()}
_MESSAGES, _MESSAGES_FOR_A_SEED = 24, 1500
_MOST_ATTEMPTS = 20_000


class Signing(NamedTuple):
    """`reaches` has the checks of which each is, in some attempt, the only one that fails."""

    sk: bytes
    message: bytes
    signature: bytes
    attempts: int
    reaches: frozenset[str]
    crafted: bool
    public: tuple[bytes, ...]

    def __str__(self) -> str:
        rejected = f", rejected for {' and '.join(sorted(self.reaches))}" * bool(self.reaches)
        attempts = f"{self.attempts} attempt{'s' * (self.attempts > 1)}"
        return f"{attempts}{' with a crafted key' * self.crafted}{rejected}"


def signings(p: Parameters, sk: bytes, may_craft: bool, rnd: bytes | None = None) -> list[Signing]:
    """A few short runs that, together, meet each kind of rejection. The first has the key `sk`.

    An honest key seldom makes too many hints, and all but never too large a c·t0. One whose t0 is
    extreme often does, but a signer that takes only a seed cannot be given it.
    """
    wanted = set(reachable_rejections(p))
    if not may_craft:
        return _cover(p, sk, rnd, wanted - {"ct0"}, _MESSAGES_FOR_A_SEED, crafted=False)
    honest = _cover(p, sk, rnd, {"z", "r0"}, _MESSAGES, crafted=False)
    t0, rows = secrets_of(p, sk)["t0"], (p.k + 2) // 4
    t0[:rows] = extreme_t0(p)[:rows]
    wanted -= {reason for each in honest for reason in each.reaches}
    crafted = with_secrets(p, sk, {"t0": t0})
    return honest + (_cover(p, crafted, rnd, wanted, _MESSAGES_FOR_A_SEED, True) if wanted else [])


def _cover(
    p: Parameters, sk: bytes, rnd: bytes | None, wanted: set[str], most: int, crafted: bool
) -> list[Signing]:
    pool: list[Signing] = []
    for number in count():
        pool.append(_signing(p, sk, rnd, b"Dilithium Lab trace %04d" % number, crafted))
        covered = wanted <= {reason for each in pool for reason in each.reaches}
        exhausted = len(pool) == most or sum(each.attempts for each in pool) > _MOST_ATTEMPTS
        if exhausted or (covered and len(pool) >= _MESSAGES):
            break
    chosen: list[Signing] = []
    while not chosen or any(each.reaches & wanted for each in pool):
        # Before its first attempt, a signer does about as much as in one.
        chosen.append(max(pool, key=lambda each: len(each.reaches & wanted) / (each.attempts + 1)))
        wanted = wanted - chosen[-1].reaches
    return chosen


def _signing(p: Parameters, sk: bytes, rnd: bytes | None, message: bytes, crafted: bool) -> Signing:
    log, secrets = Log(), secrets_of(p, sk)
    signature = Scheme(p, log).sign(sk, message, deterministic=rnd is None, rnd=rnd)
    reaches = set()
    for seen in log.attempts[:-1]:
        failures = Attempt(p, secrets, seen["y"], seen["w"], seen["c"]).failures
        # Implementations order the checks as they like, but count no hints of a c·t0 that fails.
        failures = failures - {"hints"} if "ct0" in failures else failures
        reaches |= failures if len(failures) == 1 else set()
    last = log.attempts[-1]
    shown = (last["z"], last["h"], last["c"], last["c_hat"], high_bits(last["w"], p.gamma2))
    public = (*(form for each in shown for form in _in_memory(each)), last["w1_packed"])
    return Signing(sk, message, signature, len(log.attempts), frozenset(reaches), crafted, public)


def _in_memory(polynomials: Any) -> set[bytes]:
    """As 32-bit coefficients, centred or not."""
    values = np.asarray(polynomials, np.int64)
    return {each.astype("<i4").tobytes() for each in (centered(values), values % Q)}


def keygen_roles(p: Parameters, pk: bytes, sk: bytes) -> Roles:
    rho, t1 = packing.pk_decode(p, pk)
    tr = packing.split(packing.sk_layout(p), sk)["tr"]
    seed = {"seed": [slice(None)]}
    return Roles(seed, True, ["pk"], [rho, tr], list(_in_memory(t1)), _ARENAS)


def signing_roles(p: Parameters, signing: Signing, pk: bytes, key_format: str) -> Roles:
    """K, s1, s2 and t0 are secret. What the signature tells is not, such as c, z and w1."""
    fields = packing.split(packing.sk_layout(p), signing.sk)
    ends = np.cumsum([len(each) for each in fields.values()]).tolist()
    spans = {
        name: slice(end - len(fields[name]), end) for name, end in zip(fields, ends, strict=True)
    }
    standard = [spans[name] for name in ("K", "s1", "s2", "t0")]
    c_tilde = packing.split(packing.sig_layout(p), signing.signature)
    return Roles(
        secret={"sk": standard if key_format == "standard" else [slice(None)]},
        public_outputs=["sig"],
        public_seeds=[fields["rho"], fields["tr"], next(iter(c_tilde.values()))],
        public_values=[pk, *signing.public],
        arenas=_ARENAS,
    )


def verifying_roles() -> Roles:
    return Roles(arenas=_ARENAS)


def signatures(p: Parameters, valid: bytes) -> Iterator[tuple[str, bytes]]:
    """A valid signature, and one for each check that can refuse it."""
    layout = packing.sig_layout(p)

    def changed(field: str, content: bytes) -> bytes:
        parts = packing.split(layout, valid)
        parts[field] = content + parts[field][len(content) :]
        return b"".join(parts.values())

    first = next(iter(layout))
    yield "a valid signature", valid
    yield "a wrong challenge", changed(first, bytes([packing.split(layout, valid)[first][0] ^ 1]))
    yield "too large a z", changed("z", bytes(3))
    yield "malformed hints", changed("h", b"\xff" * layout["h"])
    yield "a wrong length", valid[:-1]
