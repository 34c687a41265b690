"""What an instruction does to registers and memory. Only this module knows the instruction sets.

Registers have their architecture's numbers, which are DWARF's too. Floating-point ones follow from
32, because assembly and compilers use them as room for integers.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from unicorn import arm_const, riscv_const

from dilithium_lab.engine.emulator import Image, riscv, thumb
from dilithium_lab.engine.emulator.architecture import architecture
from dilithium_lab.engine.emulator.instruction import Access, Instruction
from dilithium_lab.engine.targets import Target
from dilithium_lab.engine.trace.native import Kind

_FLOAT = 32
_LONGEST_FUNCTION = 1 << 18
_NOTHING = Kind(0)
_FROM_STACK = re.compile(r"(?!sp)\w+, sp, #?(0x[0-9a-f]+|\d+)")
_LAST_NUMBER = re.compile(r"(?:^|, )#?(-?(?:0x[0-9a-f]+|\d+))$")


class Effect(NamedTuple):
    """Masks of registers: `targets` take their values from `sources`, and `uses` are computed with.

    An access moves the registers of `data`, each with an equal share of its bytes.
    """

    kind: Kind = _NOTHING
    sources: int = 0
    targets: int = 0
    uses: int = 0
    access: Access | None = None
    data: tuple[int, ...] = ()


def mask(registers: Iterable[int]) -> int:
    return sum(1 << register for register in set(registers))


class Decoder:
    """The code of an image, as the tracer sees it."""

    first_float: int
    """Unicorn's number for the first floating-point register."""

    def __init__(self, image: Image, core: Target) -> None:
        self.image = image
        self._alignment = core.family.stack_alignment
        self._joins: dict[int, set[int]] = {}
        self.architecture = known = architecture(core)
        self.callee_saved = mask([*known.saved, known.link])
        self.result = 1 << known.arguments[0]
        self.stub = Effect(Kind.BRANCHES, targets=self.result)
        self.unicorn_ids = [*known.registers, *[0] * (_FLOAT - len(known.registers))]
        self.unicorn_ids += range(self.first_float, self.first_float + 32)

    def instructions(self, address: int, size: int) -> Iterator[tuple[int, Instruction]]:
        for instruction in self.architecture.instructions(self.image.code(address, size)):
            yield address, instruction
            address += instruction.size

    def code_of(self, function: int) -> list[tuple[int, int]]:
        """The ranges of a function's instructions, without the constants among them."""
        image = self.image
        start, size = image.functions[function][1:]
        following = [each.address for each in image.functions[function + 1 : function + 2]]
        end = min([start + len(image.code(start, size or _LONGEST_FUNCTION)), *following])
        marked = image.thumb_ranges or [(start, end)]
        return [(max(a, start), min(b, end)) for a, b in marked if a < end and start < b]

    def joins(self, function: int) -> set[int]:
        """The addresses that its branches go to, such as the heads of its loops."""
        if function not in self._joins:
            ranges = self.code_of(function)
            self._joins[function] = {t for a, b in ranges for t in self.branch_targets(a, b - a)}
        return self._joins[function]

    def effect(self, address: int, instruction: Instruction) -> Effect:
        raise NotImplementedError

    def has_frame(self, function: str) -> bool:
        """Whether a jump to it is a call. If not, it works in the frame of whoever jumps."""
        return True

    def is_conditional(self, low: int, high: int) -> bool:
        """Whether this code is skipped, not jumped over, by something that ran."""
        return False

    def takes_stack(self, instruction: Instruction) -> bool:
        """Whether it may take an amount of stack that is known only at run time.

        A large fixed frame is taken through a register too, but by adding a negative number.
        """
        return instruction.stack_step is None and not instruction.name.startswith("add")

    def room_for_arguments(self, address: int) -> int:
        """How far above the stack pointer the stack begins that was taken just before `address`.

        GCC keeps the arguments of later calls below it, and adds their size to reach it.
        """
        ranges = self.code_of(self.image.owner(address))
        code = (
            each for a, b in ranges for at, each in self.instructions(a, b - a) if at >= address
        )
        sums = [_FROM_STACK.fullmatch(each.operands) for each in code if each.name[:3] == "add"]
        return min((int(found[1], 0) & -self._alignment for found in sums if found), default=0)

    def branch_targets(self, address: int, size: int) -> Iterator[int]:
        for at, each in self.instructions(address, size):
            distance = _LAST_NUMBER.search(each.operands)
            if distance and each.is_branch and each.name != "jalr":
                yield (at + int(distance[1], 0)) % 2**32

    def _transfer(self, loads: bool, access: Access, data: list[int], kind: Kind) -> Effect:
        """What is loaded depends on its address, as in a table."""
        address = mask(n for n in (access.base, access.scaled) if n is not None)
        targets = mask(data) * loads | (1 << access.base if access.step else 0)
        kind |= Kind.LOADS if loads else Kind.STORES
        return Effect(kind, address * loads, targets, address, access, tuple(data))


