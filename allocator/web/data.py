"""A plan as the viewer's script takes it. Buffers and steps refer to each other by number."""

from typing import TYPE_CHECKING, Any

from allocator.diagram.boxes import fill_of
from allocator.diagram.scales import boxes_of, regions_of, stretch
from allocator.layout import address_of, lifetime, memory_of, step_at
from allocator.placement import peak
from allocator.problem import Buffer
from allocator.sizes import format_size
from allocator.text import printable
from allocator.why import Flow

if TYPE_CHECKING:
    from allocator.plan import Plan

_MOST_TRACED = 500
"""Buffers. With more, finding each one's route would take long."""


def plan_data(plan: "Plan", title: str) -> dict[str, Any]:
    problem, placement = plan.problem, plan.placement
    regions = regions_of(problem, placement)
    boxes = boxes_of(problem, placement, regions)
    numbers = {buffer.id: number for number, buffer in enumerate(problem.buffers)}
    # Time is in rows: each step has one at least, and without steps each interval has one.
    spans = [(item.lower, item.upper) for items in (boxes, problem.steps) for item in items]
    edges = sorted({edge for span in spans for edge in span}) or [0, 1]
    rows = [(step.lower, step.upper, 1.0) for step in problem.steps]
    down = stretch(edges, [0.5 if rows else 1] * (len(edges) - 1), rows)
    moment, load, _ = peak(problem)
    peak_step = step_at(problem, moment)
    when = f"moment {moment:,}" if peak_step is None else f"line {peak_step + 1}"
    bound = f"lower bound {format_size(placement.lower_bound_bytes)}"
    flow = Flow(problem) if len(problem.buffers) <= _MOST_TRACED else None
    times, code = plan.profile.times, plan.profile.code

    def listed(ids: tuple[str, ...]) -> list[int]:
        return [numbers[id] for id in ids if id in numbers]

    steps = [
        _brief(
            text=printable(step.text),
            top=down[step.lower],
            bottom=down[step.upper],
            depth=step.depth,
            reads=listed(step.reads),
            writes=listed(step.writes),
            touches=[] if step.reads or step.writes else listed(step.touches),
            retries=step.retries,
            source=printable(step.source),
            time=round(times[number], 1) if times else None,
            code=code[number] if code else "",
        )
        for number, step in enumerate(problem.steps)
    ]
    return {
        "title": printable(title),
        "facts": f"arena {format_size(plan.arena_bytes)}, {'optimal' if plan.optimal else bound}; "
        f"peak {format_size(load)} at {when}",
        "fills": [fill_of(False), fill_of(True)],
        "regions": [[printable(region.name), region.start, region.stop] for region in regions],
        "buffers": [_buffer(plan, buffer, flow) for buffer in problem.buffers],
        "boxes": [
            [numbers[box.buffer.id], down[box.lower], down[box.upper], box.start, box.stop]
            for box in boxes
        ],
        "steps": steps,
        "loops": [[repeat.first, repeat.last, repeat.retry] for repeat in problem.repeats],
        # As text, because a moment may be too large for JavaScript's numbers.
        "moments": [] if steps else [f"{edge:,}" for edge in edges],
        "rows": down[edges[-1]],
        "peak": down.get(moment) if boxes else None,
        "time": plan.profile.time,
        "unit": printable(plan.profile.unit),
        "symbols": [list(map(printable, symbol)) for symbol in problem.symbols],
    }


def _buffer(plan: "Plan", buffer: Buffer, flow: Flow | None) -> dict[str, Any]:
    routes = flow.routes_to_ends(buffer) if flow and flow.traces(buffer) else []
    return _brief(
        id=printable(buffer.id),
        label=printable(buffer.label),
        meaning=printable(buffer.meaning),
        format=printable(buffer.storage),
        size=buffer.size,
        offset=plan.offsets[buffer.id],
        memory=printable(memory_of(buffer, plan.placement)),
        address=address_of(plan.problem, plan.placement, buffer),
        secret=buffer.secret,
        count=buffer.count if buffer.count > 1 else None,
        source=printable(buffer.source),
        alive=lifetime(plan.problem, buffer),
        renames=printable(buffer.renames.source) if buffer.renames else "",
        routes=[[r.heading, [[stop.line, stop.event] for stop in r.stops]] for r in routes],
    )


def _brief(**fields: Any) -> dict[str, Any]:
    """Without what is empty, which would be most of a page with 20,000 buffers."""
    return {
        key: value
        for key, value in fields.items()
        if value is not False and value not in (None, "", [])
    }
