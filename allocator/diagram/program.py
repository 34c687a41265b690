"""The pseudocode beside the boxes, with an arrow for each loop."""

from collections.abc import Mapping

from allocator.diagram.boxes import SMALL_SIZE, shorten
from allocator.diagram.canvas import LINE_HEIGHT, Canvas, Layer, Pen, text_width, wrap
from allocator.diagram.scales import Scale
from allocator.problem import Problem, Repeat
from allocator.style import GREY, INK

_LONGEST_LINE = 90
_HANGING = 6.0
_LOOP = Pen(Layer.LINES, line=GREY, width=0.6)
_RETRY = Pen(Layer.LINES, line=INK, width=0.9)
_JUMP = Pen(Layer.LINES, line=INK, width=0.5)


class Listing:
    """The steps numbered `shown`, set in type of one size, and wrapped to at most `widest`."""

    def __init__(
        self, problem: Problem, shown: range, size: float, row: float, widest: float
    ) -> None:
        self.problem, self.size, self.row = problem, size, row
        self._numbers = text_width(str(shown.stop), SMALL_SIZE)
        margin = self._numbers + (12 if any(r.retry for r in problem.repeats) else 4)
        deepest = max(problem.steps[n].depth for n in shown)
        indent = min(row - 1.5, (0.6 * widest - margin) / max(deepest, 1))
        self._indents = [margin + indent * step.depth for step in problem.steps]
        self._lines = {n: self._set(n, widest - self._indents[n]) for n in shown}
        self.widths = [
            self._indents[n] + _HANGING * bool(part) + text_width(line, size)
            for n in shown
            for part, line in enumerate(self._lines[n])
        ]

    def height(self, number: int) -> float:
        return self.row + LINE_HEIGHT * self.size * (len(self._lines[number]) - 1)

    def draw(self, canvas: Canvas, shown: range, left: float, down: Scale) -> None:
        steps, leading = self.problem.steps, LINE_HEIGHT * self.size
        xs, ys = {n: left + self._indents[n] for n in shown}, {}
        for n in shown:
            middle = (down[steps[n].lower] + down[steps[n].upper]) / 2
            y = ys[n] = middle - leading * (len(self._lines[n]) - 1) / 2
            canvas.text(left + self._numbers, y, str(n + 1), SMALL_SIZE, align="right", colour=GREY)
            for part, line in enumerate(self._lines[n]):
                x = xs[n] + _HANGING * bool(part)
                canvas.text(x, y + leading * part, line, self.size, align="left")
        bottom = max(down.values())
        for repeat in self.problem.repeats:
            first = repeat.first
            if not 0 <= first < repeat.last < len(steps):
                continue
            if first < shown.stop and shown.start <= repeat.last:
                draw = self._draw_retry if repeat.retry else self._draw_loop
                draw(canvas, repeat, left + self._indents[first], xs, ys, bottom)

    def _set(self, number: int, width: float) -> list[str]:
        text = shorten(self.problem.steps[number].text, _LONGEST_LINE)
        if text_width(text, self.size) <= width:
            return [text]
        return wrap(text, self.size, width - _HANGING)

    def _draw_loop(
        self,
        canvas: Canvas,
        repeat: Repeat,
        x: float,
        _xs: Mapping[int, float],
        ys: Mapping[int, float],
        bottom: float,
    ) -> None:
        """From under the last line back up to the heading, inside the body's indentation."""
        x += 2
        end = [(x, bottom)]
        if repeat.last in ys:
            y = ys[repeat.last] + self.height(repeat.last) - 2 * self.row / 3
            end = [(x + 3, y), (x, y)]
        if repeat.first not in ys:
            canvas.path([*end, (x, 0)], _LOOP)
            return
        tip, length = ys[repeat.first] + self.row / 2, 0.38 * self.row
        if tip + length < bottom:
            canvas.path([*end, (x, tip + 2)], _LOOP)
            head = [(x, tip), (x + 1.5, tip + length), (x - 1.5, tip + length), (x, tip)]
            canvas.path(head, Pen(Layer.LINES, fill=GREY))

    def _draw_retry(
        self,
        canvas: Canvas,
        repeat: Repeat,
        x: float,
        xs: Mapping[int, float],
        ys: Mapping[int, float],
        bottom: float,
    ) -> None:
        """From each check that can reject, out to the left and back up to the heading."""
        steps = self.problem.steps
        body = range(repeat.first + 1, repeat.last + 1)
        checks = [number for number in body if steps[number].retries] or [repeat.last]
        if checks[-1] < min(ys):
            return
        tip, x, start = x - 1.5, x - 8.5, ys.get(checks[-1], bottom)
        if (y := ys.get(repeat.first)) is None:
            canvas.path([(x, start), (x, 3)], _RETRY)
            head = [(x, 0), (x - 2, 4.5), (x + 2, 4.5), (x, 0)]
            note = f"to line {repeat.first + 1}"
            canvas.text(x - 2, -5, note, SMALL_SIZE, align="left", colour=GREY)
        else:
            canvas.path([(x, start), (x, y), (tip - 3, y)], _RETRY)
            head = [(tip, y), (tip - 4.5, y - 2), (tip - 4.5, y + 2), (tip, y)]
        canvas.path(head, Pen(Layer.LINES, fill=INK))
        for number in filter(ys.__contains__, checks):
            canvas.path([(xs[number] - 1.5, ys[number]), (x - 0.45, ys[number])], _JUMP)
