"""High and low bits, and hints (FIPS 204 section 7.4), for each entry of an array."""

import numpy as np
from numpy.typing import ArrayLike

from dilithium_lab.spec.parameters import Q
from dilithium_lab.spec.ring import Poly, reduce


def centered(r: ArrayLike, modulus: int = Q) -> Poly:
    """r mod± `modulus`: the representative in (-modulus / 2, modulus / 2]."""
    values = np.asarray(r, np.int64)
    return values - (values + (modulus - 1) // 2) // modulus * modulus


def norm(f: ArrayLike) -> int:
    """The infinity norm of the whole array: the largest |c mod± q|."""
    return int(np.abs(centered(f)).max())


def power2round(r: ArrayLike, d: int) -> tuple[Poly, Poly]:
    """Algorithm 35: (r1, r0) with r = r1 * 2^d + r0."""
    r = reduce(r)
    r0 = centered(r, 1 << d)
    return (r - r0) >> d, r0


def decompose(r: ArrayLike, gamma2: int) -> tuple[Poly, Poly]:
    """Algorithm 36: (r1, r0) with r = r1 * 2 * gamma2 + r0 mod q."""
    # The standard's special case, r - r0 = q - 1, is every r from q - gamma2 up. Taking those as
    # the negative r - q gives its result: r1 = 0, and r0 lower by one.
    r = reduce(np.asarray(r, np.int64) + gamma2) - gamma2
    r1 = np.maximum((r + (gamma2 - 1)) // (2 * gamma2), 0)
    return r1, r - r1 * (2 * gamma2)


def high_bits(r: ArrayLike, gamma2: int) -> Poly:
    """Algorithm 37."""
    return decompose(r, gamma2)[0]


def low_bits(r: ArrayLike, gamma2: int) -> Poly:
    """Algorithm 38."""
    return decompose(r, gamma2)[1]


def make_hint(z: ArrayLike, r: ArrayLike, gamma2: int) -> Poly:
    """Algorithm 39: 1 where adding z changes the high bits of r."""
    moved = np.add(r, z, dtype=np.int64)
    return np.not_equal(high_bits(r, gamma2), high_bits(moved, gamma2)).astype(np.int64)


def use_hint(h: ArrayLike, r: ArrayLike, gamma2: int) -> Poly:
    """Algorithm 40: the high bits of r, moved one step where h is 1."""
    m = (Q - 1) // (2 * gamma2)
    r1, r0 = decompose(r, gamma2)
    return reduce(r1 + np.asarray(h, np.int64) * (2 * (r0 > 0) - 1), m)
