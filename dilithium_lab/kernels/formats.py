"""How polynomials, keys and signatures lie in a device's memory."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from allocator.program import Array, Bytes, Format, Record, Words
from dilithium_lab.engine.c.formats import Device, Struct
from dilithium_lab.keccak import SHAKE as SHAKE
from dilithium_lab.kernels.libraries import HASHING
from dilithium_lab.spec.packing import (
    pk_layout,
    sig_layout,
    simple_bit_pack,
    simple_bit_unpack,
    sk_layout,
)
from dilithium_lab.spec.parameters import KEY_BYTES, RHO_BYTES, N, Parameters, Q
from dilithium_lab.spec.ring import Poly

RHO = Bytes(RHO_BYTES)
KEY = Bytes(KEY_BYTES)


@dataclass(frozen=True)
class Message:
    """M', or else mu itself. From FIPS 204 on, M' is `framed` by a 0 and the context."""

    data: bytes
    is_mu: bool = False
    framed: bool = True

    @property
    def parts(self) -> tuple[bytes, bytes]:
        """The message and the context, as C's callers give them."""
        if self.is_mu or not self.framed:
            return self.data, b""
        start = 2 + self.data[1]
        return self.data[start:], self.data[2:start]


class _MessageFormat(Struct):
    def lay_out(self, value: Message, device: Device) -> bytes:
        data, context = value.parts
        context_length = 2**32 - 1 if value.is_mu else len(context)
        words = device.place(data), len(data), device.place(context), context_length
        return struct.pack("<4I", *words)


class _OptionalBytes(Struct):
    def lay_out(self, value: bytes | None, device: Device) -> bytes | None:
        return value


# The caller's message with its context, or else mu; and the signer's random bytes, or none.
MESSAGE = _MessageFormat("message", 0, library=HASHING, typedef="message")
RND = _OptionalBytes("random bytes", 0)


class Integers(Words):
    """Exact signed coefficients: a whole polynomial, or one window of it."""

    def __init__(self, bits: int = 32, count: int = N) -> None:
        super().__init__(f"int{bits}", count)
        self.bits = bits


