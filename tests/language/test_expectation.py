"""Expected calls under conditions, against a sum over every turn."""

from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from allocator.program import expected_calls
from allocator.program.index import Affine, Counter
from allocator.program.tree import Call, Loop, Otherwise, When


class Nest:
    """Nested loops with a check in each, and in the innermost a call under nested conditions."""

    def __init__(self, loops, conditions):
        self.counters = [Counter("i", start, start + turns) for start, turns, _ in loops]
        self.call = Call(None, {}, None)
        self.body, self.conditions = [self.call], []
        for factors, limit, wanted in conditions:
            terms = tuple((c, f) for c, f in zip(self.counters, factors, strict=False) if f)
            below = Affine(0, terms) < limit
            node = When(below, self.body) if wanted else When(below, [], Otherwise(self.body))
            self.body = [node]
            self.conditions.append((below, wanted))
        for counter, (_, _, chance) in reversed(list(zip(self.counters, loops, strict=True))):
            self.body = [Loop(counter, body=[*self.body, Call(None, {}, None, chance=chance)])]


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(st.integers(-2, 2), st.integers(2, 6), st.sampled_from([1, 1, 0.99, 0.7])),
        min_size=1,
        max_size=4,
    ),
    st.lists(
        st.tuples(st.tuples(*[st.integers(-7, 7)] * 4), st.integers(-9, 9), st.booleans()),
        min_size=1,
        max_size=3,
    ),
)
def test_it_equals_the_sum_over_all_turns(loops, conditions):
    nest = Nest(loops, conditions)
    wanted, reached = 0.0, 1.0
    for values in product(*(range(c.start, c.stop) for c in nest.counters)):
        at = dict(zip(nest.counters, values, strict=True))
        wanted += reached * all(below.holds(at) == truth for below, truth in nest.conditions)
        for counter, (_, _, chance) in reversed(list(zip(nest.counters, loops, strict=True))):
            reached *= chance
            if at[counter] + 1 < counter.stop:
                break
    found = expected_calls(nest)[nest.call]
    assert found == pytest.approx(wanted, abs=1e-10)
    assert wanted or found == 0


def test_long_loops_are_not_multiplied_out():
    n = 10_000
    for depth, conditions, wanted in (
        (2, [((1, -1), 0, True)], n * (n - 1) // 2),
        (2, [((n, 1), 12_345, True)], 12_345),
        (3, [((1, -1, 0), 0, True), ((0, 1, -1), 0, True)], n * (n - 1) * (n - 2) // 6),
        (3, [((1, 1, -1), 0, True)], (n + 1) * n * (n - 1) // 6),
    ):
        nest = Nest([(0, n, 1)] * depth, conditions)
        assert expected_calls(nest)[nest.call] == pytest.approx(wanted)
