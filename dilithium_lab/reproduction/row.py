"""A published figure beside ours, and the range in which ours must lie."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

Kind = Literal["derived", "measured", "modelled", "fitted"]
Range = tuple[float, float]

KINDS: dict[Kind, str] = {
    "derived": "follows from the parameters or a plan",
    "measured": "was built, or run on an emulated core",
    "modelled": "comes from a model of time or chance",
    "fitted": "rests on a constant or an assumption that was chosen to meet the figure",
}
TOLERANCE = 0.10
"""What we ask of a model where no difference is known, and of a match."""

DIGITS = 4
"""Our figures are rounded to so many decimal places."""


def about(figure: float) -> Range:
    """Within the tolerance of a figure."""
    return figure * (1 - TOLERANCE), figure * (1 + TOLERANCE)


def exactly(figure: float) -> Range:
    return figure, figure


def as_printed(figure: float) -> Range:
    """All that rounds to a figure. A whole number is taken to be exact."""
    if isinstance(figure, int):
        return exactly(figure)
    half = 10.0 ** int(Decimal(str(figure)).as_tuple().exponent) / 2
    return figure - half, figure + half


@dataclass(frozen=True)
class Row:
    """`published` is data from the paper `source`, found at `citation`. `ours` is computed."""

    source: str
    quantity: str
    published: float
    ours: float
    unit: str
    note: str = ""
    citation: str = ""
    kind: Kind = "derived"
    expected: Range | None = None
    """The range that the note's reason predicts; without one, the published figure as printed.

    It is worked out from the paper's figures, and never from `ours` or from our kernels' costs,
    or else it would move with a fault.
    """

    @property
    def difference(self) -> float:
        """How far ours lies above the published figure, as a share of it."""
        return (self.ours - self.published) / (abs(self.published) or 1)

    @property
    def bounds(self) -> Range:
        low, high = self.expected or as_printed(self.published)
        return round(low, DIGITS), round(high, DIGITS)

    @property
    def in_range(self) -> bool:
        return self.bounds[0] <= self.ours <= self.bounds[1]

    @property
    def matches(self) -> bool:
        """Whether it is evidence that we reproduce the figure, which a fitted row never is."""
        return self.in_range and self.kind != "fitted" and abs(self.difference) <= TOLERANCE
