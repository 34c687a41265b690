"""Portable C gives the spec's answers where an int has 16 bits, and on a big-endian core."""

import re
import subprocess
from functools import cache

import pytest
from boards.building import build
from support import EVERY_BUILD, OPERATIONS, need
from twins import catalogue

import dilithium_lab as lab
from dilithium_lab.engine import Export
from dilithium_lab.spec.parameters import Q

pytestmark = pytest.mark.slow

# Matrices of 2 by 2 run the same kernels in less time, and leave an AVR room for wide formats.
_LOW = lab.custom_parameters(2, 2, 2, 39, 2**17, (Q - 1) // 88, 80)
_HIGH = lab.custom_parameters(2, 2, 4, 49, 2**19, (Q - 1) // 32, 55)
_LEAN = {"rows": 1, "keep": 0, "shortlist": "on"}
_BUILDS = {
    "windows": (
        _LOW,
        _LEAN | {"window": 64, "w_bits": 23, "y": "packed", "w0": "compact"},
        {"cs": "lanes", "ct": "lanes", "product_window": 64},
    ),
    "transforms": (
        _HIGH,
        {"rows": 1, "w_bits": 32, "vector_cache": 1, "cache_bits": 24, "a_cache": 1, "a_bits": 23},
        {"cs": "ntt769", "ct": "ntt24", "y": "stored", "w1": "signature"},
    ),
    "kronecker": (_HIGH, _LEAN | {"y_bits": 24}, {"cs": "kronecker", "ct": "schoolbook"}),
    "batches": (_LOW, {"batch": 2}, {"cs": "schoolbook", "ct": "schoolbook", "product_window": 32}),
    "smallest": (
        _LOW,
        {"keccak": "loops", "sponge": "bytes", "ntt": "products", "kernels": "runtime"},
        {},
    ),
}
# An AVR is slow to simulate, so the slow tests give it one, and `make check-boards` all.
_FOR_AVR = list(_BUILDS) if EVERY_BUILD else ["windows"]


@cache
def _plans(name):
    p, shape, products = _BUILDS[name]
    return [lab.plan(p, each, options=shape | products, target="portable") for each in OPERATIONS]


def _build(name, folder, board, *command):
    return build(Export(_plans(name), "portable"), folder, board, *command)


@pytest.mark.parametrize("name", _FOR_AVR)
def test_with_a_16_bit_int(name, tmp_path):
    need("avr-gcc", "simavr")
    short = f"-DLAB_LONG_MULTIPLY={int(name == 'transforms')}"
    image, answers = _build(name, tmp_path, "avr.c", "avr-gcc", "-mmcu=atmega1284p", "-Os", short)
    command = ["simavr", "-m", "atmega1284p", "-f", "16000000", image]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=True)
    assert bytes.fromhex("".join(re.findall("<(..)>", done.stdout + done.stderr))) == answers


@pytest.mark.sample("windows|smallest")
@pytest.mark.parametrize("name", _BUILDS)
def test_on_a_big_endian_core(name, tmp_path):
    need("arm-none-eabi-gcc", modules=["unicorn", "elftools"])
    import unicorn
    from elftools.elf.elffile import ELFFile
    from unicorn import arm_const

    core = ["-mcpu=arm1176jzf-s", "-marm", "-mbig-endian", "-mbe32", "-mno-unaligned-access"]
    short = f"-DLAB_LONG_MULTIPLY={int(name != 'kronecker')}"
    # In the A32 instruction set alone, GCC 12 wrongly doubts a struct that is wholly initialised.
    core.append("-Wno-maybe-uninitialized")
    link = ["-nostdlib", "-Wl,--entry=start", "-Wl,-Ttext=0x10000", "-Wl,-Tdata=0x80000"]
    image, answers = _build(
        name, tmp_path, "big_endian.c", "arm-none-eabi-gcc", *core, "-O2", short, *link
    )
    machine = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_ARM | unicorn.UC_MODE_BIG_ENDIAN)
    machine.mem_map(0, 1 << 20)
    with image.open("rb") as file:
        elf = ELFFile(file)
        for segment in elf.iter_segments("PT_LOAD"):
            machine.mem_write(segment["p_vaddr"], segment.data())
        entry = elf["e_entry"]
    out, stop = 0xC0000, 0x100
    for register, value in (("R0", out), ("SP", 1 << 20), ("LR", stop)):
        machine.reg_write(getattr(arm_const, f"UC_ARM_REG_{register}"), value)
    machine.emu_start(entry, stop, timeout=600 * unicorn.UC_SECOND_SCALE)
    assert machine.mem_read(out, machine.reg_read(arm_const.UC_ARM_REG_R0) - out) == answers


def test_these_builds_reach_every_kernel_of_the_catalogue():
    plans = (plan for name in _BUILDS for plan in _plans(name))
    reached = {call.kernel.name for plan in plans for call in plan.program.calls}
    missed = {call.kernel.name for call, _ in catalogue.calls("core").values()} - reached
    assert missed <= {"finish_hash"}, "only its routine is reached, by finish_commitment"
