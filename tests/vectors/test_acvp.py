import gzip
import json
import tracemalloc

import pytest

from dilithium_lab.spec.scheme import scheme
from dilithium_lab.vectors import check_files

SCHEME = scheme("ML-DSA-44")
SEED, RND = bytes(32), b"r" * 32
PK, SK = SCHEME.keygen(SEED)
SIGNATURE = SCHEME.sign(SK, b"abc", deterministic=True)
PURE = {"signatureInterface": "external", "preHash": "pure"}


def in_hex(fields):
    return {k: v.hex().upper() if isinstance(v, bytes) else v for k, v in fields.items()}


def document(mode, group, *tests, **header):
    tests = [in_hex({"tcId": n, **test}) for n, test in enumerate(tests, 1)]
    fixed = {"vsId": 7, "algorithm": "ML-DSA", "mode": mode, "revision": "FIPS204"}
    return fixed | header | {"testGroups": [in_hex({"tgId": 1, **group, "tests": tests})]}


def prompt(mode, group, *tests, **header):
    return document(
        mode, {"testType": "AFT", "parameterSet": "ML-DSA-44"} | group, *tests, **header
    )


TEST = {"sk": SK, "message": b"abc"}
PROMPT = prompt("sigGen", PURE | {"deterministic": True}, TEST, TEST | {"label": "the second"})
RESPONSE = document("sigGen", {}, *[{"signature": SIGNATURE}] * 2)
TEXT = json.dumps(PROMPT, indent=1)


@pytest.fixture
def run(cli, tmp_path):
    def call(command, *contents):
        paths = [tmp_path / f"{n}.json" for n in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            text = content if isinstance(content, str | bytes) else json.dumps(content)
            path.write_bytes(text.encode() if isinstance(text, str) else text)
        return cli("vectors", command, *paths)

    return call


@pytest.mark.parametrize(
    "variant",
    [
        TEXT,
        "\ufeff\n" + TEXT.replace("\n", "\r\n\r\n"),
        TEXT.encode("utf-16"),
        TEXT.replace(SK.hex().upper(), SK.hex()),
        json.dumps(dict(reversed(PROMPT.items()))),
        json.dumps(PROMPT, sort_keys=True),
        gzip.compress(TEXT.encode()),
    ],
    ids=range(7),
)
def test_a_variant_reads_as_the_clean_prompt(run, variant):
    assert json.loads(run("acvp", variant).out) == RESPONSE


def test_the_outer_array_is_kept(run):
    version = {"acvVersion": "1.0"}
    assert json.loads(run("acvp", [version, PROMPT]).out) == [version, RESPONSE]
    assert run("check", [version, PROMPT], RESPONSE).status == 0


@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        (
            prompt(
                "sigGen",
                PURE | {"deterministic": False, "keyFormat": "seed"},
                {"seed": SEED, "message": b"abc", "context": b"c", "rnd": RND},
                revision="FIPS204-tr1",
            ),
            {"signature": SCHEME.sign(SK, b"abc", b"c", rnd=RND)},
        ),
        (
            prompt("sigGen", {"deterministic": True}, {"sk": SK, "message": b"\0\0abc"}),
            {"signature": SIGNATURE},
        ),
        (
            prompt("sigVer", {"pk": PK}, {"message": b"\0\0abc", "signature": SIGNATURE}),
            {"testPassed": True},
        ),
        (
            prompt("sigVer", PURE, {"pk": PK[1:], "message": b"abc", "signature": SIGNATURE}),
            {"testPassed": False},
        ),
        (prompt("keyGen", {}, {"seed": SEED}), {"pk": PK, "sk": SK}),
    ],
    ids=["seed format", "sigGen of 2024", "sigVer of 2024", "short key", "keyGen"],
)
def test_each_shape_is_answered(run, asked, answer):
    tests = json.loads(run("acvp", asked).out)["testGroups"][0]["tests"]
    assert tests == [in_hex({"tcId": 1} | answer)]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (PROMPT | {"mode": "encapDecap"}, "unknown mode 'encapDecap'"),
        (PROMPT | {"revision": "FIPS204-tr2"}, "unknown revision 'FIPS204-tr2'"),
        (PROMPT | {"algorithm": "SLH-DSA"}, "unknown algorithm 'SLH-DSA'"),
        (TEXT.replace('"revision"', '"edition"'), "`revision` is missing"),
        (TEXT.replace("ML-DSA-44", "Dilithium2"), "unknown parameterSet 'Dilithium2'"),
        (TEXT.replace('"AFT"', '"GDT"'), "unknown testType 'GDT'"),
        (TEXT.replace('"external"', '"other"'), "unknown signatureInterface 'other'"),
        (TEXT.replace("true", "false"), "tcId 1: `rnd` is missing"),
        (TEXT.replace("616263", "61626"), "tcId 1: `message` is not"),
        (TEXT.replace(SK.hex().upper(), "00" * 2528), "seems to be Dilithium2"),
        (TEXT.replace('"tcId": 2', '"id": 2'), "after tcId 1: a test has no tcId"),
        (TEXT[:-200], "the file is cut off, after tcId 1"),
        (TEXT[:-1], "cut off"),
        (TEXT + "}", "not valid JSON"),
        (TEXT.replace('"tcId": 2,', '"tcId": 2'), "after tcId 1: it is not valid JSON"),
        ('{"a":' + "[" * 100_000, "nested more than"),
        (RESPONSE, "seems to be a response"),
        ("", "is empty"),
        ("[]", "has no tests"),
        ("[1]", "must be a JSON object"),
    ],
    ids=range(20),
)
def test_a_bad_prompt_is_refused_by_name(run, content, words):
    result = run("acvp", content)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert words in result.err


