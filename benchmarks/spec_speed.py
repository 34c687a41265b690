"""Time the spec beside dilithium-py, on the same inputs, in one run.

Both start each call from the encoded key, and their outputs must agree. Times are CPU time of
the whole process, so threads inside numpy would count against us.

    python benchmarks/spec_speed.py [--cases N] [--rounds N]
"""

import argparse
import hashlib
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

from dilithium_py import ml_dsa

from allocator.table import Table
from dilithium_lab.spec.scheme import scheme

TARGET = 10

Operation = Callable[..., object]


def race(
    ours: Operation, theirs: Operation, cases: Sequence[Sequence[bytes]], rounds: int
) -> list[float]:
    """Milliseconds for one call of each: the mean over `cases`, in the best of `rounds`."""
    best = [float("inf")] * 2
    for _ in range(rounds):
        results = []
        for side, operation in enumerate((ours, theirs)):
            start = time.process_time()
            results.append([operation(*case) for case in cases])
            best[side] = min(best[side], 1000 * (time.process_time() - start) / len(cases))
        if results[0] != results[1]:
            sys.exit("the two implementations disagree")
    return best


def measure(name: str, peer: Any, count: int, rounds: int) -> dict[str, list[float]]:
    ours = scheme(name)
    seeds = [hashlib.sha256(str(i).encode()).digest() for i in range(count)]
    keys = [(*ours.keygen(seed), seed[:20]) for seed in seeds]
    signed = [(pk, m, ours.sign(sk, m, deterministic=True)) for pk, sk, m in keys]
    return {
        "keygen": race(ours.keygen, peer.key_derive, [(seed,) for seed in seeds], rounds),
        "sign": race(
            lambda sk, m: ours.sign(sk, m, deterministic=True),
            lambda sk, m: peer.sign(sk, m, deterministic=True),
            [(sk, m) for _, sk, m in keys],
            rounds,
        ),
        "verify": race(ours.verify, peer.verify, signed, rounds),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description="Time the spec beside dilithium-py.")
    parser.add_argument("--cases", type=int, default=20, help="keys and messages (default 20)")
    parser.add_argument("--rounds", type=int, default=3, help="repeats; the best counts")
    arguments = parser.parse_args()
    rows, ratios = [], []
    for name in ("ML-DSA-44", "ML-DSA-65", "ML-DSA-87"):
        peer = getattr(ml_dsa, name.replace("-", "_"))
        times = measure(name, peer, arguments.cases, arguments.rounds)
        for operation, (ours, theirs) in times.items():
            ratios.append(theirs / ours)
            rows.append([name, operation, f"{ours:.2f}", f"{theirs:.1f}", f"{ratios[-1]:.1f}"])
    print(Table(["set", "operation", "spec, ms", "dilithium-py, ms", "ratio"], rows))
    print(f"The least ratio is {min(ratios):.1f}; the target is {TARGET}.")
    return 0 if min(ratios) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
