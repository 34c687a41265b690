"""The streamed operations in 3 KiB of whole RAM, and in the least, measured on the Cortex-M4.

Signing is the mean over the 8 typical messages that `measure` signs. Callbacks are answered by the
emulator, and count for nothing. The longest stretch comes from a second build, with the hook.
"""

import sys
import tempfile

from tqdm import tqdm

import dilithium_lab as lab
from allocator.table import Table
from dilithium_lab.engine import Export
from dilithium_lab.mldsa.messages import typical_messages
from dilithium_lab.mldsa.peers import peers

SETS = ("ML-DSA-44", "ML-DSA-65", "ML-DSA-87")
JOBS = {
    "public key": ("keygen", None),
    "sign": ("sign", None),
    "sign from a seed": ("sign", "seed"),
    "verify": ("verify", None),
}
WHOLE_RAM_BYTES = 3072


def measured(name: str, operation: str, key_format: str | None, whole_ram: int | None):
    """The fastest point that fits, or with no budget the smallest; and its longest stretch."""
    choices = {"stream": True, "key_format": key_format}
    points = lab.explore(name, operation, **choices).points
    fitting = [x for x in points if x.whole_ram_bytes <= whole_ram] if whole_ram else points[:1]
    if not fitting:
        sys.exit(f"no {name} {operation} with {choices} fits {whole_ram} B of whole RAM")
    with tempfile.TemporaryDirectory() as folder:
        Export([lab.plan(name, operation, ram=fitting[-1].ram_bytes, **choices)]).save(folder)
        cost = lab.measure(folder).operation(operation)
        fed = lab.measure(folder, messages=typical_messages(name)[:1], watchdog=True)
    if whole_ram and cost.whole_ram_bytes > whole_ram:
        sys.exit(f"{name} {operation} takes {cost.whole_ram_bytes} B, over {whole_ram} B")
    return cost, fed.operation(operation).stretch_instructions


def row(job: str, whole_ram: int | None) -> tuple:
    operation, key_format = JOBS[job]
    results = [measured(name, operation, key_format, whole_ram) for name in SETS]
    costs, stretches = zip(*results, strict=True)
    marks = [next(x for x in peers(n, operation, "cortex-m4") if "stack" in x.name) for n in SETS]
    cells = [
        (f"{x.whole_ram_bytes:,}" for x in costs),
        (f"{x.instructions / 1e6:.1f}" for x in costs),
        (f"{x.instructions / y.instructions:.2f}" for x, y in zip(costs, marks, strict=True)),
        (f"{x.read_bytes + x.written_bytes:,}" for x in costs),
    ]
    budget = f"{whole_ram:,} B" if whole_ram else "least"
    return budget, job, *map(" / ".join, cells), max(stretches)


def main() -> None:
    work = [(job, ram) for ram in (WHOLE_RAM_BYTES, None) for job in JOBS]
    rows = [row(*each) for each in tqdm(work, disable=None)]
    columns = ("budget", "operation", "whole RAM", "M instructions", "ratio to m4fstack")
    print(Table((*columns, "bytes moved", "longest stretch"), rows).to_markdown())


if __name__ == "__main__":
    main()
