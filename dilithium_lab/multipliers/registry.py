"""Multipliers by name."""

import re

from allocator.errors import InputError, choose
from dilithium_lab.multipliers.base import Multiplier
from dilithium_lab.multipliers.crt import Crt
from dilithium_lab.multipliers.kronecker import Kronecker
from dilithium_lab.multipliers.lanes import Lanes
from dilithium_lab.multipliers.ntt import NttMultiplier, PackedNttMultiplier
from dilithium_lab.multipliers.products import product_kind
from dilithium_lab.multipliers.schoolbook import DenseSchoolbook, SparseSchoolbook

_BUILT_IN: dict[str, Multiplier] = {
    method.name: method
    for method in (
        NttMultiplier(),
        PackedNttMultiplier(),
        *(NttMultiplier(prime) for prime in (257, 769, 3329, 12289)),
        SparseSchoolbook(),
        DenseSchoolbook(),
        Lanes(),
        Kronecker(),
        Kronecker(t=4),
        Crt(),
    )
}
_registered: dict[str, Multiplier] = {}


def multiplier_names() -> list[str]:
    """The built-in names, then those registered."""
    return [*_BUILT_IN, *_registered]


def exported_multipliers() -> list[Multiplier]:
    """The built-in ones that have C, the likeliest first."""
    methods = [method for method in _BUILT_IN.values() if product_kind(method).has_c(method)]
    return sorted(
        methods, key=lambda m: (not product_kind(m).windows, not product_kind(m).prepared)
    )


def multiplier(name_or_instance: str | Multiplier) -> Multiplier:
    """The multiplier of that name. An instance stands for itself."""
    if isinstance(name_or_instance, str):
        return (_BUILT_IN | _registered)[choose("multiplier", name_or_instance, multiplier_names())]
    if not isinstance(name_or_instance, Multiplier):
        raise InputError(f"expected a name or an instance of Multiplier, not {name_or_instance!r}")
    if not isinstance(getattr(name_or_instance, "name", None), str):
        raise InputError(f"give {type(name_or_instance).__name__} a `name`, such as 'my-method'")
    return name_or_instance


def register(method: Multiplier) -> None:
    """Make a multiplier available under its `name`. It replaces one registered under that name."""
    method = multiplier(method)
    if not re.fullmatch(r"[a-z0-9][a-z0-9+-]*", method.name):
        raise InputError(f"name a multiplier with a-z, 0-9, + and -, unlike {method.name!r}")
    if method.name in _BUILT_IN:
        raise InputError(f"{method.name} is built in; give your multiplier another name")
    _registered[method.name] = method