class _Thumb(Decoder):
    first_float = arm_const.UC_ARM_REG_S0
    _SIGN, _CARRY, _LANES = 1 << 16, 1 << 17, 1 << 18
    _NAMES = {f"r{n}": n for n in range(16)}  # noqa: RUF012
    _NAMES |= {"sb": 9, "sl": 10, "fp": 11, "ip": 12, "sp": 13, "lr": 14, "pc": 15}
    _REGISTER = re.compile(rf"\b({'|'.join(_NAMES)}|[sd]\d+)\b(?:\[(\d)\])?")
    _COMPARES = re.compile("cm[pn]|tst|teq|vcmpe?|v?msr")
    _UNARY = re.compile(r"v?(mov|mvn|neg|abs|cvt|sqrt|rint).*|[su]xt[bh].*|rev.*|rbit|clz|adr|rrx")
    _UPDATES = re.compile("bf[ic]|movt|vn?ml[as]|vfn?m[as]|[su]ml[as]l.*|umaal|le")
    _PAIRS = re.compile("[su]mull|[su]ml[as]l.*|umaal")
    _MASKS = re.compile("(and|bic|orr|orn|ls[lr]|asr|mov)s?|tst|bf[ic]|[su]bfx|[su]xt[bh]|pkh..")
    _SETS_SIGN = re.compile("(mov|mvn|and|bic|orr|orn|eor|mul)s|tst|teq")
    _SETS_CARRY = re.compile("(ad[dc]|sub|sbc|rsb|ls[lr]|asr|ror|rrx)s|v?cm[pn]e?|msr")

    def __init__(self, image: Image, core: Target) -> None:
        super().__init__(image, core)
        self.callee_saved |= mask(range(_FLOAT + 16, _FLOAT + 32))
        self._conditions: dict[int, int] = {}

    def effect(self, address: int, instruction: Instruction) -> Effect:
        if instruction.guarded:
            return self._if_then(address, instruction)
        condition = self._conditions.get(address, 0)
        if instruction.access and instruction.access.base != thumb.PC:
            effect = self._access(instruction, instruction.access)
        elif instruction.is_branch:
            effect = self._branch(instruction)
        else:
            effect = self._arithmetic(instruction, sets_flags=not condition or instruction.size > 2)
        if instruction.is_branch:
            return effect._replace(kind=effect.kind | Kind.BRANCHES)
        restores = effect.kind & Kind.STACKS
        return effect if restores else effect._replace(sources=effect.sources | condition)

    def is_conditional(self, low: int, high: int) -> bool:
        return all(at in self._conditions for at, _ in self.instructions(low, high - low))

    def _registers(self, text: str) -> list[int]:
        found = []
        for name, lane in self._REGISTER.findall(text):
            if name in self._NAMES:
                found.append(self._NAMES[name])
            elif name[0] == "s":
                found.append(_FLOAT + int(name[1:]))
            else:
                halves = [int(lane)] if lane else [0, 1]
                found += [_FLOAT + (2 * int(name[1:]) + half) % 32 for half in halves]
        return found

    def _flags(self, condition: str) -> int:
        return self._SIGN | self._CARRY * (condition not in ("eq", "ne", "mi", "pl"))

    def _if_then(self, address: int, instruction: Instruction) -> Effect:
        """A register that keeps its value because an instruction is skipped tells that, too."""
        flags, targets = self._flags(instruction.operands), 0
        for at, each in islice(self.instructions(address + 2, 16), instruction.guarded):
            self._conditions[at] = flags
            if not each.is_multiple and not each.is_branch and not each.guarded:
                targets |= self.effect(at, each).targets
        return Effect(Kind.KEEPS, flags, targets & ~(1 << thumb.SP))

    def _access(self, instruction: Instruction, access: Access) -> Effect:
        name, operands = instruction.name, instruction.operands
        listed = operands.partition("{")[2] if instruction.is_multiple else operands.split("[")[0]
        data = self._registers(listed)
        if name.startswith(("strex", "stlex")):
            data = data[1:]
        stacks = instruction.is_multiple and access.base == thumb.SP and access.step
        loads = name.lstrip("v").startswith(("ld", "pop"))
        return self._transfer(loads, access, data, Kind.STACKS if stacks else _NOTHING)

    def _branch(self, instruction: Instruction) -> Effect:
        if instruction.name in ("bl", "blx"):
            return Effect(Kind.CALLS, 0, 1 << thumb.LR, mask(instruction.registers))
        return Effect(uses=mask(instruction.registers))

    def _arithmetic(self, instruction: Instruction, sets_flags: bool) -> Effect:
        name, operands = instruction.name, instruction.operands.split(", ")
        registers = [self._registers(operand) for operand in operands]
        written = 1 + bool(self._PAIRS.fullmatch(name) or name == "ldrd")
        if name == "vmov" and len(operands) > 2:
            written = 1 if operands[0][0] == "d" else 2
        if compares := bool(self._COMPARES.fullmatch(name)):
            written = 0
        targets = mask(n for each in registers[:written] for n in each)
        read = [n for each in registers[written:] for n in each]
        short = len(operands) == 2 and not self._UNARY.fullmatch(name) and not instruction.access
        sources = mask(read) | (targets if short or self._UPDATES.fullmatch(name) else 0)
        cancels = len(read) + short == 2 and sources.bit_count() == 1 and "#" not in operands[-1]
        if cancels and name.startswith(("eor", "sub", "sbc")):
            sources = 0
        moves = name in ("mov", "movs", "vmov") and "#" not in operands[-1]
        uses = 0 if moves else sources & ~targets if name.startswith("bf") else sources
        if name.startswith(("adc", "sbc", "rrx")):
            sources |= self._CARRY
        if name in thumb.SELECTS:
            sources |= self._flags(operands[-1])
        sources |= self._LANES * (name == "sel")
        targets |= self._LANES * bool(re.fullmatch("[su](add|sub)(8|16)", name))
        if sets_flags or compares:
            targets |= self._SIGN * bool(self._SETS_SIGN.fullmatch(name))
            targets |= (self._SIGN | self._CARRY) * bool(self._SETS_CARRY.fullmatch(name))
        kind = Kind.COPIES if moves else Kind.MASKS if self._MASKS.fullmatch(name) else _NOTHING
        return Effect(kind, sources & ~(1 << thumb.PC), targets, uses)


