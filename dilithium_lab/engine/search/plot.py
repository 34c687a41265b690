"""Draw fronts, with the strategies and the peers marked."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from allocator.style import COLOURS, DASHES, GREY, INK, WIDTH, Picture, drawing
from dilithium_lab.engine.scheme import Landmark

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from dilithium_lab.engine.search.front import Front

_KIB, _MILLION = 1024, 1e6
# Strategies often coincide, so they are hollow and of sizes that nest.
_MARKERS = [
    ("o", 5.5),
    ("s", 8),
    ("+", 7),
    ("x", 4.5),
    ("v", 5.5),
    ("s", 5),
    ("D", 4.5),
    ("^", 5.5),
]


def plot_fronts(panels: Sequence[Sequence["Front"]], columns: int = 3) -> Picture:
    """A panel for each list of fronts. Those of one panel are of one set, operation and target."""
    columns = min(columns, len(panels))
    rows = -(-len(panels) // columns)
    with drawing(WIDTH, 3.9 if len(panels) == 1 else 1.3 + 2.6 * rows) as figure:
        legend: dict[str, Any] = {}
        markers: list[str] = []
        for number, fronts in enumerate(panels):
            axes = figure.add_subplot(rows, columns, number + 1)
            _draw_panel(axes, fronts, markers, tail=len(panels) == 1)
            handles, labels = axes.get_legend_handles_labels()
            legend |= dict(zip(labels, handles, strict=True))
            if number % columns == 0:
                axes.set_ylabel(f"million instructions, {fronts[0].target}")
            if number >= len(panels) - columns:
                axes.set_xlabel("RAM (KiB)")
        title = "Filled marks are peers, measured. The rest is modelled, with our kernels."
        figure.legend(
            legend.values(), list(legend), title=title, loc="outside lower center", ncols=3
        )
    return Picture(figure)


def _draw_panel(axes: "Axes", fronts: Sequence["Front"], markers: list[str], *, tail: bool) -> None:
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
        _draw_steps(axes, front, "instructions", right, label=front.label, **style)
        _mark_smallest(axes, front, style["color"])
    if tail and any(point.instructions_p99 != point.instructions for point in first.points):
        style = {"color": GREY, "linestyle": ":"}
        _draw_steps(axes, first, "instructions_p99", right, label="its 99th percentile", **style)
    for mark in _merged(first.strategies):
        _draw_mark(axes, mark, markers, markerfacecolor="none", zorder=4)
    for mark in first.peers:
        _draw_mark(axes, mark, markers, markerfacecolor=COLOURS[4])
    axes.set_xscale("log", base=2)
    axes.set_xlim(left, right)
    ticks = [2**n for n in range(10 if tail else 7) if 2**n < right]
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    _scale_time(axes)
    _name_smallest(axes, fronts)
    axes.grid(True)
    axes.set_title(f"{first.parameters.name} {first.operation}", parse_math=False)


def _merged(marks: Sequence[Landmark]) -> Sequence[Landmark]:
    """One mark for strategies that are one schedule."""
    names: dict[tuple[int, int], list[str]] = {}
    for name, *place in marks:
        names.setdefault((place[0], place[1]), []).append(name)
    return [Landmark(_joint_name(alike), *place) for place, alike in names.items()]


def _joint_name(names: Sequence[str]) -> str:
    families = {name.partition("-")[0] for name in names}
    return families.pop() if len(families) == 1 < len(names) else ", ".join(names)


def _scale_time(axes: "Axes") -> None:
    """Logarithmic, or else the slow first points would flatten all the others."""
    from matplotlib.ticker import LogLocator, NullLocator

    low, high = axes.dataLim.intervaly
    axes.set_yscale("log")
    axes.set_ylim(low / 1.25, high * (high / low) ** 0.2 * 1.05)
    steps = (1, 2, 3, 5) if high > 5 * low else (1, 1.5, 2, 3, 4, 5, 7)
    axes.yaxis.set_major_locator(LogLocator(subs=steps))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_locator(NullLocator())


def _mark_smallest(axes: "Axes", front: "Front", colour: str) -> None:
    point = front.points[0]
    axes.plot(point.ram_bytes / _KIB, point.instructions / _MILLION, "_", color=colour, ms=6)


def _name_smallest(axes: "Axes", fronts: Sequence["Front"]) -> None:
    lines = [
        f"{'with scratch, ' * front.secret_scratch}from {front.points[0].ram_bytes:,} B"
        for front in fronts
    ]
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    place: dict[str, Any] = {"transform": axes.transAxes, "ha": "right", "va": "top"}
    axes.text(0.99, 0.99, "\n".join(lines), bbox=backing, zorder=1.8, **place)


def _draw_steps(axes: "Axes", front: "Front", figure: str, right: float, **style: Any) -> None:
    rams = [point.ram_bytes / _KIB for point in front.points]
    times = [getattr(point, figure) / _MILLION for point in front.points]
    axes.step([*rams, right], [*times, times[-1]], where="post", **style)


def _draw_mark(axes: "Axes", mark: Landmark, markers: list[str], **style: Any) -> None:
    markers += [mark.name] * (mark.name not in markers)
    marker, size = _MARKERS[markers.index(mark.name) % len(_MARKERS)]
    axes.plot(
        mark.ram_bytes / _KIB,
        mark.instructions / _MILLION,
        linestyle="none",
        marker=marker,
        markersize=size,
        markeredgecolor=INK,
        markeredgewidth=0.7,
        label=mark.name,
        **style,
    )
