"""The text of an assembly file."""

from collections.abc import Iterable

from dilithium_lab.engine.targets import Target

_PURE_CODE = "0x20000006"  # SHF_ARM_PURECODE, SHF_EXECINSTR and SHF_ALLOC
_HIGH_SAVED = {"r5": "r8", "r6": "r10", "r7": "r11"}


class Listing:
    """One global function, written a line at a time, in GNU syntax. Its code holds no data."""

    def __init__(self, name: str, summary: str, target: Target) -> None:
        self._name = name
        self._target = target
        self._head = [f"/* {summary} */"]
        self._tables: list[str] = []
        flags = _PURE_CODE if target.pure_code else "ax"
        self._lines = [
            *(() if target.riscv else ("    .syntax unified", "    .thumb")),
            f'    .section .text.{name}, "{flags}", %progbits',
            "    .balign 4",
            f"    .global {name}",
            f"    .type {name}, %function",
            f"{name}:",
        ]
        self.require("__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__", "a little-endian core")
        if target.riscv:
            self.require("__riscv_xlen == 32 && !defined(__riscv_32e)", "RV32 with 32 registers")
        elif target.thumb1:
            self.require("__ARM_ARCH_ISA_THUMB >= 1", "an Arm core")
        else:
            self.require("__ARM_ARCH_ISA_THUMB >= 2", "Thumb-2")
            if target.dsp:
                self.require("defined(__ARM_FEATURE_DSP)", "the DSP extension")
            if not target.fixed_r9:
                self.require("!defined(__ARM_RWPI)", "r9")

    def require(self, condition: str, what: str) -> None:
        """Stop a build in which the preprocessor finds `condition` false."""
        advice = "export again, with the --target and --cflags of this build"
        self._head += [
            f"#if !({condition})",
            f'#error "this code needs {what}; {advice}"',
            "#endif",
        ]

    def __call__(self, mnemonic: str, *operands: str | int) -> None:
        """Add an instruction. A number is an immediate, and an empty operand is left out."""
        texts = [f"#{each}" if isinstance(each, int) else each for each in operands]
        self._lines.append(f"    {mnemonic} {', '.join(filter(None, texts))}".rstrip())

    def enter_thumb1(self) -> None:
        """Save r4 to r11, where only the low registers can be pushed. r9 is left alone."""
        self("push", "{r4-r7, lr}")
        for low, high in _HIGH_SAVED.items():
            self("mov", low, high)
        self("push", group(_HIGH_SAVED))

    def leave_thumb1(self) -> None:
        """Undo `enter_thumb1`, and return."""
        self("pop", group(_HIGH_SAVED))
        for low, high in _HIGH_SAVED.items():
            self("mov", high, low)
        self("pop", "{r4-r7, pc}")

    def constant_thumb1(self, register: str, value: int) -> None:
        """Build a positive constant, eight bits at a time from its highest."""
        shift = max(value.bit_length() - 8, 0)
        self("movs", register, value >> shift)
        while shift:
            rest = value % 2**shift
            lower = max(rest.bit_length() - 8, 0)
            self("lsls", register, shift - lower)
            if rest:
                self("adds", register, rest >> lower)
            shift = lower

    def address(self, register: str, label: str) -> None:
        """Point a Thumb register at a table, with no constant among the code."""
        if self._target.thumb2:
            for mnemonic, half in (("movw", "lower"), ("movt", "upper")):
                self(mnemonic, register, f"#:{half}16:({label} - ({label}_from + 4))")
            self.label(f"{label}_from")
            self("add", register, "pc")
            return
        self._lines.append("#if defined(__clang__) && __clang_major__ < 17")
        self.comment("These versions have no relocations for single bytes.")
        self._lines.append("#if __ARM_ARCH >= 8")
        self("movw", register, f"#:lower16:{label}")
        self("movt", register, f"#:upper16:{label}")
        self._lines.append("#else /* Nor do they have -mpure-code for this core. */")
        self("ldr", register, f"={label}")
        self("b", f"{label}_past")
        self(".ltorg")
        self.label(f"{label}_past")
        self._lines += ["#endif", "#else"]
        self("movs", register, f"#:upper8_15:{label}")
        for part in ("upper0_7", "lower8_15", "lower0_7"):
            self("lsls", register, 8)
            self("adds", register, f"#:{part}:{label}")
        self._lines.append("#endif")

    def label(self, name: str) -> None:
        self._lines.append(f"{name}:")

    def comment(self, text: str) -> None:
        self._lines.append(f"    /* {text} */")

    def table(self, label: str, summary: str, values: Iterable[int]) -> None:
        """Add a table of constants, in a section of its own."""
        words = [f"0x{value % 2**32:08x}" for value in values]
        self._tables += [
            f"/* {summary} */",
            f'    .section .rodata.{self._name}, "a", %progbits',
            "    .balign 4",
            f"    .type {self._name}_table, %object",
            f"{self._name}_table:",
            f"{label}:",
            *(f"    .word {', '.join(words[n : n + 6])}" for n in range(0, len(words), 6)),
            f"    .size {self._name}_table, {4 * len(words)}",
        ]

    def text(self) -> str:
        size = f"    .size {self._name}, . - {self._name}"
        return "\n".join([*self._head, *self._lines, size, *self._tables, ""])


def at(base: str, offset: int | str = 0) -> str:
    """A memory operand."""
    if isinstance(offset, str):
        return f"[{base}, {offset}]"
    return f"[{base}, #{offset}]" if offset else f"[{base}]"


def group(registers: Iterable[str]) -> str:
    """The operand of a multiple transfer."""
    return f"{{{', '.join(registers)}}}"
