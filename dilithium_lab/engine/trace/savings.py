"""What the program's author could change to need less memory, the largest saving first."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from dilithium_lab.engine.trace.recording import ARENA, FRAME, HEAP, STACK, STATIC, Named
from dilithium_lab.engine.trace.variables import Variable

_LEAST_BYTES = 16
_MOST_PAIRED = 200


class Saving(NamedTuple):
    """`kind` is share, partly alive, never read or narrow."""

    bytes: int
    kind: str
    variables: tuple[str, ...]
    text: str


def rank(
    variables: Sequence[Variable],
    nested: Collection[tuple[int, int]],
    held_together: Collection[tuple[Named, Named]],
) -> list[Saving]:
    """`nested` has the pairs of functions whose frames are on the stack together."""
    large = [
        each
        for each in sorted(variables, key=lambda each: -each.size)
        if each.size >= _LEAST_BYTES and each.kind in (STACK, STATIC, HEAP, ARENA, FRAME)
    ]
    # A value that is there before the call must be there for the next call too.
    movable = [each for each in large if each.read and not each.initial and each.kind != FRAME]
    shares = _shares(movable[:_MOST_PAIRED], {*nested, *held_together})
    found = [*shares, *(saving for each in large for saving in _alone(each))]
    return sorted((each for each in found if each.bytes >= _LEAST_BYTES), key=lambda s: -s.bytes)


def _alone(v: Variable) -> Iterator[Saving]:
    if not v.read:
        how = "is written, but never read" if v.written else "is never read or written"
        yield Saving(v.size, "never read", (v.id,), f"{v.id} {how}")
        return
    if v.live_bytes <= v.size * 15 // 16:
        text = f"{v.id} is never alive all at once: at most {v.live_bytes:,} of {v.size:,} bytes"
        yield Saving(v.size - v.live_bytes, "partly alive", (v.id,), text)
    if v.size >= v.element_bits / 2 > 0 and v.used_bits < v.element_bits:
        bits = max(v.used_bits, 1)
        text = f"{v.id} uses {bits} of its {v.element_bits} bits"
        yield Saving(v.size * (v.element_bits - bits) // v.element_bits, "narrow", (v.id,), text)


def _shares(variables: list[Variable], together: Collection[object]) -> Iterator[Saving]:
    """Each variable moves into a larger one, along with others that it never meets."""
    groups: list[list[Variable]] = []
    for guest in variables:
        for group in groups:
            host = group[0]
            apart = all(not guest.meets(each) for each in group)
            pairs = [(a, b) for a in host.homes for b in guest.homes]
            if apart and any(_both_take_room(a, b, together) for a, b in pairs):
                group.append(guest)
                text = f"{host.id} and {guest.id} never live together"
                yield Saving(guest.size, "share", (host.id, guest.id), text)
                break
        else:
            groups.append([guest])


def _both_take_room(a: Named, b: Named, together: Collection[object]) -> bool:
    """Whether they have bytes of their own at one time, as built. If not, they share already."""
    if a.kind == b.kind == HEAP:
        return (a, b) in together or (b, a) in together
    if a.host is None or b.host is None:
        return True
    if a.host != b.host:
        return (a.host, b.host) in together or (b.host, a.host) in together
    if not (a.place and b.place and a.type.size and b.type.size) or a.place.base != b.place.base:
        return True
    return not -b.type.size < b.place.offset - a.place.offset < a.type.size
