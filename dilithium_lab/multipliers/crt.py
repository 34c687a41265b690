"""Products by 16-bit NTTs modulo several primes, joined by the Chinese remainder theorem."""

from collections import Counter
from collections.abc import Sequence
from math import prod

import numpy as np

from allocator.errors import InputError
from dilithium_lab.multipliers.base import Form, Operands, TransformMultiplier, Words, polynomial
from dilithium_lab.multipliers.transform import Ntt
from dilithium_lab.spec.parameters import N, Q

_GKS21_PRIMES = (7681, 10753, 11777, 12289)


class Crt(TransformMultiplier):
    """The method that gks21 tried for the Cortex-M3, where no product may pass 32 bits.

    The form is one transform for each prime, in the primes' order: 256 int16 words as `Ntt`
    describes them. The primes differ, so the words are exact: each is the centred residue.
    """

    def __init__(self, primes: Sequence[int] = _GKS21_PRIMES) -> None:
        primes = tuple(primes)
        self.modulus = prod(primes)
        if not primes or len(set(primes)) < len(primes) or max(primes) >= 2**15:
            raise InputError(f"the CRT needs distinct primes below 2^15, not {primes}")
        if self.modulus >= 2**62:
            raise InputError(f"the CRT's primes must multiply to less than 2^62, unlike {primes}")
        self.transforms = [Ntt(prime) for prime in primes]
        self.name = "crt" if primes == _GKS21_PRIMES else "crt" + "-".join(map(str, primes))

    def check(self, operands: Operands) -> None:
        self.require_room("the product of its primes", self.modulus, operands)

    def form(self, operands: Operands) -> Form:
        return Form(2, N * len(self.transforms), None)

    def forward(self, f: Words, operands: Operands) -> Words:
        f = operands.operand(f)
        return np.concatenate([ntt.forward(f) for ntt in self.transforms])

    def pointwise(self, f_words: Words, c_words: Words, operands: Operands) -> Words:
        rows = zip(self.transforms, f_words.reshape(-1, N), c_words.reshape(-1, N), strict=True)
        return np.concatenate([ntt.pointwise(f, c) for ntt, f, c in rows])

    def inverse(self, words: Words, operands: Operands) -> Words:
        rows = zip(self.transforms, words.reshape(-1, N), strict=True)
        return self._join([ntt.inverse(row) for ntt, row in rows])

    def ring_product(self, f: Words, g: Words) -> Words:
        """f·g modulo q for any two centred polynomials: what gks21 chose its four primes for."""
        needed = 2 * N * (Q // 2) ** 2
        if self.modulus <= needed:
            raise InputError(
                f"{self.name} cannot be exact here: it needs the product of its primes > "
                f"2·256·(q/2)², but {self.modulus} <= {needed}; add a prime"
            )
        f, g = polynomial("f", f, Q // 2), polynomial("g", g, Q // 2)
        return (self._join([ntt.multiply(f, g) for ntt in self.transforms]) + Q // 2) % Q - Q // 2

    def operations(self, operands: Operands) -> dict[str, int]:
        counts = sum((ntt.operations() for ntt in self.transforms), Counter[str]())
        primes = len(self.transforms)
        steps = N * primes * (primes - 1) // 2
        weights = N * (primes - 1)
        counts.update(multiplications=steps + weights, additions=steps + weights, reductions=steps)
        return dict(counts)

    def _join(self, residues: list[Words]) -> Words:
        """Garner's algorithm. With centred 16-bit digits, the sum comes out centred."""
        digits: list[Words] = []
        total, weight = np.zeros(N, dtype=np.int64), 1
        for ntt, digit in zip(self.transforms, residues, strict=True):
            for earlier, known in zip(self.transforms, digits, strict=False):
                digit = ntt.centre((digit - known) * pow(earlier.prime, -1, ntt.prime))
            digits.append(digit)
            total += digit * weight
            weight *= ntt.prime
        return total
