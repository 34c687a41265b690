"""CPU time and peak memory of tracing an ML-DSA-87 signing, beside those of measuring it.

Give ELF files of ML-DSA-87 as arguments to time those, and not only an export.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import dilithium_lab as lab
from allocator.table import Table

REPEATS = 3


def timed(command: str, path: str) -> tuple[float, int, dict]:
    arguments = [sys.executable, "-m", "dilithium_lab", command, path, "--only", "sign", "--json"]
    with tempfile.TemporaryFile() as out:
        _, status, usage = os.wait4(subprocess.Popen(arguments, stdout=out).pid, 0)
        if status:
            sys.exit(f"dilithium-lab {command} {path} failed")
        out.seek(0)
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024, json.load(out)


def compared(path: str) -> tuple[object, ...]:
    pairs = [(timed("measure", path)[0], timed("trace", path)) for _ in range(REPEATS)]
    measuring = min(seconds for seconds, _ in pairs)
    tracing, megabytes, report = min((traced for _, traced in pairs), key=lambda each: each[0])
    instructions = report["operations"][0]["instructions"]
    ratio = round(tracing / measuring, 1)
    return Path(path).name, round(measuring, 1), round(tracing, 1), ratio, instructions, megabytes


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        lab.export("ML-DSA-87", export := str(Path(folder, "export")))
        rows = [compared(path) for path in (export, *sys.argv[1:])]
    columns = ("build", "measure (s)", "trace (s)", "ratio", "instructions traced", "peak MB")
    print(Table(columns, rows).to_markdown())


if __name__ == "__main__":
    main()
