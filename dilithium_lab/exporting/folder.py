"""Choose the plans of an export, and gather its files."""

import json
import os
import re
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from allocator.errors import InputError, choose
from allocator.files import write_files
from allocator.table import Table
from dilithium_lab.device.costs import cost_model
from dilithium_lab.engine import targets
from dilithium_lab.exporting import interface, sources
from dilithium_lab.exporting.selftest import selftest
from dilithium_lab.exporting.units import Unit, by_scope, plain_name, scope_of, template
from dilithium_lab.planning import OperationPlan, plan
from dilithium_lab.schedules.options import OPERATIONS
from dilithium_lab.spec.parameters import SETS, Parameters, parameters

# The folder goes on the include path, where PREFIX.h would hide a header of the same name.
_TAKEN = re.compile(
    "arena|assert|complex|ctype|errno|features|fenv|float|inttypes|limits|locale|math|newlib|setjmp"
    "|signal|std(arg|bool|def|int|io|lib)|strings?|time|wchar",
    re.IGNORECASE,
)
_CUSTOM = ("k", "l", "eta", "tau", "gamma1", "gamma2", "omega", "c_tilde_bytes")


class Export:
    """Plans as C for one target. `files` has each file's text, by its name in the folder."""

    def __init__(
        self,
        plans: Iterable[OperationPlan],
        target: str = targets.DEFAULT_TARGET,
        prefix: str = "lab",
    ) -> None:
        self.plans = tuple(plans)
        self.target = targets.target(target).name
        self.prefix = _checked_prefix(prefix)
        several = len({each.parameters for each in self.plans}) > 1
        self._units = [
            Unit(part, scope_of(part.parameters) if several else "lab")
            for each in self.plans
            for part in (each.expansion, each)
            if part
        ]
        if not self._units or len({unit.name for unit in self._units}) < len(self._units):
            raise InputError(
                "an export needs at least one plan, and one only of each set's operation; "
                "sets need names that differ in their letters or digits"
            )
        for unit in self._units:
            sources.refuse_unexportable(unit, targets.target(target))

    @cached_property
    def files(self) -> dict[str, str]:
        target, units = targets.target(self.target), self._units
        names = dict.fromkeys(plain_name(unit.p) for unit in units)
        title = f"{', '.join(names)} for {target.cpu or 'any C99 compiler'}"
        files = sources.c_files(units, target, cost_model(target).schedule_stack_bytes)
        files["lab.h"] = interface.header(units, title)
        built = sorted(name for name in files if name.endswith((".c", ".S")))
        flags = f"-mcpu={target.cpu} -mthumb -O2" if target.cpu else "-O2"
        assembly = any(name.endswith(".S") for name in built)
        files["CMakeLists.txt"] = template(
            "CMakeLists.txt",
            languages="C ASM" if assembly else "C",
            sources=" ".join(built),
            flags=flags,
        )
        files["selftest/selftest.c"] = selftest(units)
        files["README.md"] = template(
            "README.md",
            title=title,
            compiler=f"{'arm-none-eabi-gcc' if target.cpu else 'cc -std=c99'} {flags}",
            globs="*.c *.S" if assembly else "*.c",
            example=textwrap.indent("\n".join(interface.example(units)), "    "),
            table=self.table().to_markdown(),
            figures=textwrap.fill(self._note(), 100),
            signing_notes=_signing_section(units),
        )
        files = {self._prefixed(name): self._prefixed(text) for name, text in files.items()}
        return files | {"export.json": json.dumps(self.summary(), indent=2) + "\n"}

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write the files. Those of an earlier export in that folder are replaced or removed."""
        return write_files(folder, self.files, prune=re.compile(r".*\.[chS]").fullmatch)

    def table(self) -> Table:
        """A row for each operation. A blank is a cost that was never measured."""
        rows = []
        for unit in self._units:
            e = unit.plan.estimate(self.target)
            costs = (e.stack_bytes, e.ram_bytes, e.flash_bytes, e.instructions) if e else [None] * 4
            rows.append((unit.p.name, unit.operation, unit.plan.arena_bytes, *costs))
        columns = ("set", "operation", "arena", "stack", "RAM", "flash", "instructions")
        return Table(columns, rows, f"Modelled for {self.target}; memory in bytes")

    def summary(self) -> dict[str, Any]:
        """The contents of export.json."""
        sets = []
        for operations in by_scope(self._units).values():
            p = next(iter(operations.values())).p
            custom = (
                {} if p in SETS.values() else {"parameters": {n: getattr(p, n) for n in _CUSTOM}}
            )
            described = {name: self._describe(unit) for name, unit in operations.items()}
            sets.append({"name": p.name, **custom, "operations": described})
        facts = {"format": "dilithium-lab-export", "version": 1}
        return facts | {"prefix": self.prefix, "target": self.target, "sets": sets}

    def _describe(self, unit: Unit) -> dict[str, Any]:
        estimate = unit.plan.estimate(self.target)
        return {
            "function": self._prefixed(unit.name),
            "arena_bytes": unit.plan.arena_bytes,
            "flash_key_bytes": unit.plan.flash_key_bytes,
            "options": unit.plan.options,
            "estimate": asdict(estimate) if estimate else None,
        }

    def _note(self) -> str:
        model = cost_model(self.target)
        return (
            f"Memory is in bytes, and RAM is arena and stack. The arena is exact. The rest is "
            f"modelled from kernels measured with {model.compiler} {' '.join(model.flags)}; "
            "`dilithium-lab measure` on this folder measures it. Each flash figure is for that "
            "operation alone, and together they share most of it. Keys, message and signature "
            "are the caller's, and not counted."
        ) + " A blank was never measured." * any(None in row for row in self.table().rows)

    def _prefixed(self, text: str) -> str:
        names = {"lab": self.prefix, "LAB": self.prefix.upper()}
        return re.sub(r"\b(lab|LAB)(?=_|\.[ch]\b)", lambda found: names[found[0]], text)

    def __str__(self) -> str:
        return str(self.table())

    def __repr__(self) -> str:
        return f"<Export of {len(self.plans)} plans for {self.target}>"

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


def export(
    sets: str | Parameters | Iterable[str | Parameters],
    out: str | os.PathLike[str] | None = None,
    strategy: str | None = None,
    options: Mapping[str, object] | None = None,
    *,
    only: str | Iterable[str] = (),
    prefix: str = "lab",
    target: str = targets.DEFAULT_TARGET,
    **choices: Any,
) -> Export:
    """Export one or more sets, and write the folder `out` if it is given.

    `only` names the operations wanted. The other arguments are those of `plan`.
    """
    _checked_prefix(prefix)
    wanted = [
        choose("operation", name, OPERATIONS)
        for name in ([only] if isinstance(only, str) else only)
    ]
    plans = [
        plan(p, operation, strategy, options, target=target, **choices)
        for p in _read_sets(sets)
        for operation in OPERATIONS
        if operation in (wanted or OPERATIONS)
    ]
    result = Export(plans, target, prefix)
    if out is not None:
        result.save(out)
    return result


def _read_sets(sets: Any) -> list[Parameters]:
    listed = list(sets) if isinstance(sets, Iterable) and not isinstance(sets, str) else [sets]
    for each in listed:
        if isinstance(each, OperationPlan):
            raise InputError("export takes sets; for a plan, pass its set and options=plan.options")
        if each in OPERATIONS:
            raise InputError(f"{each} is not a set; to export it alone, use --only {each}")
    return list(dict.fromkeys(map(parameters, listed)))


def _checked_prefix(prefix: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,31}", prefix):
        raise InputError(
            f"{prefix!r} cannot be the prefix; use a letter, then up to 31 letters, digits or _"
        )
    prefix = prefix.rstrip("_")
    if _TAKEN.fullmatch(prefix):
        raise InputError(f"{prefix!r} cannot be the prefix, as {prefix}.h is taken; choose another")
    return prefix


def _signing_section(units: list[Unit]) -> str:
    notes = interface.signing_notes(units)
    items = (
        textwrap.fill(note, 100, initial_indent="- ", subsequent_indent="  ") for note in notes
    )
    return "\n## Signing\n\n" + "\n".join(items) if notes else ""
