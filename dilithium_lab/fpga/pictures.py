"""The RAM map and the timeline."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from allocator.style import COLOURS, FAINT, FILLS, GREY, INK, WIDTH, Picture, drawing
from dilithium_lab.fpga.cycles import CycleModel
from dilithium_lab.fpga.kernels import DELAY_LINES
from dilithium_lab.fpga.pipeline import MODULES, Activity
from dilithium_lab.fpga.plan import Area, RamPlan
from dilithium_lab.fpga.storage import RAM_DEPTH, RAM_PORTS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROW_INCHES = 0.15
_SMALL = 6.5
_NARROW = 100
"""Addresses below which a label is turned on its side."""

_LABEL_SHARE = 0.014
"""Of the timeline's width, for each character of a segment's label."""
_MAP_KEY = (
    "Rows are the segments of the schedule. A hat marks the NTT domain, and → a change in place.\n"
    "delay: two delay lines of the NTT, by their lengths; partial: a sum that is being accumulated."
)
_TIMELINE_KEY = "HEAD and TAIL work on coefficients as they enter and leave the NTT."


def ram_map(plan: RamPlan) -> Picture:
    """A panel for each group: addresses across, segments downward, and the ports in use."""
    ports = plan.ports()
    segments = list(ports)
    height = plan.groups * (_ROW_INCHES * max(len(segments), 6) + 0.3) + 1
    with drawing(WIDTH, height) as figure:
        panels = figure.subplots(plan.groups, sharex=True, squeeze=False)[:, 0]
        for area in plan.areas():
            _draw_area(panels[area.group], area, segments)
        for group, axes in enumerate(panels):
            axes.set_title(f"group {group}", fontsize=_SMALL + 1, pad=3)
            axes.set(xlim=(0, RAM_DEPTH), ylim=(len(segments), 0))
            axes.set_xticks(range(0, RAM_DEPTH + 1, RAM_DEPTH // 8))
            axes.patch.set(hatch="////", edgecolor=FAINT)
            axes.spines[:].set(visible=True, color=GREY)
            used = [str(ports[segment][group]) for segment in segments]
            _label_rows(axes, segments, used, f"ports in use, of {RAM_PORTS}")
        panels[-1].set_xlabel("address (shaded: takes a port; white: only kept; hatched: free)")
        figure.supxlabel(_MAP_KEY, fontsize=_SMALL)
        figure.suptitle(f"{plan.name} in {plan.rams} block RAMs", parse_math=False)
    return Picture(figure)


def timeline(model: CycleModel) -> Picture:
    """When each module is busy, in a run that passes every check."""
    with drawing(WIDTH, 2.5) as figure:
        axes = figure.subplots()
        for row, module in enumerate(MODULES):
            boxes = [a for a in model.timing.activities if a.module == module]
            _draw_boxes(axes, row, boxes, model.minimum)
        _mark_segments(axes, model)
        axes.set(xlim=(0, model.minimum), ylim=(len(MODULES), 0), xlabel="cycle (modelled)")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        shares = [f"{share:.0%}" for share in model.utilisation.values()]
        _label_rows(axes, list(MODULES), shares, "busy")
        figure.supxlabel(_TIMELINE_KEY, fontsize=_SMALL)
        figure.suptitle(f"{model.name}: {model.minimum:,} cycles", parse_math=False)
    return Picture(figure)


def _draw_area(axes: Axes, area: Area, segments: list[str]) -> None:
    span = [(area.start, area.addresses)]
    first, last = segments.index(area.alive[0]), segments.index(area.alive[-1])
    axes.broken_barh(span, (first, last + 1 - first), facecolor="white")
    delay = area.buffer.id in DELAY_LINES
    for segment in area.used:
        axes.broken_barh(span, (segments.index(segment), 1), facecolor=FILLS[1 if delay else 3])
    axes.broken_barh(span, (first, last + 1 - first), facecolor="none", edgecolor=INK)
    label = area.buffer.label
    if delay:
        label = "delay " + "/".join(area.buffer.id.split("_")[1:])
    axes.text(
        area.start + area.addresses / 2,
        (first + last + 1) / 2,
        label,
        ha="center",
        va="center",
        rotation=90 if delay and area.addresses < _NARROW else 0,
        fontsize=_SMALL - 0.5 if area.addresses < _NARROW else _SMALL + 2,
    )


def _draw_boxes(axes: Axes, row: int, activities: list[Activity], total: int) -> None:
    spans = [(activity.start, activity.end - activity.start) for activity in activities]
    # Snapping to pixels would hide some short jobs, and an outline would lengthen them.
    axes.broken_barh(spans, (row + 0.2, 0.6), facecolor=COLOURS[0], linewidth=0, snap=False)
    ends = [start + cycles for start, cycles in spans if cycles > total / 100]
    axes.vlines(ends, row + 0.2, row + 0.8, color="white", linewidth=0.5, snap=False)


def _mark_segments(axes: Axes, model: CycleModel) -> None:
    """Name each segment above its middle, or further right if the name before is in the way."""
    free = -1.0
    for segment in model.timing.segments:
        axes.axvline(segment.end, color=GREY, linewidth=0.5, linestyle=":")
        middle = (segment.start + segment.end) / 2 / model.minimum
        half = _LABEL_SHARE * (len(segment.name) + 1) / 2
        at = max(middle, free + half)
        free = at + half
        above: dict[str, Any] = {"transform": axes.transAxes, "clip_on": False}
        axes.plot([middle, at], [1, 1.06], color=GREY, linewidth=0.5, **above)
        axes.text(at, 1.07, segment.name, ha="center", va="bottom", fontsize=_SMALL, **above)


def _label_rows(axes: Axes, left: list[str], right: list[str], right_title: str) -> None:
    middles = [row + 0.5 for row in range(len(left))]
    axes.set_yticks(middles, left, fontsize=_SMALL)
    axes.tick_params(axis="y", length=0)
    other = axes.secondary_yaxis("right")
    other.set_yticks(middles, right, fontsize=_SMALL)
    other.tick_params(length=0)
    other.set_ylabel(right_title, fontsize=_SMALL)
