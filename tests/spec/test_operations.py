"""Each operation alone, against a literal form of it."""

import hashlib
import io

import numpy as np
import pytest
from Crypto.Hash import SHAKE128, SHAKE256
from hypothesis import given
from hypothesis import strategies as st

from allocator.errors import InputError
from dilithium_lab.spec import ntt, packing, rounding, sampling
from dilithium_lab.spec.parameters import SETS, N, Q

GAMMA2S = [(Q - 1) // 88, (Q - 1) // 32]
P44, P65, ROUND2 = SETS["ML-DSA-44"], SETS["ML-DSA-65"], SETS["Dilithium2-r2"]
NOISE = hashlib.shake_128(b"noise").digest(2000)


def polynomials():
    rng = np.random.default_rng(0)
    extremes = [np.full(N, v) for v in (Q - 1, -Q, 2**62, -(2**62))]
    return np.array([*extremes, *rng.integers(0, Q, (30, N)), *rng.choice([0, Q - 1], (30, N))])


def test_the_ntt_evaluates_at_the_odd_powers_of_zeta():
    f = polynomials()[5].tolist()
    points = [pow(ntt.ZETA, 2 * ntt.bit_rev8(i) + 1, Q) for i in range(N)]
    assert ntt.ntt(f).tolist() == [
        sum(c * pow(x, j, Q) for j, c in enumerate(f)) % Q for x in points
    ]


def test_the_matrices_equal_the_standards_loops():
    f = polynomials().reshape(2, -1, N)
    assert (ntt.ntt(f) == ntt.butterflies(f)).all()
    assert (ntt.inverse_ntt(f) == ntt.inverse_butterflies(f)).all()
    assert (ntt.inverse_ntt(ntt.ntt(f)) == f % Q).all()


def test_an_array_of_another_shape_is_refused():
    with pytest.raises(InputError, match="256 coefficients"):
        ntt.ntt(np.zeros(512))


@pytest.mark.parametrize("gamma2", GAMMA2S)
def test_decompose_is_algorithm_36_around_every_boundary(gamma2):
    for r in (gamma2 * n + offset for n in range(-1, Q // gamma2 + 2) for offset in range(-2, 3)):
        r0 = r % Q % (2 * gamma2)
        r0 -= 2 * gamma2 * (r0 > gamma2)
        expected = (0, r0 - 1) if r % Q - r0 == Q - 1 else ((r % Q - r0) // (2 * gamma2), r0)
        assert rounding.decompose(r, gamma2) == expected


@pytest.mark.parametrize("gamma2", GAMMA2S)
def test_the_corners_of_rounding(gamma2):
    m = (Q - 1) // (2 * gamma2)
    assert rounding.decompose(Q - gamma2, gamma2) == (0, -gamma2)
    assert rounding.decompose(Q - gamma2 - 1, gamma2) == (m - 1, gamma2)
    assert rounding.use_hint(1, [0, 2 * gamma2, 1], gamma2).tolist() == [m - 1, 0, 1]
    for w1, hint in ((0, 0), (1, 1), (m - 1, 1)):
        assert rounding.make_hint(1000, 2 * gamma2 * w1 - gamma2, gamma2) == hint


@given(st.sampled_from(GAMMA2S), st.integers(0, Q - 1), st.floats(-1, 1))
def test_a_hint_recovers_the_high_bits(gamma2, r, fraction):
    z = int(fraction * gamma2)
    hint = rounding.make_hint(z, r, gamma2)
    assert rounding.use_hint(hint, r, gamma2) == rounding.high_bits(r + z, gamma2)


@pytest.mark.parametrize("bits", range(1, 33))
def test_packing_is_one_little_endian_integer(bits):
    values = [0, 2**bits - 1, *np.random.default_rng(bits).integers(0, 2**bits, 22).tolist()]
    data = sum(v << bits * i for i, v in enumerate(values)).to_bytes(3 * bits, "little")
    assert packing.simple_bit_pack(values, bits) == data
    assert packing.simple_bit_unpack(data, bits).tolist() == values


def hint_bytes(positions, totals):
    return bytes(positions).ljust(P44.omega, b"\0") + bytes(totals)


@pytest.mark.parametrize(
    ("positions", "totals"),
    [(range(80), [80] * 4), ([7, 7, 0], [1, 1, 2, 3]), ([], [0] * 4), ([0, 255], [0, 0, 0, 2])],
)
def test_hints_that_decode(positions, totals):
    h = packing.hint_bit_unpack(P44, hint_bytes(positions, totals))
    assert h.sum() == totals[-1]
    assert packing.hint_bit_pack(P44, h) == hint_bytes(positions, totals)


@pytest.mark.parametrize(
    ("positions", "totals"),
    [
        ([5, 5], [2] * 4),
        ([6, 5], [2] * 4),
        ([0], [1, 1, 1, 0]),
        (range(80), [80, 80, 80, 81]),
        ([5, 9], [1] * 4),
        ([], [0] * 3),
    ],
    ids=["repeated", "falling", "total falls", "above omega", "padding", "short"],
)
def test_malformed_hints(positions, totals):
    assert packing.hint_bit_unpack(P44, hint_bytes(positions, totals)) is None


def test_too_many_hints_cannot_be_packed():
    with pytest.raises(InputError, match="room for 80 hints"):
        packing.hint_bit_pack(P44, np.ones((4, N), np.int64))


@pytest.mark.parametrize(
    ("sample", "head", "refused"),
    [
        (sampling.rej_ntt_poly, b"", Q.to_bytes(3, "little")),
        (lambda stream: sampling.rej_bounded_poly(P44, stream), b"", b"\xff"),
        (lambda stream: sampling.rej_bounded_poly(P65, stream), b"", b"\x99"),
        (lambda stream: sampling.challenge_from_stream(P44, stream), b"8 signs.", b"\xff"),
        (lambda stream: sampling.mask_from_stream(ROUND2, stream), b"", b"\xff" * 5),
    ],
    ids=["A", "eta 2", "eta 4", "c", "round 2 mask"],
)
def test_a_sampler_reads_as_many_blocks_as_it_needs(sample, head, refused):
    expected = sample(io.BytesIO(head + NOISE))
    assert (sample(io.BytesIO(head + refused * 1001 + NOISE)) == expected).all()
    with pytest.raises(InputError, match="stream ended"):
        sample(io.BytesIO(head + refused * 1001))


@pytest.mark.parametrize("p", SETS.values(), ids=SETS)
def test_single_polynomials_are_those_of_the_vectors(p):
    rho, sigma, _ = sampling.expand_seed(p, NOISE[: p.seed_bytes])
    entry = sampling.expand_a(p, rho)[2, 1]
    assert (entry == sampling.matrix_entry(rho, 2, 1)).all()
    assert (entry == sampling.rej_ntt_poly(SHAKE128.new(rho + b"\1\2"))).all()
    assert (sampling.expand_s(p, sigma)[1][1] == sampling.secret_poly(p, sigma, p.l + 1)).all()
    assert (sampling.expand_mask(p, sigma, 255)[2] == sampling.mask_poly(p, sigma, 257)).all()
    c_tilde = sampling.commitment_hash(p, SHAKE256.new(rho))
    assert sampling.challenge_is_well_formed(p, c_tilde)
    assert abs(sampling.sample_in_ball(p, c_tilde)).sum() == p.tau


@pytest.mark.parametrize("data", [bytes(40), b"\xff" * 40, bytes(39)])
def test_a_malformed_round_2_challenge(data):
    assert not sampling.challenge_is_well_formed(ROUND2, data)


@pytest.mark.parametrize(("value", "bits"), [(1024, 10), (-1, 10), (2**32, 32), (2**70, 4), (2, 1)])
def test_a_value_too_wide_to_pack_is_an_error(value, bits):
    assert packing.simple_bit_pack([2**bits - 1] * 8, bits) == b"\xff" * bits
    with pytest.raises(InputError, match=f"value 7 .* does not fit {bits} bits"):
        packing.simple_bit_pack([0] * 7 + [value], bits)
