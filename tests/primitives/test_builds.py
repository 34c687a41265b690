"""The primitives under other compilers and flags, and the windows that the usual build lacks."""

import pytest
from primitives import checks, harness
from primitives.checks import polynomials
from support import CORES

from dilithium_lab.spec.parameters import Q

pytestmark = pytest.mark.slow

_NAMES = ["shake", "mont_mul", "ntt", "inverse_32", "inverse_24", "inverse_23", "window_32_20"]


def _check_each_once(probe):
    checks.shake(probe, 136, 301, 66)
    checks.montgomery(probe, 1)
    checks.forward(probe, next(polynomials(-Q, Q)))
    for bits in (32, 24, 23):
        checks.inverse(probe, next(polynomials(0, 2**23 - 1)), bits)
    checks.windows(probe, next(polynomials(0, 2**20 - 1)), 32, 20, 2**19)


@pytest.mark.sample("m0plus")
@pytest.mark.parametrize("flag", ["-O0", "-Os", "-flto"])
@pytest.mark.parametrize("target", CORES)
def test_other_flags_keep_results_and_timing(target, flag):
    core = harness.Core(target, [flag], _NAMES)
    _check_each_once(core)
    checks.constant_time(core, _NAMES)


def test_clang_with_optimisation():
    host = harness.Host("clang", "-O1", _NAMES)
    _check_each_once(host)
    host.close()


@pytest.mark.parametrize("target", CORES)
def test_every_other_shape_of_window(target):
    names = [f"window_{count}_{bits}" for count, bits in harness.OTHER_WINDOWS]
    core = harness.Core(target, names=names)
    for count, bits in harness.OTHER_WINDOWS:
        checks.windows(core, next(polynomials(0, 2**bits - 1)), count, bits, 2 ** (bits - 1))
