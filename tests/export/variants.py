"""Choices that between them reach every strategy, multiplier, key format and low-RAM option."""

from dataclasses import replace
from functools import cache

from support import OPERATIONS

import dilithium_lab as lab
from dilithium_lab.engine import Export
from dilithium_lab.mldsa.strategies import STRATEGIES

P44, P65, P87, ROUND_31 = (
    lab.SETS[n] for n in ("ML-DSA-44", "ML-DSA-65", "ML-DSA-87", "Dilithium3")
)
CUSTOM = lab.custom_parameters(3, 2, 4, 30, 2**18, 190464, 45, c_tilde_bytes=21)
SMALL = {"rows": 1, "keep": 0, "w_bits": 23, "window": 32, "product_window": 32}


def options(p, secret_scratch=False, **given):
    return p, {"options": given, "secret_scratch": secret_scratch}


LOW_RAM = {
    "windows": options(P44, **SMALL, cs="schoolbook", w1="signature", mask_seed="recompute"),
    "scratch": options(P65, True, **SMALL | {"window": 64}, cs="lanes", c="recompute"),
    "ram2048": (P65, {"ram": 2048, "secret_scratch": True}),
    "ram3072": (P87, {"ram": 3072}),
}
VARIANTS = {
    **{name: (P44, {"strategy": name}) for name in STRATEGIES},
    **LOW_RAM,
    "round31-reference": (ROUND_31, {"strategy": "reference"}),
    "round31-expanded": options(ROUND_31, key_format="expanded", a_bits=23, cs="kronecker"),
    "round31-seed": options(ROUND_31, key_format="seed", ct="kronecker"),
    "seed": options(P44, key_format="seed", t0_cache=1, ct="ntt", s1_cache=2),
    "expanded": options(P44, key_format="expanded", a_bits=24, cs="lanes"),
    "ntt": options(P44, cs="ntt", ct="ntt", order="r0", y="packed"),
    "ntt24": options(P44, cs="ntt24", ct="ntt24", c_hat="keep", w0="compact", s2_cache=3),
    "ntt257": options(P87, cs="ntt257", rows=3, keep=5, c_hat="keep"),
    "ntt769": options(P44, True, cs="ntt769", s1_cache=1),
    "schoolbook": options(P65, cs="schoolbook", ct="schoolbook", w1="signature"),
    "lanes": options(P44, cs="lanes", ct="lanes", s1_cache=2, t0_cache=2),
    "kronecker": options(P44, cs="kronecker", ct="kronecker"),
    "caches": options(P44, rows=2, keep=3, a_cache=5, a_bits=23, vector_cache=2, cache_bits=24),
    "shortlist": options(P44, **SMALL, cs="lanes", shortlist="on", y="packed"),
    "lent": options(P44, True, w="signature", y="stream", rows=3, y_bits=24, shortlist="on"),
    "batch": options(P44, batch=3, a_cache=5),
    "custom": options(CUSTOM),
    "custom-small": options(CUSTOM, **SMALL, cs="lanes"),
}


@cache
def _plans(name):
    p, choices = VARIANTS[name]
    scratch = choices.get("secret_scratch", False)
    chosen = {operation: lab.plan(p, operation, **choices).options for operation in OPERATIONS}
    return [
        lab.plan(replace(p, name=name), operation, options=given, secret_scratch=scratch)
        for operation, given in chosen.items()
    ]


def side_by_side(names, target):
    """One export of many variants, each as a set of its own name, so that kernels compile once."""
    return Export([plan for name in names for plan in _plans(name)], target)
