"""Barrett reduction in one 32-bit register."""

from dataclasses import dataclass

from allocator.errors import InputError
from dilithium_lab.spec.parameters import Q
from dilithium_lab.words.core import Core


@dataclass(frozen=True)
class Barrett:
    """Subtract `modulus` times (a·factor >> shift), where factor is about 2^shift / modulus.

    For q the factor is 1, and no product is needed. `Barrett(3329, 26)` suits 16-bit words.
    Signed words round the quotient. Unsigned words round it down, to stay above zero.
    """

    modulus: int = Q
    shift: int = 23

    def __post_init__(self) -> None:
        if not 1 <= self.shift <= 31 or not 2 <= self.modulus <= 2**self.shift:
            raise InputError(
                "Barrett reduction needs 2 <= modulus <= 2^shift <= 2^31, "
                f"unlike modulus {self.modulus} with shift {self.shift}"
            )

    def reduce(self, core: Core, a: int) -> int:
        """A small value that is congruent to a."""
        factor, rounding = self._constants(core.word.signed)
        scaled = a if factor == 1 else core.mul(a, factor)
        if rounding:
            scaled = core.add(scaled, rounding)
        return core.mls(core.shift_right(scaled, self.shift), self.modulus, a)

    def output_range(self, core: Core, low: int, high: int) -> tuple[int, int]:
        """The exact extremes of `reduce` for inputs from low to high."""
        factor, rounding = self._constants(core.word.signed)
        # The result rises with a, and falls back each time that the quotient steps up.
        ends = [self.reduce(core, low), self.reduce(core, high)]
        first, last = ((a * factor + rounding) >> self.shift for a in (low, high))
        for quotient in range(first + 1, last + 1):
            step = -((rounding - (quotient << self.shift)) // factor)
            ends += [step - 1 - (quotient - 1) * self.modulus, step - quotient * self.modulus]
        return min(ends), max(ends)

    def _constants(self, signed: bool) -> tuple[int, int]:
        if signed:
            return ((1 << self.shift) + self.modulus // 2) // self.modulus, 1 << self.shift - 1
        return (1 << self.shift) // self.modulus, 0
