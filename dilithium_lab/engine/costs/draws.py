"""Inputs on which to compare a kernel with its C: variations of those that real calls had.

Real calls keep to whatever the kernel assumes, but seldom reach its edges. So each array of
integers is also drawn from the range that real calls spanned, and at its constants and verdicts.
"""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from allocator.program import Format
from allocator.program.tree import Call
from dilithium_lab.engine.c.twins import operands

Values = dict[str, Any]
_RANDOM_DRAWS = 4


def variations(call: Call, samples: Sequence[Values]) -> Iterator[tuple[str, Values]]:
    """Each drawn input, after a few words that say how it was made."""
    kernel, first, known = call.kernel, samples[0], operands(call)
    ranges = {
        name: _range([sample[name] for sample in samples])
        for name in kernel.inputs
        if _is_drawn(known[name], first[name])
    }
    rng = np.random.default_rng(0)
    for description, changes in (
        *_spread(ranges, rng),
        *(each for name in ranges for each in _edges(call, first, name, *ranges[name], rng)),
        *_flipped(call, first),
    ):
        if all(_survives(known[name], value) for name, value in changes.items()):
            yield description, first | changes


def _is_drawn(storage: Format, value: Any) -> bool:
    integers = isinstance(value, np.ndarray) and value.dtype.kind in "iu" and value.size > 0
    return integers and getattr(storage, "drawn", True)


def _range(values: Sequence[Any]) -> tuple[Any, Any]:
    """The least and the most of each row, in the shape of a value."""
    stacked, shape = np.stack(values), values[0].shape
    ends = (extreme(stacked, axis=(0, -1))[..., None] for extreme in (np.min, np.max))
    least, most = (np.broadcast_to(each, shape).astype(np.int64) for each in ends)
    return least, most


def _spread(ranges: dict[str, tuple[Any, Any]], rng: Any) -> Iterator[tuple[str, Values]]:
    if not ranges:
        return
    yield "every number at its least", {name: low for name, (low, _) in ranges.items()}
    yield "every number at its most", {name: high for name, (_, high) in ranges.items()}
    for number in range(1, _RANDOM_DRAWS + 1):
        drawn = {name: rng.integers(low, high + 1) for name, (low, high) in ranges.items()}
        yield f"random draw {number}", drawn
        ends = {
            name: np.where(rng.integers(0, 2, low.shape), low, high)
            for name, (low, high) in ranges.items()
        }
        yield f"random draw {number} from the ends of the range", ends


def _edges(
    call: Call, first: Values, name: str, low: Any, high: Any, rng: Any
) -> Iterator[tuple[str, Values]]:
    """One number at an edge, among numbers as small as the range allows."""
    quiet = np.clip(0, low, high)
    length, least, most = quiet.shape[-1], int(low.flat[0]), int(high.flat[0])
    row = (0,) * (quiet.ndim - 1)

    def with_one(number: int, position: int) -> Values:
        array = quiet.copy()
        array[(*row, position)] = number
        return {name: array}

    constants = [x for key, x in operands(call).items() if type(x) is int and key in first]
    edges = [sign * x for x in constants for sign in (1, -1) if least <= sign * x <= most]
    if call.kernel.check:
        for far in (2 * least - 1, 2 * most + 1):
            edges += _turning_point(call, lambda x: first | with_one(x, 0), quiet.flat[0], far)
    for number in sorted({edge + step for edge in edges for step in (-1, 0, 1)}):
        for position in dict.fromkeys((0, int(rng.integers(length)), length - 1)):
            where = ", ".join(map(str, (*row, position)))
            yield f"{name}[{where}] = {number}", with_one(number, position)


def _turning_point(call: Call, values_at: Any, near: int, far: int) -> list[int]:
    """Where, between two numbers, the Python's verdict changes."""

    def verdict(number: int) -> bool | None:
        try:
            returned = call.kernel.compute(**copy.deepcopy(values_at(number)))
        except Exception:
            return None
        return bool(returned[0] if call.kernel.outputs else returned)

    near, wanted = int(near), verdict(int(near))
    if verdict(far) == wanted:
        return []
    while abs(far - near) > 1:
        middle = (near + far) // 2
        near, far = (middle, far) if verdict(middle) == wanted else (near, middle)
    return [far]


def _flipped(call: Call, first: Values) -> Iterator[tuple[str, Values]]:
    """A check that changes nothing must give the right verdict on any bytes."""
    if not call.kernel.check or call.kernel.outputs:
        return
    for name in call.kernel.inputs:
        if isinstance(data := first[name], bytes) and data:
            for position in dict.fromkeys((0, len(data) // 2, len(data) - 1)):
                for bit in (0x01, 0x80):
                    changed = data[:position] + bytes([data[position] ^ bit]) + data[position + 1 :]
                    yield f"{name}[{position}] changed by {bit:#04x}", {name: changed}


def _survives(storage: Format, value: Any) -> bool:
    """Whether the format can hold the value."""
    try:
        return bool(np.array_equal(storage.decode(storage.encode(value)), value))
    except (OverflowError, ValueError, NotImplementedError):
        return False
