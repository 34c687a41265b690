"""Draw fronts, with the strategies and the peers marked."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from allocator.style import COLOURS, DASHES, GREY, INK, WIDTH, Picture, drawing
from dilithium_lab.tradeoffs.peers import Landmark

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from dilithium_lab.exploring.front import Front

_KIB, _MILLION = 1024, 1e6
_MARKERS = {"pqm4 m4fstack": "s", "pqm4 m4f": "D", "PQClean": "^"}
_MARKERS |= {
    "brs22": "o",
    "reference": "s",
    "gks21-flash": "*",
    "gks21-sram": "x",
    "gks21-stream": "v",
}


def plot_fronts(panels: Sequence[Sequence["Front"]], columns: int = 3) -> Picture:
    """A panel for each list of fronts. Those of one panel are of one set, operation and target."""
    columns = min(columns, len(panels))
    rows = -(-len(panels) // columns)
    with drawing(WIDTH, 3.9 if len(panels) == 1 else 0.7 + 2.1 * rows) as figure:
        legend: dict[str, Any] = {}
        for number, fronts in enumerate(panels):
            axes = figure.add_subplot(rows, columns, number + 1)
            _draw_panel(axes, fronts, tail=len(panels) == 1)
            handles, labels = axes.get_legend_handles_labels()
            legend |= dict(zip(labels, handles, strict=True))
            if number % columns == 0:
                axes.set_ylabel(f"million instructions, {fronts[0].target}")
            if number >= len(panels) - columns:
                axes.set_xlabel("RAM (KiB)")
        figure.legend(legend.values(), list(legend), loc="outside lower center", ncols=4)
    return Picture(figure)


def _draw_panel(axes: "Axes", fronts: Sequence["Front"], *, tail: bool) -> None:
    first = fronts[0]
    marks = (*first.strategies, *first.peers)
    rams = [mark.ram_bytes for mark in marks] + [front.points[-1].ram_bytes for front in fronts]
    right = 1.25 * max(rams) / _KIB
    for number, front in enumerate(fronts):
        name = "front, secret scratch" if front.secret_scratch else "front"
        style: dict[str, Any] = {"color": COLOURS[number], "linestyle": DASHES[number % 2]}
        _draw_steps(axes, front, "instructions", right, label=f"{name} (modelled)", **style)
    if tail and first.operation == "sign":
        style = {"color": GREY, "linestyle": ":"}
        _draw_steps(axes, first, "instructions_p99", right, label="its 99th percentile", **style)
    for mark in first.strategies:
        _draw_mark(axes, mark, mark.name, markerfacecolor="none")
    for mark in first.peers:
        _draw_mark(axes, mark, f"{mark.name} (measured)", markerfacecolor=COLOURS[4])
    axes.set_xscale("log", base=2)
    axes.set_xlim(1, right)
    ticks = [2**n for n in range(0, 10, 1 if tail or right < 40 else 2) if 2**n < right]
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    axes.set_ylim(0)
    axes.grid(True)
    axes.set_title(f"{first.parameters.name} {first.operation}", parse_math=False)


def _draw_steps(axes: "Axes", front: "Front", figure: str, right: float, **style: Any) -> None:
    rams = [point.ram_bytes / _KIB for point in front.points]
    times = [getattr(point, figure) / _MILLION for point in front.points]
    axes.step([*rams, right], [*times, times[-1]], where="post", **style)


def _draw_mark(axes: "Axes", mark: Landmark, label: str, **style: Any) -> None:
    axes.plot(
        mark.ram_bytes / _KIB,
        mark.instructions / _MILLION,
        linestyle="none",
        marker=_MARKERS[mark.name],
        markersize=5.5,
        markeredgecolor=INK,
        markeredgewidth=0.7,
        label=label,
        **style,
    )
