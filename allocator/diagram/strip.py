"""The magnified strip: the bytes of the small variables again, widened until their names fit."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from allocator.diagram.boxes import (
    LABEL_SIZE,
    SMALL_SIZE,
    Label,
    draw_boxes,
    draw_label,
    label_inside,
    name_of,
)
from allocator.diagram.canvas import Canvas, Layer, Pen, Rect
from allocator.diagram.scales import Box, Region, Scale, spaced, stretch
from allocator.style import GREY

_SMALL = (16.0, 7.5, 2.5)
"""Widths below which a box may count as small. The first that gives a narrow strip is used."""
_BREAK, _LEAST_GAP, _KEY_ROOM = 6.0, 1.0, 11.0
_KEYS = "①②③④⑤⑥⑦⑧⑨⑩"
_ROUND_OFF = 0.1
_HATCH = Pen(Layer.FRAME, line="#999999", width=0.3)
_HATCH_PITCH = 3.0
_MARK = Pen(Layer.LINES, line=GREY)


@dataclass(frozen=True)
class Strip:
    boxes: list[Box]
    """Those that lie wholly inside a window."""
    windows: list[tuple[int, int]]
    across: Scale

    @property
    def width(self) -> float:
        return max(self.across.values())

    def widened(self, width: float) -> "Strip":
        scaled = {edge: x * width / self.width for edge, x in self.across.items()}
        return Strip(self.boxes, self.windows, scaled)

    def cuts(self, boxes: Iterable[Box]) -> bool:
        """Whether one of `boxes` lies partly inside a window."""
        others = set(boxes) - set(self.boxes)
        return any(box.start < b and a < box.stop for box in others for a, b in self.windows)


def make_strip(rects: Mapping[Box, Rect], unlabelled: Sequence[Box], widest: float) -> Strip | None:
    """A strip for the narrowest of the boxes without a label, unless it would be too wide."""
    for limit in _SMALL:
        small = [box for box in unlabelled if rects[box].width < limit]
        if not small:
            break
        windows = _windows(small)
        inside = [box for box in rects if any(a <= box.start < box.stop <= b for a, b in windows)]
        edges = sorted({edge for box in inside for edge in (box.start, box.stop)})
        stops = {stop for _, stop in windows}
        gaps = [_BREAK if edge in stops else _LEAST_GAP for edge in edges[:-1]]
        needs = [(box.start, box.stop, _room(box, rects[box].height)) for box in inside]
        strip = Strip(inside, windows, stretch(edges, gaps, needs))
        if strip.width <= widest:
            return strip
    return None


def draw_strip(
    canvas: Canvas,
    strip: Strip,
    left: float,
    rects: Mapping[Box, Rect],
    regions: Sequence[Region],
    height: float,
) -> list[Box]:
    """Draw the strip beside the boxes at `rects`, and return those that it labels."""
    across = {edge: left + x for edge, x in strip.across.items()}
    magnified = {
        box: rects[box]._replace(left=across[box.start], right=across[box.stop])
        for box in strip.boxes
    }
    draw_boxes(canvas, magnified)
    labelled = []
    for box, rect in magnified.items():
        if label := label_inside(box, rect):
            draw_label(canvas, box, rect, label)
            labelled.append(box)
    _draw_others(canvas, strip, across, {b: r for b, r in rects.items() if b not in magnified})
    _draw_offsets(canvas, strip, across, regions)
    _draw_keys(canvas, strip, across, rects, height)
    return labelled


def _windows(boxes: Sequence[Box]) -> list[tuple[int, int]]:
    windows: list[tuple[int, int]] = []
    for start, stop in sorted((box.start, box.stop) for box in boxes):
        if windows and start <= windows[-1][1]:
            windows[-1] = (windows[-1][0], max(stop, windows[-1][1]))
        else:
            windows.append((start, stop))
    return windows


def _room(box: Box, height: float) -> float:
    """The width that a name needs. It stands upright only where that saves much."""
    name = name_of(box.buffer)
    length, depth = Label(name, LABEL_SIZE).extent
    shorter = Label(name, SMALL_SIZE).extent[0]
    if length <= 2.2 * depth:
        return max(length, depth) + 2
    return depth + 2 if shorter <= height else shorter + _ROUND_OFF


def _draw_others(canvas: Canvas, strip: Strip, across: Scale, others: Mapping[Box, Rect]) -> None:
    """Hatch what larger variables hold of the strip's bytes."""
    edges = list(across)
    for box, rect in others.items():
        for start, stop in strip.windows:
            first = bisect_left(edges, max(start, box.start))
            last = bisect_right(edges, min(stop, box.stop)) - 1
            if first < last:
                left, right = across[edges[first]], across[edges[last]]
                draw_hatch(canvas, rect._replace(left=left, right=right))


def draw_hatch(canvas: Canvas, rect: Rect) -> None:
    """Lines of x + y = constant, so that those of two neighbours join."""
    first = math.floor((rect.left + rect.top) / _HATCH_PITCH) + 1
    for number in range(first, math.ceil((rect.right + rect.bottom) / _HATCH_PITCH)):
        total = number * _HATCH_PITCH
        left, right = max(rect.left, total - rect.bottom), min(rect.right, total - rect.top)
        canvas.path([(left, total - left), (right, total - right)], _HATCH)


def _draw_offsets(canvas: Canvas, strip: Strip, across: Scale, regions: Sequence[Region]) -> None:
    for start, stop in strip.windows:
        canvas.path([(across[start], -2), (across[stop], -2)], _MARK)
    starts = {box.start for box in strip.boxes} | {strip.windows[-1][1]}
    for edge, x in spaced({e: x for e, x in across.items() if e in starts}, 7.5).items():
        base = max(region.start for region in regions if region.start <= edge)
        canvas.path([(x, -2), (x, -4.5)], _MARK)
        canvas.text(x, -6, f"{edge - base:,}", SMALL_SIZE, align="left", colour=GREY, upright=True)


def _draw_keys(
    canvas: Canvas, strip: Strip, across: Scale, rects: Mapping[Box, Rect], height: float
) -> None:
    """Brackets with the same key under bytes to scale, and under the same bytes magnified."""
    true = {box.start: rects[box].left for box in strip.boxes}
    true |= {box.stop: rects[box].right for box in strip.boxes}
    groups = [list(strip.windows[0])]
    for (_, before), (start, stop) in pairwise(strip.windows):
        if true[start] - true[before] < _KEY_ROOM or len(groups) == len(_KEYS):
            groups[-1][1] = stop
        else:
            groups.append([start, stop])
    top, bottom = height + 2, height + 5
    for key, (start, stop) in zip(_KEYS, groups, strict=False):
        for scale in (true, across):
            left, right = scale[start], scale[stop]
            canvas.path([(left, top), (left, bottom), (right, bottom), (right, top)], _MARK)
            canvas.text((left + right) / 2, bottom + 5, key, LABEL_SIZE, colour=GREY)
