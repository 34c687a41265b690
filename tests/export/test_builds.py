"""An export on the user's toolchain: one that it was told of, and one that it was not.

The slow tests take a sample of the toolchains, and `make check-builds` takes all.
"""

import os
import re
import shlex
import shutil
import subprocess
from functools import cache

import pytest
from export.callers import Emulated, edited, need_toolchain
from export.harness import Exported, assert_matches_spec, work
from export.variants import P44, SMALL
from support import EVERY_BUILD

import dilithium_lab as lab
from dilithium_lab.engine import compilers
from dilithium_lab.engine.c.library import Dialect
from dilithium_lab.engine.costs.model import cost_model
from dilithium_lab.engine.costs.prices import Prices
from dilithium_lab.engine.export.sources import c_files
from dilithium_lab.engine.measure.exports import read_manifest
from dilithium_lab.engine.targets import TARGETS
from dilithium_lab.engine.toolchain import BuildError, Toolchain
from dilithium_lab.mldsa.forms import LADDER

slow = pytest.mark.slow
LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os", "-Oz")
RESTRICTIONS = ("-ffixed-r9", "-mpure-code", "-mno-unaligned-access", "-mcpu=cortex-m33+nodsp")
TIGHT = {"ram": 2048, "secret_scratch": True}


def builds(sample, more):
    """Each is a target, a compiler, and flags."""
    chosen = dict.fromkeys([*sample, *more] if EVERY_BUILD else sample)
    return pytest.mark.parametrize("build", chosen)


def toolchain(build):
    target, cc, *flags = build.split()
    need_toolchain(target, None if cc == "gcc" else cc)
    return Toolchain(target, cc, flags)


@cache
def tight(target="cortex-m4", only="sign"):
    return lab.export("ML-DSA-44", only=only, target=target, **TIGHT)


def stack_of(export, build, files=None):
    """The bytes of stack that a call took, that its schedule used, and that it left unwiped."""
    from dilithium_lab.engine.emulator import Machine
    from dilithium_lab.engine.measure.calling import call_entry

    [unit] = export.units
    case, entry = unit.task.cases[0], unit.entries[0]
    sources = {name: text for name, text in (files or export.files).items() if "/" not in name}
    machine = Machine(toolchain(build).build(sources, keep=[unit.name]))
    arguments = entry, unit.program, unit.layout.arena_bytes, case.inputs
    outcome = call_entry(machine, unit.name, *arguments, [f"{unit.name}_schedule"])
    assert (outcome.run.result, outcome.outputs) == (0, case.outputs)
    schedule, residue = outcome.run.calls[0], outcome.run.residue
    used = schedule.depth_bytes + schedule.stack_bytes
    # Asking a function for its frame may reach a little lower, but by then no secret is about.
    unwiped = sum(map(bool, residue[-used : -schedule.depth_bytes]))
    return len(residue), used, unwiped


@slow
@builds(
    ["cortex-m4 clang -O2", "cortex-m4 gcc -O2 -mcpu=cortex-m33"],
    ["cortex-m4 clang-19 -O2", "cortex-m4 clang -O2 -mcpu=cortex-m33"],
)
def test_a_2048_byte_signer_takes_at_most_2304_in_another_build(build):
    taken, _, unwiped = stack_of(tight(), build)
    assert tight().plans[0].arena_bytes + taken <= 2304
    assert not unwiped


