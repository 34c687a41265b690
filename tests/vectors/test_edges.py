import json
import re
from io import BytesIO

import pytest
from spec import oracles
from support import ROOT, need

from allocator.errors import InputError
from dilithium_lab.spec import SETS, custom_parameters, hashing, sampling
from dilithium_lab.spec.scheme import scheme
from dilithium_lab.vectors import edge_cases, kat_cases, rejection_examples, steps
from vectors import faulty

P44 = SETS["ML-DSA-44"]
FAULTS = [("signer", fault) for fault in faulty.SIGNER_FAULTS]
FAULTS += [("verifier", fault) for fault in faulty.VERIFIER_FAULTS]


def slow_unless(names, *quick):
    return [n if n in quick else pytest.param(n, marks=pytest.mark.slow) for n in names]


def cases_of(name):
    return edge_cases(name) if name in oracles.ML_DSA else edge_cases(name, search=0)


def catches(cases, role, fault):
    p = cases.parameters
    if role == "signer":
        return any(
            faulty.sign(p, c.sk, c.message, c.context, c.rnd, fault) != c.signature
            for c in cases.sign
        )
    return any(
        faulty.verify(p, c.pk, c.message, c.signature, c.context, fault) != c.valid
        for c in cases.verify
    )


@pytest.mark.parametrize("name", slow_unless(oracles.ML_DSA, "ML-DSA-44"))
def test_pycryptodome_agrees_on_all_but_crafted_keys(name):
    cases = edge_cases(name)
    for case in cases.keygen:
        key = oracles.key(name, seed=case.seed)
        assert (key.pk, key.sk) == (case.pk, case.sk), case
    for case in (case for case in cases.sign if not case.crafted):
        assert oracles.sign(name, case.sk, case.message, case.context, case.rnd) == case.signature
    for case in cases.verify:
        verdict = oracles.verify(name, case.pk, case.message, case.signature, case.context)
        assert verdict == case.valid, case


@pytest.mark.slow
@pytest.mark.sample("ML-DSA-44")
@pytest.mark.parametrize("name", oracles.ML_DSA)
def test_dilithium_py_agrees_on_crafted_keys(name):
    need(modules=["dilithium_py"])
    from dilithium_py import ml_dsa

    peer = getattr(ml_dsa, name.replace("-", "_"))
    for case in [*edge_cases(name).sign, *rejection_examples(name).values()]:
        assert case.crafted == ("crafted key" in case.label)
        if case.crafted:
            assert peer.sign(case.sk, case.message, deterministic=True) == case.signature, case


@pytest.mark.sample("ML-DSA|Dilithium3-r2")
@pytest.mark.parametrize("name", slow_unless(SETS, "ML-DSA-44", "Dilithium2-r2"))
def test_each_case_does_what_its_label_says(name):
    p, cases = SETS[name], cases_of(name)
    for case in cases.verify:
        seen = steps(p, "verify", case.pk, case.message, case.signature, case.context)
        assert seen.rejections == ([] if case.valid else [case.fails]), case
    reasons = {reason for case in cases.sign for reason in case.rejections}
    assert reasons == {"z", "r0", "hints"} | ({"ct0"} if p.k == 4 or p.d == 14 else set())
    assert len(cases.sign[-1].rejections) == 99
    bounds = {"z": p.gamma1 - p.beta, "r0": p.gamma2 - p.beta, "ct0": p.gamma2}
    for case in cases.sign:
        if found := re.match(r"(\w+) reaches ([+-]).*: (retry|accept)", case.label):
            value = int(found[2] + str(bounds[found[1]] - (found[3] == "accept")))
            run = steps(p, "sign", case.sk, case.message, deterministic=True)
            attempts = {s.number for s in run if s.name == found[1] and value in s.value}
            last = len(case.rejections)
            assert last in attempts if found[3] == "accept" else attempts - {last}, case


@pytest.mark.parametrize("role", ["signer", "verifier"])
def test_without_a_fault_nothing_is_caught(role):
    assert not catches(edge_cases("ML-DSA-44"), role, None)


