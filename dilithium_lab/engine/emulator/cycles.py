"""Estimate cycles, for memory with no wait states. docs/measure.md has the rules as a table."""

from collections.abc import Sequence

from dilithium_lab.engine.emulator.instruction import Instruction
from dilithium_lab.engine.targets import Target

# The M3 ends a long multiply early on small operands. These are its times on full-width ones.
_M3_MULTIPLIES = {"mla": 2, "mls": 2, "umull": 5, "smull": 5, "umlal": 7, "smlal": 7}


def taken_branch_cycles(core: Target) -> int:
    """What a branch takes more when it is taken: the stages of the pipeline that must refill."""
    return 1 if core.thumb1 else 2


def unaligned_cycles(address: int, width: int) -> int:
    """What an access takes more because the bus must split it, in two parts or in three."""
    skew = address % min(width, 4)
    return 0 if not skew else 2 if width > 2 and skew % 2 else 1


def block_cycles(block: Sequence[Instruction], core: Target) -> int:
    """The cycles of straight-line code, if its last instruction is not a taken branch."""
    if core.thumb1:
        return sum(_v6m(instruction) for instruction in block)
    pairs = zip([None, *block], block, strict=False)
    if core.riscv:
        return sum(_five_stages(instruction, previous) for previous, instruction in pairs)
    multiplies = {} if core.constant_time_long_multiply else _M3_MULTIPLIES
    return sum(
        multiplies.get(instruction.name) or _v7m(instruction, previous)
        for previous, instruction in pairs
    )


def _five_stages(instruction: Instruction, previous: Instruction | None) -> int:
    """An instruction waits a cycle for a register that the one before it loads."""
    if not (previous and previous.access and previous.name.startswith("l")):
        return 1
    stores = instruction.access and instruction.name.startswith("s")
    updates = instruction.size == 2 and not instruction.access
    updates &= instruction.name not in ("mv", "li", "lui", "addi4spn")
    reads = instruction.registers[0 if stores or updates or instruction.is_branch else 1 :]
    return 1 + (previous.registers[0] in reads)


def _v6m(instruction: Instruction) -> int:
    if instruction.access:
        return 1 + instruction.access.width // 4 if instruction.is_multiple else 2
    return 2 if instruction.name == "bl" else 1


def _v7m(instruction: Instruction, previous: Instruction | None) -> int:
    access = instruction.access
    if access is None:
        return 1
    if instruction.is_multiple or instruction.name in ("ldrd", "strd"):
        return 1 + access.width // 4
    if instruction.name in ("vldr", "vstr"):
        return 2
    if not _is_single_load(instruction):
        return 1 if access.scaled is None else 2
    if previous and _is_single_load(previous):
        return 2 if previous.registers[0] in (access.base, access.scaled) else 1
    return 2


def _is_single_load(instruction: Instruction) -> bool:
    return instruction.name.startswith("ldr") and instruction.name != "ldrd"
