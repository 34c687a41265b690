import re
import subprocess

import pytest
from support import need

need(
    "arm-none-eabi-gcc",
    "riscv64-unknown-elf-gcc",
    "cc",
    modules=["unicorn", "capstone", "elftools"],
)

from emulator.programs import from_assembly, from_c  # noqa: E402

from allocator.errors import InputError  # noqa: E402
from dilithium_lab.engine import toolchain  # noqa: E402
from dilithium_lab.engine.emulator import Fault, Machine, native  # noqa: E402
from dilithium_lab.engine.targets import (  # noqa: E402
    CORES,
    core,
    target,
)

WORK = """
APART uint32_t leaf(uint32_t *a, int n) {
    volatile uint8_t room[1500];
    room[n] = 1;
    uint32_t sum = room[n];
    for (int i = 0; i < n; i++) sum += a[i] & 1 ? a[i] / (i + 1) : (uint64_t)a[i] * sum >> 32;
    return a[n] = sum;
}
APART uint32_t tail(uint32_t *a, int n) { return leaf(a, n + 1); }
APART int depth(int n) { volatile int kept = n; return n ? depth(n - 1) + kept : 0; }
int work(uint32_t *a, int b, int c, int d, int e, int f, int g) {
    for (int i = 0; i < 3; i++) tail(a, 4 * i);
    return depth(3) + b + c + d + e + f - g;
}
"""


def run_work(image, **options):
    machine = Machine(image, **options)
    assert machine.native == options.get("native", True)
    buffer = machine.output(bytes(range(3, 195, 3)))
    watch = ["leaf", "tai?", "depth"]
    return machine.call("work", buffer, 1, 2, 3, 4, 5, 99, watch=watch, trace=machine.strict)


def test_targets_are_found_however_they_are_spelled():
    assert target("Cortex_M0+").name == "cortex-m0plus"
    assert core("portable") == target() == target("cortex-m4")
    with pytest.raises(InputError, match="choose from cortex-m4, cortex-m3"):
        target("cortex-m9")


def test_builds_report_their_flags_and_repeat_exactly():
    source = {"a.c": "int f(void) { return 1; } int g(void) { return 2; }"}
    plain = toolchain.build(source)
    assert plain == toolchain.build(source)
    assert plain.flags == ("-mcpu=cortex-m4", "-mthumb", "-O2")
    assert re.fullmatch(r"arm-none-eabi-gcc [\d.]+", plain.compiler)
    small = toolchain.build(source, "cortex-m3", flags=["-Os", "-flto"], keep=["f"])
    assert small.flags == ("-mcpu=cortex-m3", "-mthumb", "-Os", "-flto")
    assert Machine(small).call("f").result == 1
    with pytest.raises(InputError, match="no symbol 'g'"):
        Machine(small).call("g")


@pytest.mark.parametrize(
    ("source", "cause"),
    [("int f(void) { return x; }", "a.c:1:.*undeclared"), ("int g(); int f() {return g();}", "`g")],
)
def test_a_failed_build_gives_its_first_error(source, cause):
    with pytest.raises(InputError, match=cause) as caught:
        toolchain.build({"a.c": source})
    assert "\n" not in str(caught.value)


def test_missing_tools_give_their_install_lines(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="apt install gcc-arm-none-eabi libnewlib-arm-none-eabi"):
        toolchain.build({"a.c": ""})
    monkeypatch.setattr("importlib.util.find_spec", lambda name: name != "unicorn")
    with pytest.raises(InputError, match=r'needs unicorn; .*pip install "\.\[emulator\]"'):
        toolchain.require_emulator()


@pytest.mark.parametrize(
    ("name", "body", "instructions", "cycles"),
    [
        ("cortex-m4", "movs r1, #10; 1: subs r1, #1; bne 1b", 21, 21 + 9 * 2),
        ("cortex-m0plus", "movs r1, #10; 1: subs r1, #1; bne 1b", 21, 21 + 9),
        ("cortex-m4", "cmp r0, r0; itte ne; movne r1, #1; movne r2, #1; moveq r3, #1", 5, 5),
        ("cortex-m4", "ldr r1, [r0]; ldr r2, [r0, #4]; ldrb r3, [r0]", 3, 4),
        ("cortex-m4", "ldr r1, [r0]; ldr r2, [r0, r1]", 2, 4),
        ("cortex-m4", "movs r1, #0; str r1, [r0]; str r1, [r0, r1]", 3, 4),
        ("cortex-m4", "ldrd r2, r3, [r0]; stm r0, {r1-r3}; push {r4, r5}; pop {r4, r5}", 4, 13),
        ("cortex-m4", "vldr s0, [r0]; vmov r1, s0; vstr s0, [r0]", 3, 5),
        ("cortex-m4", "mla r1, r2, r3, r1; umull r1, r2, r3, r3; smlal r1, r2, r3, r3", 3, 3),
        ("cortex-m3", "mla r1, r2, r3, r1; umull r1, r2, r3, r3; smlal r1, r2, r3, r3", 3, 14),
        ("cortex-m0plus", "ldr r1, [r0]; str r1, [r0]; ldm r0!, {r1-r3}", 3, 8),
        ("cortex-m0plus", "mov r3, lr; bl g; mov lr, r3", 4, 1 + 3 + 2 + 1),
        ("cortex-m4", ".rept 3000; adds r1, #1; .endr", 3000, 3000),
    ],
)
def test_counts_equal_those_worked_out_on_paper(name, body, instructions, cycles):
    machine = Machine(from_assembly(name, g="bx lr", f=f"{body}; bx lr"))
    run = machine.call("f", machine.output(bytes(16)))
    leaving = 2 if name == "cortex-m0plus" else 3
    assert (run.instructions, run.cycles) == (instructions + 1, cycles + leaving)


