"""The Armv7-M instructions that the butterflies use, on Python integers, counted and checked."""

from collections import Counter
from dataclasses import dataclass

from allocator.errors import NegativeAnswer, choose

# Fewest and most cycles, where they are not 1 (gks21, sections 2.2 and 4.1).
_CYCLES: dict[str, dict[str, tuple[int, int]]] = {
    "cortex-m4": {},
    "cortex-m3": {
        "mla": (2, 2),
        "mls": (2, 2),
        "smull": (3, 5),
        "umull": (3, 5),
        "smlal": (4, 7),
        "umlal": (4, 7),
    },
}


class WordOverflow(NegativeAnswer):
    """A value does not fit its word, so a device would go on with a wrong one."""


@dataclass(frozen=True)
class Word:
    """A register's width, and how its bits are read."""

    bits: int
    signed: bool

    @property
    def low(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def high(self) -> int:
        return self.low + (1 << self.bits) - 1

    def fit(self, value: int, what: str) -> int:
        """Return the value, or raise WordOverflow."""
        if not self.low <= value <= self.high:
            raise WordOverflow(f"{what} reaches {value}, outside {self}")
        return value

    def wrap(self, value: int) -> int:
        """Keep the low bits, where that is what the algorithm wants."""
        return (value - self.low) % (1 << self.bits) + self.low

    def __str__(self) -> str:
        return f"{'int' if self.signed else 'uint'}{self.bits}"


INT32, UINT32 = Word(32, signed=True), Word(32, signed=False)


class Core:
    """Each method is one instruction. `instructions` counts them by mnemonic.

    A 64-bit value is a pair of registers, (low, high), of which the low one is unsigned.
    """

    def __init__(self, word: Word = INT32) -> None:
        self.word = word
        self.instructions: Counter[str] = Counter()

    def cycles(self, target: str) -> tuple[int, int]:
        """The fewest and most cycles of all so far. They are equal for constant-time code."""
        timings = _CYCLES[choose("core", target, _CYCLES)]
        fewest, most = (
            sum(timings.get(name, (1, 1))[end] * n for name, n in self.instructions.items())
            for end in (0, 1)
        )
        return fewest, most

    def add(self, a: int, b: int) -> int:
        return self._result("add", a + b)

    def sub(self, a: int, b: int) -> int:
        return self._result("sub", a - b)

    def mul(self, a: int, b: int, word: Word | None = None) -> int:
        return self._result("mul", a * b, word)

    def mul_low(self, a: int, b: int) -> int:
        """A product that is wanted only modulo 2^32."""
        return self._result("mul", self.word.wrap(a * b))

    def mla(self, a: int, b: int, total: int) -> int:
        return self._result("mla", total + a * b)

    def mls(self, a: int, b: int, total: int) -> int:
        return self._result("mls", total - a * b)

    def shift_right(self, a: int, bits: int) -> int:
        return self._result("asr" if self.word.signed else "lsr", a >> bits)

    def low_half(self, a: int) -> int:
        return self._result("ubfx", a & 0xFFFF)

    def adds(self, a: int, b: int) -> tuple[int, int]:
        """The low word of a sum, and its carry."""
        carry, low = divmod(UINT32.wrap(a) + UINT32.wrap(b), 2**32)
        return self._result("adds", low, UINT32), carry

    def adc(self, a: int, b: int, carry: int) -> int:
        return self._result("adc", a + b + carry)

    def mull(self, a: int, b: int) -> tuple[int, int]:
        """SMULL or UMULL."""
        return self._long("mull", a * b)

    def mlal(self, total: tuple[int, int], a: int, b: int) -> tuple[int, int]:
        """SMLAL or UMLAL."""
        return self._long("mlal", total[0] + (total[1] << 32) + a * b)

    def _long(self, name: str, value: int) -> tuple[int, int]:
        high, low = divmod(value, 2**32)
        return low, self._result(("s" if self.word.signed else "u") + name, high)

    def _result(self, mnemonic: str, value: int, word: Word | None = None) -> int:
        self.instructions[mnemonic] += 1
        return (word or self.word).fit(value, mnemonic)
