"""Exports give the spec's answers in QEMU, while a timer interrupts them."""

import subprocess
from functools import cache

import pytest
from boards.building import HERE, build
from support import need

import dilithium_lab as lab
from dilithium_lab.engine.toolchain import Toolchain

pytestmark = pytest.mark.slow

# QEMU and its machine; and where the code lies, where RAM starts, and its size.
_MACHINES = {
    "cortex-m0plus": ("arm -M microbit", 0, 0x20000000, 0x4000),
    "cortex-m33": ("arm -M mps2-an505", 0x10000000, 0x38000000, 0x4000),
    "rv32imc": ("riscv32 -M virt -bios none", 0x80000000, 0x80100000, 0x4000),
}
# These reach the assembly that takes every register, and that which loads words at any address.
_OPTIONS = {"window": 64, "y": "packed", "cs": "lanes", "ct": "schoolbook"}


@cache
def _export(target):
    return lab.export("ML-DSA-44", options=_OPTIONS, target=target)


def _boot(folder, target, *flags):
    """The words that the board printed, and the answers that are due."""
    toolchain, (machine, *places) = Toolchain(target, cflags=flags), _MACHINES[target]
    qemu = f"qemu-system-{machine}".split()
    need(toolchain.cc, qemu[0])
    symbols = (
        f"-Wl,--defsym={name}={value:#x}"
        for name, value in zip(("CODE", "RAM", "RAM_BYTES"), places, strict=True)
    )
    link = ["-nostdlib", *symbols, "-T", HERE / "qemu.ld", "-Wl,--no-warn-rwx-segments"]
    image, answers = build(_export(target), folder, "qemu.c", *toolchain.command, *link)
    # An instruction takes 64 ns, so each run is interrupted in the same places.
    qemu += ["-nographic", "-semihosting", "-icount", "shift=6,sleep=off", "-kernel", image]
    done = subprocess.run(
        qemu, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300, check=True
    )
    return (done.stdout + done.stderr).split(), answers


@pytest.mark.parametrize(
    "chosen",
    [
        "cortex-m0plus -mcpu=cortex-m0",
        "cortex-m33",
        "cortex-m33 -mno-unaligned-access",
        "rv32imc",
    ],
)
def test_an_export_boots_and_is_right_under_interrupts(chosen, tmp_path):
    (printed, interrupts), answers = _boot(tmp_path, *chosen.split())
    assert printed == answers.hex()
    assert int(interrupts, 16) > 5000


@pytest.mark.parametrize("chosen", ["cortex-m0plus", "cortex-m33 -mno-unaligned-access"])
def test_an_unaligned_load_is_trapped(chosen, tmp_path):
    assert _boot(tmp_path, *chosen.split(), "-O1", "-DSTRAY_LOAD")[0] == ["fault"]
