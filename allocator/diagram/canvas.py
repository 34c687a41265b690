"""Shapes and text in points, with y downward, on a page that grows to hold them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum, auto
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.font_manager import get_font
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from allocator.style import INK, Picture, drawing

Point = tuple[float, float]

_POINTS_PER_INCH = 72
_MARGIN, PRINT_MARGIN = 5.0, 1.5
# How far the middle of a line of text lies above its baseline, and its height, in font sizes.
_RISE, LINE_HEIGHT = 0.33, 1.2


class Layer(IntEnum):
    STRIPES = auto()
    PEAK = auto()
    FRAME = auto()
    BOXES = auto()
    GUIDES = auto()
    BACKINGS = auto()
    LINES = auto()
    CALLOUTS = auto()
    TEXT = auto()


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, x: float, y: float, width: float, height: float) -> "Rect":
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> Point:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def corners(self) -> tuple[Point, ...]:
        left, top, right, bottom = self
        return (left, top), (right, top), (right, bottom), (left, bottom), (left, top)

    def overlaps(self, other: "Rect") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


class Pen(NamedTuple):
    """How a shape is drawn."""

    layer: Layer
    fill: str = "none"
    line: str = "none"
    width: float = 0.5
    dotted: bool = False


class Words(NamedTuple):
    """One line of text, anchored on its baseline."""

    x: float
    y: float
    text: str
    size: float
    align: str
    colour: str
    bold: bool
    upright: bool


class Canvas:
    """Shapes of one pen become one path: that is what keeps 20,000 boxes quick."""

    def __init__(self) -> None:
        self.paths: dict[Pen, list[Sequence[Point]]] = defaultdict(list)
        self.texts: list[Words] = []
        self.sides: tuple[float, float] | None = None
        """The left and right edges of a page that does not grow sideways."""
        self._extents: list[Point] = []

    def path(self, points: Sequence[Point], pen: Pen) -> None:
        self.paths[pen].append(points)

    def rect(self, rect: Rect, pen: Pen) -> None:
        self.paths[pen].append(rect.corners)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: float,
        *,
        align: str = "center",
        colour: str = INK,
        bold: bool = False,
        upright: bool = False,
    ) -> None:
        """One line, centred on `y`; or if `upright`, centred on `x` and read from below."""
        length = text_width(text, size, bold)
        before = length * {"left": 0.0, "center": 0.5, "right": 1.0}[align]
        if upright:
            self._extents += [(x - size, y + before), (x + size, y + before - length)]
        else:
            self._extents += [(x - before, y - size / 2), (x - before + length, y + size / 2)]
        x, y = x + _RISE * size * upright, y + _RISE * size * (not upright)
        self.texts.append(Words(x, y, text, size, align, colour, bold, upright))

    def contents(self) -> Rect:
        """The smallest rectangle that holds all that is drawn."""
        corners = [point for paths in self.paths.values() for path in paths for point in path]
        points = np.array([*self._extents, *corners])
        return Rect(*points.min(axis=0).tolist(), *points.max(axis=0).tolist())

    def page(self) -> Rect:
        left, top, right, bottom = self.contents()
        margin = PRINT_MARGIN if self.sides else _MARGIN
        left, right = self.sides or (left - margin, right + margin)
        return Rect(left, top - margin, right, bottom + margin)

    def picture(self) -> Picture:
        page, inch = self.page(), _POINTS_PER_INCH
        with drawing(page.width / inch, page.height / inch, layout=None) as figure:
            to_inches = Affine2D().translate(-page.left, -page.bottom).scale(1 / inch, -1 / inch)
            transform = to_inches + figure.dpi_scale_trans
            for pen, paths in self.paths.items():
                figure.add_artist(PathPatch(_outline(paths), transform=transform, **_style(pen)))
            for words in self.texts:
                figure.add_artist(Text(**_text(words), transform=transform, zorder=Layer.TEXT))
        return Picture(figure)


def text_width(text: str, size: float, bold: bool = False) -> float:
    return size * sum(_advance(character, bold) for character in text)


def wrap(text: str, size: float, width: float, bold: bool = False) -> list[str]:
    """Lines of at most `width`. They end between words, unless one word is too long."""
    lines = [""]
    for word in text.split(" "):
        joined = f"{lines[-1]} {word}" if lines[-1] else word
        if text_width(joined, size, bold) <= width:
            lines[-1] = joined
            continue
        lines += [""] * bool(lines[-1])
        for character in word:
            if lines[-1] and text_width(lines[-1] + character, size, bold) > width:
                lines.append("")
            lines[-1] += character
    return lines


@cache
def _advance(character: str, bold: bool) -> float:
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    font = get_font(str(Path(matplotlib.get_data_path(), "fonts", "ttf", name)))
    if not font.get_char_index(ord(character)):
        return 1.15
    size = 100
    font.set_size(size, _POINTS_PER_INCH)
    return font.load_char(ord(character)).linearHoriAdvance / 2**16 / size


def _outline(paths: Iterable[Sequence[Point]]) -> Outline:
    vertices: list[Point] = []
    codes: list[int] = []
    move, line, close = map(int, (Outline.MOVETO, Outline.LINETO, Outline.CLOSEPOLY))
    for path in paths:
        vertices += path
        codes += [move, *[line] * (len(path) - 2), close if path[0] == path[-1] else line]
    outline = Outline(np.array(vertices), np.array(codes))
    outline.should_simplify = False
    return outline


def _style(pen: Pen) -> dict[str, Any]:
    return {
        "facecolor": pen.fill,
        "edgecolor": pen.line,
        "linewidth": pen.width,
        "linestyle": (0, (1, 1.6)) if pen.dotted else "solid",
        "zorder": pen.layer,
        "snap": False,
        "clip_on": False,
    }


def _text(words: Words) -> dict[str, Any]:
    return {
        "x": words.x,
        "y": words.y,
        "text": words.text,
        "fontsize": words.size,
        "color": words.colour,
        "fontweight": "bold" if words.bold else "normal",
        "ha": words.align,
        "rotation": 90 * words.upright,
        "rotation_mode": "anchor",
        "parse_math": False,
    }
