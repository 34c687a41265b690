"""The whole diagram. Its origin is the top left corner of the arena."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate

from allocator.diagram.boxes import (
    LABEL_SIZE,
    OUTLINE,
    RENAME,
    SMALL_SIZE,
    Label,
    draw_boxes,
    draw_label,
    fill_of,
    label_inside,
    name_of,
    shorten,
)
from allocator.diagram.callouts import draw_callouts, hemmed_in
from allocator.diagram.canvas import Canvas, Layer, Pen, Rect, text_width
from allocator.diagram.program import draw_program, program_width
from allocator.diagram.scales import (
    MAX_LABELS,
    Box,
    Region,
    Scale,
    boxes_of,
    regions_of,
    spaced,
    time_scale,
)
from allocator.diagram.strip import draw_strip, make_strip
from allocator.layout import step_at
from allocator.placement import peak
from allocator.problem import Placement, Problem
from allocator.sizes import format_size
from allocator.style import ACCENT, GREY, Picture

_WIDTH_WITH_PROGRAM, _WIDTH_ALONE, _MAX_WIDTH = 270.0, 400.0, 1400.0
_WIDTH_PER_BOX = 16.0
_SHARE_OF_NAMES, _MAX_AREA = 0.07, 5e6
_GAP = 8.0
_STRIP_GAP, _OVERHANG = 20.0, 13.0
_CALLOUT_MARGIN = 90.0
_LABELS_IN_A_CROWD = 150
_STRIPE = Pen(Layer.STRIPES, fill="#f4f4f4")
_AXIS = Pen(Layer.LINES, line=GREY)
_FRAME = Pen(Layer.FRAME, line="#bbbbbb", width=0.4)
_PEAK = Pen(Layer.PEAK, fill="#fbe3d8")
_PEAK_EDGE = Pen(Layer.GUIDES, line=ACCENT, width=0.4)


def draw(problem: Problem, placement: Placement, title: str) -> Picture:
    """The diagram of a placement."""
    canvas = Canvas()
    regions = regions_of(problem, placement)
    boxes = boxes_of(problem, placement, regions)
    down, to_scale = time_scale(boxes, problem.steps)
    width = _arena_width(problem, boxes)
    zoom = 1 if problem.steps else _zoom(boxes, width * max(down.values()))
    down = {moment: zoom * y for moment, y in down.items()}
    arena = Rect(0, 0, zoom * width, max(down.values()))
    unit = arena.width / (regions[-1].stop if regions else 1)
    rects = {box: box.rect(lambda address: unit * address, down) for box in boxes}

    for region in regions:
        _draw_memory_axis(canvas, region, unit, arena.height)
    left = _draw_time(canvas, problem, down, to_scale)
    right, notes = _draw_variables(canvas, rects, regions, arena)
    for step in problem.steps[1::2]:
        canvas.rect(Rect(left, down[step.lower], right, down[step.upper]), _STRIPE)
    if boxes:
        _draw_peak(canvas, problem, down, left, right)
    _draw_title(
        canvas, title, placement, left, -34 if problem.memories or not problem.steps else -26
    )
    _draw_legend(canvas, problem, notes, left, arena.bottom + 24)
    return canvas.picture()


def _arena_width(problem: Problem, boxes: Sequence[Box]) -> float:
    changes = sorted([(box.lower, 1) for box in boxes] + [(box.upper, -1) for box in boxes])
    most_alive = max(accumulate(change for _, change in changes), default=0)
    least = _WIDTH_WITH_PROGRAM if problem.steps else _WIDTH_ALONE
    # A few dozen variables must fit a page. With hundreds, the reader will zoom.
    crowding = min(len(boxes) / 200, 1.5) if len(boxes) > 100 else 0
    return min(max(least * max(crowding, 1), _WIDTH_PER_BOX * crowding * most_alive), _MAX_WIDTH)


def _zoom(boxes: Sequence[Box], area: float) -> float:
    """How much larger the page must be, if names are many or long, for them to leave it clear."""
    if len(boxes) > MAX_LABELS:
        return 1
    names = sum(math.prod(Label(name_of(box.buffer), SMALL_SIZE).extent) for box in boxes)
    return math.sqrt(max(min(names / _SHARE_OF_NAMES, _MAX_AREA) / area, 1))


def _draw_variables(
    canvas: Canvas, rects: Mapping[Box, Rect], regions: Sequence[Region], arena: Rect
) -> tuple[float, list[str]]:
    """Label each box inside if it can, and otherwise by a leader or in the magnified strip.

    Returns the right edge of it all, and notes for the legend.
    """
    draw_boxes(canvas, rects)
    labels = {box: label for box, rect in rects.items() if (label := label_inside(box, rect))}
    if len(rects) > MAX_LABELS:
        largest = sorted(labels, key=lambda box: box.start - box.stop)[:_LABELS_IN_A_CROWD]
        for box in largest:
            draw_label(canvas, box, rects[box], labels[box])
        return arena.right, [_unnamed(len(rects) - len(largest))]

    rooms = [draw_label(canvas, box, rects[box], label) for box, label in labels.items()]
    rest = {box: rect for box, rect in rects.items() if box not in labels}
    strip = make_strip(rects, hemmed_in(rest, arena, rects.values()))
    right, notes = arena.right, []
    if strip:
        left = arena.right + _STRIP_GAP
        for box in draw_strip(canvas, strip, left, rects, regions, arena.height):
            rest.pop(box, None)
        right = left + strip.width
        grey = "; grey is part of a larger variable" if strip.cuts(rects) else ""
        notes.append(f"On the right, the bracketed bytes are magnified{grey}.")
    area = arena if strip else arena._replace(right=arena.right + _CALLOUT_MARGIN)
    callouts = draw_callouts(canvas, area, rest, rects.values(), rooms)
    if len(callouts) < len(rest):
        notes.append(_unnamed(len(rest) - len(callouts)))
    return max([right, *(room.right for room in callouts)]), notes


def _unnamed(count: int) -> str:
    return f"No room for the names of {count:,} of the boxes; lifetimes.csv lists them all."


def _draw_memory_axis(canvas: Canvas, region: Region, unit: float, height: float) -> None:
    size, left, right = region.stop - region.start, unit * region.start, unit * region.stop
    canvas.rect(Rect(left, 0, right, height), _FRAME)
    canvas.path([(left, -2), (right, -2), (right, -5.5)], _AXIS)
    total = format_size(size)
    width = text_width(total, SMALL_SIZE, bold=True)
    end = right + min(width / 2, _OVERHANG)
    canvas.text(end, -10, total, SMALL_SIZE, align="right", bold=True)
    if region.name:
        canvas.text((left + right) / 2, -20, shorten(region.name, 24), LABEL_SIZE)
    step = 1 << int(32 / unit).bit_length()
    for offset in range(0, size, step):
        x, text = left + unit * offset, _round_size(offset, step)
        canvas.path([(x, -2), (x, -4.5)], _AXIS)
        if x + text_width(text, SMALL_SIZE) / 2 + 3 < end - width:
            canvas.text(x, -10, text, SMALL_SIZE, colour=GREY)


def _round_size(size: int, step: int) -> str:
    for shift, name in ((30, "GiB"), (20, "MiB"), (10, "KiB")):
        if size and step >> shift:
            return f"{size >> shift} {name}"
    return f"{size:,}"


def _draw_time(canvas: Canvas, problem: Problem, down: Scale, to_scale: bool) -> float:
    """Draw the program, or else an axis of moments, and return its left edge."""
    if problem.steps:
        left = -program_width(problem) - _GAP
        draw_program(canvas, problem, left, down)
        return left
    height = max(down.values())
    ticks = spaced(down, max(9, height / 80))
    canvas.path([(-2, 0), (-2, height)], _AXIS)
    for moment, y in ticks.items():
        canvas.path([(-2, y), (-4.5, y)], _AXIS)
        canvas.text(-6, y, f"{moment:,}", SMALL_SIZE, align="right", colour=GREY)
    left = -12 - max(text_width(f"{moment:,}", SMALL_SIZE) for moment in ticks)
    name = "moment" if to_scale else "moment (not to scale)"
    canvas.text(left, 0, name, SMALL_SIZE, align="right", colour=GREY, upright=True)
    return left - 4


def _draw_peak(canvas: Canvas, problem: Problem, down: Scale, left: float, right: float) -> None:
    moment, load, _ = peak(problem)
    edges = list(down)
    top, bottom = down[moment], down[edges[bisect_right(edges, moment)]]
    if (number := step_at(problem, moment)) is None:
        left = 0
    else:
        top, bottom = down[problem.steps[number].lower], down[problem.steps[number].upper]
    canvas.rect(Rect(left, top, right, bottom), _PEAK)
    for y in (top, bottom):
        canvas.path([(left, y), (right, y)], _PEAK_EDGE)
    x, y = right + 2, (top + bottom) / 2
    canvas.path([(x, y), (x + 5, y - 3), (x + 5, y + 3), (x, y)], Pen(Layer.LINES, fill=ACCENT))
    canvas.text(x + 7, y, "peak", LABEL_SIZE, align="left", colour=ACCENT, bold=True)
    canvas.text(x + 7, y + 8, format_size(load), SMALL_SIZE, align="left", colour=ACCENT)


def _draw_title(canvas: Canvas, title: str, placement: Placement, left: float, y: float) -> None:
    bound = format_size(placement.lower_bound_bytes)
    verdict = "optimal" if placement.optimal else f"lower bound {bound}"
    name = shorten(title, 60)
    canvas.text(left, y, name, 9, align="left", bold=True)
    x = left + text_width(name, 9, bold=True) + _GAP
    facts = f"arena {format_size(placement.arena_bytes)}, {verdict}"
    canvas.text(x, y + 0.66, facts, LABEL_SIZE, align="left")


def _draw_legend(canvas: Canvas, problem: Problem, notes: list[str], x: float, y: float) -> None:
    for number, note in enumerate(notes):
        canvas.text(x, y + 9 * number, note, SMALL_SIZE, align="left", colour=GREY)
    y += 10 * len(notes)
    if any(buffer.secret for buffer in problem.buffers):
        for secret, text in ((True, "secret"), (False, "public")):
            canvas.rect(Rect(x, y - 3, x + 12, y + 3), OUTLINE._replace(fill=fill_of(secret)))
            canvas.text(x + 15, y, text, SMALL_SIZE, align="left")
            x += 45
    if any(buffer.renames for buffer in problem.buffers):
        canvas.path([(x, y), (x + 12, y)], RENAME)
        canvas.text(x + 15, y, "renamed: changed in place", SMALL_SIZE, align="left")