@pytest.mark.parametrize(("role", "fault"), FAULTS)
def test_the_edge_set_catches(role, fault):
    assert catches(edge_cases("ML-DSA-44"), role, fault)


@pytest.mark.slow
@pytest.mark.parametrize("name", oracles.ML_DSA[1:])
def test_the_larger_sets_catch_each_fault_that_they_can_reach(name):
    missed = [fault for role, fault in FAULTS if not catches(edge_cases(name), role, fault)]
    # c * t0 cannot reach gamma2 here, and packing w1 at four bits wraps it modulo 16 anyway.
    assert missed == ["ct0 may equal its bound", "no check of ct0", "UseHint does not wrap"]


def test_each_invalid_signature_passes_once_its_one_check_is_gone():
    lenient = {
        "z": ["no check of z"],
        "hints": [fault for fault in faulty.VERIFIER_FAULTS if "hint " in fault],
    }
    cases = [case for case in edge_cases("ML-DSA-44").verify if case.fails in lenient]
    assert len(cases) == 17
    for case in cases:
        arguments = P44, case.pk, case.message, case.signature, case.context
        assert any(faulty.verify(*arguments, fault) for fault in lenient[case.fails]), case


@pytest.mark.slow
def test_the_docs_say_how_many_faults_ordinary_records_catch():
    records = kat_cases("ML-DSA-44")
    caught = [fault for fault in FAULTS if catches(records, *fault)]
    page = " ".join((ROOT / "docs/vectors.md").read_text().split())
    assert f"catch {len(caught)} of the {len(FAULTS)}" in page, caught


@pytest.mark.slow
def test_a_run_as_long_as_the_least_cap():
    case = edge_cases("ML-DSA-44", search=0, attempts=821).sign[-1]
    assert scheme(P44).sign(case.sk, case.message, deterministic=True) == case.signature
    with pytest.raises(InputError, match="820 attempts"):
        scheme(P44, max_attempts=820).sign(case.sk, case.message, deterministic=True)


def test_one_crafted_key_meets_each_kind_of_rejection():
    examples = rejection_examples()
    assert list(examples) == ["z", "r0", "ct0", "hints"]
    for reason, case in examples.items():
        assert reason in steps(P44, "sign", case.sk, case.message, deterministic=True).rejections
    assert len({case.sk for case in examples.values()}) == 1


@pytest.mark.slow
def test_a_secret_of_the_third_block_case_is_not_complete_after_two():
    p, case = SETS["ML-DSA-65"], edge_cases("ML-DSA-65").keygen[-1]
    sigma = sampling.expand_seed(p, case.seed)[1]
    with pytest.raises(InputError, match="stream ended"):
        for r in range(p.l + p.k):
            sampling.rej_bounded_poly(p, BytesIO(hashing.shake256(sigma + bytes([r, 0]), 272)))


@pytest.mark.parametrize("name", ["ML-DSA-44", "Dilithium2-r2"])
def test_the_files_answer_to_their_own_prompts(cli, tmp_path, name):
    search = 1000 if name in oracles.ML_DSA else 0
    assert cli("vectors", "edges", name, "--out", tmp_path, "--search", search).status == 0
    for mode in ("keyGen", "sigGen", "sigVer"):
        response = cli("vectors", "acvp", tmp_path / mode / "prompt.json").out
        assert response == (tmp_path / mode / "expectedResults.json").read_text()
        groups = json.loads((tmp_path / mode / "prompt.json").read_text())["testGroups"]
        labels = [test["label"] for group in groups for test in group["tests"]]
        assert len(set(labels)) == len(labels)


@pytest.mark.parametrize(
    ("name", "limits"),
    [
        (custom_parameters(4, 4, 2, 39, 2**17, 95232, 80), {}),
        ("ML-DSA-44", {"attempts": 822}),
        ("ML-DSA-44", {"search": -1}),
    ],
)
def test_what_cannot_be_made_is_refused(name, limits):
    with pytest.raises(InputError, match=r"standard sets|must"):
        edge_cases(name, **limits)