class Residues(Format):
    """A polynomial modulo q, at 32 bits (signed), 24 or 23.

    A device may hold any representative in the NTT domain. Outside it, they lie in [0, q).
    """

    def __init__(self, bits: int) -> None:
        name = f"{bits}-bit {'NTT ' if isinstance(self, Spectrum) else ''}polynomial"
        super().__init__(name, N * bits // 8, 4, "int32_t" if bits == 32 else "uint8_t", (bits,))
        self.bits = bits

    def encode(self, value: Poly) -> bytes:
        if self.bits == 32:
            return (value % Q).astype("<i4").tobytes()
        return simple_bit_pack(value % Q, self.bits)

    def decode(self, data: bytes) -> Poly:
        if self.bits == 32:
            return np.frombuffer(data, "<i4").astype(np.int64) % Q
        return simple_bit_unpack(data, self.bits) % Q


class Spectrum(Residues):
    """In the NTT domain."""


class Coefficients(Residues):
    """Outside the NTT domain."""


class SpectrumWindow(Format):
    """Consecutive entries of an NTT, as 32-bit residues."""

    def __init__(self, count: int) -> None:
        super().__init__(f"{count} NTT entries", 4 * count, 4, "int32_t", (count,))
        self.count = count

    def encode(self, value: Poly) -> bytes:
        return (value % Q).astype("<i4").tobytes()

    def decode(self, data: bytes) -> Poly:
        return np.frombuffer(data, "<i4").astype(np.int64) % Q


class Packed(Format):
    """BitPack's bytes: each coefficient as its distance below `top`, modulo 2^bits."""

    def __init__(self, bits: int, top: int) -> None:
        name = f"{bits}-bit packed coefficients{f' up to {top}' * bool(top)}"
        super().__init__(name, N * bits // 8, constants=(bits, top))
        self.bits = bits
        self.top = top

    @property
    def bound(self) -> int:
        """The largest size of a coefficient, in a well-formed key."""
        return self.top or 2**self.bits - 1

    def encode(self, value: Poly) -> bytes:
        return simple_bit_pack((self.top - value) & (2**self.bits - 1), self.bits)

    def decode(self, data: bytes) -> Poly:
        return self.top - simple_bit_unpack(data, self.bits)


class Low(Format):
    """All that signing still needs of w: 2·w0, plus 1 if w1 is not 0, in two's complement.

    The value is the pair (w0, that bit).
    """

    def __init__(self, bits: int) -> None:
        c_type = "int32_t" if bits == 32 else "uint8_t"
        super().__init__(f"{bits}-bit low parts", N * bits // 8, 4, c_type, (bits,))
        self.bits = bits

    def encode(self, value: Any) -> bytes:
        fields = 2 * value[0] + value[1]
        if np.abs(2 * fields + 1).max() >= 2**self.bits:
            raise OverflowError(f"a value does not fit {self.name}")
        return simple_bit_pack(fields & (2**self.bits - 1), self.bits)

    def decode(self, data: bytes) -> Poly:
        half = 1 << (self.bits - 1)
        fields = (simple_bit_unpack(data, self.bits) ^ half) - half
        return np.stack([fields >> 1, fields & 1])


class Sparse(Format):
    """The challenge: 64 sign bits (1 for minus), then the positions of its terms, in any order."""

    # Few lists of -1, 0 and 1 are a challenge.
    drawn = False

    def __init__(self, tau: int) -> None:
        # Whole words, so that it leaves no hole among word-aligned neighbours.
        super().__init__(f"{tau} signed positions", 8 + -(-tau // 4) * 4, 4, constants=(tau,))
        self.tau = tau

    def encode(self, value: Poly) -> bytes:
        positions = np.flatnonzero(value)
        signs = np.packbits(value[positions] < 0, bitorder="little").tobytes().ljust(8, b"\0")
        return (signs + bytes(positions.tolist())).ljust(self.size, b"\0")

    def decode(self, data: bytes) -> Poly:
        c = np.zeros(N, np.int64)
        c[list(data[8 : 8 + self.tau])] = 1 - 2 * simple_bit_unpack(data[:8], 1)[: self.tau]
        return c


POLY = Integers()
SPECTRUM = Spectrum(32)


@cache
def packed_s(p: Parameters) -> Packed:
    return Packed(p.s_bits, p.eta)


@cache
def packed_t0(p: Parameters) -> Packed:
    return Packed(p.d, 2 ** (p.d - 1))


@cache
def packed_t1(p: Parameters) -> Packed:
    """SimpleBitPack of t1 is BitPack of -t1, which is the sign that verification wants."""
    return Packed(p.t1_bits, 0)


@cache
def packed_z(p: Parameters) -> Packed:
    return Packed(p.z_bits, p.z_offset)


@cache
def compact_low(p: Parameters) -> Low:
    """The narrowest format with room for w0 - c·s2."""
    return Low((p.gamma2 + p.tau * p.eta).bit_length() + 2)


@cache
def public_key(p: Parameters) -> Record:
    return _record("public key", pk_layout(p), {"t1": packed_t1(p)}, secret=())


@cache
def secret_key(p: Parameters) -> Record:
    vectors = {"s1": packed_s(p), "s2": packed_s(p), "t0": packed_t0(p)}
    return _record("secret key", sk_layout(p), vectors, secret=("K", *vectors))


@cache
def signature(p: Parameters, *, secret: bool) -> Record:
    """A rejected candidate leaks the key, so a signature is `secret` while it is being made."""
    return _record("signature", sig_layout(p), {"z": packed_z(p)}, ("z", "h") if secret else ())


def _record(
    name: str, layout: Mapping[str, int], vectors: Mapping[str, Packed], secret: tuple[str, ...]
) -> Record:
    fields = {
        field: Array(vectors[field], size // vectors[field].size)
        if field in vectors
        else Bytes(size)
        for field, size in layout.items()
    }
    return Record(name, fields, secret)
