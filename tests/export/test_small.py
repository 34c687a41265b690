"""Exports in the small forms, against outside answers, edge cases and the spec.

Under `make check-forms`, these take each combination of forms, on each core.
"""

from dataclasses import replace
from functools import cache
from itertools import product

import pytest
from export.callers import TRACKED, Emulated, Host
from export.harness import CORES, ML_DSA, Exported, assert_matches_spec, caller_for, wrong_cases
from export.test_answers import acvp_tests, passes_acvp, short_edge_cases
from export.test_secrets import leavings
from export.variants import VARIANTS
from support import EVERY_BUILD, OPERATIONS, shared
from twins.catalogue import SMALL, SMALL_ON_CORES, SOME_SMALL, form_options

import dilithium_lab as lab
from dilithium_lab.engine import Export
from dilithium_lab.mldsa.forms import FORMS
from dilithium_lab.vectors import edge_cases

slow = pytest.mark.slow
COMBINATIONS = [" ".join(each) for each in product(*(x.values for x in FORMS))][1:]
SCHEDULES = {"cs": "lanes", "ct": "schoolbook", "rows": 1, "keep": 1, "w_bits": 24}


@cache
def built(form, target="portable", sets=ML_DSA):
    export = lab.export(sets, options=SCHEDULES | form_options(form), target=target)
    return caller_for(export), export


def variants(form, names, target):
    plans = []
    for name in names:
        p, choices = VARIANTS[name]
        given = {**choices, "options": choices.get("options", {}) | form_options(form)}
        plans += [lab.plan(replace(p, name=name), op, **given) for op in OPERATIONS]
    return Export(plans, target)


class Small(Exported):
    def arena(self, operation, misalign=0):
        """GCC merges a 23-bit field into its bytes by two xors, in which the old bits cancel.

        Valgrind does not see that, and would take a verifier's stored A for undefined.
        """
        arena, options = super().arena(operation, misalign), self.plans["verify"].options
        merged = operation == "verify" and options["a_cache"] and options["a_bits"] == 23
        return replace(arena, secret=()) if merged else arena


def test_these_tests_reach_each_value_of_each_form():
    for option in FORMS:
        assert {form_options(each)[option.name] for each in SOME_SMALL} == set(option.values[1:])


@slow
@pytest.mark.sample("table|smallest-(keyGen|sigVer)")
@pytest.mark.parametrize("mode", ["keyGen", "sigGen", "sigVer"])
@pytest.mark.parametrize("form", SMALL)
def test_acvp(form, mode):
    tests = acvp_tests(shared(f"conformance/acvp/ML-DSA-{mode}-FIPS204"))
    tests = tests[:: 1 if EVERY_BUILD else 5]
    exported = {name: Exported(*built(form), name) for name in ML_DSA}
    assert [x["tcId"] for x in tests if not passes_acvp(mode, x, exported[x["parameterSet"]])] == []


@slow
@pytest.mark.parametrize("form", SMALL)
@pytest.mark.parametrize("name", ML_DSA if EVERY_BUILD else ML_DSA[:1])
def test_edge_cases(name, form):
    cases = edge_cases(name) if EVERY_BUILD else short_edge_cases()
    assert wrong_cases(Exported(*built(form), name), cases) == []


@slow
@pytest.mark.parametrize("form", COMBINATIONS if EVERY_BUILD else SOME_SMALL)
def test_variants_match_the_spec_and_valgrind_sees_no_secret(form):
    """A small kernel must take what a usual one gives, and the other way round."""
    names = [name for name in VARIANTS if not name.startswith("ram")]
    if not EVERY_BUILD:
        names = ["scratch"]
    export = variants(form, names, "portable")
    tracked = form in SMALL
    caller = Host(export.files, ("-Os", *TRACKED) if tracked else ("-O1",))
    for name in names:
        c = Small(caller, export, name)
        assert_matches_spec(c)
        assert c.leaks == 0, caller.log


@slow
@pytest.mark.parametrize(("form", "core"), SMALL_ON_CORES)
def test_on_a_core_they_match_the_spec_within_their_stack_and_leave_no_secret(form, core):
    caller, export = built(form, core, ML_DSA[0])
    c = Exported(caller, export)
    assert_matches_spec(c)
    for operation, plan in c.plans.items():
        assert c.replies[operation].run.stack_bytes <= plan.estimate(core).stack_bytes
    if core in CORES:
        c = Exported(Emulated(export.files, core, ["-DLAB_MAX_ATTEMPTS=1"], strict=False), export)
        assert leavings(c, 1) == leavings(c, 2)