@slow
@builds(
    ["cortex-m4 gcc -O0", "cortex-m4 gcc -O3 -flto"],
    [
        f"{core} {cc} {flags}"
        for core in ("cortex-m4", "cortex-m0plus", "rv32imc")
        for cc in ("gcc", "clang")
        for flags in ("-O0", "-O1", "-Os", "-O3 -flto", "-O2 -fno-omit-frame-pointer")
    ],
)
def test_any_build_wipes_the_stack_that_it_used_and_little_more(build):
    taken, used, unwiped = stack_of(tight(build.split()[0]), build)
    assert not unwiped
    assert taken <= used + max(160, used // 8)


_SIGNED, _ZEROED = "-mbranch-protection=pac-ret", "-fzero-call-used-regs=used-gpr"


@slow
@builds(
    [f"cortex-m4 clang-19 -O0 -mcpu=cortex-m33 {_SIGNED}", f"cortex-m4 gcc -O0 {_ZEROED}"],
    [
        f"{build} {level}"
        for build in (
            f"cortex-m4 clang-19 -mcpu=cortex-m33 {_SIGNED}",
            f"cortex-m4 gcc {_ZEROED}",
            f"rv32imc gcc {_ZEROED}",
        )
        for level in ("-O1", "-O3", "-Oz")
    ],
)
def test_hardening_that_changes_scratch_registers_leaves_the_wipe_whole(build):
    assert not stack_of(tight(build.split()[0]), build)[2]


@slow
def test_the_measured_depth_is_too_short_for_clang_unless_a_margin_is_added():
    fixed = "cortex-m4 clang -O2 -DLAB_FIND_STACK=0 -DLAB_STACK_MARGIN="
    assert stack_of(tight(), f"{fixed}0")[2]
    taken, _, unwiped = stack_of(tight(), f"{fixed}512")
    assert taken > 512 + 200 and not unwiped


def test_verification_wipes_its_stack():
    export = lab.export("ML-DSA-44", only="verify")
    assert not stack_of(export, "cortex-m4 gcc")[2]
    shallow = edited(export.files, "lab_kernels.h", r"\(bytes\) \+", "(bytes) / 2 +")
    assert stack_of(export, "cortex-m4 gcc", shallow)[2]


@slow
@builds(
    ["cortex-m4 clang -Os -mcpu=cortex-m33+nodsp"],
    [f"{name} {cc} {o}" for name in TARGETS for cc in ("gcc", "clang") for o in ("-O2", "-Os")],
)
def test_ml_dsa_44_fits_2048_bytes_on_a_named_toolchain(build, tmp_path):
    chosen = toolchain(build)
    named = {"cc": chosen.cc, "cflags": chosen.cflags}
    lab.export("ML-DSA-44", tmp_path, target=chosen.target, **named, **TIGHT)
    result = lab.measure(tmp_path, messages=[work(P44)[1].message], **named)
    assert [each.budget_bytes for each in result.budgets] == [2048] * 3
    assert not result.broken_budgets and not result.made_for
    assert read_manifest(tmp_path).target == chosen.effective.name
    assert read_manifest(tmp_path).built_with.endswith(" ".join(chosen.cflags))
    readme = (tmp_path / "README.md").read_text()
    build_line = re.search(r"^    (.*)", readme, re.M)[1]
    subprocess.run(f"{build_line} -fsyntax-only", shell=True, cwd=tmp_path, check=True)
    told = shlex.split(
        re.search(r"`dilithium-lab measure \. ([^`]*)`", " ".join(readme.split()))[1]
    )
    assert told == ["--cc", chosen.cc, f"--cflags={' '.join(chosen.cflags)}"]
    reserved = re.search(r"Reserve (\d+) B", readme)[1]
    deepest = max(each.stack_bytes for each in result.operations)
    assert deepest + chosen.core.interrupt_frame_bytes <= int(reserved)


@slow
@builds(
    ["cortex-m4 gcc -O0"],
    [
        *(f"cortex-m4 {cc} {level}" for cc in ("gcc", "clang") for level in LEVELS),
        *("rv32imc clang -O0", "rv32imc gcc -Oz", "cortex-m0plus gcc -O3", "cortex-m23 clang -Oz"),
        "cortex-m4 gcc -Os -fstack-protector-all",
        "cortex-m4 gcc -Os -fPIC -msingle-pic-base",
        "portable gcc -march=rv32imc",
    ],
)
def test_any_level_can_be_named_and_is_modelled_truly(build):
    chosen = toolchain(build)
    named = {"target": chosen.target, "cc": chosen.cc, "cflags": chosen.cflags}
    export = lab.export("ML-DSA-44", only="verify", **named)
    taken, _, unwiped = stack_of(export, build)
    assert taken <= export.plans[0].estimate().stack_bytes and not unwiped


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--cc", "no-such-cc"], "there is no compiler 'no-such-cc'"),
        (["--cc", "clang-0"], "clang-0 is not installed"),
        (["--cflags=-fno-such-flag"], "refuses its flags"),
        (["--cflags=-O2; touch planted"], "refuses its flags"),
        (["--cflags=-mbig-endian"], "little-endian"),
        (["--cflags='-O2"], "cannot split"),
    ],
)
def test_a_missing_compiler_or_a_refused_flag_gives_one_line(cli, tmp_path, flags, cause):
    need_toolchain("cortex-m4")
    done = cli("export", "ML-DSA-44", "--ram", 2048, *flags, "--out", tmp_path / "out")
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert cause in done.err and not (tmp_path / "out").exists()


