"""What the modules of rows share: each paper gives its figures for three parameter sets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dilithium_lab.reproduction.row import Row
from dilithium_lab.spec.parameters import SETS, Parameters

KIB = 1024


@dataclass(frozen=True)
class Paper:
    name: str
    sets: tuple[Parameters, ...]

    def row(
        self, citation: str, quantity: str, published: float, ours: float, unit: str, note: str = ""
    ) -> Row:
        return Row(self.name, quantity, published, round(ours, 4), unit, note, citation)

    def each_set(
        self,
        citation: str,
        quantity: str,
        published: Sequence[float],
        ours: Callable[[Parameters], float],
        unit: str,
        note: Callable[[Parameters, float], str] = lambda p, published: "",
    ) -> list[Row]:
        """A row for each set. `note` is given the set and its published figure."""
        return [
            self.row(citation, f"{quantity}, {p.name}", figure, ours(p), unit, note(p, figure))
            for p, figure in zip(self.sets, published, strict=True)
        ]


BRS22 = Paper("brs22", tuple(SETS[f"Dilithium{level}"] for level in (2, 3, 5)))
GKS21 = Paper("gks21", tuple(SETS[f"Dilithium{number}-r2"] for number in (2, 3, 4)))
