"""Check what a caller passes, and frame the message (FIPS 204 section 5)."""

import hashlib
import secrets
import warnings
from collections.abc import Callable

import numpy as np
from Crypto.Hash import SHA512

from allocator.errors import InputError, choose
from dilithium_lab.spec.packing import bit_unpack, sk_layout, split
from dilithium_lab.spec.parameters import SETS, Parameters

MAX_CONTEXT_BYTES = 255

_OID_PREFIX = bytes.fromhex("06096086480165030402")

# By their ACVP names, in the order of their OIDs' last byte, which counts from 1.
PREHASHES: dict[str, Callable[[bytes], bytes]] = {
    "SHA2-256": lambda m: hashlib.sha256(m).digest(),
    "SHA2-384": lambda m: hashlib.sha384(m).digest(),
    "SHA2-512": lambda m: hashlib.sha512(m).digest(),
    "SHA2-224": lambda m: hashlib.sha224(m).digest(),
    "SHA2-512/224": lambda m: SHA512.new(m, truncate="224").digest(),
    "SHA2-512/256": lambda m: SHA512.new(m, truncate="256").digest(),
    "SHA3-224": lambda m: hashlib.sha3_224(m).digest(),
    "SHA3-256": lambda m: hashlib.sha3_256(m).digest(),
    "SHA3-384": lambda m: hashlib.sha3_384(m).digest(),
    "SHA3-512": lambda m: hashlib.sha3_512(m).digest(),
    "SHAKE-128": lambda m: hashlib.shake_128(m).digest(32),
    "SHAKE-256": lambda m: hashlib.shake_256(m).digest(64),
}


class WeakPrehashWarning(UserWarning):
    """The pre-hash resists collisions less well than the set does (FIPS 204 section 5.4)."""


def as_bytes(what: str, value: object) -> bytes:
    """`value` as bytes, if it is bytes of some kind."""
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    way_out = "; use .encode() or bytes.fromhex()" if isinstance(value, str) else ""
    raise InputError(f"the {what} must be bytes, not {type(value).__name__}{way_out}")


def frame_message(
    p: Parameters, message: bytes, context: bytes | None = b"", prehash: str | None = None
) -> bytes:
    """M' of Algorithms 2 and 4. Before FIPS 204 it is the message itself."""
    message = as_bytes("message", message)
    context = b"" if context is None else as_bytes("context", context)
    if not p.version.frames_message:
        if context or prehash is not None:
            raise InputError(f"{p.name} has no context and no pre-hash; the ML-DSA sets have both")
        return message
    if len(context) > MAX_CONTEXT_BYTES:
        raise InputError(f"a context has at most {MAX_CONTEXT_BYTES} bytes, not {len(context)}")
    if prehash is None:
        return bytes([0, len(context)]) + context + message
    name = choose("pre-hash", prehash, PREHASHES)
    oid = _OID_PREFIX + bytes([list(PREHASHES).index(name) + 1])
    digest = PREHASHES[name](message)
    # c_tilde has 2 * lambda bits, as a digest with lambda bits of collision strength must.
    if len(digest) < p.c_tilde_bytes:
        warnings.warn(
            f"the pre-hash {name} is weaker than {p.name}: it has {4 * len(digest)} bits of "
            f"collision strength, and FIPS 204 asks for {4 * p.c_tilde_bytes}; "
            "SHA2-512 and SHAKE-256 suit every set",
            WeakPrehashWarning,
            stacklevel=3,
        )
    return bytes([1, len(context)]) + context + oid + digest


def choose_rnd(p: Parameters, deterministic: bool, rnd: bytes | None) -> bytes | None:
    """The signer's random bytes: `rnd`, or fresh ones, or None for deterministic signing."""
    if deterministic and rnd is not None:
        raise InputError("deterministic signing takes no rnd; give one or the other")
    if deterministic:
        return None
    if rnd is None:
        return secrets.token_bytes(p.rnd_bytes)
    return _sized(p, "rnd", rnd, lambda s: s.rnd_bytes)


def check_seed(p: Parameters, seed: bytes | None) -> bytes:
    """The input of key generation; None gives a fresh one."""
    if seed is None:
        return secrets.token_bytes(p.seed_bytes)
    return _sized(p, "seed", seed, lambda s: s.seed_bytes)


def check_mu(p: Parameters, mu: bytes) -> bytes:
    """`mu` as bytes, if it has the set's length."""
    return _sized(p, "mu", mu, lambda s: s.mu_bytes)


def check_pk(p: Parameters, pk: bytes) -> bytes:
    """`pk` as bytes, if it has the set's length."""
    return _sized(p, "public key", pk, lambda s: s.pk_bytes)


def check_sk(p: Parameters, sk: bytes) -> bytes:
    """`sk` as bytes, if it has the set's length and s1 and s2 lie within ±eta."""
    sk = _sized(p, "secret key", sk, lambda s: s.sk_bytes)
    fields = split(sk_layout(p), sk)
    for name in ("s1", "s2"):
        s = bit_unpack(fields[name], p.eta, p.s_bits)
        if s.min() < -p.eta:
            i, j = np.argwhere(s < -p.eta)[0]
            raise InputError(
                f"the secret key is damaged: {name}, polynomial {i}, coefficient {j} lies "
                f"outside -{p.eta}..{p.eta}; generate it again from its seed"
            )
    return sk


def _sized(p: Parameters, what: str, value: object, size: Callable[[Parameters], int]) -> bytes:
    data = as_bytes(what, value)
    if len(data) != size(p):
        problem = f"the {what} of {p.name} has {size(p)} bytes, not {len(data)}"
        raise InputError(problem + _guess(p, what, len(data), size))
    return data


def _guess(p: Parameters, what: str, length: int, size: Callable[[Parameters], int]) -> str:
    fitting = [s for s in SETS.values() if size(s) == length]
    if not what.endswith("key"):
        versions = dict.fromkeys(s.version.title for s in fitting)
        return f"; it seems to be for {' or '.join(versions)}" if versions else ""
    if fitting:
        return "; it seems to be " + " or ".join(f"{s.name} ({s.version.title})" for s in fitting)
    if length == p.seed_bytes:
        return "; it seems to be a seed, from which keygen makes the keys"
    if length in (p.pk_bytes, p.sk_bytes):
        return f"; it seems to be the {'public' if length == p.pk_bytes else 'secret'} key"
    return "; no version has a key of that length"
