"""What the checks found, with all that is needed to tell which build they ran on."""

import json
import os
import shlex
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from allocator.files import write_files
from allocator.table import Table, escape_html
from allocator.text import printable

_SHOWN = 5


@dataclass(frozen=True)
class NotRun:
    """Why a case could not be given to this export."""

    reason: str


@dataclass
class Result:
    """One check of one operation. `not_run` counts the cases that were left out, by the reason."""

    set: str
    operation: str
    check: str
    runs: int = 0
    findings: list[str] = field(default_factory=list)
    not_run: Counter[str] = field(default_factory=Counter)

    @property
    def title(self) -> str:
        return f"{self.set} {self.operation}, {self.check}".lstrip()

    def add(self, outcome: str | NotRun | None) -> None:
        if isinstance(outcome, NotRun):
            self.not_run[outcome.reason] += 1
            return
        self.runs += 1
        if outcome and outcome not in self.findings:
            self.findings.append(outcome)


@dataclass(frozen=True, repr=False)
class Report:
    """`sources_sha256` is that of the list which `sha256sum` gives for `sources`."""

    generator: str
    core: str
    compiler: str
    flags: tuple[str, ...]
    sources: tuple[str, ...]
    sources_sha256: str
    prompts: tuple[str, ...]
    results: tuple[Result, ...]

    @property
    def findings(self) -> list[str]:
        return [f"{each.title}: {finding}" for each in self.results for finding in each.findings]

    @property
    def passed(self) -> bool:
        return not self.findings

    def table(self) -> Table:
        rows = [
            (r.set, r.operation, r.check, r.runs, r.not_run.total() or None, _verdict(r))
            for r in self.results
        ]
        return Table(("set", "operation", "check", "runs", "not run", "result"), rows)

    def to_dict(self) -> dict[str, Any]:
        """Everything, as `--json` prints it."""
        results = [vars(each) for each in self.results]
        head = {"format": "dilithium-lab-check", "version": 1, "passed": self.passed}
        return head | vars(self) | {"results": results}

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write check.txt, and check.json, which lists every finding."""
        as_json = json.dumps(self.to_dict(), indent=2)
        return write_files(folder, {"check.txt": f"{self}\n", "check.json": f"{as_json}\n"})

    def __str__(self) -> str:
        head, tail = ("\n".join(map(printable, part)) for part in (self._head(), self._tail()))
        return f"{head}\n\n{self.table()}\n\n{tail}"

    __repr__ = __str__

    def _repr_html_(self) -> str:
        head, tail = ("<br>".join(map(escape_html, part)) for part in (self._head(), self._tail()))
        return f"<p>{head}</p>{self.table()._repr_html_()}<p>{tail}</p>"

    def _head(self) -> list[str]:
        return [
            f"Checked by {self.generator}, on an emulated {self.core}",
            f"Compiler: {self.compiler}",
            f"Flags:    {shlex.join(self.flags)}",
            f"Sources:  {' '.join(self.sources)}",
            f"SHA-256:  {self.sources_sha256}",
            *(f"Prompt:   {name}" for name in self.prompts),
        ]

    def _tail(self) -> list[str]:
        lines = []
        for each in self.results:
            lines += [f"Not run: {each.title} ({n}): {why}." for why, n in each.not_run.items()]
        for each in self.results:
            lines += [f"FINDING: {each.title}: {finding}" for finding in each.findings[:_SHOWN]]
            if more := len(each.findings[_SHOWN:]):
                lines.append(f"FINDING: {each.title}: {more} more, which the JSON lists")
        if self.passed:
            return [*lines, "PASSED. This is evidence for the inputs that were run, and no proof."]
        return [*lines, "FAILED."]


def _verdict(result: Result) -> str:
    return "FAILED" if result.findings else "passed" if result.runs else "not run"
