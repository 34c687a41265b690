"""What a reader is told beforehand, and how it speaks of what the input leaves open."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, TypeAlias

from allocator.errors import InputError
from allocator.text import printable

MAX_BYTES = 64 << 20

Order: TypeAlias = Literal["little", "big"]


class InputWarning(UserWarning):
    """The input was read, but something in it was assumed, ignored or is suspect."""


@dataclass(frozen=True)
class Subject:
    """What is being read: its name in messages, its usual sizes, and its words' order if given."""

    name: str
    sizes: Collection[int] = ()
    order: Order | None = None

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.name}: {problem}")

    def warn(self, doubt: str) -> None:
        warnings.warn(f"{self.name}: {doubt}", InputWarning, stacklevel=2)

    def memory_order(self, width: int) -> Order:
        """For words that are known to be numbers in a machine's memory."""
        if self.order is None:
            self.warn(
                f"its {8 * width}-bit words are taken as little-endian; "
                "put le: before its name to confirm that, or be: if they are not"
            )
        return self.order or "little"

    def stated_order(self, width: int) -> Order:
        """For groups of digits that may as well be words as bytes in a row."""
        if self.order is None:
            raise self.error(
                f"it has {8 * width}-bit words, and does not show their byte order; "
                "put le: before it for little-endian words, or be: for bytes as they are written"
            )
        return self.order


def quote(text: str) -> str:
    """The start of `text`, for a message."""
    return f"`{printable(text[:24])}{'...' * (len(text) > 24)}`"
