"""Rows of a memory map that stand for the same bytes: repeated ids, and aliases."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from allocator.errors import InputError
from allocator.formats.cells import parse_bytes
from allocator.placement.shapes import Piece, pieces_of
from allocator.problem import Buffer, Gap, Rename
from allocator.text import some

MAX_ALIASES = 1000
"""Of one buffer."""


def alive_in(buffer: Buffer, pieces: Iterable[Piece]) -> Buffer:
    """`buffer`, alive in these pieces, which may overlap, and nowhere else."""
    waiting = sorted({piece for piece in pieces if piece.lower < piece.upper}, reverse=True)
    moments = sorted({moment for piece in waiting for moment in piece[:2]})
    if not moments:
        return replace(buffer, gaps=(Gap(buffer.lower, buffer.upper),))
    # For each window that is alive, the moment at which it ends.
    ends: dict[tuple[int, int], int] = {}
    stretches: list[tuple[int, list[tuple[int, int]]]] = []
    for moment in moments:
        while waiting and waiting[-1].lower == moment:
            _, upper, start, stop = waiting.pop()
            ends[start, stop] = max(ends.get((start, stop), upper), upper)
        ends = {window: upper for window, upper in ends.items() if upper > moment}
        windows = _united(ends)
        if not stretches or windows != stretches[-1][1]:
            stretches.append((moment, windows))
    gaps = [
        Gap(lower, upper, window)
        for (lower, windows), (upper, _) in pairwise(stretches)
        for window in windows or (None,)
        if window != (0, buffer.size)
    ]
    return replace(buffer, lower=moments[0], upper=moments[-1], gaps=tuple(gaps))


def _united(windows: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    united: list[tuple[int, int]] = []
    for start, stop in sorted(windows):
        if united and start <= united[-1][1]:
            united[-1] = united[-1][0], max(united[-1][1], stop)
        else:
            united.append((start, stop))
    return united


def merged(rows: Sequence[tuple[int, Buffer]]) -> Buffer:
    """One buffer from the rows, with their lines, that repeat its id: it is alive in each."""
    first_line, buffer = rows[0]

    def clash(line: int, how: str) -> InputError:
        return InputError(
            f"line {line}: id {buffer.id!r} is repeated from line {first_line} {how}; "
            "rename one, or make them agree"
        )

    for line, row in rows[1:]:
        if row.size != buffer.size:
            raise clash(line, "with another size")
        if None not in (row.offset, buffer.offset) and row.offset != buffer.offset:
            raise clash(line, "with another offset")
        if row.memories and buffer.memories and set(row.memories) != set(buffer.memories):
            raise clash(line, "with another memory")
        if max(row.alignment, buffer.alignment) % max(min(row.alignment, buffer.alignment), 1):
            raise clash(line, "with another alignment")
        buffer = replace(
            buffer,
            offset=row.offset if buffer.offset is None else buffer.offset,
            memories=buffer.memories or row.memories,
            alignment=max(buffer.alignment, row.alignment),
            secret=buffer.secret or row.secret,
        )
    spans = {(row.lower, row.upper): line for line, row in rows}
    # Rows that are alive together, at no stated place, may well be two buffers of one name.
    for early, late in pairwise(sorted(spans) if buffer.offset is None else ()):
        if late[0] < early[1] - 1:
            raise clash(max(spans[early], spans[late]), "with a lifetime that overlaps")
    return alive_in(buffer, (piece for _, row in rows for piece in pieces_of(row)))


def with_aliases(
    buffers: Mapping[str, Buffer],
    aliases: Sequence[tuple[int, str, str]],
    note: Callable[[str], None],
) -> dict[str, Buffer]:
    """Tie each alias (a line, an id, and the cell that names the other) to the same bytes.

    A chain of renames moves as one, but no two of it may hold a byte at the same moment. So
    while several names are alive, the bytes count for the largest of them, or else the earliest.
    """
    links: defaultdict[str, list[tuple[str, int, int]]] = defaultdict(list)
    for line, id, other, shift in _links(buffers, aliases, note):
        links[other].append((id, shift, line))
        links[id].append((other, -shift, line))
    result = dict(buffers)
    done: set[str] = set()
    for root in sorted(links, key=lambda id: buffers[id].lower):
        if root in done:
            continue
        shifts, group = {root: 0}, [root]
        for id in group:
            for other, shift, line in links[id]:
                if other not in shifts:
                    shifts[other] = shifts[id] + shift
                    result[other] = replace(buffers[other], renames=Rename(id, shift))
                    group.append(other)
                elif shifts[other] != shifts[id] + shift:
                    raise InputError(
                        f"line {line}: the aliases give {other!r} two places; keep one"
                    )
        if len(group) > MAX_ALIASES:
            raise InputError(f"{root!r} has more than the limit of {MAX_ALIASES:,} aliases")
        done.update(group)
        held: list[Piece] = []
        for id in sorted(group, key=lambda id: (-buffers[id].size, buffers[id].lower)):
            pieces = list(pieces_of(buffers[id], shifts[id]))
            own = [part for piece in pieces for part in _without(piece, held)]
            held += own
            if own != pieces:
                back = shifts[id]
                own = [p._replace(start=p.start - back, stop=p.stop - back) for p in own]
                result[id] = alive_in(result[id], own)
    return result


def _links(
    buffers: Mapping[str, Buffer],
    aliases: Sequence[tuple[int, str, str]],
    note: Callable[[str], None],
) -> Iterable[tuple[int, str, str, int]]:
    """Each alias's line and id, the id of the other, and how many bytes into that it starts."""
    users = Counter(cell for cell, _ in {(cell, id) for _, id, cell in aliases})
    first_of_group: dict[str, str] = {}
    for line, id, cell in aliases:
        for name in [cell] if cell in buffers else re.split(r"\s*[|;,]\s*", cell):
            other, shift = name, None
            if name not in buffers and (match := re.fullmatch(r"(.*?)\s*\+\s*(\d\w*)", name)):
                other, shift = match[1], parse_bytes(f"line {line}: the alias's shift", match[2])
            if other not in buffers:
                folded = other.casefold()
                alike = [known for known in buffers if known.casefold() == folded]
                if len(alike) != 1 and users[name] < 2:
                    raise InputError(
                        f"line {line}: alias {other!r} is no row's id; "
                        "name the buffer whose bytes this one shares"
                    )
                other = alike[0] if len(alike) == 1 else first_of_group.setdefault(name, id)
            if other != id:
                yield line, id, other, _shift(line, buffers[id], buffers[other], shift)
    if labels := list(map(repr, first_of_group)):
        note(
            f"rows with the same alias share their bytes, though it is no row's id: {some(labels)}"
        )


