"""Read an export's manifest, build its folder, and call its functions."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from allocator.errors import InputError
from allocator.text import read_text
from dilithium_lab.engine import targets
from dilithium_lab.engine.c.linker import KERNEL_PREFIX
from dilithium_lab.engine.emulator import Machine
from dilithium_lab.engine.folders import MANIFEST
from dilithium_lab.engine.measure.callbacks import Watchdog
from dilithium_lab.engine.measure.calling import Outcome, call_entry
from dilithium_lab.engine.measure.subjects import Function, Subject
from dilithium_lab.engine.options import Options
from dilithium_lab.engine.scheme import Inputs, Scheme
from dilithium_lab.engine.task import Task, precomputed
from dilithium_lab.engine.toolchain import Build, BuildError, Toolchain

_Identifier = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*\Z")]


class _Budget(msgspec.Struct):
    ram_bytes: int | None = None
    flash_bytes: int | None = None


class _Operation(msgspec.Struct):
    function: _Identifier
    arena_bytes: Annotated[int, msgspec.Meta(ge=0)]
    options: dict[str, Any] = {}
    flash_key_bytes: Annotated[int, msgspec.Meta(ge=0, le=1 << 22)] = 0
    budget: _Budget = msgspec.field(default_factory=_Budget)


class _Set(msgspec.Struct):
    name: str
    operations: dict[_Identifier, _Operation]
    parameters: dict[str, Any] | None = None


class Manifest(msgspec.Struct):
    """The contents of export.json. It names its scheme, but never says where to find that."""

    format: Literal["dilithium-lab-export"]
    version: Literal[1]
    prefix: _Identifier
    target: str
    sets: list[_Set]
    scheme: str | None = None
    built_with: str = ""
    """Only to be shown: a file may not choose the program that is run."""
    image_budget_bytes: int | None = None

    @property
    def known_target(self) -> targets.Target:
        if self.target not in targets.TARGETS:
            raise InputError(
                f"this export is for {self.target!r}, which is not one of ours; "
                "name a target with --target, or pass your own Target as target= in Python"
            )
        return targets.TARGETS[self.target]


@dataclass
class ExportedSet(Subject):
    """The interface that `export` writes."""

    watchdog: Watchdog | None = None

    def call(self, operation: str, inputs: Inputs) -> Outcome:
        task = Task(self.scheme, self.parameters, self.scheme.operation(operation))
        declared, function = task.menu.options, self.entries[operation]
        # The other options don't show in the interface, and may name objects that are not here.
        shown = {
            name: value
            for name, value in function.options.items()
            if name in declared and declared[name].changes_interface
        }
        options = task.menu.resolve({}, shown, secret_scratch=True)
        inputs = dict(task.operation.adapt(task.p, options, inputs))
        if (kept := precomputed(task.record(options))) and task.operation.precomputation:
            made = self._call(task.precomputation, options, inputs, function.flash_key_bytes)
            [inputs[kept.id]] = made.outputs.values()
        return self._call(task, options, inputs)

    def _call(self, task: Task, options: Options, inputs: Inputs, output_bytes: int = 0) -> Outcome:
        if task.operation.name not in self.entries:
            raise InputError(f"{MANIFEST} lacks {task.operation.name}; export it again")
        program, function = task.record(options), self.entries[task.operation.name]
        entry = task.operation.entries(task.p, options, program)[0]
        outcome = call_entry(
            self.machine,
            entry.stem(function.function),
            entry,
            program,
            function.arena_bytes,
            inputs,
            self.kernels,
            self.limit,
            output_bytes,
        )
        if self.watchdog:
            return outcome._replace(stretch=self.watchdog.longest_stretch(outcome.run))
        return outcome


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.exists():
        raise InputError(
            f"{str(folder)!r} has no {MANIFEST}; "
            "name a folder written by `dilithium-lab export`, or an ELF file"
        )
    try:
        return msgspec.json.decode(read_text(path), type=Manifest)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(f"cannot use {str(path)!r}: {error}; export it again") from None


def source_files(folder: Path, manifest: Manifest) -> list[Path]:
    """All but the functions of another interface, which need their platform's random bytes."""
    found = (path for path in folder.glob("[!.]*") if path.suffix in (".c", ".S"))
    if sources := sorted(path for path in found if path.name != f"{manifest.prefix}_api.c"):
        return sources
    raise InputError(f"{str(folder)!r} has no .c or .S files; export it again")


