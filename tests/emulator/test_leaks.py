import pytest
from support import need

need("arm-none-eabi-gcc", modules=["unicorn", "capstone", "elftools"])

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
from dilithium_lab.engine.targets import COSTED_CORES as CORES  # noqa: E402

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


def test_a_secret_may_not_meet_the_long_multiply_of_the_m3():
    m3, m4 = (Machine(from_c(PLANTED, name), strict=True) for name in ("cortex-m3", "cortex-m4"))
    assert find_leak(m3, "product", CASES)[:2] == ("long multiply", "product")
    assert find_leak(m4, "product", CASES) is None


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
