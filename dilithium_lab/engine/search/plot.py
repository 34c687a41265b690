"""Draw fronts, with the strategies and the peers marked."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from allocator.marks import spread
from allocator.style import ACCENT, COLOURS, DASHES, GREY, INK, WIDTH, Picture, drawing
from dilithium_lab.engine.scheme import Landmark

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.legend import Legend
    from matplotlib.lines import Line2D

    from dilithium_lab.engine.search.front import Front, FrontPoint

_KIB, _MILLION = 1024, 1e6
_STRATEGY_MARKERS, _PEER_MARKERS = "os+xv*<>", "D^PXhp"
_MARKER_SIZE = 5.0
_LONGEST_NAME = 24
_KEY = "Filled marks are peers, measured. The rest is modelled, with our kernels."
_MOVED = "Marks that would touch are moved aside, with a line to their true place."


def plot_fronts(
    panels: Sequence[Sequence["Front"]], columns: int = 3, *, mark: "FrontPoint | None" = None
) -> Picture:
    """A panel for each list of fronts. Those of one panel are of one set, operation and target,
    and are drawn in the rank of the first.

    `mark` is a point to ring in the first panel.
    """
    columns = min(columns, len(panels))
    rows = -(-len(panels) // columns)
    with drawing(WIDTH, 3.6 if len(panels) == 1 else 1.3 + 2.3 * rows) as figure:
        legend: dict[str, Any] = {}
        markers: dict[str, str] = {}
        landmarks = {}
        for number, fronts in enumerate(panels):
            axes = figure.add_subplot(rows, columns, number + 1)
            landmarks[axes] = _draw_panel(axes, fronts, markers, tail=len(panels) == 1)
            if mark and number == 0:
                _ring(axes, mark, fronts[0].time(mark))
            handles, labels = axes.get_legend_handles_labels()
            legend |= dict(zip(labels, handles, strict=True))
            if number % columns == 0:
                axes.set_ylabel(f"million {fronts[0].rank.unit}, {fronts[0].target}")
            if number >= len(panels) - columns:
                axes.set_xlabel("RAM (KiB)")
        key = _legend(figure, legend)
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        moved = [spread(axes, marks) for axes, marks in landmarks.items()]
        if not any(moved):
            key.set_title(_KEY)
    return Picture(figure)


def _legend(figure: "Figure", entries: Mapping[str, Any]) -> "Legend":
    """In as many columns as fit."""
    for columns in (3, 2, 1):
        place: dict[str, Any] = {"loc": "outside lower center", "ncols": columns}
        key = figure.legend(entries.values(), list(entries), title=f"{_KEY}\n{_MOVED}", **place)
        for text in key.get_texts():
            text.set_parse_math(False)
        if columns == 1 or key.get_window_extent().width <= figure.bbox.width:
            break
        key.remove()
    return key


def _draw_panel(
    axes: "Axes", fronts: Sequence["Front"], markers: dict[str, str], *, tail: bool
) -> list["Line2D"]:
    """Returns the marks of the strategies and the peers."""
    first = fronts[0]
    marks = (*first.strategies, *first.peers)
    rams = [mark.ram_bytes for mark in marks] + [front.points[-1].ram_bytes for front in fronts]
    left = min(1, 0.8 * min(front.points[0].ram_bytes for front in fronts) / _KIB)
    right = 1.4 * max(rams) / _KIB
    for number, front in enumerate(fronts):
        style: dict[str, Any] = {
            "color": COLOURS[number % len(COLOURS)],
            "linestyle": DASHES[number % 2],
        }
        _draw_steps(axes, front, first.rank.figure, right, label=front.label, **style)
        _mark_smallest(axes, front.points[0].ram_bytes, first.time(front.points[0]), style["color"])
    varies = any(point.instructions_p99 != point.instructions for point in first.points)
    if tail and varies and first.rank.name == "instructions":
        style = {"color": GREY, "linestyle": ":"}
        _draw_steps(axes, first, "instructions_p99", right, label="its 99th percentile", **style)
    strategies, peers = marks_of(first)
    drawn = [_draw_mark(axes, mark, markers, _STRATEGY_MARKERS, "white") for mark in strategies]
    drawn += [_draw_mark(axes, mark, markers, _PEER_MARKERS, COLOURS[4]) for mark in peers]
    axes.set_xscale("log", base=2)
    axes.set_xlim(left, right)
    ticks = [2**n for n in range(10 if tail else 7) if 2**n < right]
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    scale_time(axes)
    _name_smallest(axes, fronts)
    axes.grid(True)
    axes.set_title(f"{first.parameters.name} {first.operation}", parse_math=False)
    return drawn


def marks_of(front: "Front") -> tuple[Sequence[Landmark], Sequence[Landmark]]:
    """The strategies and the peers as they are drawn, with the front's time for instructions."""
    named = [
        Landmark(
            ", ".join(filter(None, [x.name, front.remark(x.name)])), x.ram_bytes, front.time(x)
        )
        for x in front.strategies
    ]
    return _merged(named), [Landmark(x.name, x.ram_bytes, front.time(x)) for x in front.peers]


