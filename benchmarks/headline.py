"""Exports for a RAM budget, measured on an emulated core beside pqm4 and PQClean.

The work is the peers': the key from the all-zero seed, deterministic signing with an empty context,
the mean over the messages of CCTV's ML-DSA benchmark, and verification of the first. Instruction
counts are exact, so the peers' recorded counts compare with ours on any machine. Cycles are
estimated, for the peers as for us.
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tqdm import tqdm

import dilithium_lab as lab
from allocator.table import Table
from dilithium_lab.engine import Export
from dilithium_lab.mldsa.peers import peers

SETS = ("ML-DSA-44", "ML-DSA-65", "ML-DSA-87")
OPERATIONS = ("keygen", "sign", "verify")
M4, M0 = "cortex-m4", "cortex-m0plus"

# Name, target, operations, peer, and the budget; a float is a share of the peer's own RAM.
BUILDS = (
    ("2048 B, secret scratch", M4, OPERATIONS, "pqm4 m4fstack", 2048),
    ("3072 B", M4, OPERATIONS, "pqm4 m4fstack", 3072),
    ("m4fstack's RAM", M4, OPERATIONS, "pqm4 m4fstack", 1.0),
    ("2048 B", M4, ("sign",), "pqm4 m4fstack", 2048),
    ("12288 B", M4, ("sign",), "pqm4 m4f", 12288),
    ("16384 B", M4, ("sign",), "pqm4 m4f", 16384),
    ("a third of m4f's RAM", M4, ("sign",), "pqm4 m4f", 1 / 3),
    ("unlimited", M4, OPERATIONS, "pqm4 m4f", 2**20),
    ("2672 B, Cortex-M0+", M0, ("verify",), "PQClean", 2672),
)


def measure(job: tuple) -> list[tuple]:
    name, messages = job
    rows = []
    for title, target, operations, peer_name, ram in BUILDS:
        marks = {
            op: next(mark for mark in peers(name, op, target) if mark.name == peer_name)
            for op in operations
        }
        share = isinstance(ram, float)
        budgets = {op: int(ram * x.ram_bytes) if share else ram for op, x in marks.items()}
        choices = {"target": target, "secret_scratch": "scratch" in title}
        plans = [lab.plan(name, op, ram=budget, **choices) for op, budget in budgets.items()]
        for (op, mark), plan in zip(marks.items(), plans, strict=True):
            with tempfile.TemporaryDirectory() as folder:  # Alone, so that the flash is its own.
                Export([plan], target).save(folder)
                measured = lab.measure(folder, messages=messages)
            cost = measured.operation(op)
            if cost.ram_bytes > budgets[op]:
                sys.exit(f"{name} {op} takes {cost.ram_bytes} B, over its budget of {budgets[op]}")
            ratio = f"{cost.instructions / mark.instructions:.2f}"
            cycles = f"{cost.cycles / mark.cycles:.2f}" if mark.cycles else ""
            figures = cost.ram_bytes, measured.flash_bytes, cost.instructions, cost.cycles
            rows.append((title, name, op, *figures, mark.name, ratio, cycles))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).resolve().parents[2] / "shared/conformance/cctv/benchmark"
    parser.add_argument("--messages", type=Path, default=default, help="ML-DSA/benchmark of CCTV")
    folder = parser.parse_args().messages
    if not folder.is_dir():
        print(f"no {folder}: signing our own 8 typical messages instead", file=sys.stderr)
    jobs = [(name, folder / f"{name}.json" if folder.is_dir() else None) for name in SETS]
    with ProcessPoolExecutor() as pool:
        rows = [row for rows in tqdm(pool.map(measure, jobs), total=len(jobs)) for row in rows]
    titles = [build[0] for build in BUILDS]
    rows.sort(key=lambda row: (titles.index(row[0]), OPERATIONS.index(row[2])))
    columns = (
        "build",
        "set",
        "operation",
        "RAM",
        "flash",
        "instructions",
        "cycles",
        "peer",
        "ratio",
        "of cycles",
    )
    print(Table(columns, rows).to_markdown())


if __name__ == "__main__":
    main()
