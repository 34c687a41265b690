"""The interface behind which every way to multiply by the challenge stands.

A polynomial is 256 centred coefficients in a numpy int64 array, modulo X^256 + 1.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from allocator.errors import InputError
from allocator.program.source import Source
from dilithium_lab.spec.parameters import N

if TYPE_CHECKING:
    from dilithium_lab.engine.c.twins import Twin
    from dilithium_lab.multipliers.products import Product

RESULT_BYTES = 4 * N

Words = NDArray[np.int64]


@dataclass(frozen=True)
class Operands:
    """What is known of c·f: c has `tau` coefficients of ±1, and f's are at most `bound` in size."""

    tau: int
    bound: int

    def __post_init__(self) -> None:
        if not isinstance(self.tau, int) or not 1 <= self.tau <= N:
            raise InputError(f"tau must be a whole number from 1 to {N}, not {self.tau!r}")
        if not isinstance(self.bound, int) or not 1 <= self.bound < 2**31:
            raise InputError(f"bound must be a whole number from 1 to 2^31 - 1, not {self.bound!r}")

    @property
    def product_bound(self) -> int:
        """The largest size of a coefficient of c·f."""
        return self.tau * self.bound

    def challenge(self, c: Words) -> Words:
        """Return c, or refuse it if it has more than `tau` terms or one that is not ±1."""
        c = polynomial("c", c, 1)
        if (weight := np.count_nonzero(c)) > self.tau:
            raise InputError(f"c has {weight} non-zero coefficients, and tau is {self.tau}")
        return c

    def operand(self, f: Words) -> Words:
        """Return f, or refuse it if it is out of bounds, where a product would silently wrap."""
        return polynomial("the operand", f, self.bound)


def polynomial(name: str, coefficients: Words, bound: int) -> Words:
    """Return 256 integers within ±bound as an int64 array, and refuse anything else."""
    array = np.asarray(coefficients)
    if array.shape != (N,) or array.dtype.kind not in "iu":
        raise InputError(f"{name} must be {N} integers, not {array.dtype} of shape {array.shape}")
    size = max(int(array.max()), -int(array.min()))
    if size > bound:
        raise InputError(f"{name} has a coefficient of size {size}, and its bound is {bound}")
    return array.astype(np.int64, copy=False)


@dataclass(frozen=True)
class Form:
    """How a transformed polynomial lies in memory.

    Words are little-endian. They are signed, except those of 1 and 3 bytes. Two forms are equal
    if their words agree modulo `modulus`, or exactly if that is None.
    """

    word_bytes: int
    words: int
    modulus: int | None

    @property
    def size(self) -> int:
        """In bytes."""
        return self.word_bytes * self.words


class Multiplier(ABC):
    """A way to compute c·f exactly. Pass an instance of a subclass as the option `cs` or `ct`."""

    name: str
    twins: Mapping[str, "Twin"]
    """The C of its kernels: `multiply`, and with a transformed form `forward` and `challenge`."""
    product: "type[Product] | None"
    """Its steps in a schedule, where they are not the usual ones."""
    source: Source

    def __init_subclass__(cls, **arguments: Any) -> None:
        """A subclass may compute something else, so it inherits neither kernels nor C."""
        super().__init_subclass__(**arguments)
        cls.twins, cls.product = vars(cls).get("twins", {}), vars(cls).get("product")
        frame = sys._getframe(2)  # Past `ABCMeta.__new__`.
        cls.source = Source(frame.f_code.co_filename, frame.f_lineno)

    @abstractmethod
    def check(self, operands: Operands) -> None:
        """Raise InputError, with the inequality that fails, if a product could be inexact."""

    @abstractmethod
    def multiply(self, c: Words, f: Words, operands: Operands) -> Words:
        """The exact, centred product."""

    @abstractmethod
    def working_bytes(self, operands: Operands) -> int:
        """Memory that a product needs beyond a sparse c, a packed f and the 1024-byte result."""

    @abstractmethod
    def operations(self, operands: Operands) -> dict[str, int]:
        """Word operations in one product, by kind: multiplications, additions, reductions."""

    def peak_bytes(self, operands: Operands) -> int:
        """All memory beyond a sparse c and a packed f, if the result stays in narrow words."""
        return RESULT_BYTES + self.working_bytes(operands)

    def admits(self, operands: Operands) -> bool:
        """Whether `check` passes."""
        try:
            self.check(operands)
        except InputError:
            return False
        return True

    def require_room(self, limit_name: str, limit: int, operands: Operands) -> None:
        """For `check`: refuse unless `limit` values tell all the product's coefficients apart."""
        if limit <= 2 * operands.product_bound:
            raise InputError(
                f"{self.name} cannot be exact here: it needs {limit_name} > 2·tau·bound, but "
                f"{limit} <= 2·{operands.tau}·{operands.bound} = {2 * operands.product_bound}; "
                "choose a wider multiplier, such as ntt or kronecker"
            )

    def __repr__(self) -> str:
        return f"<multiplier {self.name}>"


class TransformMultiplier(Multiplier):
    """A method with a transformed form, which a schedule can store and cache."""

    @abstractmethod
    def form(self, operands: Operands) -> Form:
        """The form of f, and of the product."""

    def challenge_form(self, operands: Operands) -> Form:
        """The form of c."""
        return self.form(operands)

    @abstractmethod
    def forward(self, f: Words, operands: Operands) -> Words:
        """The words of f, in `form`."""

    def forward_challenge(self, c: Words, operands: Operands) -> Words:
        """The words of c, in `challenge_form`."""
        return self.forward(operands.challenge(c), operands)

    @abstractmethod
    def pointwise(self, f_words: Words, c_words: Words, operands: Operands) -> Words:
        """The words of c·f, in `form`."""

    @abstractmethod
    def inverse(self, words: Words, operands: Operands) -> Words:
        """The centred polynomial that words in `form` stand for."""

    def pointwise_scratch_bytes(self, operands: Operands) -> int:
        """What a device needs to do `pointwise` in place on f's words."""
        return 0

    def multiply(self, c: Words, f: Words, operands: Operands) -> Words:
        self.check(operands)
        f_words, c_words = self.forward(f, operands), self.forward_challenge(c, operands)
        return self.inverse(self.pointwise(f_words, c_words, operands), operands)

    def peak_bytes(self, operands: Operands) -> int:
        forms = self.form(operands).size + self.challenge_form(operands).size
        return forms + self.pointwise_scratch_bytes(operands)

    def working_bytes(self, operands: Operands) -> int:
        # The forms borrow the result's bytes, and the product is widened in place at the end.
        return max(0, self.peak_bytes(operands) - RESULT_BYTES)