def _shift(line: int, alias: Buffer, other: Buffer, stated: int | None) -> int:
    if alias.offset is None or other.offset is None:
        return stated or 0
    shift = alias.offset - other.offset
    nested = shift * (shift + alias.size - other.size) <= 0
    if shift != stated and (stated is not None or not nested):
        raise InputError(
            f"line {line}: {alias.id!r} is an alias of {other.id!r}, but their offsets put it "
            "elsewhere; correct one"
        )
    return shift


def _without(piece: Piece, held: list[Piece]) -> list[Piece]:
    """What is left of a piece beside those that are held."""
    parts = [piece]
    for other in held:
        if other.lower < piece.upper and piece.lower < other.upper:
            parts = [rest for part in parts for rest in _cut(part, other)]
    return parts


def _cut(piece: Piece, other: Piece) -> list[Piece]:
    lower, upper = max(piece.lower, other.lower), min(piece.upper, other.upper)
    if lower >= upper or other.stop <= piece.start or piece.stop <= other.start:
        return [piece]
    parts = [
        piece._replace(upper=lower),
        Piece(lower, upper, piece.start, other.start),
        Piece(lower, upper, other.stop, piece.stop),
        piece._replace(lower=upper),
    ]
    return [part for part in parts if part.lower < part.upper and part.start < part.stop]
