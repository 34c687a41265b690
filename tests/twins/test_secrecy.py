"""Two secrets give each instance the same branches, addresses and timed operands, on each core."""

import io

import numpy as np
import pytest
from support import CORES, need
from twins import catalogue, comparing, runners
from twins.operands import STYLES, Draw, format_of

from dilithium_lab.kernels import formats
from dilithium_lab.kernels.hashing import Sponge

need(modules=["unicorn", "capstone", "elftools"])

from dilithium_lab.engine.emulator.leaks import first_difference  # noqa: E402

_SEE_NO_SECRET = {"absorb_hinted", "hints_are_well_formed", "sample_in_ball"}
_PUBLIC_OPERANDS = {"rho", "stream", "message", "h"}


def other_secrets(call, p, values, seed, style):
    """Operands that agree with `values` in what may show, and in nothing else."""
    other, rng = Draw(call, p, seed, style).values(), np.random.default_rng(seed)
    for name, value in values.items():
        if name not in call.kernel.inputs or name in _PUBLIC_OPERANDS or _is_c(call, name):
            other[name] = value
        elif name == "state":
            other[name] = Sponge(rng.bytes(len(value.absorbed)))
        elif name == "rnd":
            other[name] = value and rng.bytes(len(value))
    if call.kernel.name == "add_hints":
        _give_the_same_hints(p, values, other, rng)
    return other


def _is_c(call, name):
    return isinstance(format_of(call, name), formats.Sparse)


def _give_the_same_hints(p, values, other, rng):
    count = len(values["product"])
    window = slice(values["index"] * count, (values["index"] + 1) * count)
    e = values["r"][0, window] + values["product"]
    hints = (abs(e) > p.gamma2) | ((e == -p.gamma2) & (values["r"][1, window] == 1))
    sizes = np.where(hints, p.gamma2 + rng.integers(1, 9, count), rng.integers(9, p.gamma2, count))
    signs = rng.choice([-1, 1], count)
    other["product"], other["r"][0, window] = 9 * signs, signs * (sizes - 9)


def traced(run, call, p, values):
    run(call, list(comparing.arguments(call, p, values).values()), trace=True)
    return run.run


def leak_in(run, call, p, styles):
    values = Draw(call, p, 0).values()
    first = traced(run, call, p, values)
    for seed, style in enumerate(styles, 1):
        second = traced(run, call, p, other_secrets(call, p, values, seed, style))
        if leak := first_difference(run.machine, first, second):
            return leak
    return None


def leaks(core, part, styles, *flags):
    run, found = catalogue.runner(part, core, *flags), {}
    for name, (call, p) in catalogue.calls(part).items():
        public = call.kernel.name in _SEE_NO_SECRET or (
            core == "cortex-m3" and name.endswith("_public")
        )
        if not public and call.kernel.name != "sample_secret":
            found[name] = leak_in(run, call, p, styles)
    assert len(found) > 100
    return {name: str(leak) for name, leak in found.items() if leak}


@pytest.mark.parametrize("core", CORES)
def test_no_secret_shows(core):
    assert leaks(core, "core", ["edges"]) == {}


@pytest.mark.slow
@pytest.mark.parametrize("core", CORES)
@pytest.mark.parametrize("part", ["core", "more"])
def test_no_extreme_secret_shows(core, part):
    assert leaks(core, part, STYLES[:3]) == {}


@pytest.mark.slow
@pytest.mark.parametrize("build", ["cortex-m4 -Os", "cortex-m3 -Os -flto", "cortex-m0plus -Os"])
def test_no_secret_shows_in_other_builds(build):
    core, *flags = build.split()
    assert leaks(core, "core", ["edges"], *flags) == {}


@pytest.mark.parametrize("level", ["-O2", pytest.param("-Os", marks=pytest.mark.slow)])
@pytest.mark.parametrize("core", CORES)
def test_sampling_s_shows_only_which_candidates_are_accepted(core, level):
    calls = catalogue.named("sample_secret")
    run, rng = runners.Stubbed([call for call, _ in calls], core, [level]), np.random.default_rng(0)
    for call, p in calls:
        limit, runs = (15 if p.eta == 2 else 9), []
        accepted = rng.random(8 * 272) < 0.4
        for pattern in (accepted, accepted, ~accepted):
            size = len(pattern)
            halves = np.where(pattern, rng.integers(0, limit, size), rng.integers(limit, 16, size))
            run.stream = io.BytesIO(bytes((halves[::2] | halves[1::2] << 4).tolist()))
            runs.append(traced(run, call, p, Draw(call, p, len(runs)).values()))
        assert first_difference(run.machine, runs[0], runs[1]) is None
        assert first_difference(run.machine, runs[0], runs[2])


@pytest.mark.parametrize(
    ("core", "name", "honest", "leaky", "kind"),
    [
        (
            "cortex-m0plus",
            "norm_below_32_256_130994",
            "return (x - least) | (most - x);",
            "return x < 0 ? x - least : most - x;",
            "branch",
        ),
        (
            "cortex-m3",
            "multiply_add_entry_24_32",
            "return lab_mont_mul_limbs(a, b);",
            "return (int32_t)((int64_t)a * b >> 32);",
            "long multiply",
        ),
    ],
)
def test_a_planted_leak_is_caught(core, name, honest, leaky, kind):
    call, p = catalogue.calls("core")[name]
    run = runners.Core([call], core, edit=lambda text: text.replace(honest, leaky))
    assert leak_in(run, call, p, ["edges"]).kind == kind
