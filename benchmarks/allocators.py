"""Arena and time of `place`, beside first fit by size and omnimalloc, in one run.

omnimalloc runs twice: with its default allocator, and with its exact search under our time limit.
Every answer, the peer's too, must pass our checker. Times are CPU time of the whole process, and
ours include validating the problem and checking the answer.

    python benchmarks/allocators.py [CSV ...] [--time-limit SECONDS]

Without files it takes MiniMalloc's problems from ../shared/baselines/minimalloc, if they are there.
A name such as A.1048576.csv gives a capacity.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from random import Random

import omnimalloc
from omnimalloc.allocators import SupermallocAllocator

from allocator.check import collisions
from allocator.formats.lifetimes import read_csv
from allocator.placement import DoesNotFit, peak, place
from allocator.problem import Buffer, Problem
from allocator.table import Table

MINIMALLOC = Path(__file__).resolve().parents[2] / "shared" / "baselines" / "minimalloc"
# Its threads try different orders, so it finds more with many, even on few cores.
PEER_THREADS = 12

Offsets = dict[str, int]


def crowded(count: int) -> Problem:
    """Random lifetimes and sizes, with up to about 200 buffers alive at once."""
    random = Random(count)
    births = [random.randrange(count) for _ in range(count)]
    return Problem(
        tuple(
            Buffer(str(n), birth, birth + random.randint(1, 320), random.randint(1, 4096))
            for n, birth in enumerate(births)
        )
    )


def cases(files: list[Path]) -> Iterator[tuple[str, Problem, int | None]]:
    for path in files or sorted(MINIMALLOC.glob("*.csv")):
        name, _, capacity = path.stem.partition(".")
        yield name, read_csv(path), int(capacity) if capacity.isdigit() else None
    for count in () if files else (2000, 20000):
        yield "random", crowded(count), None


def ours(problem: Problem, method: str, capacity: int | None, time_limit: float) -> Offsets:
    try:
        return dict(place(problem, method=method, capacity=capacity, time_limit=time_limit).offsets)
    except DoesNotFit as refusal:
        if refusal.best is None:
            raise
        return dict(refusal.best.offsets)


def theirs(problem: Problem, allocator: SupermallocAllocator | None) -> Offsets:
    requests = [omnimalloc.Allocation(b.id, b.size, b.lower, b.upper) for b in problem.buffers]
    return {placed.id: placed.offset for placed in omnimalloc.allocate(requests, allocator)}


def measure(problem: Problem, allocate: Callable[[Problem], Offsets]) -> tuple[int, float]:
    start = time.process_time()
    offsets = allocate(problem)
    seconds = time.process_time() - start
    if found := collisions(problem, offsets, limit=1):
        sys.exit(f"a placement is invalid: {found[0]}")
    return max(offsets[buffer.id] + buffer.size for buffer in problem.buffers), seconds


def main() -> int:
    parser = argparse.ArgumentParser(description="Compare allocators on the same problems.")
    parser.add_argument("files", nargs="*", type=Path, metavar="CSV")
    parser.add_argument("--time-limit", type=float, default=5, help="for each search (default 5)")
    arguments = parser.parse_args()
    rows, misfits = [], []
    for name, problem, capacity in cases(arguments.files):
        print(f"{name}, {len(problem.buffers):,} buffers", file=sys.stderr)
        limits = {"capacity": capacity, "time_limit": arguments.time_limit}
        rivals = [partial(ours, method=method, **limits) for method in ("auto", "first-fit")]
        peers = None, SupermallocAllocator(timeout=arguments.time_limit, num_threads=PEER_THREADS)
        rivals += [partial(theirs, allocator=peer) for peer in peers]
        results = [measure(problem, rival) for rival in rivals]
        load = max(peak(problem).bytes, 1)
        cells = [f"{arena / load:.3f} in {seconds:.2f} s" for arena, seconds in results]
        rows.append([name, len(problem.buffers), *cells])
        if capacity is not None and results[0][0] > capacity:
            misfits.append(name)
    columns = ["problem", "buffers", "auto", "first-fit", "omnimalloc", "its supermalloc"]
    print(Table(columns, rows, title="Arena ÷ peak load, and CPU time"))
    print(f"auto missed the capacity of {', '.join(misfits) or 'none'}.")
    return 1 if misfits else 0


if __name__ == "__main__":
    sys.exit(main())
