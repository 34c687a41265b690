"""The page of a trade-off: a chart of plans, each of which opens in the plan's viewer."""

import base64
import gzip
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from allocator.table import Table
from allocator.text import printable
from allocator.web.data import plan_data
from allocator.web.page import page

if TYPE_CHECKING:
    from allocator.plan import Plan


class Point(NamedTuple):
    memory: int
    time: float
    plan: "Plan"


class Mark(NamedTuple):
    """Something else to compare with, such as another implementation."""

    name: str
    memory: int
    time: float
    filled: bool


def front_page(
    title: str, axes: tuple[str, str], points: Sequence[Point], marks: Sequence[Mark], chosen: int
) -> str:
    """`points` are in order of rising memory, and the one numbered `chosen` is open at first."""
    plans = json.dumps([plan_data(p.plan, p.plan.title) for p in points], separators=(",", ":"))
    data = {
        "title": printable(title),
        "axes": [printable(name) for name in axes],
        "points": [
            {"memory": point.memory, "time": point.time, **_changes(before, point)}
            for before, point in zip([None, *points], points, strict=False)
        ],
        "marks": [mark._replace(name=printable(mark.name))._asdict() for mark in marks],
        "chosen": chosen,
        # A hundred plans are much alike, and shrink to a twentieth.
        "plans": base64.b64encode(gzip.compress(plans.encode(), mtime=0)).decode(),
    }
    return page(title, data, "showFront(document.body, data);", ["front.js"])


def _changes(before: Point | None, point: Point) -> dict[str, Any]:
    difference = (before or point).plan.diff(point.plan)
    resized = [
        (row["variable"], row["bytes A"], row["bytes B"])
        for row in difference.variables.records()
        if row["change"]
    ]
    return {
        "totals": difference.totals.texts()[1:],
        "choices": difference.choices.texts()[1:],
        "variables": Table(("", "A", "B"), resized).texts()[1:],
    }
