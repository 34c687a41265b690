from dataclasses import replace

import pytest
from support import need

need("arm-none-eabi-gcc", "riscv64-unknown-elf-gcc", modules=["unicorn", "capstone", "elftools"])

from emulator.programs import from_assembly, from_c  # noqa: E402
from unicorn import UC_HOOK_MEM_READ, UC_HOOK_MEM_WRITE  # noqa: E402
from unicorn.arm_const import UC_ARM_REG_PC  # noqa: E402

from dilithium_lab.engine.emulator import (  # noqa: E402
    Image,
    Machine,
    find_leak,
    multiply_routine_callers,
)
from dilithium_lab.engine.emulator.records import ADDRESS  # noqa: E402
from dilithium_lab.engine.targets import CORES  # noqa: E402

PLANTED = """
static const uint8_t table[256] = {1, 2, 3};
volatile uint32_t sink;
APART void nothing(void) { sink = 1; }
APART uint32_t clean(const uint32_t *s) { return (s[0] * s[1]) ^ (s[0] >> 31) ^ table[sink & 1]; }
APART void branch(const uint32_t *s) { if (s[0] & 1) { nothing(); nothing(); } }
APART uint32_t load(const uint32_t *s) { return table[s[0] & 255]; }
APART void store(uint32_t *s) { s[s[0] & 1] = 0; }
APART uint32_t divide(const uint32_t *s) { return s[0] / s[1]; }
APART uint32_t public_divide(const uint32_t *s) { return s[0] ^ (77777 / s[1]); }
APART uint64_t wide_divide(const uint32_t *s) { return ((uint64_t)s[0] << 32) % s[1]; }
APART uint64_t product(const uint32_t *s) { return (uint64_t)s[0] * s[1]; }
uint32_t outer(const uint32_t *s) { return clean(s) + load(s); }
"""
# The first word is secret, and the second public.
CASES = [[secret.to_bytes(4, "little") + b"\7\0\0\0"] for secret in (1000, 1000, 1001)]


@pytest.fixture(scope="module", params=CORES)
def machine(request):
    return Machine(from_c(PLANTED, request.param), strict=True)


@pytest.mark.parametrize("function", ["clean", "public_divide"])
def test_sound_code_passes(machine, function):
    assert find_leak(machine, function, CASES) is None


@pytest.mark.parametrize(
    ("function", "kind"), [("branch", "branch"), ("load", "address"), ("store", "address")]
)
def test_a_planted_leak_is_found_and_placed(machine, function, kind):
    leak = find_leak(machine, function, CASES)
    assert (leak.kind, leak.function) == (kind, function)
    assert f"{function}+0x" in str(leak) and f"{leak.address:#010x}" in str(leak)


@pytest.mark.parametrize("function", ["divide", "wide_divide"])
def test_a_secret_may_not_meet_a_divide(machine, function):
    assert find_leak(machine, function, CASES).kind == "divide"


@pytest.mark.parametrize("name", ["umull", "smull", "umlal", "smlal"])
def test_every_operand_of_a_long_multiply_is_compared(name):
    machine = Machine(from_assembly("cortex-m3", f=f"{name} r0, r1, r2, r3; bx lr"), strict=True)
    for register in range(4):
        leak = find_leak(machine, "f", [[0] * 4, [n == register for n in range(4)]])
        assert bool(leak) == (register >= 2 or name.endswith("lal"))


def test_an_access_under_a_secret_condition_is_a_leak():
    image = from_assembly(f="cmp r1, #0; it ne; ldrne r0, [r0]; bx lr")
    machine = Machine(image, strict=True)
    for order in ((0, 1), (1, 0)):
        assert "ldr" in str(find_leak(machine, "f", [[bytes(4), bit] for bit in order]))


def test_the_m0plus_may_not_call_the_64_bit_multiply():
    assert multiply_routine_callers(Image(from_c(PLANTED, "cortex-m0plus").elf))[0] == "product"
    narrow = from_c("uint32_t f(uint32_t a) { return a * a; }", "cortex-m0plus")
    assert multiply_routine_callers(Image(narrow.elf)) == []


