"""No secret shows in timing or stays behind, whatever builds an export.

The slow tests take a sample, and `make check-matrix` takes every export through every toolchain.
"""

import re

import pytest
from support import EVERY_BUILD, need
from twins import catalogue

need(modules=["unicorn", "capstone", "elftools"])

from checks import exports  # noqa: E402

from dilithium_lab.engine.targets import TARGETS  # noqa: E402
from dilithium_lab.mldsa.forms import FORMS  # noqa: E402

_COMPILERS = ("gcc", "clang", "clang-19")
_LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os", "-Oz", "-O2 -flto", "-Os -flto")
# Portable C chooses its multiplies by the core, so it is built for each kind.
_PLACES = [(name, "") for name in TARGETS] + [
    ("portable", f"{flag} ")
    for flag in ("-mcpu=cortex-m3", "-mcpu=cortex-m0plus", "-march=rv32imc")
]
_SAMPLE = [
    ("usual", "portable gcc -O2 -ffreestanding -mno-unaligned-access"),
    ("windows", "cortex-m0plus clang -Oz"),
    ("streamed", "rv32imc clang-19 -Os -flto"),
    ("loops", "cortex-m3 gcc -O3"),
    ("runtime", "cortex-m23 gcc -O2"),
]


def _matrix():
    """In rounds, each of which has every toolchain once, and each export on each target."""
    names = list(exports.EXPORTS)
    for turn in range(len(names)):
        for step, level in enumerate(_LEVELS):
            for n, (target, flag) in enumerate(_PLACES):
                for m, cc in enumerate(_COMPILERS):
                    name = names[(turn + step + n + 3 * m) % len(names)]
                    yield pytest.param(
                        name,
                        build := f"{target} {cc} {flag}{level}",
                        id=f"round{turn}:{name}:{build}",
                    )


@pytest.mark.slow
@pytest.mark.parametrize(("name", "build"), list(_matrix()) if EVERY_BUILD else _SAMPLE)
def test_no_secret_shows_or_stays(name, build):
    assert exports.findings(name, build) == []


def test_the_exports_use_every_kernel_and_every_form():
    plans = [plan for name in exports.EXPORTS for plan in exports.plans(name)]
    called = {call.kernel.name for plan in plans for call in plan.program.calls}
    for part in ("core", "more"):
        assert {call.kernel.name for call, _ in catalogue.calls(part).values()} - called == set()
    chosen = {each for plan in plans for each in plan.forms}
    p = plans[0].parameters
    assert {(form.name, x) for form in FORMS for x in form.choices(p)[1:]} - chosen == set()


@pytest.mark.parametrize(("name", "asked"), [("runtime", True), ("loops", False)])
def test_a_shared_routine_is_asked_for_its_frame_where_it_has_one(name, asked):
    kernels = exports.exported(name, TARGETS["cortex-m4"])[0]["lab_kernels.c"]
    routines = re.findall(r"^LAB_SHARED \w+ (\w+)\([^)]*\*[^)]*\)\n\{\n(.*)", kernels, re.M)
    assert len(routines) > 10
    for routine, first_line in routines:
        assert ("LAB_TELL_FRAME" in first_line) == asked, routine
        assert (f"LAB_DEEPER(deepest, {routine}," in kernels) == asked, routine
