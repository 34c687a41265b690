"""The C files here, and which others each of them uses. Your own C can use any of them too."""

from functools import cache
from pathlib import Path
from typing import Any

from dilithium_lab.engine.c.library import Library
from dilithium_lab.engine.targets import Target
from dilithium_lab.keccak import KECCAK
from dilithium_lab.kernels import tables

__all__ = ["ARITHMETIC", "FIELD", "HASHING", "NTT", "ROUNDING", "SAMPLING"]


def _library(name: str, *uses: Library, **values: Any) -> Library:
    path = Path(__file__).with_name(f"{name}.c")
    return Library(path, *uses, tables=tables, **values)


@cache
def _forward_listing(target: Target, long_multiply: bool) -> str:
    from dilithium_lab.kernels import ntt_thumb1, ntt_thumb2

    if target.thumb1:
        return ntt_thumb1.forward(target)
    return ntt_thumb2.generate(target, public=long_multiply)


@cache
def _inverse_listing(target: Target) -> str:
    from dilithium_lab.kernels import ntt_thumb1

    return ntt_thumb1.inverse(target)


FIELD = _library("field")
NTT = _library("ntt", FIELD, forward_listing=_forward_listing, inverse_listing=_inverse_listing)
ARITHMETIC = _library("arithmetic", _library("ntt_window", NTT))
HASHING = _library("hashing", KECCAK)
SAMPLING = _library("sampling", HASHING, FIELD, _library("round2", KECCAK))
ROUNDING = _library("rounding", ARITHMETIC, KECCAK)
