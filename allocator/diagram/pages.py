"""Lay a diagram out: on one page that grows to hold it, or on printed pages of a given size."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise

from allocator.diagram.boxes import LABEL_SIZE, SMALL_SIZE, Label, name_of
from allocator.diagram.canvas import Canvas
from allocator.diagram.program import Listing
from allocator.diagram.scales import MAX_LABELS, ROW, Box, Scale, moment_scale, program_scale
from allocator.diagram.sheet import Sheet, Subject
from allocator.diagram.variables import draw_freely, draw_within
from allocator.errors import InputError
from allocator.paper import Paper

MAX_PAGES = 50

_WIDTH_WITH_PROGRAM, _WIDTH_ALONE, _MAX_WIDTH = 270.0, 400.0, 1400.0
_WIDTH_PER_BOX = 16.0
_SHARE_OF_NAMES, _MAX_AREA = 0.07, 5e6
_SETTINGS = ((LABEL_SIZE, ROW), (6.5, 9.0), (SMALL_SIZE, 8.4), (SMALL_SIZE, 7.5))
"""Sizes of the program's type, each with the height of a line, from roomy to tight."""
_SHARES_OF_PROGRAM = (0.4, 0.5)
"""Of the width, what the program may always take, and the most that it may."""
_UNWRAPPED = 0.88
_CUT_REACH = 6
"""How many lines from the even place a page may end, so as to end between two loops."""
_LEAST_PLOT = 70.0


def lay_out(subject: Subject, paper: Paper | None, shown: range) -> list[Canvas]:
    """The pages that show the steps numbered `shown`, or all moments if there are no steps."""
    if paper is None:
        return [_grown(subject, shown)]
    sheets = _program_sheets(subject, paper, shown) if shown else _moment_sheets(subject, paper)
    if not sheets:
        less = "choose fewer lines, or " if shown else ""
        raise InputError(
            f"the diagram and its legend do not fit {MAX_PAGES} pages of that size; "
            f"{less}give a greater width or height"
        )
    pages = draw_within([(s.boxes, s.down) for s in sheets], subject.regions, sheets[0].room)
    return [sheet.frame(drawn) for sheet, drawn in zip(sheets, pages, strict=True)]


def _grown(subject: Subject, shown: range) -> Canvas:
    if shown:
        listing = Listing(subject.problem, shown, LABEL_SIZE, ROW, math.inf)
        sheet = Sheet(subject, _scale(subject, listing, shown), None, listing, shown)
        width = _arena_width(sheet.boxes, _WIDTH_WITH_PROGRAM)
        return sheet.frame(draw_freely(sheet.boxes, subject.regions, sheet.down, width))
    down, to_scale = moment_scale(subject.boxes)
    width = _arena_width(subject.boxes, _WIDTH_ALONE)
    zoom = _zoom(subject.boxes, width * max(down.values()))
    down = {moment: zoom * y for moment, y in down.items()}
    sheet = Sheet(subject, down, to_scale=to_scale)
    return sheet.frame(draw_freely(sheet.boxes, subject.regions, down, zoom * width))


def _arena_width(boxes: Sequence[Box], least: float) -> float:
    changes = sorted([(box.lower, 1) for box in boxes] + [(box.upper, -1) for box in boxes])
    most_alive = max(accumulate(change for _, change in changes), default=0)
    # A few dozen variables must fit a page. With hundreds, the reader will zoom.
    crowding = min(len(boxes) / 200, 1.5) if len(boxes) > 100 else 0
    return min(max(least * max(crowding, 1), _WIDTH_PER_BOX * crowding * most_alive), _MAX_WIDTH)


def _zoom(boxes: Sequence[Box], area: float) -> float:
    """How much larger the page must be, if names are many or long, for them to leave it clear."""
    if len(boxes) > MAX_LABELS:
        return 1
    names = sum(math.prod(Label(name_of(box.buffer), SMALL_SIZE).extent) for box in boxes)
    return math.sqrt(max(min(names / _SHARE_OF_NAMES, _MAX_AREA) / area, 1))


