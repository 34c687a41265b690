"""What the placers move: a buffer, or a whole chain of renames, as one rigid shape.

Time is cut into sections, one for each largest set of pieces that are alive together. That keeps
every conflict, and makes the work independent of the scale of the moments.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import gcd, lcm
from typing import NamedTuple

from allocator.errors import InputError
from allocator.problem import Buffer, Problem

_MAX_ALIGNMENT = 2**40


class Piece(NamedTuple):
    """Bytes `start` to `stop` of a shape, held from `lower` to `upper`."""

    lower: int
    upper: int
    start: int
    stop: int


@dataclass(slots=True, eq=False)
class Shape:
    """Its base is its lowest byte, and must be `residue` more than a multiple of `alignment`."""

    members: dict[str, int]
    """Each buffer's distance from the base."""
    pieces: list[Piece]
    """In order of time."""
    size: int
    alignment: int
    residue: int
    pin: int | None
    memories: tuple[int, ...]
    """The numbers of the memories that may hold it."""

    @property
    def name(self) -> str:
        return next(iter(self.members))

    @property
    def lower(self) -> int:
        return self.pieces[0].lower if self.pieces else 0

    @property
    def upper(self) -> int:
        return max((piece.upper for piece in self.pieces), default=0)

    @property
    def length(self) -> int:
        return self.upper - self.lower

    @property
    def reach(self) -> int:
        """The least height of a memory that holds it."""
        return self.size + (self.pin or self.residue)

    @property
    def has_flat_bottom(self) -> bool:
        return all(piece.start == 0 for piece in self.pieces)

    @property
    def is_brick(self) -> bool:
        """Whether it is a movable rectangle on which another of its alignment can lie flush."""
        return (
            len(self.pieces) == 1
            and self.pieces[0][2:] == (0, self.size)
            and self.pin is None
            and self.residue == self.size % self.alignment == 0
        )

    def aligned(self, base: int) -> int:
        """The first base from `base` on that suits the alignment."""
        return base + (self.residue - base) % self.alignment


Bases = dict[Shape, int]


def height(bases: Bases) -> int:
    return max((base + shape.size for shape, base in bases.items()), default=0)


def granule(shapes: Sequence[Shape]) -> int:
    """A number that divides every base and top, once each shape has sunk as far as it can."""
    unit = gcd(
        *(number for s in shapes for number in (s.size, s.residue, s.pin or 0)),
        *(number for s in shapes for piece in s.pieces for number in (piece.start, piece.stop)),
    )
    alignments = {shape.alignment for shape in shapes}
    while (finer := gcd(unit, *(a for a in alignments if unit % a))) != unit:
        unit = finer
    return unit or 1


def pieces_of(buffer: Buffer, distance: int = 0) -> Iterator[Piece]:
    """The rectangles that a buffer occupies, in the problem's own moments."""
    spans = []
    moment = buffer.lower
    for gap in sorted(buffer.gaps, key=lambda gap: (gap.lower, gap.upper)):
        spans.append((moment, gap.lower, 0, buffer.size))
        spans.append((gap.lower, gap.upper, *(gap.window or (0, 0))))
        moment = max(moment, gap.upper)
    spans.append((moment, buffer.upper, 0, buffer.size))
    for lower, upper, start, stop in spans:
        if lower < upper and start < stop:
            yield Piece(lower, upper, int(distance + start), int(distance + stop))


def shapes_of(problem: Problem) -> list[Shape]:
    """The shapes of a problem, in the order of its buffers, with sections for moments."""
    names = [memory.name for memory in problem.memories]
    shapes = [_shape(chain, names) for chain in _chains(problem.buffers)]
    ends = _section_ends([piece for shape in shapes for piece in shape.pieces])
    for shape in shapes:
        shape.pieces = _joined(
            Piece(bisect_left(ends, lower + 1), bisect_left(ends, upper + 1), start, stop)
            for lower, upper, start, stop in shape.pieces
        )
    return shapes


def independent_parts(shapes: Iterable[Shape]) -> list[list[Shape]]:
    """Split shapes at each moment that none of them crosses. Each must be alive at some time."""
    parts: list[list[Shape]] = []
    reach = 0
    for shape in sorted(shapes, key=lambda shape: (shape.lower, shape.upper)):
        if shape.lower >= reach:
            parts.append([])
        parts[-1].append(shape)
        reach = max(reach, shape.upper)
    return parts


