"""Secrets neither show in timing nor stay behind, in whole operations."""

import re
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from export.callers import TRACKED, Emulated, Host, built_files, edited, run
from export.harness import (
    BAD_KEY,
    CORES,
    TOO_MANY_ATTEMPTS,
    Exported,
    assert_matches_spec,
    standard,
    work,
)
from export.variants import P44, VARIANTS, side_by_side
from support import need

import dilithium_lab as lab
from dilithium_lab.vectors import rejection_examples
from dilithium_lab.vectors.edges.attempts import secrets_of, with_secrets

slow = pytest.mark.slow
SOME = ("brs22", "reference", "gks21-flash", "windows", "scratch")


@cache
def tracked(level):
    export = side_by_side(VARIANTS, "portable")
    return Host(export.files, (level, *TRACKED)), export


@slow
@pytest.mark.sample("-O2")
@pytest.mark.parametrize("level", ["-O2", "-Os"])
@pytest.mark.parametrize("name", VARIANTS)
def test_valgrind_sees_no_branch_or_address_from_a_secret(name, level):
    c = Exported(*tracked(level), name)
    assert_matches_spec(c)
    if VARIANTS[name][0] == P44 and name in SOME:
        for case in rejection_examples().values():
            assert c.sign(case.sk, case.message) == case.signature
    assert c.leaks == 0, c.caller.log


def test_valgrind_passes_the_default_export_but_for_a_planted_leak():
    export = lab.export("ML-DSA-44", target="portable")
    leak = r"\n\1if (call->rnd && B(mask_seed)[0] & 1) lab_wipe(V(y), 1);\g<0>"
    files = edited(export.files, "lab.c", r"\n( +)lab_k_sample_mask", leak)
    c, (seed, case) = Exported(Host(files, ("-O2", *TRACKED)), export), work(P44)
    c.sign(c.keygen(seed)[1], case.message)
    assert c.leaks == 0, c.caller.log
    c.sign(case.sk, case.message, rnd=case.rnd)
    assert c.leaks > 0
    assert "lab_sign_schedule" in c.caller.log


@slow
def test_no_more_is_declassified_than_was_reviewed():
    """Each place lets through one thing that may show. Review a new one, then add it here."""
    reviewed = {
        "lab_verdict": "a check's verdict",
        "lab_shown": "a sampler's accept bit",
        "lab_finish_hash": "rho, tr, mu and c~",
        "lab_k_power2round": "t1",
        "lab_k_add_hints": "a row's hints",
    }
    files = side_by_side([n for n in VARIANTS if "ram" not in n], "portable").files
    functions = re.findall(
        r"^LAB_\w+ [\w *]+?(lab_\w+)\((.*?)^}", "".join(files.values()), re.M | re.S
    )
    # An instance's name is its kernel's, and then labelled numbers.
    functions = [(re.sub(r"_[a-z]+\d+(_.*)?$", "", name), x) for name, x in functions]
    assert {name for name, body in functions if "LAB_DECLASSIFY(" in body} == set(reviewed)
    assert {name for name, body in functions if "lab_shown(" in body} == {"lab_k_sample_secret"}


def left_behind(c, operation):
    """The stack, and the registers that a function need not restore."""
    from dilithium_lab.engine.emulator.hooks import REGISTERS

    registers = [c.caller.machine._uc.reg_read(REGISTERS[n]) for n in (1, 2, 3, 12)]
    return c.replies[operation].run.residue, registers


def leavings(c, seed_byte):
    """After each way to return. Addresses are the same for any seed, so only secrets can differ."""
    c.shifts, found = count(), {}
    seed, case = work(P44, seed_byte, ())
    c.keygen(seed)
    found["keygen"] = left_behind(c, "keygen")
    if c.plans["sign"].expansion:
        c.expand(case.sk)
        found["expand"] = left_behind(c, "expand")
        return found
    assert c.sign(case.sk, case.message, case.context, case.rnd) == case.signature
    found["sign"] = left_behind(c, "sign")
    case = work(P44, seed_byte, ("z",))[1]
    assert c.sign(case.sk, case.message, case.context, case.rnd) == TOO_MANY_ATTEMPTS
    found["too many attempts"] = left_behind(c, "sign")
    assert c.sign(case.sk[:800] + b"\xff" + case.sk[801:], b"m") == BAD_KEY
    found["bad key"] = left_behind(c, "sign")
    return found


def telling_returns(core, flags, strategy="brs22", fault=None):
    export = lab.export("ML-DSA-44", None, strategy, only=["keygen", "sign"], target=core)
    files = edited(export.files, "lab_kernels.h", *fault) if fault else export.files
    c = Exported(Emulated(files, core, (*flags, "-DLAB_MAX_ATTEMPTS=1"), strict=False), export)
    one, other = leavings(c, 1), leavings(c, 2)
    return [name for name in one if one[name] != other[name]]


@pytest.mark.sample("-Os-|-O3.*m4")
@pytest.mark.parametrize("core", CORES)
@pytest.mark.parametrize(
    "flags",
    ["-O2", *(pytest.param(f, marks=slow) for f in ("-Os", "-O2 -flto", "-Os -flto", "-O3 -flto"))],
)
def test_no_secret_stays_on_the_stack_or_in_a_register(core, flags):
    assert telling_returns(core, flags.split()) == []


