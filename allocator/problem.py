"""What the allocator is asked, and what it answers. Plain records, with half-open intervals."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Gap:
    """Moments `lower` to `upper` in which a buffer is dead, but for its bytes in `window`.

    Gaps may overlap in time if their windows are apart, and all of those are then alive.
    """

    lower: int
    upper: int
    window: tuple[int, int] | None = None


@dataclass(frozen=True, slots=True)
class Rename:
    """A buffer takes over the bytes of `source` in place, starting `shift` bytes after it."""

    source: str
    shift: int = 0


@dataclass(frozen=True, slots=True)
class Buffer:
    """`size` bytes that are alive from moment `lower` up to, but not including, `upper`."""

    id: str
    lower: int
    upper: int
    size: int
    alignment: int = 1
    gaps: tuple[Gap, ...] = ()
    offset: int | None = None
    """A pinned position."""
    renames: Rename | None = None
    memories: tuple[str, ...] = ()
    """The memories that may hold it; any, if empty."""
    label: str = ""
    """Its name in a diagram, if not its id. Labels may repeat."""
    secret: bool = False
    storage: str = ""
    """Its storage format, in words."""
    c_type: str = "uint8_t"
    """The fixed-width integer type that its accessor in a C header points to."""
    count: int = 1
    """The number of equal elements, if it is an array."""
    meaning: str = ""
    """What it holds, in words, for a diagram's legend."""
    source: str = ""
    """The file and line that make it."""
    former_id: str = ""
    """An id that it once had. A C header keeps the names that come from it, as aliases."""


@dataclass(frozen=True, slots=True)
class Step:
    """One line of the program that the lifetimes came from, and the moments that it takes."""

    text: str
    lower: int
    upper: int
    depth: int = 0
    touches: tuple[str, ...] = ()
    """The ids of the buffers that it reads or writes."""
    retries: bool = False
    """Whether it may jump back to the start of the retry loop."""
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    starts: tuple[str, ...] = ()
    """Those of `writes` that it overwrites whole, so that no earlier value matters."""
    successors: tuple[int, ...] = ()
    """The numbers of the steps that can come next."""
    source: str = ""
    """The file and line that it comes from."""


@dataclass(frozen=True, slots=True)
class Repeat:
    """A loop over the steps numbered `first` to `last`, both included. `first` is its heading."""

    first: int
    last: int
    retry: bool = False


@dataclass(frozen=True, slots=True)
class Memory:
    """One of several memories. No step may touch more than `ports` of its buffers."""

    name: str
    capacity: int | None = None
    ports: int | None = None
    base: int | None = None
    """The address of its first byte. Offsets still count from 0."""


@dataclass(frozen=True)
class Problem:
    """Buffers to place. Without `memories` there is one, the arena."""

    buffers: tuple[Buffer, ...]
    name: str = "arena"
    steps: tuple[Step, ...] = ()
    repeats: tuple[Repeat, ...] = ()
    memories: tuple[Memory, ...] = ()
    symbols: tuple[tuple[str, str], ...] = ()
    """The symbols in the steps, each with its meaning."""


@dataclass(frozen=True)
class Profile:
    """What a caller knows about the steps of a problem. A tuple is empty, or has one for each."""

    times: tuple[float, ...] = ()
    """The time that each step takes in all, over a mean run."""
    unit: str = ""
    """What the times count, such as "instructions on cortex-m4, modelled"."""
    code: tuple[str, ...] = ()
    """The C of each step."""
    total: float | None = None
    """The time of a mean run, if some of it is spent outside the steps."""
    sizes: Mapping[str, int] = field(default_factory=dict)
    """Further figures to compare plans by, such as "flash bytes"."""

    @property
    def time(self) -> float:
        return sum(self.times) if self.total is None else self.total


@dataclass(frozen=True)
class Placement:
    """An offset for each buffer of a problem."""

    offsets: Mapping[str, int]
    arena_bytes: int
    """With several memories, the sum of what is used of each."""
    lower_bound_bytes: int
    """Proved: no placement is smaller."""
    method: str
    memory_of: Mapping[str, str] = field(default_factory=dict)

    @property
    def optimal(self) -> bool:
        return self.arena_bytes == self.lower_bound_bytes
