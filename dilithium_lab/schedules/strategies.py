"""Named sets of options, and how a user's options change them."""

from collections.abc import Mapping
from typing import Any

from allocator.errors import InputError, choose
from dilithium_lab.multipliers import Operands, multiplier
from dilithium_lab.schedules.options import (
    Options,
    conflict,
    prepares,
    read_options,
    refuse_secret_scratch,
)
from dilithium_lab.spec.parameters import N, Parameters

DEFAULT_STRATEGY = "brs22"

_SECRET_CACHES = {"s1_cache": "all", "s2_cache": "all", "t0_cache": "all"}
_WHOLE_VECTORS = {"rows": "all", "keep": "all", "y": "stored", "vector_cache": "all"}
# Whatever its strategy, gks21 makes keys and verifies a row at a time, with A streamed.
_GKS21 = {"vector_cache": "all", "sign.rows": "all", "keep": "all"}

_STRATEGIES: dict[str, dict[str, Any]] = {
    "brs22": {
        "rows": "all",
        "verify.rows": 1,
        "keep": "all",
        "w_bits": 24,
        "ct": "schoolbook",
        # The transforms of c and s take the whole 1 KiB slot, which z needs next.
        "c_hat": "recompute",
    },
    "reference": _WHOLE_VECTORS | _SECRET_CACHES | {"a_cache": "all"},
    "gks21-flash": _GKS21 | {"y": "stored", "key_format": "expanded"},
    "gks21-sram": _GKS21 | _SECRET_CACHES | {"y": "stored", "sign.a_cache": "all"},
    # Its profile has an NTT for each entry of A: y is made again for each row.
    "gks21-stream": _GKS21 | {"sign.vector_cache": 0, "sign.rows": 1},
}
STRATEGIES = tuple(_STRATEGIES)


def resolve(
    p: Parameters,
    operation: str,
    strategy: str = DEFAULT_STRATEGY,
    given: Mapping[str, object] | None = None,
    *,
    secret_scratch: bool = False,
) -> Options:
    """A strategy's options, with `given` laid over them."""
    strategy = choose("strategy", strategy, STRATEGIES)
    base = read_options(p, operation, _STRATEGIES[strategy])
    if strategy == "brs22" and operation == "sign":
        small = (multiplier(name) for name in ("ntt257", "ntt769"))
        base["cs"] = next(method for method in small if method.admits(Operands(p.tau, p.eta)))
    if secret_scratch and operation == "sign":
        base["y"] = "signature"
    own = read_options(p, operation, given or {})
    options = Options(**_give_way(base, own) | own)
    refuse_secret_scratch(options.y, allowed=secret_scratch)
    if reason := conflict(options):
        raise InputError(reason)
    return options


def _give_way(base: dict[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Drop those of a strategy's choices that would defeat, or conflict with, the user's."""
    dropped = []
    if "keep" in own:
        base["rows"] = min(base.get("rows", 1), max(own["keep"], 1))
    if own.get("window", N) < N:
        dropped += ["a_cache", "vector_cache", *["y"] * (base.get("y") == "stored")]
    if own.get("key_format") == "expanded":
        dropped += ["a_cache", *_SECRET_CACHES]
    if own.get("w1") == "signature" == base.get("y"):
        dropped += ["y"]
    if "cs" in own and not prepares(own["cs"]):
        dropped += ["s1_cache", "s2_cache"]
    if "ct" in own and not prepares(own["ct"]):
        dropped += ["t0_cache"]
    return {key: value for key, value in base.items() if key not in dropped}
