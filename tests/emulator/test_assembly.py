"""The generated assembly by itself, under the flags that take something away from it."""

import hashlib
import random
import re
import struct

import pytest
from support import need

need("arm-none-eabi-gcc", "riscv64-unknown-elf-gcc", "clang", "clang-19", modules=["unicorn"])

from dilithium_lab.engine.emulator import Machine, find_leak  # noqa: E402
from dilithium_lab.engine.targets import CORES  # noqa: E402
from dilithium_lab.engine.toolchain import BuildError, Toolchain  # noqa: E402
from dilithium_lab.keccak import rv32 as keccak_rv32  # noqa: E402
from dilithium_lab.keccak import thumb1 as keccak_thumb1  # noqa: E402
from dilithium_lab.keccak import thumb2 as keccak_thumb2  # noqa: E402
from dilithium_lab.kernels import ntt_thumb1, ntt_thumb2  # noqa: E402
from dilithium_lab.spec.parameters import Q  # noqa: E402

BARE = "-ffixed-r9 -mpure-code -mno-unaligned-access"
TOOLCHAINS = [
    Toolchain("cortex-m4"),
    Toolchain("cortex-m4", "clang", BARE),
    Toolchain("cortex-m3", "gcc", BARE),
    Toolchain("cortex-m33+nodsp", "clang-19"),
    Toolchain("cortex-m33+nodsp", "gcc", BARE),
    Toolchain("cortex-m0plus", "gcc", BARE),
    Toolchain("cortex-m0plus", "clang-19", BARE),
    Toolchain("cortex-m0plus", "clang"),
    Toolchain("cortex-m23", "clang", BARE),
]
RISCV = [Toolchain("rv32imc"), Toolchain("rv32imc", "clang", "-march=rv32im")]


def label(toolchain):
    return " ".join([toolchain.target.name, toolchain.cc, *toolchain.cflags[:1]])


def keccak(target):
    module = keccak_rv32 if target.riscv else keccak_thumb1 if target.thumb1 else keccak_thumb2
    return module.generate(target)


def load(toolchain, text):
    machine = Machine(toolchain.build({"a.S": text}), trap_unaligned=True)
    if toolchain.effective.fixed_r9:
        assert not re.search(r"\br9\b|r[0-8]-r1\d", text)
    if toolchain.effective.pure_code:
        (code,) = (section for section in machine.image.sections if section.executable)
        assert [start for start, _ in machine.image.thumb_ranges] == [code.address]
        assert machine.image.thumb_ranges[0][1] >= code.address + code.size
    return machine


@pytest.mark.parametrize("toolchain", TOOLCHAINS + RISCV, ids=label)
def test_keccak_gives_shake128_in_constant_time(toolchain):
    machine = load(toolchain, keccak(toolchain.effective))
    message = random.Random(1).randbytes(167)
    state = machine.output(message + b"\x9f" + bytes(32), misalign=4)
    stream = b""
    for _ in range(3):
        machine.call("lab_keccak_f", state)
        stream += state.read()[:168]
    assert stream == hashlib.shake_128(message).digest(3 * 168)
    assert find_leak(machine, "lab_keccak_f", [[bytes(200)], [stream[:200]]]) is None


@pytest.mark.parametrize(
    ("name", "instructions", "stack"), [("cortex-m4", 9162, 72), ("rv32imc", 12_000, 80)]
)
def test_keccak_keeps_to_its_counts(name, instructions, stack):
    machine = load(Toolchain(name), keccak(CORES[name]))
    run = machine.call("lab_keccak_f", machine.output(200))
    assert run.instructions <= instructions
    assert run.stack_bytes <= stack


def test_riscv_keccak_leaves_nothing_of_the_state():
    machine, left = load(RISCV[0], keccak(CORES["rv32imc"])), []
    state = machine.output(200)
    for seed in range(2):
        state.write(random.Random(seed).randbytes(200))
        left.append((machine.call("lab_keccak_f", state).residue, machine.scratch_registers()))
    assert left[0] == left[1]


def zeta(m):
    return (pow(1753, int(f"{m:08b}"[::-1], 2), Q) + Q // 2) % Q - Q // 2


def factor(value, target):
    if target.constant_time_long_multiply:
        return struct.pack("<2i", value, round(2**32 * value / Q))
    high, low = divmod(round(2**30 * value / Q) + 2**14, 2**15)
    return struct.pack("<i2h", value, high, low - 2**14)


def layers(f, node):
    if len(f) == 1:
        return f
    half = len(f) // 2
    pairs = [(a, zeta(node) * b) for a, b in zip(f[:half], f[half:], strict=True)]
    return [
        *layers([(a + t) % Q for a, t in pairs], 2 * node),
        *layers([(a - t) % Q for a, t in pairs], 2 * node + 1),
    ]


@pytest.mark.parametrize("toolchain", TOOLCHAINS, ids=label)
def test_ntt_blocks_equal_the_plain_layers(toolchain):
    target, draw = toolchain.effective, random.Random(2)
    if target.thumb1:
        texts = {"lab_ntt_block": ntt_thumb1.forward(target)}
        load(toolchain, ntt_thumb1.inverse(target))
    else:
        texts = {"lab_ntt_block": ntt_thumb2.generate(target)}
        public = ntt_thumb2.generate(target, public=True)
        texts["lab_ntt_block_public"] = public.replace("lab_ntt_block", "lab_ntt_block_public")
    for name, text in texts.items():
        machine = load(toolchain, text)
        zetas = machine.input(b"".join(factor(zeta(m), target) for m in range(256)))
        for count in (16, 32, 64, 128, 256):
            f, node = [draw.randrange(-Q, Q) for _ in range(count)], 512 // count - 1
            data = struct.pack(f"<{count}i", *f)
            block = machine.output(data)
            machine.call(name, block, count, node, zetas)
            result = struct.unpack(f"<{count}i", block.read())
            assert [each % Q for each in result] == layers(f, node)
            assert max(map(abs, result)) < Q * (1 + 1.6 * (count.bit_length() - 1))
        cases = [[each, 256, 1, zetas] for each in (data, bytes(1024))]
        leaks = name.endswith("public") and not target.constant_time_long_multiply
        assert bool(find_leak(machine, name, cases)) == leaks


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize(
    ("generate", "made_for", "built_for", "lack"),
    [
        (keccak, "cortex-m4", "cortex-m33+nodsp", "the DSP extension"),
        (keccak, "cortex-m3", "cortex-m23", "Thumb-2"),
        (keccak, "cortex-m0plus", "rv32imc", "an Arm core"),
        (keccak, "rv32imc", "cortex-m4", "RV32"),
        (ntt_thumb2.generate, "cortex-m33+nodsp", "cortex-m3", "a long multiply of constant time"),
    ],
)
def test_a_build_that_lacks_something_is_told_the_way_out(cc, generate, made_for, built_for, lack):
    with pytest.raises(BuildError, match=f"this code needs {lack}.*; export again, with"):
        Toolchain(built_for, cc).build({"a.S": generate(CORES[made_for])})
