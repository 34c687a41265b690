"""Check a .rsp file: work out its set and how it signs, and name the first field that differs."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

from allocator.errors import InputError
from dilithium_lab.spec.arguments import WeakPrehashWarning, frame_message
from dilithium_lab.spec.hashing import shake256
from dilithium_lab.spec.parameters import FIPS204, SETS, Parameters, parameters
from dilithium_lab.spec.scheme import Scheme
from dilithium_lab.vectors import kat
from dilithium_lab.vectors.diagnosis import (
    describe,
    difference,
    key_cause,
    public_key,
    refusal,
    signature_cause,
)
from dilithium_lab.vectors.progress import progress
from dilithium_lab.vectors.reading import TextFile
from dilithium_lab.vectors.report import Report
from dilithium_lab.vectors.rsp import INTERFACES, Answer, interface_named, read_records
from dilithium_lab.vectors.uncovered import uncovered_by_key, uncovered_by_title

_MODES = {False: "deterministic", True: "randomized"}

_Fault = tuple[str, str | None]


@dataclass(frozen=True)
class Pins:
    """What the user says that a file must be. None leaves it to be worked out."""

    parameter_set: str | Parameters | None = None
    randomized: bool | None = None
    interface: str | None = None
    count: int | None = None


@dataclass(frozen=True)
class _Way:
    """How the records of a section were made. `randomized` is None if they are not signed anew."""

    p: Parameters
    interface: str
    randomized: bool | None

    def __str__(self) -> str:
        framing = {"pure": None, "internal": "internal interface", "mu": "external mu"}
        words = [
            describe(self.p),
            None if self.randomized is None else _MODES[self.randomized],
            framing.get(self.interface, f"pre-hashed with {self.interface}"),
        ]
        return ", ".join(filter(None, words))


def check_rsp(file: TextFile, pins: Pins) -> Report:
    ways: dict[_Way, None] = {}
    matched, section, nist = 0, None, True
    for record in progress(read_records(file), "record"):
        try:
            # A record that says something else about itself than the last starts a section.
            kind = record.title, record.interface, not any(record.rnd or b""), record.msg is None
            if kind != section:
                way = _work_out(record, pins)
                # An invalid signature does not show its interface, so the next record is asked.
                if record.valid is not False:
                    section, ways[way] = kind, None
                else:
                    section = None
            fault = _fault(way, record)
        except InputError as error:
            raise InputError(f"{file.name}, record {record.count}: {error}") from None
        if fault:
            summary = f"{file.name}: {way}: does not match, after {matched} that do"
            return Report(summary, f"record {record.count}, {fault[0]}", fault[1])
        matched, nist = matched + 1, nist and record.seed is not None and record.xi is None
    if pins.count is not None and matched != pins.count:
        raise file.error(f"the file ends after {matched} records, not {pins.count}")
    short = " (NIST's files have 100)" if nist and pins.count is None and matched < 100 else ""
    subject = "; ".join(map(str, ways or [way]))
    return Report(f"{file.name}: {subject}: {matched} of {matched} records match{short}")


def _work_out(record: Answer, pins: Pins) -> _Way:
    """The set follows from the sizes. The way of signing is the one whose signature verifies."""
    p = parameters(pins.parameter_set) if pins.parameter_set else _likeliest_set(record)
    if record.signature is None:
        return _Way(p, "pure", None)
    pk, sk = _keys(p, record)
    interface = interface_named(pins.interface) if pins.interface else record.interface
    way = _Way(p, interface or _likeliest_interface(p, record, pk), pins.randomized)
    if sk is None or record.valid is False or (record.valid and record.rnd is None):
        return replace(way, randomized=None)
    if way.randomized is not None:
        return way
    if record.rnd is not None or record.seed is None:
        return replace(way, randomized=any(record.rnd or b""))
    modes = [replace(way, randomized=mode) for mode in _MODES]
    return max(modes, key=lambda mode: _likeness(record.signature, _sign(mode, record, sk)))


def _likeliest_set(record: Answer) -> Parameters:
    # Only an ML-DSA name is a claim: code of every version prints "Dilithium2".
    claims = re.findall(r"ML[-_ ]?DSA[-_ ]?(\d\d)", record.title, re.IGNORECASE)
    pk, sk, signature = (len(data or b"") for data in (record.pk, record.sk, record.signature))

    def fit(p: Parameters) -> tuple[bool, ...]:
        claimed = p.version == FIPS204 and claims == [p.name[-2:]]
        return claimed, sk == p.sk_bytes, signature == p.sig_bytes, pk == p.pk_bytes

    best = max(map(fit, SETS.values()))
    equals = [p for p in SETS.values() if fit(p) == best]
    # Without a secret key, only the answers tell apart the versions of one size.
    p = next((p for p in equals if len(equals) > 1 and _is_own(p, record)), equals[0])
    version = uncovered_by_title(record.title, pk, sk)
    version = version or uncovered_by_key(p, _seed(p, record), record.pk, record.sk)
    if version:
        raise InputError(f"this is {version}, which is not covered; use a version that is")
    if not any(best):
        raise InputError(
            f"it has keys of {pk} and {sk} bytes, as no version of Dilithium or ML-DSA has"
        )
    return p


def _is_own(p: Parameters, record: Answer) -> bool:
    if len(_seed(p, record) or bytes(p.seed_bytes)) != p.seed_bytes:
        return False
    pk = _keys(p, record)[0]
    return record.pk in (None, pk) and any(_verifying(p, record, pk))


def _likeliest_interface(p: Parameters, record: Answer, pk: bytes | None) -> str:
    return "mu" if record.msg is None else next(_verifying(p, record, pk), "pure")


def _verifying(p: Parameters, record: Answer, pk: bytes | None) -> Iterator[str]:
    """The interfaces by which the record's signature is valid."""
    if pk is None or len(pk) != p.pk_bytes or (record.ctx and not p.version.frames_message):
        return
    for interface in INTERFACES if p.version.frames_message else ["pure"]:
        # The internal interface has no context, and a signer that drops one must not pass.
        if interface != "internal" or not record.ctx:
            with warnings.catch_warnings(action="ignore", category=WeakPrehashWarning):
                mu = _mu(_Way(p, interface, None), record, shake256(pk, p.tr_bytes))
            if Scheme(p).verify_mu(pk, mu, record.signature or b""):
                yield interface


