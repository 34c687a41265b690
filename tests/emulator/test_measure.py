import json
import subprocess

import numpy as np
import pytest
from support import need, shared

need("arm-none-eabi-gcc", modules=["unicorn", "capstone", "elftools"])

from emulator.replay import MESSAGES, pqclean_source, write_export  # noqa: E402

from allocator.errors import InputError  # noqa: E402
from dilithium_lab.measuring import measure  # noqa: E402
from dilithium_lab.mldsa.messages import (  # noqa: E402
    read_messages,
    signing_work,
    typical_messages,
)
from dilithium_lab.spec import SETS, Scheme, custom_parameters  # noqa: E402

STUBS = "int randombytes(void *out, unsigned n) { return 0; } int main(void) { return 0; }"


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return write_export(tmp_path_factory.mktemp("a folder"))


@pytest.fixture
def messages(tmp_path):
    path = tmp_path / "messages.txt"
    path.write_bytes(b"\n".join(MESSAGES))
    return path


def link(folder, *sources, core="cortex-m4", flags=(), stubs=STUBS):
    names = [f"{n}.c" for n in range(len(sources) + 1)]
    for name, source in zip(names, [*sources, stubs], strict=True):
        (folder / name).write_text(source)
    command = ["arm-none-eabi-gcc", f"-mcpu={core}", "-mthumb", "-O1", "--specs=nosys.specs"]
    subprocess.run([*command, *flags, *names], cwd=folder, check=True, capture_output=True)
    return folder / "a.out"


def test_an_export_is_measured(export):
    result = measure(export, messages=MESSAGES, strict=True)
    assert (result.target, result.flags[-1]) == ("cortex-m4", "-O2")
    assert 0 < result.flash_bytes - result.flash_without_keccak_bytes < 32
    sign = result.operation("sign")
    assert sign.ram_bytes == 200 + sign.stack_bytes > 200
    assert (sign.runs, sign.options) == (2, {"cs": "ntt"})
    assert sign.buffer_bytes == 2420 + 2560 + 2 + 32  # The signature, key, message and rnd.
    assert sign.instructions < sign.max_instructions
    rows = {row.function: row for row in sign.profile}
    copy, keccak = rows["lab_k_copy_1"], rows["lab_keccak_f"]
    assert copy.calls == keccak.calls == 1.5
    assert copy.inclusive_instructions == copy.instructions + keccak.instructions
    assert round(sum(row.instructions for row in sign.profile)) == sign.instructions
    assert f"{sign.instructions:,}" in result._repr_html_()


def test_the_command_prints_tables_or_json(cli, export, messages):
    done = cli("measure", export, "--messages", messages, "--only", "sign", "--lto")
    assert (done.status, done.err) == (0, "")
    assert "lab_k_copy_1" in done.out and "-flto" in done.out and "keygen" not in done.out
    done = cli("measure", export, "--messages", messages, "--target", "cortex-m0+", "-Os", "--json")
    data = json.loads(done.out)
    assert data["flags"] == ["-mcpu=cortex-m0plus", "-mthumb", "-Os"]
    assert [each["operation"] for each in data["operations"]] == ["keygen", "sign", "verify"]
    assert all(each["ram_bytes"] >= 200 for each in data["operations"])


def test_the_default_work_on_a_custom_set_with_one_operation(tmp_path):
    numbers = {"k": 2, "l": 1, "eta": 2, "tau": 30, "gamma1": 2**17, "gamma2": 95232, "omega": 80}
    toy = custom_parameters(**numbers, name="toy")
    operations = {"sign": {"function": "lab_sign", "arena_bytes": 200}}
    sets = [{"name": "toy", "parameters": numbers, "operations": operations}]
    write_export(tmp_path, toy, typical_messages(toy), sets=sets, target="portable")
    (sign,) = measure(tmp_path).operations
    assert (sign.set, sign.runs) == ("toy", 8)
    with pytest.raises(InputError, match="no verify in this build"):
        measure(tmp_path, only=["verify"])


