"""One page of a diagram. Its origin is the top left corner of the arena."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

from allocator.diagram import legend
from allocator.diagram.boxes import LABEL_SIZE, SMALL_SIZE, shorten
from allocator.diagram.canvas import PRINT_MARGIN, Canvas, Layer, Pen, Rect, text_width, wrap
from allocator.diagram.program import Listing
from allocator.diagram.scales import Box, Region, Scale, boxes_of, regions_of, spaced
from allocator.diagram.variables import Drawn, unnamed_note
from allocator.layout import step_at
from allocator.placement import peak
from allocator.problem import Placement, Problem
from allocator.sizes import format_size
from allocator.style import ACCENT, GREY

_GAP, _POINTER, _OVERHANG = 6.0, 5.0, 13.0
_TITLE_SIZE, _TITLE_LEADING = 8.5, 10.5
_ABOVE_LEGEND, _LEAST_LEGEND = 16.0, 260.0
_STRIPE = Pen(Layer.STRIPES, fill="#f4f4f4")
_AXIS = Pen(Layer.LINES, line=GREY)
_FRAME = Pen(Layer.FRAME, line="#bbbbbb", width=0.4)


class Subject:
    """What all the pages of a diagram share."""

    def __init__(self, problem: Problem, placement: Placement, title: str) -> None:
        self.problem, self.placement, self.title = problem, placement, shorten(title, 60)
        self.regions = regions_of(problem, placement)
        self.boxes = boxes_of(problem, placement, self.regions)
        self.peak_moment, self.peak_bytes, _ = peak(problem)
        self.peak_step = step_at(problem, self.peak_moment)


@dataclass
class Sheet:
    """The moments of `down`, beside the steps numbered `shown`, or beside an axis of moments."""

    subject: Subject
    down: Scale
    width: float | None = None
    """Of a printed page. Any other grows."""
    listing: Listing | None = None
    shown: range = range(0)
    to_scale: bool = False
    page: str = ""

    @cached_property
    def boxes(self) -> list[Box]:
        lower, upper = min(self.down), max(self.down)
        inside = (box for box in self.subject.boxes if box.lower < upper and lower < box.upper)
        return [box.within(lower, upper) for box in inside]

    def most_height(self) -> float:
        """A bound on the height of the printed page, which is known before it is drawn."""
        assert self.width
        width = self.width - 2 * PRINT_MARGIN
        notes = [*legend.strip_marks(hatched=True), unnamed_note(len(self.boxes))]
        below = _ABOVE_LEGEND + legend.height_of(self._legend(notes), width)
        above = self._axes_height(strip=True) + _TITLE_LEADING * len(self._title(width))
        return above + max(self.down.values()) + below + 2 * PRINT_MARGIN

    @property
    def room(self) -> float:
        """What a printed page has for the boxes, beside its program or its moments."""
        assert self.width
        return self.width - 2 * PRINT_MARGIN - self._time_width - _POINTER

    def frame(self, drawn: Drawn) -> Canvas:
        """Draw all else around the boxes."""
        left, regions = -self._time_width, self.subject.regions
        width = max(drawn.right - left, _LEAST_LEGEND)
        if self.width:
            width, drawn.right = self.width - 2 * PRINT_MARGIN, self.room
            drawn.canvas.sides = left - PRINT_MARGIN, left - PRINT_MARGIN + self.width
        canvas = drawn.canvas
        for region in regions:
            self._draw_memory_axis(drawn, region)
        if self.listing:
            self.listing.draw(canvas, self.shown, left, self.down)
        else:
            self._draw_moments(canvas, left)
        for step in (self.subject.problem.steps[n] for n in self.shown if n % 2):
            top, bottom = self.down[step.lower], self.down[step.upper]
            canvas.rect(Rect(left, top, drawn.right, bottom), _STRIPE)
        self._draw_peak(canvas, left, drawn.right)
        self._draw_title(canvas, left, width, -self._axes_height(strip=bool(drawn.notes)))
        notes = drawn.notes + [unnamed_note(drawn.unnamed)] * bool(drawn.unnamed)
        top = drawn.arena.bottom + _ABOVE_LEGEND - 8 * (not drawn.notes)
        legend.draw_legend(canvas, self._legend(notes), left, top, width)
        return canvas

    def _legend(self, notes: list[legend.Entry]) -> list[list[legend.Entry]]:
        subject = self.subject
        step, size = subject.peak_step, format_size(subject.peak_bytes)
        when = f"moment {subject.peak_moment:,}" if step is None else f"line {step + 1}"
        marks = legend.marks(subject.problem, f"peak: {size} alive at {when}" * bool(self.boxes))
        buffers = (box.buffer for box in self.boxes)
        return [marks + notes, *legend.symbols(subject.problem, buffers, self.shown)]

    def _axes_height(self, *, strip: bool) -> float:
        """The strip's offsets stand upright above it."""
        offsets = 7 + text_width(f"{self.subject.placement.arena_bytes:,}", SMALL_SIZE)
        return max(25 if self.subject.problem.memories else 15, offsets * strip)

    @cached_property
    def _time_width(self) -> float:
        if self.listing:
            return max(self.listing.widths) + _GAP
        ends = (moment for box in self.subject.boxes for moment in (box.lower, box.upper))
        longest = max((f"{moment:,}" for moment in ends), key=len, default="0")
        return 17 + text_width(longest, SMALL_SIZE)

    def _draw_moments(self, canvas: Canvas, left: float) -> None:
        canvas.path([(-2, 0), (-2, max(self.down.values()))], _AXIS)
        for moment, y in spaced(self.down, max(9, max(self.down.values()) / 80)).items():
            canvas.path([(-2, y), (-4.5, y)], _AXIS)
            canvas.text(-6, y, f"{moment:,}", SMALL_SIZE, align="right", colour=GREY)
        name = "moment" if self.to_scale else "moment (not to scale)"
        canvas.text(left + 6, 0, name, SMALL_SIZE, align="right", colour=GREY, upright=True)

    def _draw_memory_axis(self, drawn: Drawn, region: Region) -> None:
        canvas, unit = drawn.canvas, drawn.arena.width / self.subject.regions[-1].stop
        size, left, right = region.stop - region.start, unit * region.start, unit * region.stop
        canvas.rect(Rect(left, 0, right, drawn.arena.height), _FRAME)
        canvas.path([(left, -2), (right, -2), (right, -5.5)], _AXIS)
        total = format_size(size)
        width = text_width(total, SMALL_SIZE, bold=True)
        end = right + min(width / 2, _POINTER - 1 if self.width else _OVERHANG)
        canvas.text(end, -10, total, SMALL_SIZE, align="right", bold=True)
        if region.name:
            name, middle = shorten(region.name, 24), (left + right) / 2
            if self.width:
                middle = min(middle, drawn.right - text_width(name, LABEL_SIZE) / 2)
            canvas.text(middle, -20, name, LABEL_SIZE)
        step = 1 << int(28 / unit).bit_length()
        for offset in range(0, size, step):
            x, text = left + unit * offset, _round_size(offset, step)
            canvas.path([(x, -2), (x, -4.5)], _AXIS)
            if x + text_width(text, SMALL_SIZE) / 2 + 3 < end - width:
                canvas.text(x, -10, text, SMALL_SIZE, colour=GREY)

    def _draw_peak(self, canvas: Canvas, left: float, right: float) -> None:
        subject, edges = self.subject, list(self.down)
        moment = subject.peak_moment
        if not subject.boxes or not edges[0] <= moment < edges[-1]:
            return
        if subject.peak_step is None:
            left, lower, upper = 0, moment, edges[bisect_right(edges, moment)]
        else:
            step = subject.problem.steps[subject.peak_step]
            lower, upper = step.lower, step.upper
        band = Rect(left, self.down[lower], right, self.down[upper])
        legend.draw_peak_band(canvas, band)
        if not self.width:
            x, y, size = right + 7, band.centre[1], format_size(subject.peak_bytes)
            canvas.text(x, y, "peak", LABEL_SIZE, align="left", colour=ACCENT, bold=True)
            canvas.text(x, y + 8, size, SMALL_SIZE, align="left", colour=ACCENT)

    def _title(self, width: float) -> list[tuple[str, str]]:
        """Lines with a bold part and a plain part."""
        placement = self.subject.placement
        bound = format_size(placement.lower_bound_bytes)
        verdict = "optimal" if placement.optimal else f"lower bound {bound}"
        facts = f"arena {format_size(placement.arena_bytes)}, {verdict}"
        if len(self.shown) < len(self.subject.problem.steps):
            count = len(self.subject.problem.steps)
            facts += f"; lines {self.shown.start + 1}–{self.shown.stop} of {count}"
        facts += f"; {self.page}" * bool(self.page)
        *names, last = wrap(self.subject.title, _TITLE_SIZE, width, bold=True)
        lines = [(name, "") for name in names]
        if _after(last) + text_width(facts, LABEL_SIZE) <= width:
            return [*lines, (last, facts)]
        return [*lines, (last, ""), *(("", line) for line in wrap(facts, LABEL_SIZE, width))]

    def _draw_title(self, canvas: Canvas, left: float, width: float, bottom: float) -> None:
        for number, (name, facts) in enumerate(reversed(self._title(width))):
            y = bottom - _TITLE_LEADING * (number + 0.5)
            if name:
                canvas.text(left, y, name, _TITLE_SIZE, align="left", bold=True)
            if facts:
                canvas.text(left + _after(name), y + 0.5, facts, LABEL_SIZE, align="left")


def _after(name: str) -> float:
    return text_width(name, _TITLE_SIZE, bold=True) + 8 * bool(name)


def _round_size(size: int, step: int) -> str:
    for shift, name in ((30, "GiB"), (20, "MiB"), (10, "KiB")):
        if size and step >> shift:
            return f"{size >> shift} {name}"
    return f"{size:,}"
