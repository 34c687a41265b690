"""What a reviewer asks of an export: tests on the device, its origin, and text that fits it."""

import difflib
import json
import re
import shlex
import shutil
from importlib.metadata import version

import pytest
from export.callers import SANITIZED, built_files, edited, need_toolchain, run
from support import ROOT, need

import dilithium_lab as lab

slow = pytest.mark.slow


def host_program(export, folder, main, *flags):
    need("gcc")
    export.save(folder)
    (folder / "main.c").write_text(main)
    strict = "-std=c99", "-Wall", "-Wextra", "-Wconversion", "-Werror"
    run("gcc", *strict, *flags, "main.c", *built_files(export.files), "-o", "main", cwd=folder)
    return run("./main", cwd=folder)


PAIRWISE = """
#include <stdio.h>
#include "lab.h"
LAB_ALIGNED static uint64_t arena[(LAB_ARENA_BYTES + 7) / 8];
static uint8_t seed[32], pk[LAB_PUBLIC_KEY_BYTES], sk[LAB_SECRET_KEY_BYTES];
static uint8_t sig[LAB_SIGNATURE_BYTES];
static void damaged(uint8_t *byte, uint8_t bits)
{
    *byte ^= bits;
    int status = lab_pairwise_test(sig, pk, KEY, arena), left = 0;
    *byte ^= bits;
    for (size_t i = 0; i < sizeof sig; i++)
        left |= sig[i];
    printf("%s ", left ? "left" : status == LAB_OK ? "pass" : "fail");
}
int main(void)
{
    lab_keygen(pk, sk, seed, arena);
    damaged(pk, 0), damaged(pk, 1), damaged(pk + 700, 1), damaged(KEY, 1), damaged(KEY + LATE, 1);
    return 0;
}
"""


@pytest.mark.parametrize(
    ("key_format", "key", "late"),
    [("standard", "sk", 128), pytest.param("seed", "seed", 31, marks=slow)],
)
def test_the_pairwise_test_passes_a_pair_and_fails_a_damaged_one(tmp_path, key_format, key, late):
    export = lab.export("ML-DSA-44", target="portable", key_format=key_format)
    printed = host_program(export, tmp_path, PAIRWISE, f"-DKEY={key}", f"-DLATE={late}")
    assert printed.split() == ["pass", "fail", "fail", "fail", "fail"]


def self_test_in_callers_memory(export, files=None):
    """Its result, and the RAM that it takes beside the arena and the buffers."""
    need_toolchain("cortex-m4")
    from dilithium_lab.engine.emulator import Machine

    files = files or export.files
    machine = Machine(export.toolchain.build(files, flags=["-DLAB_SELFTEST_NO_STATICS"]))
    sizes = re.findall(r"LAB_SELFTEST_\w+_BYTES (\d+)u", files["selftest/selftest.h"])
    arena = max(each.arena_bytes for each in export.plans)
    done = machine.call("lab_selftest_with", *(machine.output(int(n)) for n in [*sizes, arena]))
    return done.result, done.stack_bytes + machine.image.static_bytes


def test_the_self_test_takes_under_256_bytes_more_than_the_operations():
    export = lab.export("ML-DSA-44")
    result, taken = self_test_in_callers_memory(export)
    assert result == 0
    assert taken - max(each.estimate().stack_bytes for each in export.plans) < 128


@pytest.mark.parametrize("fault", [("prehashed != 0", "0"), (r"\(pk, pklen, ", "(pk, 136, ")])
def test_the_self_test_covers_the_mu_functions(fault):
    export = lab.export("ML-DSA-44", only="verify")
    line, _ = self_test_in_callers_memory(export, edited(export.files, "lab_kernels.c", *fault))
    assert "digest, right_" in export.files["selftest/selftest.c"].splitlines()[line - 1]


