"""Build a spread of points from each signing front, and hold the cost model to the emulator."""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import product

from tqdm import tqdm

import dilithium_lab as lab
from allocator.table import Table
from dilithium_lab.engine import Export

SETS = ("ML-DSA-44", "ML-DSA-65", "ML-DSA-87")
OPERATIONS = ("keygen", "sign", "verify")
POINTS = 8


def measure(job: tuple) -> list[tuple]:
    """(operation, relative error in instructions, bytes of RAM to spare) for each point."""
    name, target = job
    found = []
    for number in range(POINTS):
        choices = {"target": target, "secret_scratch": number % 2 == 0}
        plans = []
        for operation in OPERATIONS:
            front = lab.explore(name, operation, **choices)
            # The techniques are crowded at the small end.
            point = front.points[round((len(front) - 1) * (number / (POINTS - 1)) ** 2)]
            plans.append(front.within(point.ram_bytes))
        with tempfile.TemporaryDirectory() as folder:
            Export(plans, target).save(folder)
            measured = lab.measure(folder)
        for plan in plans:
            model, cost = plan.estimate(), measured.operation(plan.operation)
            error = model.instructions / cost.instructions - 1
            found.append((plan.operation, error, model.ram_bytes - cost.ram_bytes))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=["cortex-m4"])
    jobs = list(product(SETS, parser.parse_args().targets))
    rows = []
    with ProcessPoolExecutor() as pool:
        results = tqdm(pool.map(measure, jobs), total=len(jobs))
        for (name, target), found in zip(jobs, results, strict=True):
            for operation in OPERATIONS:
                _, errors, spare = zip(*(f for f in found if f[0] == operation), strict=True)
                span = f"{min(errors):+.1%} to {max(errors):+.1%}"
                rows.append((target, name, operation, span, min(spare), max(spare)))
    columns = ("target", "set", "operation", "error in instructions", "least spare", "most spare")
    print(Table(columns, rows).to_markdown())
    if any(row[4] < 0 for row in rows):
        sys.exit("measured RAM exceeds the model's")


if __name__ == "__main__":
    main()
