"""Boxes, their outlines, and the labels that fit inside them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from allocator.diagram.canvas import LINE_HEIGHT, Canvas, Layer, Pen, Rect, text_width
from allocator.diagram.scales import MAX_LABELS, Box
from allocator.problem import Buffer
from allocator.sizes import format_size
from allocator.style import INK
from allocator.text import printable

LABEL_SIZE, SMALL_SIZE = 7.0, 6.0
PADDING = 1.2
OUTLINE = Pen(Layer.LINES, line=INK)
RENAME = Pen(Layer.LINES, line=INK, width=0.8, dotted=True)
DETAIL_COLOUR = "#333333"

# In greyscale these are a middle grey and nearly white.
_SECRET_FILL, _PUBLIC_FILL = "#e9b352", "#e4f0f9"
_DIVIDER = Pen(Layer.GUIDES, line="#00000030", width=0.4)
_LARGE_SIZE = 9.0
_NARROWEST_ELEMENT = 3.0
_LONGEST_NAME = 48


class Label(NamedTuple):
    """A name, and perhaps lines of detail below it or one beside it."""

    name: str
    size: float
    below: tuple[str, ...] = ()
    beside: str = ""
    upright: bool = False

    @property
    def extent(self) -> tuple[float, float]:
        first = text_width(self.name, self.size) + text_width(self.beside, SMALL_SIZE)
        length = max([first, *(text_width(line, SMALL_SIZE) for line in self.below)]) + 2 * PADDING
        depth = LINE_HEIGHT * (self.size + SMALL_SIZE * len(self.below))
        return (depth, length) if self.upright else (length, depth)


def fill_of(secret: bool) -> str:
    return _SECRET_FILL if secret else _PUBLIC_FILL


def name_of(buffer: Buffer) -> str:
    return shorten(buffer.label or buffer.id, _LONGEST_NAME)


def shorten(text: str, longest: int) -> str:
    """Names that are alike tend to differ at their ends, so it is the middle that goes."""
    text, half = printable(text), longest // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[1 - half :]}"


def label_inside(box: Box, rect: Rect) -> Label | None:
    """The fullest label that fits."""
    if rect.width >= 4 * PADDING and rect.height >= LINE_HEIGHT * SMALL_SIZE:
        for label in _labels(box.buffer):
            width, height = label.extent
            air = 2 * PADDING * bool(label.below)
            if width + air <= rect.width and height + air <= rect.height:
                return label
    return None


def draw_boxes(canvas: Canvas, rects: Mapping[Box, Rect]) -> None:
    """Boxes with solid outlines, but for a dotted line where one is renamed to the next."""
    if len(rects) > MAX_LABELS:
        pens = [Pen(Layer.BOXES, fill_of(secret), INK, 0.1) for secret in (False, True)]
        for box, rect in rects.items():
            canvas.rect(rect, pens[box.buffer.secret])
        return
    tops, bottoms = _joints(rects)
    for box, rect in rects.items():
        canvas.rect(rect, Pen(Layer.BOXES, fill_of(box.buffer.secret)))
        _draw_dividers(canvas, box, rect)
        if box not in tops and box not in bottoms and not (box.open_top or box.open_bottom):
            canvas.rect(rect, OUTLINE)
            continue
        for x in (rect.left, rect.right):
            canvas.path([(x, rect.top), (x, rect.bottom)], OUTLINE)
        if not box.open_top:
            _draw_edge(canvas, rect, rect.top, tops.get(box, []))
        if not box.open_bottom:
            _draw_edge(canvas, rect, rect.bottom, bottoms.get(box, []))
        for left, right in tops.get(box, []):
            canvas.path([(left, rect.top), (right, rect.top)], RENAME)


def draw_label(canvas: Canvas, box: Box, rect: Rect, label: Label) -> Rect:
    """Draw a label in the middle of its box, and return the room that it takes."""
    x, y = rect.centre
    room = Rect.around(x, y, *label.extent)
    # It hides the guide lines that would run through the text.
    canvas.rect(room, Pen(Layer.BACKINGS, fill_of(box.buffer.secret)))
    if label.beside:
        canvas.text(room.left + PADDING, y, label.name, label.size, align="left")
        right = room.right - PADDING
        canvas.text(
            right, y + 0.33, label.beside.strip(), SMALL_SIZE, align="right", colour=DETAIL_COLOUR
        )
        return room
    y -= LINE_HEIGHT * SMALL_SIZE * len(label.below) / 2
    canvas.text(x, y, label.name, label.size, upright=label.upright)
    for number, line in enumerate(label.below):
        down = LINE_HEIGHT * (label.size / 2 + SMALL_SIZE * (number + 0.5))
        canvas.text(x, y + down, line, SMALL_SIZE, colour=DETAIL_COLOUR)
    return room


def _labels(buffer: Buffer) -> Iterator[Label]:
    name, size = name_of(buffer), format_size(buffer.size)
    if buffer.storage:
        yield Label(name, _LARGE_SIZE, (size, shorten(buffer.storage, _LONGEST_NAME)))
    yield Label(name, _LARGE_SIZE, (size,))
    yield Label(name, LABEL_SIZE, (size,))
    yield Label(name, LABEL_SIZE, beside=f"   {size}")
    for upright in (False, True):
        yield Label(name, LABEL_SIZE, upright=upright)
        yield Label(name, SMALL_SIZE, upright=upright)


_Spans = dict[Box, list[tuple[float, float]]]


def _joints(rects: Mapping[Box, Rect]) -> tuple[_Spans, _Spans]:
    """The parts of top edges, and of bottom edges, along which a rename takes place."""
    ends = {(box.buffer.id, box.upper): box for box in rects}
    tops: _Spans = {}
    bottoms: _Spans = {}
    for box, rect in rects.items():
        renames = box.buffer.renames
        if renames and (source := ends.get((renames.source, box.lower))):
            left, right = max(rect.left, rects[source].left), min(rect.right, rects[source].right)
            if left < right:
                tops[box] = [(left, right)]
                bottoms.setdefault(source, []).append((left, right))
    return tops, bottoms


def _draw_edge(canvas: Canvas, rect: Rect, y: float, joints: list[tuple[float, float]]) -> None:
    x = rect.left
    for left, right in [*sorted(joints), (rect.right, rect.right)]:
        if x < left:
            canvas.path([(x, y), (left, y)], OUTLINE)
        x = right


def _draw_dividers(canvas: Canvas, box: Box, rect: Rect) -> None:
    count = box.buffer.count
    if box.stop - box.start == box.buffer.size and rect.width >= _NARROWEST_ELEMENT * count:
        for number in range(1, count):
            x = rect.left + rect.width * number / count
            canvas.path([(x, rect.top), (x, rect.bottom)], _DIVIDER)
