"""Register allocation for straight-line Thumb-2 code whose values mostly live in memory.

The value to evict is the one needed last (Belady). Each load then moves up to join an earlier one
where a register is free, since a load that follows a load takes one cycle instead of two.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dilithium_lab.device.assembly.listing import Listing, at


@dataclass(eq=False)
class Value:
    """A word that is assigned once. `home` is its place in memory; without one it spills."""

    home: str | None = None


class Step(NamedTuple):
    """An instruction. `form` is its operands, with {0} for the result and {1}... for the inputs."""

    mnemonic: str
    result: Value | None
    inputs: tuple[Value, ...]
    form: str = ""


def add_transfers(steps: Sequence[Step], outputs: Sequence[Value], registers: int) -> list[Step]:
    """Add the loads and stores that let `steps` run in so many registers, and store `outputs`."""
    uses: dict[Value, list[int]] = defaultdict(list)
    for time in reversed(range(len(steps))):
        for value in steps[time].inputs:
            uses[value].append(time)
    held: dict[Value, None] = {}
    loads: list[list[Value]] = []
    stored = set(outputs)

    def admit(value: Value) -> None:
        if len(held) == registers:
            del held[max(held, key=lambda each: uses[each][-1])]
        held[value] = None

    for step in steps:
        loads.append([value for value in step.inputs if value not in held])
        for value in loads[-1]:
            admit(value)
            stored.add(value)
        for value in step.inputs:
            uses[value].pop()
            if not uses[value]:
                del held[value]
        if step.result:
            admit(step.result)
            if not uses[step.result]:
                del held[step.result]

    result: list[Step] = []
    for step, needed in zip(steps, loads, strict=True):
        result += [*(Step("ldr", value, ()) for value in needed), step]
        if step.result in stored:
            result.append(Step("str", None, (step.result,)))
    return _gather_loads(result, registers)


def write(out: Listing, steps: Sequence[Step], registers: Sequence[str], spill_base: int) -> int:
    """Write `steps` in real registers. Returns the end of the spill slots, as an offset from sp."""
    last_load = {step.result: time for time, step in enumerate(steps) if step.mnemonic == "ldr"}
    where: dict[Value, str] = {}
    slots: dict[Value, int] = {}
    end = spill_base
    for time, (step, ending) in enumerate(zip(steps, _last_uses(steps), strict=True)):
        operands = [where[value] for value in step.inputs]
        for value in ending:
            del where[value]
        if step.result:
            free = [each for each in (*operands, *registers) if each not in where.values()]
            where[step.result] = free[0]
            operands.insert(0, free[0])
        if step.form:
            _write_operation(out, step, operands)
            continue
        value = step.result or step.inputs[0]
        if not value.home and value not in slots:
            slots[value] = min(set(range(spill_base, end + 4, 4)) - set(slots.values()))
            end = max(end, slots[value] + 4)
        out(step.mnemonic, operands[0], value.home or at("sp", slots[value]))
        if time == last_load.get(value):
            slots.pop(value, None)
    return end


def _write_operation(out: Listing, step: Step, operands: list[str]) -> None:
    # With the flags set, and no shift, the assembler can often use two bytes.
    short = step.mnemonic in ("eor", "bic") and "#" not in step.form
    out(step.mnemonic + "s" * short, step.form.format(*operands))


def _last_uses(steps: Sequence[Step]) -> list[list[Value]]:
    """For each step, the inputs whose registers it frees."""
    live: set[Value | None] = set()
    endings = []
    for step in reversed(steps):
        live.discard(step.result)
        endings.append([value for value in step.inputs if value not in live])
        live.update(step.inputs)
    return endings[::-1]


def _pressure(steps: Sequence[Step]) -> Iterator[int]:
    """The registers in use after each step."""
    count = 0
    for step, ending in zip(steps, _last_uses(steps), strict=True):
        count += (step.result is not None) - len(ending)
        yield count


def _gather_loads(steps: Sequence[Step], registers: int) -> list[Step]:
    result: list[Step] = []
    pressure: list[int] = []
    for step, count in zip(steps, _pressure(steps), strict=True):
        place = len(result)
        if step.mnemonic == "ldr":
            for time in reversed(range(len(result))):
                if pressure[time] == registers or step.result in result[time].inputs:
                    break
                if result[time].mnemonic == "ldr":
                    place = time + 1
                    break
        if place < len(result):
            pressure[place - 1 :] = [pressure[place - 1], *(n + 1 for n in pressure[place - 1 :])]
        else:
            pressure.append(count)
        result.insert(place, step)
    return result
