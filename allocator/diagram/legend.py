"""The legend: the marks on a page, and what each of its symbols means."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from allocator.diagram.boxes import OUTLINE, RENAME, SMALL_SIZE, fill_of, name_of, shorten
from allocator.diagram.canvas import Canvas, Layer, Pen, Rect, text_width, wrap
from allocator.diagram.strip import draw_hatch
from allocator.layout import occurs
from allocator.problem import Buffer, Problem
from allocator.style import ACCENT

_PEAK = Pen(Layer.PEAK, fill="#fbe3d8")
_PEAK_EDGE = Pen(Layer.GUIDES, line=ACCENT, width=0.4)

_LEADING, _PARAGRAPH = 7.4, 2.5
_SAMPLE, _SPACE, _BETWEEN = 11.0, 3.0, 8.0
_MOST_VARIABLES, _LONGEST_MEANING = 60, 200

Sample = Callable[[Canvas, Rect], None]


class Entry(NamedTuple):
    """A symbol or the sample of a mark, and its meaning."""

    key: str | Sample
    meaning: str

    @property
    def indent(self) -> float:
        if isinstance(self.key, str):
            return text_width(self.key, SMALL_SIZE, bold=True) + _SPACE * bool(self.key)
        return _SAMPLE + _SPACE


def marks(problem: Problem, peak: str) -> list[Entry]:
    """The marks that any page of the problem may have."""
    entries = []
    if any(buffer.secret for buffer in problem.buffers):
        entries += [Entry(_box(True), "secret"), Entry(_box(False), "public")]
    if any(buffer.renames for buffer in problem.buffers):
        entries.append(Entry(_rename, "changed in place"))
    return entries + [Entry(_peak, peak)] * bool(peak)


def strip_marks(*, hatched: bool) -> list[Entry]:
    note = Entry("", "On the right, the bytes above each bracket are magnified.")
    return [note, *[Entry(draw_hatch, "part of a larger variable")] * hatched]


def symbols(problem: Problem, buffers: Iterable[Buffer], shown: range) -> list[list[Entry]]:
    """A paragraph for the variables on a page, and one for the other symbols in its lines."""
    groups = defaultdict(list)
    for buffer in buffers:
        if buffer.meaning:
            groups[name_of(buffer), buffer.meaning].append(buffer.id)
    variables = [
        Entry(name, shorten(f"{_ids(name, ids)}{meaning}", _LONGEST_MEANING))
        for (name, meaning), ids in groups.items()
    ]
    if len(variables) > _MOST_VARIABLES:
        variables = [Entry("", "The HTML diagram explains each variable.")]
    text = "\n".join(problem.steps[number].text for number in shown)
    others = [
        Entry(shorten(name, 24), shorten(meaning, _LONGEST_MEANING))
        for name, meaning in problem.symbols
        if occurs(name, text) and (name, meaning) not in groups
    ]
    return [variables, others]


def height_of(paragraphs: Sequence[Sequence[Entry]], width: float) -> float:
    return max((y for _, _, y, _ in _flow(paragraphs, width)), default=0) + _LEADING / 2


def draw_legend(
    canvas: Canvas, paragraphs: Sequence[Sequence[Entry]], left: float, top: float, width: float
) -> None:
    for key, x, y, text in _flow(paragraphs, width):
        x, y = left + x, top + y
        if not isinstance(key, str):
            key(canvas, Rect(x, y - 2.6, x + _SAMPLE, y + 2.6))
        elif key:
            canvas.text(x, y, key, SMALL_SIZE, align="left", bold=True)
        canvas.text(x + Entry(key, "").indent, y, text, SMALL_SIZE, align="left")


def _flow(
    paragraphs: Sequence[Sequence[Entry]], width: float
) -> Iterator[tuple[str | Sample, float, float, str]]:
    """Each line of each entry, with its place. An entry is broken only if no line can hold it."""
    y = _LEADING / 2
    for entries in filter(None, paragraphs):
        x = 0.0
        for entry in entries:
            if x and x + entry.indent + text_width(entry.meaning, SMALL_SIZE) > width:
                x, y = 0, y + _LEADING
            first, *rest = wrap(entry.meaning, SMALL_SIZE, width - entry.indent)
            yield entry.key, x, y, first
            for line in rest:
                y += _LEADING
                yield "", entry.indent, y, line
            x += entry.indent + text_width([first, *rest][-1], SMALL_SIZE) + _BETWEEN
        y += _LEADING + _PARAGRAPH


def _ids(name: str, ids: Sequence[str]) -> str:
    """The names in the report and in C, where the symbol does not spell them."""
    ids = list(dict.fromkeys(ids))
    if ids == [name]:
        return ""
    stem = min(ids, key=len)
    short = [
        id.removeprefix(stem) if re.fullmatch(rf"{re.escape(stem)}_\d+", id) else id for id in ids
    ]
    return f"({', '.join(short)}) "


def _box(secret: bool) -> Sample:
    return lambda canvas, rect: canvas.rect(rect, OUTLINE._replace(fill=fill_of(secret)))


def _rename(canvas: Canvas, rect: Rect) -> None:
    canvas.path([(rect.left, rect.centre[1]), (rect.right, rect.centre[1])], RENAME)


def _peak(canvas: Canvas, rect: Rect) -> None:
    draw_peak_band(canvas, rect._replace(right=rect.right - 5))


def draw_peak_band(canvas: Canvas, band: Rect) -> None:
    """The band, and a pointer in the five points to its right."""
    canvas.rect(band, _PEAK)
    for y in (band.top, band.bottom):
        canvas.path([(band.left, y), (band.right, y)], _PEAK_EDGE)
    x, y = band.right + 1, band.centre[1]
    canvas.path([(x, y), (x + 4, y - 2.6), (x + 4, y + 2.6), (x, y)], Pen(Layer.LINES, fill=ACCENT))