@pytest.mark.parametrize(
    ("edit", "status", "cause"),
    [
        (("sizeof SK, arena", "sizeof SK - 9, arena"), 1, "sk differs from byte 2551"),
        (("i < mlen", "i < mlen % 2"), 1, "sig differs from byte 0, for message 2"),
        (("return seed[31]", "return -3"), 1, "returns -3"),
        (("mlen), siglen)", "mlen), 32)"), 1, "accepts a signature damaged"),
        (("|| !a", "|| a"), 1, "refuses a valid signature"),
        (("i < 200", "i < 201"), 2, "byte 200 of the 200-byte buffer arena"),
        (("i < 200; i++) state[i] = i", "; i++) state[0] = i"), 2, "in lab_keccak_f"),
    ],
)
def test_wrong_code_is_caught(cli, tmp_path, messages, edit, status, cause):
    folder = write_export(tmp_path / "out", edit=edit)
    done = cli("measure", folder, "--messages", messages, "--limit", 10**6)
    assert (done.status, done.out, done.err.count("\n")) == (status, "", 1)
    assert cause in done.err


@pytest.mark.parametrize(
    ("name", "prefix", "context", "rnd", "core", "flags"),
    [
        ("ML-DSA-65", "PQCLEAN_MLDSA65_CLEAN_", True, bytes(32), "cortex-m0plus", []),
        ("ML-DSA-44", "dilithium2_", True, None, "cortex-m3", []),
        (
            "Dilithium2",
            "",
            False,
            bytes(64),
            "cortex-m4",
            ["-Ttext=0x8000000", "-Tdata=0x20000000"],
        ),
    ],
)
def test_anyones_elf_is_measured(tmp_path, name, prefix, context, rnd, core, flags):
    source = pqclean_source(name, prefix, context, rnd)
    elf = link(tmp_path, source, core=core, flags=flags)
    if rnd and not context:
        # The replay knows only its own randomised signature, and verify is given the other.
        result = measure(elf, messages=MESSAGES, only=["keygen", "sign"])
    else:
        result = measure(elf, messages=MESSAGES)
    keygen = result.operation("keygen", name)
    assert result.target == core and "GCC" in result.compiler
    assert (keygen.heap_bytes, result.operation("sign").heap_bytes) == (250, 0)
    assert keygen.ram_bytes == keygen.stack_bytes + 250 + keygen.static_bytes
    assert keygen.static_bytes >= 8


def test_an_elf_with_only_a_verifier_needs_its_set_named(tmp_path):
    source = "#define crypto_sign_keypair other\n" + pqclean_source("Dilithium3", context=False)
    elf = link(tmp_path, source)
    with pytest.raises(InputError, match="give --set"):
        measure(elf, messages=MESSAGES)
    assert len(measure(elf, messages=MESSAGES, set="dilithium3").operations) == 2


def test_several_sets_in_one_elf(tmp_path):
    first, second = pqclean_source("ML-DSA-87", "a_"), pqclean_source("ML-DSA-44", "b_")
    elf = link(tmp_path, first, second.replace("int initialised", "static int initialised"))
    sets = [each.set for each in measure(elf, messages=MESSAGES, only=["verify"]).operations]
    assert sets == ["ML-DSA-44", "ML-DSA-87"]
    assert len(measure(elf, messages=MESSAGES, set="ML-DSA-87").operations) == 3


