"""From a path to a trace."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from tqdm import tqdm

from allocator.errors import InputError, choose
from dilithium_lab.engine.emulator.machine import DEFAULT_LIMIT
from dilithium_lab.engine.trace import OperationTrace, Recording, Trace, Tracer, analyse, trace_call
from dilithium_lab.engine.trace.analysis import DEFAULT_TIME_LIMIT
from dilithium_lab.engine.trace.calling import Argument
from dilithium_lab.measuring import exports
from dilithium_lab.measuring.checking import OPERATIONS
from dilithium_lab.measuring.measuring import _of_set, _read_elf
from dilithium_lab.measuring.pqclean import pqclean_sets
from dilithium_lab.measuring.runtime import Runtime
from dilithium_lab.measuring.subjects import Subject
from dilithium_lab.spec import Scheme
from dilithium_lab.spec.parameters import parameters
from dilithium_lab.tracing import inputs
from dilithium_lab.vectors.edges.signing import reachable_rejections

__all__ = ["OperationTrace", "Trace", "trace"]

Traced = tuple[Recording, list[str], list[str]]
"""A recording, what each of its calls was given, and notes for the report."""


def trace(
    path: str | os.PathLike[str],
    *,
    only: Iterable[str] = (),
    call: str | None = None,
    arguments: Sequence[Argument] = (),
    secret: Iterable[str] = (),
    set: str | None = None,
    target: str | None = None,
    limit: int = DEFAULT_LIMIT,
    time_limit: float = DEFAULT_TIME_LIMIT,
    progress: bool = False,
) -> Trace:
    """Trace the operations that `measure` finds in an ELF file or an export, or one function.

    `only` and `set` narrow the operations. `call` names a function instead, which is given
    `arguments`: numbers, `bytes` to read, a `bytearray` to change, or text as for `--arg`.
    `secret` names its static variables that hold secrets. `target` and `limit` are as in
    `measure`, and `time_limit` is the allocator's, in seconds.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"trace takes the path of an ELF file or an export, not {path!r}")
    names, secrets = _listed(only), _listed(secret)
    if call is not None and (names or set):
        raise InputError("--call traces one function; leave out --only and --set")
    if call is None and (arguments or secrets):
        raise InputError("--arg and --secret are for the function that --call names; add --call")
    wanted = [choose("operation", name, OPERATIONS) for name in names] or OPERATIONS
    hidden = None if progress else True
    with tqdm(desc=call, unit=" instructions", unit_scale=True, leave=False, disable=hidden) as bar:
        tracer, find = _open(Path(path), target, set, limit)
        if call is not None:
            Runtime(tracer)
            recording = trace_call(tracer, call, arguments, secrets, limit, bar.update)
            found = [analyse(recording, time_limit=time_limit)]
        else:
            found = []
            for subject, operation in _work(_of_set(find(), set), wanted):
                name = subject.parameters.name
                bar.set_description(f"{name} {operation}")
                recording, given, notes = record(tracer, subject, operation, bar.update)
                facts = {"set": name, "operation": operation}
                found.append(
                    analyse(recording, **facts, inputs=given, notes=notes, time_limit=time_limit)
                )
    return Trace(tracer.core.name, tracer.image.compiler, tuple(found))


def _listed(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _open(
    path: Path, target: str | None, set: str | None, limit: int
) -> tuple[Tracer, Callable[[], list[Subject]]]:
    if path.is_dir():
        manifest = exports.read_manifest(path)
        tracer = Tracer(exports.build_export(path, manifest, target or manifest.target, ["-g"]))
        return tracer, lambda: exports.exported_sets(tracer, manifest, limit)
    tracer = Tracer(_read_elf(path, ()), target)

    def find() -> list[Subject]:
        if not any("crypto_sign_" in name for name in tracer.image.symbols):
            raise InputError(
                "the ELF file has no crypto_sign_keypair, crypto_sign_signature or "
                "crypto_sign_verify, with any prefix; name the function to trace with --call"
            )
        return pqclean_sets(tracer, parameters(set) if set else None, limit)

    return tracer, find


def _work(subjects: list[Subject], wanted: Sequence[str]) -> list[tuple[Subject, str]]:
    work = [
        (s, name) for s in subjects for name in OPERATIONS if name in wanted and name in s.entries
    ]
    if not work:
        raise InputError(f"there is no {' or '.join(wanted)} in this build to trace")
    return work


def record(
    tracer: Tracer, subject: Subject, operation: str, advance: Callable[[int], object]
) -> Traced:
    """A wrong result is noted and not refused, as a trace may be how its cause is found."""
    p = subject.parameters
    pk, sk = Scheme(p).keygen(bytes(p.seed_bytes))
    with tracer.record(subject.entries[operation].function, advance=advance) as recording:
        run = {"keygen": _keygen, "sign": _sign, "verify": _verify}[operation]
        given, notes, right = run(recording, subject, pk, sk)
    if not right:
        notes.append(
            f"A result differs from the spec of {p.name}, so the inputs may have taken other "
            "paths than they were chosen for."
        )
    return recording, given, notes


_Ran = tuple[list[str], list[str], bool]


def _keygen(recording: Recording, subject: Subject, pk: bytes, sk: bytes) -> _Ran:
    recording.roles = inputs.keygen_roles(subject.parameters, pk, sk)
    return ["the all-zero seed"], [], subject.keygen().outputs == (pk, sk)


def _sign(recording: Recording, subject: Subject, pk: bytes, sk: bytes) -> _Ran:
    p, right = subject.parameters, True
    key_format = subject.entries["sign"].options.get("key_format", "standard")
    key_format = "expanded" if "expand" in subject.entries else key_format
    signings = inputs.signings(p, sk, may_craft=key_format != "seed")
    for signing in signings:
        recording.roles = inputs.signing_roles(p, signing, pk, key_format)
        right &= subject.sign(signing.sk, signing.message).outputs == (signing.signature,)
    missed = [r for r in reachable_rejections(p) if all(r not in s.reaches for s in signings)]
    notes = [f"No input was found that is rejected for {' or '.join(missed)} alone."] * bool(missed)
    return [str(each) for each in signings], notes, right


def _verify(recording: Recording, subject: Subject, pk: bytes, sk: bytes) -> _Ran:
    p, message = subject.parameters, b"Dilithium Lab trace"
    recording.roles = inputs.verifying_roles()
    cases = dict(inputs.signatures(p, Scheme(p).sign(sk, message, deterministic=True)))
    accepted = [not subject.verify(pk, message, each).run.result for each in cases.values()]
    return list(cases), [], accepted[0] and not any(accepted[1:])
