"""Keys and other byte strings as users hold them: raw, in hexadecimal, or as PEM or DER."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from Crypto.IO import PEM, PKCS8
from Crypto.Util.asn1 import DerBitString, DerObjectId, DerOctetString, DerSequence

from allocator.errors import InputError
from allocator.text import decode
from dilithium_lab.spec.parameters import Parameters, parameters
from dilithium_lab.spec.scheme import scheme

MAX_BYTES = 64 << 20

# RFC 9881.
_OIDS = {
    "2.16.840.1.101.3.4.3.17": "ML-DSA-44",
    "2.16.840.1.101.3.4.3.18": "ML-DSA-65",
    "2.16.840.1.101.3.4.3.19": "ML-DSA-87",
}
_SEED_TAG = b"\x80\x20"
_SEQUENCE = b"\x30"


@dataclass(frozen=True)
class Key:
    """What is known of a key pair. A seed gives all three."""

    seed: bytes | None = None
    sk: bytes | None = None
    pk: bytes | None = None


def read_key(name: str | Parameters, source: str | bytes | os.PathLike[str]) -> Key:
    """A seed, secret key or public key of a set, from bytes, hexadecimal, PEM, or a file of one."""
    p = parameters(name)
    data = read_octets("key", source)
    if b"-----BEGIN" in data.replace(b"\0", b""):
        data = _from_der(p, _from_pem(decode(data, "the key")))
    elif len(data) not in (p.seed_bytes, p.sk_bytes, p.pk_bytes) and data.startswith(_SEQUENCE):
        with suppress(_NotAKey):
            data = _from_der(p, data)
    if len(data) == p.seed_bytes:
        pk, sk = scheme(p).keygen(data)
        return Key(data, sk, pk)
    # A wrong length is left for the scheme, which says what it seems to be.
    return Key(
        sk=None if len(data) == p.pk_bytes else data, pk=None if len(data) == p.sk_bytes else data
    )


def read_octets(what: str, source: str | bytes | os.PathLike[str]) -> bytes:
    """Bytes from hexadecimal, or from a file that holds them raw or in hexadecimal."""
    if isinstance(source, bytes):
        return source
    if isinstance(source, str) and "-----BEGIN" in source:
        return source.encode()
    if isinstance(source, str) and not os.path.lexists(source):
        if (octets := from_hex(source)) is None:
            raise InputError(f"the {what} {source[:40]!r} is neither hexadecimal nor a file")
        return octets
    data = read_file(source)
    with suppress(InputError):
        return from_hex(decode(data)) or data
    return data


def read_file(path: str | os.PathLike[str]) -> bytes:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {os.fspath(path)!r}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{os.fspath(path)!r} is larger than the limit of {MAX_BYTES >> 20} MiB")
    return data


def from_hex(text: str) -> bytes | None:
    """Digits may be grouped by spaces or colons, or written as a C list of 0x.. bytes."""
    try:
        return bytes.fromhex(re.sub(r"\b0[xX]|[\s:,{}]", "", text))
    except ValueError:
        return None


class _NotAKey(InputError):
    def __init__(self) -> None:
        super().__init__("the key is damaged, or is not a PKCS#8 private key or a public key")


def _from_pem(text: str) -> bytes:
    if "ENCRYPTED" in text:
        raise InputError("the key is encrypted; decrypt it first, as with `openssl pkey`")
    block = re.search(r"-----BEGIN [A-Z -]*KEY-----.*?-----END [A-Z -]*KEY-----", text, re.DOTALL)
    lines = block[0].split("\n") if block else []
    try:
        return PEM.decode("\n".join(filter(None, map(str.strip, lines))))[0]
    except ValueError:
        raise _NotAKey from None


def _from_der(p: Parameters, der: bytes) -> bytes:
    try:
        oid, data = _unwrap(der)
    except (ValueError, TypeError, IndexError):
        raise _NotAKey from None
    if _OIDS.get(oid) != p.name:
        raise InputError(f"the key is for {_OIDS.get(oid, f'the algorithm {oid}')}, not {p.name}")
    return data


def _unwrap(der: bytes) -> tuple[str, bytes]:
    outer = DerSequence().decode(der)
    if not isinstance(outer[0], int):
        algorithm = DerObjectId().decode(DerSequence().decode(outer[0])[0])
        return str(algorithm.value), bytes(DerBitString().decode(outer[1]).value)
    oid, private, _ = PKCS8.unwrap(der)
    if oid not in _OIDS or len(private) == 32:
        return oid, private
    if private.startswith(_SEED_TAG):
        return oid, private.removeprefix(_SEED_TAG)
    if private.startswith(_SEQUENCE):  # both the seed and the expanded key
        private = DerSequence().decode(private)[0]
    return oid, DerOctetString().decode(private).payload
