"""Keccak-f[1600] for the Cortex-M3 and M4.

No word is rotated for ρ or θ. Each remembers the rotation that it is owed, and the shifted operand
of its next instruction makes up the difference (Adomnicai, "An update on Keccak performance on
ARMv7-M"). What remains is 202 logical instructions a round, and as few loads as 13 registers allow.
"""

from dataclasses import dataclass
from typing import NamedTuple

from dilithium_lab.device.assembly import keccak_layout as layout
from dilithium_lab.device.assembly import registers
from dilithium_lab.device.assembly.keccak_layout import WORDS, Word
from dilithium_lab.device.assembly.listing import Listing, at, group
from dilithium_lab.device.assembly.registers import Step, Value

_REGISTERS = [*(f"r{n}" for n in range(1, 13)), "lr"]
_PLACES = {word: 4 * index for index, word in enumerate(WORDS)}
_CONSTANTS = at("sp")

_Half = tuple[int, int]


class _Order(NamedTuple):
    """The free choices in a round. Any values are correct; these are fast and spill little."""

    rows: tuple[_Half, ...]  # Half rows, as (y, half).
    effects: tuple[_Half, ...]  # θ's effect on half a column, as (x, half).
    early: tuple[int, ...]  # For each half column, how many words χ adds to the next parity.


_ORDER = _Order(
    rows=((1, 0), (2, 1), (3, 0), (4, 1), (0, 0), (2, 0), (1, 1), (4, 0), (3, 1), (0, 1)),
    effects=((4, 1), (0, 1), (2, 0), (3, 1), (1, 0), (0, 0), (3, 0), (1, 1), (4, 0), (2, 1)),
    early=(5, 4, 5, 1, 1, 2, 1, 0, 1, 1),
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


def generate(dsp: bool) -> str:
    """`dsp` allows the Cortex-M4's instructions for packing halfwords and selecting bytes."""
    owed = _debts(_Rounds(dict.fromkeys(WORDS, 0), _ORDER))
    rounds = _Rounds(owed, _ORDER)
    assert _debts(rounds) == owed
    outputs = [word.value for word in rounds.state.values()]
    steps = registers.add_transfers(rounds.steps, outputs, len(_REGISTERS))

    out = Listing("lab_keccak_f", "Keccak-f[1600], in place on the 200 bytes at r0.")
    out("push", "{r4-r11, lr}")
    out("sub", "sp", "#.Lframe")
    out.comment("Separate each lane's even and odd bits. The last four lanes are kept that way.")
    _convert(out, owed, dsp, entering=True)
    out("b", ".Lstart")
    out.comment("The round constants, and -1 to end them.")
    out.words(".Lconstants", [*layout.interleaved_constants(), -1])
    out.label(".Lstart")
    out("adr.w", "r1", ".Lconstants")
    out.label(".Lrounds")
    out("str", "r1", _CONSTANTS)
    out.comment("Four rounds.")
    frame = registers.write(out, steps, _REGISTERS, spill_base=4)
    out("ldr", "r1", _CONSTANTS)
    out("adds", "r1", 8 * layout.PERIOD)
    out("ldr", "r2", at("r1"))
    out("adds", "r2", 1)
    out("bne.w", ".Lrounds")
    out.comment("Put the bits back in order.")
    _convert(out, owed, dsp, entering=False)
    out("add", "sp", frame)
    out("pop", "{r4-r11, pc}")
    out(".set", ".Lframe", str(frame))
    return out.text()


def _debts(rounds: _Rounds) -> dict[Word, int]:
    return {word: lazy.owed for word, lazy in rounds.state.items()}


def _convert(out: Listing, owed: dict[Word, int], dsp: bool, entering: bool) -> None:
    """Convert the public lanes, six at a time. r0 walks along them, and returns."""
    if dsp:
        out.comment("Make sel take bytes 0 and 2 from its first operand.")
        out("mov", "r1", "#0x00ff00ff")
        out("uadd8", "r1", "r1", "r1")
    words, walked = WORDS[: 2 * layout.PUBLIC_LANES], 0
    for start in range(0, len(words), 12):
        batch = words[start : start + 12]
        last = start + len(batch) == len(words)
        out("ldm", "r0" if last else "r0!", group(_REGISTERS[: len(batch)]))
        walked += 0 if last else 4 * len(batch)
        spare = _REGISTERS[-1]
        for index in range(0, len(batch), 2):
            lane = batch[index : index + 2]
            pair = _REGISTERS[index : index + 2]
            debts = [owed[word] for word in lane]
            convert = _interleave if entering else _deinterleave
            *pair, spare = convert(out, pair, spare, debts, dsp)
            for word, register in zip(lane, pair, strict=True):
                out("str", register, at("r0", _PLACES[word] - walked))
    out("subs", "r0", walked)


def _interleave(out: Listing, pair: list[str], spare: str, owed: list[int], dsp: bool) -> list[str]:
    """Returns the registers that then hold the two halves, and the one that is spare."""
    low, high, spare = _exchange_halfwords(out, pair[0], pair[1], spare, dsp)
    turn = 8 * dsp
    if dsp:
        _rotate(out, high, -turn)
        low, spare = _exchange_bytes(out, low, high, spare)
    for shift, mask in layout.EXCHANGES[1 + dsp :]:
        _exchange(out, low, high, spare, shift, mask, turn)
    _rotate(out, low, owed[0])
    _rotate(out, high, owed[1] + turn)
    return [low, high, spare]


def _deinterleave(
    out: Listing, pair: list[str], spare: str, owed: list[int], dsp: bool
) -> list[str]:
    low, high = pair
    turn = 8 * dsp
    _rotate(out, low, -owed[0])
    _rotate(out, high, -owed[1] - turn)
    for shift, mask in reversed(layout.EXCHANGES[1 + dsp :]):
        _exchange(out, low, high, spare, shift, mask, turn)
    if dsp:
        low, spare = _exchange_bytes(out, low, high, spare)
        _rotate(out, high, turn)
    return _exchange_halfwords(out, low, high, spare, dsp)


def _rotate(out: Listing, register: str, right: int) -> None:
    if right % 32:
        out("ror", register, register, right % 32)


def _exchange(
    out: Listing, low: str, high: str, spare: str, shift: int, mask: int, turn: int
) -> None:
    """One of `layout.EXCHANGES`, on a high word that is held rotated left by `turn`."""
    out("eor", spare, high, low, f"ror #{(shift - turn) % 32}")
    out("and", spare, spare, f"#{mask:#010x}")
    out("eors", high, spare)
    out("eor", low, low, spare, f"ror #{(turn - shift) % 32}")


def _exchange_bytes(out: Listing, low: str, high: str, spare: str) -> list[str]:
    """The high word is held rotated left by 8. The low word moves to the spare register."""
    out("sel", spare, low, high)
    out("sel", high, high, low)
    return [spare, low]


def _exchange_halfwords(out: Listing, low: str, high: str, spare: str, dsp: bool) -> list[str]:
    if dsp:
        out("pkhbt", spare, low, high, "lsl #16")
        out("pkhtb", high, high, low, "asr #16")
        return [spare, high, low]
    out("lsrs", spare, low, 16)
    out("bfi", low, high, 16, 16)
    out("bfi", high, spare, 0, 16)
    return [low, high, spare]
