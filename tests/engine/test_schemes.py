"""A scheme of the user's goes the whole way: plan, front, C and measurement."""

import json
import re
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from engine import toys
from support import need

import dilithium_lab as lab
from allocator.program import (
    Array,
    Constant,
    Reads,
    Record,
    assign,
    caller_input,
    caller_output,
    kernel,
    loop,
    named,
    otherwise,
    require,
    retry,
    when,
)
from dilithium_lab.engine import Operation, Twin, copy, zero

need("arm-none-eabi-gcc", modules=["unicorn", "capstone", "elftools"])

STRICT = "-std=c99 -Wall -Wextra -Werror -pedantic -Wconversion -Wshadow"


def self_test(export):
    from dilithium_lab.engine.emulator import Machine

    flags = [*STRICT.split(), "-DLAB_SELFTEST_NO_MAIN"]
    return Machine(export.toolchain.build(export.files, flags=flags)).call("lab_selftest").result


def test_it_plans_runs_and_refuses():
    plan = lab.plan("short", "energy", scheme=toys.SCHEME)
    good, loud = (sample["capture"] for sample in toys.samples(plan.parameters))
    assert plan.run(good) == plan.run(capture=good) == toys.oracle(plan.parameters, good)["out"]
    with pytest.raises(lab.NegativeAnswer, match="too loud"):
        plan.run(loud)


def test_its_own_option_is_searched_and_the_model_is_what_is_measured(tmp_path):
    front = lab.explore("long", "energy", scheme=toys.SCHEME)
    assert [point.options for point in front] == [{"spare": False}] and front.check() == 1
    export = lab.export("long", tmp_path, scheme=toys.SCHEME, ram=front.points[0].ram_bytes)
    measured = lab.measure(tmp_path, scheme=toys.SCHEME, strict=True).operation("energy")
    assert measured.ram_bytes <= front.points[0].ram_bytes
    assert front.points[0].instructions == pytest.approx(measured.instructions, rel=0.05)
    assert self_test(export) == 0
    assert "int lab_energy(void *out, const void *capture, void *arena);" in export.files["lab.h"]
    assert re.search(r"#define LAB_TOO_LOUD \(-5\)", export.files["lab.h"])
    assert "lab_squared" in export.files["lab_kernels.c"]
    assert not re.search("lab_unused|keccak|8380417", "".join(export.files.values()))


def test_a_folder_is_run_only_when_it_is_named(cli, tmp_path):
    folder, out = tmp_path / "my meter", tmp_path / "out"
    folder.mkdir()
    shutil.copy(toys.__file__, folder / "scheme.py")
    assert cli("export", "--from", folder, "short", "long", "--out", out).status == 0
    assert "--from '../my meter'" in (out / "export.json").read_text()
    refused = cli("measure", out)
    assert refused.status == 2 and "--from" in refused.err
    measured = json.loads(cli("measure", out, "--from", folder, "--json").out)
    assert [each["set"] for each in measured["operations"]] == ["short", "long"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("SCHEME = scheme_of()", "", "has no `SCHEME = Scheme(...)`"),
        ("def samples(p):", "def samples(p)", "SyntaxError"),
        ("v.total = zero(WIDE)", "v.total = zeros(WIDE)", "NameError"),
        ('"{x}²"', '"{y}²"', "shows {y}, which is none of its operands"),
        ("return x * x;", "return x * y;", "this C does not compile: 'y' undeclared"),
        ("= $squared(x[i])", "= $cubed(x[i])", "$cubed is not defined"),
        ("${bound} - 1);", "${limit} - 1);", "'limit' is undefined"),
        ("def halve(x):\n", "def halve(x):\n    x[0] = 0\n", "changes x, which it declares"),
        ("def halve(x):\n", "def halve(x):\n    return None\n", "returns nothing; return result"),
    ],
)
def test_a_mistake_in_it_is_one_line_that_names_the_users_line(cli, tmp_path, old, new, said):
    text = Path(toys.__file__).read_text("utf-8")
    (tmp_path / "meter.py").write_text(text.replace(old, new), "utf-8")
    done = cli("export", "--from", tmp_path / "meter.py", "short", "--out", tmp_path / "out")
    assert (done.status, done.err.count("\n")) == (2, 1) and said in done.err
    # A kernel's own line is that of its decorator.
    line = text[: text.index(old)].count("\n") + 1 - old.startswith("def halve")
    assert not new or f"meter.py:{line}:" in done.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("c", "python", "said"),
    [
        (toys.QUIET, lambda x, bound: abs(x).max() < bound - 1, r"x\[0\] = -999"),
        (toys.QUIET, lambda x, bound: x.max() < bound, r"fails where its Python passes.* x = \[-1"),
        (toys.QUIET.replace("< 32", "< 31"), toys.quiet.compute, r"passes where.* x\[31\] ="),
        (toys.QUIET.replace("< 32", "< 33"), toys.quiet.compute, "crashes"),
    ],
)
def test_c_that_differs_only_at_an_edge_is_caught(c, python, said):
    declare = kernel("", check=True, x=Reads(toys.NARROW), bound=Constant())
    check = Twin(c)(declare(python))
    check.name = "mine"
    scheme = toys.scheme_of(partial(toys.energy, check=check))
    with pytest.raises(lab.NegativeAnswer, match=f"the C of mine .*{said}") as caught:
        lab.export("short", scheme=scheme)
    assert caught.value.inputs["x"].shape == (32,)


