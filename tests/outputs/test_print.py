"""Diagrams and tables at the size of a journal's page."""

import re
from collections import Counter
from dataclasses import replace

import pytest
from matplotlib.text import Text
from outputs.looking import faults, typeset, words
from outputs.samples import AWKWARD_IDS, awkward, scattered, signer

import dilithium_lab as lab
from allocator import Buffer, InputError, Problem, allocate
from allocator.diagram.boxes import fill_of
from allocator.diagram.callouts import draw_callouts
from allocator.diagram.canvas import Canvas, Rect
from allocator.diagram.scales import Box
from allocator.latex import latex
from allocator.table import Table

FOREIGN = (
    "буфер",
    "缓冲区",
    "مخزن",
    "बफ़र",
    "😀",
    "t̂₀",
    "c̃",
    "μ̂",
    "ą",
    "\u0302x",
    "\ue000",
    "\\input{x}",
)


def planned(problem):
    return allocate(problem, method="first-fit")


@pytest.fixture(scope="module")
def long_signer():
    options = {"rows": 2, "keep": 3, "y": "signature", "window": 256}
    plan = lab.plan("ML-DSA-65", "sign", options=options, secret_scratch=True)
    assert len(plan.problem.steps) > 85
    return plan


def assert_fits(plan, width_cm=13.4, height_cm=21):
    pages = plan.diagram(width=f"{width_cm}cm", height=f"{height_cm}cm").pages
    shown = Counter()
    for page in pages:
        width, height = 2.54 * page.figure.get_size_inches()
        assert width == pytest.approx(width_cm) and height <= height_cm
        texts = page.figure.findobj(Text)
        assert min(text.get_fontsize() for text in texts) >= 6
        assert faults(page) == []
        shown.update(text.get_text() for text in texts)
    assert Counter(buffer.label or buffer.id for buffer in plan.problem.buffers) <= shown
    assert {str(n + 1) for n in range(len(plan.problem.steps))} <= set(shown)
    assert not [text for text in shown if text.startswith("No room")]
    return pages


def test_a_long_plan_goes_on_to_further_pages(long_signer):
    first, second, *_ = assert_fits(long_signer)
    retry = next(repeat for repeat in long_signer.problem.repeats if repeat.retry)
    assert f"to line {retry.first + 1}" in set(words(second)) - set(words(first))


@pytest.mark.parametrize(
    ("problem", "width", "height"),
    [
        (signer(), 8.5, 21),
        (signer(), 18, 7),
        (scattered(30, 5), 7, 21),
        (scattered(150, 6), 13.4, 12),
    ],
)
def test_other_papers(problem, width, height):
    assert_fits(planned(problem), width, height)


@pytest.mark.slow
@pytest.mark.parametrize("operation", ["keygen", "sign", "verify"])
def test_the_plans_of_a_front_fit(operation):
    front = lab.explore("ML-DSA-65", operation, secret_scratch=operation == "sign")
    for point in front.points[:: len(front) // 8 + 1]:
        assert_fits(front.within(point.ram_bytes))


def test_a_range_of_lines():
    plan = planned(signer())
    for lines in ("11-14", (11, 14), "11..14"):
        shown = set(words(plan.diagram(lines=lines)))
        texts = [step.text for step in plan.problem.steps]
        assert shown & set(texts) == set(texts[10:14])
        assert {"z", "w", "to line 3"} <= shown and "ŷ" not in shown


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"width": "13.4"}, "not a length"),
        ({"width": "1cm"}, "out of range"),
        ({"height": "20cm"}, "needs a width"),
        ({"lines": "9-3"}, "within 1-16"),
        ({"lines": "1-17"}, "within 1-16"),
        ({"lines": "all"}, "not a range"),
    ],
)
def test_mistakes(choices, cause):
    with pytest.raises(InputError, match=cause):
        planned(signer()).diagram(**choices)


def test_a_diagram_or_a_table_does_not_join_the_line_before_it(tmp_path):
    plan = planned(scattered(5))
    parts = plan.diagram(width="13.4cm").render("tikz").decode(), plan.table().to_latex()
    assert typeset(tmp_path, "Some words of the paper.\n" + "".join(parts))[1] == []


def test_a_leader_does_not_run_through_another_name():
    # The only empty space is just below the box, and a name lies between the two.
    small, name, full = Rect(45, 40, 55, 50), Rect(20, 50, 80, 58), Rect(0, 0, 100, 58)
    box = Box(Buffer("state", 0, 1, 1), 0, 1, 0, 1)
    [room] = draw_callouts(Canvas(), Rect(0, 0, 100, 100), {box: small}, [full], [name])
    assert room.bottom <= name.top


