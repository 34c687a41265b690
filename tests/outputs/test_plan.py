import json
from dataclasses import replace
from itertools import combinations

import pytest
from outputs.samples import awkward, scattered, signer

from allocator.check import InvalidPlacement
from allocator.errors import InputError
from allocator.formats.record import to_json
from allocator.plan import Plan, allocate


@pytest.fixture(scope="module")
def plan():
    return Plan(signer(), allocate(signer()).placement, {"options": {"rows": 1, "cs": "ntt"}})


def overlaid(plan):
    return replace(plan.placement, offsets={**plan.offsets, "c": plan.offsets["mu"]})


def test_no_plan_is_made_without_the_checker(plan):
    with pytest.raises(InvalidPlacement, match="'mu' and 'c'"):
        Plan(plan.problem, overlaid(plan))


def test_the_report(plan):
    report = str(plan)
    assert "Arena:       5,968 B\nLower bound: 5,968 B; met, so the plan is optimal" in report
    assert plan.unshared_bytes == 64 + 64 + 4608 + 1024 + 68 + 1024 + 5 * 208
    assert "No sharing:  7,892 B" in report
    assert "5,968 B alive at line 6 (y ← ExpandMask(ρ″, κ + j)): w (4,608 B), y (1,024 B)" in report


def test_a_plan_above_its_bound_is_not_called_optimal(plan):
    loose = Plan(plan.problem, replace(plan.placement, lower_bound_bytes=5000))
    assert "the arena is 968 B above it" in str(loose)
    assert "optimal" not in str(loose) + loose.diagram().render().decode()


@pytest.mark.parametrize("problem", [signer(), scattered(40, 3)])
def test_slots_agree_with_the_offsets(problem):
    plan = allocate(problem, method="first-fit")
    rows = plan.table().records()
    assert {row["variable"]: row["offset"] for row in rows} == plan.offsets
    for a, b in combinations(rows, 2):
        assert a["slot"] == b["slot"] or a["offset"] + a["bytes"] <= b["offset"]


def test_ids_stay_text_in_reports():
    plan = allocate(awkward(), method="first-fit")
    assert "\u202e" not in str(plan)
    assert "&lt;b&gt;&amp;amp;" in plan._repr_html_()
    assert "<odd>" not in plan._repr_html_()


def test_a_reopened_plan_writes_the_same_files(plan, tmp_path):
    first = plan.save(tmp_path / "first")
    again = Plan.load(tmp_path / "first")
    assert (again.problem, again.placement, again.about) == (signer(), plan.placement, plan.about)
    assert [p.read_bytes() for p in again.save(tmp_path / "again")] == [
        p.read_bytes() for p in first
    ]


def test_plan_json_may_be_reformatted(plan, tmp_path):
    text = json.dumps(json.loads(plan.to_json()), indent=4, sort_keys=True)
    (tmp_path / "plan.json").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    assert Plan.load(tmp_path).summary() == plan.summary()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:500], "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: "[]", "not a plan"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "upgrade"),
        (lambda text: text.replace('"size": 68', '"size": 64'), "was changed"),
    ],
)
def test_a_damaged_file_is_refused(plan, tmp_path, damage, cause):
    (tmp_path / "plan.json").write_text(damage(plan.to_json()), encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        Plan.load(tmp_path)


def test_a_right_digest_does_not_get_a_wrong_plan_past_the_checks(plan, tmp_path):
    first, *rest = plan.problem.buffers
    for buffer, placement, cause in [
        (first, overlaid(plan), "share bytes"),
        (replace(first, size="64"), plan.placement, "Expected `int`"),
        (replace(first, alignment=0), plan.placement, "alignment"),
    ]:
        text = to_json(replace(plan.problem, buffers=(buffer, *rest)), placement, {}, plan.profile)
        (tmp_path / "plan.json").write_text(text, encoding="utf-8")
        with pytest.raises(InputError, match=cause):
            Plan.load(tmp_path)
