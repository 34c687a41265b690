"""The small forms of the kernels: options, and the C that stands in when they are chosen."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from dilithium_lab.engine.c.library import BASICS, ENTRY, Library
from dilithium_lab.engine.options import Option
from dilithium_lab.keccak.forms import SMALL_SPONGE
from dilithium_lab.kernels.libraries import ARITHMETIC, FIELD, NTT, ROUNDING, SAMPLING
from dilithium_lab.spec.ntt import ZETAS
from dilithium_lab.spec.parameters import Q

__all__ = ["KERNEL_FORMS", "LOOPS", "SMALL"]

_NTTS, LOOPS = ("table", "products", "powers"), ("loops", "smallest", "runtime")

KERNEL_FORMS = (
    Option("ntt", ("unrolled", *_NTTS), form=True),
    Option("kernels", ("unrolled", *LOOPS), form=True),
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
_NTT.overlay(NTT, ARITHMETIC, ntt=_NTTS)
_library("bytes").overlay(BASICS, ENTRY, kernels=LOOPS)
_library("sampling", SMALL, SAMPLING).overlay(SAMPLING, kernels=LOOPS)
_ARITHMETIC = _library("arithmetic", SMALL, NTT, _NTT).overlay(ARITHMETIC, kernels=LOOPS[1:])
_library("rounding", _ARITHMETIC, ROUNDING, SMALL_SPONGE).overlay(ROUNDING, kernels=LOOPS)
