"""Test cases as data. Signing and verification cases use the pure, external interface."""

from dataclasses import dataclass, field
from typing import Any

from dilithium_lab.spec.parameters import MAX_ATTEMPTS, Parameters
from dilithium_lab.spec.scheme import Scheme, Value


@dataclass(frozen=True)
class KeygenCase:
    """`seed` must give `pk` and `sk`."""

    label: str
    seed: bytes = field(repr=False)
    pk: bytes = field(repr=False)
    sk: bytes = field(repr=False)


@dataclass(frozen=True)
class SignCase:
    """Signing must give `signature`, after one failed attempt for each of `rejections`.

    `context` is None where it is absent, and `rnd` is None for deterministic signing. A crafted
    key has no `pk`: it is well formed, but key generation would never make it.
    """

    label: str
    sk: bytes = field(repr=False)
    pk: bytes | None = field(repr=False)
    message: bytes = field(repr=False)
    context: bytes | None = field(repr=False)
    rnd: bytes | None = field(repr=False)
    signature: bytes = field(repr=False)
    rejections: tuple[str, ...] = field(repr=False)

    @property
    def crafted(self) -> bool:
        return self.pk is None


@dataclass(frozen=True)
class VerifyCase:
    """`fails` is the one check that refuses the signature, or None if it is valid."""

    label: str
    pk: bytes = field(repr=False)
    message: bytes = field(repr=False)
    context: bytes | None = field(repr=False)
    signature: bytes = field(repr=False)
    fails: str | None = None

    @property
    def valid(self) -> bool:
        return self.fails is None


@dataclass(frozen=True)
class Cases:
    """Cases for the three operations of one parameter set."""

    parameters: Parameters
    keygen: tuple[KeygenCase, ...]
    sign: tuple[SignCase, ...]
    verify: tuple[VerifyCase, ...]

    def __repr__(self) -> str:
        counts = f"{len(self.keygen)} keygen, {len(self.sign)} sign, {len(self.verify)} verify"
        return f"<Cases of {self.parameters.name}: {counts}>"


class Log:
    """An observer that keeps the named values of each attempt."""

    def __init__(self) -> None:
        self.attempts: list[dict[str, Any]] = []

    def __call__(self, name: str, value: Value) -> None:
        if name == "attempt":
            self.attempts.append({})
        elif self.attempts:
            self.attempts[-1][name] = value

    @property
    def rejections(self) -> tuple[str, ...]:
        return tuple(values["rejected"] for values in self.attempts if "rejected" in values)


def sign_case(
    p: Parameters,
    label: str,
    sk: bytes,
    pk: bytes | None,
    message: bytes,
    context: bytes | None = b"",
    *,
    rnd: bytes | None = None,
    cap: int = MAX_ATTEMPTS,
) -> SignCase:
    """Sign with the spec, and keep the result as a case."""
    log = Log()
    signature = Scheme(p, log, cap).sign(sk, message, context, deterministic=rnd is None, rnd=rnd)
    label = label if pk else f"{label} (crafted key)"
    return SignCase(label, sk, pk, message, context, rnd, signature, log.rejections)
