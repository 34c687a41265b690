"""Decode Thumb instructions as far as counting needs: memory accessed, and the stack pointer."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

import capstone

SP, LR, PC = 13, 14, 15
_NUMBERS = {f"r{n}": n for n in range(16)}
_NUMBERS |= {"sb": 9, "sl": 10, "fp": 11, "ip": 12, "sp": SP, "lr": LR, "pc": PC}
_REGISTER = re.compile(rf"\b(?:{'|'.join(_NUMBERS)})\b")
_IMMEDIATE = r"#(-?(?:0x[0-9a-f]+|\d+))"
_ADDRESS = re.compile(
    rf"\[(\w+)(?:, {_IMMEDIATE}|, (\w+)(?:, lsl #(\d))?)?\](?:(!)|, {_IMMEDIATE})?"
)
_MULTIPLE = re.compile(r"v?(?:push|pop|ldm|stm)")
_BRANCH = re.compile(r"(?:b(?:l|lx|x|eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?|cbn?z|tb[bh])")
_WIDE_ON_V6M = {"bl", "mrs", "msr", "dmb", "dsb", "isb", "udf"}
_DISASSEMBLER = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)


class Access(NamedTuple):
    """`width` bytes at `base + (scaled << shift) + offset`; `step` is then added to `base`."""

    base: int
    scaled: int | None
    shift: int
    offset: int
    width: int
    step: int


class Instruction(NamedTuple):
    """`name` has no width suffix, and no condition from an IT block."""

    size: int
    name: str
    operands: str
    registers: tuple[int, ...]
    access: Access | None

    def __str__(self) -> str:
        return f"{self.name} {self.operands}".strip()

    @property
    def is_multiple(self) -> bool:
        return bool(_MULTIPLE.match(self.name))

    @property
    def is_branch(self) -> bool:
        loads_pc = self.is_multiple and PC in self.registers
        return loads_pc or self.operands.startswith("pc,") or bool(_BRANCH.fullmatch(self.name))

    @property
    def guarded(self) -> int:
        """How many of the next instructions an IT makes conditional."""
        return len(self.name) - 1 if re.fullmatch("it[te]*", self.name) else 0

    @property
    def needs_thumb2(self) -> bool:
        if self.size == 4:
            return self.name not in _WIDE_ON_V6M
        return bool(self.guarded) or self.name in ("cbz", "cbnz")

    @property
    def stack_step(self) -> int | None:
        """What is added to the stack pointer, or None if that is known only at run time."""
        if self.access and self.access.base == SP and self.access.step:
            return self.access.step
        reads_only = self.is_multiple or self.name.startswith(("str", "cmp", "cmn"))
        if reads_only or not self.operands.startswith("sp,"):
            return 0
        constant = re.fullmatch(rf"sp, (?:sp, )?{_IMMEDIATE}", self.operands)
        if not constant or not self.name.startswith(("add", "sub")):
            return None
        return int(constant[1], 0) * (1 if self.name.startswith("add") else -1)


def instructions(code: bytes) -> Iterator[Instruction]:
    """Decode straight through `code`."""
    offset = 0
    while offset + 2 <= len(code):
        size = 4 if code[offset + 1] >= 0xE8 else 2
        yield _decode(code[offset : offset + size])
        offset += size


def stack_dip(code: bytes) -> int:
    """How far `code` takes the stack pointer down, before a branch or a step of unknown size."""
    depth = deepest = conditional = 0
    for instruction in instructions(code):
        step = instruction.stack_step
        if step is None:
            break
        # Under a condition, assume the worse outcome.
        depth -= min(step, 0) if conditional else step
        deepest = max(deepest, depth)
        conditional = instruction.guarded or max(conditional - 1, 0)
        if instruction.is_branch:
            break
    return deepest


def after_dynamic_stack_steps(code: bytes) -> Iterator[int]:
    """Offsets that follow a write to the stack pointer of unknown size, such as `add sp, r4`.

    Data that looks like such an instruction gives a needless offset, which does no harm.
    """
    narrow = rb"[\x85\x8d\x95\x9d\xa5\xad\xb5\xbd\xc5\xcd\xd5\xdd\xe5\xed\xf5][\x44\x46]"
    arithmetic = rb".[\xea\xeb\xf0-\xf6].[\x0d\x1d\x2d\x3d\x4d\x5d\x6d\x7d]"
    load = rb".\xf8.[\xd0-\xdf]"
    for match in re.finditer(b"(?=%b|%b|%b)" % (narrow, arithmetic, load), code, re.DOTALL):
        if match.start() % 2 == 0:
            instruction = next(instructions(code[match.start() : match.start() + 4]))
            if instruction.stack_step is None:
                yield match.start() + instruction.size


@functools.lru_cache(maxsize=1 << 16)
def _decode(encoding: bytes) -> Instruction:
    for _, _, mnemonic, operands in _DISASSEMBLER.disasm_lite(encoding, 0, 1):
        name = mnemonic.split(".")[0]
        registers = tuple(_NUMBERS[register] for register in _REGISTER.findall(operands))
        access = (_multiple_access if _MULTIPLE.match(name) else _single_access)(name, operands)
        return Instruction(len(encoding), name, operands, registers, access)
    return Instruction(len(encoding), "undefined", f"0x{encoding.hex()}", (), None)


def _multiple_access(name: str, operands: str) -> Access:
    head, listed = operands.split("{")
    width = (listed.count(",") + 1) * (8 if listed.startswith("d") else 4)
    descends = name.endswith(("push", "db"))
    base = _NUMBERS[head.strip("!, ")] if head else SP
    step = 0 if head and "!" not in head else -width if descends else width
    return Access(base, None, 0, -width if descends else 0, width, step)


def _single_access(name: str, operands: str) -> Access | None:
    match = _ADDRESS.search(operands)
    if not match or not name.startswith(("ldr", "str", "vldr", "vstr")):
        return None
    base, offset, index, shift, before, after = match.groups()
    width = 8 if operands.startswith("d") else {"b": 1, "h": 2, "d": 8}.get(name[-1], 4)
    step = int(after or (offset if before else None) or "0", 0)
    return Access(
        _NUMBERS[base], _NUMBERS.get(index), int(shift or 0), int(offset or "0", 0), width, step
    )