def awkward(v, p, options):
    """Conditions that go below zero, two retry loops, and names that C would take for its own."""
    fields = {"int": toys.WIDE, "é */": toys.WIDE}
    out = v.default = caller_output(Record("*/ $x ??/", fields))
    capture = v.capture = caller_input(Array(toys.NARROW, p.frames))
    total = named("call */", zero(toys.WIDE))
    with loop(p.frames, name="for") as i, loop(-1, 2, name="call") as j:
        with when(j - i < 0):
            toys.accumulate(total, toys.square(toys.halve(capture[i])), j + 1)
        with otherwise(), when(i < 1):
            toys.accumulate(total, toys.square(toys.halve(capture[0])), i)
    for limit, field in zip((2, 3), fields, strict=True):
        with retry(limit):
            require(toys.quiet(capture[0], 1000), "too loud", chance=0.5)
            assign(getattr(out, field), copy(total))


def test_any_schedule_becomes_c_that_agrees_with_its_python():
    export = lab.export("short", scheme=toys.scheme_of(awkward, oracle=None))
    assert self_test(export) == 0
    assert "== LAB_TOO_MANY_ATTEMPTS" in export.files["selftest/selftest.c"]


def copying(outputs, secret=False):
    """An operation's schedule, which gives a copy of one frame under each of these names."""

    def schedule(v, p, options):
        v.capture = caller_input(Array(toys.NARROW, p.frames), secret=secret)
        for name, wide in outputs.items():
            setattr(v, name, caller_output(toys.WIDE if wide else toys.NARROW))
            half = toys.halve(v.capture[0])
            assign(getattr(v, name), copy(toys.square(half) if wide else half))

    return schedule


def test_a_buffer_may_have_a_name_that_the_c_uses():
    names = [
        "memset",
        "memcmp",
        "uint8_t",
        "lab_run",
        "LAB_OK",
        "lab_line",
        "expanded",
        "capture_0",
        "memset_0",
    ]
    scheme = toys.scheme_of(copying(dict.fromkeys(names)), oracle=None)
    assert self_test(lab.export("short", scheme=scheme)) == 0


def test_no_macro_stands_for_two_sizes():
    operations = [
        Operation(name, copying({"out": wide}), toys.samples)
        for name, wide in (("wide", True), ("narrow", False))
    ]
    header = lab.export("short", scheme=replace(toys.SCHEME, operations=operations, options=[]))
    sizes = re.findall(r"LAB_(\w*(?:OUT|CAPTURE))_BYTES (\d+)", header.files["lab.h"])
    assert dict(sizes) == {"WIDE_OUT": "128", "NARROW_OUT": "64", "CAPTURE": "192"}
    with pytest.raises(lab.InputError, match="would both be K in the header's macros; rename K"):
        lab.export("short", scheme=toys.scheme_of(copying({"k": False, "K": True}), oracle=None))


def test_the_header_does_not_vouch_for_the_timing_of_a_users_kernels():
    scheme = toys.scheme_of(copying({"out": True}, secret=True), oracle=None)
    text = " ".join(lab.export("short", scheme=scheme).files["lab.h"].replace("*", "").split())
    assert "their author must vouch for them: halve, square." in text


def test_a_schedule_that_departs_from_the_oracle_is_exported_with_a_warning():
    def other(p, capture):
        answer = toys.oracle(p, capture)
        return answer if isinstance(answer, str) else {"out": toys.WIDE.encode(np.ones(32, int))}

    with pytest.warns(UserWarning, match="other results than the scheme's oracle"):
        export = lab.export("short", scheme=toys.scheme_of(oracle=other))
    assert self_test(export) != 0