class _RiscV(Decoder):
    first_float = riscv_const.UC_RISCV_REG_F0
    _NAMES = (
        *riscv.NAMES,
        *(f"ft{n}" for n in range(8)),
        *("fs0", "fs1"),
        *(f"fa{n}" for n in range(8)),
        *(f"fs{n}" for n in range(2, 12)),
        *(f"ft{n}" for n in range(8, 12)),
    )
    _REGISTER = re.compile(rf"\b(?:{'|'.join(_NAMES)})\b")

    def has_frame(self, function: str) -> bool:
        return not function.startswith(("__riscv_save_", "__riscv_restore_"))

    def effect(self, address: int, instruction: Instruction) -> Effect:
        name = instruction.name
        registers = [self._NAMES.index(n) for n in self._REGISTER.findall(instruction.operands)]
        if access := instruction.access:
            data = registers[:1] * (2 if access.width == 8 else 1)
            return self._transfer(name.lstrip("f").startswith("l"), access, data, _NOTHING)
        if instruction.is_branch:
            names_link = len(registers) > (name == "jalr")
            if name.startswith("jal") and (not names_link or registers[0] == riscv.RA):
                return Effect(Kind.BRANCHES | Kind.CALLS, 0, 1 << riscv.RA)
            return Effect(Kind.BRANCHES, uses=0 if name.startswith("j") else mask(registers))
        short = instruction.size == 2 and name not in ("mv", "li", "lui", "addi4spn")
        read = registers if short else registers[1:]
        cancels = name in ("xor", "sub") and len(set(read)) == 1
        sources, targets = 0 if cancels else mask(read) & ~1, mask(registers[:1]) & ~1
        if name == "mv" or name.startswith("fmv"):
            return Effect(Kind.COPIES, sources, targets)
        masks = re.fullmatch("(and|or|sll|sr[la])i?", name)
        return Effect(Kind.MASKS if masks else _NOTHING, sources, targets, sources)


def decoder(image: Image, core: Target) -> Decoder:
    return (_RiscV if core.riscv else _Thumb)(image, core)
