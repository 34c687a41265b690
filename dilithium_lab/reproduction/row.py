"""A published figure beside ours."""

from dataclasses import dataclass

TOLERANCE = 0.10
"""A row that differs by more than this share needs a note that accounts for the difference."""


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

    @property
    def difference(self) -> float:
        """How far ours lies above the published figure, as a share of it."""
        return (self.ours - self.published) / (abs(self.published) or 1)
