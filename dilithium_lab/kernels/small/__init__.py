"""The small forms of the kernels: options, and the C that stands in when they are chosen."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from dilithium_lab.engine.c.library import Library
from dilithium_lab.engine.options import Option
from dilithium_lab.kernels.libraries import ARITHMETIC, FIELD, NTT
from dilithium_lab.spec.ntt import ZETAS
from dilithium_lab.spec.parameters import N, Q

__all__ = ["KERNEL_FORMS"]

_NTTS, _LOOPS = ("table", "products"), ("loops", "runtime")

KERNEL_FORMS = (
    Option("ntt", ("unrolled", *_NTTS), form=True),
    Option("kernels", ("unrolled", *_LOOPS), form=True),
)


def _library(name: str, *uses: Library, **values: Any) -> Library:
    return Library(Path(__file__).with_name(f"{name}.c"), *uses, **values)


def _montgomery(value: int) -> int:
    return ((value << 32) + Q // 2) % Q - Q // 2


def _twiddles(*numbers: Iterable[int]) -> list[int]:
    return [_montgomery(int(ZETAS[m])) for m in chain(*numbers)]


_FIELDS = _library("fields", FIELD)
_NTT = _library("ntt", _FIELDS, twiddles=_twiddles, inverse_scale=_montgomery(2**32 // N))
_NTT.overlay(NTT, ARITHMETIC, ntt=_NTTS)
