"""Markers on a chart, of which none lies on another."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from allocator.style import GREY, INK

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

_Place = tuple[float, float]

_APART = 7.5
"""Points between the centres of two markers."""
_LEADERS = (11.0, 17.0, 24.0, 32.0)
_DIRECTIONS = (90, 135, 45, 180, 0, 225, 315, 270)


def spread(axes: "Axes", markers: Sequence["Line2D"]) -> bool:
    """Move each marker that touches another aside, with a leader to a dot at its true place.

    Call it once the axes have their final size and limits. Returns whether any was moved.
    """
    from matplotlib.transforms import offset_copy

    figure: Any = axes.figure
    to_points = 72 / figure.dpi
    values: list[_Place] = [tuple(np.asarray(marker.get_xydata())[0]) for marker in markers]
    places: list[_Place] = [tuple(axes.transData.transform(v) * to_points) for v in values]
    left, bottom, right, top = axes.bbox.extents * to_points
    taken, moved = list(places), False
    for number, (marker, place) in enumerate(zip(markers, places, strict=True)):
        others = places[:number] + places[number + 1 :]
        if all(math.dist(place, other) >= _APART for other in others):
            continue
        free = (
            (x, y)
            for x, y in _around(place)
            if min(x - left, right - x, y - bottom, top - y) >= _APART / 2
            and all(math.dist((x, y), other) >= _APART for other in taken)
        )
        taken.append(spot := next(free, place))
        shift = spot[0] - place[0], spot[1] - place[1]
        marker.set_transform(offset_copy(axes.transData, figure, *shift, units="points"))
        leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 3, "shrinkB": 0}
        axes.annotate("", values[number], shift, textcoords="offset points", arrowprops=leader)
        axes.plot(*values[number], ".", color=INK, markersize=2, scalex=False, scaley=False)
        moved = True
    return moved


def _around(place: _Place) -> Iterator[_Place]:
    for length in _LEADERS:
        for angle in map(math.radians, _DIRECTIONS):
            yield place[0] + length * math.cos(angle), place[1] + length * math.sin(angle)
