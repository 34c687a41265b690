"""Two secrets give each instance the same branches, addresses and timed operands, on each core."""

import pytest
from support import CORES
from twins import catalogue, runners
from twins.operands import STYLES
from twins.secrecy import leak_in, leaks


@pytest.mark.slow
@pytest.mark.parametrize("core", CORES)
def test_no_secret_shows(core):
    assert leaks(catalogue.runner("core", core), catalogue.calls("core"), ["edges"]) == {}


@pytest.mark.slow
@pytest.mark.sample("cortex-m4|m0plus")
@pytest.mark.parametrize("core", CORES)
@pytest.mark.parametrize("part", ["core", "more"])
def test_no_extreme_secret_shows(core, part):
    assert leaks(catalogue.runner(part, core), catalogue.calls(part), STYLES[:3]) == {}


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


@pytest.mark.parametrize(
    ("cc", "level", "name", "honest", "leaky", "kind"),
    [
        (
            "clang",
            "-O2",
            "low_bits_24_24_95232",
            "return lab_barrier(lab_barrier(x) >> 31);",
            "return lab_barrier(x) >> 31;",
            "branch",
        ),
        ("gcc", "-O0", "pack_high_32_95232_6", "(x >> twos)", "(x / (divisor / odd))", "divide"),
    ],
)
def test_a_weaker_primitive_lets_the_compiler_make_a_leak(cc, level, name, honest, leaky, kind):
    call, p = catalogue.calls("core")[name]
    runs = [
        runners.Core([call], "cortex-m0plus", [level], lambda c, t=text: c.replace(honest, t), cc)
        for text in (honest, leaky)
    ]
    assert leak_in(runs[0], call, p, ["edges"]) is None
    assert leak_in(runs[1], call, p, ["edges"]).kind in (kind, "branch")
