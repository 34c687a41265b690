"""Exports against published answers, our own vectors and the spec, on the host and each core."""

import gzip
import json
from functools import cache

import pytest
from export.harness import (
    CORES,
    EARLY_ROUNDS,
    INVALID,
    ML_DSA,
    OK,
    ROUND_31,
    Exported,
    assert_matches_spec,
    caller_for,
    standard,
    work,
    wrong_cases,
)
from export.variants import VARIANTS, side_by_side
from support import ROOT, shared

import dilithium_lab as lab
from dilithium_lab.spec.arguments import frame_message
from dilithium_lab.vectors import edge_cases, kat_cases, rejection_examples
from dilithium_lab.vectors.cases import Cases
from dilithium_lab.vectors.kat import randomness

slow = pytest.mark.slow
EVERYWHERE = ("portable", *CORES)


def acvp_tests(folder):
    def read(name):
        [path] = folder.glob(f"{name}.json*")
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return {t["tcId"]: g | t for g in json.loads(data)["testGroups"] for t in g["tests"]}

    prompts, answers = read("prompt"), read("expectedResults")
    return [prompts[number] | answers[number] for number in prompts]


def passes_acvp(mode, test, c=None):
    def octets(name):
        return bytes.fromhex(test.get(name) or "")

    c = c or standard(test["parameterSet"])
    if mode == "keyGen":
        return c.keygen(octets("seed")) == (octets("pk"), octets("sk"))
    message, context, signature = octets("message"), octets("context"), octets("signature")
    pk, sk, rnd = octets("pk"), octets("sk"), octets("rnd") or None
    tr, mu = sk[64:128] or c.tr(pk), octets("mu")
    if test.get("preHash") == "preHash":
        oid_and_digest = frame_message(c.p, message, b"", test["hashAlg"])[2:]
        mu = c.mu(tr, context, [oid_and_digest[:11], oid_and_digest[11:]], prehashed=True)
    elif test["signatureInterface"] == "internal" and not mu:
        mu = c.tr(tr + message)  # Both are SHAKE256 to 64 bytes.
    if mode == "sigGen":
        return signature == (c.sign_mu(sk, mu, rnd) if mu else c.sign(sk, message, context, rnd))
    verdict = c.verify_mu(pk, mu, signature) if mu else c.verify(pk, message, signature, context)
    return verdict == (OK if test["testPassed"] else INVALID)


@slow
@pytest.mark.parametrize("mode", ["keyGen", "sigGen", "sigVer"])
def test_every_acvp_case(mode):
    tests = acvp_tests(shared(f"conformance/acvp/ML-DSA-{mode}-FIPS204"))
    assert {test["parameterSet"] for test in tests} == set(ML_DSA)
    assert [test["tcId"] for test in tests if not passes_acvp(mode, test)] == []


@pytest.mark.parametrize("mode", ["keyGen", "sigGen", "sigVer"])
def test_our_own_acvp_files(mode):
    tests = acvp_tests(ROOT / "vectors/edges/ML-DSA-44" / mode)
    assert tests
    assert [test["tcId"] for test in tests if not passes_acvp(mode, test)] == []


@pytest.mark.parametrize("name", ML_DSA)
def test_mu_in_pieces_signs_as_the_whole_message_does(name):
    c, message = standard(name), bytes(range(256)) * 3
    _, case = work(c.p)
    assert c.tr(case.pk) == case.sk[64:128]
    pieces = [message[:1], b"", message[1:63], message[63:199], message[199:]]
    mu = c.mu(c.tr(case.pk), b"context", pieces)
    signature = c.sign_mu(case.sk, mu)
    assert signature == lab.scheme(name).sign(case.sk, message, b"context", deterministic=True)
    assert c.verify_mu(case.pk, mu, signature) == OK
    assert c.verify_mu(case.pk, mu[::-1], signature) == INVALID


@slow
@pytest.mark.parametrize("name", [*ROUND_31, *EARLY_ROUNDS[:3]])
def test_the_published_known_answers_of_rounds_2_and_31(name):
    level, early, _ = name.partition("-r2")
    path = shared(f"conformance/kat/round{'2' if early else '3.1'}/PQCsignKAT_{level}.rsp.gz")
    records = gzip.decompress(path.read_bytes()).decode().strip().split("\n\n")[1:]
    assert len(records) == 100
    c = standard(name)
    for record in records:
        fields = dict(line.split(" = ") for line in record.splitlines())
        seed, m, pk, sk, sm = (bytes.fromhex(fields[k]) for k in ("seed", "msg", "pk", "sk", "sm"))
        assert c.keygen(randomness(c.p, seed)[0]) == (pk, sk)
        assert c.sign(sk, m) + m == sm
        assert c.verify(pk, m, sm[: c.p.sig_bytes]) == OK