def test_check_takes_the_files_and_the_tests_in_any_order(run):
    backwards = json.loads(json.dumps(RESPONSE))
    backwards["testGroups"][0]["tests"].reverse()
    assert "2 of 2 tests match" in run("check", backwards, PROMPT).out


@pytest.mark.parametrize(
    ("answers", "status", "words"),
    [
        (
            [SIGNATURE, SIGNATURE[:40] + b"x" + SIGNATURE[41:]],
            1,
            "tcId 2 (the second), signature: z, polynomial 0, coefficient 3",
        ),
        ([SIGNATURE, SCHEME.sign(SK, b"abc", rnd=RND)], 1, "other randomness"),
        ([SIGNATURE], 1, "signature: missing"),
        ([SIGNATURE] * 3, 1, "tcId 3 is answered, but was not asked"),
        ([SIGNATURE, 5], 2, "not hexadecimal"),
        ([], 2, "has no tests"),
    ],
    ids=range(6),
)
def test_a_wrong_response(run, answers, status, words):
    result = run("check", PROMPT, document("sigGen", {}, *({"signature": a} for a in answers)))
    assert result.status == status
    assert words in result.out + result.err


def test_a_lenient_verifier_is_told_which_check_it_lacks(run):
    test = {"pk": PK, "message": b"abc", "signature": SIGNATURE + b"\0"}
    result = run(
        "check", prompt("sigVer", PURE, test), document("sigVer", {}, {"testPassed": True})
    )
    assert result.status == 1
    assert "its length is wrong" in result.out


def test_a_prompt_alone_or_twice_is_no_pass(run):
    assert "half a pair" in run("check", PROMPT).err
    assert run("check", PROMPT, PROMPT).status == 1


@pytest.mark.slow
@pytest.mark.long
def test_100_megabytes_are_not_held_in_memory(tmp_path):
    test = {"pk": PK, "message": bytes(500_000), "signature": SIGNATURE}
    asked, answered = tmp_path / "prompt.json", tmp_path / "response.json"
    asked.write_text(json.dumps(prompt("sigVer", PURE, *[test] * 100)))
    answered.write_text(json.dumps(document("sigVer", {}, *[{"testPassed": False}] * 100)))
    tracemalloc.start()
    (report,) = check_files(asked, answered)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "100 of 100" in report.summary
    assert asked.stat().st_size > 100e6 > 10 * peak
    asked.unlink()
