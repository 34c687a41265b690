"""Where each row of a memory map lies: offsets, or addresses in memories that have a base."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from allocator.errors import InputError
from allocator.formats.cells import is_blank, parse_bytes, parse_integer
from allocator.formats.rows import Sheet, at_line
from allocator.problem import Buffer, Memory

# -1, and what it becomes in an unsigned word.
_UNPLACED = (-1, 2**32 - 1, 2**64 - 1)
_WORDS_FOR_UNPLACED = ("?", "auto", "any", "tbd", "unplaced", "unassigned")


def with_places(
    sheet: Sheet, buffers: list[Buffer], memories: Sequence[Memory], note: Callable[[str], None]
) -> list[Buffer]:
    """The buffer of each row, pinned at its offset from the start of its memory."""
    places, lowest_base = _places(sheet)
    if not places:
        return buffers
    addressed = "address" in sheet.columns.single or lowest_base is not None
    lowest = min(places.values())
    if all(memory.base is None for memory in memories):
        way_out = f"--memory NAME=BYTES@{lowest:#x}"
        if addressed and lowest and lowest_base is None:
            raise InputError(f"addresses need the base of their memory; give it, as in {way_out}")
        if not addressed and lowest > max(0xFFFF, sum(buffer.size for buffer in buffers)):
            note(f"the offsets are counted from 0; if they are addresses, add {way_out}")
        return [
            replace(buffer, offset=places[n] - (lowest_base or 0)) if n in places else buffer
            for n, buffer in enumerate(buffers)
        ]
    homes = {n: _homes(buffers[n], memories) for n in places}
    if not addressed and not any(_is_address(places[n], homes[n]) for n in places):
        return [replace(b, offset=places[n]) if n in places else b for n, b in enumerate(buffers)]
    buffers = list(buffers)
    for n, address in places.items():
        with at_line(sheet.rows[n].line):
            home = _holder(address, homes[n])
        buffers[n] = replace(buffers[n], offset=address - (home.base or 0), memories=(home.name,))
    if not addressed:
        note("the offsets are read as addresses, and each memory's base is taken off")
    return buffers


def _places(sheet: Sheet) -> tuple[dict[int, int], int | None]:
    """The place of each row that has one, by number, and the lowest cell of a `base` column."""
    role = "offset" if "offset" in sheet.columns.single else "address"
    places, bases = {}, []
    for number, row in enumerate(sheet.rows if role in sheet.columns.single else ()):
        text = sheet.columns.cell(row.cells, role)
        if is_blank(text) or text.lower() in _WORDS_FOR_UNPLACED:
            continue
        with at_line(row.line):
            place = parse_integer(role, text, units=True)
            if place in _UNPLACED:
                continue
            if place < 0:
                raise InputError(f"{role} is negative ({text}); only -1 stands for unplaced")
            if "base" in sheet.columns.single:
                bases.append(parse_bytes("base", sheet.columns.cell(row.cells, "base")))
                place += bases[-1] if role == "offset" else 0
        places[number] = place
    return places, min(bases, default=None)


def _homes(buffer: Buffer, memories: Sequence[Memory]) -> list[Memory]:
    return [memory for memory in memories if not buffer.memories or memory.name in buffer.memories]


def _is_address(place: int, homes: list[Memory]) -> bool:
    """A number below the base can only be an offset, and under a base of 0 both mean the same."""
    return any(memory.base and place >= memory.base for memory in homes) or (
        len(homes) > 1 and any(memory.base == 0 for memory in homes)
    )


def _holder(address: int, homes: list[Memory]) -> Memory:
    if len(homes) == 1 and homes[0].base is None:
        return homes[0]
    ranges = []
    for memory in homes:
        if memory.base is not None:
            stop = None if memory.capacity is None else memory.base + memory.capacity
            if memory.base <= address and (stop is None or address < stop):
                return memory
            last = "" if stop is None else f" to {stop - 1:#x}"
            ranges.append(f"{memory.name!r} (from {memory.base:#x}{last})")
    raise InputError(
        f"address {address:#x} is outside {' and '.join(ranges)}; correct it, or --memory"
    )
