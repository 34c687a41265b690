"""A plan's live bytes after each step, and the comparison of a debugger's dump with them.

The steps of a run are numbered from 0, in the order in which they are executed.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allocator.errors import InputError
from allocator.program import Array, Format, Opaque, Record
from allocator.program.run import Snapshot
from dilithium_lab.vectors.report import Report

_WIPED = "the dump is all zeros; an export wipes its arena as it returns, so stop inside the call"


class Piece(NamedTuple):
    """A live variable, or one element of it."""

    name: str
    offset: int
    format: Format
    data: bytes
    written: NDArray[np.bool_]

    @property
    def content(self) -> tuple[str, int, bytes]:
        return self.name, self.offset, np.frombuffer(self.data, np.uint8)[self.written].tobytes()


def arena_lines(trace: Iterable[Snapshot], at: int | None = None) -> Iterator[str]:
    """Each step with its live variables, whose bytes are given when they change; or step `at`."""
    before: set[tuple[str, int, bytes]] = set()
    number = -1
    for number, snapshot in enumerate(trace):
        if at not in (None, number):
            continue
        pieces = list(_pieces(snapshot))
        yield _heading(number, snapshot)
        for piece in pieces:
            if piece.content not in before and not isinstance(piece.format, Opaque):
                yield f"  {piece.name} @ {piece.offset} ({piece.format}) = {_hex(piece)}"
        yield "  live: " + (", ".join(f"{v.id} @ {v.offset}" for v in snapshot.live) or "nothing")
        before = {piece.content for piece in pieces}
        if at is not None:
            return
    if at is not None:
        raise _no_step(at, number + 1)


def compare_dumps(trace: Iterable[Snapshot], dumps: Mapping[int, bytes]) -> Report:
    """Compare dumps of the whole arena, each by the number of the step after which it was taken.

    Values are compared, not bytes, so a device may leave residues unreduced. Dead bytes and hash
    states are skipped. Of several variables that differ, the first is the one written earliest.
    """
    if not dumps:
        raise InputError("there is no dump to compare")
    born: dict[tuple[str, int, bytes], int] = {}
    pending, compared, number = set(dumps), 0, -1
    for number, snapshot in enumerate(trace):
        pieces = [piece for piece in _pieces(snapshot) if not isinstance(piece.format, Opaque)]
        born = {piece.content: born.get(piece.content, number) for piece in pieces}
        if number not in pending:
            continue
        dump = dumps[number]
        if len(dump) < len(snapshot.arena):
            raise InputError(
                f"the dump of step {number} has {len(dump)} bytes, but the arena has "
                f"{len(snapshot.arena)}; dump all of it, from its first byte"
            )
        pieces.sort(key=lambda piece: born[piece.content])
        wrong = [
            f"{problem} (at offset {piece.offset}, last changed by step {born[piece.content]})"
            for piece in pieces
            if (problem := _difference(piece, dump))
        ]
        if wrong:
            summary = f"the dump differs after {_heading(number, snapshot)}"
            return Report(summary, wrong[0], None if any(dump) else _WIPED, tuple(wrong[1:]))
        compared += len(pieces)
        pending.remove(number)
        if not pending:
            break
    if pending:
        raise _no_step(min(pending), number + 1)
    if not compared:
        raise InputError(
            "nothing is live there, or only hash states, which are skipped; dump later"
        )
    return Report(f"all {compared} live values match")


def _heading(number: int, snapshot: Snapshot) -> str:
    counters = dict(snapshot.counters)
    if snapshot.attempt is not None and "attempt" not in counters:
        counters = {"attempt": snapshot.attempt} | counters
    where = ", ".join(f"{name} = {value}" for name, value in counters.items())
    return f"step {number}: {snapshot.text.strip()}" + (f"  [{where}]" if where else "")


def _pieces(snapshot: Snapshot) -> Iterator[Piece]:
    for live in snapshot.live:
        for name, start, storage in _leaves(live.id, 0, live.format):
            written = live.written[start : start + storage.size]
            if written.any():
                offset = live.offset + start
                data = snapshot.arena[offset : offset + storage.size]
                yield Piece(name, offset, storage, data, written)


def _leaves(name: str, start: int, storage: Format) -> Iterator[tuple[str, int, Format]]:
    if isinstance(storage, Array):
        for i in range(storage.count):
            yield from _leaves(f"{name}[{i}]", start + i * storage.element.size, storage.element)
    elif isinstance(storage, Record):
        for field, inner in storage.fields.items():
            yield from _leaves(f"{name}.{field}", start + storage.offsets[field], inner)
    else:
        yield name, start, storage


def _difference(piece: Piece, dump: bytes) -> str | None:
    ours = np.frombuffer(piece.data, np.uint8)
    theirs = np.where(piece.written, np.frombuffer(dump, np.uint8, len(ours), piece.offset), ours)
    found, expected = (_entries(piece.format.decode(data.tobytes())) for data in (theirs, ours))
    places = np.argwhere(found != expected)
    if not len(places):
        return None
    at = tuple(places[0])
    entry = "byte" if expected.dtype == np.uint8 else "coefficient"
    return f"{piece.name}, {entry} {at[-1]}: found {found[at]}, expected {expected[at]}"


def _entries(value: Any) -> NDArray[Any]:
    return np.frombuffer(value, np.uint8) if isinstance(value, bytes) else np.atleast_1d(value)


def _hex(piece: Piece) -> str:
    if piece.written.all():
        return piece.data.hex().upper()
    pairs = zip(piece.data, piece.written, strict=True)
    return "".join(f"{byte:02X}" if written else ".." for byte, written in pairs)


def _no_step(number: int, count: int) -> InputError:
    return InputError(f"there is no step {number}; this run has {count}, numbered from 0")
