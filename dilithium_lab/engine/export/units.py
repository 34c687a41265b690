"""The pieces of an export: a laid-out program with its C names, and the templates."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from allocator import Plan
from allocator.program import Program
from allocator.program.run import PAUSED, TOO_MANY_ATTEMPTS
from allocator.program.source import Source
from allocator.program.streams import IO_ERROR
from dilithium_lab.engine.c import templating
from dilithium_lab.engine.interface import Entry
from dilithium_lab.engine.options import Options
from dilithium_lab.engine.scheme import Scheme
from dilithium_lab.engine.task import Recorded, Task

_TEMPLATES = Path(__file__).with_name("templates")
_OWN_STATUSES = {TOO_MANY_ATTEMPTS: "TOO_MANY_ATTEMPTS", IO_ERROR: "IO_ERROR", PAUSED: "PAUSED"}


@dataclass(frozen=True, eq=False)
class Unit:
    """One operation of one set. Every name starts with `lab`, until the prefix replaces it."""

    task: Task
    options: Options
    program: Program
    layout: Plan
    scope: str = "lab"
    """`lab`, or with several sets, such as `lab_ml_dsa_44`."""

    @property
    def p(self) -> Any:
        return self.task.p

    @property
    def operation(self) -> str:
        return self.task.operation.name

    @property
    def name(self) -> str:
        return f"{self.scope}_{self.operation}"

    @property
    def recorded(self) -> Recorded:
        return Recorded(self.task, self.options, self.program)

    @cached_property
    def entries(self) -> Sequence[Entry]:
        return self.task.operation.entries(self.p, self.options, self.program)

    def status(self, reason: str | None) -> str:
        """The name of what C returns when a check fails for this reason."""
        names = {**self.task.operation.statuses, **_OWN_STATUSES}
        return names.get(reason, "INVALID") if reason else "OK"


def statuses(scheme: Scheme) -> dict[str, tuple[int, str]]:
    """The code and the meaning of each status, by its name."""
    meanings = {
        "OK": "success",
        "INVALID": "an input failed a check",
        "BAD_ARGUMENT": "a misaligned pointer, or an overlap",
        "BAD_KEY": "the key failed its check",
        "TOO_MANY_ATTEMPTS": "a retry loop gave up",
    }
    for operation in scheme.operations:
        for reason, name in operation.statuses.items():
            meanings.setdefault(name, f"the check on {reason} failed")
    meanings |= scheme.statuses
    meanings.setdefault("IO_ERROR", "a reader or a writer failed")
    meanings.setdefault("PAUSED", "the attempts that were asked for were all rejected")
    return {name: (-number, text) for number, (name, text) in enumerate(meanings.items())}


def plain_name(name: str) -> str:
    """A name may be the user's text: this is what is safe in C, CMake and Markdown."""
    return re.sub(r"[^A-Za-z0-9.+ -]", "-", name)


def scope_of(scheme: Scheme, p: Any) -> str:
    """Custom sets are kept apart, since a name such as `ok` would meet one of ours."""
    name = re.sub(r"[^a-z0-9]+", "_", p.name.lower()).strip("_")
    return f"lab_{name}" if p in scheme.sets else f"lab_set_{name or 'custom'}"


def by_scope(units: Iterable[Unit]) -> dict[str, list[Unit]]:
    scopes: dict[str, list[Unit]] = {}
    for unit in units:
        scopes.setdefault(unit.scope, []).append(unit)
    return scopes


def template(file: str, /, **values: object) -> str:
    return filled(_TEMPLATES / f"{file}.in", **values)


def filled(path: Path, /, **values: object) -> str:
    return templating.fill(_text(path), Source(path.name, 1), values)[0] + "\n"


def template_text(file: str) -> str:
    return _text(_TEMPLATES / f"{file}.in")


@cache
def _text(path: Path) -> str:
    return path.read_text("utf-8")
