import numpy as np
import pytest
from primitives import checks, harness
from primitives.checks import pack, polynomials, unpack

from dilithium_lab.spec.ntt import ZETAS, ntt
from dilithium_lab.spec.parameters import Q

_INVERSE_INPUTS = [(32, -16 * Q, 16 * Q), (24, 0, 2**24 - 1), (23, 0, 2**23 - 1)]


@pytest.mark.parametrize("rate", [168, 136])
def test_shake_equals_hashlib_in_pieces_of_any_size(probe, rate):
    cases = [(0, 1000), (rate - 1, 1), (rate, 4), (rate + 1, 7), (3 * rate + 2, 1000), (333, 66)]
    for length, piece in cases:
        checks.shake(probe, rate, length, piece)


@pytest.mark.parametrize("secret", [0, 1])
def test_montgomery_product(probe, secret):
    checks.montgomery(probe, secret)


def test_reductions(probe):
    near = np.array([-255, -254, -1, 0, 1, 254])[:, None] * Q + [0, 1, Q // 2, 2**22, Q - 1, Q]
    a = np.concatenate([near.ravel(), np.random.default_rng(2).integers(-255 * Q, 255 * Q, 500)])
    partial = unpack(probe("reduce", pack(a, 32), a=len(a)))
    assert not ((partial - a) % Q).any()
    assert (abs(partial) <= 2**22 + abs(a) / 1024 + 4096).all()
    assert (unpack(probe("freeze", pack(a, 32), a=len(a))) == a % Q).all()


@pytest.mark.parametrize("bits", [32, 24, 23])
def test_a_store_leaves_its_neighbours_alone(probe, bits):
    f = next(polynomials(0, 2 ** min(bits, 24) - 1))
    for stride, g in zip([1, 255, 37, 3], polynomials(-252 * Q, 252 * Q), strict=False):
        result = unpack(probe(f"add_{bits}", pack(f, bits), pack(g, 32), stride), bits)
        assert not ((result - f - g) % Q).any()


@pytest.mark.parametrize("bits", harness.FIELD_WIDTHS)
def test_packed_fields_at_any_address(probe, bits):
    fields = np.random.default_rng(bits).integers(0, 2**bits, 24)
    data = pack(fields, bits)
    for skew in range(4):
        assert (unpack(probe(f"fields_{bits}", bytes(96), data, 24, skew=skew)) == fields).all()
        copy = probe(f"copy_{bits}", b"\xa5" * len(data), data, 24, skew=skew, work_skew=3 - skew)
        assert copy == pack(fields ^ 1, bits)


def test_ntt(probe):
    for f in polynomials(1 - 2 * Q, 2 * Q - 1):
        checks.forward(probe, f)


@pytest.mark.parametrize(("bits", "low", "high"), _INVERSE_INPUTS)
def test_inverse_ntt(probe, bits, low, high):
    for f in polynomials(low, high):
        checks.inverse(probe, f, bits)


@pytest.mark.parametrize(("count", "bits"), harness.USUAL_WINDOWS)
def test_windows_make_up_the_ntt(probe, count, bits):
    offsets = [2 ** (bits - 1), 2, 2**bits - 1, 0]
    for skew, (offset, f) in enumerate(zip(offsets, polynomials(0, 2**bits - 1), strict=False)):
        checks.windows(probe, f, count, bits, offset, skew)


@pytest.mark.parametrize("index", range(16))
def test_the_fold_survives_the_fields_that_its_quotient_estimates_worst(probe, index):
    # Without a long multiply, a field counts as its top 16 bits times the weight's 16-bit ratio to
    # q. Each field below pushes the error of that estimate one way, and its neighbour the other.
    root = int(ZETAS[8 + index // 2]) * (-1) ** index
    candidates = np.array([0, 15, 2**20 - 16, 2**20 - 1])
    fields = np.zeros((16, 16), np.int64)
    for j in range(16):
        ratio = ((Q // 2 - pow(root, j, Q)) % Q - Q // 2) / Q
        errors = candidates * ratio - (candidates >> 4) * round(ratio * 2**16) // 2**12
        fields[j] = np.tile(candidates[[errors.argmin(), errors.argmax()]], 8)
    result = unpack(probe("window_16_20", bytes(64), pack(fields.ravel(), 20), index, 2**19))
    assert (result % Q == ntt(2**19 - fields.ravel())[16 * index :][:16]).all()


def test_the_m3s_public_transforms_are_right_and_faster():
    core = harness.Core("cortex-m3", names=harness.TRANSFORMS + harness.PUBLIC)

    def public(name, *arguments, **keywords):
        core(name, *arguments, **keywords)
        constant_time = core.run
        result = core(f"{name}_public", *arguments, **keywords)
        assert core.run.cycles < constant_time.cycles, name
        assert core.run.stack_bytes <= 100, name
        return result

    test_ntt(public)
    for case in _INVERSE_INPUTS:
        test_inverse_ntt(public, *case)
    for count, bits in harness.USUAL_WINDOWS:
        test_windows_make_up_the_ntt(public, count, bits)


def test_no_primitive_shows_its_data_in_its_timing(core):
    checks.constant_time(core, [name for name in harness.USUAL if name != "mont_mul_public"])


def test_no_routine_takes_much_stack(core):
    limit = 140 if core.machine.core.name == "cortex-m0plus" else 100
    for name in harness.USUAL:
        if name.startswith(("keccak", "ntt", "inverse", "window")):
            core(name, bytes(1024), bytes(640))
            assert core.run.stack_bytes <= limit, name


def test_no_primitive_needs_writable_globals_or_the_64_bit_multiply_routine(core):
    assert core.machine.image.static_bytes == 0
    assert not [name for name in core.machine.image.symbols if "__aeabi" in name]


@pytest.mark.parametrize(
    ("target", "name", "kind"),
    [
        ("cortex-m3", "mont_mul_public", "long multiply"),
        ("cortex-m3", "ntt_public", "long multiply"),
        ("cortex-m0plus", "leaky", "address"),
    ],
)
def test_the_timing_check_catches_a_leak(target, name, kind):
    with pytest.raises(AssertionError, match=kind):
        checks.constant_time(harness.Core(target, names=[name]), [name])
