import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from allocator.errors import InputError
from dilithium_lab.multipliers import (
    Crt,
    Form,
    Kronecker,
    Ntt,
    NttMultiplier,
    Operands,
    TransformMultiplier,
    multiplier,
)
from dilithium_lab.multipliers.registry import multiplier_names
from dilithium_lab.spec import SETS
from dilithium_lab.spec.ntt import ntt
from dilithium_lab.spec.parameters import Q

METHODS = [
    *map(multiplier, multiplier_names()),
    Kronecker(2),
    Kronecker(8),
    NttMultiplier(7681, layers=5),
    Crt([257, 769]),
]
STANDARD = sorted(
    {(p.tau, bound) for p in SETS.values() for bound in (p.eta, 2 ** (p.d - 1), 2**p.t1_bits - 1)}
)
each_method = pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)


def plain(c, f):
    """Schoolbook on Python's unbounded integers."""
    c, f = np.array(c, dtype=object), np.array(f, dtype=object)
    product = np.zeros(2 * len(f), dtype=object)
    for i in np.flatnonzero(c):
        product[i : i + len(f)] += c[i] * f
    return (product[: len(f)] - product[len(f) :]).tolist()


def challenge(rng, tau):
    c = np.zeros(256, dtype=np.int64)
    c[rng.choice(256, tau, replace=False)] = rng.choice([-1, 1], tau)
    return c


def worst(c, bound, index):
    """The f with which every term of c adds `bound` to one coefficient of the product."""
    sources = index - np.arange(256)
    f = np.empty(256, dtype=np.int64)
    f[sources % 256] = bound * np.where(c < 0, -1, 1) * np.where(sources < 0, -1, 1)
    return f


def largest_bound(method, tau):
    low, high = 0, 2**31
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if method.admits(Operands(tau, middle)) else (low, middle)
    return low


@pytest.mark.slow
@each_method
@given(data=st.data(), tau=st.integers(1, 128), seed=st.integers(0, 2**32))
def test_equals_plain_schoolbook_up_to_the_largest_bound_admitted(method, data, tau, seed):
    largest = largest_bound(method, tau)
    bound = data.draw(st.just(largest) | st.integers(1, largest) | st.integers(1, min(largest, 9)))
    rng = np.random.default_rng(seed)
    c = challenge(rng, tau)
    extreme = worst(c, bound, seed % 256)
    assert plain(c, extreme)[seed % 256] == tau * bound
    for f in (rng.integers(-bound, bound + 1, 256), extreme, -extreme):
        assert method.multiply(c, f, Operands(tau, bound)).tolist() == plain(c, f)


@each_method
def test_extreme_operands_of_every_standard_set(method):
    admitted = [operands for pair in STANDARD if method.admits(operands := Operands(*pair))]
    assert admitted
    for operands in admitted:
        first = (np.arange(256) < operands.tau).astype(np.int64)
        for c in (first, -first[::-1], 0 * first):
            for value in (operands.bound, -operands.bound, 0):
                f = np.full(256, value)
                assert method.multiply(c, f, operands).tolist() == plain(c, f)


@pytest.mark.parametrize("tau, bound", [(127, 1), (128, 1), (7, 4681), (8, 4096)])
def test_both_sides_of_each_change_of_lane_and_digit_width(tau, bound):
    c = challenge(np.random.default_rng(1), tau)
    for name in ("lanes", "kronecker", "kronecker+"):
        for f in (worst(c, bound, 255), -worst(c, bound, 0)):
            assert multiplier(name).multiply(c, f, Operands(tau, bound)).tolist() == plain(c, f)


@pytest.mark.parametrize(
    "method", [m for m in METHODS if isinstance(m, TransformMultiplier)], ids=lambda m: m.name
)
def test_words_fit_their_forms(method):
    operands, rng = Operands(60, 2), np.random.default_rng(2)
    f_words = method.forward(rng.integers(-2, 3, 256), operands)
    c_words = method.forward_challenge(challenge(rng, 60), operands)
    for words, form in (
        (f_words, method.form(operands)),
        (c_words, method.challenge_form(operands)),
        (method.pointwise(f_words, c_words, operands), method.form(operands)),
    ):
        low = 0 if form.word_bytes % 2 else -(256**form.word_bytes) // 2
        assert words.dtype == np.int64 and words.shape == (form.words,)
        assert low <= words.min() and words.max() < low + 256**form.word_bytes


