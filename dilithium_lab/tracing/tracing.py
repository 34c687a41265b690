"""From a path to a trace."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from tqdm import tqdm

from allocator.errors import InputError, choose
from dilithium_lab.engine.emulator.machine import DEFAULT_LIMIT
from dilithium_lab.engine.measure import exports
from dilithium_lab.engine.measure.examining import of_set
from dilithium_lab.engine.measure.subjects import Subject
from dilithium_lab.engine.toolchain import Toolchain
from dilithium_lab.engine.trace import OperationTrace, Recording, Trace, Tracer, analyse, trace_call
from dilithium_lab.engine.trace.analysis import DEFAULT_TIME_LIMIT
from dilithium_lab.engine.trace.calling import Argument
from dilithium_lab.measuring.measuring import read_elf
from dilithium_lab.measuring.pqclean import pqclean_sets
from dilithium_lab.measuring.runtime import Runtime
from dilithium_lab.mldsa import samples
from dilithium_lab.mldsa.scheme import ML_DSA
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
    wanted = [choose("operation", name, _RUNS) for name in names] or list(_RUNS)
    hidden = None if progress else True
    with tqdm(desc=call, unit=" instructions", unit_scale=True, leave=False, disable=hidden) as bar:
        tracer, find = _open(Path(path), target, set, limit)
        if call is not None:
            Runtime(tracer)
            recording = trace_call(tracer, call, arguments, secrets, limit, bar.update)
            found = [analyse(recording, time_limit=time_limit)]
        else:
            found = []
            for subject, operation in _work(of_set(find(), set), wanted):
                name = subject.parameters.name
                bar.set_description(f"{name} {operation}")
                recording, given, notes = _record(tracer, subject, operation, bar.update)
                facts = {"set": name, "operation": operation}
                found.append(
                    analyse(recording, **facts, inputs=given, notes=notes, time_limit=time_limit)
                )
    return Trace(tracer.core.name, tracer.image.compiler, tuple(found))


def _listed(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _open(
    path: Path, target: str | None, set: str | None, limit: int
) -> tuple[Tracer, Callable[[], Sequence[Subject]]]:
    if path.is_dir():
        manifest = exports.read_manifest(path)
        if manifest.scheme not in (None, ML_DSA.name):
            raise InputError(
                f"this is an export of {manifest.scheme!r}; link it into an ELF file with -g, "
                "and name a function of that with --call"
            )
        toolchain = Toolchain(target or manifest.known_target, cflags="-g")
        tracer = Tracer(exports.build_export(path, manifest, toolchain))
        return tracer, lambda: exports.exported_sets(tracer, manifest, ML_DSA, limit)
    tracer = Tracer(read_elf(path, ()), target)

    def find() -> Sequence[Subject]:
        if not any("crypto_sign_" in name for name in tracer.image.symbols):
            raise InputError(
                "the ELF file has no crypto_sign_keypair, crypto_sign_signature or "
                "crypto_sign_verify, with any prefix; name the function to trace with --call"
            )
        return pqclean_sets(tracer, parameters(set) if set else None, limit)

    return tracer, find


def _work(subjects: Sequence[Subject], wanted: Sequence[str]) -> list[tuple[Subject, str]]:
    work = [(s, name) for s in subjects for name in _RUNS if name in wanted and name in s.entries]
    if not work:
        raise InputError(f"there is no {' or '.join(wanted)} in this build to trace")
    return work


def _record(
    tracer: Tracer, subject: Subject, operation: str, advance: Callable[[int], object]
) -> Traced:
    """A wrong result is noted and not refused, as a trace may be how its cause is found."""
    p = subject.parameters
    with tracer.record(subject.entries[operation].function, advance=advance) as recording:
        given, notes, right = _RUNS[operation](recording, subject)
    if not right:
        notes.append(
            f"A result differs from the spec of {p.name}, so the inputs may have taken other "
            "paths than they were chosen for."
        )
    return recording, given, notes


_Ran = tuple[list[str], list[str], bool]


def _keygen(recording: Recording, subject: Subject) -> _Ran:
    p = subject.parameters
    pk, sk = samples.keys(p)
    recording.roles = inputs.keygen_roles(p, pk, sk)
    outcome = subject.call("keygen", next(samples.for_keygen(p)))
    return ["the all-zero seed"], [], outcome.outputs == {"pk": pk, "sk": sk}


def _sign(recording: Recording, subject: Subject, rnd: bytes | None = None) -> _Ran:
    p, right = subject.parameters, True
    pk, sk = samples.keys(p)
    key_format = subject.entries["sign"].options.get("key_format", "standard")
    key_format = "expanded" if "expand" in subject.entries else key_format
    signings = inputs.signings(p, sk, key_format != "seed", rnd)
    for signing in signings:
        recording.roles = inputs.signing_roles(p, signing, pk, key_format)
        outcome = subject.call("sign", samples.signing(p, signing.message, signing.sk))
        right &= outcome.outputs["sig"] == signing.signature
        drawn = outcome.inputs
        # Before FIPS 204, a signer that draws randomness takes other paths than one that doesn't.
        if not right and not rnd and drawn and samples.sign_oracle(p, **drawn) == outcome.outputs:
            given, notes, right = _sign(recording, subject, drawn["rnd"])
            return ["a first message", *given], notes, right
    missed = [r for r in reachable_rejections(p) if all(r not in s.reaches for s in signings)]
    notes = [f"No input was found that is rejected for {' or '.join(missed)} alone."] * bool(missed)
    return [str(each) for each in signings], notes, right


def _verify(recording: Recording, subject: Subject) -> _Ran:
    p, message = subject.parameters, b"Dilithium Lab trace"
    recording.roles = inputs.verifying_roles()
    valid = Scheme(p).sign(samples.keys(p)[1], message, deterministic=True)
    cases = dict(inputs.signatures(p, valid))
    outcomes = (subject.call("verify", samples.verifying(p, message, s)) for s in cases.values())
    accepted = [not outcome.run.result for outcome in outcomes]
    return list(cases), [], accepted[0] and not any(accepted[1:])


_RUNS: dict[str, Callable[[Recording, Subject], _Ran]] = {
    "keygen": _keygen,
    "sign": _sign,
    "verify": _verify,
}
