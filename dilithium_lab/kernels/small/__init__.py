"""The small forms of the kernels: options, and the C that stands in when they are chosen."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from dilithium_lab.engine.c.common import COMMON
from dilithium_lab.engine.c.library import BASICS, ENTRY, Library
from dilithium_lab.engine.options import Option
from dilithium_lab.keccak.forms import SMALL_SPONGE
from dilithium_lab.kernels.libraries import ARITHMETIC, FIELD, HASHING, NTT, ROUNDING, SAMPLING
from dilithium_lab.spec.ntt import ZETAS
from dilithium_lab.spec.parameters import Q

__all__ = ["KERNEL_FORMS", "SMALL"]

KERNEL_FORMS = (
    Option("ntt", ("unrolled", "table", "products", "powers"), form=True),
    Option("kernels", ("unrolled", "loops", "smallest", "runtime"), form=True),
)


def _library(name: str, *uses: Library, **values: Any) -> Library:
    return Library(Path(__file__).with_name(f"{name}.c"), *uses, **values)


def _montgomery(value: int) -> int:
    return ((value << 32) + Q // 2) % Q - Q // 2


def _twiddles(*numbers: Iterable[int]) -> list[int]:
    return [_montgomery(int(ZETAS[m])) for m in chain(*numbers)]


SMALL = _library("fields", FIELD)
"""For small C: `$SHARED`, `$entry`, `$set_entry` and more."""

_NTT = _library("ntt", SMALL, twiddles=_twiddles)
_NTT.overlay("ntt", NTT, ARITHMETIC)
_library("bytes", SMALL).overlay("kernels", BASICS, ENTRY, COMMON)
_library("hashing", SMALL, HASHING).overlay("kernels", HASHING)
_library("sampling", SMALL, SAMPLING).overlay("kernels", SAMPLING)
_ARITHMETIC = _library("arithmetic", SMALL, NTT, _NTT).overlay(
    "kernels", ARITHMETIC, unless="loops"
)
_library("rounding", _ARITHMETIC, ROUNDING, SMALL_SPONGE).overlay("kernels", ROUNDING)