def _merged(marks: Sequence[Landmark]) -> Sequence[Landmark]:
    """One mark for strategies that are one schedule."""
    names: dict[tuple[int, int], list[str]] = {}
    for mark in marks:
        names.setdefault((mark.ram_bytes, mark.instructions), []).append(mark.name)
    return [Landmark(_joint_name(alike), *place) for place, alike in names.items()]


def _joint_name(names: Sequence[str]) -> str:
    families = {name.partition("-")[0] for name in names}
    return families.pop() if len(families) == 1 < len(names) else ", ".join(names)


def scale_time(axes: "Axes") -> None:
    """Logarithmic, or else the slow first points would flatten all the others."""
    from matplotlib.ticker import LogLocator, NullLocator

    low, high = axes.dataLim.intervaly
    axes.set_yscale("log")
    axes.set_ylim(low / 1.25, high * (high / low) ** 0.2 * 1.05)
    steps = (1, 2, 3, 5) if high > 5 * low else (1, 1.5, 2, 3, 4, 5, 7)
    axes.yaxis.set_major_locator(LogLocator(subs=steps))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_locator(NullLocator())


def _mark_smallest(axes: "Axes", ram: int, time: int, colour: str) -> None:
    axes.plot(ram / _KIB, time / _MILLION, "_", color=colour, ms=6)


def _name_smallest(axes: "Axes", fronts: Sequence["Front"]) -> None:
    names = ["with scratch, " * front.secret_scratch for front in fronts]
    if len(set(names)) < len(fronts):
        names = [
            f"{x.label[:_LONGEST_NAME]}{'…' * (len(x.label) > _LONGEST_NAME)}: " for x in fronts
        ]
    lines = [
        f"{name}from {x.points[0].ram_bytes:,} B" for name, x in zip(names, fronts, strict=True)
    ]
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    place: dict[str, Any] = {"transform": axes.transAxes, "ha": "right", "va": "top"}
    axes.text(0.99, 0.99, "\n".join(lines), bbox=backing, zorder=1.8, parse_math=False, **place)


def _draw_steps(axes: "Axes", front: "Front", figure: str, right: float, **style: Any) -> None:
    rams = [point.ram_bytes / _KIB for point in front.points]
    times = [getattr(point, figure) / _MILLION for point in front.points]
    axes.step([*rams, right], [*times, times[-1]], where="post", **style)


def _ring(axes: "Axes", point: "FrontPoint", time: int) -> None:
    place = point.ram_bytes / _KIB, time / _MILLION
    label = f"chosen: {point.ram_bytes:,} B, {place[1]:.2f} million"
    style: dict[str, Any] = {"markersize": 9, "markeredgewidth": 1.6, "fillstyle": "none"}
    axes.plot(*place, "o", color=ACCENT, label=label, gid="chosen", zorder=5, **style)


def _draw_mark(
    axes: "Axes", mark: Landmark, markers: dict[str, str], shapes: str, fill: str
) -> "Line2D":
    """A name has the same shape in every panel, and no other has it while `shapes` last."""
    taken = sum(shape in shapes for shape in markers.values())
    [line] = axes.plot(
        mark.ram_bytes / _KIB,
        mark.instructions / _MILLION,
        linestyle="none",
        marker=markers.setdefault(mark.name, shapes[taken % len(shapes)]),
        markersize=_MARKER_SIZE,
        markeredgecolor=INK,
        markeredgewidth=0.7,
        markerfacecolor=fill,
        label=mark.name,
        zorder=4,
    )
    return line
