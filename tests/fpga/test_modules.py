import io
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from allocator.errors import InputError
from dilithium_lab.fpga import Rates
from dilithium_lab.fpga.modules import Reducer, decompose, run_ntt, run_sample_in_ball, run_sampler
from dilithium_lab.fpga.modules.ntt import twiddle_rom
from dilithium_lab.fpga.modules.ram import SharedDelay, ShiftRegister
from dilithium_lab.fpga.modules.reduction import alpha_reducer, reduce_product
from dilithium_lab.fpga.modules.sampler import BOUNDED
from dilithium_lab.fpga.segments import mean_draws
from dilithium_lab.spec import SETS, custom_parameters, rounding, sampling
from dilithium_lab.spec.hashing import shake256
from dilithium_lab.spec.ntt import ZETAS, inverse_ntt, ntt
from dilithium_lab.spec.parameters import N, Q

GAMMA2 = ((Q - 1) // 88, (Q - 1) // 32)
LEVEL_5 = SETS["Dilithium5"]
FIRST_I = N - LEVEL_5.tau


def all_of_z_q():
    for start in range(0, Q, 2**14):
        yield np.arange(start, min(start + 2**14, Q))


def polynomials(count):
    f = np.random.default_rng(count).integers(0, Q, (count, N))
    f[1:2] = Q - 1
    return f


@pytest.mark.parametrize("count", [1, 2, 7])
@pytest.mark.parametrize(("inverse", "spec"), [(False, ntt), (True, inverse_ntt)])
def test_the_clocked_ntt_is_the_specs_at_the_rate_that_the_cycle_model_uses(count, inverse, spec):
    f = polynomials(count)
    run = run_ntt(f, inverse=inverse)
    assert run.polynomials == spec(f).tolist()
    assert run.latency == Rates().ntt_latency
    assert run.cycles == Rates().ntt_cycles * count + Rates().ntt_latency


@pytest.mark.parametrize("depth", [1, 3, 7])
def test_the_latency_follows_the_depth_of_the_butterflies(depth):
    f = polynomials(2)
    forward = run_ntt(f, butterfly_depth=depth)
    back = run_ntt(forward.polynomials, inverse=True, butterfly_depth=depth)
    assert forward.polynomials == ntt(f).tolist()
    assert back.polynomials == f.tolist()
    assert forward.latency == back.latency == N + 8 * depth


def test_the_ntt_refuses_what_it_cannot_do():
    with pytest.raises(InputError, match="odd depth"):
        run_ntt(polynomials(1), butterfly_depth=4)
    for wrong in ([], [[1, 2, 3]]):
        with pytest.raises(InputError, match="256 coefficients"):
            run_ntt(wrong)


def test_one_rom_holds_the_last_six_layers_three_to_a_cycle():
    assert {len(word) for word in twiddle_rom()} == {3}
    assert {zeta for word in twiddle_rom() for zeta in word} == set(ZETAS[4:].tolist())


@pytest.mark.parametrize("lengths", [(64, 32), (32, 64), (16, 8), (2, 1)])
def test_one_ram_port_acts_as_two_shift_registers(lengths):
    shared, plain = SharedDelay(*lengths), [ShiftRegister(length) for length in lengths]
    assert len(shared.ram.words) == sum(lengths) - 1
    assert [shared.shift(n) for n in range(600)] == [plain[n % 2].shift(n) for n in range(600)]


@pytest.mark.parametrize("gamma2", GAMMA2)
def test_decompose_and_its_reduction_on_all_of_z_q(gamma2):
    for r in all_of_z_q():
        assert np.array_equal(alpha_reducer(gamma2)(r), r % (2 * gamma2))
        r1, r0 = decompose(r, gamma2)
        high, low = rounding.decompose(r, gamma2)
        assert np.array_equal(r1, high)
        assert np.array_equal(r0, low % Q)


def test_the_reductions_use_the_papers_identities():
    assert reduce_product.digits == ((1, 13), (-1, 0))
    assert alpha_reducer(GAMMA2[0]).digits == ((1, 16), (1, 13), (-1, 11))
    assert alpha_reducer(GAMMA2[1]).digits == ((1, 9),)


def test_the_reduction_of_products():
    rng = np.random.default_rng(0)
    multiples = Q * rng.integers(1, Q - 2, 10**5)
    low_bits_set = rng.integers(0, (Q - 1) ** 2 >> 23, 10**5) << 23 | 2**23 - 1
    ends = np.arange(10**5)
    for x in (multiples, multiples - 1, low_bits_set, ends, (Q - 1) ** 2 - ends):
        assert np.array_equal(reduce_product(x), x % Q)


@given(st.integers(2, 600), st.integers(0, 20_000))
def test_a_reducer_has_folds_enough_for_any_modulus(modulus, largest):
    x = np.arange(largest + 1)
    assert np.array_equal(Reducer(modulus, largest).divide(x), divmod(x, modulus))


@pytest.mark.parametrize("gamma2", GAMMA2)
def test_no_fold_is_spare(gamma2):
    short = Reducer(2 * gamma2, Q - 1)
    short.folds -= 1
    r = np.arange(0, Q, 101)
    assert not np.array_equal(short(r), r % (2 * gamma2))


def test_a_reducer_refuses_a_modulus_that_it_cannot_fold():
    with pytest.raises(InputError, match="modulus"):
        Reducer(0, 100)


def ball(stream, p=LEVEL_5):
    return (sampling.challenge_from_stream(p, io.BytesIO(stream)) % Q).tolist()


def starting_with(*draws):
    """After `draws`, each draw is a fresh low position, which meets no hazard."""
    return bytes(8) + bytes(draws) + bytes(range(100, 100 + LEVEL_5.tau))


def test_sample_in_ball_is_the_specs_at_one_cycle_a_draw():
    runs = []
    for seed in range(300):
        stream = shake256(seed.to_bytes(2), 272)
        runs.append(run_sample_in_ball(stream, LEVEL_5.tau))
        assert runs[-1].c == ball(stream)
        assert (runs[-1].cycles, runs[-1].collisions) == (runs[-1].draws + 1, 0)
    assert np.mean([run.draws for run in runs]) == pytest.approx(mean_draws(LEVEL_5.tau), abs=0.7)


def test_hazard_1_loses_a_sign_unless_it_is_handled():
    stream = starting_with(FIRST_I)
    assert run_sample_in_ball(stream, LEVEL_5.tau, handle_hazard_2=False).c == ball(stream)
    wrong = run_sample_in_ball(stream, LEVEL_5.tau, handle_hazard_1=False)
    assert (wrong.c[FIRST_I], ball(stream)[FIRST_I]) == (0, 1)


def test_hazard_2_writes_one_address_twice_unless_it_is_handled():
    stream = starting_with(0, 0, FIRST_I + 1)
    assert run_sample_in_ball(stream, LEVEL_5.tau, handle_hazard_1=False).c == ball(stream)
    wrong = run_sample_in_ball(stream, LEVEL_5.tau, handle_hazard_2=False)
    assert wrong.collisions == 1
    # Whichever port wins, the word that should have moved on is missing.
    assert (wrong.c[FIRST_I + 2], ball(stream)[FIRST_I + 2]) == (0, 1)


def test_every_short_run_of_hazards_and_rejections():
    p = custom_parameters(4, 4, 2, 4, 2**17, GAMMA2[0], 80)
    for draws in product([0, 252, 253, 254, 255], repeat=5):
        stream = bytes([0b0110]) + bytes(7) + bytes(draws) + bytes(4)
        run = run_sample_in_ball(stream, p.tau)
        assert (run.c, run.collisions) == (ball(stream, p), 0)


@given(st.lists(st.booleans(), max_size=200), st.binary(max_size=4))
def test_the_sampler_is_the_specs_whichever_lanes_reject(rejects, seed):
    front = b"".join((Q if no else Q - 1 + 2**23).to_bytes(3, "little") for no in rejects)
    stream = front + shake256(seed, 1680)
    run = run_sampler(stream)
    assert run.coefficients == sampling.rej_ntt_poly(io.BytesIO(stream)).tolist()
    assert run.fifo_peak <= 7


@pytest.mark.parametrize("name", ["Dilithium2", "Dilithium3"])
def test_the_sampler_also_makes_the_secrets(name):
    p, stream = SETS[name], shake256(b"s", 544)
    expected = sampling.rej_bounded_poly(p, io.BytesIO(stream)) % Q
    assert run_sampler(stream, BOUNDED[p.eta]).coefficients == expected.tolist()


@pytest.mark.parametrize(("keccak_cycles", "per_block"), [(12, 14), (24, 24)])
def test_the_slower_of_keccak_and_the_sampler_sets_the_pace(keccak_cycles, per_block):
    # With no rejection, 64 words are four blocks and eight words. The FIFO adds a cycle.
    run = run_sampler(bytes(840), keccak_cycles=keccak_cycles)
    assert run.cycles == keccak_cycles + 4 * per_block + 8 + 1


def test_short_streams_are_refused():
    with pytest.raises(InputError, match="too few"):
        run_sampler(bytes(700))
    with pytest.raises(InputError, match="too few"):
        run_sample_in_ball(bytes(40), 60)
