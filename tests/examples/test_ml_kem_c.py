"""The C of the ML-KEM example: its answers, its key checks, and what it lets out of its secrets."""

import random
import re
import subprocess
from functools import cache

import pytest
from support import CORES, ROOT, need

import dilithium_lab as lab
from dilithium_lab.engine import load_scheme, targets
from dilithium_lab.engine.c.library import Dialect
from dilithium_lab.engine.c.linker import Linker
from dilithium_lab.engine.toolchain import Toolchain

need(
    "arm-none-eabi-gcc", "riscv64-unknown-elf-gcc", "gcc", "clang", modules=["unicorn", "kyber_py"]
)

from kyber_py import ml_kem  # noqa: E402

from dilithium_lab.engine.emulator import Machine, find_leak, multiply_routine_callers  # noqa: E402

slow = pytest.mark.slow
SCHEME = load_scheme(ROOT / "examples/ml_kem")
STRICT = "-std=c99 -Wall -Wextra -Werror -pedantic -Wconversion -Wshadow -Wstrict-prototypes -Wvla"
BAD_KEY, Q = -3, 3329
# A target for each set of features by which the example's C is chosen. They share the levels out.
SETS = {
    "cortex-m4": "ML-KEM-512",
    "cortex-m3": "ML-KEM-1024",
    "cortex-m0plus": "ML-KEM-512",
    "rv32imc": "ML-KEM-768",
    "portable": "ML-KEM-1024",
}
OPTIONS = {"ntt_cache": 1, "cache_bits": 12, "decaps.noise_cache": 1}


@cache
def exported(target):
    return lab.export(SETS[target], options=OPTIONS, target=target, scheme=SCHEME)


class Kem:
    """An export on an emulated core."""

    def __init__(self, machine, export, name):
        self.machine, self.peer = machine, getattr(ml_kem, name.replace("-", "_"))
        self.units = {unit.operation: unit for unit in export.units}
        p = SCHEME.parameter_set(name)
        self.k = p.k
        self.outputs = {
            "keygen": (384 * p.k + 32, 768 * p.k + 96),
            "encaps": (32 * (p.du * p.k + p.dv), 32),
            "decaps": (32,),
        }

    def call(self, operation, *inputs):
        """The status and the outputs. Every buffer lies at an odd address."""
        machine, unit = self.machine, self.units[operation]
        with machine.scope():
            outputs = [machine.output(size, misalign=1) for size in self.outputs[operation]]
            placed = [machine.input(each, misalign=3) for each in inputs]
            arena = machine.output(unit.layout.arena_bytes)
            run = machine.call(unit.name, *outputs, *placed, arena)
            assert not any(arena.read()), "the arena is not wiped"
            self.left = run.residue, machine.scratch_registers()
            return run.result, *(each.read() for each in outputs)

    def leak(self, operation, cases, ignore=()):
        unit, outputs = self.units[operation], [bytes(n) for n in self.outputs[operation]]
        arguments = [[*outputs, *case, bytes(unit.layout.arena_bytes)] for case in cases]
        return find_leak(self.machine, unit.name, arguments, ignore=ignore)

    def decaps_cases(self):
        """One ek. The first is genuine; then two forgeries, and another ŝ and z."""
        draw = random.Random(1)
        ek, dk = self.peer.key_derive(draw.randbytes(64))
        ct, other = (self.peer._encaps_internal(ek, draw.randbytes(32))[1] for _ in range(2))
        s_hat = self.peer.key_derive(draw.randbytes(64))[1][: 384 * self.k]
        other_dk = s_hat + dk[len(s_hat) : -32] + draw.randbytes(32)
        return [(ct, dk), (flipped(ct, len(ct) - 1), dk), (bytes(len(ct)), dk), (other, other_dk)]


