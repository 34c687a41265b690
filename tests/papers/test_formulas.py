import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import dilithium_lab as lab
from dilithium_lab.mldsa.strategies import STRATEGIES
from dilithium_lab.tradeoffs.formulas import arena_formula, k, l


def like_ml_dsa_65(rows, columns):
    return lab.custom_parameters(rows, columns, 4, 49, 2**19, 261888, 55)


@pytest.mark.slow
@pytest.mark.parametrize("operation", ["keygen", "sign", "verify"])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_formula_gives_the_arena_of_any_custom_set(strategy, operation):
    formula = arena_formula("ML-DSA-65", operation, strategy)

    @settings(max_examples=8)
    @given(st.integers(2, 32), st.integers(2, 32))
    def holds(rows, columns):
        planned = lab.plan(like_ml_dsa_65(rows, columns), operation, strategy)
        assert formula.subs({k: rows, l: columns}) == planned.arena_bytes

    holds()


def test_brs22_grows_by_a_packed_row_and_verifies_in_constant_memory():
    sign = arena_formula("Dilithium3", "sign")
    assert (sign.diff(k), sign.diff(l)) == (768, 0)
    assert arena_formula("Dilithium3", "sign", options={"w_bits": 32}) - sign == 256 * k
    assert arena_formula("Dilithium3", "verify").is_Integer


@pytest.mark.parametrize(
    "operation, options, outside",
    [("sign", {"keep": 3}, {k: 3, l: 9}), ("verify", {"vector_cache": 4}, {k: 15, l: 4})],
)
def test_a_formula_says_from_where_it_holds(operation, options, outside):
    formula = arena_formula("ML-DSA-65", operation, options=options)
    assert formula.subs(outside) is sympy.nan
    planned = lab.plan(like_ml_dsa_65(11, 5), operation, options=options)
    assert formula.subs({k: 11, l: 5}) == planned.arena_bytes


def test_options_that_plan_refuses_are_refused():
    with pytest.raises(lab.InputError, match="ntt257 cannot be exact"):
        arena_formula("ML-DSA-65", "sign", options={"cs": "ntt257"})
