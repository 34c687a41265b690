"""A routine that a form replaces whole: by another of ours, or by one that the user supplies."""

import re
from dataclasses import dataclass

from allocator.errors import InputError
from dilithium_lab.engine.c.library import Dialect, Library, Piece
from dilithium_lab.engine.c.text import identifier

_MOST_STACK_BYTES = 16384


@dataclass(frozen=True)
class Replaceable:
    """A counted routine `void name(uint32_t *state)`, whose time does not depend on its data.

    Its callers are the same whichever stands in for it, so they need not be measured again.
    """

    library: Library
    name: str
    state_bytes: int
    contract: str
    """What a function of the user's must do, as a sentence for the header."""
    stand_in: str
    """The form that runs in place of the user's function, where that is not at hand."""

    def piece(self, dialect: Dialect) -> Piece:
        return self.library.piece(self.name, dialect)


class Supplied(str):
    """`FUNCTION:STACK`: a function of the user's, and the most bytes of stack that it takes."""

    @classmethod
    def read(cls, option: str, text: str) -> "Supplied":
        found = re.fullmatch(r"\s*([A-Za-z_]\w*)\s*:\s*(\d{1,9})\s*", text, re.ASCII)
        if not found or identifier(found[1]) != found[1] or int(found[2]) > _MOST_STACK_BYTES:
            raise InputError(
                f"{option} cannot be {text!r}; give the name of your C function and its bytes of "
                f"stack, at most {_MOST_STACK_BYTES}, as in my_{option}:64"
            )
        return cls(f"{found[1]}:{int(found[2])}")

    @property
    def function(self) -> str:
        return self.partition(":")[0]

    @property
    def stack_bytes(self) -> int:
        return int(self.partition(":")[2])