@pytest.mark.parametrize("randomized", [False, True])
@pytest.mark.parametrize("name", [*ML_DSA, *ROUND_31, *EARLY_ROUNDS[2:]])
def test_our_own_known_answers(name, randomized):
    assert wrong_cases(standard(name), kat_cases(name, 2, randomized=randomized)) == []


@slow
@pytest.mark.sample("ML-DSA-44|Dilithium3")
@pytest.mark.parametrize("name", [*ML_DSA, *ROUND_31, *EARLY_ROUNDS])
def test_every_edge_case(name):
    cases = edge_cases(name) if name in ML_DSA else edge_cases(name, search=0)
    assert wrong_cases(standard(name), cases) == []


@pytest.mark.parametrize("target", EVERYWHERE)
@pytest.mark.parametrize("name", [*ML_DSA, "Dilithium3"])
def test_the_spec_with_unaligned_buffers(name, target):
    assert_matches_spec(standard(name, target))


@cache
def short_edge_cases():
    cases = edge_cases("ML-DSA-44", search=0, attempts=3)
    brief = [case for case in cases.sign if len(case.rejections) < 3]
    forged = [case for case in cases.verify if not case.label.startswith("honest")]
    return Cases(cases.parameters, cases.keygen, (*brief, *rejection_examples().values()), forged)


@slow
@pytest.mark.sample("m0plus")
@pytest.mark.parametrize("core", CORES)
def test_edge_cases_on_a_core(core):
    assert wrong_cases(standard("ML-DSA-44", core), short_edge_cases()) == []


@cache
def all_variants(target):
    export = side_by_side(VARIANTS, target)
    return caller_for(export), export


@slow
@pytest.mark.sample("portable|cortex-m4")
@pytest.mark.parametrize("target", EVERYWHERE)
@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_matches_the_spec_within_its_modelled_stack(name, target):
    c = Exported(*all_variants(target), name)
    assert_matches_spec(c)
    if target in CORES:
        for operation in c.replies.keys() - {"verify"}:
            assert not any(c.replies[operation].run.residue[8:64]), "the wipe is too shallow"
            assert set(c.replies[operation].run.residue[:8]) <= {0, 0xA5}
    if target in CORES and not name.startswith("custom"):
        for operation, plan in c.plans.items():
            assert c.replies[operation].run.stack_bytes <= plan.estimate(target).stack_bytes


@slow
@pytest.mark.parametrize("name", [n for n, (p, _) in VARIANTS.items() if p.name == "ML-DSA-44"])
def test_a_variant_passes_the_edge_cases(name):
    """These meet each kind of rejection, after which an overlay may be wrong."""
    c, cases = Exported(*all_variants("portable"), name), short_edge_cases()
    if c.plans["sign"].options["key_format"] == "seed":
        cases = Cases(c.p, cases.keygen, (), cases.verify)
    assert wrong_cases(c, cases) == []


@pytest.mark.parametrize(
    ("name", "sign_limit"), [("ML-DSA-44", 5048), ("ML-DSA-65", 6584), ("ML-DSA-87", 8112)]
)
def test_brs22_takes_no_more_ram_than_m4fstack(name, sign_limit):
    c = Exported(*streamed_t(), name)
    assert_matches_spec(c)
    image = c.caller.machine.image
    assert image.static_bytes == 0
    for operation, limit in {"keygen": 4408, "sign": sign_limit, "verify": 2672}.items():
        plan, measured = c.plans[operation], c.replies[operation].run.stack_bytes
        assert plan.arena_bytes + measured <= limit
        assert measured <= plan.estimate("cortex-m4").stack_bytes


@cache
def streamed_t():
    export = lab.export(ML_DSA, strategy="brs22", options={"keygen.rows": 1})
    return caller_for(export), export


@pytest.mark.parametrize("core", CORES)
@pytest.mark.parametrize("name", [*ML_DSA, "Dilithium3"])
def test_the_modelled_stack_is_never_below_the_measured(name, core):
    c = standard(name, core)
    _, case = work(c.p, rejections=())
    c.keygen(bytes(32))
    assert c.verify(case.pk, b"", c.sign(case.sk, case.message, case.context, case.rnd)) == INVALID
    for operation, plan in c.plans.items():
        assert c.replies[operation].run.stack_bytes <= plan.estimate(core).stack_bytes
