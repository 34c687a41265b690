"""Named sets of options, after the papers."""

from typing import Any

from dilithium_lab.engine.scheme import Strategy
from dilithium_lab.multipliers import Operands, multiplier
from dilithium_lab.spec.parameters import Parameters

_SECRET_CACHES = {"s1_cache": "all", "s2_cache": "all", "t0_cache": "all"}
_WHOLE_VECTORS = {"rows": "all", "keep": "all", "y": "stored", "vector_cache": "all"}
# Whatever its strategy, gks21 makes keys and verifies a row at a time, with A streamed.
_GKS21 = {"vector_cache": "all", "sign.rows": "all", "keep": "all"}
_BRS22 = {
    "rows": "all",
    "verify.rows": 1,
    "keep": "all",
    "w_bits": 24,
    "ct": "schoolbook",
    # The transforms of c and s take the whole 1 KiB slot, which z needs next.
    "c_hat": "recompute",
}


def _brs22(p: Parameters) -> dict[str, Any]:
    methods = map(multiplier, ("ntt257", "ntt769", "ntt"))
    return _BRS22 | {"cs": next(each for each in methods if each.admits(Operands(p.tau, p.eta)))}


STRATEGIES: dict[str, Strategy] = {
    "brs22": _brs22,
    "reference": _WHOLE_VECTORS | _SECRET_CACHES | {"a_cache": "all"},
    "gks21-flash": _GKS21 | {"y": "stored", "key_format": "expanded"},
    "gks21-sram": _GKS21 | _SECRET_CACHES | {"y": "stored", "sign.a_cache": "all"},
    # Its profile has an NTT for each entry of A: y is made again for each row.
    "gks21-stream": _GKS21 | {"sign.vector_cache": 0, "sign.rows": 1},
}