def test_bad_input_gets_one_line(cli, tmp_path, export):
    elf = link(tmp_path)
    (tmp_path / "short.elf").write_bytes(elf.read_bytes()[:3000])
    (tmp_path / "empty.txt").write_text("\n")
    (tmp_path / "numbers.json").write_text("[1, 2]")
    for arguments, cause in [
        ([tmp_path / "absent"], "No such file"),
        ([tmp_path], "has no export.json"),
        ([tmp_path / "0.c"], "not an ELF file"),
        ([tmp_path / "short.elf"], "damaged"),
        ([elf], "no crypto_sign_keypair"),
        ([elf, "-Os"], "already built"),
        ([export, "--target", "z80"], "unknown target"),
        ([export, "--set", "ML-DSA-87"], "choose from ML-DSA-44"),
        ([export, "--messages", tmp_path / "empty.txt"], "0 messages"),
        ([export, "--messages", tmp_path / "numbers.json"], "list of strings"),
        ([write_export(tmp_path / "newer", version=2)], "$.version"),
    ]:
        done = cli("measure", *arguments)
        assert (done.status, done.err.count("\n")) == (2, 1)
        assert cause in done.err


@pytest.mark.parametrize(
    "content",
    ["é 1\ntwo".encode(), "é 1\r\n\r\ntwo\r\n".encode("utf-16"), '\ufeff ["é 1", "two"]'.encode()],
)
def test_message_files_read_alike(tmp_path, content):
    (tmp_path / "m").write_bytes(content)
    assert read_messages(tmp_path / "m") == ["é 1".encode(), b"two"]


def mean_work(name, messages):
    _, sk = Scheme(SETS[name]).keygen(bytes(32))
    return np.mean([signing_work(SETS[name], sk, message) for message in messages], axis=0)


@pytest.mark.parametrize(("name", "attempts"), [("ML-DSA-44", 4.25), ("ML-DSA-87", 3.85)])
def test_typical_messages_take_the_attempts_of_fips_204_table_1(name, attempts):
    messages = typical_messages(name)
    assert len(set(messages)) == 8
    assert mean_work(name, messages)[0] == pytest.approx(attempts, rel=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ML-DSA-44", "ML-DSA-65", "ML-DSA-87"])
def test_typical_messages_do_the_work_of_the_public_benchmark(name):
    theirs = read_messages(shared(f"conformance/cctv/benchmark/{name}.json"))
    assert mean_work(name, typical_messages(name)) == pytest.approx(
        mean_work(name, theirs), rel=0.08
    )


def budgeted(folder, facts=None, **budget):
    operations = {"keygen": {"function": "lab_keygen", "arena_bytes": 200, "budget": budget}}
    sets = [{"name": "ML-DSA-44", "operations": operations}]
    return write_export(folder, sets=sets, **facts or {})


def test_a_broken_budget_gives_the_report_and_status_1(cli, tmp_path):
    result = measure(budgeted(tmp_path / "wide", ram_bytes=10**6, flash_bytes=10**6))
    ram, flash = (each.measured_bytes for each in result.budgets)
    assert ram == result.operation("keygen").ram_bytes
    assert 2560 + 1312 < flash < result.flash_bytes - 2420, "only what keygen needs is linked"
    exact = budgeted(tmp_path / "exact", ram_bytes=ram, flash_bytes=flash)
    assert cli("measure", exact).status == 0
    for cause, arguments in {
        "RAM of ML-DSA-44 keygen": [exact, "--cflags=-O0"],
        "Flash of ML-DSA-44 keygen": [budgeted(tmp_path / "flash", flash_bytes=flash - 1)],
        "Flash of the image": [budgeted(tmp_path / "image", {"image_budget_bytes": flash - 1})],
    }.items():
        done = cli("measure", *arguments)
        assert (done.status, done.err.count("\n")) == (1, 1)
        assert done.err.startswith(cause) and "over the budget" in done.out


def test_the_report_names_a_stand_in_and_never_runs_the_manifests_compiler(tmp_path):
    folder = budgeted(tmp_path, {"built_with": "no-such-cc -Oz"})
    assert "made for no-such-cc -Oz" in str(measure(folder, "cortex-m0plus"))
    assert "one-cycle multiplier" in str(measure(folder, "cortex-m0plus"))
    assert "stands in" in measure(folder, "cortex-m33").to_dict()["stand_in"]
    assert not measure(folder).stand_in
