"""The number-theoretic transform (FIPS 204 section 7.5).

`butterflies` and `inverse_butterflies` are the standard's loops. Four layers of either act on
groups of 16 coefficients as 16 x 16 matrices, which `ntt` and `inverse_ntt` read off those loops
once and then apply in float64. That is exact: a sum of 16 products of numbers below q stays under
2^50, in whatever order it is added up.
"""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allocator.errors import InputError
from dilithium_lab.spec.parameters import N, Q
from dilithium_lab.spec.ring import Poly, reduce

ZETA = 1753

_Floats = NDArray[np.float64]


def bit_rev8(m: int) -> int:
    """Algorithm 43."""
    return int(f"{m:08b}"[::-1], 2)


ZETAS = np.array([pow(ZETA, bit_rev8(m), Q) for m in range(N)], np.int64)


def butterflies(f: ArrayLike, lengths: Iterable[int] = (128, 64, 32, 16, 8, 4, 2, 1)) -> Poly:
    """The layers of Algorithm 41 whose butterflies span `lengths`."""
    w = _polynomials(f)
    for length in lengths:
        m = N // (2 * length)
        low, high = _halves(w, length)
        t = ZETAS[m : 2 * m, None] * high
        w = reduce(np.stack([low + t, low - t], axis=-2).reshape(w.shape))
    return w


def inverse_butterflies(
    f_hat: ArrayLike, lengths: Iterable[int] = (1, 2, 4, 8, 16, 32, 64, 128)
) -> Poly:
    """The same for Algorithm 42, with its division by 256 spread as a halving in each layer."""
    w = _polynomials(f_hat)
    for length in lengths:
        m = N // (2 * length)
        low, high = _halves(w, length)
        t = reduce(-ZETAS[m : 2 * m][::-1, None] * (low - high))
        w = reduce(np.stack([low + high, t], axis=-2).reshape(w.shape) * pow(2, -1, Q))
    return w


def ntt(f: ArrayLike) -> Poly:
    """Algorithm 41. Entry i of the result is f(ZETA^(2 * bit_rev8(i) + 1)), in [0, q)."""
    w = _polynomials(f)
    across, within = _matrices(butterflies, (128, 64, 32, 16), (8, 4, 2, 1))
    blocks = w.reshape(-1, 16, 16).astype(np.float64)
    blocks = _mod_q(across @ blocks)
    blocks = _mod_q(blocks.swapaxes(0, 1) @ within).swapaxes(0, 1)
    return blocks.astype(np.int64, order="C").reshape(w.shape)


def inverse_ntt(f_hat: ArrayLike) -> Poly:
    """Algorithm 42. The result lies in [0, q)."""
    w = _polynomials(f_hat)
    across, within = _matrices(inverse_butterflies, (16, 32, 64, 128), (1, 2, 4, 8))
    blocks = w.reshape(-1, 16, 16).astype(np.float64)
    blocks = _mod_q(blocks.swapaxes(0, 1) @ within).swapaxes(0, 1)
    blocks = _mod_q(across @ blocks)
    return blocks.astype(np.int64, order="C").reshape(w.shape)


def matrix_vector_ntt(a_hat: Poly, v_hat: Poly) -> Poly:
    """Algorithm 48 for entries in [0, q), without the reduction, which `inverse_ntt` makes."""
    product: Poly = np.einsum("...ijn,...jn->...in", a_hat, v_hat)
    return product


def _polynomials(f: ArrayLike) -> Poly:
    w = reduce(f)
    if w.shape[-1:] != (N,):
        raise InputError(f"a polynomial has {N} coefficients; this array has shape {w.shape}")
    return w


def _halves(w: Poly, length: int) -> tuple[Poly, Poly]:
    pairs = w.reshape(*w.shape[:-1], -1, 2, length)
    return pairs[..., 0, :], pairs[..., 1, :]


@cache
def _matrices(
    layers: Callable[[Poly, Iterable[int]], Poly], long: tuple[int, ...], short: tuple[int, ...]
) -> tuple[_Floats, _Floats]:
    """The long layers' one matrix across the 16 blocks, and the short layers' within each block."""
    identity = np.eye(16, dtype=np.int64)
    across = layers(identity.repeat(16, axis=1), long)[:, ::16].T
    within = layers(np.tile(identity, 16), short).reshape(16, 16, 16).swapaxes(0, 1)
    return across.astype(np.float64, order="C"), within.astype(np.float64, order="C")


def _mod_q(x: _Floats) -> _Floats:
    # x / q < 2^27 is rounded by less than 2^-26, and is a whole number or 1 / q away from one.
    x -= np.floor(x / Q) * Q
    return x