def _likeness(found: bytes | None, expected: bytes) -> int:
    """How many bytes of the signatures agree, if clearly more than chance would have it."""
    agreed = sum(a == b for a, b in zip(found or b"", expected, strict=False))
    return agreed if agreed > len(expected) // 8 else 0


def _seed(p: Parameters, record: Answer) -> bytes | None:
    if record.xi is None and record.seed is not None:
        return kat.randomness(p, record.seed)[0]
    return record.xi


def _keys(p: Parameters, record: Answer) -> tuple[bytes | None, bytes | None]:
    """The keys that the record should have, as far as it gives the means to make them."""
    seed, sk = _seed(p, record), record.sk
    if seed is None and len(sk or b"") == p.seed_bytes:
        seed = sk
    if seed is not None:
        return Scheme(p).keygen(seed)
    return (record.pk, None) if sk is None else (public_key(p, sk), sk)


def _rnd(p: Parameters, record: Answer) -> bytes | None:
    if record.rnd is None and record.seed is not None:
        return kat.randomness(p, record.seed)[1]
    return record.rnd


def _m_prime(way: _Way, record: Answer) -> bytes:
    if way.interface == "internal":
        return record.msg or b""
    prehash = None if way.interface == "pure" else way.interface
    return frame_message(way.p, record.msg or b"", record.ctx, prehash)


def _mu(way: _Way, record: Answer, tr: bytes) -> bytes:
    if record.msg is None:
        return record.mu or b""
    return shake256(tr + _m_prime(way, record), way.p.mu_bytes)


def _sign(way: _Way, record: Answer, sk: bytes) -> bytes:
    rnd = _rnd(way.p, record) if way.randomized else None
    if way.randomized and rnd is None:
        raise InputError("it has no rnd, nor a seed from which to draw one")
    if record.msg is None:
        return Scheme(way.p).sign_mu(sk, record.mu or b"", deterministic=rnd is None, rnd=rnd)
    return Scheme(way.p).sign_internal(
        sk, _m_prime(way, record), deterministic=rnd is None, rnd=rnd
    )


def _fault(way: _Way, record: Answer) -> _Fault | None:
    p = way.p
    pk, sk = _keys(p, record)
    given_sk = None if record.sk == (_seed(p, record) or record.sk) else record.sk
    for kind, theirs, ours in (("pk", record.pk, pk), ("sk", given_sk, sk)):
        if theirs is not None and ours is not None and theirs != ours:
            seeds = {s.seed_bytes: _seed(s, record) or b"" for s in SETS.values()}
            seeds = {size: seed for size, seed in seeds.items() if len(seed) == size}
            return difference(p, kind, theirs, ours), key_cause(p, kind, theirs, seeds)
    if record.signature is None or pk is None:
        return None
    mu = _mu(way, record, shake256(pk, p.tr_bytes))
    if record.mu not in (None, mu):
        return "mu: it is not the hash of this key and message", None
    if way.interface == "internal" and record.ctx:
        return "ctx: the record gives a context, but the internal interface signs none", None
    if way.randomized is None or sk is None or record.valid is False:
        fault = _verdict_fault(p, record, pk, mu)
    else:
        fault = _signature_fault(way, record, sk)
    if not fault and record.sm is not None and record.sm != record.signature + (record.msg or b""):
        return "sm: the copy of the message differs from msg", None
    if not fault and record.sig not in (None, record.signature):
        return difference(p, "signature", record.sig or b"", record.signature), None
    return fault


def _verdict_fault(p: Parameters, record: Answer, pk: bytes, mu: bytes) -> _Fault | None:
    seen: dict[str, object] = {}
    verifier = Scheme(p, seen.__setitem__)
    valid = len(pk) == p.pk_bytes and verifier.verify_mu(pk, mu, record.signature or b"")
    if valid == (record.valid is not False):
        return None
    if valid:
        return "result: the signature is said to be invalid, but it is valid", None
    return f"signature: it is invalid, as {refusal(seen)}", None


def _signature_fault(way: _Way, record: Answer, sk: bytes) -> _Fault | None:
    p, theirs, ours = way.p, record.signature or b"", _sign(way, record, sk)
    if theirs == ours:
        return None
    if record.msg and record.sm == record.msg + ours:
        return "sm: the message comes first", "the signature must come before the message"
    rnd, other = _rnd(p, record), not way.randomized
    if (rnd or not other) and theirs == _sign(replace(way, randomized=other), record, sk):
        cause = f"another signing mode: this is the {_MODES[other]} signature"
    elif record.msg is None:
        cause = None
    else:
        cause = signature_cause(p, sk, _m_prime(way, record), record.msg, rnd, theirs)
    return difference(p, "signature", theirs, ours), cause
