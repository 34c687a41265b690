"""Gather the rows, and show them."""

import importlib
import pkgutil
import sys
import textwrap
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from allocator.errors import choose
from allocator.table import Table
from dilithium_lab.reproduction.row import KINDS, TOLERANCE, Row

PAPERS = {
    "brs22": "Bos, Renes and Sprenkels, Dilithium for Memory Constrained Devices",
    "gks21": "Greconici, Kannwischer and Sprenkels, "
    "Compact Dilithium Implementations on Cortex-M3 and Cortex-M4",
    "zhao22": "Zhao et al., "
    "A Compact and High-Performance Hardware Architecture for CRYSTALS-Dilithium",
}
_COLUMNS = ("quantity", "where", "published", "ours", "unit", "differs", "kind", "range", "note")


@dataclass(frozen=True)
class Reproduction:
    """Published figures beside ours."""

    rows: tuple[Row, ...]

    @property
    def unexplained(self) -> list[Row]:
        """Rows that lie outside the range that their reason predicts."""
        return [row for row in self.rows if not row.in_range]

    @property
    def counts(self) -> dict[str, int]:
        """Each row is counted once. One that is fitted is no match, however close it is."""
        held = [row for row in self.rows if row.in_range]
        matches, fitted = sum(r.matches for r in held), sum(r.kind == "fitted" for r in held)
        return {
            "matches": matches,
            "explained": len(held) - matches - fitted,
            "fitted": fitted,
            "unexplained": len(self.unexplained),
        }

    def table(self) -> Table:
        """All rows with their notes, for CSV, Markdown and LaTeX."""
        return Table(("source", *_COLUMNS), [(r.source, *_cells(r), r.note) for r in self.rows])

    def to_json(self) -> dict[str, Any]:
        """What `dilithium-lab reproduce --json` prints."""
        sources = {row.source: PAPERS[row.source] for row in self.rows}
        rows = [asdict(r) | {"expected": list(r.bounds), "in_range": r.in_range} for r in self.rows]
        return {"sources": sources, "counts": self.counts, "rows": rows}

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()

    def __repr__(self) -> str:
        sources = dict.fromkeys(row.source for row in self.rows)
        counts = self.counts
        summary = (
            f"{len(self.rows)} figures: {counts['matches']} match within {TOLERANCE:.0%}, and "
            f"{counts['explained']} differ as their reasons predict. {counts['fitted']} are fitted "
            f"and count as neither. {counts['unexplained']} lie outside their range."
        )
        key = "\n".join(f"{kind}: our figure {meaning}." for kind, meaning in KINDS.items())
        return "\n\n".join([*map(self._section, sources), key, textwrap.fill(summary, 100)])

    def _section(self, source: str) -> str:
        """Notes are too long for a terminal's table, so they follow it."""
        rows = [row for row in self.rows if row.source == source]
        notes = list(dict.fromkeys(row.note for row in rows if row.note))
        cells = [(*_cells(r), f"[{notes.index(r.note) + 1}]" if r.note else "") for r in rows]
        footnotes = [
            textwrap.fill(f"[{number}] {note}", 100, subsequent_indent="    ")
            for number, note in enumerate(notes, 1)
        ]
        table = Table(_COLUMNS, cells, f"{source}: {PAPERS[source]}")
        return "\n".join([str(table), "", *footnotes]).rstrip()


def _cells(row: Row) -> tuple[object, ...]:
    differs = f"{row.difference:+.1%}" if abs(row.difference) >= 0.0005 else ""
    within = range_text(row) if row.in_range else f"OUTSIDE {range_text(row)}"
    return row.quantity, row.citation, row.published, row.ours, row.unit, differs, row.kind, within


def range_text(row: Row) -> str:
    ends = (f"{end:,.0f}" if end >= 1000 else f"{end:.4g}" for end in row.bounds)
    return " to ".join(dict.fromkeys(ends))


def _say_what_cannot_be_measured() -> None:
    from dilithium_lab.reproduction.device import missing_tools

    if reasons := missing_tools():
        opening = "Nothing is emulated: RAM and cycles are modelled, and code size is left out."
        print(opening, *reasons, sep="\n  ", file=sys.stderr)


def reproduce(sources: str | Iterable[str] = ()) -> Reproduction:
    """Compute our side of each figure of `brs22`, `gks21` and `zhao22`, or of those named."""
    from tqdm import tqdm

    asked = [sources] if isinstance(sources, str) else sources
    wanted = {choose("paper", name, PAPERS) for name in asked} or set(PAPERS)
    if wanted & {"brs22", "gks21"}:
        _say_what_cannot_be_measured()
    unwanted = tuple(set(PAPERS) - wanted)
    found = pkgutil.iter_modules([str(Path(__file__).parent)])
    # A paper's own modules come first, and those that serve several papers after them.
    names = sorted(
        (module.name for module in found if not module.name.startswith(unwanted)),
        key=lambda name: (not name.startswith(tuple(PAPERS)), name),
    )
    rows: list[Row] = []
    for name in tqdm(names, "reproducing", delay=2, leave=False, disable=None):
        module = importlib.import_module(f"{__package__}.{name}")
        rows += module.rows() if hasattr(module, "rows") else []
    return Reproduction(tuple(r for s in PAPERS if s in wanted for r in rows if r.source == s))