def test_only_the_named_functions_are_ignored(machine):
    assert find_leak(machine, "outer", CASES, ignore=["outer", "clean"]).function == "load"
    assert find_leak(machine, "outer", CASES, ignore=["lo*"]) is None


def test_one_case_is_no_check(machine):
    with pytest.raises(ValueError, match="at least two"):
        find_leak(machine, "load", CASES[:1])


def test_traced_addresses_are_those_that_the_emulator_accesses():
    forms = [
        "ldrb r2, [r0, #33]",
        "ldrsh r2, [r0, #-2]",
        "str r2, [r0, r1, lsl #2]",
        "ldr r2, [r0], #12",
        "strh r2, [r0, #-4]!",
        "ldrd r2, r3, [r0, #16]",
        "stmdb r0!, {r1, r2, r3}",
        "ldm r0, {r2, r3}",
        "vstr s0, [r0, #8]",
        "push {r4, r5}",
        "ldr r2, [sp, #4]",
        "pop {r4, r5}",
    ]
    machine = Machine(from_assembly(f="; ".join([*forms, "bx lr"])), strict=True)
    first = {}

    def on_access(uc, kind, address, *_):
        first.setdefault(uc.reg_read(UC_ARM_REG_PC), address)

    machine.unicorn.hook_add(UC_HOOK_MEM_READ | UC_HOOK_MEM_WRITE, on_access)
    trace = machine.call("f", machine.output(128).address + 32, 3, trace=True).trace
    assert len(first) == len(forms)
    assert {at: value for kind, at, value in trace.tolist() if kind == ADDRESS} == first


@pytest.mark.parametrize("compiled", [True, False])
def test_an_it_block_near_the_end_of_a_page_is_no_leak(compiled):
    """Unicorn ends a block at every multiple of 1 KiB, and is silent on what an IT skips."""
    select = "cmp r0, #0; ite ne; movne r0, #1; moveq r0, #2; adds r0, #1; bx lr"
    functions = {
        f"f{n}": f"b 1f; .balign 1024; .space {1024 - 2 * n}; 1: {select}" for n in range(1, 7)
    }
    machine = Machine(from_assembly(**functions), strict=True, native=compiled)
    for name in functions:
        assert find_leak(machine, name, [[0], [1]]) is None
        assert [machine.call(name, bit).instructions for bit in (0, 1)] == [7, 7]


def test_a_branch_at_the_end_of_a_page_is_still_a_leak():
    body = "b 1f; .balign 1024; .space 1018; 1: cmp r0, #0; it ne; bxne lr; bx lr"
    leak = find_leak(Machine(from_assembly(f=body), strict=True), "f", [[0], [1]])
    assert (leak.kind, leak.address % 1024) == ("branch", 1022)


@pytest.mark.parametrize("name", CORES)
def test_a_long_multiply_is_a_leak_just_where_its_time_varies(name):
    image = from_c(PLANTED, name)
    leak = find_leak(Machine(image, strict=True), "product", CASES)
    assert (leak is None) == CORES[name].constant_time_long_multiply
    slow = replace(CORES[name], name="mine", constant_time_long_multiply=False)
    assert find_leak(Machine(image, slow, strict=True), "product", CASES).kind == "long multiply"


@pytest.mark.parametrize("name", ["div", "divu", "rem", "remu"])
def test_every_operand_of_a_riscv_divide_is_compared(name):
    body = f"mv t6, a1; {name} a0, t6, a2; ret"
    machine = Machine(from_assembly("rv32imc", f=body), strict=True)
    leaks = [find_leak(machine, "f", [[1] * 3, [1 + (n == r) for n in range(3)]]) for r in range(3)]
    assert [leak and leak.kind for leak in leaks] == [None, "divide", "divide"]


def test_a_secret_count_of_a_low_overhead_loop_is_a_leak():
    image = from_assembly("cortex-m55", f="push {lr}; dls lr, r0; 1: nop; le lr, 1b; pop {pc}")
    assert "the branch `le`" in str(find_leak(Machine(image, strict=True), "f", [[2], [3]]))
