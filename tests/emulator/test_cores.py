"""What is particular to each core: its instructions, and how an ELF file names it."""

import itertools
import subprocess
from dataclasses import replace

import pytest
from support import need

need("arm-none-eabi-gcc", "riscv64-unknown-elf-gcc", modules=["unicorn", "capstone", "elftools"])

from emulator.programs import from_assembly, from_c  # noqa: E402
from emulator.replay import MESSAGES, pqclean_source  # noqa: E402

from allocator.errors import InputError  # noqa: E402
from dilithium_lab.engine.emulator import Fault, Image, Machine  # noqa: E402
from dilithium_lab.engine.targets import CORES, Target  # noqa: E402
from dilithium_lab.engine.toolchain import Toolchain, build  # noqa: E402
from dilithium_lab.measuring import measure  # noqa: E402

ARM = [name for name, core in CORES.items() if not core.riscv]
MAINLINE = {name for name in ARM if name not in ("cortex-m0plus", "cortex-m23")}
ARMV8 = {"cortex-m23", "cortex-m33", "cortex-m33+nodsp", "cortex-m55"}
DSP = {"cortex-m4", "cortex-m7", "cortex-m33", "cortex-m55"}
# The cores that have each instruction, after Arm's architecture manuals.
OWNERS = {
    "muls r1, r2": set(ARM),
    "cmp r0, r0; it ne; movne r1, #0": MAINLINE,
    "add.w r1, r1, #1000": MAINLINE,
    "umull r1, r2, r3, r3": MAINLINE,
    "beq.w 1f; 1:": MAINLINE,
    "b.w 1f; 1:": MAINLINE | ARMV8,
    "cbz r0, 1f; nop; 1:": MAINLINE | ARMV8,
    "movw r1, #999; udiv r1, r1, r1": MAINLINE | ARMV8,
    "lda r1, [r0]": ARMV8,
    "csel r1, r2, r3, eq": {"cortex-m55"},
    "mov r1, lr; dls lr, r1": {"cortex-m55"},
    "lsll r2, r3, #1": set(),
    "vadd.i32 q0, q0, q0": set(),
    "vdup.32 q3, r3": set(),
    "vldrw.u32 q0, [r0]": set(),
}
for _each in ("smmulr", "smlabb r1,", "uadd8", "sel", "pkhbt", "uxtab", "qadd", "umaal r12,"):
    OWNERS[f"{_each} r1, r2, r3"] = DSP


@pytest.fixture(scope="module")
def every_instruction():
    text = ".syntax unified\n.thumb\n.arch armv8.1-m.main\n.arch_extension mve\n"
    for n, body in enumerate(OWNERS):
        text += f".global f{n}\n.thumb_func\nf{n}: {body}; bx lr\n"
    return build({"all.s": text}, "cortex-m55")


@pytest.mark.parametrize("name", ARM)
def test_a_core_runs_its_own_instructions_and_no_others(every_instruction, name):
    machine = Machine(every_instruction, name)
    word = machine.output(16)
    for n, (body, owners) in enumerate(OWNERS.items()):
        if name in owners:
            machine.call(f"f{n}", word)
            continue
        with pytest.raises(Fault, match=r"no instruction|exception at `lda|\+nomve") as caught:
            machine.call(f"f{n}", word)
        assert ("nomve" in str(caught.value)) == (name == "cortex-m55"), body


def test_riscv_refuses_other_extensions():
    image = from_assembly(
        "rv32imc",
        atomic=".word 0x00b5202f; ret",
        floating=".word 0x00007053; ret",
        rotate=".word 0x60155513; ret",
        short="c.addi a0, 1; ret",
    )
    for name, cause in [("atomic", "amoadd"), ("floating", "fadd"), ("rotate", "0x60155513")]:
        with pytest.raises(Fault, match=f"no instruction .*{cause}"):
            Machine(image).call(name)
    assert Machine(image).call("short", 1).result == 2
    with pytest.raises(Fault, match="no compressed instruction"):
        Machine(image, Target("mine", "rv32im", riscv=True)).call("short")
    with pytest.raises(InputError, match="is for RISC-V, and cannot run on cortex-m4"):
        Machine(image, "cortex-m4")


@pytest.mark.parametrize("compiled", [True, False])
def test_selects_equal_their_it_blocks(compiled):
    conditions = [
        "eq",
        "ne",
        "hs",
        "lo",
        "mi",
        "pl",
        "vs",
        "vc",
        "hi",
        "ls",
        "ge",
        "lt",
        "gt",
        "le",
    ]
    others = {"csel": "mov r0, r3", "csinc": "add r0, r3, #1", "csinv": "mvn r0, r3"}
    others["csneg"] = "rsb r0, r3, #0"
    pairs = list(zip(conditions, itertools.cycle(others), strict=False))
    functions = {"zero": "cmp r0, r1; cset r0, lo; bx lr"}
    for c, name in pairs:
        functions[f"new_{c}"] = f"cmp r0, r1; {name} r0, r2, r3, {c}; bx lr"
        functions[f"old_{c}"] = f"cmp r0, r1; {others[name]}; it {c}; mov{c} r0, r2; bx lr"
    machine = Machine(from_assembly("cortex-m55", **functions), native=compiled)
    for a, b in itertools.product([0, 1, -1, 2**31], repeat=2):
        assert machine.call("zero", a, b).result == (a % 2**32 < b % 2**32)
        for c in conditions:
            new, old = (machine.call(f"{age}_{c}", a, b, 7, 100) for age in ("new", "old"))
            assert (new.result, new.instructions) == (old.result, 3)


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize("compiled", [True, False])
def test_low_overhead_loops_count_and_keep_the_flags(compiled, strict):
    loop = "1: add.w r1, r1, #3; le lr, 1b; 2: it eq; moveq r0, r1; pop {pc}"
    image = from_assembly(
        "cortex-m55",
        do=f"push {{lr}}; movs r1, #0; dls lr, r0; {loop}",
        when=f"push {{lr}}; movs r1, #0; wls lr, r0, 2f; {loop}",
        forever="1: cbz r0, 2f; subs r0, #1; le 1b; 2: bx lr",
        constant="ldr r0, 1f; bx lr; .balign 4; 1: .word 0xe001f040",
    )
    machine = Machine(image, native=compiled, strict=strict)
    for name, count in [("do", 1), ("do", 5), ("when", 0), ("when", 1), ("when", 5)]:
        run = machine.call(name, count)
        assert (run.result, run.instructions) == (3 * count, 6 + 2 * count)
    assert machine.call("forever", 4).instructions == 14
    assert machine.call("constant").result % 2**32 == 0xE001F040, "data is not taken for a dls"


