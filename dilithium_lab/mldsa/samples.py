"""Inputs for each operation, all under the key of the all-zero seed, and the spec's answers."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from dilithium_lab.kernels.formats import Message
from dilithium_lab.spec import Parameters, Scheme
from dilithium_lab.spec.arguments import frame_message
from dilithium_lab.spec.hashing import shake256

Inputs = dict[str, Any]
_TRIES = 100


@cache
def keys(p: Parameters) -> tuple[bytes, bytes]:
    return Scheme(p).keygen(bytes(p.seed_bytes))


def signing(p: Parameters, message: bytes, sk: bytes | None = None) -> Inputs:
    """Deterministic signing, with an empty context."""
    return {"message": _framed(p, message), "rnd": None, "sk": sk or keys(p)[1]}


def verifying(p: Parameters, message: bytes, signature: bytes, pk: bytes | None = None) -> Inputs:
    return {"sig": signature, "message": _framed(p, message), "pk": pk or keys(p)[0]}


def mu_of(p: Parameters, message: Message, pk: bytes | None = None) -> bytes:
    return shake256(shake256(pk or keys(p)[0], p.tr_bytes) + message.data, p.mu_bytes)


def for_keygen(p: Parameters) -> Iterator[Inputs]:
    yield {"seed": bytes(p.seed_bytes)}


def for_expand(p: Parameters) -> Iterator[Inputs]:
    yield {"sk": keys(p)[1]}


def for_sign(p: Parameters) -> Iterator[Inputs]:
    """One that passes at once; then, as a layout can be right until a rejection, one with both."""
    for rejections in ((), ("r0", "z")):
        yield signing(p, _message_with(p, rejections))


def for_verify(p: Parameters, message: bytes | None = None) -> Iterator[Inputs]:
    """A valid signature, and then the same with one byte damaged."""
    message = _message_with(p, ("r0", "z")) if message is None else message
    signature = Scheme(p).sign(keys(p)[1], message, deterministic=True)
    yield verifying(p, message, signature)
    for position in damaged_positions(p):
        damaged = bytearray(signature)
        damaged[position] ^= 1
        yield verifying(p, message, bytes(damaged))


def damaged_positions(p: Parameters) -> tuple[int, int]:
    return p.sig_bytes // 2, 0


def keygen_oracle(p: Parameters, seed: bytes) -> dict[str, bytes]:
    return dict(zip(("pk", "sk"), Scheme(p).keygen(seed), strict=True))


def sign_oracle(p: Parameters, message: Message, rnd: bytes | None, sk: bytes) -> dict[str, bytes]:
    return {"sig": Scheme(p).sign(sk, *message.parts, deterministic=rnd is None, rnd=rnd)}


def verify_oracle(p: Parameters, sig: bytes, message: Message, pk: bytes) -> dict[str, bytes] | str:
    data, context = message.parts
    return {} if Scheme(p).verify(pk, data, sig, context) else "hash"


def _framed(p: Parameters, message: bytes) -> Message:
    return Message(frame_message(p, message), framed=p.version.frames_message)


@cache
def _message_with(p: Parameters, rejections: tuple[str, ...]) -> bytes:
    """A message that is rejected for just these reasons, or else one that comes nearest to it."""
    seen: list[str] = []
    scheme = Scheme(p, lambda name, value: seen.append(str(value)) if name == "rejected" else None)
    misses = {}
    for number in range(_TRIES):
        seen.clear()
        message = f"sample {number}".encode()
        scheme.sign(keys(p)[1], message, deterministic=True)
        misses[message] = len(set(rejections) - set(seen)), len(seen)
        if misses[message] == (0, len(rejections)):
            break
    return min(misses, key=misses.__getitem__)
