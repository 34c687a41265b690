"""What the hooks must know of each block and instruction, worked out once from the image."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dilithium_lab.engine.emulator import thumb
from dilithium_lab.engine.emulator.cycles import TAKEN_BRANCH, block_cycles
from dilithium_lab.engine.emulator.image import Image
from dilithium_lab.engine.emulator.records import Fault
from dilithium_lab.engine.targets import Target

DIVIDES = ("udiv", "sdiv")
LONG_MULTIPLIES = ("umull", "smull", "umlal", "smlal")
DIVISION_ROUTINE = re.compile(r"__aeabi_u?[il]div(mod)?|__u?(div|mod)[sd]i3")
NO_REGISTER = 16
BX_LR = b"\x70\x47"
_LONGEST_STRAIGHT_RUN = 4096


class Block(NamedTuple):
    """Straight-line code. `dip` is how far it takes the stack pointer below its value on entry."""

    instructions: int
    cycles: int
    owner: int
    is_entry: int
    dip: int


class Probe(NamedTuple):
    """What to look at before an instruction runs.

    It accesses `width` bytes (0 if none), at an address whose bits under `alignment_mask` must be
    zero. `operands` has a bit for each register on whose value its time depends.
    """

    base: int
    scaled: int
    shift: int
    offset: int
    width: int
    alignment_mask: int
    operands: int


class Program:
    """An image as one core sees it."""

    def __init__(self, image: Image, core: Target) -> None:
        self.image = image
        self.core = core
        self.taken_branch = TAKEN_BRANCH[core.name]
        self.stubs: set[int] = set()
        self._division_operands = {
            symbol.address: 0b1111 if "ldiv" in name or "di3" in name else 0b11
            for name, symbol in image.symbols.items()
            if DIVISION_ROUTINE.fullmatch(name)
        }

    def instruction(self, address: int) -> thumb.Instruction | None:
        return next(thumb.instructions(self._code(address, 4)), None)

    def block(self, address: int, size: int) -> Block:
        """Size a block. Unlike a hook on each instruction, this counts those that an IT skips."""
        code = self._code(address, size)
        if not code:
            raise Fault(f"jump to {address:#010x}, where there is no code")
        if code == b"\xfe\xe7":
            raise Fault(f"endless loop at {self.image.locate(address)}")
        block = list(thumb.instructions(code))
        if not self.core.thumb2:
            self._refuse_thumb2(address, block)
        owner = self.image.owner(address)
        is_entry = self.image.functions[owner].address == address
        cycles = block_cycles(block, self.core.name)
        return Block(len(block), cycles, owner, is_entry, thumb.stack_dip(code))

    def probe(self, address: int) -> Probe:
        instruction = self.instruction(address)
        assert instruction, "the block hook has refused addresses with no code"
        operands = self._division_operands.get(address, 0) | self._timed_operands(instruction)
        access = instruction.access
        if access is None or access.base == thumb.PC:
            return Probe(0, 0, 0, 0, 0, 0, operands)
        index = NO_REGISTER if access.scaled is None else access.scaled
        forgiving = self.core.thumb2 and re.fullmatch("(ldr|str)s?[bh]?", instruction.name)
        mask = 0 if forgiving else min(access.width, 4) - 1
        offset = access.offset % 2**32
        return Probe(access.base, index, access.shift, offset, access.width, mask, operands)

    def stack_samples(self) -> Iterator[tuple[int, int]]:
        """Where the stack pointer must be read inside a block, each with the dip after it."""
        for section in self.image.sections:
            if section.executable:
                for offset in thumb.after_dynamic_stack_steps(section.content):
                    following = section.content[offset : offset + _LONGEST_STRAIGHT_RUN]
                    yield section.address + offset, thumb.stack_dip(following)

    def _code(self, address: int, size: int) -> bytes:
        return BX_LR if address in self.stubs else self.image.code(address, size)

    def _timed_operands(self, instruction: thumb.Instruction) -> int:
        registers: tuple[int, ...] = ()
        if instruction.name in DIVIDES:
            registers = instruction.registers[1:]
        elif instruction.name in LONG_MULTIPLIES and not self.core.constant_time_long_multiply:
            accumulates = instruction.name.endswith("lal")
            registers = instruction.registers[0 if accumulates else 2 :]
        return sum(1 << register for register in set(registers))

    def _refuse_thumb2(self, address: int, block: list[thumb.Instruction]) -> None:
        # Unicorn's Cortex-M0 accepts IT and CBZ, which the real core lacks.
        for instruction in block:
            if instruction.needs_thumb2:
                where = self.image.locate(address)
                raise Fault(f"{self.core.name} has no instruction `{instruction}`, at {where}")
            address += instruction.size
