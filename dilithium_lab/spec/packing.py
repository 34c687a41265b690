"""Polynomials, keys and signatures as bytes (FIPS 204 sections 7.1 and 7.2)."""

from collections.abc import Mapping
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import ArrayLike

from allocator.errors import InputError
from dilithium_lab.spec.parameters import KEY_BYTES, RHO_BYTES, N, Parameters
from dilithium_lab.spec.ring import Poly
from dilithium_lab.spec.rounding import centered

_BITMAP_BYTES = N // 8


def simple_bit_pack(values: ArrayLike, bits: int) -> bytes:
    """Algorithm 16: each value in turn in `bits` bits, least significant first."""
    if not 1 <= bits <= 32:
        raise InputError(f"a packed value has 1 to 32 bits, not {bits}")
    fields = np.asarray(values).reshape(-1)
    if fields.size and not 0 <= int(fields.min()) <= int(fields.max()) < 1 << bits:
        at = int(np.argmax((fields < 0) | (fields >= 1 << bits)))
        raise InputError(
            f"value {at} is {fields[at]} as a field, which does not fit {bits} bits "
            f"(0 to {(1 << bits) - 1}); reduce it first"
        )
    octets = fields.astype("<u4").view(np.uint8)
    digits = np.unpackbits(octets, bitorder="little").reshape(-1, 32)
    return np.packbits(digits[:, :bits], bitorder="little").tobytes()


def simple_bit_unpack(data: bytes, bits: int) -> Poly:
    """Algorithm 18, as a flat array. Every `bits` bytes hold eight values."""
    starts = np.arange(0, 8 * len(data) - bits + 1, bits)
    # Entry i is the 64-bit word that starts at byte i.
    words: Poly = np.ndarray(len(data), "<i8", bytes(data) + bytes(8), strides=(1,))
    return (words.take(starts >> 3) >> (starts & 7)) & ((1 << bits) - 1)


def bit_pack(values: ArrayLike, top: int, bits: int) -> bytes:
    """Algorithm 17: each value as its distance below `top`."""
    return simple_bit_pack(top - np.asarray(values, np.int64), bits)


def bit_unpack(data: bytes, top: int, bits: int) -> Poly:
    """Algorithm 19, as a vector of polynomials."""
    return top - simple_bit_unpack(data, bits).reshape(-1, N)


def hint_bit_pack(p: Parameters, h: Poly) -> bytes:
    """Algorithm 20: the positions of the ones, zeros up to omega, and each row's running total."""
    positions = np.nonzero(h)[1].tolist()
    if len(positions) > p.omega:
        raise InputError(f"{p.name} has room for {p.omega} hints, not {len(positions)}")
    totals = np.count_nonzero(h, axis=1).cumsum().tolist()
    return bytes(positions).ljust(p.omega, b"\0") + bytes(totals)


def hint_bit_unpack(p: Parameters, data: bytes) -> Poly | None:
    """Algorithm 21. None unless `data` is the one encoding of its hints."""
    if len(data) != p.omega + p.k:
        return None
    h = np.zeros((p.k, N), np.int64)
    for i, (start, end) in enumerate(pairwise([0, *data[p.omega :]])):
        positions = list(data[start:end])
        if not start <= end <= p.omega or positions != sorted(set(positions)):
            return None
        h[i].put(positions, 1)
    return None if any(data[data[-1] : p.omega]) else h


def challenge_encode(c: Poly) -> bytes:
    """Round 2's 40 bytes: a bitmap of the non-zero coefficients, then their signs in order."""
    signs = np.zeros(64, np.int64)
    signs[: np.count_nonzero(c)] = c[c != 0] < 0
    return simple_bit_pack(np.concatenate([c != 0, signs]), 1)


def challenge_decode(data: bytes) -> Poly:
    """The inverse of `challenge_encode`. Coefficients past the last sign bit are +1."""
    c = simple_bit_unpack(data[:_BITMAP_BYTES], 1)
    signs = simple_bit_unpack(bytes(data[_BITMAP_BYTES:]).ljust(_BITMAP_BYTES, b"\0"), 1)
    c[c != 0] = 1 - 2 * signs[: np.count_nonzero(c)]
    return c


