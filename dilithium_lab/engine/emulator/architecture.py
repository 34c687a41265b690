"""What differs between Arm and RISC-V, for the rest of the emulator."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from unicorn import arm_const, riscv_const
from unicorn import unicorn_const as const
from unicorn.unicorn_py3.unicorn import Uc

from dilithium_lab.engine.emulator import riscv, thumb
from dilithium_lab.engine.emulator.instruction import Instruction
from dilithium_lab.engine.targets import Target


@dataclass(frozen=True)
class Architecture:
    """Registers are given by their numbers in the architecture; `registers` has Unicorn's."""

    registers: Sequence[int]
    names: Sequence[str]
    pc: int
    """Unicorn's number."""
    sp: int
    link: int
    arguments: Sequence[int]
    scratch: Sequence[int]
    saved: Sequence[int]
    pointers: Mapping[int, str]
    """The registers that start-up code would point at a symbol."""
    status: tuple[int, int]
    """Unicorn's number of the status register, and its value at the start of a call."""
    code_bit: int
    """What a pointer to a function has in its lowest bit."""
    returns: tuple[bytes, bytes]
    """A plain return, for a core without RISC-V's compressed instructions and for one with them."""
    endless_loops: tuple[bytes, ...]
    may_write_sp: bytes
    instructions: Callable[[bytes], Iterator[Instruction]]
    size: Callable[[bytes], int]
    refusal: Callable[[Instruction, Target], str]

    def after_dynamic_stack_steps(self, code: bytes) -> Iterator[int]:
        """Offsets that follow a write to the stack pointer of unknown size, such as `add sp, r4`.

        Data that looks like such an instruction gives a needless offset, which does no harm.
        """
        for match in re.finditer(b"(?=%b)" % self.may_write_sp, code, re.DOTALL):
            if match.start() % 2 == 0:
                instruction = next(self.instructions(code[match.start() : match.start() + 4]))
                if instruction.stack_step is None:
                    yield match.start() + instruction.size


ARM = Architecture(
    registers=[getattr(arm_const, f"UC_ARM_REG_R{n}") for n in range(16)],
    names=[*(f"r{n}" for n in range(13)), "sp", "lr", "pc"],
    pc=arm_const.UC_ARM_REG_PC,
    sp=thumb.SP,
    link=thumb.LR,
    arguments=range(4),
    scratch=[*range(4), 12],
    saved=range(4, 12),
    pointers={9: "_GLOBAL_OFFSET_TABLE_"},  # for -msingle-pic-base
    status=(arm_const.UC_ARM_REG_XPSR, 1 << 24),  # Thumb state
    code_bit=1,
    returns=(b"\x70\x47", b"\x70\x47"),
    endless_loops=(b"\xfe\xe7",),
    may_write_sp=thumb.MAY_WRITE_SP,
    instructions=thumb.instructions,
    size=thumb.size,
    refusal=thumb.refusal,
)
RISCV = Architecture(
    registers=[getattr(riscv_const, f"UC_RISCV_REG_X{n}") for n in range(32)],
    names=riscv.NAMES,
    pc=riscv_const.UC_RISCV_REG_PC,
    sp=riscv.SP,
    link=riscv.RA,
    arguments=range(10, 18),
    scratch=[5, 6, 7, *range(10, 18), *range(28, 32)],
    saved=[riscv.GP, riscv.TP, 8, 9, *range(18, 28)],
    pointers={riscv.GP: "__global_pointer$", riscv.TP: "__tls_base"},
    status=(riscv_const.UC_RISCV_REG_MSTATUS, 1 << 13),  # floating point on
    code_bit=0,
    returns=(b"\x67\x80\x00\x00", b"\x82\x80"),
    endless_loops=(b"\x01\xa0", b"\x6f\x00\x00\x00"),
    may_write_sp=riscv.MAY_WRITE_SP,
    instructions=riscv.instructions,
    size=riscv.size,
    refusal=riscv.refusal,
)


def architecture(core: Target) -> Architecture:
    return RISCV if core.riscv else ARM


def start(core: Target) -> Uc:
    """The least of Unicorn's models that has the instructions of `core`."""
    if core.riscv:
        uc, model = Uc(const.UC_ARCH_RISCV, const.UC_MODE_RISCV32), riscv_const.UC_CPU_RISCV32_ANY
    else:
        # UC_MODE_MCLASS would force a Cortex-M33, whatever model is set afterwards.
        uc, model = Uc(const.UC_ARCH_ARM, const.UC_MODE_THUMB), _arm_model(core)
    uc.ctl_set_cpu_model(model)
    uc.ctl_set_tcg_buffer_size(64 << 20)
    uc.reg_read(architecture(core).pc)  # The first use builds the core.
    if uc.ctl_get_cpu_model() != model:
        raise RuntimeError(f"this version of Unicorn does not emulate a {core.name}")
    return uc


def _arm_model(core: Target) -> int:
    if core.armv8:
        return arm_const.UC_CPU_ARM_CORTEX_M33
    if core.double_precision:
        return arm_const.UC_CPU_ARM_CORTEX_M7
    if core.dsp:
        return arm_const.UC_CPU_ARM_CORTEX_M4
    return arm_const.UC_CPU_ARM_CORTEX_M3 if core.thumb2 else arm_const.UC_CPU_ARM_CORTEX_M0
