"""Small programs for the emulator's tests."""

import functools

from dilithium_lab.engine.targets import CORES
from dilithium_lab.engine.toolchain import build


@functools.cache
def from_c(source, core="cortex-m4", flags=()):
    header = "#include <stdint.h>\n#include <string.h>\n#define APART __attribute__((noipa))\n"
    return build({"test.c": header + source}, core, flags=flags)


def from_assembly(core="cortex-m4", **functions):
    """Instructions are separated by semicolons."""
    riscv = CORES[core].riscv
    text = "" if riscv else ".syntax unified\n.thumb\n.fpu fpv4-sp-d16\n"
    for name, body in functions.items():
        text += f".global {name}\n.type {name}, %function\n{name}: {body}\n"
        text += "" if riscv else ".ltorg\n"
        text += f".size {name}, . - {name}\n"
    return build({"test.s": text}, core)
