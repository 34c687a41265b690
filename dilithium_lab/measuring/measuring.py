"""From a path to a measurement."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from tqdm import tqdm

from allocator.errors import InputError
from dilithium_lab.engine.emulator import Machine
from dilithium_lab.engine.emulator.machine import DEFAULT_LIMIT
from dilithium_lab.engine.measure import exports
from dilithium_lab.engine.measure.budgets import with_budgets
from dilithium_lab.engine.measure.examining import examine, of_set
from dilithium_lab.engine.measure.results import Measurement
from dilithium_lab.engine.targets import Target
from dilithium_lab.engine.toolchain import Toolchain
from dilithium_lab.measuring.pqclean import pqclean_sets
from dilithium_lab.mldsa.messages import MAX_MESSAGES, read_messages
from dilithium_lab.planning import AnyScheme, Flags, chosen_scheme
from dilithium_lab.spec.parameters import parameters

_MAX_ELF_BYTES = 256 << 20

Messages = str | os.PathLike[str] | Iterable[bytes | str]


def measure(
    path: str | os.PathLike[str],
    target: str | Target | None = None,
    messages: Messages | None = None,
    *,
    set: str | None = None,
    only: Iterable[str] = (),
    flags: Sequence[str] = (),
    cc: str | None = None,
    cflags: Flags = None,
    scheme: AnyScheme = None,
    stream: bool = False,
    watchdog: bool = False,
    strict: bool = False,
    limit: int = DEFAULT_LIMIT,
    progress: bool = False,
) -> Measurement:
    """Measure an export's folder, or an ELF file with the PQClean or pqm4 functions.

    `target` is the core, by default the one that the export or the file was made for. `messages`
    (a list, or a file of them) are signed in place of the typical ones, and the first is verified.
    `set` and `only` narrow the work to one parameter set and to some operations. An export is built
    by `cc` with `cflags` and then `flags`, such as `["-Os"]`. `scheme` is the `Scheme`, or its
    folder, that it was exported from, if that is not ML-DSA. `strict` and `limit` are as in
    `Machine`. An export says itself whether it is streamed, and `stream` insists that it is. With
    `watchdog`, it is built with that hook, to find the longest stretch between two calls of it.

    A result that differs from the spec's raises `NegativeAnswer`; a crash raises `Fault`. A
    budget in export.json that this build breaks is listed in the result's `broken_budgets`.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"measure takes the path of an export's folder or ELF file, not {path!r}")
    source = Path(path)
    given = None if messages is None else _as_messages(messages)
    names = [only] if isinstance(only, str) else only
    chosen = chosen_scheme(scheme)
    with tqdm(desc="building", unit="run", leave=False, disable=None if progress else True) as bar:
        if source.is_dir():
            manifest = exports.read_manifest(source)
            if exports.check_scheme(manifest, chosen) is chosen and stream:
                raise InputError("this export has no streams; export it again with --stream")
            toolchain = Toolchain(target or manifest.known_target, cc, cflags)
            toolchain = Toolchain(toolchain.target, cc, [*toolchain.cflags, *flags])
            build = exports.build_export(source, manifest, toolchain, watchdog=watchdog)
            subjects = exports.exported_sets(Machine(build, strict=strict), manifest, chosen, limit)
            compiler, quoted = build.compiler, build.flags
        elif scheme is not None:
            raise InputError("--from goes with an export's folder; an ELF file must be of ML-DSA")
        elif stream or watchdog:
            raise InputError("--stream and --watchdog go with an export's folder; name one")
        else:
            refused = [*filter(None, [cc]), *Toolchain(cflags=cflags).cflags, *flags]
            machine = Machine(read_elf(source, refused), target, strict=strict)
            subjects = pqclean_sets(machine, parameters(set) if set else None, limit)
            compiler, quoted = machine.image.compiler, None
        operations = [chosen.operation(name).name for name in names] or chosen.operation_names
        result = examine(of_set(subjects, set), operations, given, compiler, quoted, bar)
        return with_budgets(result, source, manifest, toolchain) if source.is_dir() else result


def _as_messages(messages: Messages) -> list[bytes]:
    if isinstance(messages, str | os.PathLike):
        messages = read_messages(messages)
    items = [each.encode() if isinstance(each, str) else each for each in messages]
    if not all(isinstance(each, bytes | bytearray) for each in items):
        raise InputError("messages must be a list of bytes or strings, or the path of a file")
    if not 1 <= len(items) <= MAX_MESSAGES:
        raise InputError(f"there are {len(items):,} messages; give 1 to {MAX_MESSAGES:,}")
    return [bytes(each) for each in items]


def read_elf(path: Path, flags: Sequence[str]) -> bytes:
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
