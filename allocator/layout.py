"""What a placement means in memory: how much of each is used, its slots, and its peak."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from allocator.placement import peak
from allocator.placement.bounds import bytes_alive
from allocator.placement.shapes import pieces_of
from allocator.problem import Buffer, Placement, Problem

ARENA = ""
"""The name of the only memory of a problem that declares none."""


@dataclass
class Slot:
    """Bytes `start` to `stop` of a memory. Its buffers share bytes with no other slot's."""

    memory: str
    start: int
    stop: int
    buffers: list[Buffer]


def memory_of(buffer: Buffer, placement: Placement) -> str:
    return placement.memory_of.get(buffer.id, ARENA)


def address_of(problem: Problem, placement: Placement, buffer: Buffer) -> str:
    """Its address in hexadecimal, or nothing if its memory has no base."""
    home = memory_of(buffer, placement)
    base = next((memory.base for memory in problem.memories if memory.name == home), None)
    return "" if base is None else f"{base + placement.offsets[buffer.id]:#010x}"


def used_bytes(problem: Problem, placement: Placement) -> dict[str, int]:
    """For each memory, the end of its highest buffer."""
    used = dict.fromkeys([memory.name for memory in problem.memories] or [ARENA], 0)
    for buffer in problem.buffers:
        home = memory_of(buffer, placement)
        used[home] = max(used[home], placement.offsets[buffer.id] + buffer.size)
    return used


def slots_of(buffers: Iterable[Buffer], placement: Placement) -> list[Slot]:
    """Cut memory at each offset that none of `buffers` straddles."""
    slots: list[Slot] = []
    for buffer in sorted(buffers, key=lambda b: (memory_of(b, placement), placement.offsets[b.id])):
        home, start = memory_of(buffer, placement), placement.offsets[buffer.id]
        if not slots or slots[-1].memory != home or slots[-1].stop <= start:
            slots.append(Slot(home, start, start, []))
        slots[-1].buffers.append(buffer)
        slots[-1].stop = max(slots[-1].stop, start + buffer.size)
    return slots


def alive_at_peak(problem: Problem) -> tuple[int, dict[str, int]]:
    """The first moment at which the most is alive, and the bytes of each buffer that then are."""
    moment = peak(problem).moment
    return moment, bytes_alive(problem, moment)


def step_at(problem: Problem, moment: int) -> int | None:
    """The number of the step that takes a moment, if one does."""
    return next((n for n, s in enumerate(problem.steps) if s.lower <= moment < s.upper), None)


def occurs(symbol: str, text: str) -> bool:
    """Whether `text` has the symbol on its own, and not as a part of a word or of another.

    The dot in a symbol of brackets, such as ‖·‖, stands for what is between them.
    """
    if len(symbol) == 3 and symbol[1] == "·" and not symbol[0].isalnum():
        return re.search(rf"{re.escape(symbol[0])}\S+{re.escape(symbol[2])}", text) is not None
    after = r"(?![\w\u0300-\u036f′″])" if symbol[:1].isalnum() else ""
    before = r"(?<![^\W\d])" if symbol[:1].isalnum() else ""
    return re.search(before + re.escape(symbol) + after, text) is not None


def lifetime(problem: Problem, buffer: Buffer) -> str:
    """A lifetime in words: lines of the program, counted from 1, or else moments."""
    spans = [(buffer.lower, buffer.upper)]
    if buffer.gaps:
        spans = sorted({(piece.lower, piece.upper) for piece in pieces_of(buffer)})
    if not spans or buffer.lower == buffer.upper:
        return "never"
    moments = ", ".join(f"[{lower}, {upper})" for lower, upper in spans)
    if not problem.steps:
        return moments
    ends = [(step_at(problem, lower), step_at(problem, upper - 1)) for lower, upper in spans]
    lines = [(a + 1, b + 1) for a, b in ends if a is not None and b is not None]
    if len(lines) < len(spans):
        return moments
    if len(lines) == 1 and lines[0][0] == lines[0][1]:
        return f"line {lines[0][0]}"
    return "lines " + ", ".join(f"{a}-{b}" if a < b else str(a) for a, b in lines)
