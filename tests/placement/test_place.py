import subprocess
import sys
from dataclasses import replace
from random import Random

import pytest
from placement.problems import cells, crowded_problem, optimum, small_problem, tight_problem
from support import ROOT, need

from allocator.errors import InputError
from allocator.placement import METHODS, DoesNotFit, interference_graph, peak, place, slots
from allocator.placement import colouring as colouring_module
from allocator.problem import Buffer, Gap, Memory, Problem, Rename, Step

EXACT = ("auto", "cp-sat")


def hold_to_brute_force(problem, exact=EXACT, methods=METHODS):
    least = optimum(problem)
    for method in methods:
        try:
            placement = place(problem, method=method, time_limit=600)
        except DoesNotFit as refusal:
            assert least is None or not refusal.proved, method
            assert refusal.proved or method not in exact, method
            continue
        assert placement.lower_bound_bytes <= least <= placement.arena_bytes, method
        assert placement.optimal or method not in exact, method
        held = [
            (placement.memory_of.get(buffer.id), cell)
            for buffer in problem.buffers
            for cell in cells(buffer, placement.offsets[buffer.id])
        ]
        assert len(held) == len(set(held)), method


@pytest.mark.parametrize("seed", range(60))
def test_every_method_against_brute_force(seed):
    need(modules=["ortools"])
    hold_to_brute_force(small_problem(Random(seed), most=6))


@pytest.mark.parametrize("seed", range(60))
def test_skyline_alone_is_exact_on_flat_bottoms(seed):
    problem = small_problem(Random(seed), most=6, windows=False, renames=False)
    hold_to_brute_force(problem, exact=["skyline"], methods=["skyline"])


@pytest.mark.parametrize("seed", range(60))
def test_several_memories_against_brute_force(seed):
    need(modules=["ortools"])
    hold_to_brute_force(small_problem(Random(seed), most=5, memories=2))


@pytest.mark.slow
@pytest.mark.parametrize("first", range(100, 500, 100))
def test_more_problems_against_brute_force(first):
    for seed in range(first, first + 100):
        hold_to_brute_force(small_problem(Random(seed), most=6, memories=seed % 3))


@pytest.mark.parametrize("seed", range(30))
def test_capacity_is_met_or_refuted_exactly(seed):
    need(modules=["ortools"])
    problem = small_problem(Random(seed), most=6, pins=False)
    least = optimum(problem)
    assert place(problem, capacity=least).arena_bytes == least
    if least:
        with pytest.raises(DoesNotFit) as refusal:
            place(problem, capacity=least - 1)
        assert refusal.value.proved
        assert refusal.value.best.arena_bytes >= least


def test_two_small_buffers_share_the_slot_of_a_large_one():
    problem = Problem((Buffer("big", 0, 1, 8), Buffer("a", 1, 2, 4), Buffer("b", 1, 2, 4)))
    assert slots(problem) == [["big", "a"], ["b"]]
    assert place(problem, method="colouring").arena_bytes == 12
    assert not place(problem, method="colouring").optimal
    assert place(problem).arena_bytes == 8


def test_padding_raises_the_bound_without_a_search():
    problem = Problem(tuple(Buffer(name, 0, 1, 68, alignment=8) for name in "abc"))
    placement = place(problem, method="first-fit")
    assert peak(problem).bytes == 204
    assert placement.arena_bytes == placement.lower_bound_bytes == 212


def test_a_chain_of_renames_is_one_node_and_keeps_its_shifts():
    problem = Problem(
        (
            Buffer("packed", 0, 2, 768, 4),
            Buffer("wide", 2, 4, 1024, 8, renames=Rename("packed", -256)),
            Buffer("seed", 0, 2, 256),
            Buffer("later", 4, 5, 1),
        )
    )
    assert place(problem).offsets == {"packed": 256, "wide": 0, "seed": 0, "later": 0}
    graph = interference_graph(problem)
    assert graph.nodes["packed"] == {"ids": ("packed", "wide"), "size": 1024}
    assert list(graph.edges) == [("packed", "seed")]
    assert slots(problem) == [["packed", "wide", "later"], ["seed"]]


def test_peak_counts_only_the_window_of_a_gap():
    problem = Problem((Buffer("a", 0, 9, 10, gaps=(Gap(2, 6, (1, 4)),)), Buffer("b", 3, 5, 8)))
    assert peak(problem) == (3, 11, ("a", "b"))


def test_colouring_is_the_same_with_and_without_the_graph(monkeypatch):
    problem = crowded_problem(150, 20)
    with_graph = slots(problem)
    monkeypatch.setattr(colouring_module, "_MAX_SHAPES_IN_GRAPH", 0)
    assert slots(problem) == with_graph


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("memories", [(), (Memory("a", 0), Memory("b", ports=1))])
def test_nothing_to_place(method, memories):
    need(modules=["ortools"] * (method == "cp-sat"))
    placement = place(Problem((), memories=memories), method=method)
    assert (placement.arena_bytes, placement.optimal) == (0, True)


