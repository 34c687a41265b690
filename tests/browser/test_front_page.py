"""front.html, in Chromium."""

import pytest
from support import need

import dilithium_lab as lab

need(modules=["playwright"])
from playwright.sync_api import expect  # noqa: E402

pytestmark = pytest.mark.slow


def test_a_point_shows_its_plan_and_what_changed_from_its_neighbour(show):
    front = lab.explore("ML-DSA-44", "verify")
    page = show(front.plot())
    last = len(front) - 1
    before, point = front.points[-2:]
    page.hover(f"[data-point='{last}']", force=True)
    changes = page.locator(".changes")
    expect(changes).to_contain_text(f"Point {last + 1} of {last + 1}: {point.ram_bytes:,} B")
    expect(changes).to_contain_text(f"{point.instructions - before.instructions:+,}")
    for name, value in point.options.items() - before.options.items():
        expect(changes).to_contain_text(f"{name}{before.options[name]} → {value}")
    expect(page.locator(".plan header")).to_contain_text(f"arena {point.arena_bytes:,} B")

    page.mouse.move(600, 700)
    expect(changes).to_contain_text("Point 1 of")
    page.click(f"[data-point='{last}']", force=True)
    page.hover("[data-line='1']")
    expect(page.locator(".plan .details pre")).to_contain_text("return LAB_INVALID;")
    expect(changes).to_contain_text(f"Point {last + 1} of")

    page.get_by_label("Choose a point").press("ArrowLeft")
    expect(page.locator(".plan header")).to_contain_text(f"arena {before.arena_bytes:,} B")
    place = page.locator(f"[data-point='{last - 1}']").get_attribute("cx")
    expect(page.locator(".ring")).to_have_attribute("cx", place)