def test_a_named_gcc_has_the_shipped_costs_only_if_it_is_their_release(tmp_path, monkeypatch):
    scheme, gcc = lab.plan("ML-DSA-44", "verify").task.scheme, toolchain("cortex-m4 gcc").cc
    usual = Prices(scheme, Toolchain()).compiler
    assert bool(Prices(scheme, Toolchain(cflags="-O2")).shipped) == (Toolchain().version == usual)
    other = '-w -U__GNUC_MINOR__ -D__GNUC_MINOR__=99 "$@"'
    (tmp_path / gcc).write_text(f"#!/bin/sh\nexec {shlex.quote(shutil.which(gcc))} {other}\n")
    (tmp_path / gcc).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    for named in (Toolchain(cflags="-O2"), Toolchain(cc=gcc)):
        assert ".99." in Prices(scheme, named).compiler
    assert Prices(scheme, Toolchain()).compiler == usual


def test_portable_is_modelled_on_the_core_that_its_flags_name():
    need_toolchain("rv32imc")
    scheme = lab.plan("ML-DSA-44", "verify").task.scheme
    model = cost_model(scheme, Toolchain("portable", cflags="-march=rv32imc"))
    assert model.core.riscv and "measured on rv32imc" in model.stand_in


def test_an_extension_that_is_not_emulated_is_blamed_on_the_flags():
    from dilithium_lab.engine.costs.measuring import measure_kernels

    chosen = toolchain("rv32imc gcc -march=rv32imc_zba_zbb")
    programs, dialect = [lab.plan("ML-DSA-44", "verify").unit().recorded], Dialect(chosen.effective)
    with pytest.raises(lab.InputError, match=r"^lab_k_absorb_hinted failed .* out of -march"):
        measure_kernels(programs, lambda x: x.kernel.name == "absorb_hinted", chosen, dialect)


@pytest.mark.parametrize(
    ("target", "words"), [("cortex-m0plus", "one-cycle multiplier"), ("cortex-m33", "stands in")]
)
def test_each_report_says_what_its_estimates_assume(target, words):
    plan = lab.plan("ML-DSA-44", "verify", target=target)
    front = lab.explore("ML-DSA-44", "verify", options=plan.options, target=target)
    for each in (plan, front, lab.export("ML-DSA-44", only="verify", target=target)):
        assert words in " ".join(str(each).split()) and words in each.summary()["stand_in"]


