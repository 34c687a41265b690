"""Decode RV32 instructions, and say which of them a core lacks."""

import functools
import re
from collections.abc import Iterator

import capstone

from dilithium_lab.engine.emulator.instruction import Access, Instruction, encodings
from dilithium_lab.engine.targets import Target

RA, SP, GP, TP = 1, 2, 3, 4
NAMES = (
    *("zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1"),
    *(f"a{n}" for n in range(8)),
    *(f"s{n}" for n in range(2, 12)),
    *(f"t{n}" for n in range(3, 7)),
)
# Every instruction that writes sp has a 2 in bits 7 to 11.
MAY_WRITE_SP = rb"[\x00-\x7f][\x01\x11\x21\x31\x41\x51\x61\x71\x81\x91\xa1\xb1\xc1\xd1\xe1\xf1]"
_REGISTER = re.compile(rf"\b(?:{'|'.join(NAMES)})\b")
_NUMBER = r"(-?(?:0x[0-9a-f]+|\d+))"
_TRANSFER = re.compile(r"f?[ls]([bhwd])u?")
_ATOMIC = re.compile(r"amo|lr\.|sc\.")
_BRANCH = re.compile(r"b(eq|ne|lt|ge|gt|le)[uz]?|j|jr|jalr?|ret")
_DISASSEMBLER = capstone.Cs(
    capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV32 | capstone.CS_MODE_RISCVC
)


class RiscV(Instruction):
    @functools.cached_property
    def is_branch(self) -> bool:
        return bool(_BRANCH.fullmatch(self.name))

    @property
    def is_load(self) -> bool:
        return self.access is not None and self.name.startswith("l")

    @functools.cached_property
    def stack_step(self) -> int | None:
        reads_only = self.is_branch or (self.access and not self.is_load)
        if reads_only or not self.operands.startswith("sp,"):
            return 0
        constant = re.fullmatch(rf"sp, (?:sp, )?{_NUMBER}", self.operands)
        return int(constant[1], 0) if constant and self.name.startswith("addi") else None

    @property
    def divided(self) -> tuple[int, ...]:
        return self.registers[1:] if self.name.startswith(("div", "rem")) else ()

    @property
    def long_multiplied(self) -> tuple[int, ...]:
        return self.registers[1:] if self.name.startswith("mulh") else ()


def instructions(code: bytes) -> Iterator[RiscV]:
    """Decode straight through `code`."""
    return map(_decode, encodings(code, size))


def size(code: bytes, offset: int = 0) -> int:
    """Of the instruction at `offset`."""
    return 4 if code[offset] & 3 == 3 else 2


def refusal(instruction: Instruction, core: Target) -> str:
    """Why `core` cannot run an instruction, if it cannot."""
    if instruction.name == "undefined":
        return (
            f"the emulator has no instruction {instruction.operands} (it runs RV32IMAFDC; "
            "leave other extensions out of -march)"
        )
    atomic = _ATOMIC.match(instruction.name) and not re.match("rv32(g|ima)", core.cpu or "")
    floating = re.match("f(?!ence)", instruction.name) and not core.fpu
    if atomic or floating or (instruction.size == 2 and not core.compressed):
        kind = "compressed " * (instruction.size == 2 and not floating)
        return f"{core.name} has no {kind}instruction `{instruction}`"
    return ""


@functools.lru_cache(maxsize=1 << 16)
def _decode(encoding: bytes) -> RiscV:
    for _, _, mnemonic, operands in _DISASSEMBLER.disasm_lite(encoding, 0, 1):
        name = re.sub(r"^c\.(f?[ls][wd](?=sp$)|.*).*", r"\1", mnemonic)
        registers = tuple(NAMES.index(register) for register in _REGISTER.findall(operands))
        return RiscV(len(encoding), name, operands, registers, _access(name, operands))
    return RiscV(len(encoding), "undefined", f"0x{encoding[::-1].hex()}", (), None)


def _access(name: str, operands: str) -> Access | None:
    place, transfer = re.search(rf"{_NUMBER}?\((\w+)\)", operands), _TRANSFER.fullmatch(name)
    if not place or not (transfer or _ATOMIC.match(name)):
        return None
    width = 1 << "bhwd".index(transfer[1]) if transfer else 4
    return Access(NAMES.index(place[2]), None, 0, int(place[1] or "0", 0), width, 0)
