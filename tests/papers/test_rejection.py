import math
from dataclasses import replace

import numpy as np
import pytest

from allocator.errors import InputError, NegativeAnswer
from dilithium_lab.spec import SETS, custom_parameters
from dilithium_lab.spec.parameters import Q
from dilithium_lab.spec.rounding import low_bits
from dilithium_lab.tradeoffs.rejection import (
    latency_picture,
    offline_storage,
    pass_rates,
    simulate,
    tail_latency,
)

# A narrow gamma2 and few hints, so that each of the four checks rejects often.
STRICT = custom_parameters(1, 1, eta=2, tau=20, gamma1=2**15, gamma2=33792, omega=34)


def strays(simulation):
    return [
        row["check"]
        for row in simulation.table().records()
        if abs(row["passed"] - row["formula"]) > 4 * row["standard error"]
    ]


@pytest.mark.parametrize(
    "name, attempts", [("ML-DSA-44", 4.25), ("ML-DSA-65", 5.1), ("ML-DSA-87", 3.85)]
)
def test_the_repetitions_of_fips_204_which_leave_out_the_hints(name, attempts):
    rates = pass_rates(name)
    assert rates.mean_attempts * rates.hints == pytest.approx(attempts, rel=0.012)


def test_the_r0_rate_against_a_count_over_the_whole_field():
    p = SETS["ML-DSA-44"]
    chunks = np.array_split(np.arange(Q), 64)
    passing = sum((abs(low_bits(w, p.gamma2)) < p.gamma2 - p.beta).sum() for w in chunks)
    assert pass_rates(p).r0 == pytest.approx((passing / Q) ** 256, rel=1e-12)


def test_the_ct0_rate_against_a_convolution():
    p = replace(STRICT, d=6, tau=6, beta=12, gamma2=150)
    sums = np.ones(1)
    for _ in range(p.tau):
        sums = np.convolve(sums, np.full(64, 1 / 64))
    inside = sums[abs(np.arange(len(sums)) - len(sums) // 2) < p.gamma2].sum()
    assert 0.1 < pass_rates(p).ct0 == pytest.approx(inside**256) and inside < 1


def test_ct0_can_fail_at_level_2_only():
    assert 1 - pass_rates("ML-DSA-44").ct0 ** 4 == pytest.approx(7e-9, rel=0.1)
    assert pass_rates("ML-DSA-65").ct0 == pass_rates("ML-DSA-87").ct0 == 1


def test_real_signing_fails_each_check_as_often_as_the_formulas_say():
    simulation = simulate(STRICT, 300)
    assert min(simulation.rejections[check] for check in ("z", "r0", "ct0", "hints")) > 20
    assert strays(simulation) == []
    assert strays(replace(simulation, parameters=replace(STRICT, gamma1=2**16))) != []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ML-DSA-44", "ML-DSA-65", "ML-DSA-87", "Dilithium2-r2"])
def test_the_standard_sets_against_simulation(name):
    assert strays(simulate(name, 300)) == []


def test_the_seed_fixes_a_simulation():
    first, again, other = (simulate(STRICT, 12, seed).attempts for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("confidence", [0.01, 0.5, 0.95, 1 - 1e-9])
def test_the_fewest_attempts_for_a_confidence(confidence):
    rates = pass_rates("Dilithium3-r2")
    attempts = rates.attempts_for(confidence)
    chances = [rates.chance_of(n) for n in range(attempts + 1)]
    assert math.fsum(chances[:-1]) < confidence <= math.fsum(chances)
    assert offline_storage("Dilithium3-r2", confidence).confidence == pytest.approx(sum(chances))


def test_offline_storage():
    assert offline_storage("Dilithium3-r2").total_bytes == 266 * 1024
    assert offline_storage("Dilithium3-r2", packed=True).bytes_per_attempt == 4 * 640 + 5 * 768


def test_tail_latency_in_the_users_unit():
    table = tail_latency("ML-DSA-65", [0.99], attempt_cost=10, fixed_cost=7)
    assert table.rows == (("99%", 22, 227, 3.89),)


def test_the_picture_names_each_set():
    svg = latency_picture("ML-DSA-65", simulate(STRICT, 10)).render("svg").decode()
    assert "ML-DSA-65: mean 5.14" in svg and "custom" in svg and "markers: simulation" in svg


def test_a_set_that_never_signs():
    hopeless = custom_parameters(32, 32, eta=4, tau=64, gamma1=512, gamma2=2048, omega=1)
    assert pass_rates(hopeless).mean_attempts == math.inf
    with pytest.raises(NegativeAnswer):
        offline_storage(hopeless)


@pytest.mark.parametrize(
    "call",
    [
        lambda: offline_storage("ML-DSA-44", 95),
        lambda: offline_storage("ML-DSA-44", math.nan),
        lambda: tail_latency("ML-DSA-44", attempt_cost=0),
        lambda: simulate("ML-DSA-44", 0),
        lambda: pass_rates("ML-DSA-45"),
    ],
)
def test_bad_arguments(call):
    with pytest.raises(InputError):
        call()
