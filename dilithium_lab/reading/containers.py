"""What keys come wrapped in: PKCS #8, public key info, certificates, JWK and labelled text."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from Crypto.Util.asn1 import DerBitString, DerObject, DerObjectId, DerSequence

from allocator.errors import InputError
from dilithium_lab.reading.digits import from_base64
from dilithium_lab.reading.doubts import Subject
from dilithium_lab.reading.octets import parse_bytes, pem_blocks

_NIST, _IBM = "2.16.840.1.101.3.4.3", "1.3.6.1.4.1.2.267"
_SHAPES = {"4.4": 2, "6.5": 3, "8.7": 5}
_ALGORITHMS = {
    # RFC 9881, and the same keys as HashML-DSA names them.
    **{f"{_NIST}.{a + i}": f"ML-DSA-{n}" for a in (17, 32) for i, n in enumerate((44, 65, 87))},
    **{f"{_IBM}.7.{shape}": f"Dilithium{level}" for shape, level in _SHAPES.items()},
    **{f"{_IBM}.11.{shape}": "Dilithium's AES variant (not covered)" for shape in _SHAPES},
    **{f"{_IBM}.12.{shape}": "FIPS 204's draft of 2023 (not covered)" for shape in _SHAPES},
    "1.2.840.113549.1.1.1": "RSA",
    "1.2.840.10045.2.1": "an elliptic curve",
    "1.3.101.112": "Ed25519",
}
_ENCRYPTION = ("1.2.840.113549.1.5.", "1.2.840.113549.1.12.")
_SEQUENCE, _PUBLIC_KEY = b"\x30", (b"\x81", b"\xa1")
_SECTION = re.compile(
    r"^[ \t]*(seed|xi|priv|sk|pub|pk)[ \t]*[:=]((?:\s*(?:0x)?[0-9a-f][0-9a-f: \t]*+$)++)",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Part:
    """A seed, a key or two of them joined, and the set that its container names, if any."""

    data: bytes
    algorithm: str | None = None


def text_parts(text: str, subject: Subject) -> list[Part]:
    """The parts in PEM, JWK or `openssl pkey -text`; none if `text` is something else."""
    if blocks := pem_blocks(text, subject):
        certificates = [data for label, data in blocks if "CERTIFICATE" in label]
        keys = [data for label, data in blocks if "KEY" in label]
        if not keys and not certificates:
            raise subject.error(f"it is a PEM block of {blocks[0][0]}, not a key or certificate")
        if len(certificates) > 1:
            subject.warn(f"the first of its {len(certificates)} certificates is taken")
        return [part for der in (*keys, *certificates[:1]) for part in der_parts(der, subject)]
    if re.match(r'\s*(?:\[\s*)?\{\s*"', text) and '"kty"' in text:
        return _jwk_parts(text, subject)
    title = re.search(r"^[ \t]*(ML-DSA-\d\d) (?:Private|Public)-Key", text, re.MULTILINE)
    sections = _SECTION.findall(text)
    if not title and len(sections) < 2:
        return []
    algorithm = title[1] if title else None
    return [
        Part(parse_bytes(body, f"{subject.name}, {name}"), algorithm) for name, body in sections
    ]


def der_parts(der: bytes, subject: Subject) -> list[Part]:
    try:
        outer = _members(der)
        if outer[0] == 3:
            raise subject.error("it is PKCS #12; take the key out with `openssl pkcs12 -nodes`")
        if isinstance(outer[0], int):
            algorithm = _algorithm(outer[1], subject)
            private = _private(_payload(outer[2]), subject)
            public = [_public(item) for item in outer[3:] if item.startswith(_PUBLIC_KEY)]
            return [Part(data, algorithm) for data in (*private, *public)]
        if len(outer) == 3:  # A certificate, or a request for one.
            outer = next(filter(_is_key_info, map(_members, _sequences(outer[0]))))
        algorithm = _algorithm(outer[0], subject)
        return [Part(bytes(DerBitString().decode(outer[1]).value), algorithm)]
    except InputError:
        raise
    except (ValueError, TypeError, IndexError, AttributeError, StopIteration, RecursionError):
        raise subject.error(
            "it is damaged, or is not a PKCS #8 private key, a public key or a certificate"
        ) from None


def _members(der: bytes) -> list[Any]:
    return list(DerSequence().decode(der)[:])


def _payload(der: bytes) -> bytes:
    return bytes(DerObject().decode(der).payload)


def _sequences(der: bytes) -> list[bytes]:
    return [item for item in _members(der) if isinstance(item, bytes) and item[:1] == _SEQUENCE]


def _is_key_info(members: list[Any]) -> bool:
    return [item[:1] for item in members if isinstance(item, bytes)] == [_SEQUENCE, b"\x03"]


def _algorithm(identifier: bytes, subject: Subject) -> str:
    oid = str(DerObjectId().decode(_members(identifier)[0]).value)
    if oid.startswith(_ENCRYPTION):
        raise subject.error("it is encrypted; decrypt it first, as with `openssl pkey`")
    name = _ALGORITHMS.get(oid, f"the algorithm {oid}")
    if not re.fullmatch(r"ML-DSA-\d+|Dilithium\d", name):
        raise subject.error(f"it is for {name}; give a key of ML-DSA or Dilithium")
    return name


def _private(content: bytes, subject: Subject) -> Iterator[bytes]:
    """RFC 9881 has three forms. Earlier tools wrote the same parts bare, joined, or retagged."""
    if len(content) in subject.sizes:
        yield content
    elif content.startswith(_SEQUENCE):
        for member in _members(content):
            yield from _private(member, subject)
    else:
        yield from _private(_payload(content), subject)


def _public(field: bytes) -> bytes:
    """The second version of PKCS #8 may add the public key, as a string of bits."""
    bits = _payload(field)
    return (_payload(bits) if field.startswith(b"\xa1") else bits)[1:]


def _jwk_parts(text: str, subject: Subject) -> list[Part]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise subject.error(f"the JWK is not valid JSON ({error})") from None
    keys = document.get("keys", [document]) if isinstance(document, dict) else document
    if not isinstance(keys, list) or len(keys) != 1 or not isinstance(keys[0], dict):
        raise subject.error("a set of JWKs must hold one key; keep the one that you mean")
    (key,) = keys
    if key.get("kty") in ("RSA", "EC", "oct") or "crv" in key:
        raise subject.error(f"it is a JWK of type {key.get('kty')!r}, not AKP")
    # Earlier drafts had x and d for pub and priv.
    given = [name for name in ("seed", "priv", "d", "pub", "x") if name in key]
    if not given:
        raise subject.error("the JWK has neither `pub` nor `priv`")
    parts = []
    for name in given:
        if (data := from_base64(str(key[name]))) is None:
            raise subject.error(f"the JWK's `{name}` is damaged: it is not base64url")
        parts.append(Part(data, str(key["alg"]) if "alg" in key else None))
    return parts
