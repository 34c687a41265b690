"""Exports for a budget of flash, built at -Os and measured on an emulated core beside peers.

The peers were built to verify only, at -Os with arm-none-eabi-gcc 12.2.1, and run on the emulated
Cortex-M4: wolfSSL 5.9.4 with its smallest memory and small code, and mldsa-native with REDUCE_RAM.
Instruction counts are exact, so their recorded counts compare with ours on any machine.
"""

import sys
import tempfile
from typing import NamedTuple

from tqdm import tqdm

import dilithium_lab as lab
from allocator.placement import DoesNotFit
from allocator.table import Table

LEVELS = ("ML-DSA-44", "ML-DSA-65", "ML-DSA-87")
MOST_ERROR = 0.03

# Flash, RAM and instructions.
PEERS = {
    ("wolfSSL", "ML-DSA-65"): (6088, 6096, 5354861),
    ("wolfSSL", "ML-DSA-87"): (6076, 6352, 9453603),
    ("mldsa-native", "ML-DSA-65"): (8428, 12384, 3334125),
    ("mldsa-native", "ML-DSA-87"): (8440, 14712, 5704938),
}


class Build(NamedTuple):
    sets: tuple[str, ...]
    only: tuple[str, ...]
    target: str
    image: int
    ram: int
    ratio: float | None = None
    """The most instructions, as a multiple of wolfSSL's."""


BUILDS = (
    Build(("ML-DSA-65",), ("verify",), "cortex-m4", 2560, 2672, 2.5),
    Build(("ML-DSA-65",), ("verify",), "cortex-m4", 4096, 2672, 0.75),
    Build(("ML-DSA-87",), ("verify",), "cortex-m4", 6000, 2048, 0.65),
    Build(("ML-DSA-65",), ("verify",), "cortex-m0plus", 4096, 2672, 1.35),
    Build(("ML-DSA-87",), (), "cortex-m4", 8192, 8192),
    Build(LEVELS, (), "cortex-m4", 11264, 8192),
)


def measure(build: Build) -> tuple[list[tuple[object, ...]], bool]:
    """A row for each operation, and whether the build keeps to its budgets, model and ratio."""
    with tempfile.TemporaryDirectory() as folder:
        limits = {"image": build.image, "ram": build.ram, "only": build.only}
        try:
            export = lab.export(build.sets, folder, target=build.target, cflags="-Os", **limits)
        except DoesNotFit as refusal:
            tqdm.write(str(refusal), sys.stderr)
            return [], False
        measured = lab.measure(folder, cflags="-Os")
    error = export.image_bytes / measured.flash_bytes - 1
    holds = 0 <= error <= MOST_ERROR and export.image_bytes <= build.image
    sizes = measured.flash_bytes, measured.flash_without_keccak_bytes, f"{error:+.1%}"
    rows = []
    for cost in measured.operations:
        ratio = cost.instructions / PEERS["wolfSSL", cost.set][2] if build.ratio else None
        holds &= cost.ram_bytes <= build.ram and (not ratio or ratio <= build.ratio)
        figures = cost.ram_bytes, f"{cost.instructions / 1e6:.2f}", ratio and f"{ratio:.2f}"
        budget = f"{build.image:,} B, {build.ram:,} B of RAM"
        rows.append((budget, build.target, f"{cost.set} {cost.operation}", *sizes, *figures))
    return rows, holds


def main() -> None:
    """Numbers on the command line choose some of the builds, counted from 1."""
    builds = [BUILDS[int(number) - 1] for number in sys.argv[1:]] or BUILDS
    results = [measure(build) for build in tqdm(builds, leave=False, disable=None)]
    rows = [row for found, _ in results for row in found]
    for (peer, name), (flash, ram, instructions) in PEERS.items():
        ratio = instructions / PEERS["wolfSSL", name][2]
        figures = flash, None, None, ram, f"{instructions / 1e6:.2f}", f"{ratio:.2f}"
        rows.append((peer, "cortex-m4", f"{name} verify", *figures))
    flash = ("Flash (B)", "Without Keccak", "Model's error")
    time = ("Million instructions", "Ratio to wolfSSL")
    print(Table(("Budget", "Core", "Operation", *flash, "RAM (B)", *time), rows).to_markdown())
    if missed := [build for build, (_, holds) in zip(builds, results, strict=True) if not holds]:
        sys.exit(f"missed: {missed}")


if __name__ == "__main__":
    main()
