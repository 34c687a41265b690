"""Decode Thumb instructions, and say which of them a core lacks."""

import functools
import re
import struct
from collections.abc import Iterator

import capstone

from dilithium_lab.engine.emulator.instruction import Access, Instruction, encodings
from dilithium_lab.engine.targets import Target

SP, LR, PC = 13, 14, 15
SELECTS = ("csel", "csinc", "csinv", "csneg")
ARMV81 = (*SELECTS, "dls", "wls", "le")
CONDITIONS = re.findall("..", "eqnehslomiplvsvchilsgeltgtlealnv")
MAY_WRITE_SP = (
    rb"[\x85\x8d\x95\x9d\xa5\xad\xb5\xbd\xc5\xcd\xd5\xdd\xe5\xed\xf5][\x44\x46]"  # add, mov
    rb"|.[\xea\xeb\xf0-\xf6].[\x0d\x1d\x2d\x3d\x4d\x5d\x6d\x7d]"  # wide arithmetic
    rb"|.\xf8.[\xd0-\xdf]"  # a load
)
_NUMBERS = {f"r{n}": n for n in range(16)}
_NUMBERS |= {"sb": 9, "sl": 10, "fp": 11, "ip": 12, "sp": SP, "lr": LR, "pc": PC}
_REGISTER = re.compile(rf"\b(?:{'|'.join(_NUMBERS)})\b")
_IMMEDIATE = r"#(-?(?:0x[0-9a-f]+|\d+))"
_ADDRESS = re.compile(
    rf"\[(\w+)(?:, {_IMMEDIATE}|, (\w+)(?:, lsl #(\d))?)?\](?:(!)|, {_IMMEDIATE})?"
)
_MULTIPLE = re.compile(r"v?(?:push|pop|ldm|stm)")
_BRANCH = re.compile(rf"b(?:l|lx|x|{'|'.join(CONDITIONS)})?|cbn?z|tb[bh]|wls|le")
_WIDE_ON_V6M = re.compile("bl|mrs|msr|dmb|dsb|isb|udf")
_ADDED_BY_V8M = re.compile(
    "b|cbn?z|mov[wt]|[su]div|(ldrex|strex|lda|ldaex|stl|stlex)[bh]?|clrex|tta?t?"
)
_DSP = re.compile(
    "(q|s|u|sh|uh|uq)((add|sub)(8|16)|asx|sax)|qd?(add|sub)|pkh..|sel|smlal?([bt][bt]|dx?)"
    "|sm(la|ul)w[bt]|smul[bt][bt]|smlsl?dx?|smm.*|smu[as]dx?|[su](sat16|xta.*|xtb16)|umaal|usada?8"
)
_VECTOR = "(vector instruction)"
_DISASSEMBLER = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)


class Thumb(Instruction):
    @functools.cached_property
    def is_multiple(self) -> bool:
        return bool(_MULTIPLE.match(self.name))

    @functools.cached_property
    def is_branch(self) -> bool:
        loads_pc = self.is_multiple and PC in self.registers
        return loads_pc or self.operands.startswith("pc,") or bool(_BRANCH.fullmatch(self.name))

    @functools.cached_property
    def guarded(self) -> int:
        return len(self.name) - 1 if re.fullmatch("it[te]*", self.name) else 0

    @property
    def divided(self) -> tuple[int, ...]:
        return self.registers[1:] if self.name in ("udiv", "sdiv") else ()

    @property
    def long_multiplied(self) -> tuple[int, ...]:
        if self.name in ("umull", "smull"):
            return self.registers[2:]
        return self.registers if self.name in ("umlal", "smlal", "umaal") else ()

    @functools.cached_property
    def stack_step(self) -> int | None:
        if self.access and self.access.base == SP and self.access.step:
            return self.access.step
        reads_only = self.is_multiple or self.name.startswith(("str", "cmp", "cmn"))
        if reads_only or not self.operands.startswith("sp,"):
            return 0
        constant = re.fullmatch(rf"sp, (?:sp, )?{_IMMEDIATE}", self.operands)
        if not constant or not self.name.startswith(("add", "sub")):
            return None
        return int(constant[1], 0) * (1 if self.name.startswith("add") else -1)


def instructions(code: bytes) -> Iterator[Thumb]:
    """Decode straight through `code`."""
    return map(_decode, encodings(code, size))


def size(code: bytes, offset: int = 0) -> int:
    """Of the instruction at `offset`."""
    return 4 if code[offset + 1] >= 0xE8 else 2


