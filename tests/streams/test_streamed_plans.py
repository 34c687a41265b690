"""The streamed operations in Python, inside their arenas."""

import itertools

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from streams.attacks import MU, attacks, naive

import dilithium_lab as lab
from dilithium_lab.schedules.streamed_options import STREAMED_OPTIONS
from dilithium_lab.vectors import edge_cases, rejection_examples

P44, P65 = lab.SETS["ML-DSA-44"], lab.SETS["ML-DSA-65"]
VERIFIERS = [{}, {"reread": "all"}, {"rows": 3}, {"rows": 4}, {"vector_cache": 2, "window": 256}]


def streamed(p, operation, **options):
    return lab.plan(p, operation, options=options, stream=True)


def accepts(plan, inputs):
    return plan.run(inputs["pk"], signature=inputs["sig"], mu=inputs["mu"], tr=inputs["tr"])


@st.composite
def any_options(draw):
    domains = {each.name: each.choices(P44) for each in STREAMED_OPTIONS}
    names = draw(st.lists(st.sampled_from(list(domains)), min_size=3, max_size=8, unique=True))
    return {name: draw(st.sampled_from(list(domains[name]))) for name in names}


@settings(max_examples=12)
@given(any_options())
def test_any_options_give_the_specs_bytes(options):
    try:
        keygen, sign, verify = (streamed(P44, x, **options) for x in ("keygen", "sign", "verify"))
    except lab.InputError as error:
        assert ".py:" not in str(error)
        assume(False)
    spec, seed = lab.scheme(P44), bytes(range(32))
    pk, sk = spec.keygen(seed)
    key = seed if options.get("key_format") == "seed" else sk
    signature = spec.sign(sk, b"message", b"context", rnd=seed)
    assert keygen.run(seed) == pk
    assert sign.run(key, b"message", b"context", rnd=seed) == signature
    assert verify.run(pk, b"message", signature, b"context")
    assert not verify.run(pk, b"message", signature)


def test_the_verifier_is_right_on_the_edge_cases():
    plan = streamed(P44, "verify", reread="all")
    for c in edge_cases(P44).verify:
        assert plan.run(c.pk, c.message, c.signature, c.context) == c.valid, c.label


@pytest.mark.parametrize("p", [P44, pytest.param(P65, marks=pytest.mark.slow)])
def test_storage_that_changes_fools_a_naive_verifier_and_never_ours(p):
    planted = lab.plan(p, "verify", stream=True, schedule=naive)
    ours = [streamed(p, "verify", **options) for options in VERIFIERS]
    for name, attack in attacks(p).items():
        trusted = attack.keys[0]
        assert not any(lab.scheme(p).verify_mu(trusted, MU, each) for each in attack.signatures)
        assert accepts(planted, attack.inputs()), name
        for plan, skipped in itertools.product(ours, range(1 - p.k, 2)):
            assert not accepts(plan, attack.inputs(skipped)), (name, plan.options, skipped)


@pytest.mark.parametrize("options", [{"rows": 2}, {"rows": 3, "reread": "all", "vector_cache": 3}])
def test_each_part_that_is_read_again_is_bound_to_its_first_read(options):
    """The signature is valid, and a change in a later pass must show before it can do any harm."""
    pk, sk = lab.scheme(P44).keygen(bytes(32))
    signature = lab.scheme(P44).sign(sk, b"", deterministic=True)
    plan, offsets = streamed(P44, "verify", window=256, **options), []

    def failure(changed_read):
        def reader(offset, size):
            offsets.append(offset)
            part = signature[offset : offset + size]
            return bytes([part[0] ^ (len(offsets) == changed_read)]) + part[1:]

        offsets.clear()
        return plan.execute(pk, b"", reader).failure

    assert failure(None) is None
    again = [n + 1 for n, offset in enumerate(offsets) if offset in offsets[:n]]
    assert len(again) >= 3 and {failure(n) for n in again} == {"reread"}


@pytest.mark.parametrize("options", [{}, {"batch": 2}, {"keep": 4, "y": "stored", "window": 256}])
def test_nothing_of_a_rejected_attempt_is_written(options):
    plan = streamed(P44, "sign", pause="on", **options)
    for case in rejection_examples(P44).values():
        written, rejected = [], len(case.rejections)
        how = {"deterministic": True, "write": written.append}
        assert plan.run(case.sk, case.message, attempts=range(rejected), **how) is None
        assert not written
        plan.run(case.sk, case.message, **how)
        assert b"".join(written) == case.signature


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("batch", "count"), [(1, 1), (2, 3)])
def test_paused_signing_goes_on_to_the_same_signature(stream, batch, count):
    plan = lab.plan(P44, "sign", options={"pause": "on", "batch": batch}, stream=stream)
    case = max(rejection_examples(P44).values(), key=lambda each: len(each.rejections))
    results = [
        plan.run(case.sk, case.message, deterministic=True, attempts=range(first, first + count))
        for first in range(0, len(case.rejections) + 1, count)
    ]
    assert results == [*[None] * (len(case.rejections) // count), case.signature]


@pytest.mark.parametrize(
    ("options", "how", "cause"),
    [
        ({}, {"deterministic": True, "attempts": range(2)}, "pause=on"),
        ({"pause": "on"}, {"attempts": range(2)}, "the same rnd"),
        ({"pause": "on"}, {"deterministic": True, "attempts": 2}, "must be a range"),
    ],
)
def test_a_pause_that_could_give_another_signature_is_refused(options, how, cause):
    _, sk = lab.scheme(P44).keygen(bytes(32))
    with pytest.raises(lab.InputError, match=cause):
        streamed(P44, "sign", **options).run(sk, b"message", **how)


def test_what_streams_cannot_do_is_refused():
    with pytest.raises(lab.InputError, match="FIPS 204"):
        lab.plan("Dilithium2", "verify", stream=True)
    with pytest.raises(lab.InputError, match="trusted tr"):
        streamed(P44, "verify").run(lambda offset, size: bytes(size), b"", b"")


@pytest.mark.parametrize(
    ("operation", "options", "added"),
    [
        ("keygen", {}, 32),
        ("verify", {}, 64 + 64),
        ("sign", {}, 64 + 32),
        ("sign", {"pause": "on", "key_format": "seed"}, 64 + 32 + 32),
    ],
)
def test_whole_ram_adds_mu_tr_rnd_and_seeds(operation, options, added):
    estimate = streamed(P44, operation, **options).estimate()
    assert estimate.whole_ram_bytes - estimate.ram_bytes == added


@pytest.mark.parametrize("name", ["ML-DSA-44", "ML-DSA-65", "ML-DSA-87"])
def test_the_default_fits_3_kib_in_all(name):
    for operation in ("keygen", "sign", "verify"):
        assert lab.plan(name, operation, stream=True).estimate().whole_ram_bytes <= 3072
