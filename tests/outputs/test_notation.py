"""ML-DSA's plans speak the standard's language, and tell their time, C and alternatives."""

import json
import math
import re

import pytest
from outputs.looking import words
from support import ROOT

import dilithium_lab as lab
from allocator import Plan
from allocator.program import lifetimes

STORED = ROOT / "tests" / "product" / "stored" / "0.1" / "plan.json"
SMALL = {"rows": 1, "keep": 2, "window": 32, "cs": "lanes", "ct": "kronecker"}
PLANS = [
    ("keygen", {}),
    ("verify", {}),
    ("verify", {"strategy": "reference"}),
    ("sign", {}),
    ("sign", {"strategy": "reference"}),
    ("sign", {"strategy": "gks21-flash"}),
    ("sign", {"options": SMALL}),
    ("sign", {"key_format": "seed"}),
    ("sign", {"options": {"batch": 2}}),
    ("sign", {"options": {"keep": 2, "rows": 2, "shortlist": "on", "w1": "signature"}}),
    *((operation, {"stream": True}) for operation in ("keygen", "sign", "verify")),
]
PLAIN_WORDS = (
    "absorbs add and at bits can copy else fail finish for formed has high i if in is j mod n next "
    "of pack part read reject room start that the those to unpack well with write "
    "ExpandMask ExpandS HighBits LowBits MakeHint Power2Round SampleInBall UseHint"
)


def pseudocode(plan):
    return "\n".join(step.text for step in plan.problem.steps)


def names_in(text):
    return set(re.findall(r"[^\W\d¹][\w\u0300-\u036f′″]*", text))


@pytest.mark.parametrize(("operation", "choices"), PLANS)
def test_symbols_stand_for_the_numbers_and_each_variable_has_a_meaning(operation, choices):
    plan = lab.plan("ML-DSA-65", operation, **choices)
    numbers = [step.text for step in lifetimes(plan.program).steps]
    p, text = plan.parameters, pseudocode(plan)
    values = {"γ₁ − β": p.gamma1 - p.beta, "γ₂ − β": p.gamma2 - p.beta, "η + 1": p.eta + 1}
    values |= {"k·ℓ−1": p.k * p.l - 1, "k−1": p.k - 1, "ℓ−1": p.l - 1, "ℓ·": p.l}
    for symbol, value in values.items():
        text = text.replace(symbol, str(value))
    if not choices:
        assert text.replace("+ ℓ", f"+ {p.l}").splitlines() == numbers
        assert not re.search(r"\.\.\d|< \d", pseudocode(plan))
    assert not re.search(r"\d{5}", pseudocode(plan))
    assert [buffer.id for buffer in plan.problem.buffers if not buffer.meaning] == []
    explained = " ".join([PLAIN_WORDS, *dict(plan.problem.symbols)])
    assert names_in(pseudocode(plan)) - names_in(explained) == set()
    assert not re.search(r"(?m)require (.*) = \1$", text)


def test_a_factor_is_not_called_an_ntt_when_it_is_none():
    plan = lab.plan("ML-DSA-44", "verify", options={"ct": "kronecker"})
    assert "ĉ ← kronecker(c)" in pseudocode(plan)
    assert "NTT" not in dict(plan.problem.symbols)["ĉ"]


@pytest.mark.parametrize(
    ("options", "title"),
    [
        ({"rows": 1}, "brs22"),
        ({"rows": 2, "w_bits": 23}, "brs22 with rows=2, w_bits=23"),
        ({"rows": 2, "w_bits": 23, "window": 32}, "brs22 with 3 options changed"),
    ],
)
def test_the_title_says_how_a_plan_departs_from_its_strategy(options, title):
    assert lab.plan("ML-DSA-44", "verify", options=options).title == f"ML-DSA-44 verify, {title}"


def test_the_legend_explains_each_symbol():
    plan = lab.plan("ML-DSA-65", "sign")
    shown = words(plan.diagram(width="13.4cm"))
    assert "require ‖z‖ < γ₁ − β" in shown and "for j in 0..ℓ−1" in shown
    for symbol, meaning in [("ℓ", "= 5, columns of A"), ("β", "= 196,"), ("ρ″", "(mask_seed)")]:
        after = [shown[n + 1] for n, word in enumerate(shown) if word == symbol]
        assert any(text.startswith(meaning) for text in after)
    assert set(re.findall("[α-ωℓ][₁₂′″]?", pseudocode(plan))) <= dict(plan.problem.symbols).keys()


