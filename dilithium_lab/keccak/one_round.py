"""Keccak-f[1600] in Thumb, with one round unrolled: in place, on the standard's own 200 bytes.

A lane is its low and its high word. θ's effect, ρ and π are applied together, backwards along π's
one cycle, so that each lane moves into the place that the last one left.
"""

from dilithium_lab.engine.c.listing import Listing, at, group
from dilithium_lab.engine.targets import Target
from dilithium_lab.keccak import constants

_ROW_BYTES, _STATE_BYTES = 40, 200
# A round constant has seven bits that can be set. Three of them move down, so that it fits a byte.
_IN_PLACE = 0x8B
_MOVED = {15: 2, 31: 4, 63: 5}
# With the first column set aside, each parity gives way to an effect once it has been used.
_EFFECTS = (0, 2, 4, 1, 3)


def generate(target: Target) -> str:
    """The function `lab_keccak_f`."""
    out = Listing("lab_keccak_f", "Keccak-f[1600] on 200 bytes, with one round unrolled.", target)
    (_thumb2 if target.thumb2 else _thumb1)(out)
    packed = bytes(map(_packed, constants.round_constants()))
    words = (int.from_bytes(packed[n : n + 4], "little") for n in range(0, len(packed), 4))
    out.table(".Lconstants", f"The round constants, with bits moved as {_MOVED}.", words)
    return out.text()


def _packed(constant: int) -> int:
    return constant & _IN_PLACE | sum((constant >> bit & 1) << to for bit, to in _MOVED.items())