def test_huge_sizes_and_moments():
    need(modules=["ortools"])
    problem = tight_problem(Random(1), 12)
    scaled = [
        replace(b, lower=b.lower << 55, upper=b.upper << 55, size=(b.size << 32) + n % 2)
        for n, b in enumerate(problem.buffers)
    ]
    ours, theirs = (place(Problem(tuple(scaled)), method=m) for m in ("skyline", "cp-sat"))
    assert ours.optimal
    assert ours.arena_bytes == theirs.arena_bytes == theirs.lower_bound_bytes


def test_the_same_problem_gives_the_same_placement():
    problem = tight_problem(Random(3), 60)
    assert place(problem) == place(problem)


def test_reaching_the_bound_does_not_import_or_tools():
    script = """
import sys
from random import Random
from placement.problems import tight_problem
from allocator.placement import place
problems = [tight_problem(Random(seed), 40) for seed in range(10)]
assert not all(place(problem, method="first-fit").optimal for problem in problems)
assert all(place(problem, time_limit=600).optimal for problem in problems)
assert not {"ortools", "networkx", "tqdm"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT / "tests", check=True)


def test_a_proved_refusal_shows_the_peak():
    buffers = (Buffer("a", 0, 3, 1000), Buffer("b", 2, 4, 2000), Buffer("c", 3, 4, 5))
    with pytest.raises(DoesNotFit) as refusal:
        place(Problem(buffers, steps=(Step("b = f(a)", 2, 3),)), capacity=2999)
    assert str(refusal.value).splitlines() == [
        "does not fit in 2,999 bytes: proved, as any placement needs at least 3,000",
        "The best placement found takes 3,000 bytes.",
        "At the peak, moment 2 (b = f(a)), 3,000 bytes are alive:",
        "       2,000  'b'",
        "       1,000  'a'",
    ]


def test_colliding_pins_are_named():
    problem = Problem((Buffer("a", 0, 2, 4, offset=0), Buffer("b", 1, 3, 4, offset=2)))
    with pytest.raises(DoesNotFit, match=r"'a' and 'b' share bytes \[2, 4\)") as refusal:
        place(problem)
    assert refusal.value.proved


def test_ports_spread_a_steps_operands_over_banks():
    need(modules=["ortools"])
    problem = Problem(
        tuple(Buffer(name, 0, 2, 4) for name in "abc"),
        steps=(Step("c = a + b", 0, 1, touches=("a", "b", "c")),),
        memories=tuple(Memory(f"bank{n}", ports=1) for n in range(3)),
    )
    assert len(set(place(problem).memory_of.values())) == 3
    with pytest.raises(DoesNotFit, match=r"bank1 \(ports: 1\): proved") as refusal:
        place(replace(problem, memories=problem.memories[:2]))
    assert refusal.value.best is None


def test_full_memories_still_give_the_best_placement():
    need(modules=["ortools"])
    buffers = tuple(Buffer(name, 0, 2, 6) for name in "abc")
    with pytest.raises(DoesNotFit, match="18 bytes: ") as refusal:
        place(Problem(buffers, memories=(Memory("sram", 10), Memory("ccm", 10))))
    assert refusal.value.proved
    assert refusal.value.best.arena_bytes == 18


def test_a_faulty_placer_is_caught(monkeypatch):
    monkeypatch.setattr("allocator.placement.first_fit.Occupancy.lowest_free", lambda *_: 0)
    with pytest.raises(RuntimeError, match="checker"):
        place(Problem((Buffer("a", 0, 2, 4), Buffer("b", 1, 3, 4))), method="first-fit")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "magic"}, "choose from auto, colouring"),
        ({"capacity": -1}, "capacity"),
        ({"time_limit": float("nan")}, "time limit"),
        ({"time_limit": "5"}, "time limit"),
        ({"method": "cp-sat"}, "at most 3,000"),
    ],
)
def test_bad_arguments(arguments, message):
    need(modules=["ortools"] * ("cp-sat" in arguments.values()))
    with pytest.raises(InputError, match=message):
        place(crowded_problem(3001, 2), **arguments)


def test_without_or_tools_auto_is_skyline_and_cp_sat_is_refused(monkeypatch):
    monkeypatch.setattr("allocator.placement.methods.find_spec", lambda name: None)
    problem = Problem((Buffer("a", 0, 2, 4), Buffer("b", 1, 3, 4), Buffer("c", 2, 4, 4)))
    placement = place(problem)
    assert (placement.method, placement.arena_bytes, placement.optimal) == ("skyline", 8, True)
    with pytest.raises(InputError, match="pip install ortools"):
        place(problem, method="cp-sat")
