"""The negacyclic number-theoretic transform, for any prime, size and number of layers."""

from collections import Counter
from functools import cached_property
from math import isqrt

import numpy as np

from allocator.errors import InputError
from dilithium_lab.multipliers.base import Words
from dilithium_lab.spec.parameters import N


class Ntt:
    """The NTT of Z_prime[X]/(X^size + 1), stopped after `layers` layers (default: all it can do).

    Let d = size / 2^layers and let ζ be `root`, by default the smallest primitive 2^(layers+1)-th
    root of unity. Entries d·i to d·i + d - 1 of a transform are the coefficients, lowest first, of
    the polynomial modulo X^d - ζ^(2·brv(i) + 1), where brv reverses `layers` bits. In-place
    Cooley-Tukey butterflies leave that order. Entries are centred, with no Montgomery factor.
    """

    def __init__(
        self, prime: int, size: int = N, layers: int | None = None, root: int | None = None
    ) -> None:
        if not 2 < prime < 2**31 or any(prime % d == 0 for d in range(2, isqrt(prime) + 1)):
            raise InputError(f"an NTT needs an odd prime below 2^31, not {prime}")
        if not 2 <= size <= 2**16 or size & (size - 1):
            raise InputError(f"an NTT's size must be a power of two from 2 to 65536, not {size}")
        two_power = (prime - 1) & (1 - prime)
        most = min(size, two_power // 2).bit_length() - 1
        self.prime, self.size = prime, size
        self.layers = most if layers is None else layers
        if not 1 <= self.layers <= most:
            raise InputError(
                f"an NTT of size {size} modulo {prime} has at most {most} layers and needs at "
                f"least 1, not {self.layers}: 2^(layers+1) must divide {prime} - 1"
            )
        if root is not None and pow(root, 2**self.layers, prime) != prime - 1:
            order = 2 ** (self.layers + 1)
            raise InputError(f"{root} is not a primitive {order}th root of unity modulo {prime}")
        self._root = root

    def __repr__(self) -> str:
        return f"Ntt(prime={self.prime}, size={self.size}, layers={self.layers})"

    @property
    def block(self) -> int:
        """Coefficients in each residue: 1 for a complete transform."""
        return self.size >> self.layers

    @cached_property
    def root(self) -> int:
        """ζ. Only this imports sympy, so sizes and counts come without it."""
        if self._root is not None:
            return self._root
        from sympy.ntheory import primitive_root

        order = 2 ** (self.layers + 1)
        some_root = pow(int(primitive_root(self.prime)), (self.prime - 1) // order, self.prime)
        return min(pow(some_root, odd, self.prime) for odd in range(1, order, 2))

    @cached_property
    def twiddles(self) -> Words:
        """ζ^brv(i), centred. Layer m, counted from 0, uses entries 2^m to 2^(m+1) - 1."""
        reversed_indices = (int(f"{i:0{self.layers}b}"[::-1], 2) for i in range(2**self.layers))
        return self.centre(np.array([pow(self.root, e, self.prime) for e in reversed_indices]))

    def centre(self, values: Words) -> Words:
        half = self.prime // 2
        return (values + half) % self.prime - half

    def forward(self, f: Words) -> Words:
        """Cooley-Tukey butterflies."""
        values = self._residues(f)
        for layer in range(self.layers):
            pairs = values.reshape(1 << layer, 2, -1)
            product = pairs[:, 1] * self.twiddles[1 << layer : 2 << layer, None] % self.prime
            pairs[:, 1] = pairs[:, 0] - product
            pairs[:, 0] += product
            values %= self.prime
        return self.centre(values)

    def inverse(self, f_hat: Words) -> Words:
        """Gentleman-Sande butterflies."""
        values = self._residues(f_hat)
        for layer in reversed(range(self.layers)):
            pairs = values.reshape(1 << layer, 2, -1)
            # Read backwards, a layer's twiddles are the negatives of their inverses.
            twiddles = self.twiddles[1 << layer : 2 << layer][::-1, None]
            product = (pairs[:, 1] - pairs[:, 0]) * twiddles
            pairs[:, 0] += pairs[:, 1]
            pairs[:, 1] = product
            values %= self.prime
        return self.centre(values * pow(2, -self.layers, self.prime))

    def pointwise(self, f_hat: Words, g_hat: Words) -> Words:
        """Multiply residue by residue."""
        d = self.block
        f, g = (self._residues(operand).reshape(-1, d) for operand in (f_hat, g_hat))
        product = np.zeros((len(f), 2 * d), dtype=np.int64)
        for i in range(d):
            product[:, i : i + d] += f[:, i, None] * g % self.prime
        last_layer = self.twiddles[len(f) // 2 :]
        x_to_the_d = np.stack([last_layer, -last_layer], axis=1).reshape(-1, 1)
        return self.centre(product[:, :d] + product[:, d:] % self.prime * x_to_the_d).ravel()

    def multiply(self, f: Words, g: Words) -> Words:
        """f·g modulo X^size + 1 and the prime, centred."""
        return self.inverse(self.pointwise(self.forward(f), self.forward(g)))

    def operations(self) -> Counter[str]:
        """What `multiply` does: three transforms, the residues' products and the final scaling."""
        d = self.block
        butterflies = 3 * self.layers * self.size // 2
        products = butterflies + (d * d + d - 1) * 2**self.layers + self.size
        additions = 2 * butterflies + (d - 1) * self.size
        return Counter(multiplications=products, additions=additions, reductions=products)

    def _residues(self, values: Words) -> Words:
        array = np.asarray(values)
        if array.shape != (self.size,) or array.dtype.kind not in "iu":
            raise InputError(
                f"this NTT takes {self.size} integers, not {array.dtype} of shape {array.shape}"
            )
        return array.astype(np.int64) % self.prime