@pytest.mark.parametrize(
    ("target", "build", "lack"),
    [
        ("cortex-m0plus", "cortex-m0plus gcc -mbig-endian", "a little-endian core"),
        ("rv32imc", "rv32imc gcc -march=rv32ic", "RISC-V's multiplier"),
        ("rv32imc", "cortex-m0plus gcc", "RISC-V's multiplier"),
        ("cortex-m3", "cortex-m0plus gcc", "Thumb-2"),
    ],
)
def test_c_with_no_assembly_file_stops_a_build_for_an_unfit_core(tmp_path, target, build, lack):
    plan = lab.plan("ML-DSA-44", "verify", options={"keccak": "theirs:64", "ntt": "products"})
    files = c_files([plan.unit()], Dialect(TARGETS[target], forms=plan.forms), lambda _: 0)
    (tmp_path / "a.h").write_text(files["lab_kernels.h"])
    done = compilers.run([*toolchain(build).command, "-E", "a.h"], tmp_path)
    assert compilers.first_error(done.stderr).startswith(f"this code needs {lack}")
    assert not compilers.run([*toolchain(f"{target} gcc").command, "-E", "a.h"], tmp_path).stderr


@cache
def with_all_assembly(target, cc=None, cflags=None):
    options = SMALL | {"cs": "lanes", "ct": "schoolbook"}
    return lab.export("ML-DSA-44", options=options, target=target, cc=cc, cflags=cflags)


def assert_keeps_to(chosen, export):
    """The C is right, and has no r9, data in code or unaligned access where those are ruled out."""
    core = chosen.core
    trap = not core.unaligned_access
    caller = Emulated(export.files, chosen.target, chosen.cflags, cc=chosen.cc, trap_unaligned=trap)
    assert_matches_spec(Exported(caller, export))
    if core.fixed_r9:
        assembly = "".join(text for name, text in export.files.items() if ".S" in name)
        assert not re.search(r"\br9\b", assembly.replace("-ffixed-r9", ""))
    if core.pure_code:
        image = caller.machine.image
        for each in (x for x in image.functions if x.name.startswith("lab_")):
            stop = each.address + each.size
            assert any(a <= each.address and stop <= b for a, b in image.thumb_ranges), each.name


@slow
@builds(
    [f"cortex-m4 gcc {flag}" for flag in RESTRICTIONS],
    [f"{core} {cc} {flag}" for core in ("cortex-m4", "cortex-m3") for cc in ("gcc", "clang")
     for flag in RESTRICTIONS],
)  # fmt: skip
def test_a_restriction_that_was_not_named_is_kept_or_stops_the_build(build):
    chosen = toolchain(build)
    try:
        assert_keeps_to(chosen, with_all_assembly(chosen.target.name))
    except BuildError as error:
        assert "export again" in str(error)


@slow
@builds(["cortex-m4 gcc"], ["cortex-m4 clang", "cortex-m0plus gcc", "cortex-m0plus clang"])
def test_a_canary_in_every_function_leaves_the_assembly_right(build):
    chosen = toolchain(f"{build} -Os -fstack-protector-all")
    assert_keeps_to(chosen, with_all_assembly(chosen.target.name))


@pytest.mark.parametrize("core", ["cortex-m4", "cortex-m0plus"])
@pytest.mark.parametrize("forms", [{}, *LADDER], ids=lambda forms: "-".join(forms.values()))
def test_assembly_that_takes_r9_comes_with_its_guard(core, forms):
    """No macro tells of -ffixed-r9, so the guard is C that cannot be compiled under it."""
    plan = lab.plan("ML-DSA-44", "sign", options={"cs": "lanes", **forms})
    dialect = Dialect(TARGETS[core], forms=plan.forms)
    text = "".join(c_files([plan.unit()], dialect, lambda _: 0).values())
    text = re.sub(r"(?s)/\*.*?\*/", "", text)
    assert "lab_r9_guard(" in text or not re.search(r"\br9\b|r[0-8]-r1\d", text)


@slow
@builds(
    [f"cortex-m4 gcc {' '.join(RESTRICTIONS)}"], [f"cortex-m3 clang {' '.join(RESTRICTIONS[:3])}"]
)
def test_restrictions_that_are_named_are_kept(build):
    chosen = toolchain(build)
    assert_keeps_to(chosen, with_all_assembly(chosen.target, chosen.cc, chosen.cflags))
