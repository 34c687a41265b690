from dataclasses import replace

import pytest
from support import need

COMPILERS = ["gcc", "clang", "clang-19"]
need("arm-none-eabi-gcc", "riscv64-unknown-elf-gcc", *COMPILERS[1:], modules=["unicorn"])

from allocator.errors import InputError  # noqa: E402
from dilithium_lab.engine import compilers  # noqa: E402
from dilithium_lab.engine.emulator import Machine  # noqa: E402
from dilithium_lab.engine.targets import CORES, core  # noqa: E402
from dilithium_lab.engine.toolchain import Toolchain  # noqa: E402

# Two files that need each other, the C library and libgcc, with loops and selects for the M55.
SOURCES = {
    "a.c": """#include <stdint.h>
#include <string.h>
uint64_t mix(const uint8_t *p, unsigned n);
int f(const uint8_t *p, unsigned n) {
    uint8_t copy[40];
    memcpy(copy, p, n);
    return (int)(mix(copy, n) % (n + 1000));
}""",
    "b.c": """#include <stdint.h>
uint64_t mix(const uint8_t *p, unsigned n) {
    uint64_t sum = 1;
    while (n--) sum = (sum << (*p & 7)) + (*p > 9 ? *p : -(uint64_t)*p), p++;
    return sum;
}""",
}
LEVELS = ["-O0", "-O1", "-O2", "-O3", "-Os", "-Oz", "-O2 -flto", "-Oz -flto"]


def assert_computes(toolchain):
    data, total = bytes(range(37)), 1
    for byte in data:
        total = ((total << (byte & 7)) + (byte if byte > 9 else -byte)) % 2**64
    machine = Machine(toolchain.build(SOURCES, keep=["f"]), strict=True)
    assert machine.call("f", machine.input(data), len(data)).result == total % 1037


@pytest.mark.parametrize("cc", COMPILERS)
@pytest.mark.parametrize("name", ["cortex-m55", "rv32imc"])
def test_each_compiler_links_a_program_that_runs(name, cc):
    assert_computes(Toolchain(name, cc, "-Oz -flto"))


@pytest.mark.slow
@pytest.mark.parametrize("cc", COMPILERS)
@pytest.mark.parametrize("name", CORES)
def test_each_core_runs_what_each_compiler_makes(name, cc):
    for level in LEVELS if name in ("cortex-m55", "cortex-m23", "rv32imc") else ["-O2"]:
        assert_computes(Toolchain(name, cc, level))


@pytest.mark.parametrize("name", CORES)
def test_the_table_says_what_the_compiler_says(name):
    assert Toolchain(name).effective == Toolchain(name).core == CORES[name]


@pytest.mark.parametrize("cc", ["gcc", "clang-19"])
@pytest.mark.parametrize(
    ("name", "flags", "becomes", "changes"),
    [
        ("cortex-m33", "-mcpu=cortex-m33+nodsp", "cortex-m33+nodsp", {}),
        ("cortex-m4", "-mcpu=cortex-m0plus", "cortex-m0plus", {}),
        ("cortex-m4", "-mcpu=cortex-m7", "cortex-m7", {}),
        ("cortex-m3", "-mno-unaligned-access", "cortex-m3", {"unaligned_access": False}),
        ("cortex-m4", "-ffixed-r9 -mpure-code", "cortex-m4", {"fixed_r9": True, "pure_code": True}),
        ("cortex-m4", "-mfloat-abi=hard", "cortex-m4", {"fpu": True, "hard_float": True}),
    ],
)
def test_flags_change_the_features(cc, name, flags, becomes, changes):
    effective = Toolchain(name, cc, flags).effective
    assert effective == replace(CORES[becomes], **changes)
    assert Toolchain(effective, cc).effective == effective, "a target asks for its own features"
    assert effective.interrupt_frame_bytes == (108 if "fpu" in changes else 36)


def test_portable_stays_portable_on_any_core():
    for flags, name in [("", "cortex-m4"), ("-mcpu=cortex-m23",) * 2, ("-march=rv32imc",) * 2]:
        toolchain = Toolchain("portable", cflags=flags)
        assert toolchain.effective.cpu is None
        assert toolchain.core == core(name.split("=")[-1])


def test_gcc_finds_libraries_for_any_spelling_of_march():
    assert_computes(Toolchain("rv32imc", cflags="-march=rv32imc_zbkc"))


