import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from allocator.errors import InputError
from dilithium_lab.spec.ntt import inverse_ntt, ntt
from dilithium_lab.spec.parameters import Q
from dilithium_lab.words import (
    Barrett,
    Core,
    WordOverflow,
    arithmetic,
    lazy_reductions,
    limb_limit,
    ntt_bounds,
    run_ntt,
)
from dilithium_lab.words.limbs import halves, sbsmlal, sbsmull

KINDS = ["signed", "unsigned", "limbs"]


def inputs(kind, bound):
    low = 0 if kind == "unsigned" else -bound
    rng = np.random.default_rng(bound)
    return [rng.integers(low, bound + 1, 256), rng.choice([low, bound], 256), np.full(256, bound)]


@pytest.mark.parametrize("kind", KINDS)
@given(a=st.integers(0, 100 * Q), b=st.integers(0, 100 * Q), zeta=st.integers(0, Q - 1))
def test_butterflies_are_right_modulo_q(kind, a, b, zeta):
    model = arithmetic(kind)
    core, twiddle = model.core(), model.twiddle(zeta)
    got = model.cooley_tukey(core, a, b, twiddle) + model.gentleman_sande(core, a, b, twiddle)
    want = (a + zeta * b, a - zeta * b, a + b, zeta * (a - b))
    assert [x % Q for x in got] == [x % Q for x in want]


@given(a=st.integers(-(2**30), 2**30), b=st.integers(-Q, Q), total=st.integers(-(2**60), 2**60))
def test_limb_products_equal_the_long_multiplier(a, b, total):
    pair = (total % 2**32, total >> 32)
    assert sbsmull(Core(), halves(a), halves(b)) == Core().mull(a, b)
    assert sbsmlal(Core(), pair, halves(a), halves(b)) == Core().mlal(pair, a, b)


def test_the_limb_limits_are_the_papers():
    assert (limb_limit(), limb_limit(None)) == (32641, 2**14)
    with pytest.raises(WordOverflow, match="mla"):
        sbsmull(Core(), (0xFFFF, 32642), (0xFFFF, 127))


@pytest.mark.parametrize(
    "kind, target, cycles",
    [
        ("signed", "cortex-m4", [(5, 5), (5, 5)]),
        ("unsigned", "cortex-m4", [(6, 6), (6, 6)]),
        ("signed", "cortex-m3", [(10, 15), (10, 15)]),
        ("limbs", "cortex-m3", [(21, 21), (23, 23)]),
    ],
)
def test_cycles_of_each_butterfly(kind, target, cycles):
    model = arithmetic(kind)
    for butterfly, expected in zip(
        (model.cooley_tukey, model.gentleman_sande), cycles, strict=True
    ):
        butterfly(core := model.core(), 1, 2, 3)
        assert core.cycles(target) == expected


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("bound", [Q - 1, 40 * Q, 255 * Q])
def test_runs_match_the_spec_and_stay_within_the_analysis(kind, inverse, bound):
    layers = lazy_reductions(bound, kind, inverse=inverse)
    bounds = ntt_bounds(bound, kind, inverse=inverse, reduce_after=layers)
    assert bounds.overflow is None
    for f in inputs(kind, bound):
        run = run_ntt(f, kind, inverse=inverse, reduce_after=layers)
        assert (np.array(run.coefficients) % Q == (inverse_ntt if inverse else ntt)(f)).all()
        for seen, (low, high) in zip(run.largest, bounds.ranges, strict=True):
            assert seen <= max(-low, high)
    if inverse and not layers:
        assert run.largest[-1] == bounds.largest


@pytest.mark.parametrize("kind, bound, layer", [("signed", 2 * Q, 8), ("unsigned", 5 * Q, 7)])
def test_a_predicted_overflow_really_happens_there(kind, bound, layer):
    bounds = ntt_bounds(bound, kind, inverse=True)
    assert bounds.overflow.startswith(f"layer {layer}:") and bounds.overflow in str(bounds)
    with pytest.raises(WordOverflow, match=f"layer {layer}:"):
        run_ntt([bound] * 256, kind, inverse=True)
    assert len(lazy_reductions(bound, kind, inverse=True)) == 1


def test_limbs_overflow_where_the_long_multiplier_does_not():
    largest, twiddle = 2**31 - 1, 0x3FFFFF
    arithmetic("signed").montgomery_range((0, largest), twiddle)
    with pytest.raises(WordOverflow):
        arithmetic("limbs").montgomery_range((0, largest), twiddle)
    with pytest.raises(WordOverflow):
        arithmetic("limbs").montgomery(Core(), largest, twiddle)


@pytest.mark.parametrize("inverse", [False, True])
def test_merging_saves_passes_over_memory_and_changes_nothing_else(inverse):
    runs = [run_ntt(range(256), inverse=inverse, merge=merge) for merge in (1, 2, 3)]
    assert [(run.loads, run.stores) for run in runs] == [(2048, 2048), (1024, 1024), (768, 768)]
    for run in runs:
        assert (run.coefficients, run.twiddle_loads) == (runs[0].coefficients, 255)
        assert run.core.instructions == runs[0].core.instructions


@pytest.mark.parametrize("kind", ["signed", "unsigned"])
@pytest.mark.parametrize(
    "barrett, low, high", [(Barrett(3329, 26), 0, 2**15), (Barrett(257, 16), 0, 2**15)]
)
def test_barretts_range_is_exact_over_a_whole_half_word(kind, barrett, low, high):
    core = arithmetic(kind).core()
    low = -high if kind == "signed" else low
    outputs = [barrett.reduce(core, a) for a in range(low, high)]
    assert not ((np.array(outputs) - np.arange(low, high)) % barrett.modulus).any()
    assert barrett.output_range(core, low, high - 1) == (min(outputs), max(outputs))


def test_barrett_modulo_q_has_the_reference_codes_range():
    largest = 2**31 - 2**22 - 1
    assert Barrett().output_range(Core(), -(2**31), largest) == (-6283009, 6283008)
    with pytest.raises(WordOverflow):
        Barrett().reduce(Core(), largest + 1)
    with pytest.raises(WordOverflow, match="no reduction avoids"):
        lazy_reductions(largest + 1)


@pytest.mark.parametrize(
    "call",
    [
        lambda: run_ntt([0] * 255),
        lambda: run_ntt([0] * 256, "limbs", merge=2),
        lambda: run_ntt([0] * 256, reduce_after=[9]),
        lambda: ntt_bounds(-1),
        lambda: ntt_bounds(Q, "floating"),
        lambda: Barrett(Q, 16),
        lambda: limb_limit(2**31),
        lambda: Core().cycles("cortex-a7"),
    ],
)
def test_bad_arguments(call):
    with pytest.raises(InputError):
        call()
