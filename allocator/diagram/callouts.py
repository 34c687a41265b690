"""Labels with leaders, for boxes that cannot hold their own."""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allocator.diagram.boxes import SMALL_SIZE, Label, name_of
from allocator.diagram.canvas import Canvas, Layer, Pen, Rect
from allocator.diagram.scales import Box
from allocator.style import INK

_CELL = 1.5
_REACHES = (30.0, 150.0)
_SHORTEST_LEADER, _INSET = 2.0, 2.5
_SLIVER = 4.0
# To lie on another box is as bad as a leader that is this much longer.
_COVERING_COST = 20.0
# And so is a leader that runs through another name.
_CROSSING_COST = 40.0
_SAMPLES = 12
_LEADER = Pen(Layer.LINES, line=INK, width=0.35)
_DOT = Pen(Layer.LINES, fill=INK)
_BACKING = Pen(Layer.CALLOUTS, fill="#ffffff")


def draw_callouts(
    canvas: Canvas,
    area: Rect,
    wanted: Mapping[Box, Rect],
    boxes: Iterable[Rect],
    labels: Collection[Rect],
) -> list[Rect]:
    """Label each of `wanted` nearby in `area`, off `labels`, and if possible off `boxes`.

    Returns the room that the new labels take. There is none for a box with no free spot in reach.
    """
    if not wanted:
        return []
    covered, taken = _Grid(area, boxes), _Grid(area, [*labels, *wanted.values()])
    written, rooms = _Grid(area, labels), []
    for box, rect in wanted.items():
        label = Label(name_of(box.buffer), SMALL_SIZE)
        spots = (_best_spot(rect, label, reach, covered, taken, written) for reach in _REACHES)
        if room := next(filter(None, spots), None):
            taken.mark(room)
            written.mark(room)
            rooms.append(room)
            canvas.rect(room, _BACKING)
            canvas.text(*room.centre, label.name, label.size)
            _draw_leader(canvas, rect, room, taken)
    return rooms


def hemmed_in(wanted: Mapping[Box, Rect], area: Rect, boxes: Collection[Rect]) -> list[Box]:
    """Those of `wanted` that a leader cannot point at plainly, from empty space beside them."""
    slivers = [rect for rect in wanted.values() if rect.width < _SLIVER]

    def among_slivers(rect: Rect) -> bool:
        near = rect._replace(left=rect.left - _SLIVER, right=rect.right + _SLIVER)
        return rect.width < _SLIVER and sum(map(near.overlaps, slivers)) > 1

    return [
        box
        for box, rect in wanted.items()
        if among_slivers(rect) or not _has_room_beside(rect, name_of(box.buffer), area, boxes)
    ]


def _has_room_beside(rect: Rect, name: str, area: Rect, boxes: Collection[Rect]) -> bool:
    width, height = Label(name, SMALL_SIZE).extent
    width += _SHORTEST_LEADER + 2 * _CELL
    beside = (
        Rect.around(x, rect.centre[1], width - 0.1, height)
        for x in (rect.left - width / 2, rect.right + width / 2)
    )
    return any(
        area.left <= room.left and room.right <= area.right and not any(map(room.overlaps, boxes))
        for room in beside
    )


class _Grid:
    """Which cells of an area are marked."""

    def __init__(self, area: Rect, rects: Iterable[Rect]) -> None:
        self.area = area
        self.cells = np.zeros((int(area.height / _CELL), int(area.width / _CELL)), dtype=bool)
        for rect in rects:
            self.mark(rect)

    def mark(self, rect: Rect) -> None:
        self.cells[self.window(rect)] = True

    def window(self, rect: Rect) -> tuple[slice, slice]:
        def cells(low: float, high: float) -> slice:
            return slice(max(int(low / _CELL), 0), max(math.ceil(high / _CELL), 0))

        left, top = self.area.left, self.area.top
        return cells(rect.top - top, rect.bottom - top), cells(rect.left - left, rect.right - left)

    def counts(self, window: tuple[slice, slice], rows: int, columns: int) -> NDArray[np.int_]:
        """The marked cells under a block of that shape, for each place of its top left corner."""
        sums = np.pad(self.cells[window].cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
        bands: NDArray[np.int_] = sums[rows:] - sums[:-rows]
        return bands[:, columns:] - bands[:, :-columns]

    def marked(self, xs: NDArray[np.float64], ys: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Whether the cell of each point is marked."""
        rows = np.clip((ys - self.area.top) / _CELL, 0, self.cells.shape[0] - 1)
        columns = np.clip((xs - self.area.left) / _CELL, 0, self.cells.shape[1] - 1)
        return np.asarray(self.cells[rows.astype(int), columns.astype(int)])


def _best_spot(
    rect: Rect, label: Label, reach: float, covered: _Grid, taken: _Grid, written: _Grid
) -> Rect | None:
    width, height = label.extent
    rows, columns = math.ceil(height / _CELL), math.ceil(width / _CELL)
    x, y = rect.centre
    window = taken.window(Rect.around(x, y, rect.width + 2 * (reach + width), 2 * (reach + height)))
    free = taken.counts(window, rows, columns) == 0
    xs = taken.area.left + _CELL * (window[1].start + np.arange(free.shape[1]) + columns / 2)
    ys = taken.area.top + _CELL * (window[0].start + np.arange(free.shape[0]) + rows / 2)[:, None]
    distance = np.hypot(
        np.maximum(abs(xs - x) - (width + rect.width) / 2, 0),
        np.maximum(abs(ys - y) - (height + rect.height) / 2, 0),
    )
    free &= distance >= _SHORTEST_LEADER
    if not free.any():
        return None
    covering = covered.counts(window, rows, columns) / (rows * columns)
    cost = distance + _COVERING_COST * np.sqrt(covering) + 0.1 * abs(ys - y) + 0.01 * abs(xs - x)
    from_x, from_y = _nearest(rect, xs, ys, _INSET)
    to_x = np.clip(from_x, xs - width / 2, xs + width / 2)
    to_y = np.clip(from_y, ys - height / 2, ys + height / 2)
    parts = np.linspace(0, 1, _SAMPLES)[1:-1, None, None]
    crossed = written.marked(from_x + parts * (to_x - from_x), from_y + parts * (to_y - from_y))
    cost += _CROSSING_COST * crossed.any(axis=0)
    row, column = np.unravel_index(np.where(free, cost, np.inf).argmin(), free.shape)
    return Rect.around(float(xs[column]), float(ys[row, 0]), width, height)


def _draw_leader(canvas: Canvas, rect: Rect, room: Rect, taken: _Grid) -> None:
    x, y = _nearest(rect, *room.centre, _INSET)
    end = _nearest(room, x, y, inset=0)
    canvas.path([(x, y), end], _LEADER)
    canvas.rect(Rect.around(x, y, 1.1, 1.1), _DOT)
    for point in np.linspace((x, y), end, int(math.dist((x, y), end) / _CELL) + 2):
        taken.mark(Rect.around(point[0], point[1], 0.1, 0.1))


def _nearest(rect: Rect, x: ArrayLike, y: ArrayLike, inset: float) -> tuple[Any, Any]:
    dx, dy = min(inset, rect.width / 2), min(inset, rect.height / 2)
    return np.clip(x, rect.left + dx, rect.right - dx), np.clip(y, rect.top + dy, rect.bottom - dy)
