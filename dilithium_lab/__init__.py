"""Fit ML-DSA (Dilithium) into the RAM of a microcontroller."""

from typing import TYPE_CHECKING

from allocator.errors import InputError, NegativeAnswer
from allocator.lazy import lazy_attributes
from dilithium_lab import _forwards

if TYPE_CHECKING:
    from dilithium_lab.checking import check
    from dilithium_lab.comparing import diff
    from dilithium_lab.measuring import measure
    from dilithium_lab.planning import explore, export, plan
    from dilithium_lab.reproduction import reproduce
    from dilithium_lab.spec.parameters import SETS, custom_parameters
    from dilithium_lab.spec.scheme import scheme
    from dilithium_lab.tracing import trace

__all__ = [
    "SETS",
    "InputError",
    "NegativeAnswer",
    "check",
    "custom_parameters",
    "diff",
    "explore",
    "export",
    "measure",
    "plan",
    "reproduce",
    "scheme",
    "trace",
]

_forwards.install()

__getattr__, __dir__ = lazy_attributes(
    __name__,
    __all__,
    {
        "SETS": "spec.parameters",
        "check": "checking",
        "custom_parameters": "spec.parameters",
        "diff": "comparing",
        "explore": "planning",
        "export": "planning",
        "measure": "measuring",
        "plan": "planning",
        "reproduce": "reproduction",
        "scheme": "spec.scheme",
        "trace": "tracing",
    },
)
