"""Every plan, run inside its arena with dead bytes overwritten, gives the spec's bytes."""

import dataclasses
import functools

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import dilithium_lab as lab
from allocator.check import InvalidPlacement
from allocator.plan import Plan
from allocator.program import ArenaError
from dilithium_lab.mldsa.strategies import STRATEGIES
from dilithium_lab.schedules.options import OPTIONS
from dilithium_lab.schedules.sign import sign
from dilithium_lab.spec import TooManyAttempts
from dilithium_lab.vectors import edge_cases, rejection_examples

LEAN = {"keep": 0, "window": 64, "cs": "lanes", "ct": "lanes", "product_window": 64}


@functools.cache
def known(name):
    scheme = lab.scheme(name)
    seed = bytes(range(scheme.parameters.seed_bytes))
    pk, sk = scheme.keygen(seed)
    for number in range(100):
        seen = []
        message = b"message %d" % number
        noting = lab.scheme(name, observer=lambda name, _, seen=seen: seen.append(name))
        signature = noting.sign(sk, message, deterministic=True)
        if seen.count("rejected") == 2:
            return seed, pk, sk, message, signature
    raise AssertionError("no message took three attempts")


def check_all_three(name, **choice):
    seed, pk, sk, message, signature = known(name)
    keygen, signer, verify = (lab.plan(name, op, **choice) for op in ("keygen", "sign", "verify"))
    assert keygen.run(seed) == (pk, sk)
    key = seed if signer.options["key_format"] == "seed" else sk
    assert signer.run(key, message, deterministic=True) == signature
    assert verify.run(pk, message, signature) is True
    assert verify.run(pk, message + b"!", signature) is False
    return keygen, signer, verify


@pytest.mark.slow
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("name", lab.SETS)
def test_each_strategy_in_each_version_is_right_and_optimal(name, strategy):
    assert all(plan.optimal for plan in check_all_three(name, strategy=strategy))


@st.composite
def any_options(draw):
    name = draw(st.sampled_from(["ML-DSA-44", "Dilithium3", "Dilithium2-r2"]))
    methods = ["ntt", "ntt24", "schoolbook", "lanes", "kronecker"]
    domains = {each.name: each.choices(lab.SETS[name]) for each in OPTIONS if not each.read}
    domains |= {"cs": [*methods, "ntt769"], "ct": methods}
    keys = draw(st.lists(st.sampled_from([each.name for each in OPTIONS]), min_size=5, unique=True))
    return name, {key: draw(st.sampled_from(domains[key])) for key in keys}


@pytest.mark.slow
@settings(max_examples=30)
@given(any_options())
def test_any_options_that_go_together_are_right(case):
    name, options = case
    scratch = "signature" in (options.get("y"), options.get("w"))
    try:
        lab.plan(name, "sign", options=options, secret_scratch=scratch)
    except lab.InputError as error:
        assert ".py:" not in str(error)
        assume(False)
    check_all_three(name, options=options, secret_scratch=scratch)


