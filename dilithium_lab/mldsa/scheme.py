"""The declaration of ML-DSA, with what its exports say and add beside the three operations."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from allocator.errors import InputError
from allocator.program import Notation
from dilithium_lab.engine.export.units import Unit
from dilithium_lab.engine.options import Options
from dilithium_lab.engine.scheme import Landmark, Scheme
from dilithium_lab.kernels.libraries import HASHING
from dilithium_lab.mldsa import streamed
from dilithium_lab.mldsa.forms import FORMS, LADDER
from dilithium_lab.mldsa.operations import OPERATIONS
from dilithium_lab.mldsa.peers import peers
from dilithium_lab.mldsa.strategies import STRATEGIES
from dilithium_lab.schedules import labels
from dilithium_lab.schedules.options import OPTIONS
from dilithium_lab.schedules.streamed_options import STREAMED_OPTIONS
from dilithium_lab.spec.parameters import SETS, Parameters, custom_parameters

_HERE = Path(__file__).parent
_CUSTOM = ("k", "l", "eta", "tau", "gamma1", "gamma2", "omega", "c_tilde_bytes")
# The 32-bit accumulators are reduced only by the inverse NTT, which takes sums of 16 products.
_MAX_COLUMNS = 15
_SECRET_SCRATCH = {
    "y": "the mask y, and z before its check",
    "w": "the commitment w, and the seed of the mask y",
}
_KEY_NOTES = {
    "expanded": "Signing takes as `sk` what `expand` made of the secret key. That is secret, is "
    "4-byte aligned, may lie in flash, and serves only an export with the same options.",
    "seed": "Signing takes as `sk` the seed that key generation was given.",
}
_STREAM_NOTES = {
    "verify": [
        "What the two readers give need not be trusted, and may change between reads. The key is "
        "read once, and must hash to `tr`. Parts of the signature may be read several times, and "
        "must be the same each time. `tr` and `mu` must be trusted: if you hash an image from the "
        "same storage, run only the very bytes that you hashed."
    ],
}


class _MlDsa(Scheme):
    def describe_set(self, p: Parameters) -> dict[str, Any]:
        return {name: getattr(p, name) for name in _CUSTOM}

    def rebuild_set(self, name: str, numbers: Mapping[str, Any]) -> Parameters:
        return custom_parameters(**numbers, name=name)

    def notation(self, p: Parameters) -> Notation:
        return labels.notation(p)

    def symbolic(self, p: Parameters, options: Options) -> tuple[Parameters, Options]:
        return labels.symbolic(p, options)

    def peers(self, p: Parameters, operation: str, target: str) -> Sequence[Landmark]:
        return peers(p.name, operation, target)

    def check_export(self, p: Parameters) -> None:
        if p.l > _MAX_COLUMNS:
            raise InputError(f"{p.name} cannot be exported: the C takes l up to {_MAX_COLUMNS}")

    def sizes(self, p: Parameters, units: Sequence[Unit]) -> dict[str, int]:
        keys = {"PUBLIC_KEY": p.pk_bytes, "SECRET_KEY": p.sk_bytes}
        return {"SEED": p.seed_bytes, **keys, "SIGNATURE": p.sig_bytes}

    def most_attempts(self, p: Parameters) -> int:
        """The counter of masks has 16 bits, and each attempt takes l of them."""
        return 0xFFFF // p.l

    def notes(self, units: Sequence[Unit]) -> list[str]:
        notes = []
        if any(unit.operation in ("sign", "verify") for unit in units):
            notes.append(
                "A message or context of length 0 may be NULL, and a context has at most 255 bytes."
            )
            if not all(unit.p.version.frames_message for unit in units):
                notes.append("The rounds before FIPS 204 have no context: pass NULL and 0.")
        return notes + _signing_notes([unit for unit in units if unit.operation == "sign"])

    def declarations(self, units: Sequence[Unit]) -> str:
        return (_HERE / "mu.h").read_text("utf-8") * _takes_mu(units)

    def definitions(self, units: Sequence[Unit]) -> str:
        return (_HERE / "mu.c").read_text("utf-8") * _takes_mu(units)


class _Streamed(_MlDsa):
    def parameter_set(self, name: Any) -> Any:
        p = ML_DSA.parameter_set(name)
        if not p.version.frames_message:
            raise InputError(f"{p.name} cannot be streamed; choose a set of FIPS 204")
        return p

    def notes(self, units: Sequence[Unit]) -> list[str]:
        return [*dict.fromkeys(x for unit in units for x in _STREAM_NOTES.get(unit.operation, ()))]

    def declarations(self, units: Sequence[Unit]) -> str:
        return (_HERE / "mu.h").read_text("utf-8") + (_HERE / "tr.h").read_text("utf-8")

    def definitions(self, units: Sequence[Unit]) -> str:
        return (_HERE / "mu.c").read_text("utf-8") + (_HERE / "tr.c").read_text("utf-8")


def _takes_mu(units: Sequence[Unit]) -> bool:
    return any(entry.suffix == "_mu" for unit in units for entry in unit.entries)


def _signing_notes(signers: Sequence[Unit]) -> list[str]:
    """What the signature buffer holds during a call, and what else a signer must know."""
    if not signers:
        return []
    notes = [
        "During signing, the signature buffer holds parts of candidates: c~, w1, hints, and "
        "polynomials of z that have passed their bound. A rejected candidate leaks the key, so "
        "that buffer is secret until the call returns.",
        "`rnd` is fresh random bytes, or NULL for deterministic signing.",
        "Signing gives up after LAB_MAX_ATTEMPTS. FIPS 204 allows any cap from 821 on, which an "
        "honest key never reaches.",
    ]
    held = [
        what
        for name, what in _SECRET_SCRATCH.items()
        if any(getattr(unit.options, name) == "signature" for unit in signers)
    ]
    if held:
        notes.insert(
            1,
            f"SECRET SCRATCH: it also holds {'; or '.join(held)}. One read or write of it by other "
            "code (DMA, an interrupt, a non-secure world) during the call can give away the key.",
        )
    formats = dict.fromkeys(unit.options.key_format for unit in signers)
    return notes + [_KEY_NOTES[each] for each in formats if each in _KEY_NOTES]


_COMMON: dict[str, Any] = {
    "forms": LADDER,
    "labels": labels.LABELS,
    "statuses": {
        "OK": "success, or a valid signature",
        "INVALID": "the signature is not valid",
        "BAD_ARGUMENT": "a context too long, a misaligned arena, or an overlap",
        "BAD_KEY": "the secret key is damaged, as when s1 or s2 is out of range",
        "TOO_MANY_ATTEMPTS": "signing gave up; with an honest key, it never does",
    },
    "library": HASHING,
    "costs": _HERE / "costs",
}
ML_DSA = _MlDsa(
    "ML-DSA",
    tuple(SETS.values()),
    OPERATIONS,
    (*OPTIONS, *FORMS),
    strategies=STRATEGIES,
    streamed=_Streamed(
        "ML-DSA, streamed",
        tuple(p for p in SETS.values() if p.version.frames_message),
        streamed.OPERATIONS,
        (*STREAMED_OPTIONS, *FORMS),
        strategies=streamed.STRATEGIES,
        **_COMMON,
    ),
    **_COMMON,
)