def built(target, cc="gcc", level="-O2", edit=None):
    export = exported(target)
    files = {name: text for name, text in export.files.items() if "/" not in name}
    if edit:
        changed = {name: re.sub(*edit, text) for name, text in files.items()}
        assert changed != files
        files = changed
    machine = Machine(Toolchain(target, cc, [level, *STRICT.split()]).build(files), strict=True)
    return Kem(machine, export, SETS[target])


def flipped(data, position, bit=1):
    return data[:position] + bytes([data[position] ^ bit]) + data[position + 1 :]


def with_coefficient(ek, index, value):
    number = int.from_bytes(ek, "little") & ~(0xFFF << 12 * index) | value << 12 * index
    return number.to_bytes(len(ek), "little")


def assert_right_and_discreet(kem):
    peer, draw, left = kem.peer, random.Random(2), []
    seed, m = draw.randbytes(64), draw.randbytes(32)
    ek, dk = peer.key_derive(seed)
    secret, ct = peer._encaps_internal(ek, m)
    assert kem.call("keygen", seed) == (0, ek, dk)
    assert kem.call("encaps", ek, m) == (0, ct, secret)
    for c, key in kem.decaps_cases():
        assert kem.call("decaps", c, key) == (0, peer.decaps(key, c))
        left.append(kem.left)
    assert all(each == left[0] for each in left), "a secret stays on the stack or in a register"
    assert kem.leak("decaps", kem.decaps_cases()) is None
    assert kem.leak("encaps", [(ek, m), (ek, bytes(32))]) is None
    # ρ comes from the seed, and steers these two. Encapsulation has traced them with ρ fixed.
    sampling = ("lab_k_add_sampled_product*", "lab_keccak_f")
    assert kem.leak("keygen", [(seed,), (bytes(64),)], sampling) is None


BUILDS = [
    *((core, cc, "-O2") for cc in ("gcc", "clang") for core in (*CORES, "rv32imc")),
    *(("cortex-m0plus", cc, "-Os") for cc in ("gcc", "clang")),
]


@slow
@pytest.mark.sample("cortex-m4")
@pytest.mark.parametrize(("core", "cc", "level"), BUILDS)
def test_it_builds_without_warnings_and_is_right_in_constant_time(core, cc, level):
    kem = built(core, cc, level)
    assert multiply_routine_callers(kem.machine.image) == []
    assert_right_and_discreet(kem)


@slow
@pytest.mark.parametrize(
    ("core", "old", "new", "kind"),
    [
        ("cortex-m4", r"result\[i\] = .*chosen.*", "result[i] = (chosen ? one : other)[i];", None),
        ("cortex-m0plus", r"one != end; one \+= 4", "one != end && !bits; one += 4", "branch"),
        (
            "cortex-m4",
            r"return \(lab_fraction\(x\) \+ .*",
            "return (((uint32_t)(x + 2 * 3329) << d) + 1664) / lab_operand(3329) % (1u << d);",
            "divide",
        ),
    ],
    ids=["select by pointer", "compare stops early", "compress divides"],
)
def test_a_planted_leak_is_caught(core, old, new, kind):
    kem = built(core, edit=(old, new))
    cases = kem.decaps_cases()
    assert all(kem.call("decaps", c, dk) == (0, kem.peer.decaps(dk, c)) for c, dk in cases)
    leak = kem.leak("decaps", cases)
    assert leak.kind in ([kind] if kind else ["address", "branch"])


@cache
def on_m4():
    return built("cortex-m4")


def test_the_modulus_check_is_exact_in_every_place():
    kem = on_m4()
    ek, m = kem.peer.key_derive(bytes(64))[0], bytes(32)
    for index in (0, 1, 255, 256, 256 * kem.k - 2, 256 * kem.k - 1):
        good = with_coefficient(ek, index, Q - 1)
        assert kem.call("encaps", good, m) == (0, *kem.peer._encaps_internal(good, m)[::-1])
        for value in (Q, 4095):
            status, *outputs = kem.call("encaps", with_coefficient(ek, index, value), m)
            assert status == BAD_KEY
            assert not any(b"".join(outputs))


