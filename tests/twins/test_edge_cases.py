"""Inputs that implementations of ML-DSA have got wrong."""

import io
import itertools
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from support import link
from twins import catalogue, comparing, runners
from twins.comparing import compare
from twins.operands import Draw, format_of

from dilithium_lab.engine.targets import TARGETS
from dilithium_lab.kernels.arithmetic import montgomery_product
from dilithium_lab.kernels.hashing import Sponge
from dilithium_lab.spec import sampling
from dilithium_lab.spec.hashing import shake256
from dilithium_lab.spec.packing import hint_bit_pack
from dilithium_lab.spec.parameters import N, Q

# FIPS 204, Algorithms 36 and 40, as they are written.
_SWEEP = """
int main(void)
{
    static const int32_t all[] = {GAMMAS};
    for (size_t n = 0; n < sizeof all / sizeof *all; n++) {
        int32_t gamma2 = all[n], m = ($Q - 1) / (2 * gamma2);
        for (int32_t r = 0; r < $Q; r++) {
            int32_t r0 = r % (2 * gamma2), r1, hinted;
            if (r0 > gamma2) r0 -= 2 * gamma2;
            if (r - r0 == $Q - 1) r1 = 0, r0--;
            else r1 = (r - r0) / (2 * gamma2);
            hinted = (r0 > 0 ? r1 + 1 : r1 + m - 1) % m;
            if ($nearest_short(r, gamma2) != $nearest(r, gamma2)) return 4;
            if ((int32_t)$high(r, gamma2) != r1) return 1;
            if ((int32_t)$low(r, gamma2) != 2 * r0 + (r1 != 0)) return 2;
            if ((int32_t)$hinted_change(r, gamma2) != (r1 ^ hinted)) return 3;
        }
    }
    return 0;
}
"""
_EVERY_GAMMA2 = [(Q - 1) // (2 * m) for m in range(2, 2047) if (Q - 1) % (2 * m) == 0]


@pytest.mark.parametrize(
    "gammas",
    [
        pytest.param([(Q - 1) // 88, (Q - 1) // 32], id="standard"),
        pytest.param(_EVERY_GAMMA2, id="custom", marks=[pytest.mark.slow, pytest.mark.long]),
    ],
)
def test_rounding_over_the_whole_field(gammas, tmp_path):
    main = _SWEEP.replace("GAMMAS", ", ".join(map(str, gammas)))
    text = link("portable", code=main)[0]["kernels.c"]
    runners.compile_on_host(text, tmp_path / "sweep", flags=["-O2"])
    assert subprocess.run([tmp_path / "sweep"]).returncode == 0


def _hint_values(call, p, sums, h=None, row=0):
    """Operands whose first window starts with these (r + product, w1 != 0)."""
    values = Draw(call, p, 0).values() | {"h": h or bytes(p.omega + p.k), "row": row, "index": 0}
    values["r"][:], values["product"][:] = 0, 0
    for i, (e, high) in enumerate(sums):
        values["product"][i] = 7 * np.sign(e)
        values["r"][:, i] = e - values["product"][i], high
    return values


def test_hints_at_the_edges_of_the_low_range(run):
    for call, p in catalogue.named("add_hints"):
        g = p.gamma2
        sums = list(itertools.product([-g - 1, -g, -g + 1, g - 1, g, g + 1], [0, 1]))
        h = compare(run, call, p, _hint_values(call, p, sums))["h"]
        assert (list(h[:6]), h[-1]) == ([0, 1, 3, 10, 11, 0], 5)


def test_omega_hints_fit_and_one_more_does_not(run):
    for call, p in catalogue.named("add_hints"):
        hints = np.zeros((p.k, N), np.int64)
        hints[0, :2], hints[-1, : p.omega - 5] = 1, 1
        for count, fits in ((3, True), (4, False)):
            sums = [(p.gamma2 + 1, 0)] * count
            values = _hint_values(call, p, sums, hint_bit_pack(p, hints), row=1)
            assert bool(compare(run, call, p, values)) == fits


def _encoded(p, positions, totals):
    totals = [*totals, *[totals[-1]] * (p.k - len(totals))]
    return bytes(positions).ljust(p.omega, b"\0") + bytes(totals)


def test_hint_encodings(run):
    for call, p in catalogue.named("hints_are_well_formed"):
        full = list(range(p.omega))
        cases = {
            "none": (True, [], [0]),
            "omega in one row": (True, full, [0, p.omega]),
            "a row with none, and a fall between rows": (True, [9, 255, 0, 9], [2, 2, 4]),
            "repeated": (False, [3, 3], [2]),
            "zero repeated": (False, [0, 0], [0, 2]),
            "falling": (False, [1, 5, 4], [1, 3]),
            "totals falling": (False, [1, 2], [2, 1, 2]),
            "last total falling": (False, [0], [1] * (p.k - 1) + [0]),
            "total above omega": (False, full, [p.omega + 1]),
            "total far above omega": (False, full, [0, 255]),
            "padding at its start": (False, [1, 2], [1]),
            "padding at its end": (False, [0] * (p.omega - 1) + [1], [0]),
        }
        for name, (valid, positions, totals) in cases.items():
            verdict, _ = run(call, [runners.Block(_encoded(p, positions, totals), 1, False)])
            assert verdict == valid, name


def test_use_hint_at_the_edges_of_each_part(run):
    for call, p in catalogue.named("absorb_hinted"):
        g = p.gamma2
        edges = [0, 1, g, g + 1, 2 * g, 2 * g + 1, Q - 2 * g, Q - g - 1, Q - g, Q - 1]
        positions = [0, 1, 2, 3, 31, 32, 33, 128, 254, 255]
        w = np.zeros(N, np.int64)
        w[positions] = edges
        h = _encoded(p, [5, *positions], [1, 11])
        compare(run, call, p, {"state": Sponge(bytes(64)), "w": w, "h": h, "row": 1, "p": p})


def test_each_coefficient_is_held_to_its_bound(run):
    for call, p in catalogue.named("packed_norm_below"):
        storage, bound = format_of(call, "f"), call.arguments["bound"]
        edges = {1 - bound: True, bound - 1: True, -bound: False, bound: False}
        edges[storage.top + 1 - 2**storage.bits] = False
        for i, (value, passes) in itertools.product([*range(8), 255], edges.items()):
            f = np.zeros(N, np.int64)
            f[i] = value
            assert run(call, [runners.Block(storage.encode(f), 3, False)])[0] == passes, (p, i)


def test_s_that_needs_a_further_block(run):
    """A search found this seed and number, which need two blocks at eta = 2 and three at 4."""
    sigma, number = bytes([2] * 64), 12406
    for call, p in catalogue.named("sample_secret"):
        limit, usual = (15, 136) if p.eta == 2 else (9, 272)
        data = np.frombuffer(shake256(sigma + number.to_bytes(2, "little"), usual), np.uint8)
        assert (data & 15 < limit).sum() + (data >> 4 < limit).sum() < N
        compare(run, call, p, {"sigma": sigma, "number": number, "p": p})


@pytest.fixture(scope="module", params=TARGETS)
def stubbed(request):
    return on_chosen_streams(request.param)


def on_chosen_streams(target, forms=()):
    """Runs a sampler on a stream of our choice, and gives the bytes of its operands."""
    kernels = ("sample_entry", "multiply_add_entry", "multiply_add_window", "sample_in_ball")
    built = runners.Core([call for call, _ in catalogue.named(*kernels)], target, forms=forms)
    source = SimpleNamespace(read=lambda size: source.stream.read(size))
    core = built.fed_from(source)

    def run(call, p, values, **replaced):
        given = comparing.arguments(call, p, values)
        for name, content in replaced.items():
            given[name].content = content
        _, after = core(call, list(given.values()))
        return {name: after[given[name]] for name in call.kernel.outputs}

    return source, run


def _stream_of_a():
    """Two in three candidates are rejected, a whole block among them, and many only just."""
    rng = np.random.default_rng(0)
    candidates = rng.choice([Q, Q, 2**23 - 1, Q + 1, Q - 1, 0], 30 * 56)
    candidates = np.where(candidates == 0, rng.integers(0, Q, len(candidates)), candidates)
    candidates[112:168] = Q
    candidates |= rng.integers(0, 2, len(candidates)) << 23
    return b"".join(int(each).to_bytes(3, "little") for each in candidates)


def test_a_with_many_rejections(stubbed):
    source, run = stubbed
    data = _stream_of_a()
    a = sampling.rej_ntt_poly(io.BytesIO(data))
    for call, p in catalogue.named("sample_entry", "multiply_add_entry"):
        values, [name] = Draw(call, p, 0).values(), call.kernel.outputs
        wanted = a if name == "entry" else values["total"] + montgomery_product(a, values["v"])
        source.stream = io.BytesIO(data)
        assert np.array_equal(format_of(call, name).decode(run(call, p, values)[name]), wanted % Q)


def test_windows_of_a_resume_its_stream(stubbed):
    source, run = stubbed
    data = _stream_of_a()
    a = sampling.rej_ntt_poly(io.BytesIO(data))
    for call, p in catalogue.named("multiply_add_window"):
        values, source.stream, carried = Draw(call, p, 0).values(), io.BytesIO(data), {}
        windows = N // len(values["v"])
        for index in range(windows):
            carried = run(call, p, values | {"index": index}, **carried)
        wanted = values["total"] + montgomery_product(a, np.tile(values["v"], windows))
        assert np.array_equal(format_of(call, "total").decode(carried["total"]), wanted % Q)


@pytest.mark.parametrize("alphabet", [[255] * 9 + [250, 3], [0], range(190, 256)])
def test_c_with_many_rejections_and_collisions(stubbed, alphabet):
    source, run = stubbed
    rng = np.random.default_rng(0)
    data = rng.bytes(8) + bytes(rng.choice(alphabet, 20 * 136 - 8).tolist())
    for call, p in catalogue.named("sample_in_ball"):
        source.stream = io.BytesIO(data)
        c = format_of(call, "result").decode(run(call, p, Draw(call, p, 0).values())["result"])
        assert np.array_equal(c, sampling.challenge_from_stream(p, io.BytesIO(data)))


def test_a_full_row_at_its_extremes_survives_the_inverse(run):
    """Fifteen products with A and one with t1, each as large as it can be, and never reduced."""
    calls = catalogue.calls("core")
    (product, p), (inverse, _) = (
        calls["multiply_add_32_32_32_public"],
        calls["inverse_ntt_32_public"],
    )
    for sign in (1, -1):
        a, v, total, wanted = np.full(N, Q - 1), sign * (16 * Q - np.arange(N)), bytes(4 * N), 0
        for column in range(16):
            a = a if column < 15 else np.full(N, 16 * Q - 1)
            values = {"total": np.zeros(N, np.int64) + wanted, "a": a % Q, "v": v % Q}
            given = {"a": a.astype("<i4").tobytes(), "v": v.astype("<i4").tobytes()}
            total = compare(run, product, p, values, total=total, **given)["total"]
            wanted = (wanted + montgomery_product(a % Q, v % Q)) % Q
        compare(run, inverse, p, {"f": wanted}, f=total)