def pk_layout(p: Parameters) -> dict[str, int]:
    """The fields of a public key in order, with their bytes."""
    return {"rho": RHO_BYTES, "t1": 32 * p.k * p.t1_bits}


def sk_layout(p: Parameters) -> dict[str, int]:
    """The fields of a secret key in order, with their bytes."""
    return {
        "rho": RHO_BYTES,
        "K": KEY_BYTES,
        "tr": p.tr_bytes,
        "s1": 32 * p.l * p.s_bits,
        "s2": 32 * p.k * p.s_bits,
        "t0": 32 * p.k * p.d,
    }


def sig_layout(p: Parameters) -> dict[str, int]:
    """The fields of a signature in order, with their bytes."""
    challenge = {"c_tilde": p.c_tilde_bytes}
    response = {"z": 32 * p.l * p.z_bits, "h": p.omega + p.k}
    return response | challenge if p.version.explicit_challenge else challenge | response


def split(layout: Mapping[str, int], data: bytes) -> dict[str, bytes]:
    """Cut `data` into the fields of `layout`."""
    bounds = list(accumulate(layout.values(), initial=0))
    if len(data) != bounds[-1]:
        raise InputError(f"{', '.join(layout)} take {bounds[-1]} bytes, not {len(data)}")
    return {name: data[a:b] for name, (a, b) in zip(layout, pairwise(bounds), strict=True)}


def pk_encode(p: Parameters, rho: bytes, t1: Poly) -> bytes:
    """Algorithm 22."""
    return rho + simple_bit_pack(t1, p.t1_bits)


def pk_decode(p: Parameters, pk: bytes) -> tuple[bytes, Poly]:
    """Algorithm 23: (rho, t1)."""
    rho, t1 = split(pk_layout(p), pk).values()
    return rho, simple_bit_unpack(t1, p.t1_bits).reshape(p.k, N)


def sk_encode(
    p: Parameters, rho: bytes, key: bytes, tr: bytes, s1: Poly, s2: Poly, t0: Poly
) -> bytes:
    """Algorithm 24. `key` is the standard's K."""
    secrets = bit_pack(np.concatenate([s1, s2]), p.eta, p.s_bits)
    return rho + key + tr + secrets + bit_pack(t0, 1 << (p.d - 1), p.d)


def sk_decode(p: Parameters, sk: bytes) -> tuple[bytes, bytes, bytes, Poly, Poly, Poly]:
    """Algorithm 25: (rho, K, tr, s1, s2, t0)."""
    rho, key, tr, s1, s2, t0 = split(sk_layout(p), sk).values()
    s = bit_unpack(s1 + s2, p.eta, p.s_bits)
    return rho, key, tr, s[: p.l], s[p.l :], bit_unpack(t0, 1 << (p.d - 1), p.d)


def sig_encode(p: Parameters, c_tilde: bytes, z: Poly, h: Poly) -> bytes:
    """Algorithm 26."""
    fields = {
        "c_tilde": c_tilde,
        "z": bit_pack(centered(z), p.z_offset, p.z_bits),
        "h": hint_bit_pack(p, h),
    }
    return b"".join(fields[name] for name in sig_layout(p))


def sig_decode(p: Parameters, signature: bytes) -> tuple[bytes, Poly, Poly | None]:
    """Algorithm 27: (c_tilde, z, h), where h is None if its bytes are malformed."""
    fields = split(sig_layout(p), signature)
    z = bit_unpack(fields["z"], p.z_offset, p.z_bits)
    return fields["c_tilde"], z, hint_bit_unpack(p, fields["h"])


def w1_encode(p: Parameters, w1: ArrayLike) -> bytes:
    """Algorithm 28."""
    return simple_bit_pack(w1, p.w1_bits)