def test_the_hash_check_covers_ek_and_its_hash():
    kem = on_m4()
    ct, dk = kem.decaps_cases()[0]
    for position in (384 * kem.k, len(dk) - 65, len(dk) - 64, len(dk) - 33):
        assert kem.call("decaps", ct, flipped(dk, position, 0x80)) == (BAD_KEY, bytes(32))


def test_a_change_in_any_part_of_a_ciphertext_is_rejected_implicitly():
    kem = on_m4()
    ct, dk = kem.decaps_cases()[0]
    secrets = {kem.call("decaps", ct, dk)}
    changes = [(0, 1), (318, 0x40), (320, 1), (638, 0x40), (640, 1), (767, 0x10)]
    for position, bit in changes:  # The lowest bits of coefficients, so that m stays the same.
        forged = flipped(ct, position, bit)
        secrets.add(found := kem.call("decaps", forged, dk))
        assert found == (0, kem.peer.decaps(dk, forged))
    assert len(secrets) == 1 + len(changes)


def test_making_keys_and_ciphertexts_leaves_no_secret_behind():
    def leavings(kem, byte):
        ek = kem.peer.key_derive(bytes(64))[0]
        kem.call("keygen", bytes([byte]) * 64)
        after_keygen = kem.left
        kem.call("encaps", ek, bytes([byte]) * 32)
        return after_keygen, kem.left

    assert leavings(on_m4(), 1) == leavings(on_m4(), 2)


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@slow
@pytest.mark.parametrize("flags", ["clang -O2", "gcc -O1 -fsanitize=address,undefined"])
def test_the_portable_export_passes_its_self_test_on_the_host(flags, tmp_path):
    exported("portable").save(tmp_path)
    sources = [*tmp_path.glob("*.c"), "selftest/selftest.c"]
    options = [*flags.split(), *STRICT.split(), "-fno-sanitize-recover=all"]
    run(*options, "-I.", *sources, "-o", "test", cwd=tmp_path)
    run("./test", cwd=tmp_path)


SWEEP = """
static int32_t modulo(int64_t x) { return (int32_t)((x % 3329 + 3329) % 3329); }
static int32_t centred(int64_t x) { return modulo(x + 1664) - 1664; }

int main(void)
{
    for (int32_t x = INT16_MIN; x <= INT16_MAX; x++) {
        if ($canonical(x) != (uint32_t)modulo(x))
            return 1;
        for (unsigned d = 1; d <= 11; d++)
            if ($compressed(x, d) != (((uint32_t)modulo(x) << d) + 1664) / 3329 % (1u << d))
                return 2;
    }
    for (int32_t x = -(1 << 29); x <= 1 << 29; x += 101)
        if ($residue($fraction(x)) != centred(x))
            return 3;
    /* The error grows with x, so every residue is tried at both ends of the range. */
    for (unsigned i = 0; i < 256; i++) {
        uint32_t factor = i < 128 ? $zetas[i] : $gammas[i - 128];
        int64_t w = $residue(factor);
        for (int32_t x = (1 << 20) - 3329; x <= 1 << 20; x++)
            if ($times(x, factor) != centred(x * w) || $times(-x, factor) != centred(-x * w))
                return 4;
    }
    return 0;
}
"""


def test_the_arithmetic_is_exact_over_its_stated_ranges(tmp_path):
    program = lab.plan("ML-KEM-512", "keygen", scheme=SCHEME).program
    library = next(x.kernel for x in program.calls if x.kernel.name == "ntt").twin.section.library
    linker = Linker(Dialect(targets.target("portable")))
    for name, text in linker.whole(linker.fragment(SWEEP, library)).items():
        (tmp_path / name).write_text(text)
    run("gcc", "-O2", *tmp_path.glob("*.c"), "-o", "sweep", cwd=tmp_path)
    run("./sweep", cwd=tmp_path)
