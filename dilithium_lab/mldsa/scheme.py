"""The declaration of ML-DSA, with what its exports say and add beside the three operations."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from allocator.errors import InputError
from allocator.program import Notation
from dilithium_lab.engine.export.units import Unit, filled
from dilithium_lab.engine.options import Options
from dilithium_lab.engine.scheme import Landmark, Scheme
from dilithium_lab.kernels.libraries import HASHING
from dilithium_lab.mldsa import streamed
from dilithium_lab.mldsa.assurance import mu_check, pairwise_tests
from dilithium_lab.mldsa.forms import FORMS, SEARCHED_FORMS
from dilithium_lab.mldsa.notes import notes, where_tr_is
from dilithium_lab.mldsa.operations import OPERATIONS
from dilithium_lab.mldsa.peers import peers
from dilithium_lab.mldsa.strategies import STRATEGIES
from dilithium_lab.mldsa.wrappers import wrappers
from dilithium_lab.schedules import labels
from dilithium_lab.schedules.options import OPTIONS
from dilithium_lab.schedules.streamed_options import STREAMED_OPTIONS
from dilithium_lab.spec.parameters import SETS, Parameters, custom_parameters

_HERE = Path(__file__).parent
_CUSTOM = ("k", "l", "eta", "tau", "gamma1", "gamma2", "omega", "c_tilde_bytes")
# The 32-bit accumulators are reduced only by the inverse NTT, which takes sums of 16 products.
_MAX_COLUMNS = 15


class _MlDsa(Scheme):
    _has_streams = False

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
        return notes(units, streamed=self._has_streams)

    def declarations(self, units: Sequence[Unit]) -> str:
        streamed = self._has_streams
        mu = filled(_HERE / "mu.h.in", tr=where_tr_is(units), streamed=streamed)
        return "\n".join([*[mu] * self._takes_mu(units), *pairwise_tests(units, streamed=streamed)])

    def definitions(self, units: Sequence[Unit]) -> str:
        names = ["mu.c", *["tr.c"] * self._has_streams] * self._takes_mu(units)
        return "".join((_HERE / name).read_text("utf-8") for name in names)

    def self_check(self, units: Sequence[Unit]) -> str:
        return mu_check(streamed=self._has_streams) * self._takes_mu(units)

    def wrappers(self, units: Sequence[Unit], apis: Sequence[str]) -> dict[str, str]:
        if self._has_streams:
            raise InputError("the functions of PQClean and pqm4 take no streams; drop --stream")
        return wrappers(units, apis)

    def _takes_mu(self, units: Sequence[Unit]) -> bool:
        return self._has_streams or any(x.suffix == "_mu" for unit in units for x in unit.entries)


class _Streamed(_MlDsa):
    _has_streams = True

    def parameter_set(self, name: Any) -> Any:
        p = ML_DSA.parameter_set(name)
        if not p.version.frames_message:
            raise InputError(f"{p.name} cannot be streamed; choose a set of FIPS 204")
        return p


_COMMON: dict[str, Any] = {
    "forms": SEARCHED_FORMS,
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
        strategies=streamed.STRATEGIES | STRATEGIES,
        **_COMMON,
    ),
    **_COMMON,
)
