"""Each kernel is right, and shows no secret, on operands of every kind, in builds of every kind.

One build serves both checks. Whole exports go through every toolchain in tests/checks/.
"""

from functools import cache

import pytest
from twins import catalogue, runners
from twins.comparing import compare
from twins.operands import Draw
from twins.secrecy import leaks

pytestmark = pytest.mark.slow

_BARE = "-mno-unaligned-access -ffixed-r9 -mpure-code"
_BUILDS = [
    "clang cortex-m0plus -O2",
    "clang-19 cortex-m23 -Oz",
    "gcc cortex-m0plus -ffixed-r9 -Os",
    "gcc cortex-m3 -Os -flto",
    "gcc cortex-m4 -O0",
    f"gcc cortex-m4 {_BARE} -O2",
    "clang-19 cortex-m33+nodsp -Os",
    "gcc rv32imc -O2",
    "clang-19 portable -mcpu=cortex-m0plus -Os",
]
_ROUNDING = ("absorb_high", "low_bits")
_SAMPLERS = ("sample_secret", "sample_mask", "sample_packed_mask", "add_mask")


@cache
def _calls():
    """The catalogue's core, and from the rest one instance of each path that the core lacks."""
    calls = dict(catalogue.calls("core"))
    seen = {call.kernel.name for call, _ in calls.values()}
    for name, (call, p) in catalogue.calls("more").items():
        kernel = call.kernel.name
        narrow = kernel == "lanes_window" and name.endswith("_16")
        if kernel not in seen or narrow or (kernel in _ROUNDING and p.name == "narrow"):
            calls[name] = call, p
            seen.add(kernel)
    round2 = catalogue.calls_of(
        [("Dilithium2-r2", "brs22", {"y": y}) for y in ("stream", "packed")]
    )
    return calls | {
        f"{x}_r2": each for x, each in round2.items() if each[0].kernel.name in _SAMPLERS
    }


@cache
def _operands(name):
    return Draw(*_calls()[name], 0).values()


@pytest.mark.sample("m0plus -O2|-O0|rv32|unaligned")
@pytest.mark.parametrize("build", _BUILDS)
def test_kernels_are_right_and_show_no_secret(build):
    cc, target, *flags = build.split()
    run = runners.Core([call for call, _ in _calls().values()], target, flags, cc=cc)
    for seed, (name, (call, p)) in enumerate(_calls().items()):
        try:
            compare(run, call, p, _operands(name), seed)
        except Exception as error:
            error.add_note(f"in {name}")
            raise
    assert leaks(run, _calls(), ["edges", "ends"]) == {}
