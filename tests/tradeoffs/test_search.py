import csv
import json
from itertools import pairwise, product

import pytest

import dilithium_lab as lab
from allocator import DoesNotFit
from dilithium_lab.engine.costs.model import cost_model
from dilithium_lab.engine.search.caches import Caches
from dilithium_lab.engine.search.examples import Examples
from dilithium_lab.engine.search.points import Evaluator, Staircase, pareto
from dilithium_lab.engine.search.space import Space
from dilithium_lab.engine.search.walk import found
from dilithium_lab.engine.search.walker import RESOLUTION
from dilithium_lab.engine.task import Task
from dilithium_lab.mldsa.scheme import ML_DSA

LEAN = {"ct": "lanes", "cs": "lanes", "product_window": 32}
REDUCED = {
    "rows and windows": (
        "sign",
        LEAN | {"rows": [1, 2, 3, 4], "keep": range(5), "window": [256, 64], "w_bits": [32, 24]},
        {"y": ["stream", "signature"], "order": ["z", "r0"], "w0": ["wide", "compact"]},
    ),
    "products and caches": (
        "sign",
        {"rows": 4, "keep": 4, "cs": ["lanes", "ntt257"], "ct": ["schoolbook", "ntt"]},
        {"a_cache": [0, 1, 7, 15, 16], "a_bits": [32, 23], "s2_cache": [0, 2, 4]},
        {"t0_cache": [0, 1, 4], "c_hat": ["keep", "recompute"]},
    ),
    "verify": (
        "verify",
        {"rows": [1, 2, 3, 4], "window": [256, 64, 16], "w_bits": [32, 24], "vector_cache": [0, 1]},
        {"ct": ["lanes", "schoolbook", "ntt"], "product_window": [256, 32]},
        {"c": ["keep", "recompute"]},
    ),
}


@pytest.mark.parametrize("name", REDUCED)
def test_the_search_is_within_1_percent_of_brute_force_on_a_reduced_space(name):
    operation, *parts = REDUCED[name]
    task = Task(ML_DSA, lab.SETS["ML-DSA-44"], ML_DSA.operation(operation))
    given = task.shown(task.menu.defaults) | {key: v for part in parts for key, v in part.items()}
    space = Space.of(task, given, secret_scratch=True)
    evaluate = Evaluator(space, cost_model(ML_DSA))
    everything = list(space.everything())
    brute = pareto(map(evaluate, everything))
    assert len(everything) > 400 and len(brute) > 10

    fresh = Evaluator(space, cost_model(ML_DSA))
    listed = Staircase(found(fresh))
    assert len(fresh.profiles) < len(everything) / 2
    for point in brute:
        assert listed.time_within(point.ram) <= point.time * 1.01
    assert min(each.time for each in fresh.profiles.values()) == brute[-1].time


@pytest.mark.slow
@pytest.mark.parametrize(("rank", "figure"), [("cycles", "cycles"), ("p99", "instructions_p99")])
def test_a_rank_orders_the_front_and_chooses_within_a_budget(rank, figure, cli):
    given = LEAN | {"window": 256, "vector_cache": 0, "s1_cache": 0, "s2_cache": 0, "t0_cache": 0}
    given |= {"rows": [1, 4], "keep": [0, 4], "a_cache": [0, 8, 16], "w1": "hash", "w0": "wide"}
    given |= {"y": "stream", "c": "keep", "mask_seed": "keep", "order": "r0", "y_bits": 32}
    usual, ranked = (lab.explore("ML-DSA-44", "sign", given, rank=each) for each in (None, rank))
    times = [getattr(point, figure) for point in ranked]
    assert times == sorted(set(times), reverse=True)
    gains = [
        getattr(point, figure) / getattr(ranked.within(point.ram_bytes).estimate(), figure)
        for point in usual
    ]
    assert min(gains) > 0.99 and (rank == "cycles" or max(gains) > 1)
    last = ranked.points[-1]
    space = Space.of(Task(ML_DSA, lab.SETS["ML-DSA-44"], ML_DSA.operation("sign")), last.options)
    weighed = Evaluator(space, cost_model(ML_DSA, rank=rank))(space.nearest())
    assert weighed.time == pytest.approx(getattr(last, figure), rel=1e-4)
    plan = lab.plan("ML-DSA-44", "sign", options=given, ram=last.ram_bytes, rank=rank)
    assert plan.options == last.options
    assert ranked.rank.unit in ranked.plot().render("svg").decode()


