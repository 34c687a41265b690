"""`dilithium-lab check` passes a sound export, and finds each kind of fault that is planted."""

import hashlib
import json
import shutil

import pytest
from export.callers import edited, need_toolchain
from support import ROOT, need

need(modules=["unicorn", "capstone", "elftools"])

from checks import exports  # noqa: E402

import dilithium_lab as lab  # noqa: E402
from dilithium_lab.checking.scenes import scenes  # noqa: E402
from dilithium_lab.spec import packing  # noqa: E402

slow = pytest.mark.slow
PROMPTS = ROOT / "vectors/edges/ML-DSA-44"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    need_toolchain("cortex-m4")
    path = tmp_path_factory.mktemp("export")
    lab.export("ML-DSA-44", path, only=["keygen", "verify"], prefix="boot")
    return path


@slow
def test_the_report_names_the_build_and_every_check(cli, folder, tmp_path):
    need("clang", "sha256sum")
    prompt = PROMPTS / "keyGen/prompt.json"
    done = cli("check", folder, prompt, "--cc", "clang", "--cflags=-Os", "--out", tmp_path)
    assert done.status == 0 and "PASSED" in done.out
    report = json.loads((tmp_path / "check.json").read_text())
    assert report["compiler"].startswith("clang ") and "-Os" in report["flags"]
    listing = "".join(
        f"{hashlib.sha256((folder / name).read_bytes()).hexdigest()}  {name}\n"
        for name in report["sources"]
    )
    assert report["sources_sha256"] == hashlib.sha256(listing.encode()).hexdigest()
    assert report["sources_sha256"] in (tmp_path / "check.txt").read_text()
    ran = {(each["operation"], each["check"]) for each in report["results"] if each["runs"]}
    assert ran == {
        *(("keygen", check) for check in ("timing", "residue", "edges", "ACVP")),
        *(("verify", check) for check in ("residue", "edges")),
        ("Keccak", "timing"),
        ("mu", "residue"),
    }


@slow
def test_a_wrong_bound_fails_the_edge_cases_and_the_prompt(cli, folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    kernels = copy / "boot_kernels.c"
    kernels.write_text(kernels.read_text().replace("bound = 130994", "bound = 130995"))
    only = ("--only", "edges", "--only", "acvp")
    done = cli("check", copy, PROMPTS / "sigVer/prompt.json", *only, "--json")
    failed = [each for each in json.loads(done.out)["results"] if each["findings"]]
    assert done.status == 1
    assert [(each["operation"], each["check"]) for each in failed] == [
        ("verify", "edges"),
        ("verify", "ACVP"),
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--only", "timming"], "timing"),
        (["--only", "acvp"], "go together"),
        (["missing.json"], "missing.json"),
        (["--cc", "no-such-cc"], "there is no compiler"),
        (["--target", "cortex-m5"], "cortex-m5"),
    ],
)
def test_bad_arguments_give_one_line(cli, folder, arguments, cause):
    done = cli("check", folder, *arguments)
    assert (done.status, done.err.count("\n")) == (2, 1) and cause in done.err


def test_a_folder_that_is_no_export_gives_one_line(cli, tmp_path):
    done = cli("check", tmp_path)
    assert done.status == 2 and "has no export.json" in done.err


def test_the_keys_whose_timing_is_compared_share_no_secret():
    p = exports.plans("streamed")[0].parameters
    keys = [packing.split(packing.sk_layout(p), scene.sk) for scene in scenes(p)]
    for part in ("K", "s1", "s2", "t0"):
        assert len({key[part] for key in keys}) == 3


OWN_KECCAK = """
#include <stdint.h>
void other_keccak_f(uint32_t *state);
void chip(uint32_t *state)
{
    for (volatile uint32_t turns = TURNS; turns; turns--) {}
    other_keccak_f(state);
}
"""


@slow
def test_a_keccak_of_ones_own_is_checked_too(tmp_path):
    need_toolchain("cortex-m4")
    lab.export("ML-DSA-44", tmp_path, only="keygen", options={"keccak": "chip:300"})
    with pytest.raises(lab.InputError, match="calls your chip; put a"):
        lab.check(tmp_path, only="timing")
    other = lab.export("ML-DSA-44", only="keygen", prefix="other").files
    (tmp_path / "other.S").write_text(other["other_keccak_f.S"])
    (tmp_path / "chip.c").write_text(OWN_KECCAK.replace("TURNS", "state[0] % 8"))
    report = lab.check(tmp_path, only="timing")
    assert [(x.operation, bool(x.findings)) for x in report.results if x.runs > 1] == [
        ("Keccak", True),
        ("keygen", False),
    ]
    assert "in chip" in report.findings[0]


def _in_kernels(old, new):
    def edit(files):
        [name] = (x for x in ("lab_kernels.c", "lab_kernels.h") if old in files[x])
        return files | {name: files[name].replace(old, new)}

    return edit


@slow
@pytest.mark.parametrize(
    ("build", "honest", "leaky", "finding"),
    [
        (
            "cortex-m0plus clang -O2",
            "lab_barrier(lab_barrier(x) >> 31)",
            "lab_barrier(x) >> 31",
            "sign, timing: the branch",
        ),
        ("cortex-m3 gcc -O1", "(x >> twos)", "(x / lab_operand(divisor / odd))", "of the divide"),
        (
            "cortex-m3 gcc -O1",
            "sign * ((int32_t)(field & lab_ones(bits)) - top)",
            "(int64_t)lab_barrier(sign * 65536) * ((int32_t)(field & lab_ones(bits)) - top) >> 16",
            "sign, timing: an operand of the long multiply in lab_k_schoolbook_window",
        ),
    ],
)
def test_a_leak_in_timing_is_found(build, honest, leaky, finding):
    found = exports.findings("streamed", build, ["timing"], _in_kernels(honest, leaky))
    assert any(finding in each for each in found)


@slow
def test_each_wipe_that_is_left_out_is_found():
    def edit(files):
        files = edited(files, "lab_kernels.h", r"\(bytes\) \+", "(bytes) / 2 +")
        return edited(files, "lab_kernels.c", r"lab_shake_init\(.*state, 0\);", "")

    found = exports.findings("streamed", "cortex-m4 gcc -O1", ["residue"], edit)
    assert found[0] == "mu, residue: after success, the state is not wiped"
    for operation in ("keygen", "sign", "verify"):
        assert any(f"{operation}, residue: after success, the stack" in each for each in found)
