import re
from collections import Counter
from dataclasses import replace

import pytest
from matplotlib.colors import to_hex
from matplotlib.patches import PathPatch
from matplotlib.text import Text
from outputs.looking import faults, words
from outputs.samples import awkward, scattered, signer

import dilithium_lab as lab
from allocator.diagram.boxes import fill_of
from allocator.plan import Plan, allocate
from allocator.problem import Buffer, Gap, Memory, Problem


def diagram(problem):
    return allocate(problem, method="first-fit").diagram()


def banked():
    memories = (Memory("sram", 8192), Memory("ccm"), Memory("backup"))
    pins = [("sram",), ("ccm",), ("backup",)]
    buffers = (
        replace(buffer, size=size, memories=pins[n % 3])
        for n, (buffer, size) in enumerate(
            zip(scattered(6).buffers, [4000, 900, 16] * 2, strict=True)
        )
    )
    return Problem(tuple(buffers), memories=memories)


def long_names():
    buffers = scattered(500, 30).buffers
    return Problem(tuple(replace(b, id=f"model/layer_{b.id}/conv2d:0") for b in buffers))


def gapped():
    gaps = (Gap(2, 4), Gap(6, 8, (0, 16)))
    return Problem((Buffer("a", 0, 10, 64, gaps=gaps), Buffer("b", 2, 4, 64), Buffer("c", 6, 8, 8)))


@pytest.mark.parametrize(
    "problem",
    [
        signer(),
        banked(),
        gapped(),
        scattered(30, 5),
        scattered(60, 15, seed=2),
        scattered(500),
        Problem((Buffer("long", 0, 10**15, 2**39), Buffer("brief", 5, 6, 1))),
        pytest.param(long_names(), marks=pytest.mark.slow),
        pytest.param(scattered(500, 1), marks=pytest.mark.slow),
        pytest.param(scattered(500, 100), marks=pytest.mark.slow),
    ],
)
def test_each_variable_is_named_and_no_label_is_clipped_or_on_another(problem):
    picture = diagram(problem)
    assert {buffer.label or buffer.id for buffer in problem.buffers} <= set(words(picture))
    assert faults(picture) == []


@pytest.mark.parametrize(
    ("operation", "choices"),
    [
        ("keygen", {}),
        ("sign", {}),
        ("verify", {}),
        ("sign", {"strategy": "reference"}),
        ("sign", {"options": {"window": 32, "rows": 1, "keep": 0}}),
    ],
)
def test_real_plans_are_legible(operation, choices):
    plan = lab.plan("ML-DSA-65", operation, **choices)
    picture = plan.diagram()
    names = Counter(buffer.label for buffer in plan.problem.buffers)
    assert names <= Counter(words(picture))
    assert faults(picture) == []


def test_a_title_stays_with_the_plan():
    plan = allocate(gapped())
    assert "Mine" in words(plan.diagram("Mine"))
    assert "Kept" in words(Plan(plan.problem, plan.placement, {"title": "Kept"}).diagram())


def test_a_label_on_another_would_be_noticed():
    picture = diagram(signer())
    first, second, *_ = picture.figure.findobj(Text)
    second.set_position(first.get_position())
    assert faults(picture)


def test_boxes_are_to_scale_and_time_runs_downward():
    problem = Problem((Buffer("a", 0, 2, 300), Buffer("b", 1, 4, 100), Buffer("c", 2, 3, 250)))
    plan = allocate(problem)
    patches = plan.diagram().figure.findobj(PathPatch)
    filled = [patch for patch in patches if to_hex(patch.get_facecolor()) == fill_of(False)]
    boxes = min(filled, key=lambda patch: patch.zorder)
    corners = boxes.get_transform().transform(boxes.get_path().vertices).reshape(3, 5, 2)
    low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    for buffer, box in zip(problem.buffers, (corners - low) / (high - low), strict=True):
        offset = plan.offsets[buffer.id]
        assert box[[0, 2], 0] * 400 == pytest.approx([offset, offset + buffer.size])
        assert 4 - box[[0, 2], 1] * 4 == pytest.approx([buffer.lower, buffer.upper])


def test_the_program_the_peak_and_renames_are_shown():
    problem = signer()
    picture = diagram(problem)
    assert {"peak", "5,968 B", *(step.text for step in problem.steps)} <= set(words(picture))
    dotted = [patch for patch in picture.figure.findobj(PathPatch) if patch.get_ls() != "solid"]
    # Two renames and the legend's sample, with two ends each.
    assert sum(len(patch.get_path()) for patch in dotted) == 6
    assert picture._repr_png_().startswith(b"\x89PNG")


def test_ids_stay_text():
    picture = diagram(awkward())
    wanted = {"$x$", "$\\frac{", "<b>&amp;", "*/", "=1+1", "缓冲区", "line\\nbreak", "\\u202eevil"}
    assert wanted <= set(words(picture))
    assert picture.render("pdf").startswith(b"%PDF")


@pytest.mark.parametrize("buffers", [(), (Buffer("a", 0, 1, 0),), (Buffer("a", 3, 3, 8),)])
def test_nothing_to_draw(buffers):
    assert "nothing" in words(diagram(Problem(buffers, "nothing")))


def test_a_crowd_says_how_many_names_are_left_out():
    shown = words(diagram(scattered(1200)))
    named = sum(bool(re.fullmatch(r"b\d+", word)) for word in shown)
    assert any(f"names of {1200 - named:,} of the boxes" in word for word in shown)
