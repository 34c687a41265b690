"""An attempt at signing, with all four of its checks worked out.

The mask y, and so w and c, depend on the key only through rho, K and tr. An attempt can therefore
be replayed under other secrets, which is how keys are crafted.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from dilithium_lab.spec.ntt import inverse_ntt, ntt
from dilithium_lab.spec.packing import sk_decode, sk_encode
from dilithium_lab.spec.parameters import Parameters
from dilithium_lab.spec.ring import Poly
from dilithium_lab.spec.rounding import centered, high_bits, low_bits, make_hint, norm
from dilithium_lab.spec.scheme import Scheme, TooManyAttempts
from dilithium_lab.vectors.cases import Log

Secrets = dict[str, Poly]


@dataclass(frozen=True, eq=False)
class Attempt:
    p: Parameters
    secrets: Secrets
    y: Poly
    w: Poly
    c: Poly

    @cached_property
    def z(self) -> Poly:
        return self.y + self._times_c("s1")

    @cached_property
    def w1(self) -> Poly:
        return high_bits(self.w, self.p.gamma2)

    @cached_property
    def r0(self) -> Poly:
        return low_bits(self.w, self.p.gamma2) - self._times_c("s2")

    @cached_property
    def ct0(self) -> Poly:
        return self._times_c("t0")

    @cached_property
    def low(self) -> Poly:
        """The low part from which most implementations make the hints."""
        return self.r0 + self.ct0

    @cached_property
    def hints(self) -> int:
        r = 2 * self.p.gamma2 * self.w1 + self.low
        return int(make_hint(-self.ct0, r, self.p.gamma2).sum())

    @cached_property
    def failures(self) -> set[str]:
        failed = {name for name, bound in bounds(self.p).items() if self.norm(name) >= bound}
        return failed | {"hints"} if self.hints > self.p.omega else failed

    def norm(self, name: str) -> int:
        return norm(getattr(self, name))

    def under(self, name: str, secret: Poly) -> "Attempt":
        """The same attempt with another s1, s2 or t0."""
        return replace(self, secrets=self.secrets | {name: secret})

    def _times_c(self, name: str) -> Poly:
        return centered(inverse_ntt(ntt(self.c) * ntt(self.secrets[name])))


def bounds(p: Parameters) -> dict[str, int]:
    """The least norm that each check refuses."""
    return {"z": p.gamma1 - p.beta, "r0": p.gamma2 - p.beta, "ct0": p.gamma2}


def first_attempts(p: Parameters, sk: bytes, message: bytes, count: int) -> list[Attempt]:
    """The first `count` attempts of deterministic signing, going on past any that succeed."""
    log, secrets = Log(), secrets_of(p, sk)
    with suppress(TooManyAttempts):
        Scheme(replace(p, omega=-1), log, count).sign(sk, message, deterministic=True)
    return [Attempt(p, secrets, seen["y"], seen["w"], seen["c"]) for seen in log.attempts]


def secrets_of(p: Parameters, sk: bytes) -> Secrets:
    return dict(zip(("s1", "s2", "t0"), sk_decode(p, sk)[3:], strict=True))


def with_secrets(p: Parameters, sk: bytes, secrets: Secrets) -> bytes:
    """`sk` with some of s1, s2 and t0 replaced."""
    rho, key, tr, *_ = sk_decode(p, sk)
    return sk_encode(p, rho, key, tr, **(secrets_of(p, sk) | secrets))