@pytest.mark.parametrize(
    ("body", "instructions", "cycles"),
    [
        ("li a1, 10; 1: addi a1, a1, -1; bnez a1, 1b", 21, 21 + 9 * 2),
        ("lw a1, 0(a0); lw a2, 4(a0); add a3, a1, a1; mulh a3, a3, a2", 4, 4),
        ("lw a1, 0(a0); addi a1, a1, 1; lbu t0, 0(a0); sb t0, 1(a0)", 4, 6),
        (".rept 3000; addi a1, a1, 1; xor t0, t1, t2; .endr", 6000, 6000),
    ],
)
def test_riscv_counts_equal_those_worked_out_on_paper(body, instructions, cycles):
    machine = Machine(from_assembly("rv32imc", f=f"{body}; ret"))
    run = machine.call("f", machine.output(16))
    assert (run.instructions, run.cycles) == (instructions + 1, cycles + 3)


@pytest.mark.parametrize("compiled", [True, False])
def test_riscv_stack_and_faults(compiled):
    image = from_assembly(
        "rv32imc",
        constant="addi sp, sp, -16; addi sp, sp, -496; addi sp, sp, -2000; addi sp, sp, 2000; "
        "addi sp, sp, 512; ret",
        register="sub sp, sp, a0; addi sp, sp, -16; addi sp, sp, 16; add sp, sp, a0; ret",
        moved="mv t0, sp; sub t1, t0, a0; mv sp, t1; mv sp, t0; ret",
        tenth="lw a0, 4(sp); ret",
        poke="sb a1, 5(a0); ret",
        stuck="j .",
        clobber="li s11, 0; ret",
        trap="nop; ebreak",
    )
    machine = Machine(image, native=compiled)
    expected = {"constant": 2512, "register": 1040, "moved": 1024}
    assert {name: machine.call(name, 1024).stack_bytes for name in expected} == expected
    assert machine.call("tenth", *range(10)).result == 9
    for function, argument, cause in [
        ("poke", machine.output(5, name="out"), "write to byte 5 of the 5-byte buffer out"),
        ("poke", None, "write to 0x00000005, in poke"),
        ("stuck", 0, "endless loop at stuck"),
        ("clobber", 0, "returned with s11 changed"),
        ("trap", 0, "exception .*in trap"),
    ]:
        with pytest.raises(Fault, match=f"^{function} failed on rv32imc: .*{cause}"):
            machine.call(function, argument)


@pytest.mark.parametrize("name", CORES)
def test_unaligned_access_is_refused_where_the_core_would(name):
    image = from_c("int f(const int *p) { return *p; }", name)
    for options in ({"strict": True}, {"trap_unaligned": True}):
        machine = Machine(image, **options)
        assert machine.call("f", machine.input(b"\7\0\0\0")).result == 7
        odd = machine.input(b"\7\0\0\0", misalign=2)
        if name in MAINLINE and "strict" in options:
            assert machine.call("f", odd).result == 7
        else:
            with pytest.raises(Fault, match=r"unaligned `l.* in f"):
                machine.call("f", odd)


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("name", CORES)
def test_an_image_names_its_core(name, cc):
    need("clang")
    # Without floating point, nothing in GCC's attributes tells a Cortex-M7 from an M4.
    flags = ["-mfloat-abi=hard"] * (name == "cortex-m7")
    image = Toolchain(name, cc, flags).build({"a.c": "double f(double x) { return x * x; }"})
    assert Image(image.elf).core == name
    assert Machine(image.elf).call("f").instructions > 0


def test_a_core_of_ones_own_needs_only_its_features():
    source = {"a.c": "int f(int n) { return 1000 / n; }"}
    for name in ("cortex-m33", "cortex-m23", "rv32imc"):
        mine = replace(CORES[name], name="mine", caveat="")
        machine = Machine(build(source, mine))
        assert machine.core == mine and "Cycles" in mine.stand_in
        assert machine.call("f", 8) == Machine(build(source, name)).call("f", 8)


def test_a_pqclean_file_for_riscv_is_measured(tmp_path):
    (tmp_path / "a.c").write_text(pqclean_source("ML-DSA-44", "PQCLEAN_MLDSA44_CLEAN_"))
    (tmp_path / "b.c").write_text("int randombytes(void) { return 0; } int main(void) {}")
    link = ["-Wl,--no-gc-sections", "a.c", "b.c", "-o", "a.elf"]
    subprocess.run([*Toolchain("rv32imc").command, *link], cwd=tmp_path, check=True)
    result = measure(tmp_path / "a.elf", messages=MESSAGES)
    assert result.target == "rv32imc"
    assert [cost.heap_bytes for cost in result.operations] == [250, 0, 0]
