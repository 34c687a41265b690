from dataclasses import replace
from itertools import combinations
from random import Random

import pytest
from placement.problems import cells, small_problem

from allocator.check import Collision, InvalidPlacement, check, collisions
from allocator.problem import Buffer, Gap, Memory, Placement, Problem, Rename, Step

PROBLEM = Problem(
    (
        Buffer("a", 0, 2, 8, alignment=4),
        Buffer("b", 2, 4, 4, renames=Rename("a", 4)),
        Buffer("c", 0, 4, 4, offset=8, memories=("sram",)),
        Buffer("d", 0, 4, 2),
    ),
    steps=(Step("d = f(a, c)", 0, 1, touches=("a", "c", "d")),),
    memories=(Memory("sram", 16, ports=2), Memory("ccm", 4)),
)
GOOD = Placement(
    {"a": 0, "b": 4, "c": 8, "d": 0}, 14, 14, "given", dict.fromkeys("abc", "sram") | {"d": "ccm"}
)


def test_a_good_placement_passes_up_to_its_capacity():
    check(PROBLEM, GOOD, capacity=14)
    with pytest.raises(InvalidPlacement, match="capacity is 13"):
        check(PROBLEM, GOOD, capacity=13)


@pytest.mark.parametrize(
    ("offsets", "homes", "message"),
    [
        ({"a": 4, "b": 8}, {}, "'a' and 'c' share bytes"),
        ({"a": 1, "b": 5}, {}, "alignment"),
        ({"d": -1}, {}, "before the start"),
        ({"c": 12}, {}, "pinned at 8"),
        ({"b": 0}, {}, "4 bytes after 'a'"),
        ({}, {"b": "ccm"}, "same memory as 'a'"),
        ({}, {"c": "ccm"}, "'c' may not be in memory 'ccm'"),
        ({}, {"d": "flash"}, "'d' may not be in memory 'flash'"),
        ({"d": 3}, {}, "'ccm' holds 5 bytes"),
        ({"d": 12}, {"d": "sram"}, "touches 3 buffers in 'sram'"),
        ({"d": 1}, {}, "said to be 14 bytes"),
    ],
)
def test_each_broken_rule_is_named(offsets, homes, message):
    bad = replace(GOOD, offsets=GOOD.offsets | offsets, memory_of=GOOD.memory_of | homes)
    with pytest.raises(InvalidPlacement, match=message):
        check(PROBLEM, bad)


def test_a_missing_offset_and_a_false_bound_are_named():
    with pytest.raises(InvalidPlacement, match="'b' has no offset"):
        check(PROBLEM, replace(GOOD, offsets={"a": 0}))
    with pytest.raises(InvalidPlacement, match="lower bound"):
        check(PROBLEM, replace(GOOD, lower_bound_bytes=15))


def test_a_collision_says_when_and_where():
    problem = Problem((Buffer("a", 0, 9, 8, gaps=(Gap(2, 6, (0, 2)),)), Buffer("b", 3, 8, 4)))
    assert collisions(problem, {"a": 0, "b": 2}) == [Collision("a", "b", 6, 8, 2, 6)]


@pytest.mark.parametrize("seed", range(100))
def test_collisions_are_the_pairs_that_share_a_cell(seed):
    random = Random(seed)
    problem = small_problem(random)
    offsets = {buffer.id: random.randrange(8) for buffer in problem.buffers}
    expected = [
        (a.id, b.id)
        for a, b in combinations(problem.buffers, 2)
        if cells(a, offsets[a.id]) & cells(b, offsets[b.id])
    ]
    assert sorted(collision[:2] for collision in collisions(problem, offsets)) == expected
    assert len(collisions(problem, offsets, limit=1)) == min(1, len(expected))
