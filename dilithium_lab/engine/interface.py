"""How an operation's buffers cross its C interface."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from allocator.program import Bytes
from allocator.program.language import ATTEMPTS
from allocator.program.tree import Variable
from dilithium_lab.engine.c.emitter import member
from dilithium_lab.engine.c.streams import POINTERS

Passed = bytes | int | None
"""An argument of a C function: a buffer with these contents, a number, or a null pointer."""
Extent = tuple[str, int | str]
"""A stretch of memory: the member of the call that points to it, and its size or the member that
has that. A null pointer stands for no bytes."""
_LONGEST_ARRAY = 64
_TWO_POINTERS = 8


class Parameter(NamedTuple):
    """One parameter of a C function. With a `length` it is declared as an array."""

    name: str
    type: str = "const uint8_t *"
    length: int = 0
    example: str = ""
    """What the README's example passes, if not a variable of this name."""

    def declaration(self, *, arrays: bool = True) -> str:
        if self.length and arrays:
            return f"{self.type.removesuffix('*')}{self.name}[{self.length}]"
        return f"{self.type}{' ' * (not self.type.endswith('*'))}{self.name}"


@dataclass(frozen=True)
class Argument:
    """One of the caller's buffers, as one or more parameters."""

    buffer: str
    parameters: Sequence[Parameter]
    passed: Callable[[Mapping[str, Any]], Sequence[Passed]] | None
    """The parameters' values for a sample's inputs. An output has none."""
    value: str = ""
    """The C that gives the schedule the buffer, if not the first parameter itself."""
    extents: Sequence[Extent] = ()
    """The memory that it takes, if that is not the size of the buffer's format."""
    refusals: Sequence[tuple[str, str]] = ()
    """Each C condition on the parameters under which the call fails at once, and its status."""

    @classmethod
    def of(cls, variable: Variable) -> "Argument":
        """The usual way: one pointer."""
        storage, output = variable.format, variable.place.is_output
        kind = f"{'const ' * (not output)}{'uint8_t' if storage.alignment == 1 else 'void'} *"
        short = isinstance(storage, Bytes) and storage.size <= _LONGEST_ARRAY

        def passed(inputs: Mapping[str, Any]) -> list[Passed]:
            value = inputs[variable.id]
            return [bytes(value) if isinstance(value, bytes | bytearray) else storage.encode(value)]

        if variable.place.is_stream:
            # What the call must not overwrite is the reader or the writer itself.
            end = Parameter(
                member(variable), POINTERS[variable.place], example=f"&{member(variable)}"
            )
            given = None if output else lambda inputs: [inputs[variable.id]]
            return cls(variable.id, [end], given, extents=[(end.name, _TWO_POINTERS)])
        parameter = Parameter(member(variable), kind, storage.size * short)
        return cls(variable.id, [parameter], None if output else passed)


@dataclass(frozen=True)
class Entry:
    """A C function that runs an operation. Its last parameter, after these, is the arena."""

    suffix: str
    purpose: str
    arguments: Sequence[Argument]
    replaces: str = ""
    """The end of the operation's name that the suffix takes the place of, if any."""

    def function(self, stem: str) -> str:
        """Its name, given that of its operation, such as `lab_sign`."""
        return stem.removesuffix(self.replaces) + self.suffix

    def stem(self, function: str) -> str:
        return function.removesuffix(self.suffix) + self.replaces

    @property
    def parameters(self) -> list[Parameter]:
        own = (each for argument in self.arguments for each in argument.parameters)
        return [*own, Parameter("arena", "void *")]


def pausing(entries: Sequence[Entry], purpose: str) -> list[Entry]:
    """For a program that can pause: the entries with all attempts, and the last with only some."""
    words = "(const uint8_t *)(const uint32_t[]){{{}}}".format
    every = Argument(ATTEMPTS, [], lambda _: [], words("0, UINT32_MAX"))
    numbers = [Parameter("first", "uint32_t"), Parameter("count", "uint32_t")]
    some = Argument(ATTEMPTS, numbers, lambda x: list(x[ATTEMPTS]), words("first, count"))
    last = entries[-1]
    return [
        *(replace(each, arguments=[*each.arguments, every]) for each in entries),
        Entry(f"{last.suffix}_attempts", purpose, [*last.arguments, some], last.replaces),
    ]
