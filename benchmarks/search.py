"""The search beside the exhaustive walk, and its time beside that of an earlier release.

The exhaustive walk forecasts nothing. It records every neighbour of every point on the front, until
none is new. It sets out from random schedules and from the search's own front, so it can only be
better.
"""

import argparse
import os
import random
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from allocator.table import Table
from dilithium_lab.engine.costs.model import cost_model
from dilithium_lab.engine.search import walk
from dilithium_lab.engine.search.moves import Moves, moved
from dilithium_lab.engine.search.points import Evaluator, Profile, Staircase
from dilithium_lab.engine.search.space import Space
from dilithium_lab.engine.task import Task
from dilithium_lab.mldsa.scheme import ML_DSA

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "bde7d35"
JOB = ["ML-DSA-87", "sign"]
CALLS = {
    "lab.explore": ["-c", f"import dilithium_lab as lab; lab.explore(*{JOB}, secret_scratch=True)"],
    "the command": ["-m", "dilithium_lab", "explore", *JOB, "--secret-scratch"],
}
DRAWS = 100


def neighbours(space: Space, moves: Moves, start: Profile) -> Iterator[int]:
    code, idle = start.code, moves.idle(start.options)
    for move in moves.singles(code, idle):
        yield (first := moved(code, (move,)))
        yield from (moved(first, (sequel,)) for sequel in moves.sequels(move, code, idle))
        if space.menu.conflict(moves.options(first)):
            yield from (moved(code, path) for path in moves.cures(move, code))
    for name in moves.caches:
        count, bits = getattr(start.options, name), moves.bits[name]
        for other in bits.keys() & {0, count - 1, count + 1, max(bits)}:
            yield moved(code, (moves.to(code, name, other),))


def exhaust(evaluate: Evaluator) -> None:
    space, moves, chance = evaluate.space, evaluate.moves, random.Random(1)
    known, seen, expanded = Staircase(evaluate.profiles.values()), set(), set()
    codes = {moves.code(each) for _ in range(DRAWS) if (each := space.draw(chance))}
    while codes:
        for code in sorted(codes):
            if options := space.normal(moves.options(code)):
                known.add(evaluate(options))
        seen |= codes
        codes = set()
        while not codes and (waiting := [x for x in known.front if x.code not in expanded]):
            # Neighbours on the front tend to improve each other away, so take a few at a time.
            for start in waiting[:: max(1, len(waiting) // 8)]:
                expanded.add(start.code)
                codes |= set(neighbours(space, moves, start)) - seen


def accuracy(job: str) -> tuple:
    name, operation, *flags = job.split()
    scheme = ML_DSA.streamed if "--stream" in flags else ML_DSA
    task = Task(scheme, scheme.parameter_set(name), scheme.operation(operation))
    space = Space.of(task, {}, secret_scratch="--secret-scratch" in flags)
    with tqdm(desc=job, unit=" schedules", leave=False, disable=None) as bar:
        evaluate = Evaluator(space, cost_model(scheme), bar.update)
        found, recorded = Staircase(walk.found(evaluate)), len(evaluate.profiles)
        exhaust(evaluate)
    best = walk.settled(evaluate, resolution=0)
    gap, ram = max((found.time_within(x.ram) / x.time - 1, x.ram) for x in best)
    return job, recorded, len(evaluate.profiles), f"{gap:.2%}", ram


def seconds(tree: Path, arguments: list[str], cache: Path) -> float:
    """Of the processor, in a new process."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    settings = os.environ | {"PYTHONPATH": str(tree), "XDG_CACHE_HOME": str(cache)}
    command = [sys.executable, *arguments]
    subprocess.run(command, cwd=tree, env=settings, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def timings(rounds: int) -> Iterator[tuple]:
    with tempfile.TemporaryDirectory() as folder:
        old, cache = Path(folder, "release"), Path(folder, "cache")
        old.mkdir()
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=old, check=True)
        for name, arguments in CALLS.items():
            runs = []
            for _ in range(rounds):
                for stored in cache.rglob("front-*.json"):
                    stored.unlink()
                runs.append([seconds(tree, arguments, cache) for tree in (old, ROOT, ROOT)])
            then, first, again = map(min, zip(*runs, strict=True))
            yield name, f"{then:.1f} s", *(f"{x:.1f} s, {x / then:.2f}" for x in (first, again))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    signers = [f"ML-DSA-{n} sign{x}" for n in (44, 65, 87) for x in ("", " --secret-scratch")]
    others = ["ML-DSA-87 keygen", "ML-DSA-87 verify", "ML-DSA-65 verify --stream"]
    parser.add_argument("--fronts", nargs="*", default=signers + others, metavar="'SET OP FLAGS'")
    parser.add_argument("--rounds", type=int, default=3, help="of timing; the best counts")
    given = parser.parse_args()
    if given.rounds:
        columns = (" ".join(JOB), f"release {RELEASE}", "searching", "with the front stored")
        print(Table(columns, list(timings(given.rounds))).to_markdown(), flush=True)
    if given.fronts:
        columns = ("front", "recorded", "by the exhaustive walk", "slower at worst", "at RAM")
        print(Table(columns, list(map(accuracy, given.fronts))).to_markdown())


if __name__ == "__main__":
    main()