@pytest.mark.parametrize("compiled", [True, False])
def test_a_strict_machine_charges_for_unaligned_accesses(compiled):
    more = {"ldr": [0, 2, 1, 2], "str": [0, 2, 1, 2], "ldrh": [0, 1, 0, 1], "strb": [0, 0, 0, 0]}
    image = from_assembly("cortex-m4", **{f"f_{x}": f"{x} r1, [r0]; bx lr" for x in more})
    machine = Machine(image, strict=True, native=compiled)
    buffers = [machine.output(8, misalign=skew) for skew in range(4)]
    for name, wanted in more.items():
        cycles = [machine.call(f"f_{name}", buffer).cycles for buffer in buffers]
        assert [each - cycles[0] for each in cycles] == wanted


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("strict", [True, False])
def test_stack_counts_what_is_reserved_and_never_written(compiled, strict):
    image = from_assembly(
        none="bx lr",
        constant="sub sp, #400; add sp, #400; bx lr",
        wide="subw sp, sp, #2052; str r0, [sp, #-8]!; ldr r0, [sp], #8; addw sp, sp, #2052; bx lr",
        register="negs r1, r0; add sp, r1; push {r4, r5}; pop {r4, r5}; add sp, r0; bx lr",
        subtracted="mov r1, sp; sub sp, sp, r0; mov sp, r1; bx lr",
        moved="mov r1, sp; subs r2, r1, r0; mov sp, r2; mov sp, r1; bx lr",
        floats="vpush {d8, d9}; vpop {d8, d9}; bx lr",
        hidden="str r0, [sp, #-64]; bx lr",
    )
    machine = Machine(image, native=compiled, strict=strict)
    expected = {"none": 0, "constant": 400, "wide": 2060, "register": 1008, "subtracted": 1000}
    expected |= {"moved": 1000, "floats": 16, "hidden": 64}
    assert {name: machine.call(name, 1000).stack_bytes for name in expected} == expected


