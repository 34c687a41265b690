"""A decoded instruction, as far as counting needs: memory accessed, and the stack pointer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple


class Access(NamedTuple):
    """`width` bytes at `base + (scaled << shift) + offset`; `step` is then added to `base`."""

    base: int
    scaled: int | None
    shift: int
    offset: int
    width: int
    step: int


@dataclass(frozen=True)
class Instruction(ABC):
    """`name` has no mark of the encoding's width, and no condition from an IT block."""

    size: int
    name: str
    operands: str
    registers: tuple[int, ...]
    access: Access | None

    def __str__(self) -> str:
        return f"{self.name} {self.operands}".strip()

    @property
    def is_multiple(self) -> bool:
        """Whether it moves a list of registers."""
        return False

    @property
    def guarded(self) -> int:
        """How many of the next instructions an IT makes conditional."""
        return 0

    @property
    @abstractmethod
    def is_branch(self) -> bool: ...

    @property
    @abstractmethod
    def stack_step(self) -> int | None:
        """What is added to the stack pointer, or None if that is known only at run time."""

    @property
    @abstractmethod
    def divided(self) -> tuple[int, ...]:
        """The registers that a divide reads."""

    @property
    @abstractmethod
    def long_multiplied(self) -> tuple[int, ...]:
        """The registers that a multiply reads, if it gives the high word of its product."""


def encodings(code: bytes, size: Callable[[bytes, int], int]) -> Iterator[bytes]:
    """The bytes of each instruction, given the `size` of the one at an offset."""
    offset = 0
    while offset + 2 <= len(code):
        start, offset = offset, offset + size(code, offset)
        yield code[start:offset]


def stack_dip(instructions: Iterable[Instruction]) -> int:
    """How far code takes the stack pointer down, before a branch or a step of unknown size."""
    depth = deepest = conditional = 0
    for instruction in instructions:
        step = instruction.stack_step
        if step is None:
            break
        # Under a condition, assume the worse outcome.
        depth -= min(step, 0) if conditional else step
        deepest = max(deepest, depth)
        conditional = instruction.guarded or max(conditional - 1, 0)
        if instruction.is_branch:
            break
    return deepest