def build_export(
    folder: Path, manifest: Manifest, toolchain: Toolchain, *, watchdog: bool = False
) -> Build:
    sources = source_files(folder, manifest)
    functions = [entry.function for each in manifest.sets for entry in each.operations.values()]
    keep = functions if toolchain.has_lto else []
    with explaining_errors(folder, manifest, toolchain):
        if not watchdog:
            return toolchain.build(sources, keep=keep)
        with tempfile.TemporaryDirectory() as scratch:
            hook = Path(scratch, f"{Watchdog.HOOK}.c")
            hook.write_text(Watchdog.SOURCE, "utf-8")
            flags = [Watchdog.flag(manifest.prefix)]
            return toolchain.build([*sources, hook], flags=flags, keep=keep and [*keep, hook.stem])


@contextmanager
def explaining_errors(folder: Path, manifest: Manifest, toolchain: Toolchain) -> Iterator[None]:
    """A build that fails for another core, or for want of the user's function, says so."""
    try:
        yield
    except BuildError as error:
        made_for, core = targets.TARGETS.get(manifest.target), targets.core(toolchain.target)
        refused = ".S:" in str(error) or "export again" in str(error)
        if made_for and made_for.cpu not in (None, core.cpu) and refused:
            raise InputError(
                f"this export has assembly for {made_for.name}, which {core.name} cannot run; "
                f"export it again with --target {core.name}"
            ) from error
        values = (
            x
            for each in manifest.sets
            for op in each.operations.values()
            for x in op.options.values()
        )
        for function, colon, _ in (str(each).partition(":") for each in values):
            if colon and re.search(rf"undefined\b.*\b{re.escape(function)}\b", str(error)):
                raise InputError(
                    f"this export calls your {function}; put a .c or .S file that defines it in "
                    f"{str(folder)!r}, or measure your own ELF file"
                ) from error
        raise


def check_scheme(manifest: Manifest, scheme: Scheme) -> Scheme:
    """The scheme itself or its streamed form, whichever was exported."""
    for each in scheme.variants:
        if manifest.scheme in (None, each.name):
            return each
    raise InputError(
        f"this is an export of {manifest.scheme!r}, not of {scheme.name}; "
        "name that scheme's folder with --from (scheme= in Python)"
    )


def exported_sets(
    machine: Machine, manifest: Manifest, scheme: Scheme, limit: int
) -> Sequence[Subject]:
    scheme = check_scheme(manifest, scheme)
    watchdog = Watchdog(machine) if Watchdog.HOOK in machine.image.symbols else None
    kernels = (
        f"{manifest.prefix}{KERNEL_PREFIX.removeprefix('lab')}*",
        f"{manifest.prefix}_keccak_f",
    )
    return [
        ExportedSet(
            machine, scheme, _parameters(scheme, each), _entries(each), limit, kernels, watchdog
        )
        for each in manifest.sets
    ]


def _entries(exported: _Set) -> dict[str, Function]:
    return {
        name: Function(each.function, each.arena_bytes, each.options, each.flash_key_bytes)
        for name, each in exported.operations.items()
    }


def _parameters(scheme: Scheme, exported: _Set) -> Any:
    if not exported.parameters:
        return scheme.parameter_set(exported.name)
    try:
        return scheme.rebuild_set(exported.name, exported.parameters)
    except TypeError:
        wanted = ", ".join(scheme.describe_set(scheme.sets[0]))
        raise InputError(
            f"the parameters of {exported.name!r} in {MANIFEST} must be {wanted}; export it again"
        ) from None
