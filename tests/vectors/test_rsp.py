import gzip
import io
import re
import tracemalloc
from dataclasses import replace

import pytest

from dilithium_lab.spec import SETS, packing
from dilithium_lab.spec.scheme import scheme
from dilithium_lab.vectors import check_files, kat, kat_rsp

P = SETS["ML-DSA-44"]
CLEAN = kat_rsp(P, 2)
FIRST, SECOND = (kat.answer(P, request, False) for request in kat.requests(2))
INTERNAL = scheme(P).sign_internal(FIRST.sk, FIRST.msg, deterministic=True)


@pytest.fixture
def check(cli, tmp_path):
    def run(content, *options):
        path = tmp_path / "theirs.rsp"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return cli("vectors", "check", path, *options)

    return run


def test_the_command_prints_the_file(cli):
    assert cli("vectors", "kat", "ml_dsa_44", "--count", 2).out == CLEAN
    request = cli("vectors", "kat", "Dilithium2", "--count", 2, "--req").out
    assert request == kat.kat_req(2)
    assert request.startswith("count = 0\nseed = 061550234D158C5E")
    assert request.endswith("\npk =\nsk =\nsmlen =\nsm =\n\n")
    assert cli("vectors", "kat", "Dilithium2", "--count", 0).status == 2


@pytest.mark.parametrize("mode", ["deterministic", "randomized"])
@pytest.mark.parametrize("name", SETS)
def test_the_set_and_mode_are_worked_out(check, name, mode):
    result = check(kat_rsp(name, 1, randomized=mode == "randomized"))
    assert result.status == 0
    assert f"{name} ({SETS[name].version.title}), {mode}: 1 of 1" in result.out


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.encode("utf-16"),
        CLEAN.lower(),
        CLEAN.replace("\n", " \n\n\t\n"),
        CLEAN.replace(" = ", "=").rstrip(),
        CLEAN.replace("# ML-DSA-44", "# Dilithium2 \xe9").encode("cp1252"),
        gzip.compress(CLEAN.encode()),
    ],
    ids=range(9),
)
def test_a_variant_reads_as_the_clean_file(check, variant):
    assert check(variant) == check(CLEAN)
    assert check(variant).status == 0


def test_standard_input(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert "2 of 2" in cli("vectors", "check", "-").out


def test_a_cut_off_file_is_an_error_with_its_place(check):
    ends = {found.end() for found in re.finditer(r"^sm = \w+", CLEAN, re.MULTILINE)}
    cuts = {
        at + step for found in re.finditer("\n", CLEAN) for at in found.span() for step in (-2, 3)
    }
    for cut in sorted(cuts - {end + extra for end in ends for extra in range(3)}):
        if 14 < cut < len(CLEAN):
            result = check(CLEAN[:cut])
            assert (result.status, result.out) == (2, ""), cut
            assert re.search(r"line \d+", result.err), cut
    assert "ends after 1 records, not 2" in check(CLEAN[: min(ends)], "--count", 2).err


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("\ufeff \n", "is empty"),
        ("# Dilithium2\n", "no records"),
        (kat.kat_req(1), "line 5: pk is blank"),
        (CLEAN.replace("pk = ", "pk = G", 1), "line 7: pk is cut off, or is not hex"),
        (CLEAN.replace("mlen = 33", "mlen = x"), "line 5: mlen must be"),
        (CLEAN.replace("seed = ", "seed = 00"), "line 4: the seed has 49 bytes"),
        (gzip.compress(CLEAN.encode())[:-500], "cut off or damaged"),
        (bytes(range(1, 256)), "line 1: expected `count"),
        (str(replace(FIRST, pk=b"a", sk=b"b", sm=b"c")), "as no version"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_never_a_pass(check, content, words):
    result = check(content)
    assert result.status == 2
    assert words in result.err


def test_a_missing_file(cli, tmp_path):
    assert "No such file" in cli("vectors", "check", tmp_path / "none.rsp").err


def test_the_first_coefficient_that_differs_is_named(check):
    parts = packing.sk_decode(P, SECOND.sk)
    parts[-1][2, 17] += 1
    result = check(f"{FIRST}\n{replace(SECOND, sk=packing.sk_encode(P, *parts))}")
    assert result.status == 1
    assert "record 1, sk: t0, polynomial 2, coefficient 17" in result.out


def signed(signature):
    return str(replace(FIRST, sm=signature + FIRST.msg))


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (kat_rsp("Dilithium2", 1), ["--set", "ML-DSA-44"], "pk of Dilithium2 (round 3.1)"),
        (kat_rsp("Dilithium2-r3.0", 1), ["--set", "Dilithium2"], "pk of Dilithium2-r3.0"),
        (kat_rsp("Dilithium2", 1).replace("Dilithium2", "ML-DSA-44"), [], "another version"),
        (CLEAN, ["--randomized"], "this is the deterministic signature"),
        (f"{FIRST}\n{kat.answer(P, SECOND, True)}", [], "this is the randomized signature"),
        (signed(INTERNAL), ["--interface", "pure"], "bare"),
        (signed(scheme(P).sign(FIRST.sk, FIRST.msg, rnd=b"x" * 32)), [], "other randomness"),
        (signed(FIRST.sm[: P.sig_bytes - 1] + b"\xff"), [], "hints are malformed"),
        (str(replace(FIRST, sm=FIRST.msg + FIRST.sm[: P.sig_bytes])), [], "must come before"),
        (str(replace(FIRST, sm=FIRST.sm[:-1] + b"x")), [], "copy of the message"),
    ],
    ids=range(10),
)
def test_the_likely_cause_is_given(check, content, options, cause):
    result = check(content, *options)
    assert result.status == 1
    assert cause in result.out


@pytest.mark.slow
@pytest.mark.long
def test_100_megabytes_are_not_held_in_memory(tmp_path):
    record = kat.answer(P, replace(FIRST, msg=bytes(250_000)), False)
    path = tmp_path / "large.rsp"
    with path.open("w") as file:
        file.writelines([f"{record}\n"] * 100)
    tracemalloc.start()
    (report,) = check_files(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "100 of 100" in report.summary
    assert path.stat().st_size > 100e6 > 10 * peak
    path.unlink()
