"""Which code never ran, and so had no say in the lifetimes."""

import posixpath
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from dilithium_lab.engine.trace.debug import Line, plain_name
from dilithium_lab.engine.trace.recording import Recording

_PADDING = ("nop", "mov r8, r8", "movs r0, r0", "bmi #-0x54", "unimp")


class NeverRan(NamedTuple):
    """`parts` has, for each function that ran, the source lines or offsets that did not.

    `called` has the functions that only such parts call, and `other` the rest of the image's.
    """

    parts: dict[str, list[str]]
    called: list[str]
    other: list[str]


def never_ran(recording: Recording) -> NeverRan:
    image, debug = recording.platform.image, recording.platform.debug
    ran = {image.owner(address) for address in recording.executed}
    lines_run = {debug.line_at(address) for address in recording.executed}
    parts: dict[str, list[str]] = {}
    wanted: set[int] = set()
    for function in sorted(ran):
        start = image.functions[function].address
        if start in recording.platform.stubs:
            continue
        gaps = list(_gaps(recording, function))
        stretches = [{row[2] for row in debug.lines(low, high)} for low, high in gaps]
        whole = {line for lines in stretches for line in lines - lines_run}
        partly = {line for lines in stretches if lines <= lines_run for line in lines}
        offsets = [f"+{a - start:#x} to +{b - start:#x}" for a, b in gaps if not debug.lines(a, b)]
        missed = [*_ranges(sorted(whole)), *(f"part of {n}" for n in _ranges(sorted(partly)))]
        if missed := missed + offsets:
            parts.setdefault(debug.routine(function).name, []).extend(missed)
        for low, high in gaps:
            targets = recording.platform.decoder.branch_targets(low, high - low)
            wanted.update(map(image.owner, targets))
    names = {plain_name(image.functions[function].name) for function in ran}
    idle = {n: plain_name(each.name) for n, each in enumerate(image.functions) if each.address}
    called = {name for n, name in idle.items() if n in wanted} - names
    return NeverRan(parts, sorted(called), sorted(set(idle.values()) - names - called))


def _gaps(recording: Recording, function: int) -> Iterator[tuple[int, int]]:
    """Constants and padding among the code are no gaps."""
    platform = recording.platform
    for low, high in platform.decoder.code_of(function):
        while low < high:
            start = low
            while low < high and low not in recording.executed:
                low += 2
            code = platform.decoder.instructions(start, low - start)
            # What an IT skips is no other path.
            if not platform.decoder.is_conditional(start, low) and any(
                str(each) not in _PADDING for _, each in code
            ):
                yield start, low
            while low in recording.executed and low < high:
                low += recording.executed[low]


def _ranges(lines: list[Line]) -> Iterator[str]:
    runs = groupby(enumerate(lines), lambda each: (each[1].path, each[1].number - each[0]))
    for (path, _), run in runs:
        first, *rest = (line.number for _, line in run)
        yield f"{posixpath.basename(path)}:{first}" + (f"-{rest[-1]}" if rest else "")
