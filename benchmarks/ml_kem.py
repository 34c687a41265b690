"""The ML-KEM example, exported for a RAM budget and measured on an emulated core beside peers.

Instruction counts are exact, so the peers' recorded counts compare with ours on any machine.
"""

import sys
import tempfile
from pathlib import Path

from tqdm import tqdm

import dilithium_lab as lab
from allocator.table import Table
from dilithium_lab.engine import load_scheme

SCHEME = load_scheme(Path(__file__).resolve().parents[1] / "examples/ml_kem")

# Name, target, peer, and the budget; None is the peer's own RAM.
BUILDS = (
    ("1,664 B", "cortex-m4", "pqm4 m4fstack", 1664),
    ("m4fstack's RAM", "cortex-m4", "pqm4 m4fstack", None),
    ("1,664 B, Cortex-M0+", "cortex-m0plus", "PQClean", 1664),
)


def measure(p, target: str, peer: str, ram: int | None) -> dict[str, tuple[str, ...]]:
    """RAM, instructions and their ratio to the peer's, for each operation."""
    marks = {
        op: next(mark for mark in SCHEME.peers(p, op, target) if mark.name == peer)
        for op in SCHEME.operation_names
    }
    budgets = {op: ram or mark.ram_bytes for op, mark in marks.items()}
    with tempfile.TemporaryDirectory() as folder:
        lab.export(p.name, folder, ram=budgets, target=target, scheme=SCHEME)
        measured = lab.measure(folder, scheme=SCHEME)
    figures = {}
    for op, mark in marks.items():
        cost = measured.operation(op)
        if cost.ram_bytes > budgets[op]:
            sys.exit(f"{p.name} {op} takes {cost.ram_bytes} B, over its budget of {budgets[op]}")
        ratio = cost.instructions / mark.instructions
        figures[op] = f"{cost.ram_bytes:,}", f"{cost.instructions / 1000:,.0f}", f"{ratio:.2f}"
    return figures


def main() -> None:
    rows = []
    for title, target, peer, ram in tqdm(BUILDS, leave=False, disable=None):
        levels = [measure(p, target, peer, ram) for p in SCHEME.sets]
        for op in SCHEME.operation_names:
            cells = zip(*(level[op] for level in levels), strict=True)
            rows.append((title, op, *map(" / ".join, cells), peer))
    columns = ("Budget", "Operation", "RAM (B)", "Thousand instructions", "Ratio", "To")
    print(Table(columns, rows).to_markdown())


if __name__ == "__main__":
    main()
