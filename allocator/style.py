"""The one style of all figures, and pictures that give the same bytes each time.

    with drawing(WIDTH, 3) as figure:
        figure.subplots().plot(x, y, **series(0))
    return Picture(figure)

Neither pyplot nor the caller's matplotlib settings are used or changed. Pass `parse_math=False`
with any text that comes from a user.
"""

from __future__ import annotations

import io
import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from allocator.errors import choose
from allocator.files import write_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("svg", "pdf", "png")
DIAGRAM_FORMATS = (*FORMATS, "tikz", "html")
WIDTH = 13.4 / 2.54
"""Inches across the text of a one-column journal, so that a figure prints at its own size."""
FONT_SIZE = 7.0

INK, GREY, FAINT = "#1a1a1a", "#666666", "#e0e0e0"
COLOURS = ("#0072b2", "#e69f00", "#000000", "#56b4e9", "#d55e00", "#009e73", "#cc79a7", "#999999")
"""Okabe and Ito's colours for lines and markers, ordered so that neighbours differ in lightness."""
FILLS = ("#dcecf7", "#f2c879", "#ffffff", "#7fb2d6", "#f6d9c4", "#66c5ab", "#ecd3e1", "#bbbbbb")
"""Tints of `COLOURS`, for areas that carry dark text or a hatch."""
ACCENT = "#b03a00"
HATCHES = ("", "////", "....", "\\\\\\\\", "xxxx", "----", "||||", "oo")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
DASHES = ("-", "--", "-.", ":")

_SETTINGS = {
    "font.family": "sans-serif",
    # DejaVu Sans comes with matplotlib. Verdana has its widths, for SVG viewers that lack it.
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": FONT_SIZE,
    "text.color": INK,
    "text.hinting": "no_hinting",  # Text is then as wide in a PNG as in a PDF.
    "axes.titlesize": FONT_SIZE + 1,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.min_exponent": 5,  # An exponent would be too small to read.
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.5,
    "hatch.linewidth": 0.4,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "patch.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.fonttype": "none",
    "svg.hashsalt": "allocator",
}
_UNDATED: dict[str, dict[str, None]] = {
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "png": {"Software": None},
}
PRINT_DPI, _SCREEN_DPI = 200, 110


def series(index: int) -> dict[str, Any]:
    """`plot` arguments for the index-th line. Marker and dash tell it apart without colour."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        "linestyle": DASHES[index % len(DASHES)],
    }


def area(index: int) -> dict[str, Any]:
    """`bar` arguments for the index-th area. The hatch tells it apart without colour."""
    return {
        "facecolor": FILLS[index % len(FILLS)],
        "hatch": HATCHES[index % len(HATCHES)],
        "edgecolor": INK,
    }


@contextmanager
def drawing(
    width: float = WIDTH, height: float = 3.5, *, layout: str | None = "constrained"
) -> Iterator[Figure]:
    """A new figure, in inches. The style holds for whatever is drawn inside the `with`."""
    from matplotlib.figure import Figure

    with _styled():
        figure = Figure(figsize=(width, height))
        figure.set_layout_engine(cast("Any", layout))
        yield figure
        if figure.get_layout_engine():
            # A layout engine moves things a little at each rendering, so it runs only once.
            figure.draw_without_rendering()
            figure.set_layout_engine("none")


class Picture:
    """A finished figure. It shows inline in Jupyter; `figure` is matplotlib's, to adjust."""

    def __init__(self, figure: Figure) -> None:
        self.figure = figure

    def render(self, format: str = "svg", *, dpi: int = PRINT_DPI) -> bytes:
        """The bytes of an `svg`, `pdf` or `png` file."""
        format = choose("picture format", format, FORMATS)
        out = io.BytesIO()
        with _styled():
            self.figure.savefig(out, format=format, dpi=dpi, metadata=_UNDATED[format])
        return out.getvalue()

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the picture, in the format that the suffix of `path` names."""
        return write_file(path, self.render(Path(path).suffix.removeprefix(".")))

    def _repr_png_(self) -> bytes:
        return self.render("png", dpi=_SCREEN_DPI)

    def __repr__(self) -> str:
        width, height = self.figure.get_size_inches()
        return f"<Picture, {width:.1f} by {height:.1f} inches>"


def pdf_of(pages: Sequence[Picture]) -> bytes:
    """One PDF file with a page for each picture."""
    from matplotlib.backends.backend_pdf import PdfPages

    out = io.BytesIO()
    with _styled(), PdfPages(out, metadata=_UNDATED["pdf"]) as document:
        for page in pages:
            document.savefig(page.figure)
    return out.getvalue()


def pictures_named(*stems: str) -> Callable[[str], object]:
    """A test for the file names of these pictures, in any format and on any page."""
    names = "|".join(map(re.escape, stems))
    return re.compile(rf"(?:{names})(?:-\d+)?\.(?:svg|pdf|png|tex|html)").fullmatch


@contextmanager
def _styled() -> Iterator[None]:
    import matplotlib
    import matplotlib.style
    from cycler import cycler

    settings: Any = _SETTINGS | {"axes.prop_cycle": cycler(color=COLOURS)}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        # An SVG keeps such a character as text, for the viewer's fonts to draw.
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from")
        yield
