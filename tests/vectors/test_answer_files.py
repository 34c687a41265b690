"""Other projects' answer files. The signatures are the oracle's, where it can make them."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from spec import oracles

from dilithium_lab.spec import SETS, Scheme
from dilithium_lab.vectors import answer_acvp, kat, kat_rsp

P = SETS["ML-DSA-44"]
OURS = Scheme(P)
XI, RND, MSG, CTX = bytes(range(32)), bytes(range(1, 33)), b"a message", b"boot"
PK, SK = OURS.keygen(XI)
PURE = oracles.sign(P.name, SK, MSG, CTX)
HEDGED = OURS.sign(SK, MSG, CTX, rnd=RND)
HASHED = OURS.sign(SK, MSG, CTX, rnd=RND, prehash="SHA2-512")
INTERNAL = OURS.sign_internal(SK, MSG, deterministic=True)


def record(**fields):
    return (
        "".join(f"{k} = {v.hex() if isinstance(v, bytes) else v}\n" for k, v in fields.items())
        + "\n"
    )


@pytest.fixture
def check(cli, tmp_path):
    def run(*texts, options=()):
        for number, text in enumerate(texts):
            (tmp_path / str(number)).write_text(text)
        return cli("vectors", "check", *(tmp_path / str(n) for n in range(len(texts))), *options)

    return run


@pytest.mark.parametrize(
    ("fields", "way"),
    [
        (
            {
                "sm": HEDGED + MSG,
                "ctx": CTX,
                "rng": RND,
                "msg": MSG,
                "xi": XI,
                "seed": bytes(48),
                "count": 0,
            },
            "randomized",
        ),
        (
            {"seed": XI, "pkey": PK, "skey": SK, "msg": MSG, "ctxlen": 4, "ctx": CTX, "sig": PURE},
            "deterministic",
        ),
        (
            {"sk": SK, "message": MSG, "context": CTX, "rnd": bytes(32), "signature": PURE},
            "deterministic",
        ),
        ({"xi": XI, "msg": MSG, "ctx": "", "sig": INTERNAL}, "internal interface"),
        ({"xi": XI, "msg": MSG, "ctx": CTX, "rnd": RND, "sig": HASHED}, "pre-hashed with SHA2-512"),
        (
            {"xi": XI, "msg": MSG, "ctx": CTX, "rnd": RND, "hashAlg": "SHA-512", "sig": HASHED},
            "SHA2-512",
        ),
        (
            {"sk": SK, "mu": bytes(64), "sig": OURS.sign_mu(SK, bytes(64), deterministic=True)},
            "external mu",
        ),
        ({"pk": PK, "msg": MSG, "ctx": CTX, "sig": HEDGED}, "(FIPS 204)"),
        ({"seed": XI, "sk": SK, "pk": PK}, "(FIPS 204)"),
    ],
    ids=range(9),
)
def test_a_record_matches_until_its_answer_is_changed(check, fields, way):
    result = check(record(**fields) * 2)
    assert (result.status, result.err) == (0, "")
    assert f"{way}: 2 of 2 records match" in result.out
    name = next(name for name in ("sm", "sig", "signature", "pk") if name in fields)
    wrong = fields | {name: bytes([fields[name][0] ^ 1]) + fields[name][1:]}
    assert "after 1 that do" in check(record(**fields) + record(**wrong)).out
    assert check(record(**wrong)).status == 1


@pytest.mark.parametrize(
    ("fields", "options", "cause"),
    [
        ({"ctx": CTX, "rnd": RND, "sig": PURE}, [], "this is the deterministic signature"),
        ({"ctx": CTX, "sig": INTERNAL}, [], "bare"),
        ({"sig": INTERNAL}, ["--interface", "pure"], "bare"),
        ({"ctx": CTX, "sig": oracles.sign(P.name, SK, MSG)}, [], "with no context"),
        ({"ctx": CTX, "rnd": RND, "hashAlg": "SHAKE256", "sig": HASHED}, [], "does not verify"),
    ],
    ids=range(5),
)
def test_what_a_file_gives_must_have_been_used(check, fields, options, cause):
    result = check(record(xi=XI, msg=MSG, **fields), options=options)
    assert result.status == 1
    assert cause in result.out


def test_a_field_may_be_in_some_records_only(check):
    bare = record(xi=XI, msg=MSG, sig=oracles.sign(P.name, SK, MSG))
    assert "3 of 3" in check(bare + record(ctx=CTX, sig=PURE, xi=XI, msg=MSG) + bare).out


def test_verdicts_are_compared(check):
    fields = {"pk": PK, "msg": MSG, "ctx": CTX}
    good = record(**fields, sig=PURE, result="P") + record(**fields, sig=INTERNAL, result="F (3)")
    assert "2 of 2" in check(good).out
    assert check(good.replace("F (3)", "P")).status == check(good.replace("= P", "= F")).status == 1


def test_sections_may_change_the_set(check):
    first, second = kat_rsp("ML-DSA-44", 1), kat_rsp("ML-DSA-65", 1)
    assert "ML-DSA-65 (FIPS 204), deterministic: 2 of 2" in check(first + second).out
    body = first.removeprefix("# ML-DSA-44")
    assert "2 of 2" in check(f"[ML-DSA-44]{body}[ML-DSA-65]\n{second}").out
    assert check(f"[ML-DSA-65]{body}").status == 1


def test_an_unknown_field_is_named(check):
    result = check(record(seed=XI, sk=SK, pk=PK, cycles=12) * 2)
    assert result.status == 0
    assert result.err.count("\n") == 1
    assert "`cycles` is not known" in result.err


@pytest.mark.parametrize("name", ["ML-DSA-44", "ML-DSA-87"])
def test_the_draft_is_named(check, name):
    version = replace(SETS[name].version, binds_dimensions=False, frames_message=False)
    draft = str(kat.answer(replace(SETS[name], version=version), next(kat.requests(1)), False))
    for title in ("", "# Dilithium2\n", f"# {name}\n"):
        result = check(title + draft)
        assert result.status == 2
        assert "draft of August 2023" in result.err
    assert "2023" in check(draft, options=["--set", name]).out


def test_the_aes_variant_is_named_by_its_title_or_its_keys(check):
    assert "AES variant" in check(Path(__file__).with_name("untitled.rsp").read_text()).err
    assert "AES variant" in check(kat_rsp("Dilithium2", 1).replace("ium2", "ium2-AES")).err


def test_an_internal_projection_is_a_whole_pair(check, tmp_path):
    group = {"parameterSet": P.name, "deterministic": True, "signatureInterface": "external"}
    test = {
        "tcId": 1,
        "sk": SK.hex(),
        "message": MSG.hex(),
        "context": CTX.hex(),
        "hashAlg": "none",
    }

    def document(**answer):
        groups = [group | {"preHash": "pure", "tests": [test | answer]}]
        return json.dumps(
            {"algorithm": "ML-DSA", "mode": "sigGen", "revision": "FIPS204", "testGroups": groups}
        )

    prompt, whole = document(), document(signature=PURE.hex())
    (tmp_path / "prompt").write_text(prompt)
    response = json.dumps(answer_acvp(tmp_path / "prompt"))
    for files, reports in [
        ([whole], 1),
        ([whole, whole], 2),
        ([whole, response], 1),
        ([whole, prompt], 1),
        ([response, whole], 1),
        ([whole, prompt, response], 2),
    ]:
        assert check(*files).out.count("1 of 1 tests match") == reports
    assert check(document(signature=HEDGED.hex())).status == 1
    assert check(whole, response.replace(PURE.hex().upper(), HEDGED.hex())).status == 1


def test_an_invalid_first_signature_does_not_settle_the_interface(check):
    forged = record(pk=PK, msg=b"another", sig=INTERNAL, result="F")
    result = check(forged + record(pk=PK, msg=MSG, sig=INTERNAL, result="P") + forged)
    assert "internal interface: 3 of 3" in result.out


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"sig": INTERNAL, "interface": "internal"}, "ctx"),
        ({"sig": HEDGED, "rnd": XI, "result": "P"}, "signature"),
    ],
)
def test_a_context_or_rnd_that_was_not_used_is_a_difference(check, fields, field):
    assert f"record 0, {field}:" in check(record(xi=XI, msg=MSG, ctx=CTX, **fields)).out
