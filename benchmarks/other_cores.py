"""ML-DSA-65 on RV32IMC beside mldsa-native, and the portable C there and on a Cortex-M0+.

The work is the peers': the key from the all-zero seed, deterministic signing with an empty context,
and verification of the first message. Instruction counts are exact, so the peers' recorded counts
compare with ours on any machine. Where a peer has several builds, its fastest is taken.
Signing is the mean over a few messages whose rejections are typical, as the peers' is on RV32.
"""

import argparse
import csv
import sys
import tempfile
from pathlib import Path

import dilithium_lab as lab
from allocator.table import Table

SET = "ML-DSA-65"
SMALL = {"target": "rv32imc", "ram": 3072, "secret_scratch": True, "only": ["sign", "verify"]}
# Title, the export's choices, the core, and the peer.
BUILDS = (
    ("rv32imc, 3072 B, secret scratch", SMALL, "rv32imc", "mldsa-native"),
    ("portable", {"target": "portable"}, "rv32imc", "mldsa-native"),
    ("portable", {"target": "portable"}, "cortex-m0plus", "PQClean"),
)


def fastest(records: list[dict], peer: str, core: str, operation: str) -> int:
    return min(
        int(each["instructions"])
        for each in records
        if each["implementation"].startswith(peer)
        and (each["cpu"], each["parameter_set"], each["operation"]) == (core, SET, operation)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).resolve().parents[2] / "shared"
    parser.add_argument("--shared", type=Path, default=default, help="the reference data")
    parser.add_argument("--cctv", action="store_true", help="sign all CCTV's messages; slow")
    given = parser.parse_args()
    tables = [given.shared / "baselines" / name for name in ("small.csv", "cortex-m.csv")]
    if not all(each.exists() for each in tables):
        print(f"skipped: the peers' counts are not in {given.shared}/baselines", file=sys.stderr)
        return
    records = [row for each in tables for row in csv.DictReader(each.read_text().splitlines())]
    messages = given.shared / f"conformance/cctv/benchmark/{SET}.json" if given.cctv else None
    rows = []
    for title, choices, core, peer in BUILDS:
        with tempfile.TemporaryDirectory() as folder:
            lab.export(SET, folder, progress=True, **choices)
            measured = lab.measure(folder, core, messages, progress=True)
        for cost in measured.operations:
            if cost.ram_bytes > choices.get("ram", cost.ram_bytes):
                sys.exit(f"{cost.operation} takes {cost.ram_bytes} B, which is over its budget")
            theirs = fastest(records, peer, core, cost.operation)
            figures = cost.ram_bytes, cost.instructions, peer, theirs
            rows.append(
                (title, core, cost.operation, *figures, f"{cost.instructions / theirs:.2f}")
            )
    columns = ("export", "core", "operation", "RAM", "instructions", "peer", "its count", "ratio")
    print(Table(columns, rows).to_markdown())


if __name__ == "__main__":
    main()