@slow
@pytest.mark.parametrize(("strategy", "level"), [("gks21-flash", "-O2"), ("brs22", "-O0")])
def test_no_secret_stays_in_other_builds(strategy, level):
    assert telling_returns("cortex-m4", [level], strategy) == []


@pytest.mark.parametrize(
    "fault",
    [
        (r"\(bytes\) \+", "(bytes) / 2 +"),
        pytest.param(("mov ip, r2", "ldr ip, [sp, #-168]"), marks=slow),
    ],
)
def test_secrets_stay_when_a_wipe_falls_short(fault):
    assert telling_returns("cortex-m4", ["-O2", "-DLAB_FIND_STACK=0"], fault=fault)


@slow
@pytest.mark.parametrize(
    ("command", "wiped"),
    [("gcc -O3 -flto", True), ("clang -O2", True), ("gcc -O0", True), ("gcc -O1", False)],
)
def test_no_secret_stays_on_the_hosts_stack(tmp_path, command, wiped):
    need(command.split()[0])
    files = lab.export("ML-DSA-44", tmp_path, only=["keygen", "sign"], target="portable").files
    if not wiped:
        files = edited(files, "lab_kernels.h", r", lab_wipe_stack\(\)", "")
        (tmp_path / "lab_kernels.h").write_text(files["lab_kernels.h"])
    program = Path(__file__).parent / "residue.c"
    run(*command.split(), "-I.", *built_files(files), program, "-o", "residue", cwd=tmp_path)
    assert run("sh", "-c", "./residue; echo $?", cwd=tmp_path).strip() == str(int(not wiped))


def traced_signings(export, files, name=None):
    """Two first attempts that pass, under other K, s1, s2 and rnd. c~ is held fixed, as is t0."""
    c, attempts, runs = Exported(Emulated(files, export.target), export, name), [], []
    machine, p = c.caller.machine, c.p

    def commit(_state, c_tilde, *_):
        if c_tilde != 2**32 - 8:  # With that address, the wipe only asks for the frame.
            attempts.append(c_tilde)
            machine.write(c_tilde, bytes(p.c_tilde_bytes))
        return 0

    machine.replace("lab_k_finish_commitment", commit)
    base = work(p)[1].sk
    for seed_byte in (1, 2):
        other = lab.scheme(p).keygen(bytes([seed_byte]) * 32)[1]
        t0 = secrets_of(p, base)["t0"]
        sk = with_secrets(p, base[:32] + other[32:64] + base[64:128] + other[128:], {"t0": t0})
        rnd = first_lucky_rnd(p, sk)
        c.shifts, c.caller.trace = count(), True
        c.sign(sk, b"m", rnd=rnd)
        runs.append(c.replies["sign"].run)
    assert len(attempts) == 2
    return machine, runs


def first_lucky_rnd(p, sk):
    from dilithium_lab.spec.sampling import sample_in_ball
    from dilithium_lab.vectors.cases import Log
    from dilithium_lab.vectors.edges.attempts import Attempt

    c = sample_in_ball(p, bytes(p.c_tilde_bytes))
    for number in range(200):
        log, rnd = Log(), number.to_bytes(32, "little")
        lab.scheme(p, observer=log).sign(sk, b"m", rnd=rnd)
        first = log.attempts[0]
        if not Attempt(p, secrets_of(p, sk), first["y"], first["w"], c).failures:
            return rnd
    raise AssertionError("no first attempt passes")


def first_leak(name, core, fault=None):
    from dilithium_lab.engine.emulator.leaks import first_difference

    export = side_by_side([name], core)
    files = edited(export.files, "lab_kernels.c", *fault) if fault else export.files
    machine, runs = traced_signings(export, files)
    return first_difference(machine, *runs, ignore=["lab_k_add_hints*", "lab_insert_hint"])


@pytest.mark.sample("windows-cortex-m4")
@pytest.mark.parametrize("core", CORES)
@pytest.mark.parametrize(
    "name", ["brs22", *(pytest.param(n, marks=slow) for n in ("reference", "windows"))]
)
def test_two_secrets_give_signing_the_same_trace(name, core):
    """Branches, addresses, and the operands of divides and of the M3's long multiplies."""
    assert first_leak(name, core) is None


def test_a_secret_in_the_m3s_long_multiply_is_caught():
    fault = (
        r"return lab_mont_mul_limbs\(a, b\);",
        (
            "int64_t t = (int64_t)a * b; "
            "return (int32_t)((t - (int64_t)lab_wrap_mul((int32_t)t, 58728449) * 8380417) >> 32);"
        ),
    )
    assert first_leak("brs22", "cortex-m3", fault).kind == "long multiply"


@pytest.mark.parametrize("core", CORES)
def test_keygen_meets_no_divide_and_on_the_m3_no_long_multiply(core):
    from dilithium_lab.engine.emulator.records import OPERAND

    c = standard("ML-DSA-44", core)
    c.caller.trace = True
    try:
        c.keygen(bytes(32))
    finally:
        c.caller.trace = False
    kinds = c.replies["keygen"].run.trace[:, 0]
    assert len(kinds) > 100_000
    assert not np.any(kinds == OPERAND)