def _section_ends(pieces: Sequence[Piece]) -> list[int]:
    """The first moment at which something dies, after each run of births."""
    births = sorted({piece.lower for piece in pieces})
    ends = {}
    for death in sorted({piece.upper for piece in pieces}, reverse=True):
        ends[bisect_left(births, death)] = death
    return sorted(ends.values())


def _joined(pieces: Iterable[Piece]) -> list[Piece]:
    joined: list[Piece] = []
    for piece in sorted(pieces):
        if joined and joined[-1][1:] == (piece.lower, piece.start, piece.stop):
            joined[-1] = joined[-1]._replace(upper=piece.upper)
        else:
            joined.append(piece)
    return joined


def _chains(buffers: Sequence[Buffer]) -> list[list[tuple[Buffer, int]]]:
    """Each buffer that renames none, with all that descend from it and their shifts from it."""
    heirs = defaultdict(list)
    for buffer in buffers:
        if buffer.renames:
            heirs[buffer.renames.source].append((buffer, buffer.renames.shift))
    chains = [[(buffer, 0)] for buffer in buffers if not buffer.renames]
    for chain in chains:
        for source, distance in chain:
            chain.extend((heir, distance + shift) for heir, shift in heirs.pop(source.id, ()))
    if heirs:
        raise InputError(f"the renames that lead to {next(iter(heirs))!r} form a circle")
    return chains


def _shape(chain: list[tuple[Buffer, int]], memories: list[str]) -> Shape:
    lowest = min(shift for _, shift in chain)
    chain = [(buffer, int(shift - lowest)) for buffer, shift in chain]
    alignment, residue = _common_alignment(chain)
    shape = Shape(
        members={buffer.id: distance for buffer, distance in chain},
        pieces=[piece for buffer, distance in chain for piece in pieces_of(buffer, distance)],
        size=max(distance + int(buffer.size) for buffer, distance in chain),
        alignment=alignment,
        residue=residue,
        pin=None,
        memories=_common_memories(chain, memories) if memories else (0,),
    )
    for buffer, distance in chain:
        if buffer.offset is not None:
            pin = int(buffer.offset) - distance
            if pin < 0 or shape.aligned(pin) != pin or shape.pin not in (None, pin):
                raise _contradiction(chain, f"keep {buffer.id!r} pinned at {buffer.offset}")
            shape.pin = pin
    if len(chain) > 1 and _overlaps_itself(shape.pieces):
        raise _contradiction(chain, "be alive in the same bytes at the same moment")
    return shape


def _common_alignment(chain: list[tuple[Buffer, int]]) -> tuple[int, int]:
    """Solve base + distance = 0 (mod alignment) for all members, by Chinese remainders."""
    modulus, residue = 1, 0
    for buffer, distance in chain:
        alignment = int(buffer.alignment)
        common = gcd(modulus, alignment)
        steps, rest = divmod(-distance - residue, common)
        if rest or lcm(modulus, alignment) > _MAX_ALIGNMENT:
            raise _contradiction(chain, f"all be aligned, given the shift of {buffer.id!r}")
        residue += modulus * steps * pow(modulus // common, -1, alignment // common)
        modulus = lcm(modulus, alignment)
        residue %= modulus
    return modulus, residue


def _common_memories(chain: list[tuple[Buffer, int]], names: list[str]) -> tuple[int, ...]:
    numbers = tuple(
        number
        for number, name in enumerate(names)
        if all(name in buffer.memories for buffer, _ in chain if buffer.memories)
    )
    if not numbers:
        raise _contradiction(chain, "be kept to different memories")
    return numbers


def _overlaps_itself(pieces: list[Piece]) -> bool:
    alive: list[Piece] = []
    for piece in sorted(pieces):
        alive = [other for other in alive if other.upper > piece.lower]
        if any(other.start < piece.stop and piece.start < other.stop for other in alive):
            return True
        alive.append(piece)
    return False


def _contradiction(chain: list[tuple[Buffer, int]], what: str) -> InputError:
    return InputError(f"{chain[0][0].id!r} and the buffers that rename it in place cannot {what}")