@pytest.mark.parametrize(
    ("flags", "way_out"), [(["--rank", "p99"], "--ram"), (["--rank", "x", "--ram", "9999"], "p99")]
)
def test_a_rank_that_cannot_serve_is_refused(cli, flags, way_out):
    done = cli("plan", "ML-DSA-44", "verify", *flags)
    assert done.status == 2 and way_out in done.err


@pytest.mark.parametrize(
    ("name", "operation"),
    [
        ("ML-DSA-44", "sign"),
        *product(["ML-DSA-44", "ML-DSA-65", "ML-DSA-87"], ["keygen", "verify"]),
    ],
)
def test_a_front_rises_in_ram_and_falls_in_time_and_beats_each_strategy(name, operation):
    front = lab.explore(name, operation, secret_scratch=True)
    for smaller, larger in pairwise(front.points):
        assert smaller.ram_bytes < larger.ram_bytes
        assert smaller.instructions > larger.instructions
    assert front.points[0].ram_bytes < 2048
    for mark in front.strategies:
        if mark.name != "gks21-flash":
            ours = front.within(mark.ram_bytes).estimate()
            assert ours.instructions <= mark.instructions * (1 + RESOLUTION)


def test_sampled_points_are_plans_that_sign_rightly():
    scheme = lab.scheme("ML-DSA-44")
    sk = scheme.keygen(bytes(32))[1]
    expected = scheme.sign(sk, b"sample", deterministic=True)
    front = lab.explore("ML-DSA-44", "sign", secret_scratch=True)
    for point in front.points[:: len(front) // 8]:
        plan = lab.plan("ML-DSA-44", "sign", options=point.options, secret_scratch=True)
        estimate = plan.estimate()
        assert (estimate.ram_bytes, estimate.instructions) == (point.ram_bytes, point.instructions)
        assert estimate.instructions < estimate.instructions_p99
        assert plan.run(sk, b"sample", deterministic=True) == expected


def test_a_budget_picks_the_last_point_that_fits():
    points = lab.explore("ML-DSA-44", "verify").points
    for smaller, point in pairwise(points[:4]):
        assert lab.plan("ML-DSA-44", "verify", ram=point.ram_bytes).options == point.options
        assert lab.plan("ML-DSA-44", "verify", ram=point.ram_bytes - 1).options == smaller.options


def test_too_small_a_budget_exits_1_and_gives_the_smallest(cli, tmp_path):
    smallest = lab.explore("ML-DSA-44", "verify").points[0].ram_bytes
    for command in (["plan", "ML-DSA-44", "verify"], ["export", "ML-DSA-44", "--only", "verify"]):
        done = cli(*command, "--ram", "1KiB", "--out", tmp_path / "out")
        assert done.status == 1 and f"takes {smallest}" in done.err
        assert not (tmp_path / "out").exists()


def test_flash_can_be_limited():
    free = lab.explore("ML-DSA-44", "verify").points
    limit = min(point.flash_bytes for point in free) + 100
    assert max(point.flash_bytes for point in free) > limit
    limited = lab.explore("ML-DSA-44", "verify", flash=limit).points
    assert all(point.flash_bytes <= limit for point in limited)
    with pytest.raises(DoesNotFit, match="flash"):
        lab.plan("ML-DSA-44", "verify", flash="2KiB")


def test_a_keccak_coprocessor_changes_the_time_by_its_permutations():
    def instructions(cost):
        return lab.plan("ML-DSA-44", "verify", costs={"keccak_f": cost}).estimate().instructions

    # 80 for A, 10 for tr, 1 each for mu and c, and 7 for the transcript.
    assert (instructions(1000) - instructions(0)) / 1000 == pytest.approx(99, abs=0.5)


def test_a_big_integer_coprocessor_brings_kronecker_to_the_front():
    def chosen(**arguments):
        return {
            point.options["ct"] for point in lab.explore("ML-DSA-44", "verify", **arguments).points
        }

    assert "kronecker" not in chosen()
    assert "kronecker" in chosen(costs={"kronecker_*": 300})
    with pytest.raises(lab.InputError, match="keccak_f"):
        chosen(costs={"sha": 1})


def test_explore_writes_a_table_csv_and_plot_and_checks_every_point(cli, tmp_path):
    done = cli("explore", "ML-DSA-44", "keygen", "--check", "--json", "--out", tmp_path)
    front = json.loads(done.out)["front"]
    assert f"all {len(front)} points" in done.err
    with (tmp_path / "front.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [int(row["ram_bytes"]) for row in rows] == [point["ram_bytes"] for point in front]
    assert "m4fstack" in (tmp_path / "front.svg").read_text()


def test_each_technique_of_the_smallest_signer_saves_bytes_or_time():
    front = lab.explore("ML-DSA-44", "sign", secret_scratch=True)
    saved = {row[0]: row[2] for row in front.techniques(front.points[0].ram_bytes).rows}
    assert saved["w=signature"] > 1000 and saved["y_bits=24"] > 0
    assert "keep=0" not in saved  # With w in the signature, that option plays no part.


@pytest.mark.slow
@pytest.mark.parametrize("target", ["cortex-m3"])  # Its public kernels have C of their own.
def test_the_shipped_costs_are_all_that_a_search_needs(target):
    for name, operation in [
        ("Dilithium3", "sign"),
        ("ML-DSA-87", "verify"),
        ("Dilithium2", "keygen"),
    ]:
        assert len(lab.explore(name, operation, target=target)) > 5


@pytest.mark.slow
@pytest.mark.sample("expanded")
@pytest.mark.parametrize("key_format", ["expanded", "seed"])
def test_fronts_for_other_key_formats(key_format):
    front = lab.explore("ML-DSA-44", "sign", {"window": 256, "keep": [0, 4]}, key_format=key_format)
    assert {point.options["key_format"] for point in front.points} == {key_format}
    assert front.check() == len(front)


@pytest.mark.slow
def test_the_search_crosses_a_plateau_of_rows():
    """The exhaustive walk found this signer, three steps from the front's six rows."""
    options = {"rows": 3, "keep": 6, "ct": "lanes", "cs": "lanes", "product_window": 128}
    options |= {"w0": "compact", "w1": "signature", "y": "stream", "y_bits": 24, "order": "r0"}
    best = lab.plan("ML-DSA-65", "sign", options=options, secret_scratch=False).estimate()
    found = lab.plan("ML-DSA-65", "sign", ram=best.ram_bytes).estimate()
    assert best.ram_bytes < 5700
    assert found.instructions <= 1.01 * best.instructions


def test_the_last_element_of_a_cache_is_not_taken_for_the_others():
    """It frees what computed A, so it takes 532 B here, where the others take 736."""
    task = Task(ML_DSA, lab.SETS["ML-DSA-65"], ML_DSA.operation("sign"))
    evaluate = Evaluator(space := Space.of(task, {}, secret_scratch=True), cost_model(ML_DSA))
    caches = Caches(space, evaluate.moves, Examples(evaluate.moves))

    def recorded(a_cache, y="signature"):
        options = {"rows": 3, "keep": 3, "a_bits": 23, "w_bits": 32, "a_cache": a_cache, "y": y}
        options |= {"w0": "compact", "cs": "lanes", "ct": "ntt"}
        return evaluate(space.normal(task.resolve(None, options, secret_scratch=True)))

    for each in (recorded(1, "stream"), recorded(2, "stream"), recorded(30), start := recorded(29)):
        caches.learn(each)
    forecasts = {
        x.code: x.ram for x in caches.fillings(caches.through(start), start, lambda _: 1e9)
    }
    assert recorded(30).ram - start.ram < start.ram - recorded(28).ram
    assert forecasts[recorded(22).code] <= recorded(22).ram + 16
