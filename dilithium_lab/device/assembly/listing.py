"""The text of an assembly file."""

from collections.abc import Iterable


class Listing:
    """One global Thumb function, written a line at a time, in GNU syntax."""

    def __init__(self, name: str, summary: str) -> None:
        self._name = name
        self._lines = [
            f"/* {summary} */",
            "    .syntax unified",
            "    .thumb",
            f'    .section .text.{name}, "ax", %progbits',
            "    .balign 4",
            f"    .global {name}",
            f"    .type {name}, %function",
            f"{name}:",
        ]

    def __call__(self, mnemonic: str, *operands: str | int) -> None:
        """Add an instruction. A number is an immediate, and an empty operand is left out."""
        texts = [f"#{each}" if isinstance(each, int) else each for each in operands]
        self._lines.append(f"    {mnemonic} {', '.join(filter(None, texts))}".rstrip())

    def enter_thumb1(self) -> None:
        """Save r4 to r11, where only the low registers can be pushed."""
        self("push", "{r4-r7, lr}")
        for n in range(4, 8):
            self("mov", f"r{n}", f"r{n + 4}")
        self("push", "{r4-r7}")

    def leave_thumb1(self) -> None:
        """Undo `enter_thumb1`, and return."""
        self("pop", "{r4-r7}")
        for n in range(4, 8):
            self("mov", f"r{n + 4}", f"r{n}")
        self("pop", "{r4-r7, pc}")

    def label(self, name: str) -> None:
        self._lines.append(f"{name}:")

    def comment(self, text: str) -> None:
        self._lines.append(f"    /* {text} */")

    def words(self, label: str, values: Iterable[int]) -> None:
        """Add a table of constants."""
        words = [f"0x{value % 2**32:08x}" for value in values]
        self(".balign 4")
        self.label(label)
        for start in range(0, len(words), 6):
            self(".word", *words[start : start + 6])

    def text(self) -> str:
        return "\n".join([*self._lines, f"    .size {self._name}, . - {self._name}", ""])


def at(base: str, offset: int | str = 0) -> str:
    """A memory operand."""
    if isinstance(offset, str):
        return f"[{base}, {offset}]"
    return f"[{base}, #{offset}]" if offset else f"[{base}]"


def group(registers: Iterable[str]) -> str:
    """The operand of a multiple transfer."""
    return f"{{{', '.join(registers)}}}"