def refusal(instruction: Instruction, core: Target) -> str:
    """Why `core` cannot run an instruction that Unicorn's model of it might."""
    name = instruction.name
    if name == _VECTOR and core.low_overhead_loops:
        return "the emulator has no vector instructions (MVE); add +nomve to -mcpu, and rebuild"
    if name == _VECTOR or name in ARMV81:
        present = core.low_overhead_loops
    elif core.thumb2:
        present = core.dsp or not _DSP.fullmatch(name)
    elif core.armv8 and _ADDED_BY_V8M.fullmatch(name):
        present = True
    elif instruction.size == 4:
        present = bool(_WIDE_ON_V6M.fullmatch(name))
    else:
        present = not instruction.guarded and name not in ("cbz", "cbnz")
    return "" if present else f"{core.name} has no instruction `{instruction}`"


def decode_armv81(encoding: bytes) -> Thumb | None:
    """What Armv8.1-M added. Capstone fails on these, or takes them for older instructions."""
    first, second = struct.unpack("<2H", encoding)
    n, m = first & 15, second & 15
    vector = Thumb(4, _VECTOR, f"0x{first:04x}{second:04x}", (), None)
    if first & 0xFFF0 == 0xEA50 and (second >> 14 == 2 or m in (SP, PC)):
        if m == SP or second >> 14 != 2:  # The shifts of register pairs belong to MVE.
            return vector
        registers = (second >> 8 & 15, n, m)
        names = ["zr" if each == PC else f"r{each}" for each in registers]
        operands = ", ".join([*names, CONDITIONS[second >> 4 & 15]])
        return Thumb(4, SELECTS[second >> 12 & 3], operands, registers, None)
    if first & 0xFF80 == 0xF000 and second & 0xD001 == 0xC001:
        distance = (second & 0x7FE) << 1 | second >> 10 & 2
        if first & 0x70 == 0x40 and second == 0xE001:
            return Thumb(4, "dls", f"lr, r{n}", (LR, n), None)
        if first & 0x70 == 0x40:
            return Thumb(4, "wls", f"lr, r{n}, #{4 + distance}", (LR, n), None)
        if first in (0xF00F, 0xF02F) and not second & 0x2000:
            counts = first == 0xF00F
            return Thumb(4, "le", "lr, " * counts + f"#{4 - distance}", (LR,) * counts, None)
        return vector
    coprocessor = first & 0xEC00 == 0xEC00
    return vector if first & 0xEF00 == 0xEF00 or (coprocessor and second >> 9 & 7 == 7) else None


@functools.lru_cache(maxsize=1 << 16)
def _decode(encoding: bytes) -> Thumb:
    if len(encoding) == 4 and (newer := decode_armv81(encoding)):
        return newer
    for _, _, mnemonic, operands in _DISASSEMBLER.disasm_lite(encoding, 0, 1):
        name = mnemonic.split(".")[0]
        if re.search(r"\bq\d", operands):
            return Thumb(len(encoding), _VECTOR, f"{mnemonic} {operands}", (), None)
        registers = tuple(_NUMBERS[register] for register in _REGISTER.findall(operands))
        access = (_multiple_access if _MULTIPLE.match(name) else _single_access)(name, operands)
        return Thumb(len(encoding), name, operands, registers, access)
    return Thumb(len(encoding), "undefined", f"0x{encoding.hex()}", (), None)


def _multiple_access(name: str, operands: str) -> Access:
    head, listed = operands.split("{")
    width = (listed.count(",") + 1) * (8 if listed.startswith("d") else 4)
    descends = name.endswith(("push", "db"))
    base = _NUMBERS[head.strip("!, ")] if head else SP
    step = 0 if head and "!" not in head else -width if descends else width
    return Access(base, None, 0, -width if descends else 0, width, step)


def _single_access(name: str, operands: str) -> Access | None:
    match = _ADDRESS.search(operands)
    if not match or not name.startswith(("ldr", "str", "lda", "stl", "vldr", "vstr")):
        return None
    base, offset, index, shift, before, after = match.groups()
    width = 8 if operands.startswith("d") else {"b": 1, "h": 2, "d": 8}.get(name[-1], 4)
    step = int(after or (offset if before else None) or "0", 0)
    return Access(
        _NUMBERS[base], _NUMBERS.get(index), int(shift or 0), int(offset or "0", 0), width, step
    )
