"""What a schedule records: variables, and a small tree of calls, loops and checks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any

from allocator.program.index import Affine, Below, Counter
from allocator.program.notation import Notation
from allocator.program.source import Source
from allocator.program.storage import Format

if TYPE_CHECKING:
    from allocator.program.kernel import Kernel


class Place(Enum):
    ARENA = "arena"
    INPUT = "caller's input"
    OUTPUT = "caller's output"
    FLASH = "flash"
    READER = "caller's reader"
    WRITER = "caller's writer"

    @property
    def is_stream(self) -> bool:
        return self in _STREAMS

    @property
    def is_output(self) -> bool:
        return self is Place.OUTPUT or self is Place.WRITER


# Asking an enumeration for a member is slow, and recording asks for these at every operand.
ARENA = Place.ARENA
_STREAMS = Place.READER, Place.WRITER


@dataclass(eq=False, slots=True)
class Variable:
    name: str
    format: Format
    place: Place = Place.ARENA
    secret: bool = False
    renames: "Variable | None" = None
    shift: int = 0
    named: bool = False
    id: str = ""
    """Its name, made unique in the program."""
    stored: bool = False
    """Whether it is an input that the caller is expected to keep in flash, and not in RAM."""


@dataclass(eq=False, slots=True)
class Region:
    """A variable, or the part of it that `path` (fields and indices) leads to."""

    variable: Variable
    format: Format
    offset: Affine
    path: tuple[str | Affine, ...] = ()
    secret: bool = False
    """Whether it lies in a field that was declared secret."""
    boundary: int = 1
    """The offset counts from the variable's first address that is a multiple of this."""

    @property
    def whole(self) -> bool:
        return self.format.size == self.variable.format.size


@dataclass(eq=False, slots=True)
class Call:
    kernel: "Kernel"
    arguments: dict[str, Any]
    """A Region, an Affine or a constant for each operand of the kernel, `result` included."""
    source: Source
    elements: int = 0
    """If not 0, an in-place kernel is applied to that many elements of an array, in turn."""
    reason: str = ""
    chance: float = 1.0

    def regions(self, names: tuple[str, ...]) -> list[Region]:
        return [self.arguments[name] for name in names]


@dataclass(eq=False, slots=True)
class Declare:
    variable: Variable
    source: Source


@dataclass(eq=False, slots=True)
class Loop:
    counter: Counter
    retry: bool = False
    """A retry loop ends when its body does; a check that fails inside it starts it again."""
    body: list["Node"] = field(default_factory=list)
    place: Counter | None = None
    """In a retry loop, an attempt's place in its batch: its number modulo `place.stop`."""
    share: Variable | None = None
    """In a retry loop that can pause, the input that says which attempts one call makes."""


@dataclass(eq=False, slots=True)
class Otherwise:
    body: list["Node"] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class When:
    condition: Below
    body: list["Node"] = field(default_factory=list)
    otherwise: Otherwise | None = None


Node = Call | Declare | Loop | When


@dataclass(eq=False)
class Program:
    """A recorded schedule."""

    name: str
    body: list[Node]
    variables: list[Variable]
    calls: list[Call]
    labels: Mapping[str, str]
    notation: Notation = field(default_factory=Notation)
    former_ids: Mapping[Variable, str] = field(default_factory=dict)

    @property
    def pauses(self) -> bool:
        return any(isinstance(node, Loop) and node.share for node in walk(self.body))

    def label(self, name: str) -> str:
        return self.labels.get(name, name)


def walk(body: list[Node]) -> list[Node]:
    """Every node, in the order of the text."""
    nodes = []
    for node in body:
        nodes.append(node)
        if type(node) is Loop:
            nodes += walk(node.body)
        elif type(node) is When:
            nodes += walk(node.body + (node.otherwise.body if node.otherwise else []))
    return nodes


def reads_secret(call: Call) -> bool:
    for name in call.kernel.inputs:
        region = call.arguments[name]
        if region.secret or region.variable.secret:
            return True
    return False