def test_the_legend_explains_the_symbols_of_its_own_lines():
    problem = signer()
    buffers = tuple(replace(b, meaning=f"about {b.label or b.id}") for b in problem.buffers)
    symbols = (("β", "a bound"), ("κ", "a counter"), ("k", "not in any line"))
    plan = planned(replace(problem, buffers=buffers, symbols=symbols))
    whole, part = (set(words(plan.diagram(lines=lines))) for lines in (None, "11-14"))
    assert {"a bound", "a counter", "(y_hat) about ŷ", "about z"} <= whole
    assert "not in any line" not in whole
    assert {"a bound", "about z"} <= part and not {"a counter", "(y_hat) about ŷ"} & part


def test_secret_and_public_differ_in_greyscale():
    def grey(colour):
        red, green, blue = bytes.fromhex(colour[1:])
        return 0.299 * red + 0.587 * green + 0.114 * blue

    assert grey(fill_of(False)) - grey(fill_of(True)) > 50


@pytest.mark.slow
def test_a_new_plan_leaves_no_picture_of_the_old(cli, long_signer, tmp_path):
    long_signer.save(tmp_path / "long", ())
    planned(signer()).save(tmp_path / "short", ())
    out = tmp_path / "out"
    flags = ["--out", out, "--width", "13.4cm", "--format", "pdf,png,tikz,html"]
    assert cli("allocate", tmp_path / "long" / "plan.json", *flags).status == 0
    pages = len(list(out.glob("*.svg")))
    assert pages > 1 and (out / "lifetimes-2.png").exists() and (out / "lifetimes.html").exists()
    assert f"/Count {pages}".encode() in (out / "lifetimes.pdf").read_bytes()
    assert (out / "lifetimes.tex").read_text().count(r"\begin{tikzpicture}") == pages
    (out / "lifetimes-9.pdf").write_text("the user's own")
    assert cli("allocate", tmp_path / "short" / "plan.json", "--out", out).status == 0
    assert {path.name for path in out.glob("lifetimes*")} == {
        "lifetimes.csv",
        "lifetimes.svg",
        "lifetimes-9.pdf",
    }


def test_no_page_is_dropped_in_silence(long_signer, tmp_path):
    diagram = long_signer.diagram(width="13.4cm")
    with pytest.raises(InputError, match="pages"):
        diagram.render("svg")
    diagram.save(tmp_path / "a.svg")
    assert len(list(tmp_path.glob("*.svg"))) == len(diagram.pages)
    long_signer.diagram(width="13.4cm", lines="1-9").save(tmp_path / "a.svg")
    assert [path.name for path in tmp_path.glob("*.svg")] == ["a.svg"]


def test_diagrams_compile_and_fit(long_signer, tmp_path):
    problem = awkward()
    foreign = (replace(problem.buffers[0], id=name) for name in FOREIGN)
    plans = long_signer, planned(problem), planned(Problem(tuple(foreign), "Имя"))
    sources = [plan.diagram(width="13.4cm").render("tikz").decode() for plan in plans]
    text, trouble = typeset(tmp_path, *sources, packages="tikz")
    fonts = set(
        re.findall(r"/cm[a-z]+(\d+)\.pfb", "".join((tmp_path / "paper.log").read_text().split()))
    )
    assert min(map(int, fonts)) >= 6
    assert trouble == []
    for wanted in ("ExpandMask(", "<b>&amp;", "%20", "@SUM(A1)", "bufer", "HuanChongQu", "Imya"):
        assert wanted in text.replace(" ", "")


def test_tables_compile_and_fit(long_signer, tmp_path):
    names = [*AWKWARD_IDS, *FOREIGN]
    tables = [
        long_signer.table(),
        long_signer.diff(lab.plan("ML-DSA-65", "sign")).steps,
        Table(["name", "bytes"], [[name, n] for n, name in enumerate(names)]),
        Table([f"column_number_{n}" for n in range(30)], [[10**7 + n for n in range(30)]] * 3),
        Table(["row", "note"], [[n, "Why it differs, at length. " * (n % 9)] for n in range(200)]),
        Table(["WWW", "MMM"], [["WM" * 30, "m" * 50]]),
        Table(["empty"], []),
    ]
    sources = [table.to_latex() for table in tables]
    assert all(r"\toprule" in source for source in sources)
    text, trouble = typeset(tmp_path, *sources, packages="booktabs", width="345pt")
    assert trouble == []
    assert {f"10,000,{n:03}" for n in range(30)} <= set(text.split())
    assert {"bufer", "HuanChongQu", "\\input{x}"} <= set(text.split())
    assert len(re.findall(r"(?m)^\s*\d+ +\[\d\]$", text)) == 200 - 23
    narrow = [table.to_latex("8cm") for table in tables]
    assert typeset(tmp_path, *narrow, packages="", width="8cm")[1] == []


def test_what_is_too_wide_would_be_noticed(tmp_path):
    assert typeset(tmp_path, rf"\noindent\mbox{{{latex('w' * 99)}}}", packages="")[1]


def test_a_diagram_that_tex_cannot_hold_is_refused(monkeypatch):
    monkeypatch.setattr("allocator.diagram.tikz._MAX_SHAPES", 20)
    with pytest.raises(InputError, match="too large for TeX"):
        planned(signer()).diagram(width="13.4cm").render("tikz")
