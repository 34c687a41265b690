"""Check in the binary that a function's timing does not depend on its secrets.

Two runs that differ only in their secrets must give the same trace: every branch, the address of
every load and store, the operands of every divide (in hardware or in libgcc) and, on a core where
its time varies, the operands of every long multiply. Agreement is evidence for the secrets tried,
and no proof.
"""

import fnmatch
from collections.abc import Iterable, Sequence
from typing import NamedTuple, SupportsIndex

import numpy as np

from dilithium_lab.engine.emulator import thumb
from dilithium_lab.engine.emulator.architecture import architecture
from dilithium_lab.engine.emulator.image import Image
from dilithium_lab.engine.emulator.machine import Machine
from dilithium_lab.engine.emulator.program import MULTIPLY_ROUTINE
from dilithium_lab.engine.emulator.records import ADDRESS, BRANCH, Run, Trace

Argument = SupportsIndex | bytes | None


class Leak(NamedTuple):
    """The first place where two traces part. `kind` is branch, address, divide or long multiply."""

    kind: str
    function: str
    address: int
    description: str

    def __str__(self) -> str:
        return self.description


def find_leak(
    machine: Machine,
    function: str,
    cases: Iterable[Sequence[Argument]],
    *,
    ignore: Iterable[str] = (),
) -> Leak | None:
    """Call `function` with each list of arguments, and compare each trace with the first.

    An argument of type bytes is put in a writable buffer, at the same address in every case. The
    cases must agree in all that is public. `ignore` is as in `first_difference`.
    """
    runs = (_traced(machine, function, arguments) for arguments in cases)
    first, ignored = next(runs, None), list(ignore)
    compared = 0
    for run in runs:
        assert first
        if leak := first_difference(machine, first, run, ignore=ignored):
            return leak
        compared += 1
    if not compared:
        raise ValueError("it takes at least two cases to compare")
    return None


def first_difference(
    machine: Machine, one: Run, other: Run, *, ignore: Iterable[str] = ()
) -> Leak | None:
    """Compare two runs made with `trace=True`.

    `ignore` has names or patterns of functions that see only public data. What they call is still
    compared, unless it is named too.
    """
    ignored = list(ignore)
    left, right = (_events(machine.image, run, ignored) for run in (one, other))
    if np.array_equal(left, right):
        return None
    common = min(len(left), len(right))
    differing = np.flatnonzero((left[:common] != right[:common]).any(axis=1))
    at = int(differing[0]) if len(differing) else common
    pair = [trace[at].tolist() for trace in (left, right) if at < len(trace)]
    # An access that only one run makes, under an IT, comes before the other run's next event.
    kind, position, _ = min(pair, key=lambda event: (event[0] == BRANCH, event[1]))
    return _leak(machine, kind, position)


def multiply_routine_callers(image: Image) -> list[str]:
    """The functions that call libgcc's 64-bit multiply, on any path.

    A Cortex-M0+ or M23 has no long multiply, and the routine in its place branches on a carry.
    """
    routines = {s.address for name, s in image.symbols.items() if MULTIPLY_ROUTINE.fullmatch(name)}
    callers = [
        function.name
        for function in image.functions
        if not image.riscv and routines & _call_targets(image, function.address, function.size)
    ]
    # The linker takes the routine in only if something refers to it.
    return callers or (["(through a pointer)"] if routines else [])


def _traced(machine: Machine, function: str, arguments: Sequence[Argument]) -> Run:
    with machine.scope():
        words = [
            machine.output(each, name=f"argument {n}") if isinstance(each, bytes) else each
            for n, each in enumerate(arguments, 1)
        ]
        return machine.call(function, *words, trace=True)


def _events(image: Image, run: Run, ignore: Sequence[str]) -> Trace:
    if run.trace is None:
        raise ValueError("the run was made without trace=True")
    if not ignore:
        return run.trace
    functions = image.functions
    ignored = np.array([any(fnmatch.fnmatchcase(f.name, p) for p in ignore) for f in functions])
    owners = np.searchsorted([f.address for f in functions], run.trace[:, 1], side="right") - 1
    kept: Trace = run.trace[~ignored[owners]]
    return kept


def _leak(machine: Machine, kind: int, address: int) -> Leak:
    image = machine.image
    function = image.functions[image.owner(address)].name
    instruction = next(architecture(machine.core).instructions(image.code(address, 4)))
    if kind == BRANCH:
        name, what = "branch", f"the branch `{instruction.name}`"
    elif kind == ADDRESS:
        name, what = "address", f"the address of `{instruction}`"
    else:
        multiplies = instruction.long_multiplied or MULTIPLY_ROUTINE.fullmatch(function)
        name = "long multiply" if multiplies else "divide"
        what = f"an operand of the {name}"
    return Leak(name, function, address, f"{what} in {image.locate(address)} depends on a secret")


def _call_targets(image: Image, start: int, size: int) -> set[int]:
    """Every halfword is tried, since data among the code would derail a straight decoding."""
    targets = set()
    code = image.code(start, size)
    for offset in range(0, len(code) - 3, 2):
        if code[offset + 1] >> 3 == 0b11110:
            instruction = next(thumb.instructions(code[offset : offset + 4]))
            if instruction.name == "bl":
                targets.add((start + offset + int(instruction.operands[1:], 0)) % 2**32)
    return targets
