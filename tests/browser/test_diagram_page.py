"""lifetimes.html, in Chromium. Each test leaves a screenshot in its temporary folder."""

import re
from dataclasses import replace

import pytest
from outputs.samples import awkward, scattered
from support import need

import dilithium_lab as lab
from allocator import Buffer, Memory, Plan, Problem, Profile, Step, allocate

need(modules=["playwright"])
from playwright.sync_api import expect  # noqa: E402

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def plan():
    return lab.plan("ML-DSA-65", "sign")


def fact(page, name):
    return page.locator(f".details tr:has(th:text-is('{name}')) td")


def lines(page, kind):
    return [int(n) for n in page.locator(f".line.{kind} .number").all_text_contents()]


def test_each_variable_tells_its_facts_and_lights_its_reads_and_writes(show, plan):
    page = show(plan.diagram())
    for buffer in plan.problem.buffers:
        page.hover(f"[data-variable={buffer.id}]")
        expect(page.locator(".details h2")).to_have_text(re.compile(rf"^{buffer.id}\b"))
        expect(page.locator(".name:not(.dim)")).to_have_attribute("data-variable", buffer.id)
    page.hover("[data-variable=w0]")
    expect(fact(page, "format")).to_have_text("6 × [24-bit low parts]")
    expect(fact(page, "size")).to_have_text("4,608 B")
    expect(fact(page, "offset")).to_contain_text(f"{plan.offsets['w0']:,} (0x")
    expect(fact(page, "secrecy")).to_have_text("secret")
    expect(fact(page, "source")).to_have_text(re.compile(r"\w+\.py:\d+"))
    expect(page.locator(".name:not(.dim)")).to_have_attribute("data-variable", "w0")
    steps = list(enumerate(plan.problem.steps, 1))
    assert lines(page, "reads") == [n for n, step in steps if "w0" in step.reads] != []
    assert lines(page, "writes") == [n for n, step in steps if "w0" in step.writes] != []
    page.hover("[data-variable=mu]")
    expect(page.locator(".details")).to_contain_text("the check fails: retry from line")


def test_a_step_tells_what_is_alive_its_time_and_its_c(show, plan):
    count, peak = len(plan.problem.steps), plan.summary()["peak"]
    line = peak["moment"] // 2 + 1
    times = [1.0] * count
    times[line - 1] = count - 1.0
    profile = Profile(tuple(times), "cycles", tuple(f"f({n + 1});" for n in range(count)))
    page = show(Plan(plan.problem, plan.placement, {}, profile).diagram())
    page.hover(f"[data-line='{line}']")
    expect(fact(page, "time")).to_have_text(f"50.0%: {count - 1} cycles")
    expect(page.locator(".details pre")).to_have_text(f"f({line});")
    expect(page.locator(".details")).to_contain_text(f"Alive: {peak['bytes']:,} B")
    assert set(peak["alive"]) <= set(page.locator(".sizes th").all_text_contents())
    page.click(f"[data-line='{line}']")
    page.hover("[data-variable=w_hat]")
    expect(page.locator(".details h2")).to_have_text(f"Line {line}")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".details h2")).to_have_text(f"Line {line + 1}")
    page.keyboard.press("Escape")
    expect(page.locator(".details h2")).to_contain_text("w_hat")


def test_it_zooms_and_moves(show, plan):
    page = show(plan.diagram())
    box, ticks = page.locator("[data-variable=y_hat]"), page.locator(".axis")
    box.hover()
    before, axis = box.bounding_box(), ticks.text_content()
    page.mouse.wheel(0, -120)
    expect(ticks).not_to_have_text(axis)
    zoomed, closer = box.bounding_box(), ticks.inner_html()
    assert zoomed["width"] == pytest.approx(2**0.5 * before["width"], abs=1)
    page.mouse.down()
    page.mouse.move(before["x"] + before["width"] / 2 - 10, before["y"] + before["height"] / 2)
    page.mouse.up()
    settle(page)
    assert ticks.inner_html() != closer
    assert box.bounding_box()["x"] == pytest.approx(zoomed["x"] - 10, abs=1)
    page.get_by_role("button", name="Reset").click()
    expect(ticks).to_have_text(axis)


def settle(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def test_twenty_thousand_buffers(show):
    plan = allocate(scattered(20_000), method="first-fit")
    page = show(plan.diagram())
    page.fill("input", "b12345")
    expect(page.locator("[data-variable=b12345]")).to_be_visible()
    page.get_by_role("button", name="Let go").click()
    page.hover("[data-variable=b12345]")
    expect(fact(page, "offset")).to_contain_text(f"{plan.offsets['b12345']:,} (")
    page.get_by_role("button", name="peak").click()
    expect(page.locator(".details")).to_contain_text(f"{plan.summary()['peak']['bytes']:,} B")
    assert page.locator("*").count() < 2000


def test_users_text_stays_text(show):
    texts = ["</script><i>x</i>", "<!--<script>", "<i onmouseover=alert(1)>", "&lt;$a$", "缓冲区"]
    buffers = [Buffer(t, n, n + 1, 64, storage=t, meaning=t, source=t) for n, t in enumerate(texts)]
    steps = tuple(Step(t, n, n + 1, reads=(t,), source=t) for n, t in enumerate(texts))
    problem = Problem(tuple(buffers), "</title><i>", steps, symbols=((texts[0], texts[1]),))
    placement = allocate(problem).placement
    page = show(Plan(problem, placement, {}, Profile((1,) * 5, "<i>", tuple(texts))).diagram())
    assert page.title() == "</title><i>"
    for number, text in enumerate(texts):
        page.locator(".name").nth(number).hover()
        expect(page.locator(".details h2")).to_have_text(text)
        assert page.locator("i").count() == 0
        page.locator(".line").nth(number).hover()
        expect(page.locator(".details pre")).to_have_text(text)
        assert page.locator("i").count() == 0


@pytest.mark.parametrize(
    "problem",
    [
        Problem(()),
        Problem((Buffer("never", 3, 3, 8),)),
        Problem((Buffer("long", 0, 2**62, 2**39), Buffer("brief", 5, 6, 1))),
        replace(scattered(9), memories=(Memory("ccm", 4096, base=1 << 28), Memory("sram"))),
        awkward(),
    ],
)
def test_unusual_plans_open(show, problem):
    plan = allocate(problem, method="first-fit")
    page = show(plan.diagram())
    page.mouse.move(300, 300)
    page.mouse.wheel(0, -500)
    settle(page)
    expect(page.locator("header")).to_contain_text(f"arena {plan.arena_bytes:,} B")


def test_no_offset_is_cut_short_by_the_edge(show):
    page = show(allocate(Problem((Buffer("a", 0, 1, 1030),))).diagram())
    expect(page.locator(".axis")).to_contain_text("896")
    expect(page.locator(".axis")).not_to_contain_text("1,024")