@pytest.mark.parametrize(
    "arguments",
    [
        "ML-DSA-44 ML-DSA-65 --only verify --ram verify=3KiB --prefix boot --api pqclean",
        "ML-DSA-44 --strategy reference --key-format seed --option sign.cs=lanes --target rv32imc",
        "ML-DSA-44 --stream --only verify --cost keccak_f=100 --option keccak=lab_theirs:64",
        pytest.param("ML-DSA-44 --only verify --cc clang '--cflags=-Os -g'", marks=slow),
        pytest.param("ML-KEM-512 --only encaps --from 'my scheme'", marks=slow),
    ],
)
def test_each_file_names_its_licence_and_a_command_that_makes_it_again(
    cli, tmp_path, monkeypatch, arguments
):
    monkeypatch.chdir(tmp_path)
    if "--from" in arguments:
        shutil.copytree(ROOT / "examples/ml_kem", "my scheme")
    assert cli("export", *shlex.split(arguments), "--out", "first").status == 0
    files = [path for path in (tmp_path / "first").rglob("[!.]*") if path.is_file()]
    texts = {path.relative_to(tmp_path / "first"): path.read_text() for path in files}
    command = json.loads((tmp_path / "first/export.json").read_text())["command"]
    for name, text in texts.items():
        assert f"Dilithium Lab {version('dilithium-lab')}" in text and command in text
        assert "SPDX-License-Identifier: Apache-2.0" in text or name.suffix == ".json"
    (tmp_path / "second").mkdir()
    monkeypatch.chdir(tmp_path / "second")
    assert cli(*shlex.split(command)[1:]).status == 0
    assert {name: name.read_text() for name in texts} == texts


@pytest.mark.parametrize(
    "given",
    [{"options": {"ct": ["ntt", "lanes"]}, "ram": 4096}, {"cflags": ["-DX=*/", "-O2"]}],
)
def test_no_command_is_given_that_would_make_other_files(given):
    from dilithium_lab.engine.export.stamp import command_line

    assert not command_line(["ML-DSA-44"], given)
    assert command_line(["ML-DSA-44"], {"ram": 4096}).endswith("--ram 4096 --out .")


@pytest.mark.parametrize("key_format", ["standard", "seed", "expanded"])
def test_the_header_and_readme_fit_the_key_format_and_speak_of_timing(key_format):
    files = lab.export("ML-DSA-44", key_format=key_format, target="cortex-m3").files
    assert ("bytes 64 to 127" in files["lab.h"]) == (key_format == "standard")
    for name in ("lab.h", "README.md"):
        text = " ".join(files[name].replace("*", "").split())
        assert "Timing may show" in text and "64-bit result meets only public values" in text
        assert "must vouch" not in text


@pytest.mark.parametrize(("target", "frame"), [("cortex-m0plus", 36), ("rv32imc", 128)])
def test_the_readme_gives_the_stack_to_reserve(target, frame):
    export = lab.export("ML-DSA-44", target=target)
    deepest = max(each.estimate().stack_bytes for each in export.plans)
    assert f"Reserve {deepest + frame} B of stack" in export.files["README.md"]


def test_kernels_have_short_names_and_a_line_on_their_bounds():
    text = lab.export(["ML-DSA-44", "ML-DSA-87"]).files["lab_kernels.c"]
    kernels = re.findall(r"(?s)(/\*(?:(?!\*/).)*\*/)\nLAB_KERNEL \w+ (lab_k_\w+)", text)
    assert len(kernels) == len(re.findall(r"LAB_KERNEL \w+ lab_k_", text)) > 40
    assert not [name for comment, name in kernels if "Bounds: " not in comment]
    assert not [name for _, name in kernels if re.search(r"_\d+_\d+", name)]


def test_a_small_change_of_choice_gives_a_small_diff():
    one, other = (
        lab.export("ML-DSA-65", only="sign", options={"s1_cache": n}).files for n in (1, 2)
    )
    changed = sum(
        line.startswith("+")
        for name in one
        for line in difflib.unified_diff(one[name].splitlines(), other[name].splitlines(), n=0)
        if name != "arena.h"
    )
    assert one.keys() == other.keys() and changed < 60