@pytest.mark.slow
@pytest.mark.parametrize(
    "choice",
    [
        *({"strategy": strategy} for strategy in STRATEGIES),
        {"options": LEAN, "secret_scratch": True},
        {"options": LEAN | {"keep": 2, "rows": 1, "w1": "signature", "order": "r0"}},
        {"options": {"batch": 3}},
        {"options": {"w": "signature", "rows": 3, "shortlist": "on"}, "secret_scratch": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("name", ["ML-DSA-44", "ML-DSA-65", "Dilithium2-r2"])
def test_each_kind_of_rejection(name, choice):
    plan, met = lab.plan(name, "sign", **choice), set()
    examples = rejection_examples(name)
    for case in {case.message: case for case in examples.values()}.values():
        run = plan.execute(case.sk, case.message, deterministic=True)
        assert run.outputs["sig"] == case.signature
        assert len(run.rejections) == len(case.rejections)
        met.update(run.rejections)
    # An attempt that would fail two checks is stopped by whichever the schedule reaches first.
    assert met == set(examples) if "strategy" in choice else met >= {"z", "r0", "hints"}


@pytest.mark.parametrize("options", [{}, {"keep": 0, "shortlist": "on"}], ids=str)
def test_each_bound_of_signing_is_exact(options):
    plan = lab.plan("ML-DSA-44", "sign", options=options)
    cases = [c for c in edge_cases("ML-DSA-44").sign if c.label.endswith(("retry", "accept"))]
    assert {case.label.split()[0] for case in cases} >= {"z", "r0", "omega"}
    for c in cases:
        how = {"rnd": c.rnd} if c.rnd else {"deterministic": True}
        assert plan.run(c.sk, c.message, c.context, **how) == c.signature, c.label


@pytest.mark.parametrize("choice", [{}, {"options": LEAN, "secret_scratch": True}], ids=str)
def test_observed_lifetimes_lie_inside_the_static_ones(choice):
    _, _, sk, message, _ = known("ML-DSA-44")
    plan = lab.plan("ML-DSA-44", "sign", **choice)
    observed = plan.execute(sk, message, deterministic=True).observed()
    for buffer in plan.problem.buffers:
        dead = {moment for gap in buffer.gaps for moment in range(gap.lower, gap.upper)}
        static = {moment // 2 for moment in range(buffer.lower, buffer.upper) if moment not in dead}
        assert observed[buffer.id] and observed[buffer.id] <= static


def test_two_live_variables_overlaid_are_caught_by_the_checker_and_by_the_run():
    _, _, sk, message, _ = known("ML-DSA-44")
    plan = lab.plan("ML-DSA-44", "sign")
    offsets = {**plan.offsets, "c": plan.offsets["mask_seed"]}
    plan.placement = dataclasses.replace(plan.placement, offsets=offsets)
    with pytest.raises(InvalidPlacement):
        Plan(plan.problem, plan.placement)
    with pytest.raises(ArenaError, match="mask_seed was overwritten by c"):
        plan.run(sk, message, deterministic=True)


def test_freeing_mu_after_its_last_mention_works_once_and_is_caught_at_the_first_rejection():
    _, _, sk, unlucky, _ = known("ML-DSA-44")
    plan, scheme = lab.plan("ML-DSA-44", "sign"), lab.scheme("ML-DSA-44")
    messages = (b"%d" % n for n in range(100))
    lucky = next(m for m in messages if not plan.execute(sk, m, deterministic=True).rejections)
    last = max(step.upper for step in plan.problem.steps if "mu" in step.touches)
    buffers = [
        dataclasses.replace(b, upper=last) if b.id == "mu" else b for b in plan.problem.buffers
    ]
    plan.problem = dataclasses.replace(plan.problem, buffers=tuple(buffers))
    assert plan.run(sk, lucky, deterministic=True) == scheme.sign(sk, lucky, deterministic=True)
    with pytest.raises(ArenaError, match="mu is read, but was freed"):
        plan.run(sk, unlucky, deterministic=True)


@pytest.mark.parametrize(
    "arguments",
    [
        {"context": b"c" * 255, "deterministic": True},
        {"rnd": bytes(range(32))},
        {"prehash": "SHA2-512", "deterministic": True},
    ],
    ids=["context", "hedged", "prehash"],
)
def test_a_plan_takes_the_schemes_arguments(arguments):
    _, pk, sk, _, _ = known("ML-DSA-44")
    signature = lab.plan("ML-DSA-44", "sign").run(sk, b"", **arguments)
    assert signature == lab.scheme("ML-DSA-44").sign(sk, b"", **arguments)
    public = {key: value for key, value in arguments.items() if key in ("context", "prehash")}
    assert lab.plan("ML-DSA-44", "verify").run(pk, b"", signature, **public)


def test_external_mu_and_fresh_randomness():
    _, pk, sk, _, _ = known("ML-DSA-44")
    signer, mu = lab.plan("ML-DSA-44", "sign"), bytes(range(64))
    first, second = signer.run(sk, mu=mu), signer.run(sk, mu=mu)
    assert first != second
    assert lab.scheme("ML-DSA-44").verify_mu(pk, mu, first)
    assert lab.plan("ML-DSA-44", "verify").run(pk, signature=second, mu=mu)


def test_reaching_the_cap_is_an_error():
    _, _, sk, message, _ = known("ML-DSA-44")
    plan = lab.plan("ML-DSA-44", "sign", schedule=functools.partial(sign, max_attempts=2))
    with pytest.raises(TooManyAttempts, match="2 attempts"):
        plan.run(sk, message, deterministic=True)


@pytest.mark.parametrize("name", ["ML-DSA-44", "Dilithium2-r2"])
def test_a_malformed_signature_is_false(name):
    _, pk, _, message, signature = known(name)
    verify = lab.plan(name, "verify")
    size = len(signature)
    for bad in (b"", signature[:-1], signature + b"\0", bytes(size), b"\xff" * size):
        assert verify.run(pk, message, bad) is False


def test_a_set_of_ones_own():
    own = lab.custom_parameters(3, 2, 4, 30, 2**18, 130944, 60)
    check_all_three(own)
    check_all_three(own, options=LEAN, secret_scratch=True)