def test_round_three_hashes_no_rnd():
    plan = lab.plan("Dilithium3", "sign")
    assert "ρ′ ← H(sk.K ‖ μ)" in pseudocode(plan)
    assert not [word for word in words(plan.diagram()) if "rnd" in word]
    assert [text for name, text in plan.problem.symbols if name == "ρ′"] == ["seed of y"]
    assert "ρ″ ← H(sk.K ‖ rnd ‖ μ)" in pseudocode(lab.plan("ML-DSA-65", "sign"))


def test_a_variable_has_one_name_everywhere():
    plan = lab.plan("ML-DSA-65", "sign")
    report, header, code = str(plan), plan.header("p"), "".join(plan.profile.code)
    legend = " ".join(words(plan.diagram()))
    for buffer in plan.problem.buffers:
        assert not buffer.id.startswith(("stream", "wide", "work"))
        assert f" {buffer.id} " in report and f"p_{buffer.id.lower()}_ptr" in header
        assert re.search(rf"[VB]\({buffer.id.lower()}\)", code)
        assert re.sub(r"_\d+$", "", buffer.id) in legend


def test_the_released_headers_names_stay():
    def macros(plan):
        return dict(re.findall(r"#define (P_\w+_(?:OFFSET|SIZE)) (\w+)", plan.header("p")))

    released, now = macros(Plan.load(STORED)), macros(lab.plan("ML-DSA-44", "verify"))
    assert now["P_STREAM_3_OFFSET"] == "P_A_XOF_OFFSET"
    assert {name: now.get(now[name], now[name]) for name in released} == released


def test_the_steps_times_add_up_and_last_through_a_file(tmp_path):
    plan = lab.plan("ML-DSA-65", "sign")
    profile, steps = plan.profile, plan.problem.steps
    assert profile.time == plan.estimate().instructions
    assert 0.99 < math.fsum(profile.times) / profile.time < 1
    assert "ExpandA" in steps[profile.times.index(max(profile.times))].text
    check = next(n for n, step in enumerate(steps) if step.retries)
    assert re.match(r"if \(!(\w+)\(.*goto reject;.*\1\(", profile.code[check], re.DOTALL)
    plan.save(tmp_path, ())
    assert Plan.load(tmp_path).profile == profile


def test_the_alternatives_are_what_planning_them_gives():
    plan = lab.plan("ML-DSA-44", "verify", options={"rows": 2})
    rows = {row["change"]: row for row in plan.alternatives().records()}
    peak = plan.summary()["peak"]["bytes"]
    lower = set()
    for name, option in plan.task.menu.options.items():
        for value in [] if option.cache else option.choices(plan.parameters):
            try:
                other = lab.plan("ML-DSA-44", "verify", options=plan.options | {name: value})
            except lab.InputError:
                continue
            if (saved := peak - Plan.summary(other)["peak"]["bytes"]) > 0:
                lower.add(change := f"{name}={other.options[name]}")
                more = other.estimate().instructions - plan.estimate().instructions
                assert rows[change]["bytes saved"] == saved
                assert rows[change]["more instructions"] == pytest.approx(more, abs=20)
    assert "rows=1" in lower == rows.keys()
    assert re.search(r"rows=1 +[\d,]+ +768 ", str(plan))


def test_the_flags_of_plan(cli, tmp_path):
    assert "the check fails: retry from" in cli("plan", "ML-DSA-44", "sign", "--why", "ρ″").out
    old_name = json.loads(cli("plan", "ML-DSA-44", "sign", "--why", "wide", "--json").out)
    assert old_name["variable"] == "ntt_work"
    flags = ["--width", "13.4cm", "--lines", "3-9", "--format", "tikz,html"]
    assert cli("plan", "ML-DSA-44", "verify", "--out", tmp_path, *flags).status == 0
    assert "lines 3{--}9" in (tmp_path / "lifetimes.tex").read_text("utf-8")
    assert (tmp_path / "lifetimes.html").exists()
    for mistake in (
        ["--why", "nothing"],
        ["--width", "13.4cm"],
        ["--out", tmp_path, "--width", "9"],
    ):
        done = cli("plan", "ML-DSA-44", "verify", *mistake)
        assert done.status == 2 and done.err.count("\n") == 1
