"""From a path to a measurement."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from allocator.errors import InputError, choose
from dilithium_lab.engine.emulator import Image, Machine
from dilithium_lab.engine.emulator.machine import DEFAULT_LIMIT
from dilithium_lab.measuring import exports
from dilithium_lab.measuring.checking import OPERATIONS, Examiner
from dilithium_lab.measuring.messages import MAX_MESSAGES, read_messages, typical_messages
from dilithium_lab.measuring.pqclean import pqclean_sets
from dilithium_lab.measuring.results import Measurement, OperationCost
from dilithium_lab.measuring.subjects import Subject
from dilithium_lab.spec.parameters import parameters

_MAX_ELF_BYTES = 256 << 20
_KECCAK = re.compile("keccak|shake", re.IGNORECASE)

Messages = str | os.PathLike[str] | Iterable[bytes | str]


def measure(
    path: str | os.PathLike[str],
    target: str | None = None,
    messages: Messages | None = None,
    *,
    set: str | None = None,
    only: Iterable[str] = (),
    flags: Sequence[str] = (),
    strict: bool = False,
    limit: int = DEFAULT_LIMIT,
    progress: bool = False,
) -> Measurement:
    """Measure an export's folder, or an ELF file with the PQClean or pqm4 functions.

    `target` is the core, by default the one that the export or the file was made for. `messages`
    (a list, or a file of them) are signed in place of the typical ones, and the first is verified.
    `set` and `only` narrow the work to one parameter set and to some operations. `flags` are added
    to an export's build, such as `["-Os"]`. `strict` and `limit` are as in `Machine`.

    A result that differs from the spec's raises `NegativeAnswer`; a crash raises `Fault`.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"measure takes the path of an export's folder or ELF file, not {path!r}")
    source = Path(path)
    given = None if messages is None else _as_messages(messages)
    names = [only] if isinstance(only, str) else only
    operations = [choose("operation", name, OPERATIONS) for name in names] or OPERATIONS
    with tqdm(desc="building", unit="run", leave=False, disable=None if progress else True) as bar:
        if source.is_dir():
            manifest = exports.read_manifest(source)
            build = exports.build_export(source, manifest, target or manifest.target, flags)
            machine = Machine(build, strict=strict)
            subjects = exports.exported_sets(machine, manifest, limit)
            compiler, quoted = build.compiler, build.flags
        else:
            machine = Machine(_read_elf(source, flags), target, strict=strict)
            subjects = pqclean_sets(machine, parameters(set) if set else None, limit)
            compiler, quoted = machine.image.compiler, None
        costs = _examine(_of_set(subjects, set), operations, given, bar)
    flash = machine.image.flash_bytes
    without_keccak = flash - _keccak_bytes(machine.image)
    return Measurement(machine.core.name, compiler, quoted, flash, without_keccak, costs)


def _examine(
    subjects: Sequence[Subject],
    operations: Sequence[str],
    given: Sequence[bytes] | None,
    bar: "tqdm[Any]",
) -> tuple[OperationCost, ...]:
    examiners = [Examiner(each, given or typical_messages(each.parameters)) for each in subjects]
    work = [
        (examiner, operation)
        for examiner in examiners
        for operation in OPERATIONS
        if operation in operations and operation in examiner.subject.entries
    ]
    if not work:
        raise InputError(f"there is no {' or '.join(operations)} in this build to measure")
    bar.reset(sum(examiner.runs(operation) for examiner, operation in work))
    costs = []
    for examiner, operation in work:
        bar.set_description(f"{examiner.subject.parameters.name} {operation}")
        costs.append(examiner.examine(operation, bar.update))
    return tuple(costs)


def _of_set(subjects: list[Subject], name: str | None) -> list[Subject]:
    if name is None:
        return subjects
    chosen = choose("set in this build", name, [each.parameters.name for each in subjects])
    return [each for each in subjects if each.parameters.name == chosen]


def _as_messages(messages: Messages) -> list[bytes]:
    if isinstance(messages, str | os.PathLike):
        messages = read_messages(messages)
    items = [each.encode() if isinstance(each, str) else each for each in messages]
    if not all(isinstance(each, bytes | bytearray) for each in items):
        raise InputError("messages must be a list of bytes or strings, or the path of a file")
    if not 1 <= len(items) <= MAX_MESSAGES:
        raise InputError(f"there are {len(items):,} messages; give 1 to {MAX_MESSAGES:,}")
    return [bytes(each) for each in items]


def _read_elf(path: Path, flags: Sequence[str]) -> bytes:
    name = repr(str(path))
    try:
        with path.open("rb") as file:
            magic = file.read(4)
            if magic != b"\x7fELF":
                raise InputError(f"{name} is not an ELF file; name one, or an export's folder")
            elf = magic + file.read(_MAX_ELF_BYTES)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}; check the path") from error
    if len(elf) > _MAX_ELF_BYTES:
        raise InputError(f"{name} is over the limit of 256 MiB; link it without debugging data")
    if flags:
        raise InputError(f"{name} is already built; {' '.join(flags)} applies only to an export")
    return elf


def _keccak_bytes(image: Image) -> int:
    """The flash that symbols with Keccak or SHAKE in their names cover, each byte counted once."""
    covered = {
        address
        for symbol in image.placed
        if _KECCAK.search(symbol.name)
        for section in image.sections
        if 0 <= symbol.address - section.address <= len(section.content) - symbol.size
        for address in range(symbol.address, symbol.address + symbol.size)
    }
    return len(covered)