def test_a_toolchain_is_a_value_with_a_key(monkeypatch):
    small = Toolchain("Cortex-M4", "gcc", "-Os  '-DA=b c'")
    assert {small} == {Toolchain(cflags=["-Os", "-DA=b c"])}
    others = [Toolchain(), Toolchain("portable"), Toolchain(cc="clang"), Toolchain(cc="clang-19")]
    assert len({each.key for each in [small, *others]}) == 5
    assert Toolchain().key == Toolchain(cflags="-O2").key
    assert others[3].version.startswith("clang 19.")
    monkeypatch.setenv("PATH", "")
    assert [each.is_default for each in [small, *others]] == [False, True, True, False, False]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("cortex-m4", "clang-99"), "clang-99 is not installed; .*apt install clang-99"),
        (("cortex-m4", "/no/such/cc"), "there is no compiler '/no/such/cc'"),
        (("cortex-m4", "true"), "did not act as a GCC or a clang"),
        (("cortex-m4", None, "-mfoo"), "refuses its flags: .*-mfoo"),
        (("rv32imc", "clang", "-mfoo"), "refuses its flags: .*-mfoo"),
        (("rv32imc", "arm-none-eabi-gcc"), "builds for arm-none-eabi, not for rv32imc; name its"),
        (("cortex-m4", None, "-Os -c"), "leave -c out of the flags"),
        (("cortex-m4", None, "@no-such-file"), "there is no file 'no-such-file'"),
        (("cortex-m4", None, "-mcpu=cortex-a7"), "not build for a little-endian Cortex-M"),
        (("rv32imc", None, "-march=rv32i"), "begins with rv32im"),
        (("cortex-m4", None, "-DA='b"), "no closing quotation"),
        (("cortex-m4", None, "-Wl,--foo"), "unrecognized option '--foo'"),
    ],
)
def test_a_wrong_compiler_or_flag_gives_one_line(arguments, cause):
    with pytest.raises(InputError, match=f"{cause}[^\n]*$") as caught:
        Toolchain(*arguments).build({"a.c": "int f;"})
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "flag"),
    [("cortex-m4", "-ffixed-r10"), ("cortex-m0plus", "-ffixed-fp"), ("rv32imc", "-ffixed-s11")],
)
def test_a_reserved_register_that_the_assembly_takes_is_refused(name, flag):
    with pytest.raises(InputError, match=f"that {flag} reserves; .* portable"):
        _ = Toolchain(name, cflags=flag).effective
    assert Toolchain("portable", cflags=[*CORES[name].flags, flag]).effective.cpu is None
    assert Toolchain(name, cflags="-ffixed-gp" if CORES[name].riscv else "-ffixed-d8").effective


def test_a_file_of_flags_counts_as_its_flags_and_nothing_is_left_behind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flags").write_text("-ffixed-r9\n-MMD -include mine.h")
    keys = set()
    for text in ("#define MINE 1", "#define MINE 2"):
        (tmp_path / "mine.h").write_text(text)
        compilers.macros.cache_clear()
        keys.add(Toolchain(cflags="@flags").key)
    assert len(keys) == 2 and Toolchain(cflags="@flags").effective.fixed_r9
    assert sorted(each.name for each in tmp_path.iterdir()) == ["flags", "mine.h"]
    (tmp_path / "flags").write_text("@flags")
    with pytest.raises(InputError, match="without end"):
        Toolchain(cflags="@flags")


@pytest.mark.parametrize(("name", "cc"), [("cortex-m4", "gcc"), ("rv32imc", "clang")])
def test_the_stack_protector_needs_no_operating_system(name, cc):
    assert_computes(Toolchain(name, cc, "-Os -flto -fstack-protector-all"))


def test_position_independent_code_finds_its_data_by_r9():
    source = {"a.c": "int x = 41;\nint f(void) { return x + 1; }"}
    image = Toolchain(cflags="-fPIC -msingle-pic-base -mpic-register=r9").build(source)
    assert Machine(image).call("f").result == 42


def test_flags_meet_no_shell_and_paths_are_the_users(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc" / "mine.h").write_text("#define MINE 100")
    source = {"a.c": '#include "mine.h"\nint f(void) { return MINE + sizeof TEXT; }'}
    image = Toolchain(cflags="""-Iinc '-DTEXT="$(echo);*"'""").build(source)
    assert Machine(image).call("f").result == 100 + len("$(echo);*") + 1
