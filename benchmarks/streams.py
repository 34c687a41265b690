"""The streamed operations in 3 KiB of whole RAM, and in the least, measured on the Cortex-M4.

The work is that of headline.py. Callbacks are answered by the emulator, and count for nothing.
"""

import tempfile
from pathlib import Path

from tqdm import tqdm

import dilithium_lab as lab
from allocator.table import Table
from dilithium_lab.engine import Export
from dilithium_lab.mldsa.peers import peers

SETS = ("ML-DSA-44", "ML-DSA-65", "ML-DSA-87")
JOBS = {
    "public key": ("keygen", None),
    "sign": ("sign", None),
    "sign from a seed": ("sign", "seed"),
    "verify": ("verify", None),
}
CALLERS_BYTES = 32  # The model leaves out rnd, as its signing is deterministic.
MESSAGES = Path(__file__).resolve().parents[2] / "shared/conformance/cctv/benchmark"


def measured(name: str, operation: str, key_format: str | None, whole_ram: int | None):
    choices = {"stream": True, "key_format": key_format}
    points = lab.explore(name, operation, **choices).points
    room = (whole_ram or 0) - CALLERS_BYTES * (operation == "sign")
    point = [points[0], *(x for x in points if x.whole_ram_bytes <= room)][-1]
    messages = MESSAGES / f"{name}.json"
    with tempfile.TemporaryDirectory() as folder:
        Export([lab.plan(name, operation, ram=point.ram_bytes, **choices)]).save(folder)
        given = messages if messages.exists() else None
        plain = lab.measure(folder, messages=given).operation(operation)
        return plain, lab.measure(folder, watchdog=True).operation(operation)


def main() -> None:
    rows = []
    work = [(ram, job) for ram in (3072, None) for job in JOBS]
    for ram, job in tqdm(work, disable=None):
        operation, key_format = JOBS[job]
        costs, fed = zip(*(measured(x, operation, key_format, ram) for x in SETS), strict=True)
        marks = [
            next(x for x in peers(n, operation, "cortex-m4") if "stack" in x.name) for n in SETS
        ]
        cells = [
            (f"{x.whole_ram_bytes:,}" for x in costs),
            (f"{x.instructions / 1e6:.2f}" for x in costs),
            (f"{x.instructions / y.instructions:.2f}" for x, y in zip(costs, marks, strict=True)),
            (f"{x.read_bytes + x.written_bytes:,}" for x in costs),
        ]
        stretch = max(x.stretch_instructions for x in fed)
        rows.append((f"{ram:,} B" if ram else "least", job, *map(" / ".join, cells), stretch))
    columns = ("budget", "operation", "whole RAM", "M instructions", "ratio to m4fstack")
    print(Table((*columns, "bytes moved", "longest stretch"), rows).to_markdown())


if __name__ == "__main__":
    main()
