"""Group what the hook saw into the program's variables, by function and name."""

import ctypes
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from dilithium_lab.engine.trace import native
from dilithium_lab.engine.trace.recording import CALLERS, FRAME, Named, Recording


@dataclass(eq=False)
class Variable:
    """A variable, or the spills, saved registers or whole frame of a function.

    `live_bytes` is the most of it that is alive at one time. `used_bits` is the width that the
    values written to its elements need, where it consists of integers of `element_bits`.
    `initial` says that a value from before the call is read, as from a table in `.data`.
    """

    id: str
    function: str
    name: str
    kind: str
    type: str
    source: str
    size: int
    alignment: int
    live_bytes: int = 0
    read: bool = False
    written: bool = False
    initial: bool = False
    secret: bool = False
    element_bits: int = 0
    used_bits: int = 0
    positions: int = field(default=0, repr=False)
    """A bit for each position of the run at which it needs its room."""
    homes: list[Named] = field(default_factory=list, repr=False)
    address: int = field(default=0, repr=False)
    """Where it last lay."""

    def meets(self, other: "Variable") -> bool:
        """Whether the two are ever alive together."""
        return bool(self.positions & other.positions)


def group(recording: Recording) -> dict[int, Variable]:
    """The variable for each of the hook's numbers.

    Instances of one name, as in a function that is inlined twice, are one variable if they are
    never alive together. Otherwise, as in a recursion, the later ones are numbered.
    """
    alike: dict[tuple[object, ...], list[Variable]] = defaultdict(list)
    taken: Counter[str] = Counter()
    grouped = {}
    for number, new in _instances(recording):
        kin = alike[new.id, new.kind, new.size, new.source]
        # Each level of a recursion meets all others, so only a few are tried.
        if same := next((each for each in kin[:8] if not each.meets(new)), None):
            _merge(same, new)
        else:
            kin.append(same := new)
        grouped[number] = same
    for variable in sorted(dict.fromkeys(grouped.values()), key=lambda each: not each.positions):
        taken[variable.id] += 1
        variable.id += f"#{taken[variable.id]}" * (taken[variable.id] > 1)
    return grouped


def _instances(recording: Recording) -> Iterator[tuple[int, Variable]]:
    for number in range(1, recording.state.variable_count):
        seen = recording.state.variables[number]
        named = recording.named[seen.original]
        size = seen.size or _touched_bytes(seen, whole=named.kind == FRAME)
        if named.kind == CALLERS or not size or (named.borrowed and not seen.written):
            continue
        width = seen.magnitudes.bit_length() + seen.negative
        yield (
            number,
            Variable(
                id=f"{named.function}.{named.name}" if named.function else named.name,
                function=named.function,
                name=named.name,
                kind=named.kind,
                type=named.type.text,
                source=str(named.line or ""),
                size=size,
                alignment=named.type.alignment,
                live_bytes=seen.time.peak,
                read=bool(seen.read),
                written=bool(seen.written),
                initial=bool(seen.initial),
                secret=bool(seen.written & native.Byte.SECRET),
                element_bits=8 * seen.element,
                used_bits=8 * seen.element if seen.initial else width,
                positions=int.from_bytes(_bytes(seen.alive, 8 * seen.alive_words), "little"),
                homes=[named],
                address=seen.address,
            ),
        )


def _touched_bytes(seen: native.Variable, whole: bool) -> int:
    """Nothing tells what lies in an unnamed frame, so it keeps its holes."""
    touched = _bytes(seen.touched, seen.touched_room)
    return len(touched.strip(b"\0")) if whole else touched.count(1)


def _bytes(address: int | None, size: int) -> bytes:
    return ctypes.string_at(address, size) if address else b""


def _merge(into: Variable, other: Variable) -> None:
    into.positions |= other.positions
    into.homes += other.homes
    into.live_bytes = max(into.live_bytes, other.live_bytes)
    into.used_bits = max(into.used_bits, other.used_bits)
    into.element_bits *= into.element_bits == other.element_bits
    into.read |= other.read
    into.written |= other.written
    into.initial |= other.initial
    into.secret |= other.secret
