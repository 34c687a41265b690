"""The boxes of a page, each named inside if it can be, or else by a leader or in the strip."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from allocator.diagram.boxes import draw_boxes, draw_label, label_inside
from allocator.diagram.callouts import draw_callouts, hemmed_in
from allocator.diagram.canvas import Canvas, Rect
from allocator.diagram.legend import Entry, strip_marks
from allocator.diagram.scales import MAX_LABELS, Box, Region, Scale
from allocator.diagram.strip import draw_strip, make_strip

_WIDEST_STRIP, _STRIP_GAP, _CALLOUT_MARGIN = 260.0, 20.0, 90.0
_PRINT_STRIP_GAP = 9.0
_SHARES_BESIDE = (0.0, 0.12, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
"""Of a printed page's room, what may be tried for the strip, or for names beside the arena."""
_UNCLEAR_PER_ROOM, _UNCLEAR_PER_UNNAMED = 8, 100
"""How many unclear names are as bad as losing all of a page's arena, or as a missing name."""
_FEW_TRIALS_FROM = 150
_LABELS_IN_A_CROWD = 150


@dataclass
class Drawn:
    """A canvas with the boxes on it. The arena's top left corner is its origin."""

    canvas: Canvas
    arena: Rect
    right: float
    unnamed: int = 0
    unclear: int = 0
    """The boxes whose leaders start among others, or whose names cover others."""
    notes: list[Entry] = field(default_factory=list)


def unnamed_note(count: int) -> Entry:
    return Entry("", f"No room for the names of {count:,} of the boxes; lifetimes.csv lists them.")


def draw_freely(
    boxes: Sequence[Box], regions: Sequence[Region], down: Scale, width: float
) -> Drawn:
    """An arena of that width, and beside it as much as the names need."""
    return _draw(boxes, regions, down, width, None)


def draw_within(
    pages: Sequence[tuple[Sequence[Box], Scale]], regions: Sequence[Region], room: float
) -> list[Drawn]:
    """Each page's boxes, all to one scale: a wide arena that leaves room to name them plainly."""
    most = max(len(boxes) for boxes, _ in pages)
    shares = _SHARES_BESIDE[:: 4 if most > _FEW_TRIALS_FROM else 1]
    best, least = [], math.inf
    for share in shares[:1] if most > MAX_LABELS else shares:
        cost = _UNCLEAR_PER_ROOM * share * len(pages)
        if cost >= least:
            break
        width = (1 - share) * room
        trial = [_draw(boxes, regions, down, width, room - width) for boxes, down in pages]
        cost += sum(_UNCLEAR_PER_UNNAMED * drawn.unnamed + drawn.unclear for drawn in trial)
        if cost < least:
            best, least = trial, cost
    return best


def _draw(
    boxes: Sequence[Box], regions: Sequence[Region], down: Scale, width: float, beside: float | None
) -> Drawn:
    arena, unit = (
        Rect(0, 0, width, max(down.values())),
        width / (regions[-1].stop if regions else 1),
    )
    rects = {box: box.rect(lambda address: unit * address, down) for box in boxes}
    canvas = Canvas()
    drawn = Drawn(canvas, arena, arena.right)
    draw_boxes(canvas, rects)
    labels = {box: label for box, rect in rects.items() if (label := label_inside(box, rect))}
    rest = {box: rect for box, rect in rects.items() if box not in labels}
    if len(rects) > MAX_LABELS:
        largest = sorted(labels, key=lambda box: box.start - box.stop)[:_LABELS_IN_A_CROWD]
        for box in largest:
            draw_label(canvas, box, rects[box], labels[box])
        drawn.unnamed = len(rects) - len(largest)
        return drawn

    rooms = [draw_label(canvas, box, rects[box], label) for box, label in labels.items()]
    area = arena._replace(right=arena.right + (_CALLOUT_MARGIN if beside is None else beside))
    gap = _STRIP_GAP if beside is None else _PRINT_STRIP_GAP
    widest = _WIDEST_STRIP if beside is None else beside - gap
    hemmed = hemmed_in(rest, arena, rects.values())
    if strip := make_strip(rects, hemmed, widest):
        strip = strip if beside is None else strip.widened(widest)
        for box in draw_strip(canvas, strip, arena.right + gap, rects, regions, arena.height):
            rest.pop(box, None)
        area, drawn.right = arena, arena.right + gap + strip.width
        drawn.notes = strip_marks(hatched=strip.cuts(rects))
    callouts = draw_callouts(canvas, area, rest, rects.values(), rooms)
    drawn.right = max([drawn.right, *(room.right for room in callouts)])
    drawn.unnamed = len(rest) - len(callouts)
    if beside is not None:
        drawn.unclear = len(hemmed_in(rest, area, rects.values()))
    return drawn
