"""An export as its users meet it: files, warnings, symbols, linking, CMake and the self-test."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from export.callers import Emulated, Host, built_files, edited, run
from export.harness import CORES, ML_DSA, Exported, assert_matches_spec
from export.variants import CUSTOM, VARIANTS, side_by_side
from support import EVERY_BUILD, need

import dilithium_lab as lab
from dilithium_lab.engine import Export

slow = pytest.mark.slow
ARM = "arm-none-eabi-gcc"
STRICT = "-std=c99 -Wall -Wextra -Werror -pedantic -Wconversion -Wshadow -Wstrict-prototypes -Wvla"
COMPILERS = [("gcc", "portable"), ("clang", "portable"), *((ARM, core) for core in CORES)]

# Each build of every variant takes long, so CI takes two, and `make check-builds` all.
SOME_COMPILERS = COMPILERS if EVERY_BUILD else COMPILERS[1:3]


def compile_in(folder, compiler, target, *arguments):
    need(compiler)
    cpu = [f"-mcpu={target}", "-mthumb"] * (compiler == ARM)
    return run(compiler, *cpu, *STRICT.split(), *arguments, cwd=folder)


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def assert_clean_and_self_contained(export, folder, compiler):
    export.save(folder)
    built = built_files(export.files)
    compile_in(folder, compiler, export.target, "-fsyntax-only", "selftest/selftest.c")
    compile_in(folder, compiler, export.target, "-O2", "-fno-stack-protector", "-c", *built)
    listing = run(
        compiler.replace("gcc", "nm").replace("clang", "nm"), "-P", *folder.glob("*.o"), cwd=folder
    )
    symbols = [line.split()[:2] for line in listing.splitlines() if not line.endswith(":") and line]
    assert {kind for _, kind in symbols} <= set("TtRrU"), "writable data"
    defined = {name for name, kind in symbols if kind in "TR"}
    assert all(name.startswith("lab_") for name in defined)
    # So there is no call of libgcc's 64-bit multiply or of its divisions either.
    foreign = {name for name, kind in symbols if kind == "U"} - defined
    assert foreign <= {"memcpy", "memmove", "memset"}


@slow
@pytest.mark.parametrize(("compiler", "target"), COMPILERS)
def test_no_warning_writable_global_or_library_call(tmp_path, compiler, target):
    assert_clean_and_self_contained(lab.export("ML-DSA-65", target=target), tmp_path, compiler)


@slow
@pytest.mark.sample("clang-portable")
@pytest.mark.parametrize(("compiler", "target"), SOME_COMPILERS)
def test_nor_in_any_variant(tmp_path, compiler, target):
    assert_clean_and_self_contained(side_by_side(VARIANTS, target), tmp_path, compiler)


@slow
@pytest.mark.parametrize("only", ["keygen", "sign", "verify"])
@pytest.mark.parametrize("name", ["ML-DSA-44", "Dilithium5"])
@pytest.mark.parametrize("key_format", ["standard", "expanded", "seed"])
def test_one_operation_alone_has_no_warning(tmp_path, name, only, key_format):
    lab.export(name, tmp_path, only=only, key_format=key_format, target="portable")
    files = "lab.c", "lab_kernels.c", "selftest/selftest.c"
    compile_in(tmp_path, "clang", "portable", "-fsyntax-only", *files)


def test_a_secure_boot_build_has_no_secret_side_code():
    export = lab.export("ML-DSA-65", only="verify")
    c = Exported(Emulated(export.files, "cortex-m4"), export)
    assert_matches_spec(c)
    text = "".join(text for name, text in export.files.items() if name.endswith((".c", ".h")))
    for word in ("lab_sign(", "keygen", "_mask", "sample_secret", "add_hints", "small_ntt"):
        assert word not in text
    kernels = {name for name in c.caller.machine.image.symbols if name.startswith("lab_k_")}
    assert kernels == set(re.findall(r"lab_k_\w+", export.files["lab.c"]))


@pytest.mark.parametrize("method", ["lanes", "kronecker"])
def test_a_multiplier_is_there_only_if_it_is_used(method):
    assert f"lab_{method}" not in lab.export("ML-DSA-44").files["lab_kernels.c"]
    assert f"lab_{method}" in lab.export("ML-DSA-44", options={"cs": method}).files["lab_kernels.c"]


@slow
@pytest.mark.sample("cortex-m4")
@pytest.mark.parametrize(("compiler", "target"), SOME_COMPILERS)
def test_strict_aliasing_under_link_time_optimisation(compiler, target):
    names = ["brs22", "reference", "scratch", "lanes", "kronecker"]
    export, flags = side_by_side(names, target), ("-O3", "-flto", "-fstrict-aliasing")
    # With `noipa` gone, kernels are inlined into each other's company, where aliasing can bite.
    files = edited(export.files, "lab_kernels.h", r"__attribute__\(\((noipa|noinline)\)\)", "")
    if compiler == "clang":  # One translation unit does as well, and needs no linker plugin.
        flags = ("-O3", "-fstrict-aliasing")
        files = files | {"lab.c": files["lab_kernels.c"] + files["lab.c"], "lab_kernels.c": ""}
    caller = Emulated(files, target, flags) if compiler == ARM else Host(files, flags, compiler)
    for name in names:
        assert_matches_spec(Exported(caller, export, name))


SELECTING = """
#include "lab.h"
static uint64_t arena[(LAB_ARENA_BYTES + 7) / 8];
static uint8_t seed[32], pk[2592], sk[4896], sig[4627];
int main()
{
    const lab_parameter_set sets[] = {LAB_ML_DSA_44, LAB_ML_DSA_87, LAB_DILITHIUM3};
    const size_t sizes[] = {2420, 4627, 3293};
    lab_scheme s;
    for (int i = 0; i < 3; i++) {
        if (lab_select(&s, sets[i]) || s.signature_bytes != sizes[i] || !s.sign_mu != (i == 2) ||
            s.keygen(pk, sk, seed, arena) || s.sign(sig, seed, 5, NULL, 0, NULL, sk, arena) ||
            s.verify(sig, s.signature_bytes, seed, 5, NULL, 0, pk, arena) ||
            s.verify(sig, s.signature_bytes, seed, 4, NULL, 0, pk, arena) != LAB_INVALID)
            return 1;
    }
    return lab_select(&s, lab_parameter_set(3)) != LAB_BAD_ARGUMENT || s.keygen;
}
"""


def test_sets_are_chosen_at_run_time_from_cplusplus_and_share_an_arena(tmp_path):
    need("gcc", "clang++")
    lab.export(["ML-DSA-44", "ML-DSA-87", "Dilithium3"], tmp_path, target="portable")
    (tmp_path / "main.cpp").write_text(SELECTING)
    run("clang++", "-Wall", "-Wextra", "-Werror", "-pedantic", "-c", "main.cpp", cwd=tmp_path)
    run("gcc", "-O1", "main.o", "lab.c", "lab_kernels.c", "-o", "main", cwd=tmp_path)
    run("./main", cwd=tmp_path)


def test_sets_share_their_kernels():
    def kernels(sets):
        text = lab.export(sets).files["lab_kernels.c"]
        return sorted(re.findall(r"^LAB_KERNEL \w+ lab_k_[^{]*(\{.*?^\})", text, re.M | re.S))

    apart = [body for each in ML_DSA for body in kernels(each)]
    assert kernels(ML_DSA) == sorted(set(apart))
    assert len(set(apart)) < len(apart)


def selftests(core, files, *names):
    need(ARM, modules=["unicorn", "capstone", "elftools"])
    from dilithium_lab.engine.emulator import Machine
    from dilithium_lab.engine.toolchain import build

    machine = Machine(build(files, core, flags=[f"-D{n.upper()}_SELFTEST_NO_MAIN" for n in names]))
    return [machine.call(f"{name}_selftest").result for name in names]


@pytest.mark.parametrize("core", ["cortex-m4", *(pytest.param(c, marks=slow) for c in CORES[1:])])
def test_two_prefixes_link_into_one_image_and_pass_their_self_tests(core):
    exports = {
        "boot": lab.export("ML-DSA-65", only="verify", prefix="boot", target=core),
        "sig": lab.export("ML-DSA-44", None, "gks21-flash", prefix="sig", target=core),
    }
    files = {f"{p}/{name}": text for p, e in exports.items() for name, text in e.files.items()}
    assert not re.search(r"(\b|-D)lab[_.]", "".join(files.values()), re.IGNORECASE)
    assert selftests(core, files, *exports) == [0, 0]


@pytest.mark.parametrize(
    ("only", "fault"),
    [
        ("keygen", (r"lab_k_hash_bytes[^;]*;", "")),
        ("sign", (r"goto reject;", "{}")),
        ("verify", (r"return LAB_INVALID;", "{}")),
    ],
)
def test_the_self_test_fails_when_the_code_is_broken(only, fault):
    files = edited(lab.export("ML-DSA-44", only=only).files, "lab.c", *fault)
    [line] = selftests("cortex-m4", files, "lab")
    assert "CHECK(" in files["selftest/selftest.c"].splitlines()[line - 1]


def test_cmake_builds_and_runs_the_self_test(tmp_path):
    need("cmake", "gcc", "make")
    lab.export("ML-DSA-44", tmp_path / "a folder", key_format="seed", target="portable")
    run("cmake", "-S", "a folder", "-B", "build", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    assert "0 tests failed out of 1" in run("ctest", cwd=tmp_path / "build")


@slow
def test_cmake_adds_it_to_firmware_and_leaves_its_flags_alone(tmp_path):
    need("cmake", ARM, "make")
    lab.export("ML-DSA-44", tmp_path / "mldsa", prefix="pq")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(firmware C)\nadd_subdirectory(mldsa)\n"
        "add_executable(image mldsa/selftest/selftest.c)\ntarget_link_libraries(image pq_mldsa)\n"
    )
    flags = "-mcpu=cortex-m33 -mthumb -mfloat-abi=hard -Os --specs=nosys.specs"
    settings = ["SYSTEM_NAME=Generic", f"C_COMPILER={ARM}", f"C_FLAGS={flags}"]
    settings.append("EXPORT_COMPILE_COMMANDS=ON")
    run("cmake", "-B", "build", *(f"-DCMAKE_{each}" for each in settings), cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    commands = (tmp_path / "build/compile_commands.json").read_text()
    assert set(re.findall(r" (-O\w|-mcpu=\S+)", commands)) == {"-Os", "-mcpu=cortex-m33"}
    code = run("arm-none-eabi-objdump", "-d", "build/mldsa/libpq_mldsa.a", cwd=tmp_path)
    assert "<pq_keccak_f>:" in code
    assert not re.search(r"\tv(mov|ldr|str|push)", code), "a secret could stay in the FPU"


@slow
@pytest.mark.parametrize("prefix", ["sig", "sk", "V", "x", "mu", "int", "LAB", "lab_lab", "My_Pq_"])
def test_an_awkward_prefix_compiles(tmp_path, prefix):
    export = lab.export("ML-DSA-44", tmp_path, prefix=prefix, target="portable")
    sources = *built_files(export.files), "selftest/selftest.c"
    compile_in(tmp_path, "clang", "portable", "-fsyntax-only", "-I.", *sources)
    assert f"int {prefix.rstrip('_')}_sign(" in export.files[f"{prefix.rstrip('_')}.h"]


@pytest.mark.parametrize(
    "prefix", ["", "9a", "a-b", "a\n", "é", "a" * 33, "arena", "Arena_", "math"]
)
def test_an_impossible_prefix_is_refused(prefix):
    with pytest.raises(lab.InputError, match="cannot be the prefix"):
        lab.export("ML-DSA-44", prefix=prefix)


def test_a_custom_sets_name_stays_text(tmp_path):
    names = ['*/ "x" ??/\n#error lab_ é \\', "ok", "é"]
    sets = [replace(CUSTOM, name=name) for name in names]
    export = lab.export(sets, tmp_path, only="verify", prefix="pq", target="portable")
    sources = *built_files(export.files), "selftest/selftest.c"
    compile_in(tmp_path, "gcc", "portable", "-fsyntax-only", *sources)
    assert [each["name"] for each in json.loads(export.files["export.json"])["sets"]] == names


def test_the_readmes_example_and_build_line_work(tmp_path):
    need(ARM)
    readme = lab.export("ML-DSA-44", tmp_path, "gks21-flash").files["README.md"]
    build, *code = re.findall(r"^    (.*)", readme, re.M)
    names = "uint8_t *pk, uint8_t *sk, uint8_t *sig, uint8_t *m, uint8_t *seed, uint8_t *rnd"
    head = f"void use({names}, void *expanded, size_t mlen, size_t siglen, void fail(void)) {{"
    (tmp_path / "use.c").write_text("\n".join([code[0], head, *code[1:], "}"]))
    run("sh", "-c", f"{build} -Wall -Werror -fsyntax-only", cwd=tmp_path)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["ML-DSA-44", "--option", "ct=crt"], "crt"),
        (["ML-DSA-44", "--option", "ct=ntt257"], "ntt257"),
        (["ML-DSA-44", "--option", "y=signature"], "--secret-scratch"),
        (["ML-DSA-44", "--only", "seal"], "seal"),
        (["ML-DSA-44", "--target", "avr"], "avr"),
    ],
)
def test_what_cannot_be_exported_is_refused_by_name(cli, tmp_path, arguments, named):
    done = cli("export", *arguments, "--out", tmp_path / "out")
    assert done.status == 2
    assert named in done.err
    assert not (tmp_path / "out").exists()


def test_too_many_columns_or_a_repeated_plan_is_refused():
    with pytest.raises(lab.InputError, match="l up to 15"):
        lab.export(replace(CUSTOM, l=16), only="verify")
    with pytest.raises(lab.InputError, match="one only"):
        Export([lab.plan("ML-DSA-44", "verify")] * 2)


def test_exporting_again_leaves_just_the_new_files_and_the_users_own(cli, tmp_path):
    used, fresh = tmp_path / "used", tmp_path / "fresh"
    assert cli("export", "ML-DSA-87", "--prefix", "old", "--out", used).status == 0
    (used / "mine.c").write_text("int mine;")
    for folder in (used, fresh):
        assert cli("export", "ML-DSA-44", "--target", "portable", "--out", folder).status == 0
    assert contents(used) == contents(fresh) | {"mine.c": b"int mine;"}


@pytest.mark.parametrize("exported_before", [False, True])
def test_a_foreign_or_edited_file_is_not_overwritten(cli, tmp_path, exported_before):
    if exported_before:
        lab.export("ML-DSA-65", tmp_path, only="verify")
    (tmp_path / "README.md").write_text("mine")
    before = contents(tmp_path)
    done = cli("export", "ML-DSA-44", "--only", "verify", "--out", tmp_path)
    assert (done.status, contents(tmp_path)) == (2, before)
    assert "README.md" in done.err


def test_the_same_bytes_on_each_run_and_with_no_compiler(tmp_path):
    for seed in "12":
        command = [sys.executable, "-m", "dilithium_lab", "export", *ML_DSA[:2], "--out", seed]
        environment = os.environ | {"PATH": "", "PYTHONHASHSEED": seed}
        subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
    assert "lab.c" in contents(tmp_path / "1")
    assert contents(tmp_path / "1") == contents(tmp_path / "2")
