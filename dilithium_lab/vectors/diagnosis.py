"""Say where two keys or signatures part, and what is likely to have caused it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dilithium_lab.spec import packing
from dilithium_lab.spec.arguments import check_sk
from dilithium_lab.spec.parameters import ROUND2, SETS, N, Parameters
from dilithium_lab.spec.scheme import Scheme, public_half
from dilithium_lab.vectors.uncovered import DRAFT, is_draft_key

_LAYOUTS = {"pk": packing.pk_layout, "sk": packing.sk_layout, "signature": packing.sig_layout}
_REFUSALS = {
    "length": "its length is wrong",
    "challenge": "c is malformed",
    "hints": "its hints are malformed",
    "z": "z is out of bounds",
    "hash": "its hash does not match",
}


def difference(p: Parameters, kind: str, found: bytes, expected: bytes) -> str:
    """The first place at which a pk, sk or signature differs from the expected one."""
    if len(found) != len(expected):
        return f"{kind}: {len(found)} bytes, expected {len(expected)}"
    theirs, ours = (packing.split(_LAYOUTS[kind](p), data) for data in (found, expected))
    name = next(name for name in ours if theirs[name] != ours[name])
    a, b = (_entries(p, name, fields[name]) for fields in (theirs, ours))
    at = next(i for i in range(len(a)) if a[i] != b[i])
    if isinstance(a, bytes):
        return f"{kind}: {name}, byte {at}: found 0x{a[at]:02X}, expected 0x{b[at]:02X}"
    place = f"polynomial {at // N}, coefficient {at % N}"
    return f"{kind}: {name}, {place}: found {a[at]}, expected {b[at]}"


def key_cause(p: Parameters, kind: str, found: bytes, seeds: dict[int, bytes]) -> str | None:
    """Which other set makes this pk or sk. `seeds` has keygen's input for each length of it."""
    draft = is_draft_key(p, seeds.get(p.seed_bytes, b""), found)
    for other in SETS.values():
        if other != p and other.seed_bytes in seeds and _size(other, kind) == len(found):
            pk, sk = Scheme(other).keygen(seeds[other.seed_bytes])
            if found == (pk if kind == "pk" else sk):
                also = f", and of {DRAFT}" if draft else ""
                return f"another version: this is the {kind} of {describe(other)}{also}"
    if draft:
        return f"another version: this is the {kind} of {DRAFT}, which is not covered"
    if p.version == ROUND2 and len(found) == _size(p, kind):
        return "perhaps round 1, which has the sizes of round 2 and is not covered"
    return _size_cause(p, kind, found)


def signature_cause(
    p: Parameters, sk: bytes, m_prime: bytes, message: bytes, rnd: bytes | None, found: bytes
) -> str:
    """Why `found` is not the signature of `m_prime` under `rnd` (None if deterministic)."""
    if len(found) != p.sig_bytes:
        return _size_cause(p, "signature", found) or "no version has a signature of that length"
    for cause, variant, signed, drawn in _other_ways(p, m_prime, message, rnd):
        if Scheme(variant).sign_internal(sk, signed, deterministic=not drawn, rnd=drawn) == found:
            return cause
    seen: dict[str, object] = {}
    if Scheme(p, seen.__setitem__).verify_internal(public_key(p, sk), m_prime, found):
        return (
            "the signature is valid, so it used other randomness (hedged signing?), "
            "or another attempt was taken; `vectors steps` shows each one"
        )
    return f"the signature does not verify ({refusal(seen)}); `vectors steps` finds the step"


def refusal(seen: dict[str, object]) -> str:
    """In words, why the verification that reported `seen` failed."""
    return _REFUSALS.get(str(seen.get("rejected")), "its key or context has a wrong length")


def public_key(p: Parameters, sk: bytes) -> bytes:
    rho, _, _, s1, s2, _ = packing.sk_decode(p, check_sk(p, sk))
    return public_half(p, rho, s1, s2)[0]


def describe(p: Parameters) -> str:
    return f"{p.name} ({p.version.title})"


def _other_ways(
    p: Parameters, m_prime: bytes, message: bytes, rnd: bytes | None
) -> Iterator[tuple[str, Parameters, bytes, bytes | None]]:
    if rnd is not None:
        yield "another signing mode: it was signed deterministically", p, m_prime, None
    if not p.version.frames_message:
        return
    unhedged = replace(p, version=replace(p.version, hedged=False))
    yield "another version: rnd is not hashed into the mask seed", unhedged, m_prime, None
    for drawn in dict.fromkeys([rnd, None]):
        if message != m_prime:
            yield "the message was signed bare, as by the internal interface", p, message, drawn
        yield "the message was framed as pure, with no context", p, bytes(2) + message, drawn


def _entries(p: Parameters, name: str, data: bytes) -> bytes | list[int]:
    if name == "t1":
        return [int(v) for v in packing.simple_bit_unpack(data, p.t1_bits)]
    secret = (p.eta, p.s_bits)
    codes = {"s1": secret, "s2": secret, "t0": (1 << (p.d - 1), p.d), "z": (p.z_offset, p.z_bits)}
    if name not in codes:
        return data
    return [int(v) for v in np.ravel(packing.bit_unpack(data, *codes[name]))]


def _size(p: Parameters, kind: str) -> int:
    return sum(_LAYOUTS[kind](p).values())


def _size_cause(p: Parameters, kind: str, found: bytes) -> str | None:
    fitting = [describe(other) for other in SETS.values() if _size(other, kind) == len(found)]
    if len(found) == _size(p, kind) or not fitting:
        return None
    return f"another version or set: the length is that of {' or '.join(fitting)}"
