"""Register allocation for straight-line code whose values mostly live in memory.

The value to evict is the one needed last (Belady). Each load then moves up to join an earlier one
where a register is free, since a load that follows a load takes one cycle instead of two.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dilithium_lab.engine.c.listing import Listing, at

_SHORT_RUN = 6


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


class Loop(NamedTuple):
    """The body of a loop. A line is a mnemonic, operands, and any spill slot that ends them.

    `carried` has the register of each value that passes from turn to turn, and `free` the others.
    """

    lines: list[tuple[str, str, int | None]]
    carried: list[str]
    free: list[str]
    spill_slots: int


def add_transfers(
    steps: Sequence[Step], outputs: Sequence[Value], registers: int, given: Sequence[Value] = ()
) -> list[Step]:
    """Add the loads and stores that let `steps` run in so many registers, and store `outputs`.

    The values that are `given` begin in registers, and not in memory.
    """
    uses: dict[Value, list[int]] = defaultdict(list)
    for time in reversed(range(len(steps))):
        for value in steps[time].inputs:
            uses[value].append(time)
    held = dict.fromkeys(given)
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

    result = [Step("str", None, (value,)) for value in given if value in stored]
    for step, needed in zip(steps, loads, strict=True):
        result += [*(Step("ldr", value, ()) for value in needed), step]
        if step.result in stored:
            result.append(Step("str", None, (step.result,)))
    return _gather_loads(result, registers - len(given))


def write(out: Listing, steps: Sequence[Step], registers: Sequence[str], spill_base: int) -> int:
    """Write `steps` in real registers. Returns the end of the spill slots, as an offset from sp."""
    last_load = {step.result: time for time, step in enumerate(steps) if step.mnemonic == "ldr"}
    where: dict[Value, str] = {}
    slots: dict[Value, int] = {}
    end = spill_base
    loads: list[tuple[str, str]] = []
    for time, (step, ending) in enumerate(zip(steps, _last_uses(steps), strict=True)):
        operands = [where[value] for value in step.inputs]
        for value in ending:
            del where[value]
        if step.result:
            free = [each for each in (*operands, *registers) if each not in where.values()]
            where[step.result] = free[0]
            operands.insert(0, free[0])
        if step.mnemonic != "ldr":
            _write_loads(out, loads)
        if step.form:
            _write_operation(out, step, operands)
            continue
        value = step.result or step.inputs[0]
        if not value.home and value not in slots:
            slots[value] = min(set(range(spill_base, end + 4, 4)) - set(slots.values()))
            end = max(end, slots[value] + 4)
        place = value.home or at("sp", slots[value])
        if step.result:
            loads.append((operands[0], place))
        else:
            out("str", operands[0], place)
        if time == last_load.get(value):
            slots.pop(value, None)
    return end


def loop(
    steps: Sequence[Step],
    outputs: Sequence[Value],
    carried: Sequence[tuple[Value, Value]],
    registers: Sequence[str],
) -> Loop:
    """Allocate a loop in which the second value of each `carried` pair is the next turn's first."""
    given, wanted = zip(*carried, strict=True)
    steps = add_transfers([*steps, Step("end", None, wanted)], outputs, len(registers), given)
    places = list(registers[-len(carried) :])
    where, goal = dict(zip(given, places, strict=True)), dict(zip(wanted, places, strict=True))
    made = {step.result: time for time, step in enumerate(steps)}
    needed_at = {register: made[value] for value, register in goal.items()}
    endings = _last_uses(steps)
    lines: list[tuple[str, str, int | None]] = []
    slots: dict[Value, int] = {}
    for time, step in enumerate(steps[:-1]):
        operands = [where[value] for value in step.inputs]
        for value in endings[time]:
            del where[value]
        if result := step.result:
            end = next(t for t in range(time + 1, len(steps)) if result in endings[t])
            free = [each for each in (*operands, *registers) if each not in where.values()]
            # Take the register that is needed soonest after this value ends, to keep the others.
            slack = {each: needed_at.get(each, len(steps)) - end for each in free}
            where[result] = min(free, key=lambda each: (slack[each] < 0, abs(slack[each])))
            if time == made[result] and goal.get(result) in free:
                where[result] = goal[result]
            operands.insert(0, where[result])
        value = step.result or step.inputs[0]
        if step.form:
            lines.append((step.mnemonic, step.form.format(*operands), None))
        elif value.home:
            lines.append((step.mnemonic, f"{operands[0]}, {value.home}", None))
        else:
            slot = slots.setdefault(value, min(set(range(len(slots) + 1)) - set(slots.values())))
            lines.append((step.mnemonic, operands[0], slot))
            if time == made.get(value):
                del slots[value]
    spare = [each for each in registers if each not in places]
    lines += _moves({goal[value]: where[value] for value in wanted}, registers)
    used = [slot for _, _, slot in lines if slot is not None]
    return Loop(lines, places, spare, max(used, default=-1) + 1)


def _moves(sources: dict[str, str], registers: Sequence[str]) -> Iterator[tuple[str, str, None]]:
    """Give each register the value of its source, as if all at once."""
    left = {to: source for to, source in sources.items() if to != source}
    while left:
        to = next((each for each in left if each not in left.values()), None)
        if to is None:  # Only cycles remain, and a spare register opens one.
            spare, to = next(each for each in registers if each not in sources), next(iter(left))
            yield "mv", f"{spare}, {left[to]}", None
            left[to] = spare
        else:
            yield "mv", f"{to}, {left.pop(to)}", None


def _write_loads(out: Listing, loads: list[tuple[str, str]]) -> None:
    """Write and forget a run of loads. Two neighbours in memory take one instruction.

    In a long run, where single loads take a cycle each, that instruction would cost two more.
    """
    waiting = {place: register for register, place in loads}
    loads.clear()
    for place in list(waiting) if len(waiting) <= _SHORT_RUN else ():
        base, _, offset = place.strip("[]").partition(", #")
        above = at(base, int(offset or 0) + 4)
        if place in waiting and above in waiting:
            out("ldrd", waiting.pop(place), waiting.pop(above), place)
    for place, register in waiting.items():
        out("ldr", register, place)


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
    """How many more registers are in use after each step than at the start."""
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
