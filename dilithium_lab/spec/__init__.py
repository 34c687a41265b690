"""ML-DSA and its three forerunners, as their standards give them. Nothing here knows of memory.

The single operations are in the modules `ntt`, `rounding`, `sampling` and `packing`. A polynomial
is an int64 array whose last axis has 256 entries; leading axes make vectors and matrices.
"""

from dilithium_lab.spec.arguments import WeakPrehashWarning
from dilithium_lab.spec.parameters import SETS, Parameters, custom_parameters
from dilithium_lab.spec.scheme import Scheme, TooManyAttempts

__all__ = [
    "SETS",
    "Parameters",
    "Scheme",
    "TooManyAttempts",
    "WeakPrehashWarning",
    "custom_parameters",
]
