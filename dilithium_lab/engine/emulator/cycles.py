"""Estimate cycles, for memory with no wait states. docs/measure.md has the rules as a table."""

from collections.abc import Sequence

from dilithium_lab.engine.emulator.thumb import Instruction

TAKEN_BRANCH = {"cortex-m4": 2, "cortex-m3": 2, "cortex-m0plus": 1}

# The M3 ends a long multiply early on small operands. These are its times on full-width ones.
_M3_MULTIPLIES = {"mla": 2, "mls": 2, "umull": 5, "smull": 5, "umlal": 7, "smlal": 7}


def block_cycles(block: Sequence[Instruction], core: str) -> int:
    """The cycles of straight-line code, if its last instruction is not a taken branch."""
    if core == "cortex-m0plus":
        return sum(_v6m(instruction) for instruction in block)
    multiplies = _M3_MULTIPLIES if core == "cortex-m3" else {}
    return sum(
        multiplies.get(instruction.name) or _v7m(instruction, previous)
        for previous, instruction in zip([None, *block], block, strict=False)
    )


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
