"""What the hooks must know of each block and instruction, worked out once from the image."""

import re
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from dilithium_lab.engine.emulator import thumb
from dilithium_lab.engine.emulator.architecture import architecture
from dilithium_lab.engine.emulator.cycles import block_cycles, taken_branch_cycles
from dilithium_lab.engine.emulator.image import Image
from dilithium_lab.engine.emulator.instruction import Instruction, stack_dip
from dilithium_lab.engine.emulator.memory import CALLBACKS
from dilithium_lab.engine.emulator.records import Fault, NoSuchInstruction
from dilithium_lab.engine.targets import Target

DIVISION_ROUTINE = re.compile(r"__aeabi_u?[il]div(mod)?|__u?(div|mod)[sd]i3")
MULTIPLY_ROUTINE = re.compile("__aeabi_lmul|__muldi3")
NO_REGISTER = 32
_LONGEST_STRAIGHT_RUN = 4096
_SINGLE_ACCESS = re.compile("(ldr|str)s?[bh]?|[ls][bhw]u?")


class Block(NamedTuple):
    """Straight-line code. `dip` is how far it takes the stack pointer below its value on entry.

    Unicorn also ends a block at the end of a page, so its `last` instruction need not be a branch.
    """

    instructions: int
    cycles: int
    owner: int
    is_entry: int
    dip: int
    last: int
    branches: int


class Probe(NamedTuple):
    """What to look at before an instruction runs.

    It accesses `width` bytes (0 if none), at an address whose bits under `alignment_mask` must be
    zero. `operands` has a bit for each register on whose value its time depends. If the stack
    pointer must be read here, `sample` is one more than the dip that follows.
    """

    base: int
    scaled: int
    shift: int
    offset: int
    width: int
    alignment_mask: int
    operands: int
    sample: int


class Program:
    """An image as one core sees it."""

    def __init__(self, image: Image, core: Target, trap_unaligned: bool = False) -> None:
        self.image = image
        self.core = core
        self.architecture = architecture(core)
        self.taken_branch = taken_branch_cycles(core)
        self.stubs: set[int] = set()
        self.stub = self.architecture.returns[core.compressed]
        self._reader = _reader(core, trap_unaligned)
        self._routine_operands = {
            symbol.address: self.architecture.arguments[: 4 if re.search("_u?l|di3", name) else 2]
            for name, symbol in image.symbols.items()
            if DIVISION_ROUTINE.fullmatch(name)
            or (MULTIPLY_ROUTINE.fullmatch(name) and not core.constant_time_long_multiply)
        }

    def instruction(self, address: int) -> Instruction | None:
        return next(self.architecture.instructions(self._code(address, 4)), None)

    def block(self, address: int, size: int) -> Block:
        """Size a block. Unlike a hook on each instruction, this counts those that an IT skips."""
        if address in CALLBACKS:
            return Block(0, 0, 0, False, 0, address, True)
        code = self._code(address, size)
        if len(code) < 2:
            raise Fault(f"jump to {address:#010x}, where there is no code")
        if code in self.architecture.endless_loops:
            raise Fault(f"endless loop at {self.image.locate(address)}")
        block = self._reader.block(code)
        if isinstance(block, _Refusal):
            raise NoSuchInstruction(
                f"{block.reason}, at {self.image.locate(address + block.offset)}"
            )
        owner = self.image.owner(address)
        is_entry = self.image.functions[owner].address == address
        return block._replace(owner=owner, is_entry=is_entry, last=address + block.last)

    def probe(self, address: int) -> Probe:
        code = self._code(address, 4)
        probe = self._reader.probe(code[: self.architecture.size(code)])
        if address not in self._routine_operands and address not in self._samples:
            return probe
        timed = sum(1 << register for register in self._routine_operands.get(address, ()))
        sample = self._samples.get(address, -1) + 1
        return probe._replace(operands=probe.operands | timed, sample=sample)

    def stack_samples(self) -> Iterator[tuple[int, int]]:
        """Where the stack pointer must be read inside a block, each with the dip after it.

        A strict machine leaves these to its probes, since Unicorn looks through all hooks at each
        instruction that has one, and at -O0 each function has such a place.
        """
        for section in self.image.sections:
            if section.executable:
                for offset in self.architecture.after_dynamic_stack_steps(section.content):
                    following = section.content[offset : offset + _LONGEST_STRAIGHT_RUN]
                    dip = stack_dip(self.architecture.instructions(following))
                    yield section.address + offset, dip

    @cached_property
    def _samples(self) -> dict[int, int]:
        return dict(self.stack_samples())

    def _code(self, address: int, size: int) -> bytes:
        stubbed = address in self.stubs or address in CALLBACKS
        return self.stub if stubbed else self.image.code(address, size)


class _Refusal(NamedTuple):
    reason: str
    offset: int


class _Reader:
    """What code is, wherever it lies. Images share most of theirs, so the answers are kept."""

    def __init__(self, core: Target, trap_unaligned: bool) -> None:
        self._core, self._architecture = core, architecture(core)
        self._forgiving = (core.thumb2 or core.unaligned_access) and not trap_unaligned
        self.block, self.probe = lru_cache(1 << 15)(self._block), lru_cache(1 << 16)(self._probe)

    def _block(self, code: bytes) -> Block | _Refusal:
        """As if it lay at address 0, in no function."""
        block, end = list(self._architecture.instructions(code)), 0
        for instruction in block:
            if reason := self._architecture.refusal(instruction, self._core):
                return _Refusal(reason, end)
            end += instruction.size
        cycles, last = block_cycles(block, self._core), block[-1]
        return Block(len(block), cycles, 0, 0, stack_dip(block), end - last.size, last.is_branch)

    def _probe(self, encoding: bytes) -> Probe:
        instruction = next(self._architecture.instructions(encoding))
        timed, access = set(instruction.divided), instruction.access
        if not self._core.constant_time_long_multiply:
            timed.update(instruction.long_multiplied)
        operands = sum(1 << register for register in timed)
        if access is None or (access.base == thumb.PC and not self._core.riscv):
            return Probe(0, 0, 0, 0, 0, 0, operands, 0)
        index = NO_REGISTER if access.scaled is None else access.scaled
        single = _SINGLE_ACCESS.fullmatch(instruction.name)
        mask = 0 if self._forgiving and single else min(access.width, 4) - 1
        offset = access.offset % 2**32
        return Probe(access.base, index, access.shift, offset, access.width, mask, operands, 0)


_reader = cache(_Reader)
