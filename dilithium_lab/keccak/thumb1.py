"""Keccak-f[1600] in 16-bit Thumb instructions, as for the Cortex-M0+.

While it runs the state is transposed, so that θ reads a column with multiple loads, which here take
half the time of single ones.
"""

from dilithium_lab.engine.c.listing import Listing, at, group
from dilithium_lab.engine.targets import Target
from dilithium_lab.keccak import layout
from dilithium_lab.keccak.layout import WORDS, Word

_PLACES = {word: 40 * word.x + 8 * word.y + 4 * word.half for word in WORDS}

# An offset reaches only 124 bytes, so during χ r7 points this far past r0.
_UPPER = 120
_ROW = ["r1", "r2", "r3", "r4", "r5"]
_SPARE = "r6"

# θ's effect on each half column lies in a high register, or at an offset from sp.
_KEEPERS: list[str | int] = ["r8", 16, "r10", "r11", "r12", "lr", 0, 4, 8, 12]
_EFFECTS = {(x, half): _KEEPERS[2 * x + half] for x in range(5) for half in range(2)}
_CONSTANTS = at("sp", 20)
_FRAME = 24


def generate(target: Target) -> str:
    out = Listing("lab_keccak_f", "Keccak-f[1600], in place on the 200 bytes at r0.", target)
    out.enter_thumb1()
    out("sub", "sp", _FRAME)
    out.comment("Separate each lane's even and odd bits. The last four lanes are kept that way.")
    _convert(out, ".Lseparate", layout.EXCHANGES)
    out("bl", ".Ltranspose")
    out.address("r1", ".Lconstants")
    out("str", "r1", _CONSTANTS)
    _rounds(out)
    out.comment("Put the bits back in order.")
    out("bl", ".Ltranspose")
    _convert(out, ".Lmerge", layout.EXCHANGES[::-1])
    out("add", "sp", _FRAME)
    out.leave_thumb1()
    _transpose(out)
    constants = [*layout.interleaved_constants(), -1]
    out.table(".Lconstants", "The round constants, and -1 to end them.", constants)
    return out.text()


def _rounds(out: Listing) -> None:
    out.label(".Lrounds")
    places = _PLACES
    for number in range(layout.PERIOD):
        out.comment(f"Round {number} of {layout.PERIOD}.")
        _theta(out, places)
        for y in range(5):
            for half in range(2):
                _half_row(out, places, y, half, number)
        places = layout.after_round(places)
    out("ldr", "r1", _CONSTANTS)
    out("adds", "r1", 8 * layout.PERIOD)
    out("str", "r1", _CONSTANTS)
    out("ldr", "r2", at("r1"))
    out("adds", "r2", 1)
    out("beq", ".Ldone")
    out.comment("No plain branch reaches this far.")
    out("bl", ".Lrounds")
    out.label(".Ldone")


def _theta(out: Listing, places: dict[Word, int]) -> None:
    """Take the columns two apart, so that each effect comes from the last two parities."""
    free = [f"r{n}" for n in range(1, 8)]
    columns = [0, 3, 1, 4, 2]
    previous: list[str] = []
    position = 0
    for x in columns:
        _move(out, "r0", 40 * x - position)
        parity = _parity(out, places, x, free)
        position = 40 * x + 40
        if previous:
            _effect(out, (x + 1) % 5, parity, previous, free[0])
            free += previous
        else:
            for half in range(2):
                _keep(out, parity[half], _EFFECTS[1, half])
        previous = parity
    for half in range(2):
        _fetch(out, free[half], _EFFECTS[1, half])
    _effect(out, 1, free[:2], previous, free[2])
    out("movs", "r7", "r0")
    _move(out, "r0", -position)
    _move(out, "r7", _UPPER - position)


def _parity(out: Listing, places: dict[Word, int], x: int, free: list[str]) -> list[str]:
    """Sum each half of the column at r0, in two registers that are taken from `free`."""
    words = sorted((word for word in WORDS if word.x == x), key=places.__getitem__)
    sums: dict[int, str] = {}
    while words:
        batch = dict(zip(sorted(free), words, strict=False))
        words = words[len(batch) :]
        out("ldm", "r0!", group(batch))
        for register, word in batch.items():
            if word.half in sums:
                out("eors", sums[word.half], register)
            else:
                sums[word.half] = register
                free.remove(register)
    return [sums[0], sums[1]]


