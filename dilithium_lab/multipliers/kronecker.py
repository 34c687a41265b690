"""Kronecker substitution: a product of polynomials as a product of large integers.

Kronecker+ is from Bos, Renes and van Vredendaal, "Polynomial Multiplication with Contemporary
Co-Processors".
"""

from functools import cache

import numpy as np

from allocator.errors import InputError
from dilithium_lab.engine.c.library import Library
from dilithium_lab.multipliers.base import Form, Operands, TransformMultiplier, Words
from dilithium_lab.multipliers.products import PRODUCTS, transform_twins
from dilithium_lab.spec.parameters import N

_SPLITS = (1, 2, 4, 8)
_TWINS = transform_twins(Library.beside(__file__, PRODUCTS), "kronecker")


class Kronecker(TransformMultiplier):
    """One product modulo 2^(256·λ) + 1, or with t = 2, 4 or 8 (Kronecker+), t smaller products.

    λ is the least multiple of t with 2^λ > 2·tau·bound. With t = 1, the form is the residue of
    f(2^λ) in [0, 2^(256·λ)], as 8·λ + 1 words of 32 bits, lowest first; the last is 0 or 1. Like
    all 4-byte words they are given as signed, so 0xffffffff reads -1.

    In general, let M = 2^(256·λ/t) + 1, x = 2^(λ/t) and ζ = 2^(512·λ/t²). The form is the residues
    in [0, M) of f(ζ^j·x) for j = 0 to t - 1, in that order, each as 8·λ/t + 1 words.
    """

    def __init__(self, t: int = 1) -> None:
        if t not in _SPLITS:
            raise InputError(f"Kronecker splits into t = 1, 2, 4 or 8 products, not {t!r}")
        self.t = t
        self.name = {1: "kronecker", 4: "kronecker+"}.get(t, f"kronecker+{t}")
        if type(self) is Kronecker and t == 1:
            self.twins = _TWINS

    def digit_bits(self, operands: Operands) -> int:
        """λ."""
        return -(-(2 * operands.product_bound).bit_length() // self.t) * self.t

    def integer_bits(self, operands: Operands) -> int:
        """Each product is taken modulo 2^integer_bits + 1."""
        return N * self.digit_bits(operands) // self.t

    def check(self, operands: Operands) -> None:
        """λ grows with the bounds, so every product is exact."""

    def form(self, operands: Operands) -> Form:
        return Form(4, self.t * (self.integer_bits(operands) // 32 + 1), None)

    def pointwise_scratch_bytes(self, operands: Operands) -> int:
        # Each word of a product needs every word of both factors, so it can't overwrite either.
        return self.form(operands).size // self.t

    def forward(self, f: Words, operands: Operands) -> Words:
        f, t = operands.operand(f), self.t
        bits = self.integer_bits(operands)
        parts = [_evaluate(f[i::t], self.digit_bits(operands)) for i in range(t)]
        residues = [
            sum(_shift(parts[i], i * self._log_point(j, bits), bits) for i in range(t))
            for j in range(t)
        ]
        return _to_words(residues, bits)

    def pointwise(self, f_words: Words, c_words: Words, operands: Operands) -> Words:
        pairs = zip(self._residues(f_words), self._residues(c_words), strict=True)
        return _to_words([f * c for f, c in pairs], self.integer_bits(operands))

    def inverse(self, words: Words, operands: Operands) -> Words:
        t, bits = self.t, self.integer_bits(operands)
        residues = self._residues(words)
        log_t = t.bit_length() - 1
        product = np.empty(N, dtype=np.int64)
        for i in range(t):
            part = sum(
                _shift(residues[j], -i * self._log_point(j, bits) - log_t, bits) for j in range(t)
            )
            product[i::t] = _digits(part, N // t, self.digit_bits(operands))
        return product

    def operations(self, operands: Operands) -> dict[str, int]:
        t, words = self.t, self.integer_bits(operands) // 32
        products = t * words**2
        # Each of the three transforms moves 256 digits, and does t·log2(t) shifted additions.
        transforms = 3 * (N + t * (t.bit_length() - 1) * words)
        return {"multiplications": products, "additions": products + transforms, "reductions": t}

    def _log_point(self, j: int, bits: int) -> int:
        """The base-2 logarithm of ζ^j·x."""
        return j * 2 * bits // self.t + bits // N

    def _residues(self, words: Words) -> list[int]:
        rows = np.asarray(words).astype("<u4").reshape(self.t, -1)
        return [int.from_bytes(row.tobytes(), "little") for row in rows]


def _reduce(value: int, bits: int) -> int:
    """Modulo 2^bits + 1, where the high half counts negatively."""
    return ((value & ((1 << bits) - 1)) - (value >> bits)) % ((1 << bits) + 1)


def _shift(value: int, exponent: int, bits: int) -> int:
    """value·2^exponent modulo 2^bits + 1, where 2 has the order 2·bits."""
    wraps, exponent = divmod(exponent, bits)
    return _reduce((-value if wraps % 2 else value) << exponent, bits)


def _to_words(values: list[int], bits: int) -> Words:
    raw = b"".join(_reduce(value, bits).to_bytes(bits // 8 + 4, "little") for value in values)
    return np.frombuffer(raw, dtype="<i4").astype(np.int64)


@cache
def _bias(count: int, width: int) -> int:
    """Half the base in each digit: adding it makes signed digits plain bit fields."""
    return ((1 << count * width) - 1) // ((1 << width) - 1) << (width - 1)


def _evaluate(coefficients: Words, width: int) -> int:
    fields = (coefficients[:, None] + (1 << (width - 1))) >> np.arange(width) & 1
    raw = np.packbits(fields.astype(np.uint8), bitorder="little").tobytes()
    return int.from_bytes(raw, "little") - _bias(len(coefficients), width)


def _digits(value: int, count: int, width: int) -> Words:
    bits = count * width
    raw = _reduce(value + _bias(count, width), bits).to_bytes(bits // 8 + 1, "little")
    fields = np.unpackbits(np.frombuffer(raw, dtype=np.uint8), count=bits, bitorder="little")
    digits: Words = fields.reshape(count, width) @ (1 << np.arange(width, dtype=np.int64))
    return digits - (1 << (width - 1))
