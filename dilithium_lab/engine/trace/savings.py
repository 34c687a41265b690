"""What the program's author could change to need less memory, the largest saving first."""

from collections.abc import Collection, Iterator, Sequence
from itertools import product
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
    # Zeros alone tell nothing of a width: they are what `randombytes` gives here.
    if v.size >= v.element_bits / 2 and 0 < v.used_bits < v.element_bits:
        text = f"{v.id} uses {v.used_bits} of its {v.element_bits} bits"
        spare = v.size * (v.element_bits - v.used_bits) // v.element_bits
        yield Saving(spare, "narrow", (v.id,), text)


def _shares(variables: list[Variable], together: Collection[object]) -> Iterator[Saving]:
    """Each slot moves into a larger one, along with others that it never meets."""
    groups: list[list[Variable]] = []
    for slot in _slots(variables):
        guest = slot[0]
        for group in groups:
            host = group[0]
            apart = not any(a.meets(b) for a in slot for b in group)
            pairs = product(host.homes, guest.homes)
            if apart and any(_both_take_room(a, b, together) for a, b in pairs):
                group += slot
                others = ", ".join(each.id for each in slot[1:])
                text = f"{host.id} and {guest.id} never live together"
                text += f" (move {others} too)" * bool(others)
                yield Saving(guest.size, "share", (host.id, *(each.id for each in slot)), text)
                break
        else:
            groups.append(slot)


def _slots(variables: list[Variable]) -> list[list[Variable]]:
    """Variables to which the compiler gave the same bytes free them only by moving together."""
    slots: list[list[Variable]] = []
    for variable in variables:
        for slot in slots:
            if any(_overlaid(each, variable) for each in slot):
                slot.append(variable)
                break
        else:
            slots.append([variable])
    return slots


def _overlaid(one: Variable, other: Variable) -> bool:
    distances = []
    for a, b in product(one.homes, other.homes):
        if a.kind == b.kind == STACK and a.host == b.host:
            if a.type.size is None and b.type.size is None:
                distances.append(other.address - one.address)
            elif a.type.size and b.type.size and a.place and b.place:
                distances += [b.place.offset - a.place.offset] * (a.place.base == b.place.base)
    return any(-other.size < distance < one.size for distance in distances)


def _both_take_room(a: Named, b: Named, together: Collection[object]) -> bool:
    """Whether they are on the stack or the heap at one time. If not, they share already."""
    if a.kind == b.kind == HEAP:
        return (a, b) in together or (b, a) in together
    if a.host is None or b.host is None or a.host == b.host:
        return True
    return (a.host, b.host) in together or (b.host, a.host) in together