def _effect(out: Listing, x: int, left: list[str], right: list[str], spare: str) -> None:
    """Keep left + (right rotated by 1) as the effect on column x. This spends `right`."""
    _rotate(out, right[1], 1, spare)
    for half in range(2):
        out("eors", right[1 - half], left[half])
        _keep(out, right[1 - half], _EFFECTS[x, half])


def _half_row(out: Listing, places: dict[Word, int], y: int, half: int, number: int) -> None:
    sources = layout.sources(y, half)
    homes = {word.x: _place(places[word]) for word, _ in sources}
    for register, (word, rotation) in zip(_ROW, sources, strict=True):
        out("ldr", register, homes[word.x])
        _fetch(out, _SPARE, _EFFECTS[word.x, word.half])
        out("eors", register, _SPARE)
        _rotate(out, register, rotation, _SPARE)
    # In this order, the last two results can overwrite inputs that nothing else needs.
    for x in (4, 3, 2, 1, 0):
        own, second, third = (_ROW[(x + step) % 5] for step in range(3))
        result = third if x < 2 else _SPARE
        if result != third:
            out("movs", result, third)
        out("bics", result, second)
        out("eors", result, own)
        if x == y == 0:
            out("ldr", _SPARE, _CONSTANTS)
            out("ldr", _SPARE, at(_SPARE, 8 * number + 4 * half))
            out("eors", result, _SPARE)
        out("str", result, homes[x])


def _convert(out: Listing, label: str, exchanges: tuple[tuple[int, int], ...]) -> None:
    masks = {mask: f"r{4 + n}" for n, (_, mask) in enumerate(layout.EXCHANGES[1:])}
    for mask, register in masks.items():
        out.constant_thumb1(register, mask)
    out("movs", "r1", 8 * layout.PUBLIC_LANES)
    out("adds", "r1", "r0")
    out("mov", "r8", "r1")
    out.label(label)
    out("ldm", "r0!", "{r1, r2}")
    for shift, mask in exchanges:
        out("lsrs", "r3", "r1", shift)
        out("eors", "r3", "r2")
        out(*(("ands", "r3", masks[mask]) if mask in masks else ("uxth", "r3", "r3")))
        out("eors", "r2", "r3")
        out("lsls", "r3", shift)
        out("eors", "r1", "r3")
    out("subs", "r0", 8)
    out("stm", "r0!", "{r1, r2}")
    out("cmp", "r0", "r8")
    out("bne", label)
    out("subs", "r0", 8 * layout.PUBLIC_LANES)


def _transpose(out: Listing) -> None:
    out.label(".Ltranspose")
    out("movs", "r7", _UPPER)
    out("adds", "r7", "r0")
    for word in WORDS:
        if word.x < word.y:
            here, there = _PLACES[word], _PLACES[Word(word.y, word.x, word.half)]
            out("ldr", "r1", _place(here))
            out("ldr", "r2", _place(there))
            out("str", "r1", _place(there))
            out("str", "r2", _place(here))
    out("bx", "lr")


def _place(offset: int) -> str:
    return at("r0", offset) if offset < _UPPER else at("r7", offset - _UPPER)


def _move(out: Listing, pointer: str, distance: int) -> None:
    if distance:
        out("adds" if distance > 0 else "subs", pointer, abs(distance))


def _rotate(out: Listing, register: str, left: int, spare: str) -> None:
    if left:
        out("movs", spare, 32 - left)
        out("rors", register, spare)


def _keep(out: Listing, register: str, keeper: str | int) -> None:
    if isinstance(keeper, str):
        out("mov", keeper, register)
    else:
        out("str", register, at("sp", keeper))


def _fetch(out: Listing, register: str, keeper: str | int) -> None:
    if isinstance(keeper, str):
        out("mov", register, keeper)
    else:
        out("ldr", register, at("sp", keeper))