def test_the_ntt_modulo_q_is_the_standards():
    f = np.random.default_rng(3).integers(-4, 5, 256)
    assert (multiplier("ntt").forward(f, Operands(49, 4)) % Q == ntt(f)).all()
    assert Ntt(Q).root == 1753


@pytest.mark.parametrize(
    "prime, size, layers, root",
    [
        (257, 256, 7, 3),
        (769, 256, 7, 7),
        (3329, 256, 7, 17),
        (12289, 256, 8, 3),
        (12289, 1024, 10, 7),
    ],
)
def test_a_transform_is_the_residues_that_it_documents(prime, size, layers, root):
    transform, rng = Ntt(prime, size), np.random.default_rng(4)
    assert (transform.layers, transform.root) == (layers, root)
    f, g = rng.integers(0, prime, (2, size))
    d, words = size >> layers, transform.forward(f)
    for i in (0, 1, 2, 77, 2**layers - 1):
        point = pow(root, 2 * int(f"{i:0{layers}b}"[::-1], 2) + 1, prime)
        for r in range(d):
            value = sum(int(a) * pow(point, e, prime) for e, a in enumerate(f[r::d]))
            assert (value - words[d * i + r]) % prime == 0
    assert not ((transform.multiply(f, g) - plain(f, g)) % prime).any()


@pytest.mark.parametrize("t", [1, 2, 4, 8])
def test_kroneckers_words_are_the_residues_that_it_documents(t):
    f = np.random.default_rng(5).integers(-2, 3, 256)
    words = Kronecker(t).forward(f, Operands(39, 2)).astype("<i4").reshape(t, -1)
    modulus = 2 ** (2048 // t) + 1
    for j, row in enumerate(words):
        point = pow(2, 4096 // t**2 * j + 8 // t, modulus)
        value = sum(int(a) * pow(point, e, modulus) for e, a in enumerate(f)) % modulus
        assert int.from_bytes(row.tobytes(), "little") == value


def test_minus_one_needs_kroneckers_extra_word():
    f = np.zeros(256, dtype=np.int64)
    f[0] = -1
    operands = Operands(39, 2)
    assert Kronecker().form(operands) == Form(4, 65, None)
    assert Kronecker().forward(f, operands).tolist() == [0] * 64 + [1]
    assert Kronecker().multiply(f, f, operands).tolist() == plain(f, f)


def test_lambda_comes_from_the_worst_case_and_not_from_beta():
    names = [f"Dilithium{n}" for n in ("2", "3", "5", "2-r2", "3-r2", "4-r2")]
    operands = [Operands(SETS[name].tau, SETS[name].eta) for name in names]
    assert [Kronecker().digit_bits(o) for o in operands] == [8, 9, 8, 10, 10, 9]
    assert [multiplier("ntt257").admits(o) for o in operands] == [1, 0, 1, 0, 0, 0]
    assert Kronecker().digit_bits(Operands(64, 2)) == 9


def test_the_crt_multiplies_any_two_polynomials_modulo_q():
    rng = np.random.default_rng(6)
    largest = np.full(256, Q // 2)
    for f, g in (rng.integers(-(Q // 2), Q // 2, (2, 256)), (largest, largest)):
        assert Crt().ring_product(f, g).tolist() == [(x + Q // 2) % Q - Q // 2 for x in plain(f, g)]
    with pytest.raises(InputError, match="add a prime"):
        Crt([7681, 10753, 11777]).ring_product(largest, largest)


def test_sizes_and_counts_need_no_sympy():
    script = (
        "import sys; from dilithium_lab.multipliers import *; o = Operands(39, 2)\n"
        "from dilithium_lab.multipliers.registry import multiplier_names\n"
        "for m in map(multiplier, multiplier_names()):\n"
        "    m.check(o), m.working_bytes(o), m.operations(o)\n"
        "sys.exit('sympy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
