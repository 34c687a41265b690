"""The pseudocode beside the boxes, with an arrow for each loop."""

from collections.abc import Sequence

from allocator.diagram.boxes import LABEL_SIZE, shorten
from allocator.diagram.canvas import Canvas, Layer, Pen, text_width
from allocator.diagram.scales import Scale
from allocator.problem import Problem, Repeat, Step
from allocator.style import GREY, INK

_NUMBER_SIZE = 5.5
_NUMBERS, _GUTTER, _INDENT = 14.0, 10.0, 9.0
_LONGEST_LINE = 90
_LOOP = Pen(Layer.LINES, line=GREY, width=0.6)
_RETRY = Pen(Layer.LINES, line=INK, width=0.9)
_JUMP = Pen(Layer.LINES, line=INK, width=0.5)


def program_width(problem: Problem) -> float:
    return max(_indent(problem, s) + text_width(_text(s), LABEL_SIZE) for s in problem.steps)


def draw_program(canvas: Canvas, problem: Problem, left: float, down: Scale) -> None:
    steps = problem.steps
    ys = [(down[step.lower] + down[step.upper]) / 2 for step in steps]
    xs = [left + _indent(problem, step) for step in steps]
    for number, (step, x, y) in enumerate(zip(steps, xs, ys, strict=True), 1):
        canvas.text(left + _NUMBERS - 5, y, str(number), _NUMBER_SIZE, align="right", colour=GREY)
        canvas.text(x, y, _text(step), LABEL_SIZE, align="left")
    for repeat in problem.repeats:
        if not 0 <= repeat.first < repeat.last < len(steps):
            continue
        if repeat.retry:
            _draw_retry(canvas, repeat, steps, xs, ys)
        else:
            _draw_loop(canvas, xs[repeat.first] + 2.5, ys[repeat.first], ys[repeat.last])


def _draw_loop(canvas: Canvas, x: float, heading: float, last: float) -> None:
    """From under the last line back up to the heading, inside the body's indentation."""
    tip = heading + 5
    canvas.path([(x + 4, last + 3.5), (x, last + 3.5), (x, tip + 2)], _LOOP)
    head = [(x, tip), (x + 1.7, tip + 4), (x - 1.7, tip + 4), (x, tip)]
    canvas.path(head, Pen(Layer.LINES, fill=GREY))


def _draw_retry(
    canvas: Canvas, repeat: Repeat, steps: Sequence[Step], xs: list[float], ys: list[float]
) -> None:
    """From each check that can reject, out to the left and back up to the heading."""
    body = range(repeat.first + 1, repeat.last + 1)
    checks = [number for number in body if steps[number].retries] or [repeat.last]
    tip, y = xs[repeat.first] - 1.5, ys[repeat.first]
    x = tip - _GUTTER + 2.5
    canvas.path([(x, ys[checks[-1]]), (x, y), (tip - 3, y)], _RETRY)
    head = [(tip, y), (tip - 4.5, y - 2), (tip - 4.5, y + 2), (tip, y)]
    canvas.path(head, Pen(Layer.LINES, fill=INK))
    for number in checks:
        canvas.path([(xs[number] - 1.5, ys[number]), (x - 0.45, ys[number])], _JUMP)


def _indent(problem: Problem, step: Step) -> float:
    gutter = _GUTTER * any(repeat.retry for repeat in problem.repeats)
    return _NUMBERS + gutter + _INDENT * step.depth


def _text(step: Step) -> str:
    return shorten(step.text, _LONGEST_LINE)
