"""The processors for which C is generated. Other code asks for features, never for names."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from allocator.errors import choose

__all__ = ["CORES", "DEFAULT_TARGET", "TARGETS", "Family", "Target", "core", "target"]


class Family(NamedTuple):
    """What the cores of one architecture share: their compilers, and their calling convention."""

    gcc: str
    triple: str
    """Clang's --target."""
    packages: str
    """The Debian packages of GCC and its C library."""
    stack_alignment: int
    argument_registers: int
    saved_registers: int
    """Those that a function must preserve, and the return address."""


ARM = Family(
    "arm-none-eabi-gcc", "arm-none-eabi", "gcc-arm-none-eabi libnewlib-arm-none-eabi", 8, 4, 9
)
RISCV = Family(
    "riscv64-unknown-elf-gcc",
    "riscv32-unknown-elf",
    "gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf",
    16,
    8,
    13,
)


@dataclass(frozen=True)
class Target:
    """A processor, by its features. The compiler, emulator and cycle model follow from them.

    `cpu` is the compiler's -mcpu, or its -march on RISC-V. `portable` has none.
    """

    name: str
    cpu: str | None
    thumb2: bool = False
    constant_time_long_multiply: bool = False
    thumb1: bool = False
    """Only the 16-bit Thumb instructions are to be used."""
    dsp: bool = False
    unaligned_access: bool = False
    """The code may load and store words at any address."""
    armv8: bool = False
    """Armv8-M. With `thumb1` that adds `movw`, `movt`, `cbz`, wide branches and division."""
    low_overhead_loops: bool = False
    """Armv8.1-M, which also has the conditional selects."""
    riscv: bool = False
    """RV32IM."""
    compressed: bool = False
    """RISC-V's C extension."""
    fpu: bool = False
    """The code may use floating-point registers, which an interrupt must then save."""
    hard_float: bool = False
    double_precision: bool = False
    """The FPU, where it is used, is that of a Cortex-M7."""
    fixed_r9: bool = False
    """r9 belongs to the platform, and may not change even for a moment."""
    pure_code: bool = False
    """Code lies in execute-only memory, so it may hold no data."""
    caveat: str = ""
    """What a report must say of this core's figures, if not what `stand_in` would say."""

    @property
    def family(self) -> Family:
        return RISCV if self.riscv else ARM

    @property
    def flags(self) -> tuple[str, ...]:
        """What GCC and clang must be told, to build for this core."""
        if not self.cpu:
            return ()
        if self.riscv:
            return (f"-march={self.cpu}", "-mabi=ilp32")
        wanted = {
            "-mfloat-abi=hard": self.hard_float,
            "-mfloat-abi=softfp": self.fpu and not self.hard_float,
            "-mno-unaligned-access": self.thumb2 and not self.unaligned_access,
            "-ffixed-r9": self.fixed_r9,
            "-mpure-code": self.pure_code,
        }
        return (f"-mcpu={self.cpu}", "-mthumb", *(flag for flag, on in wanted.items() if on))

    @property
    def interrupt_frame_bytes(self) -> int:
        """What an interrupt puts on the stack that it finds, before its handler's own frames.

        A Cortex-M pushes 8 words, or 26 with floating point, and one more to align them. RISC-V
        pushes nothing, so this is what an RTOS saves: 30 registers, mepc and mstatus.
        """
        if self.riscv:
            return 128
        return 108 if self.fpu else 36

    @property
    def stand_in(self) -> str:
        """A sentence for reports, on where the emulator or the cycle model is not this core's."""
        if not self.cpu:
            return ""
        if self.caveat:
            return self.caveat
        if self.riscv:
            return (
                "Cycles are those of a plain five-stage pipeline with a one-cycle multiplier, "
                "and not of any one RISC-V core."
            )
        if self.thumb1:
            return "Cycles are estimated as on a Cortex-M0+ with the one-cycle multiplier."
        near = "M4" if self.constant_time_long_multiply else "M3"
        is_itself = self.name == f"cortex-{near.lower()}"
        return "" if is_itself else f"Cycles are estimated as on a Cortex-{near}."


_M4 = Target(
    "cortex-m4",
    "cortex-m4",
    thumb2=True,
    constant_time_long_multiply=True,
    dsp=True,
    unaligned_access=True,
)


def _like_m4(name: str, caveat: str, **changes: Any) -> Target:
    return replace(_M4, name=name, cpu=name, caveat=caveat, **changes)


_M4_CYCLES = "Cycles are estimated as on a Cortex-M4"
_TABLE = (
    _M4,
    Target("cortex-m3", "cortex-m3", thumb2=True, unaligned_access=True),
    Target(
        "cortex-m0plus",
        "cortex-m0plus",
        thumb1=True,
        caveat="The cycle estimates assume the one-cycle multiplier; the small one takes 32.",
    ),
    Target("portable", None, constant_time_long_multiply=True),
    _like_m4(
        "cortex-m7",
        f"{_M4_CYCLES}; a Cortex-M7 can issue two instructions at once, and so takes fewer.",
        double_precision=True,
    ),
    Target(
        "cortex-m23",
        "cortex-m23",
        thumb1=True,
        armv8=True,
        caveat="The code runs on an emulated Cortex-M33 that refuses what a Cortex-M23 lacks, and "
        "cycles are estimated as on a Cortex-M0+ with the one-cycle multiplier.",
    ),
    _like_m4("cortex-m33", f"{_M4_CYCLES}, which stands in for the Cortex-M33.", armv8=True),
    _like_m4(
        "cortex-m33+nodsp",
        f"{_M4_CYCLES}, which stands in for the Cortex-M33.",
        armv8=True,
        dsp=False,
    ),
    _like_m4(
        "cortex-m55",
        "The code runs on an emulated Cortex-M33 with the Cortex-M55's loops and selects added, "
        "but not its vector extension, and cycles are estimated as on a Cortex-M4.",
        armv8=True,
        low_overhead_loops=True,
    ),
    Target("rv32imc", "rv32imc", riscv=True, compressed=True, constant_time_long_multiply=True),
)
DEFAULT_TARGET = "cortex-m4"
TARGETS = {each.name: each for each in _TABLE}
CORES = {each.name: each for each in _TABLE if each.cpu}
"""Those that can be built for and emulated."""


def target(name: str | Target = DEFAULT_TARGET) -> Target:
    """The target of this name, in any letter case. `cortex-m0+` is `cortex-m0plus`."""
    if isinstance(name, Target):
        return name
    text = str(name).strip()
    return TARGETS[choose("target", f"{text[:-1]}plus" if text.endswith("+") else text, TARGETS)]


def core(name: str | Target = DEFAULT_TARGET) -> Target:
    """The core on which code for a target is built and measured: the default for `portable`."""
    chosen = target(name)
    return chosen if chosen.cpu else CORES[DEFAULT_TARGET]


def nearest_core(described: Target) -> Target:
    """The core of the table that has the instructions of `described`, or else `described`."""

    def instructions(each: Target) -> tuple[bool, ...]:
        arm = each.thumb1, each.thumb2, each.dsp, each.armv8, each.low_overhead_loops
        return (*arm, each.riscv, each.compressed)

    alike = [each for each in CORES.values() if instructions(each) == instructions(described)]
    named = [each for each in alike if each.cpu == described.cpu]
    same_fpu = [each for each in alike if each.double_precision == described.double_precision]
    return (named or same_fpu or alike or [described])[0]
