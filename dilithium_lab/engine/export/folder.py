"""Gather the files of an export, and check them where they hold anything that we have not."""

import json
import os
import re
import shlex
import textwrap
from collections.abc import Iterable
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from allocator.errors import InputError
from allocator.files import write_files
from allocator.program.streams import kernel_calls
from allocator.table import Table
from dilithium_lab.engine import targets
from dilithium_lab.engine.c.library import Forms
from dilithium_lab.engine.c.text import paragraph
from dilithium_lab.engine.c.twins import NoTwin, is_ours
from dilithium_lab.engine.costs import flash
from dilithium_lab.engine.costs.model import cost_model
from dilithium_lab.engine.costs.prices import NoCosts
from dilithium_lab.engine.export import frames, header, notes, sources, stamp, supplied
from dilithium_lab.engine.export.selftest import selftest
from dilithium_lab.engine.export.units import Unit, by_scope, plain_name, scope_of, template
from dilithium_lab.engine.folders import MANIFEST, refuse_plan_folder
from dilithium_lab.engine.plan import OperationPlan
from dilithium_lab.engine.toolchain import Toolchain

# The folder goes on the include path, where PREFIX.h would hide a header of the same name.
_TAKEN = re.compile(
    "arena|assert|complex|ctype|errno|features|fenv|float|inttypes|limits|locale|math|newlib|setjmp"
    "|signal|std(arg|bool|def|int|io|lib)|strings?|time|wchar",
    re.IGNORECASE,
)
_COSTS = {
    "stack": "stack_bytes",
    "RAM": "ram_bytes",
    "whole RAM": "whole_ram_bytes",
    "flash": "flash_bytes",
    "instructions": "instructions",
}


