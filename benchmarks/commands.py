"""Wall time and peak memory of the commands that people wait for."""

import os
import subprocess
import sys
import tempfile
import time
import timeit

from tqdm import tqdm

import dilithium_lab as lab
from allocator.table import Table

COMMANDS = (
    "--help",
    "plan ML-DSA-65 sign --out plan",
    "explore ML-DSA-87 sign --secret-scratch --out front",
    "export ML-DSA-87 --out c",
    "measure c",
    "vectors kat ML-DSA-87",
    "vectors edges ML-DSA-87 --out edges",
    "fpga Dilithium5 sign",
    "reproduce",
)


def timed(command: str, folder: str) -> tuple[str, float, int]:
    start = time.perf_counter()
    arguments = [sys.executable, "-m", "dilithium_lab", *command.split()]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    _, status, usage = os.wait4(subprocess.Popen(arguments, cwd=folder, **quiet).pid, 0)
    if status:
        sys.exit(f"dilithium-lab {command} failed")
    return command, round(time.perf_counter() - start, 2), usage.ru_maxrss // 1024


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [timed(command, folder) for command in tqdm(COMMANDS)]
    warm = min(timeit.repeat(lambda: lab.plan("ML-DSA-87", "sign"), number=1, repeat=5))
    rows.append(("lab.plan, in a warm process", round(warm, 3), None))
    print(Table(("command", "seconds", "peak MB"), rows).to_markdown())


if __name__ == "__main__":
    main()
