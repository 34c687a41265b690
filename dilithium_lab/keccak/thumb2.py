"""Keccak-f[1600] in Thumb-2.

No word is rotated for ρ or θ. Each remembers the rotation that it is owed, and the shifted operand
of its next instruction makes up the difference (Adomnicai, "An update on Keccak performance on
ARMv7-M"). What remains is 202 logical instructions a round, and as few loads as 13 registers allow.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dilithium_lab.engine.c import registers
from dilithium_lab.engine.c.listing import Listing, at, group
from dilithium_lab.engine.c.registers import Step, Value
from dilithium_lab.engine.targets import Target
from dilithium_lab.keccak import layout
from dilithium_lab.keccak.layout import WORDS, Word

_PLACES = {word: 4 * index for index, word in enumerate(WORDS)}
_CONSTANTS = at("sp")
_HELD_MASKS = (0x55555555, 0xAAAAAAAA, 0x33333333, 0xCCCCCCCC)

_Half = tuple[int, int]


class _Order(NamedTuple):
    """The free choices in a round. Any values are correct; these are fast and spill little."""

    rows: tuple[_Half, ...]  # Half rows, as (y, half).
    effects: tuple[_Half, ...]  # θ's effect on half a column, as (x, half).
    early: tuple[int, ...]  # For each half column, how many words χ adds to the next parity.


_ORDER = _Order(
    rows=((1, 0), (2, 1), (3, 0), (4, 1), (0, 0), (2, 0), (1, 1), (4, 0), (0, 1), (3, 1)),
    effects=((2, 0), (4, 1), (0, 1), (0, 0), (1, 0), (3, 1), (3, 0), (4, 0), (2, 1), (1, 1)),
    early=(4, 4, 5, 0, 1, 2, 0, 0, 0, 0),
)


@dataclass(frozen=True)
class _Lazy:
    """A word that is `value` rotated left by `owed`. `settled`: the entry's debts don't matter."""

    value: Value
    owed: int = 0
    settled: bool = False

    def rotated(self, left: int) -> "_Lazy":
        return _Lazy(self.value, (self.owed + left) % 32, self.settled)


class _Rounds:
    """Four rounds as steps on values, from the rotation that each word is owed at the start."""

    def __init__(self, owed: dict[Word, int], order: _Order) -> None:
        self.steps: list[Step] = []
        self.state = {word: _Lazy(Value(at("r0", _PLACES[word])), owed[word]) for word in WORDS}
        self._order = order
        self._places = _PLACES
        self._parities: dict[_Half, _Lazy] = {}
        self._unsummed = list(WORDS)
        for number in range(layout.PERIOD):
            self._round(number)

    def _round(self, number: int) -> None:
        effects = {column: self._effect(*column) for column in self._order.effects}
        if number == 0:
            first = self._order.effects[0]
            effects[first] = self._settle(effects[first])
        before, self.state = self.state, {}
        self._places = layout.after_round(self._places)
        self._parities, self._unsummed = {}, []
        for y, half in self._order.rows:
            row = [
                self._xor(before[word], effects[word.x, word.half]).rotated(rotation)
                for word, rotation in layout.sources(y, half)
            ]
            for x in (1, 2, 3, 4, 0):
                result = self._xor(self._emit("bic", row[(x + 2) % 5], row[(x + 1) % 5]), row[x])
                if x == y == 0:
                    result = self._xor(result, self._constant(2 * number + half))
                self._keep(Word(x, y, half), result, early=number < layout.PERIOD - 1)

    def _effect(self, x: int, half: int) -> _Lazy:
        left, right = self._parity((x - 1) % 5, half), self._parity((x + 1) % 5, 1 - half)
        return self._xor(left, right.rotated(1 - half))

    def _parity(self, x: int, half: int) -> _Lazy:
        for word in self._unsummed[::-1]:
            if (word.x, word.half) == (x, half):
                self._unsummed.remove(word)
                self._sum(word)
        return self._parities[x, half]

    def _keep(self, word: Word, result: _Lazy, early: bool) -> None:
        result.value.home = at("r0", self._places[word])
        self.state[word] = result
        to_come = sum(Word(word.x, y, word.half) not in self.state for y in range(5))
        if early and to_come < self._order.early[2 * word.x + word.half]:
            self._sum(word)
        else:
            self._unsummed.append(word)

    def _sum(self, word: Word) -> None:
        column, term = (word.x, word.half), self.state[word]
        earlier = self._parities.get(column)
        self._parities[column] = self._xor(earlier, term) if earlier else term

    def _constant(self, index: int) -> _Lazy:
        constant = Value()
        self.steps.append(
            Step("ldr.w", constant, (Value(_CONSTANTS),), f"{{0}}, [{{1}}, #{4 * index}]")
        )
        return _Lazy(constant)

    def _settle(self, word: _Lazy) -> _Lazy:
        """One true rotation. All later debts derive from it, so they repeat with the loop."""
        result = Value()
        if word.owed:
            self.steps.append(
                Step("ror", result, (word.value,), f"{{0}}, {{1}}, #{32 - word.owed}")
            )
        return _Lazy(result if word.owed else word.value, settled=True)

    def _xor(self, a: _Lazy, b: _Lazy) -> _Lazy:
        return self._emit("eor", *((b, a) if b.settled and not a.settled else (a, b)))

    def _emit(self, mnemonic: str, a: _Lazy, b: _Lazy) -> _Lazy:
        shift = (a.owed - b.owed) % 32
        form = "{0}, {1}, {2}" + f", ror #{shift}" * (shift != 0)
        result = Value()
        self.steps.append(Step(mnemonic, result, (a.value, b.value), form))
        return _Lazy(result, a.owed, a.settled)


def generate(target: Target) -> str:
    """With DSP, the instructions that pack halfwords and select bytes help to convert lanes."""
    names = [*(f"r{n}" for n in range(1, 13) if n != 9 or not target.fixed_r9), "lr"]
    saved = names[3:-2]
    owed = _debts(_Rounds(dict.fromkeys(WORDS, 0), _ORDER))
    rounds = _Rounds(owed, _ORDER)
    assert _debts(rounds) == owed
    outputs = [word.value for word in rounds.state.values()]
    steps = registers.add_transfers(rounds.steps, outputs, len(names))

    out = Listing("lab_keccak_f", "Keccak-f[1600], in place on the 200 bytes at r0.", target)
    out("push", group([*saved, "lr"]))
    out("sub", "sp", "#.Lframe")
    out.comment("Separate each lane's even and odd bits. The last four lanes are kept that way.")
    _convert(out, names, owed, target.dsp, entering=True)
    out.address("r1", ".Lconstants")
    out.label(".Lrounds")
    out("str", "r1", _CONSTANTS)
    out.comment("Four rounds.")
    frame = registers.write(out, steps, names, spill_base=4)
    out("ldr", "r1", _CONSTANTS)
    out("ldr", "r2", at("r1", 8 * layout.PERIOD) + "!")
    out("adds", "r2", 1)
    out("bne.w", ".Lrounds")
    out.comment("Put the bits back in order.")
    _convert(out, names, owed, target.dsp, entering=False)
    out("add", "sp", frame)
    out("pop", group([*saved, "pc"]))
    out(".set", ".Lframe", str(frame))
    constants = [*layout.interleaved_constants(), -1]
    out.table(".Lconstants", "The round constants, and -1 to end them.", constants)
    return out.text()


def _debts(rounds: _Rounds) -> dict[Word, int]:
    return {word: lazy.owed for word, lazy in rounds.state.items()}


class _Converter:
    """Separates or merges the bits of a lane in two registers, which keep their halves.

    `turns` has how far each is held rotated to the right. With a mask in a register, an exchange
    can leave one of the two at a new turn for nothing, so few rotations need an instruction.
    """

    def __init__(self, out: Listing, spare: str, masks: dict[int, str], dsp: bool) -> None:
        self._out, self._spare, self._masks, self._dsp = out, spare, masks, dsp

    def separate(self, pair: list[str], owed: list[int]) -> None:
        self._pair, self._turns = pair, [0, 0]
        low, high = pair
        if self._dsp:
            self._out("pkhbt", self._spare, low, high, "lsl #16")
            self._out("pkhtb", high, high, low, "asr #16")
            self._turn(1, -8)
            self._out("sel", low, self._spare, high)
            self._out("sel", high, high, self._spare)
        else:
            self._exchange_halfwords()
        self._exchanges(layout.EXCHANGES[1 + self._dsp :], owed)

    def merge(self, pair: list[str], owed: list[int]) -> None:
        self._pair, self._turns = pair, list(owed)
        low, high = pair
        self._exchanges(layout.EXCHANGES[: self._dsp : -1], [0, -8 * self._dsp])
        if self._dsp:
            self._out("sel", self._spare, low, high)
            self._out("sel", high, high, low)
            self._turn(1, 0)
            self._out("pkhbt", low, self._spare, high, "lsl #16")
            self._out("pkhtb", high, high, self._spare, "asr #16")
        else:
            self._exchange_halfwords()

    def _exchange_halfwords(self) -> None:
        low, high = self._pair
        self._out("lsrs", self._spare, low, 16)
        self._out("bfi", low, high, 16, 16)
        self._out("bfi", high, self._spare, 0, 16)

    def _exchanges(self, exchanges: Sequence[tuple[int, int]], goals: list[int]) -> None:
        """Make these of `layout.EXCHANGES`, and leave the halves at the turns of `goals`."""
        left = [half for half in range(2) if (goals[half] - self._turns[half]) % 32]
        served = {}
        # The wider a mask's fields, the fewer turns it can serve, so it chooses first.
        for shift, mask in sorted(exchanges, reverse=True):
            fits = [h for h in left if self._held(_rotated(mask << shift * (1 - h), goals[h]))]
            if fits:
                served[shift] = fits[0]
                left.remove(fits[0])
        for shift, mask in exchanges:
            half = served.get(shift)
            self._exchange(shift, mask, half, None if half is None else goals[half])
        for half in left:
            self._turn(half, goals[half])

    def _exchange(self, shift: int, mask: int, half: int | None, goal: int | None) -> None:
        """The spare register takes the bits that differ. `half`, if any, is left at turn `goal`."""
        out, spare, (low, high) = self._out, self._spare, self._pair
        frames = [self._turns[0] - shift, self._turns[1]]  # In terms of the high word's bits.
        out("eor", spare, high, low, _ror(frames[1] - frames[0]))
        if half is None or goal is None:
            frame = frames[1]
            out("and", spare, spare, f"#{_rotated(mask, frame):#010x}")
        else:
            frame, self._turns[half] = goal - shift * (1 - half), goal
            out("and", spare, self._held(_rotated(mask, frame)), spare, _ror(frame - frames[1]))
        for which, register in enumerate(self._pair):
            if which == half:
                out("eor", register, spare, register, _ror(frame - frames[which]))
            elif rotation := _ror(frames[which] - frame):
                out("eor", register, register, spare, rotation)
            else:
                out("eors", register, spare)

    def _held(self, mask: int) -> str:
        return self._masks.get(mask, "")

    def _turn(self, half: int, goal: int) -> None:
        register = self._pair[half]
        self._out("ror", register, register, (goal - self._turns[half]) % 32)
        self._turns[half] = goal


def _convert(
    out: Listing, names: list[str], owed: dict[Word, int], dsp: bool, entering: bool
) -> None:
    """Convert the public lanes, as many at a time as fit. r0 walks along them, and returns."""
    if dsp:
        out.comment("Make sel take bytes 0 and 2 from its first operand.")
        out("mov", "r1", "#0x00ff00ff")
        out("uadd8", "r1", "r1", "r1")
    masks = dict(zip(_HELD_MASKS, names[-2::-1], strict=False))
    for mask, register in masks.items():
        out("mov", register, f"#{mask:#010x}")
    converter = _Converter(out, names[-1], masks, dsp)
    convert = converter.separate if entering else converter.merge
    words, room = WORDS[: 2 * layout.PUBLIC_LANES], (len(names) - 1 - len(masks)) // 2 * 2
    for start in range(0, len(words), room):
        batch = words[start : start + room]
        out("ldm", "r0", group(names[: len(batch)]))
        for index in range(0, len(batch), 2):
            convert(names[index : index + 2], [owed[word] for word in batch[index : index + 2]])
        out("stm", "r0!", group(names[: len(batch)]))
    out("subs", "r0", 4 * len(words))


def _rotated(word: int, right: int) -> int:
    return (word | word << 32) >> right % 32 & 0xFFFFFFFF


def _ror(amount: int) -> str:
    return f"ror #{amount % 32}" if amount % 32 else ""