class Export:
    """Plans as C for one target. `files` has each file's text, by its name in the folder.

    Making one compares the C of each kernel of the user's with its Python. `image` is the budget
    for which the plans were chosen, and `command` the line that makes these files; both are only
    recorded. `api` names other libraries, whose functions are added.
    """

    def __init__(
        self,
        plans: Iterable[OperationPlan],
        target: str | targets.Target = targets.DEFAULT_TARGET,
        prefix: str = "lab",
        *,
        cc: str | None = None,
        cflags: str | Iterable[str] | None = None,
        image: int | None = None,
        api: str | Iterable[str] = (),
        command: str = "",
        progress: bool = False,
    ) -> None:
        self.plans, self.image_budget_bytes = tuple(plans), image
        self.toolchain = Toolchain(target, cc, cflags)
        self.prefix = checked_prefix(prefix)
        several = len({each.parameters for each in self.plans}) > 1
        self._plans = {
            part.unit(scope_of(part.task.scheme, part.parameters) if several else "lab"): part
            for each in self.plans
            for part in (each.expansion, each)
            if part
        }
        self.units = list(self._plans)
        schemes = {unit.task.scheme for unit in self.units}
        if len(schemes) != 1 or len({unit.name for unit in self.units}) < len(self.units):
            raise InputError(
                "an export needs at least one plan, all of one scheme, and one only of each set's "
                "operation; sets need names that differ in their letters or digits"
            )
        [self.scheme] = schemes
        self.forms = _one_form(self.plans)
        self._supplied = supplied.of(self.scheme, self.forms)
        by_hand = supplied.costs_by_hand(self._supplied, self.plans[0].costs)
        self._model = cost_model(self.scheme, self.toolchain, by_hand).formed(self.forms)
        self.target = self._model.target.name
        for unit in self.units:
            _refuse_unexportable(unit)
        self.command = command
        apis = [api] if isinstance(api, str) else list(api)
        self._wrappers = self.scheme.wrappers(self.units, apis) if apis else {}
        if f"{self.prefix.lower()}.h" in self._wrappers:
            raise InputError(f"--api writes {self.prefix.lower()}.h; choose another prefix")
        self._model.check_twins(self.units, progress=progress)

    @property
    def is_ours(self) -> bool:
        """Whether it holds only this project's schedules and kernels, for the usual toolchain."""
        kernels = (call.kernel for unit in self.units for call in unit.program.calls)
        usual = self.toolchain.is_default and self.scheme.costs is not None
        return usual and all(map(is_ours, kernels)) and not any(u.task.schedule for u in self.units)

    @cached_property
    def image_bytes(self) -> int | None:
        """The modelled flash of all the C together, and of any precomputed keys."""
        try:
            return flash.image_bytes([self._model.footprint_of(unit) for unit in self.units])
        except NoCosts:
            return None

    @cached_property
    def files(self) -> dict[str, str]:
        model, units = self._model, self.units
        target = model.dialect.target
        names = dict.fromkeys(plain_name(unit.p.name) for unit in units)
        title = f"{', '.join(names)} for {plain_name(target.cpu or 'any C99 compiler')}"
        measured = frames.Build(model.core, model.compiler, model.flags)
        files = sources.c_files(
            units, model.dialect, model.wiped_stack_bytes, title, measured=measured
        )
        files |= self._wrappers
        built = sorted(name for name in files if name.endswith((".c", ".S")))
        assembly = any(name.endswith(".S") for name in built)
        compiler, flags = self._build_line()
        library = (
            f"lab_{re.sub('[^a-z0-9]', '', self.scheme.name.partition(',')[0].lower()) or 'scheme'}"
        )
        files["CMakeLists.txt"] = template(
            "CMakeLists.txt",
            library=library,
            languages="C ASM" if assembly else "C",
            sources=" ".join(built),
            flags=" ".join(_cmake_argument(flag) for flag in flags),
        )
        files |= selftest(units)
        listed = [*notes.notes(units, target), *self._sharing_notes()]
        files["README.md"] = template(
            "README.md",
            title=title,
            library=library,
            compiler=shlex.join([*compiler, *flags]),
            globs="*.c *.S" if assembly else "*.c",
            example=textwrap.indent("\n".join(header.example(units)), "    "),
            table=self.table().to_markdown(),
            figures=paragraph(self._note()),
            stack=paragraph(notes.stack_to_reserve(self._stack_bytes(), target, model.core)),
            notes="\n".join(paragraph(note, "- ", "  ") for note in listed),
            wrappers=" and ".join(f"`{name}`" for name in self._wrappers),
            generator=stamp.generator(),
            command=stamp.COMMAND * bool(self.command),
        )
        files = {
            self.prefixed(name): stamp.stamped(
                name, self.prefixed(text), self.scheme.licence, self.command
            )
            for name, text in files.items()
        }
        supplied.refuse_taken_names(self._supplied, files, self.prefix)
        return files | {MANIFEST: json.dumps(self.summary(), indent=2) + "\n"}

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write the files. Those of an earlier export in that folder are replaced or removed."""
        refuse_plan_folder(folder)
        return write_files(folder, self.files, prune=re.compile(r".*\.[chS]").fullmatch)

    def table(self) -> Table:
        """A row for each operation. A blank is a cost that could not be measured."""
        rows = []
        for unit in self.units:
            e = self._model.estimate_if_known(unit)
            costs = [getattr(e, field, None) for field in _COSTS.values()]
            rows.append((unit.p.name, unit.operation, unit.layout.arena_bytes, *costs))
        columns = ("set", "operation", "arena", *_COSTS)
        image = f"; the whole image takes {self.image_bytes:,}" if self.image_bytes else ""
        return Table(columns, rows, f"Modelled for {self.target}; memory in bytes{image}")

    def summary(self) -> dict[str, Any]:
        """The contents of export.json."""
        sets = []
        for units in by_scope(self.units).values():
            p = units[0].p
            custom = {} if p in self.scheme.sets else {"parameters": self.scheme.describe_set(p)}
            described = {unit.operation: self._describe(unit) for unit in units}
            sets.append({"name": p.name, **custom, "operations": described})
        facts = {"format": "dilithium-lab-export", "version": 1, "scheme": self.scheme.name}
        made = {"generator": stamp.generator(), "command": self.command or None}
        facts |= made | {"licence": self.scheme.licence}
        image = {"image_bytes": self.image_bytes, "image_budget_bytes": self.image_budget_bytes}
        facts |= {"prefix": self.prefix, "target": self._known_target()}
        facts |= {"built_with": self._built_with(), "stand_in": self._model.stand_in}
        return facts | image | {"sets": sets}

    def prefixed(self, text: str) -> str:
        names = {"lab": self.prefix, "LAB": self.prefix.upper()}
        # The user's function keeps its name, which may be that of another export's.
        kept = "".join(rf"(?!{each.function}\b)" for each in self._supplied)
        ours = rf"(?:\b|(?<=-D)){kept}(lab|LAB)(?=_|\.[ch]\b)"
        return re.sub(ours, lambda found: names[found[0]], text)

    def _stack_bytes(self) -> int | None:
        estimates = [self._model.estimate_if_known(unit) for unit in self.units]
        return max(each.stack_bytes for each in estimates if each) if all(estimates) else None

    def _sharing_notes(self) -> list[str]:
        try:
            return supplied.sharing_notes(self.scheme, self._model)
        except NoCosts:
            return []

    def _describe(self, unit: Unit) -> dict[str, Any]:
        plan, estimate = self._plans[unit], self._model.estimate_if_known(unit)
        return {
            "function": self.prefixed(unit.entries[0].function(unit.name)),
            "arena_bytes": plan.arena_bytes,
            "flash_key_bytes": plan.flash_key_bytes,
            "options": plan.options,
            "budget": plan.budget._asdict(),
            "estimate": asdict(estimate) if estimate else None,
        }

    def _known_target(self) -> str:
        """The name by which `measure` finds the core, also where the flags chose another."""
        named, chosen = self.toolchain.target, self._model.target
        nearest = targets.nearest_core(chosen).name
        return nearest if chosen.cpu != named.cpu and nearest in targets.TARGETS else named.name

    def _built_with(self) -> str:
        return " ".join([self._model.compiler, *self._model.flags])

    def _measuring_command(self) -> str:
        chosen = self.toolchain
        cc = [] if chosen.is_default else ["--cc", Path(chosen.cc).name]
        cflags = [f"--cflags={shlex.join(chosen.cflags)}"] * bool(chosen.cflags)
        return shlex.join(["dilithium-lab", "measure", ".", *cc, *cflags])

    def _build_line(self) -> tuple[list[str], tuple[str, ...]]:
        if self.toolchain.target.cpu or not self.toolchain.is_default:
            return [Path(self.toolchain.cc).name], self._model.flags
        return ["cc", "-std=c99"], ("-O2",)

    def _note(self) -> str:
        return (
            "Memory is in bytes, and RAM is arena and stack. The arena is exact. The rest is "
            f"modelled from kernels measured with {self._built_with()}; in this folder, "
            f"`{self._measuring_command()}` measures it. Each flash figure is for that "
            "operation alone. Together they share most of it, as the whole image shows. Whole RAM "
            "adds the caller's buffers, but for the message and for a key that is meant to lie in "
            "flash."
        ) + " A blank could not be measured." * any(None in row for row in self.table().rows)

    def __str__(self) -> str:
        return "\n".join(filter(None, [str(self.table()), self._model.stand_in]))

    def __repr__(self) -> str:
        return f"<Export of {len(self.plans)} plans for {self.target}>"

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


def checked_prefix(prefix: str) -> str:
    if not isinstance(prefix, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,31}", prefix):
        raise InputError(
            f"{prefix!r} cannot be the prefix; use a letter, then up to 31 letters, digits or _"
        )
    prefix = prefix.rstrip("_")
    if _TAKEN.fullmatch(prefix):
        raise InputError(f"{prefix!r} cannot be the prefix, as {prefix}.h is taken; choose another")
    return prefix


def _one_form(plans: tuple[OperationPlan, ...]) -> Forms:
    for each in plans:
        for name, _ in sorted(set(each.forms) ^ set(plans[0].forms), key=str):
            raise InputError(
                f"an export's operations share their C, so give {name} one value for all of them"
            )
    return plans[0].forms


def _refuse_unexportable(unit: Unit) -> None:
    task = unit.task
    task.scheme.check_export(unit.p)
    sources.refuse_taken_name(unit)
    for kernel in dict.fromkeys(call.kernel for call in kernel_calls(unit.program.calls)):
        if not kernel.twin:
            raise NoTwin(
                f"{task.name} cannot be exported, as the kernel {kernel.name} ({kernel.source}) "
                "has no C; give it a Twin, or choose options that do without it"
            )
    if task.schedule and not task.precomputing and not task.fits_interface:
        raise InputError(
            f"{task.name} cannot be exported with a schedule that declares other buffers than "
            "its own; declare a Scheme for an operation of your own"
        )


def _cmake_argument(flag: str) -> str:
    return flag if re.fullmatch(r"[\w=+.,/-]+", flag) else f"[==[{flag}]==]"
