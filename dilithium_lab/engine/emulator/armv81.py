"""Run the loops and conditional selects of Armv8.1-M, which Unicorn lacks.

In Unicorn's copy of the code, each becomes an older instruction of the same size, and a hook at its
address does the rest. Counts and traces come from the image, so they see the true instruction.
"""

import ctypes
import struct
from collections.abc import Iterator
from ctypes import c_int32, c_uint32, c_void_p

from unicorn.arm_const import UC_ARM_REG_PC, UC_ARM_REG_XPSR
from unicorn.unicorn_const import UC_HOOK_CODE
from unicorn.unicorn_py3.unicorn import Uc

from dilithium_lab.engine.emulator import thumb
from dilithium_lab.engine.emulator.architecture import ARM
from dilithium_lab.engine.emulator.c_hooks import add_c_hook, unicorn_function
from dilithium_lab.engine.emulator.image import Image
from dilithium_lab.engine.emulator.instruction import Instruction

_KINDS = (*thumb.SELECTS, "wls", "le")
_WIDE_NOP = struct.pack("<2H", 0xF3AF, 0x8000)


class Patch(ctypes.Structure):
    """As in hooks.c. Registers have Unicorn's numbers, and 0 is the zero register.

    Bit n of `truth` says whether the condition holds when the flags NZCV are n.
    """

    _fields_ = (
        *((name, c_void_p) for name in ("reg_read", "reg_write")),
        *((name, c_int32) for name in ("pc", "flags", "result", "first", "second")),
        *((name, c_uint32) for name in ("kind", "truth")),
    )


def install(uc: Uc, image: Image, library: ctypes.CDLL | None) -> list[Patch]:
    """Patch every such instruction. The result must live as long as `uc`."""
    patches = []
    for address, instruction in _instructions(image):
        uc.mem_write(address, _older(instruction))
        if instruction.name in _KINDS and instruction.registers:
            patches.append(patch := _patch(instruction))
            if library:
                add_c_hook(
                    uc, UC_HOOK_CODE, library.on_patch, ctypes.byref(patch), address, address
                )
            else:
                uc.hook_add(UC_HOOK_CODE, _on_patch, patch, address, address)
    return patches


def _instructions(image: Image) -> Iterator[tuple[int, Instruction]]:
    """Only what the assembler marked as code is searched, as a constant must not be patched."""
    for start, end in image.thumb_ranges:
        code, offset = image.code(start, end - start), 0
        while offset + 4 <= len(code):
            if code[offset + 1] in (0xEA, 0xF0):
                found = thumb.decode_armv81(code[offset : offset + 4])
                if found and found.name in thumb.ARMV81:
                    yield start + offset, found
            offset += 4 if code[offset + 1] >= 0xE8 else 2


def _older(instruction: Instruction) -> bytes:
    if instruction.name in thumb.SELECTS:
        return _WIDE_NOP
    if instruction.name == "dls":
        return struct.pack("<2H", 0xEA4F, 0x0E00 | instruction.registers[1])  # mov.w lr, rn
    halfwords = (int(instruction.operands.partition("#")[2], 0) - 4) // 2
    return struct.pack("<2H", 0xF000 | halfwords >> 11 & 0x7FF, 0xB800 | halfwords & 0x7FF)  # b.w


def _patch(instruction: Instruction) -> Patch:
    numbers = [0 if n == thumb.PC else ARM.registers[n] for n in instruction.registers]
    condition = instruction.operands[-2:]
    truth = sum(_holds(condition, n) << n for n in range(16)) if len(numbers) == 3 else 0
    return Patch(
        *(unicorn_function(name) for name in ("uc_reg_read", "uc_reg_write")),
        UC_ARM_REG_PC,
        UC_ARM_REG_XPSR,
        *(numbers * 3)[:3],
        _KINDS.index(instruction.name),
        truth,
    )


def _holds(condition: str, flags: int) -> bool:
    n, z, c, v = (bool(flags >> bit & 1) for bit in (3, 2, 1, 0))
    pair, negated = divmod(thumb.CONDITIONS.index(condition), 2)
    return (z, c, n, v, c and not z, n == v, n == v and not z, True)[pair] != negated


def _on_patch(uc: Uc, address: int, _size: int, patch: Patch) -> None:
    first, second = (uc.reg_read(n) if n else 0 for n in (patch.first, patch.second))
    kind = _KINDS[patch.kind]
    if kind in thumb.SELECTS:
        other = (second, second + 1, ~second, -second)[patch.kind]
        holds = patch.truth >> (uc.reg_read(patch.flags) >> 28) & 1
        uc.reg_write(patch.result, (first if holds else other) % 2**32)
        return
    branches = first > 1 if kind == "le" else first == 0
    if branches == (kind == "le"):
        uc.reg_write(patch.result, first - branches)
    if not branches:
        uc.reg_write(patch.pc, address + 4 | 1)
