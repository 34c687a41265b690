"""The shift-and-add reductions (section 4.5) and the Decompose module (section 4.3).

Both are combinational, so they take one integer or a whole array of them.
"""

from functools import cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from allocator.errors import InputError
from dilithium_lab.spec.parameters import Q

Wires = TypeVar("Wires", int, NDArray[np.int64])


class Reducer:
    """A circuit that divides 0 to `largest` by `modulus`, with no multiplier.

    With w the width of the modulus, a fold replaces the bits from w up by their multiple of
    2^w − modulus. Folds repeat until the value must be below twice the modulus.
    """

    def __init__(self, modulus: int, largest: int) -> None:
        if modulus < 2 or not 0 <= largest < 2**62:
            raise InputError("a reducer needs a modulus of at least 2, and inputs below 2^62")
        self.modulus = modulus
        self.width = (modulus - 1).bit_length()
        self.digits = signed_digits((1 << self.width) - modulus)
        self.folds = 0
        while largest >= 2 * modulus:
            # The largest result comes from the largest input, or from the last one before its
            # high bits changed.
            all_low_bits = (largest >> self.width << self.width) - 1
            largest = max(self._fold(largest), self._fold(all_low_bits))
            self.folds += 1

    def __call__(self, x: Wires) -> Wires:
        return self.divide(x)[1]

    def divide(self, x: Wires) -> tuple[Wires, Wires]:
        """Quotient and remainder. A fold takes off one modulus for each unit of the high bits."""
        quotient = x & 0
        for _ in range(self.folds):
            quotient = quotient + (x >> self.width)
            x = self._fold(x)
        over = _sign_mask(self.modulus - 1 - x)
        return quotient - over, x - (self.modulus & over)

    def _fold(self, x: Wires) -> Wires:
        high, total = x >> self.width, x & ((1 << self.width) - 1)
        for sign, shift in self.digits:
            total = total + (high << shift) if sign > 0 else total - (high << shift)
        return total


def signed_digits(value: int) -> tuple[tuple[int, int], ...]:
    """The canonical signed digits of `value`, as (sign, power of two), highest first."""
    digits = []
    for shift in range(value.bit_length() + 1):
        if value & 1:
            sign = 2 - (value & 3)
            digits.append((sign, shift))
            value -= sign
        value >>= 1
    return tuple(reversed(digits))


reduce_product = Reducer(Q, (Q - 1) ** 2)
"""The reduction after each multiplier."""


@cache
def alpha_reducer(gamma2: int) -> Reducer:
    """The reduction of an element of Z_q modulo α = 2·γ2."""
    return Reducer(2 * gamma2, Q - 1)


def decompose(r: Wires, gamma2: int) -> tuple[Wires, Wires]:
    """(r1, r0) of r in [0, q), with r0 as an element of Z_q (figures 11 and 12)."""
    quotient, remainder = alpha_reducer(gamma2).divide(r)
    negative = _sign_mask(gamma2 - remainder)
    r0 = remainder + ((Q - 2 * gamma2) & negative)
    r1 = quotient - negative
    border = _sign_mask((Q - 1) // (2 * gamma2) - 1 - r1)
    return r1 & ~border, (r & border) | (r0 & ~border)


def _sign_mask(x: Wires) -> Wires:
    """All ones where x is negative: the select line of a multiplexer."""
    return x >> 63
