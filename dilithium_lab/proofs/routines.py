"""Long routines that many kernels share. Each is proved once, and its callers against a contract.

The contract and the routine's own harness are made from one declaration, so they cannot differ.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from dilithium_lab.engine.c.library import Dialect, Piece
from dilithium_lab.engine.c.linker import Linker, needed
from dilithium_lab.proofs import eva, values

_Shape = Mapping[str, tuple[int, int]]


class _Routine(NamedTuple):
    """It changes `size` bytes of this `type` at its first argument, and the others are numbers."""

    type: str
    size: str
    shapes: Sequence[_Shape] = ({},)
    """The ranges that the numbers may have together."""


_WIDTHS = (32, 24, 23)
_BLOCKS = [{"count": (256 // n, 256 // n), "node": (n, 2 * n - 1)} for n in (1, 2, 4, 8, 16)]
_ROUTINES = {
    "keccak_f": _Routine("uint32_t", "200"),
    "ntt_layers": _Routine("int32_t", "4 * {count}", _BLOCKS),
    **{f"inverse_ntt_{bits}": _Routine("void", f"{32 * bits}") for bits in _WIDTHS},
}

_ABSORB = "shake_absorb"
# After a seed alone there is room in the block, which the kernels that add a nonce rely on.
_SEED_BYTES = 64
# Eva cannot relate an index to the size of an object, so each of these lengths has its own.
_EXACT_BYTES = 200
ABSORB = {
    f"lab_{_ABSORB}": rf"""
/*@ requires \valid(shake) && (shake->rate == 136 || shake->rate == 168);
    requires shake->position <= shake->rate && length <= {values.LONGEST_MESSAGE_BYTES};
    requires length == 0 || \valid_read(in + (0 .. length - 1));
    assigns shake->state[0 .. 49], shake->position \from \nothing;
    ensures shake->position <= shake->rate;
    behavior seed:
        assumes shake->position == 0 && length <= {_SEED_BYTES};
        ensures shake->position <= {_SEED_BYTES}; */
void lab_shake_absorb(lab_shake *shake, const uint8_t *in, size_t length);"""
}


def used_by(roots: Iterable[Piece]) -> list[Piece]:
    return [x for x in needed(roots) if x.names and x.names[0] in (*_ROUTINES, _ABSORB)]


def contracts(pieces: Iterable[Piece], linker: Linker) -> dict[str, str]:
    """For each routine's C name, a declaration that says what it needs and what it changes."""
    found: dict[str, str] = {}
    for piece in pieces:
        if piece.names[0] == _ABSORB:
            found |= ABSORB
            continue
        name, routine = linker.name(piece, piece.names[0]), _ROUTINES[piece.names[0]]
        numbers = list(routine.shapes[0])
        memory = f"((uint8_t *)f)[0 .. {routine.size.format(**{x: x for x in numbers})} - 1]"
        shapes = (
            " && ".join(f"{low} <= {x} <= {high}" for x, (low, high) in shape.items()) or r"\true"
            for shape in routine.shapes
        )
        parameters = ", ".join([f"{routine.type} *f", *(f"unsigned {x}" for x in numbers)])
        needs = [" || ".join(shapes), rf"\valid(&{memory})"]
        found[name] = values.contract(f"void {name}({parameters})", needs, [memory])
    return found


def harnesses(piece: Piece, dialect: Dialect) -> Iterator[eva.Harness]:
    linker, buffer = Linker(dialect), values.Buffers()
    files = linker.whole(Piece((), "", {piece.names[0]: piece}, ()))
    name, others = linker.name(piece, piece.names[0]), contracts(used_by([piece]), linker)
    if piece.names[0] == _ABSORB:
        lengths, seeds = _absorbing(name, buffer)
        yield eva.Harness(files, buffer.declarations(), lengths, others)
        yield eva.Harness(files, buffer.declarations(), [seeds], others, stepwise=[name])
        return
    routine = _ROUTINES[piece.names[0]]
    cases: list[list[str]] = []
    for shape in routine.shapes:
        size = routine.size.format(**{x: low for x, (low, _) in shape.items()})
        memory = buffer(f"f{len(cases)}", math.prod(map(int, size.split("*"))), writable=True)
        numbers = (f"ANY({low}, {high})" for low, high in shape.values())
        cases.append([f"{name}({', '.join([f'(void *){memory}', *numbers])});"])
    yield eva.Harness(files, buffer.declarations(), cases, others)


def _absorbing(name: str, buffer: values.Buffers) -> tuple[list[list[str]], list[str]]:
    """The cases of the contract's general part, and that of its part on seeds."""
    state, longest = buffer("state", 204, writable=True), values.LONGEST_MESSAGE_BYTES
    started, kept = values.any_state(state), values.still_a_state(state)

    def exactly(most: int) -> list[str]:
        return [
            f"unsigned length = ANY(0, {most}); /*@ split length; */;",
            f"{name}((void *){state}, {buffer('in', most)} + {most} - length, length);",
        ]

    lengths = [
        [*started, f"{name}((void *){state}, NULL, 0);", kept],
        [*started, f"{name}((void *){state}, {buffer('in', longest)}, ANY(0, {longest}));", kept],
        [*started, *exactly(_EXACT_BYTES)],
    ]
    room = values.must(f"POSITION({state}) <= {_SEED_BYTES}", "a_seed_leaves_room")
    return lengths, [*started, f"POSITION({state}) = 0;", *exactly(_SEED_BYTES), room]