PEERS_CODE = r"""
#include <stdio.h>
#include <string.h>
#include "api.h"
#define CHECK(x) if (!(x)) return printf("line %d", __LINE__), 0
static int broken;
int randombytes(uint8_t *out, size_t size)
{
    memset(out, 7, size);
    return broken;
}
static uint8_t pk[N(CRYPTO_PUBLICKEYBYTES)], sk[N(CRYPTO_SECRETKEYBYTES)], sm[N(CRYPTO_BYTES) + 5];
int main(void)
{
    size_t length, opened;
    CHECK(!N(crypto_sign_keypair)(pk, sk));
    memcpy(sm, "hello", 5);
    CHECK(!N(crypto_sign)(sm, &length, sm, 5, sk) && length == sizeof sm);
    for (size_t i = 0; i < length; i++)
        printf("%02x", sm[i]);
    CHECK(!N(crypto_sign_verify)(sm, N(CRYPTO_BYTES), sm + N(CRYPTO_BYTES), 5, pk));
    CHECK(N(crypto_sign_open)(sm, &opened, sm, length - 1, pk) == -1 && !opened);
    CHECK(N(crypto_sign_open)(sm, &opened, sm, 3, pk) == -1);
    CHECK(!N(crypto_sign_open)(sm, &opened, sm, length, pk));
    CHECK(opened == 5 && !memcmp(sm, "hello", 5));
#ifdef CONTEXT
    CHECK(!N(crypto_sign_ctx)(sm, &length, sm, 5, pk, 9, sk));
    CHECK(N(crypto_sign_open_ctx)(sm, &opened, sm, length, pk, 8, pk) == -1);
    CHECK(!N(crypto_sign_open_ctx)(sm, &opened, sm, length, pk, 9, pk));
    CHECK(N(crypto_sign_signature_ctx)(sm, &length, pk, 5, pk, 256, sk) == -1 && !length);
#endif
    broken = 1;
    CHECK(N(crypto_sign_keypair)(pk, sk) == -1);
    return 0;
}
"""


@pytest.mark.parametrize(
    ("sets", "api", "start"),
    [
        (["ML-DSA-44"], "pqm4", ""),
        pytest.param(["ML-DSA-65", "ML-DSA-44"], "PQClean", "PQCLEAN_MLDSA65_CLEAN_", marks=slow),
        pytest.param(["Dilithium2"], "pqclean", "PQCLEAN_DILITHIUM2_CLEAN_", marks=slow),
    ],
)
def test_code_that_was_written_for_a_peer_runs(tmp_path, sets, api, start):
    export, spec = lab.export(sets, target="portable", api=api), lab.scheme(sets[0])
    hedged = sets[0].startswith("ML")
    flags = [f"-DN(x)={start}##x" if start else "-DN(x)=x", *["-DCONTEXT"] * hedged]
    printed = host_program(export, tmp_path, PEERS_CODE, *flags, *SANITIZED[1:] * bool(start))
    _, sk = spec.keygen(b"\7" * 32)
    how = {"rnd": b"\7" * 32} if hedged else {"deterministic": True}
    assert printed == (spec.sign(sk, b"hello", **how) + b"hello").hex()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("ML-DSA-44 --api wolfssl", "pqclean"),
        ("ML-DSA-44 ML-DSA-65 --api pqm4", "one set"),
        ("ML-DSA-44 --api pqm4 --key-format seed", "standard secret key"),
        ("ML-DSA-44 --api pqm4 --stream --only verify", "no streams"),
        ("ML-DSA-44 --api pqm4 --prefix api", "another prefix"),
    ],
)
def test_functions_that_cannot_be_given_are_refused(cli, tmp_path, arguments, cause):
    done = cli("export", *arguments.split(), "--out", tmp_path / "out")
    assert done.status == 2 and cause in done.err and not (tmp_path / "out").exists()