def _scale(subject: Subject, listing: Listing, shown: range) -> Scale:
    steps, boxes = subject.problem.steps[shown.start : shown.stop], subject.boxes
    # The first and the last line also show what lives before or after the whole program.
    lower = min(step.lower for step in steps) if shown.start else -math.inf
    last = shown.stop == len(subject.problem.steps)
    upper = math.inf if last else max(step.upper for step in steps)
    inside = [
        box.within(int(max(lower, box.lower)), int(min(upper, box.upper)))
        for box in boxes
        if box.lower < upper and lower < box.upper
    ]
    return program_scale(inside, steps, [listing.height(n) for n in shown], listing.row)


def _listings(subject: Subject, paper: Paper, shown: range) -> Iterator[Listing]:
    """The settings that suit the width. A few long lines wrap, rather than narrow the arena."""
    modest, most = (share * paper.width for share in _SHARES_OF_PROGRAM)
    for size, row in _SETTINGS:
        widths = sorted(Listing(subject.problem, shown, size, row, math.inf).widths)
        usual = widths[int(_UNWRAPPED * len(widths))] + 0.01
        # Larger type is not worth more than one wrapped line.
        if widths[-2:][0] <= modest or size == SMALL_SIZE:
            yield Listing(subject.problem, shown, size, row, min(max(usual, modest), most))


def _program_sheets(subject: Subject, paper: Paper, shown: range) -> list[Sheet]:
    """The fewest pages, and on those the roomiest setting."""
    listings = list(_listings(subject, paper, shown))
    least = math.ceil(sum(map(listings[-1].height, shown)) / paper.height)
    depths = [step.depth for step in subject.problem.steps]
    for count in range(least, min(len(shown), MAX_PAGES) + 1):
        for reach in (min(_CUT_REACH, len(shown) // count // 4), 0):
            even = (shown.start + len(shown) * n // count for n in range(1, count))
            cuts = [shown.start, *(_best_cut(cut, reach, depths) for cut in even), shown.stop]
            for listing in listings:

                def sheet(first: int, stop: int, page: str, listing: Listing = listing) -> Sheet:
                    part = range(first, stop)
                    down = _scale(subject, listing, part)
                    return Sheet(subject, down, paper.width, listing, part, page=page)

                if sheets := _fitting(cuts, sheet, paper):
                    return sheets
    return []


def _best_cut(even: int, reach: int, depths: Sequence[int]) -> int:
    """The nearest of the outermost lines in reach, so that few loops are cut in two."""
    return min(range(even - reach, even + reach + 1), key=lambda n: (depths[n], abs(n - even)))


def _moment_sheets(subject: Subject, paper: Paper) -> list[Sheet]:
    whole, to_scale = moment_scale(subject.boxes)
    edges, ys = list(whole), list(whole.values())
    room = paper.height - Sheet(subject, whole, paper.width).most_height() + ys[-1] - 0.01
    if room < _LEAST_PLOT:
        return []
    if len(subject.boxes) > MAX_LABELS:  # Few are named in any case, so one page is clearest.
        return [Sheet(subject, {e: y * room / ys[-1] for e, y in whole.items()}, paper.width)]

    def sheet(first: int, last: int, page: str) -> Sheet:
        down = {edges[n]: ys[n] - ys[first] for n in range(first, last + 1)}
        return Sheet(subject, down, paper.width, to_scale=to_scale, page=page)

    for count in range(math.ceil(ys[-1] / room), MAX_PAGES + 1):
        cuts = {bisect_left(ys, ys[-1] * n / count) for n in range(count)} | {len(edges) - 1}
        if sheets := _fitting(sorted(cuts), sheet, paper):
            return sheets
    return []


def _fitting(
    cuts: Sequence[int], sheet: Callable[[int, int, str], Sheet], paper: Paper
) -> list[Sheet]:
    """A sheet between each two cuts, or none if one of them is too high."""
    sheets, count = [], len(cuts) - 1
    for number, (first, stop) in enumerate(pairwise(cuts), 1):
        sheets.append(sheet(first, stop, f"page {number} of {count}" * (count > 1)))
        if sheets[-1].most_height() > paper.height:
            return []
    return sheets
