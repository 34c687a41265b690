"""`why` and `diff`."""

import json
from dataclasses import replace

import pytest
from language.toy import NARROW, accumulate, at_least, fill, planned, plus, store
from outputs.samples import awkward, signer
from support import ROOT

import dilithium_lab as lab
from allocator import Buffer, InputError, Plan, Problem, Profile, allocate
from allocator.program import caller_output, loop, require, retry

STORED = ROOT / "tests" / "product" / "stored" / "0.1" / "plan.json"


def retrying(v):
    v.out = caller_output(NARROW)
    v.seed = fill(1)  # line 1
    with retry(9) as attempt:  # 2
        v.total = plus(v.seed, fill(attempt))  # 3 and 4
        v.step = fill(2)  # 5
        with loop(3):  # 6
            accumulate(v.total, v.step)  # 7
            v.spare = fill(3)  # 8
        require(at_least(v.total, 9), "small", 0.5)  # 9
    store(v.out, v.total)  # 10


@pytest.fixture(scope="module")
def plan():
    return planned(retrying)[1]


def events(route):
    return [(stop.line, stop.event) for stop in route.stops]


def test_the_retry_edge_keeps_a_seed_alive(plan):
    route = plan.why("seed").routes[0]
    assert route.retries and "retry" in route.heading
    assert events(route) == [
        (1, "written"),
        (4, "read"),
        (9, "the check fails: retry from line 2"),
        (4, "read"),
    ]
    assert route.stops[0].source == f"test_explanations.py:{retrying.__code__.co_firstlineno + 2}"


def test_the_next_turn_of_a_loop_keeps_its_input_alive(plan):
    route = plan.why("step").routes[0]
    assert not route.retries
    assert events(route)[-2:] == [(8, "next turn of the loop at line 6"), (7, "read")]


def test_a_chosen_line_and_a_value_that_is_never_read(plan):
    [route] = plan.why("total", line=5).routes
    assert events(route) == [(4, "written"), (5, "still needed"), (7, "read and updated")]
    assert "not alive at line 10" in str(plan.why("seed", line=10))
    assert "no later line reads it" in str(plan.why("spare"))


@pytest.mark.parametrize("operation", ["keygen", "sign", "verify"])
def test_every_line_of_every_lifetime_has_a_reason(operation):
    plan = lab.plan("ML-DSA-44", operation, options={"rows": 3, "vector_cache": 2})
    steps = plan.problem.steps
    for buffer in plan.problem.buffers:
        for number, step in enumerate(steps):
            for route in plan.why(buffer.id, number + 1).routes:
                first, last = steps[route.stops[0].line - 1], steps[route.stops[-1].line - 1]
                assert buffer.id in first.starts
                assert buffer.id in last.reads or (last is step and buffer.id in step.writes)


def test_why_survives_a_file_and_says_what_an_older_one_lacks(plan, tmp_path):
    plan.save(tmp_path, ())
    assert Plan.load(tmp_path).why("seed") == plan.why("seed")
    assert "Lines that touch it: 4, 5" in str(Plan.load(STORED).why("μ"))
    assert "was given" in str(allocate(awkward(), method="first-fit").why("<b>&amp;"))


def test_an_unknown_or_ambiguous_name(plan):
    with pytest.raises(InputError, match=r"no variable 'sede'; choose from seed, "):
        plan.why("sede")
    with pytest.raises(InputError, match="5 variables are shown as 'stream'"):
        allocate(signer()).why("stream")


def timed(plan, time, unit="cycles"):
    profile = Profile((time,) * len(plan.problem.steps), unit)
    return Plan(plan.problem, plan.placement, {"options": {"speed": time}}, profile)


def test_two_plans_side_by_side():
    problem = signer()
    buffers = [replace(b, size=72) if b.id == "c" else b for b in problem.buffers if b.id != "mu"]
    steps = (replace(problem.steps[0], text="other"), *problem.steps[1:-1])
    other = replace(problem, buffers=(*buffers, Buffer("new", 0, 2, 8)), steps=steps)
    difference = timed(allocate(problem), 10).diff(timed(allocate(other), 20))
    summary = difference.summary()
    assert summary["totals"]["bytes alive at the peak"] == {"a": 5968, "b": 5968 - 64}
    assert summary["totals"]["time (cycles)"] == {"a": 160, "b": 300}
    assert summary["choices"] == {"speed": {"a": "10", "b": "20"}}
    changes = {row["variable"]: row["change"] for row in summary["variables"] if row["change"]}
    assert changes == {"mu": -64, "c": 4, "new": 8}
    assert [row["mark"] for row in summary["steps"]] == ["|", *[""] * 14, "<"]
    assert "+140 (+87.5%)" in str(difference)


def test_times_in_other_units_are_not_compared(plan):
    totals = timed(plan, 1).diff(timed(plan, 2, "seconds")).summary()["totals"]
    assert totals["time (cycles)"] == {"a": 10, "b": None}


def test_names_stay_text():
    one, other = allocate(awkward(), method="first-fit"), allocate(Problem(()))
    for shown in (one.diff(other), one.why("<b>&amp;")):
        assert "<b>&" not in shown._repr_html_() and "\u202e" not in str(shown)


def test_a_stored_plan_that_cannot_be_made_again_gets_no_times():
    stored = Plan.load(STORED)
    for options in ({"rows": 2}, {"unknown": 1}):
        other = Plan(stored.problem, stored.placement, stored.about | {"options": options})
        assert "B holds no times" in str(lab.diff(STORED, other))


def test_the_command_takes_stored_plans(cli, tmp_path):
    lab.plan("ML-DSA-44", "verify", options={"rows": 2}).save(tmp_path, ())
    done = cli("diff", STORED, tmp_path, "--json")
    summary = json.loads(done.out)
    assert summary["totals"]["arena bytes"] == {"a": 2248, "b": 2248 + 768}
    assert summary["choices"]["rows"] == {"a": "1", "b": "2"}
    assert {row["variable"]: row["change"] for row in summary["variables"] if row["change"]} == {
        "w_hat": 768,
        "w": 768,
    }
    # The stored plan holds no times, so they are those of the same plan made today.
    time = summary["totals"]["time (instructions on cortex-m4, modelled)"]
    assert time["a"] == lab.plan("ML-DSA-44", "verify").estimate().instructions > time["b"]
    assert "+768" in cli("diff", STORED, tmp_path / "plan.json").out
    missing = cli("diff", STORED, tmp_path / "none.json")
    assert missing.status == 2 and missing.err.count("\n") == 1
