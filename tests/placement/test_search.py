"""The searches on problems too large for brute force, and under limits."""

import csv
from dataclasses import replace
from itertools import count
from math import inf
from random import Random

import pytest
from placement.problems import crowded_problem, tight_problem
from support import need, shared

from allocator.placement import METHODS, DoesNotFit, clock, place, skyline
from allocator.placement.shapes import shapes_of
from allocator.problem import Buffer, Gap, Memory, Problem

CAPACITY = 1048576


def minimalloc(name):
    with shared(f"baselines/minimalloc/{name}.{CAPACITY}.csv").open() as file:
        rows = list(csv.DictReader(file))
    return [Buffer(r["id"], int(r["lower"]), int(r["upper"]), int(r["size"])) for r in rows]


def obvious_first_fit(problem):
    placed = []
    for buffer in sorted(problem.buffers, key=lambda buffer: -buffer.size):
        offset = 0
        for start, stop, lower, upper in sorted(placed):
            alive = lower < buffer.upper and buffer.lower < upper
            if alive and start < offset + buffer.size and offset < stop:
                offset = stop + -stop % buffer.alignment
        placed.append((offset, offset + buffer.size, buffer.lower, buffer.upper))
        yield buffer.id, offset


@pytest.fixture
def ticking(monkeypatch):
    """A clock on which a millisecond passes at each look."""
    ticks = count()
    monkeypatch.setattr(clock, "monotonic", lambda: next(ticks) / 1000)
    return ticks


@pytest.mark.parametrize("name", "ACEGIK")
def test_minimalloc_problems_fit(name):
    placement = place(Problem(tuple(minimalloc(name))), capacity=CAPACITY, time_limit=600)
    assert placement.arena_bytes <= CAPACITY
    assert placement.optimal


@pytest.mark.slow
@pytest.mark.parametrize("name", "ACEGIK")
@pytest.mark.parametrize("backwards", [False, True])
def test_shuffled_and_reversed_minimalloc_problems_fit(name, backwards):
    buffers = minimalloc(name)
    Random(name).shuffle(buffers)
    if backwards:
        buffers = [replace(b, lower=-b.upper, upper=-b.lower) for b in buffers]
    assert place(Problem(tuple(buffers)), capacity=CAPACITY, time_limit=600).optimal


def test_sizes_that_nearly_match_are_rounded_until_they_do():
    buffers = [replace(b, size=b.size - n % 200) for n, b in enumerate(minimalloc("A"))]
    placement = place(Problem(tuple(buffers)), method="skyline", capacity=CAPACITY, time_limit=600)
    assert placement.arena_bytes <= CAPACITY


@pytest.mark.parametrize("seed", range(40))
def test_the_bare_search_finds_a_perfect_packing_that_exists(seed):
    """Any pruning rule that cut too much would show as an exhausted search."""
    shapes = shapes_of(tight_problem(Random(seed), 24))
    assert skyline.fit(shapes, 64, 10**6, Random(0), clock.Clock(inf)).bases


@pytest.mark.parametrize("seed", range(40))
def test_the_bare_search_agrees_with_cp_sat(seed):
    need(modules=["ortools"])
    random = Random(seed)
    buffers = list(tight_problem(random, 16, 16, alignments=(1, 1, 2, 4)).buffers[:8])
    if seed % 2:
        buffers[0] = replace(buffers[0], offset=4)
    if seed % 3:
        buffers.append(Buffer("gappy", 0, 4, 3, gaps=(Gap(1, 3),)))
    problem = Problem(tuple(buffers))
    least = place(problem, method="cp-sat", time_limit=600).arena_bytes
    below, at = (
        skyline.fit(shapes_of(problem), capacity, 10**6, Random(0), clock.Clock(inf))
        for capacity in (least - 1, least)
    )
    assert below.exhausted
    assert at.bases


def test_first_fit_is_first_fit():
    problem = crowded_problem(600, 90)
    assert place(problem, method="first-fit").offsets == dict(obvious_first_fit(problem))


@pytest.mark.parametrize("count", [2000, pytest.param(20000, marks=pytest.mark.slow)])
def test_large_problems_do_better_than_first_fit(count):
    problem = crowded_problem(count, 200)
    first_fit, auto = (place(problem, method=m, time_limit=600) for m in ("first-fit", "auto"))
    assert auto.lower_bound_bytes < auto.arena_bytes < first_fit.arena_bytes


def test_large_problems_keep_pins_and_gaps():
    buffers = list(crowded_problem(1200, 30).buffers)
    buffers[::100] = [replace(buffer, offset=8000) for buffer in buffers[::100]]
    buffers.append(Buffer("gappy", 0, 1200, 500, gaps=(Gap(10, 1100, (8, 16)),)))
    assert place(Problem(tuple(buffers)), time_limit=600).offsets["100"] == 8000


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("memories", [(), (Memory("a"), Memory("b"))])
def test_with_no_time_there_is_still_a_placement(ticking, method, memories):
    need(modules=["ortools"] * (method == "cp-sat"))
    problem = replace(crowded_problem(1400, 40), memories=memories)
    assert not place(problem, method=method, time_limit=0).optimal
    assert next(ticking) < 3000


def test_the_time_limit_ends_a_search(ticking):
    placement = place(crowded_problem(400, 100), time_limit=2)
    assert not placement.optimal
    assert 2000 <= next(ticking) < 2050


def test_running_out_of_time_is_not_a_proof():
    problem = tight_problem(Random(0), 100)
    with pytest.raises(DoesNotFit, match="time ran out") as refusal:
        place(problem, capacity=64, time_limit=0)
    assert not refusal.value.proved
    assert refusal.value.best.lower_bound_bytes == 64


def test_progress_goes_to_standard_error(ticking, monkeypatch, capsys):
    monkeypatch.setattr("tqdm.std.time", clock.monotonic)
    place(crowded_problem(400, 100), time_limit=4, progress=True)
    out, err = capsys.readouterr()
    assert not out
    assert "of at most 4" in err
    assert "at least" in err


def test_ctrl_c_stops_cp_sat(monkeypatch, ctrl_c):
    """If it didn't, this would run for hours."""
    need(modules=["ortools"])
    from allocator.placement import cp_sat

    solve = cp_sat.cp_model.CpSolver.solve

    def interrupted(solver, model):
        solver.best_bound_callback = lambda _: interrupt.pop()() if interrupt else None
        return solve(solver, model)

    interrupt = [ctrl_c]
    monkeypatch.setattr(cp_sat.cp_model.CpSolver, "solve", interrupted)
    with pytest.raises(KeyboardInterrupt):
        place(crowded_problem(200, 100), method="cp-sat", time_limit=inf)