def _thumb2(out: Listing) -> None:
    words = ["r3", "r4", "r5", "r6", "r7", "r8", "r10", "r11", "r12", "lr"]
    lanes = [words[n : n + 2] for n in range(0, 10, 2)]
    spilled, end, constant = at("sp", 8), at("sp", 12), at("sp", 16)

    def until_the_end(label: str) -> None:
        out("ldr", "r1", end)
        out("cmp", "r0", "r1")
        out("bne", label)
        out("subs", "r0", _STATE_BYTES)

    out("push", "{r4-r8, r10, r11, lr}")
    out("sub", "sp", 24)
    out("add", "r1", "r0", _STATE_BYTES)
    out("str", "r1", end)
    out.address("r2", ".Lconstants")
    out.label(".Lround")
    out("str", "r2", constant)
    out.comment("The parities of the columns.")
    out("ldm", "r0!", group(words))
    out.label(".Lparity")
    for low, high in lanes:
        out("ldm", "r0!", "{r1, r2}")
        out("eors", low, "r1")
        out("eors", high, "r2")
    until_the_end(".Lparity")

    out.comment("Theta's effect on column x + 1 takes the place of the parity of column x.")
    out("mov", "r1", lanes[0][0])
    out("mov", "r2", lanes[0][1])
    for x in _EFFECTS:
        turned = lanes[(x + 2) % 5] if x != _EFFECTS[-1] else ["r1", "r2"]
        for half, word in enumerate(lanes[x]):
            out("eor", word, word, turned[half], "lsl #1")
            out("eor", word, word, turned[1 - half], "lsr #31")
    out("str", "r3", spilled)

    def take(place: str, lane: int) -> None:
        low, high = lanes[(lane - 1) % 5]
        out("ldrd", "r1", "r2", place)
        if low == "r3":
            out("ldr", "r3", spilled)
        out("eors", "r1", low)
        out("eors", "r2", high)

    out.comment("Theta, rho and pi. Lane 1 waits on the stack.")
    take(at("r0"), 0)
    out("strd", "r1", "r2", at("r0"))
    out("ldrd", "r1", "r2", at("r0", 8))
    out("strd", "r1", "r2", at("sp"))
    for source, place, rotation in reversed(constants.moves()):
        take(at("sp") if source == 1 else at("r0", 8 * source), source)
        low, high = ("r1", "r2") if rotation < 32 else ("r2", "r1")
        left = rotation % 32
        out("lsls", "r3", low, left)
        out("orr", "r3", "r3", high, f"lsr #{32 - left}")
        out("lsls", high, high, left)
        out("orr", high, high, low, f"lsr #{32 - left}")
        out("strd", "r3", high, at("r0", 8 * place))

    out.comment("Chi. In this order, no word's change affects a term that still reads it.")
    out.label(".Lchi")
    out("ldm", "r0", group(words))
    for row in (words[0::2], words[1::2]):
        out("bic", "r2", row[0], row[4])
        for x in _EFFECTS[:-1]:
            out("bic", "r1", row[(x + 2) % 5], row[(x + 1) % 5])
            out("eors", row[x], "r1")
        out("eors", row[3], "r2")
    out("stm", "r0!", group(words))
    until_the_end(".Lchi")

    out.comment("Iota.")
    out("ldr", "r2", constant)
    out("ldrb", "r1", "[r2]", 1)
    out("ldrd", "r4", "r5", at("r0"))
    for mask, bit, shift in [(_IN_PLACE, 0, 0), *((1 << n, b, b - n) for b, n in _MOVED.items())]:
        word = ("r4", "r5")[bit // 32]
        out("and", "r3", "r1", mask)
        out("eor", word, word, "r3", f"lsl #{shift % 32}")
    out("strd", "r4", "r5", at("r0"))
    out("cmp", "r1", _packed(constants.round_constants()[-1]))
    out("bne", ".Lround")
    out("add", "sp", 24)
    out("pop", "{r4-r8, r10, r11, pc}")


def _thumb1(out: Listing) -> None:
    """The frame has the five effects, lane 1, and the next constant's address. r12 is the end."""
    waiting, constant = 40, at("sp", 48)

    def word(lane: int, half: int) -> str:
        """An offset reaches 124 bytes, so r1 points at the state's last two rows."""
        offset = 8 * lane + 4 * half
        return at("r0", offset) if offset < 120 else at("r1", offset - 120)

    def both(mnemonic: str, registers: tuple[str, str], offset: int) -> None:
        for half, register in enumerate(registers):
            out(mnemonic, register, at("sp", offset + 4 * half))

    out("push", "{r4-r7, lr}")
    out("sub", "sp", 52)
    out("movs", "r1", _STATE_BYTES)
    out("add", "r1", "r0")
    out("mov", "r12", "r1")
    out.address("r2", ".Lconstants")
    out.label(".Lround")
    out("str", "r2", constant)
    out.comment("The parities of the columns, five words at a time.")
    out("mov", "r7", "sp")
    out.label(".Lparity")
    out("ldm", "r0!", "{r2-r6}")
    for above in range(4):
        if above == 3:
            out("adds", "r0", 120)
        for n, register in enumerate(("r2", "r3", "r4", "r5", "r6")):
            out("ldr", "r1", at("r0", 20 + _ROW_BYTES * (above % 3) + 4 * n))
            out("eors", register, "r1")
    out("stm", "r7!", "{r2-r6}")
    out("subs", "r0", 120)
    out("add", "r1", "sp", _ROW_BYTES)
    out("cmp", "r7", "r1")
    out("bne", ".Lparity")
    out("subs", "r0", _ROW_BYTES)

    out.comment("Theta's effect on column x + 1 takes the place of the parity of column x.")
    this, following = ("r2", "r3"), ("r4", "r5")
    both("ldr", this, 0)
    both("str", this, waiting)
    for x in _EFFECTS:
        both("ldr", following, 8 * ((x + 2) % 5) if x != _EFFECTS[-1] else waiting)
        out("lsls", "r6", following[1], 1)  # The carry takes each half's top bit to the other.
        for half in range(2):
            out("movs", "r6", following[half])
            out("adcs", "r6", "r6")
            out("eors", this[half], "r6")
        both("str", this, 8 * x)
        this, following = following, this

    def add_effect(lane: int) -> None:
        both("ldr", ("r4", "r5"), 8 * ((lane - 1) % 5))
        out("eors", "r2", "r4")
        out("eors", "r3", "r5")

    out.comment("Theta, rho and pi. Lane 1 waits in r6 and r7.")
    out("movs", "r1", 120)
    out("add", "r1", "r0")
    out("ldm", "r0!", "{r2, r3, r6, r7}")
    out("subs", "r0", 16)
    add_effect(0)
    out("str", "r2", word(0, 0))
    out("str", "r3", word(0, 1))
    for source, place, rotation in reversed(constants.moves()):
        for half, (register, held) in enumerate((("r2", "r6"), ("r3", "r7"))):
            out(
                *(
                    ("movs", register, held)
                    if source == 1
                    else ("ldr", register, word(source, half))
                )
            )
        add_effect(source)
        low, high = ("r2", "r3") if rotation < 32 else ("r3", "r2")
        left = rotation % 32
        out("lsrs", "r4", high, 32 - left)
        out("lsrs", "r5", low, 32 - left)
        for half, (register, rest) in enumerate(((low, "r4"), (high, "r5"))):
            out("lsls", register, left)
            out("orrs", register, rest)
            out("str", register, word(place, half))

    out.comment("Chi. The last use of a word may overwrite it.")
    out.label(".Lchi")
    row = ("r2", "r3", "r4", "r5", "r6")
    for half in range(2):
        for x, register in enumerate(row):
            out("ldr", register, word(x, half))
        for x in range(5):
            result = row[(x + 2) % 5] if x == 4 else "r1"
            if x < 4:
                out("movs", result, row[(x + 2) % 5])
            out("bics", result, row[(x + 1) % 5])
            out("eors", result, row[x])
            out("str", result, word(x, half))
    out("adds", "r0", _ROW_BYTES)
    out("cmp", "r0", "r12")
    out("bne", ".Lchi")
    out("subs", "r0", _STATE_BYTES)

    out.comment("Iota.")
    out("ldr", "r2", constant)
    out("ldrb", "r1", at("r2"))
    out("adds", "r2", 1)
    out("ldm", "r0!", "{r4, r5}")
    out("subs", "r0", 8)
    for mask, bit, shift in [(_IN_PLACE, 0, 0), *((1 << n, b, b - n) for b, n in _MOVED.items())]:
        out("movs", "r3", mask)
        out("ands", "r3", "r1")
        if shift:
            out("lsls", "r3", shift % 32)
        out("eors", ("r4", "r5")[bit // 32], "r3")
    out("str", "r4", word(0, 0))
    out("str", "r5", word(0, 1))
    out("cmp", "r1", _packed(constants.round_constants()[-1]))
    out("beq", ".Ldone")
    out("b", ".Lround")
    out.label(".Ldone")
    out("add", "sp", 52)
    out("pop", "{r4-r7, pc}")
