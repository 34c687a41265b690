"""What the modules of rows share: each paper gives its figures for three parameter sets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dilithium_lab.reproduction.row import DIGITS, Kind, Range, Row
from dilithium_lab.spec.parameters import SETS, Parameters

KIB = 1024


@dataclass(frozen=True)
class Paper:
    name: str
    sets: tuple[Parameters, ...]

    def row(
        self,
        citation: str,
        quantity: str,
        published: float,
        ours: float,
        unit: str,
        note: str = "",
        *,
        kind: Kind = "derived",
        expected: Range | None = None,
    ) -> Row:
        ours = round(ours, DIGITS)
        return Row(self.name, quantity, published, ours, unit, note, citation, kind, expected)

    def each_set(
        self,
        citation: str,
        quantity: str,
        published: Sequence[float],
        ours: Callable[[Parameters], float],
        unit: str,
        note: Callable[[Parameters, float], str] = lambda p, published: "",
        expected: Callable[[Parameters, float], Range | None] = lambda p, published: None,
        *,
        kind: Kind = "derived",
    ) -> list[Row]:
        """A row for each set. `note` and `expected` are given the set and its published figure."""
        return [
            self.row(
                citation,
                f"{quantity}, {p.name}",
                figure,
                ours(p),
                unit,
                note(p, figure),
                kind=kind,
                expected=expected(p, figure),
            )
            for p, figure in zip(self.sets, published, strict=True)
        ]


BRS22 = Paper("brs22", tuple(SETS[f"Dilithium{level}"] for level in (2, 3, 5)))
GKS21 = Paper("gks21", tuple(SETS[f"Dilithium{number}-r2"] for number in (2, 3, 4)))
ZHAO22 = Paper("zhao22", BRS22.sets)
