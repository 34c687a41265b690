"""Keccak-f[1600] for RV32I, two rounds to a turn of the loop.

With no rotate instruction, a rotation takes three instructions a word whether or not the bits are
interleaved, so lanes stay in the standard's form. Six lanes are kept complemented, which leaves χ
one NOT to a row (Bertoni et al., "Keccak implementation overview", section 2.2).

χ writes a row over the five lanes that it read. Each row shares one lane with the sources of each
row, so lanes can trade places in pairs, and are home after two rounds.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from dilithium_lab.engine.c import registers
from dilithium_lab.engine.c.listing import Listing
from dilithium_lab.engine.c.registers import Step, Value
from dilithium_lab.engine.targets import Target
from dilithium_lab.keccak import constants

_Lane = tuple[int, int]
_Word = tuple[int, int, int]  # x, y, and 0 for the low half of the lane or 1 for the high.

_SCRATCH = [*(f"a{n}" for n in range(1, 8)), *(f"t{n}" for n in range(7))]
_SAVED = [*(f"s{n}" for n in range(12)), "ra"]
_COMPLEMENTED = {(1, 0), (2, 0), (3, 1), (2, 2), (2, 3), (0, 4)}
_WORDS = [(x, y, half) for y in range(5) for x in range(5) for half in range(2)]
_COLUMNS = [(x, half) for x in range(5) for half in range(2)]
_CONSTANTS = f"{4 * len(_SAVED)}(sp)"


class _Order(NamedTuple):
    """The free choices in a round. Any values are correct; these load and store little."""

    rows: tuple[int, ...]
    lanes: tuple[tuple[int, ...], ...]  # For each row, the order in which its sources are read.
    results: tuple[tuple[int, ...], ...]  # For each row, the order in which χ makes its lanes.
    columns: tuple[int, ...]
    early: tuple[int, ...]  # For each half column, how many words χ adds to the next parity.
    resident: int  # How many words of the state stay in registers from one turn to the next.


_ORDER = _Order(
    rows=(0, 1, 4, 3, 2),
    lanes=((4, 0, 3, 2, 1), (3, 2, 1, 0, 4), (3, 2, 1, 0, 4), (2, 4, 0, 1, 3), (4, 2, 3, 0, 1)),
    results=((2, 1, 3, 0, 4), (4, 2, 3, 1, 0), (0, 4, 3, 2, 1), (1, 2, 3, 4, 0), (2, 1, 3, 0, 4)),
    columns=(4, 2, 0, 3, 1),
    early=(5, 0, 0, 0, 5, 5, 2, 5, 5, 0),
    resident=13,
)


def _source(x: int, y: int) -> _Lane:
    """The lane that π brings to (x, y)."""
    return (x + 3 * y) % 5, x


def _home(word: _Word, traded: bool = False) -> str:
    """Between the two rounds, a lane lies in the row that π sends it to next."""
    x, y, half = word
    if traded:
        x, y = _source((2 * x + 3 * y) % 5, y)
    return f"{40 * y + 8 * x + 4 * half}(a0)"


def _is_inverted(lane: _Lane) -> bool:
    """Whether a lane is complemented after θ, which mixes in the columns on either side."""
    beside = [each for each in _COMPLEMENTED if (each[0] - lane[0]) % 5 in (1, 4)]
    return (len(beside) + (lane in _COMPLEMENTED)) % 2 == 1


def _chi_plan(y: int) -> list[tuple[str, list[tuple[int, bool]]]]:
    """For each result of a row, a gate and (lane, whether it is negated) for a ^ (b gate c)."""
    inverted = [_is_inverted(_source(x, y)) for x in range(5)]
    for negated in range(5):
        plan = []
        for x in range(5):
            lanes = [(x + step) % 5 for step in range(3)]
            choices = [(False, True) if lane == negated else (False,) for lane in lanes]
            for flips in itertools.product(*choices):
                a, b, c = (inverted[lane] != flip for lane, flip in zip(lanes, flips, strict=True))
                # With b complemented the gate is χ's own AND. With c, it is an OR, and inverts.
                if b != c and (a != c) == ((x, y) in _COMPLEMENTED):
                    plan.append(("or" if c else "and", list(zip(lanes, flips, strict=True))))
                    break
        if len(plan) == 5:
            return plan
    raise AssertionError("this pattern of complemented lanes needs more than one NOT to a row")


_CHI = [_chi_plan(y) for y in range(5)]


class _Rounds:
    """Two rounds as steps on values, from a state and its parities to the next such pair."""

    def __init__(self, order: _Order) -> None:
        self.steps: list[Step] = []
        self._order = order
        self._state = {word: Value(_home(word)) for word in _WORDS}
        self._parities = {column: Value() for column in _COLUMNS}
        first_read = [
            (*_source(x, y), h) for y in order.rows for x in order.lanes[y] for h in (0, 1)
        ]
        self.resident = first_read[: order.resident]
        self.carried_in = self._carried()
        for number in range(2):
            self._round(number)
        self.carried_out = self._carried()
        self.outputs = [self._state[word] for word in _WORDS if word not in self.resident]

    def _carried(self) -> list[Value]:
        return [
            *map(self._parities.__getitem__, _COLUMNS),
            *map(self._state.__getitem__, self.resident),
        ]

    def _round(self, number: int) -> None:
        order, offsets = self._order, constants.rho_offsets()
        effects = {x: self._effect(x) for x in order.columns}
        before, self._state, self._parities = self._state, {}, {}
        unsummed: list[_Word] = []
        for done, y in enumerate(order.rows):
            row = {}
            for x in order.lanes[y]:
                lane = _source(x, y)
                words = [self._emit("xor", before[*lane, h], effects[lane[0]][h]) for h in (0, 1)]
                row[x] = self._rotated(words, offsets[lane])
            for half in range(2):
                operands = {(x, False): row[x][half] for x in range(5)}
                for x in order.results[y]:
                    result = self._state[x, y, half] = self._chi(x, y, operands, 2 * number + half)
                    result.home = _home((x, y, half), traded=number == 0)
                    if 4 - done < order.early[2 * x + half]:
                        self._sum((x, y, half))
                    else:
                        unsummed.insert(0, (x, y, half))
        # The newest may still be in registers, and those that are read next are to stay in them.
        for word in sorted(unsummed, key=self.resident.__contains__):
            self._sum(word)

    def _effect(self, x: int) -> list[Value]:
        right = self._rotated([self._parities[(x + 1) % 5, half] for half in range(2)], 1)
        return [
            self._emit("xor", right[half], self._parities[(x - 1) % 5, half]) for half in (0, 1)
        ]

    def _chi(self, x: int, y: int, row: dict[tuple[int, bool], Value], constant: int) -> Value:
        gate, operands = _CHI[y][x]
        for lane, negated in operands:
            if (lane, negated) not in row:
                row[lane, negated] = self._emit("not", row[lane, False])
        a, b, c = (row[operand] for operand in operands)
        result = self._emit("xor", self._emit(gate, b, c), a)
        if x or y:
            return result
        if constant % 2 == 0:
            self._pointer = Value(_CONSTANTS)
        word = self._emit("lw", self._pointer, form=f"{{0}}, {4 * constant}({{1}})")
        return self._emit("xor", result, word)

    def _sum(self, word: _Word) -> None:
        column, term = (word[0], word[2]), self._state[word]
        earlier = self._parities.get(column)
        self._parities[column] = self._emit("xor", earlier, term) if earlier else term

    def _rotated(self, lane: Sequence[Value], left: int) -> list[Value]:
        low, high = lane if left < 32 else lane[::-1]
        if left % 32 == 0:
            return [low, high]
        return [
            self._emit(
                "or",
                self._emit("slli", own, form=f"{{0}}, {{1}}, {left % 32}"),
                self._emit("srli", other, form=f"{{0}}, {{1}}, {-left % 32}"),
            )
            for own, other in ((low, high), (high, low))
        ]

    def _emit(self, mnemonic: str, *inputs: Value, form: str = "") -> Value:
        result = Value()
        form = form or ", ".join(f"{{{n}}}" for n in range(len(inputs) + 1))
        self.steps.append(Step(mnemonic, result, inputs, form))
        return result


def _body(order: _Order) -> tuple[_Rounds, registers.Loop]:
    rounds = _Rounds(order)
    # The compressed instructions reach a1 to a5, s0 and s1, so these come first.
    names = [*_SCRATCH[:5], *_SAVED[:2], *_SCRATCH[5:], *_SAVED[2:]]
    carried = list(zip(rounds.carried_in, rounds.carried_out, strict=True))
    return rounds, registers.loop(rounds.steps, rounds.outputs, carried, names)


def generate(target: Target) -> str:
    """The code is the same for every RV32 core with 32 registers."""
    rounds, body = _body(_ORDER)
    spills = range(4 * len(_SAVED) + 4, 4 * (len(_SAVED) + 1 + body.spill_slots), 4)
    frame = -(-spills.stop // 16) * 16
    parities = dict(zip(_COLUMNS, body.carried, strict=False))
    resident = dict(zip(rounds.resident, body.carried[len(_COLUMNS) :], strict=True))
    first, second = body.free[:2]

    out = Listing("lab_keccak_f", "Keccak-f[1600], in place on the 200 bytes at a0.", target)
    out("addi", f"sp, sp, {-frame}")
    for slot, register in enumerate(_SAVED):
        out("sw", register, f"{4 * slot}(sp)")
    out.comment("Complement six lanes, and sum the columns.")
    _enter(out, parities, resident, first)
    out("lla", first, ".Lconstants")
    out.label(".Lrounds")
    out("sw", first, _CONSTANTS)
    for mnemonic, operands, spill in body.lines:
        place = "" if spill is None else f"{spills[spill]}(sp)"
        out({"ldr": "lw", "str": "sw"}.get(mnemonic, mnemonic), operands, place)
    out("lw", first, _CONSTANTS)
    out("lw", second, f"16({first})")
    out("addi", first, first, "16")
    out("beqz", second, ".Ldone")
    out("j", ".Lrounds")
    out.label(".Ldone")
    _leave(out, resident, first)
    out.comment("Leave nothing of the state on the stack or in a register.")
    for offset in spills:
        out("sw", "zero", f"{offset}(sp)")
    for register in _SCRATCH:
        out("li", register, "0")
    for slot, register in enumerate(_SAVED):
        out("lw", register, f"{4 * slot}(sp)")
    out("addi", f"sp, sp, {frame}")
    out("ret")
    halves = [constant >> shift for constant in constants.round_constants() for shift in (0, 32)]
    out.table(".Lconstants", "The round constants, and 0 to end them.", [*halves, 0])
    return out.text()


def _enter(
    out: Listing, parities: dict[_Lane, str], resident: dict[_Word, str], spare: str
) -> None:
    for word in _WORDS:
        x, y, half = word
        parity = parities[x, half]
        register = resident.get(word, spare if y else parity)
        out("lw", register, _home(word))
        if (x, y) in _COMPLEMENTED:
            out("not", register, register)
            if word not in resident:
                out("sw", register, _home(word))
        if y:
            out("xor", parity, parity, register)
        elif register != parity:
            out("mv", parity, register)


def _leave(out: Listing, resident: dict[_Word, str], spare: str) -> None:
    for word in _WORDS:
        register, complemented = resident.get(word, spare), word[:2] in _COMPLEMENTED
        if complemented:
            if word not in resident:
                out("lw", register, _home(word))
            out("not", register, register)
        if complemented or word in resident:
            out("sw", register, _home(word))
