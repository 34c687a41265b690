"""Draw what flash buys: time against flash, with a line for each of a few amounts of RAM."""

import math
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING

from allocator.style import COLOURS, DASHES, WIDTH, Picture, drawing
from dilithium_lab.engine.costs.model import Rank
from dilithium_lab.engine.search.plot import scale_time
from dilithium_lab.engine.search.walker import RESOLUTION

if TYPE_CHECKING:
    from dilithium_lab.engine.search.front import FrontPoint

_KIB, _MILLION = 1024, 1e6
_LINES = 5
_MARKERS = "osD^v"


def plot_trade(points: Sequence["FrontPoint"], title: str, target: str, rank: Rank) -> Picture:
    right = 1.25 * max(point.flash_bytes for point in points) / _KIB
    with drawing(WIDTH, 3.6) as figure:
        axes = figure.add_subplot()
        for number, (ram, steps) in enumerate(staircases(points, rank)):
            sizes = [point.flash_bytes / _KIB for point in steps]
            times = [getattr(point, rank.figure) / _MILLION for point in steps]
            axes.step(
                [*sizes, right],
                [*times, times[-1]],
                where="post",
                color=COLOURS[number % len(COLOURS)],
                linestyle=DASHES[number % 2],
                marker=_MARKERS[number],
                markersize=3,
                markevery=slice(len(steps)),
                label=f"{ram:,} B",
            )
        left = min(point.flash_bytes for point in points) / _KIB / 1.15
        axes.set_xscale("log", base=2)
        ticks = [x * 2**n for n in range(9) for x in (1, 1.5) if left <= x * 2**n <= right]
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set_xlim(left, right)
        scale_time(axes)
        axes.set_xlabel("flash (KiB)")
        axes.set_ylabel(f"million {rank.unit}, {target}")
        axes.set_title(f"{title}, modelled", parse_math=False)
        axes.grid(True)
        figure.legend(title="RAM at most", loc="outside right center")
    return Picture(figure)


def staircases(
    points: Sequence["FrontPoint"], rank: Rank
) -> Iterator[tuple[int, list["FrontPoint"]]]:
    """For a few amounts of RAM, by rising flash, the points that beat all smaller ones."""
    time = attrgetter(rank.figure)
    rams = sorted(point.ram_bytes for point in points)
    low, high = math.ceil(rams[0] * 1.1), rams[-1]
    levels = (low * (high / low) ** ((n / (_LINES - 1)) ** 1.6) for n in range(_LINES - 1))
    for ram in sorted({max(x for x in rams if x <= level) for level in (*levels, high)}):
        steps: list[FrontPoint] = []
        for point in sorted(points, key=lambda x: (x.flash_bytes, time(x))):
            if point.ram_bytes <= ram and (
                not steps or time(point) < time(steps[-1]) * (1 - RESOLUTION)
            ):
                steps.append(point)
        yield ram, steps