@pytest.mark.parametrize("name", CORES)
def test_stack_equals_the_compilers_own_figure(name, tmp_path):
    source = tmp_path / "a.c"
    source.write_text("int f(int n) { volatile char a[5000]; a[4999] = n; return a[4999]; }")
    image = toolchain.build([source], name)
    command = [*toolchain.Toolchain(name).command, "-fstack-usage", "-c", "a.c"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert Machine(image).call("f", 1).stack_bytes == int(
        (tmp_path / "a.su").read_text().split()[1]
    )


@pytest.mark.parametrize("name", CORES)
def test_hooks_in_c_and_in_python_agree(name):
    image = from_c(WORK, name)
    fast, plain = (run_work(image, strict=True, native=each) for each in (True, False))
    assert fast == plain == run_work(image) == run_work(image, native=False)
    assert fast.trace.tolist() == plain.trace.tolist()
    assert fast.result == 6 + 15 - 99


@pytest.mark.parametrize("name", CORES)
def test_watched_calls_cost_what_they_cost_alone(name):
    run = run_work(from_c(WORK, name))
    assert [call.function for call in run.calls] == ["leaf", "tail"] * 3 + ["depth"] * 4
    machine = Machine(from_c(WORK, name))
    for call, alone in [
        (run.calls[1], machine.call("tail", machine.output(bytes(range(3, 195, 3))), 0)),
        (run.calls[-1], machine.call("depth", 3)),
        (run.calls[-2], machine.call("depth", 2)),
    ]:
        assert (call.instructions, call.cycles) == (alone.instructions, alone.cycles)
        assert call.stack_bytes == alone.stack_bytes
    assert max(call.depth_bytes + call.stack_bytes for call in run.calls) == run.stack_bytes
    watched = sum(call.own_instructions for call in run.calls)
    assert watched + run.profile["work"].instructions == run.instructions
    assert sum(cost.cycles for cost in run.profile.values()) == run.cycles


def test_a_loop_at_a_functions_start_is_one_call():
    machine = Machine(from_assembly(f="1: subs r0, #1; bne 1b; bx lr"))
    assert [call.instructions for call in machine.call("f", 5, watch=["f"]).calls] == [11]


def test_no_host_compiler_means_no_library(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert native.library.__wrapped__()
    monkeypatch.setenv("PATH", "")
    assert native.library.__wrapped__(), "the cache serves"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
    assert native.library.__wrapped__() is None


@pytest.fixture(scope="module")
def faulty():
    return from_assembly(
        poke="strb r2, [r0, r1]; bx lr",
        peek="ldrb r0, [r0, r1]; bx lr",
        word="ldr r0, [r0]; bx lr",
        pair="ldrd r2, r3, [r0]; bx lr",
        store_pair="strd r2, r3, [r0]; bx lr",
        several="ldm r0!, {r1, r2}; bx lr",
        stuck="b .",
        spin="1: adds r0, #1; b 1b",
        jump="bx r0",
        trap="nop; udf #0",
        clobber="movs r7, #0; bx lr",
        recurse="push {lr}; sub sp, #504; bl recurse",
        skip="cmp r0, r0; it ne; movne r0, #0; bx lr",
        wide="add.w r0, r0, #1000; bx lr",
        dsp="smlabb r0, r0, r0, r0; bx lr",
    )


@pytest.mark.parametrize("compiled", [True, False])
def test_faults_name_their_function_in_one_line(faulty, compiled):
    machine = Machine(faulty, native=compiled)
    out, key = machine.output(5, misalign=1, name="out"), machine.input(b"abc", name="key")
    for function, arguments, cause in [
        ("poke", (out, 5, 0), "write to byte 5 of the 5-byte buffer out"),
        ("poke", (out, -1, 0), "write to byte -1 of the 5-byte buffer out"),
        ("poke", (out, 9000, 0), "write to byte 9000 of .* in poke"),
        ("poke", (key, 0, 0), "write to byte 0 of the 3-byte read-only buffer key, in poke"),
        ("peek", (None, 4), "read of 0x00000004, in peek"),
        ("stuck", (), "endless loop at stuck"),
        ("spin", (), "still running after .* in spin"),
        ("jump", (0x1001,), "jump to 0x00001000, in jump"),
        ("trap", (), "exception at `udf #0`, in trap"),
        ("clobber", (), "returned with r7 changed"),
        ("recurse", (), "past the end of the 1 MiB stack, in recurse"),
    ]:
        with pytest.raises(Fault, match=f"^{function} failed on cortex-m4: .*{cause}[^\n]*$"):
            machine.call(function, *arguments, limit=10_000)
        assert machine.call("peek", key, 2).result == ord("c")


@pytest.mark.parametrize("compiled", [True, False])
def test_strict_mode_refuses_what_a_real_core_would(faulty, compiled):
    machine = Machine(faulty, strict=True, native=compiled)
    even, odd = machine.output(bytes(8)), machine.output(bytes(8), misalign=2)
    assert machine.call("word", odd).result == 0
    for function in ("pair", "store_pair", "several"):
        machine.call(function, even)
        with pytest.raises(Fault, match=f"unaligned .* in {function}"):
            machine.call(function, odd)
    for function, arguments in [
        ("peek", (odd, 8)),
        ("peek", (odd, -1)),
        ("word", (odd.address + 5,)),
    ]:
        with pytest.raises(Fault, match=f"of the 8-byte buffer output leaves it, in {function}"):
            machine.call(function, *arguments)


@pytest.mark.parametrize("strict", [True, False])
def test_smaller_cores_refuse_what_they_lack(faulty, strict):
    m0 = Machine(faulty, "cortex-m0plus", strict=strict)
    for function, cause in [("skip", "no instruction `it ne`"), ("wide", "no instruction `add")]:
        with pytest.raises(Fault, match=cause):
            m0.call(function)
    with pytest.raises(Fault, match="in word"):
        m0.call("word", m0.input(bytes(4), misalign=1))
    with pytest.raises(Fault, match="smlabb"):
        Machine(faulty, "cortex-m3", strict=strict).call("dsp")


def test_buffers_return_to_the_same_addresses(faulty):
    machine = Machine(faulty)
    addresses = set()
    for value in range(250):
        with machine.scope():
            buffer = machine.output(2, misalign=3)
            machine.call("poke", buffer, 1, value)
            assert buffer.read() == bytes([0xA5, value])
            addresses.add(buffer.address)
    assert [address % 8 for address in addresses] == [3]


@pytest.mark.parametrize(
    ("name", "native"), [("cortex-m0plus", True), ("cortex-m4", False), ("rv32imc", True)]
)
def test_a_callback_is_answered_in_python_and_costs_nothing(name, native):
    source = "int twice(int (*f)(int), int x) { return f(f(x)) + 1; }"
    machine, seen = Machine(from_c(source, name), strict=True, native=native), []

    def times(factor):
        def callback(x, *_):
            seen.append((machine.instructions_so_far, machine.depth_bytes))
            return factor * x

        return callback

    for factor in (2, 3):
        with machine.scope():
            run = machine.call("twice", machine.callback(times(factor)), 5)
        assert run.result == 5 * factor**2 + 1
    assert 0 < seen[0][0] < seen[1][0] < run.instructions == run.profile["twice"].instructions
    assert {depth for _, depth in seen} == {run.stack_bytes}
