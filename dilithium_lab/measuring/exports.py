"""Read an export's manifest, build its folder, and call its functions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from allocator.errors import InputError
from allocator.text import read_text
from dilithium_lab.engine import targets, toolchain
from dilithium_lab.engine.emulator import Buffer, Machine
from dilithium_lab.measuring.subjects import Argument, Entry, Outcome, Subject
from dilithium_lab.spec import Parameters, custom_parameters
from dilithium_lab.spec.parameters import parameters

MANIFEST = "export.json"
_Identifier = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*\Z")]


class _Operation(msgspec.Struct):
    function: _Identifier
    arena_bytes: Annotated[int, msgspec.Meta(ge=0)]
    options: dict[str, Any] = {}
    flash_key_bytes: Annotated[int, msgspec.Meta(ge=0, le=1 << 22)] = 0


class _Set(msgspec.Struct):
    name: str
    operations: dict[Literal["keygen", "expand", "sign", "verify"], _Operation]
    parameters: dict[str, Any] | None = None


class Manifest(msgspec.Struct):
    """The contents of export.json."""

    format: Literal["dilithium-lab-export"]
    version: Literal[1]
    prefix: _Identifier
    target: str
    sets: list[_Set]


class ExportedSet(Subject):
    """The interface that `export` writes. The arena has exactly its declared size."""

    def keygen(self) -> Outcome:
        p, machine = self.parameters, self.machine
        with machine.scope():
            pk, sk = machine.output(p.pk_bytes, name="pk"), machine.output(p.sk_bytes, name="sk")
            return self._call("keygen", pk, sk, machine.input(bytes(p.seed_bytes), name="seed"))

    def sign(self, sk: bytes, message: bytes) -> Outcome:
        machine = self.machine
        with machine.scope():
            sig = machine.output(self.parameters.sig_bytes, name="sig")
            m, key = machine.input(message, name="m"), machine.input(self._key(sk), name="sk")
            return self._call("sign", sig, m, m.size, None, 0, None, key)

    def _key(self, sk: bytes) -> bytes:
        """The secret key of the all-zero seed, in the format that the export signs with."""
        entry, machine = self.entries["sign"], self.machine
        if entry.options.get("key_format") == "seed":
            return bytes(self.parameters.seed_bytes)
        if "expand" not in self.entries:
            return sk
        with machine.scope():
            expanded = machine.output(entry.flash_key_bytes, name="expanded")
            return self._call("expand", expanded, machine.input(sk, name="sk")).outputs[0]

    def _context_and_key(self, key: Buffer) -> tuple[Argument, ...]:
        return None, 0, key

    def _call(self, operation: str, *arguments: Argument) -> Outcome:
        entry = self.entries[operation]
        arena = self.machine.output(entry.arena_bytes, name="arena")
        run = self.machine.call(
            entry.function, *arguments, arena, watch=self.kernels, limit=self.limit
        )
        buffers = [each for each in arguments if isinstance(each, Buffer)]
        outputs = tuple(each.read() for each in buffers if each.writable)
        return Outcome(run, outputs, sum(each.size for each in buffers))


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


def build_export(
    folder: Path, manifest: Manifest, target: str, flags: Sequence[str]
) -> toolchain.Build:
    sources = sorted(path for path in folder.glob("[!.]*") if path.suffix in (".c", ".S"))
    if not sources:
        raise InputError(f"{str(folder)!r} has no .c or .S files; export it again")
    functions = [entry.function for each in manifest.sets for entry in each.operations.values()]
    keep = functions if any(flag.startswith("-flto") for flag in flags) else []
    try:
        return toolchain.build(sources, target, flags=flags, keep=keep)
    except toolchain.BuildError as error:
        made_for, core = targets.target(manifest.target), targets.core(target)
        if made_for.cpu not in (None, core.cpu) and ".S:" in str(error):
            raise InputError(
                f"this export has assembly for {made_for.name}, which {core.name} cannot run; "
                f"export it again with --target {core.name}"
            ) from error
        raise


def exported_sets(machine: Machine, manifest: Manifest, limit: int) -> list[Subject]:
    kernels = (f"{manifest.prefix}_k_*", f"{manifest.prefix}_keccak_f")
    return [
        ExportedSet(machine, _parameters(each), _entries(each), limit, kernels)
        for each in manifest.sets
    ]


def _entries(exported: _Set) -> dict[str, Entry]:
    return {
        name: Entry(
            operation.function, operation.arena_bytes, operation.options, operation.flash_key_bytes
        )
        for name, operation in exported.operations.items()
    }


def _parameters(exported: _Set) -> Parameters:
    if not exported.parameters:
        return parameters(exported.name)
    numbers: dict[str, Any] = {**exported.parameters, "name": exported.name}
    try:
        return custom_parameters(**numbers)
    except TypeError:
        raise InputError(
            f"the parameters of {exported.name!r} in {MANIFEST} must be k, l, eta, tau, gamma1, "
            "gamma2, omega and perhaps c_tilde_bytes; export it again"
        ) from None
