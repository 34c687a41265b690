"""Ways to multiply by the challenge, behind one interface: the options `cs` and `ct`."""

from dilithium_lab.multipliers.base import Form, Multiplier, Operands, TransformMultiplier
from dilithium_lab.multipliers.comparison import compare, comparison_picture, operands_of
from dilithium_lab.multipliers.crt import Crt
from dilithium_lab.multipliers.kronecker import Kronecker
from dilithium_lab.multipliers.ntt import NttMultiplier
from dilithium_lab.multipliers.products import PRODUCTS
from dilithium_lab.multipliers.registry import multiplier, register
from dilithium_lab.multipliers.transform import Ntt

__all__ = [
    "PRODUCTS",
    "Crt",
    "Form",
    "Kronecker",
    "Multiplier",
    "Ntt",
    "NttMultiplier",
    "Operands",
    "TransformMultiplier",
    "compare",
    "comparison_picture",
    "multiplier",
    "operands_of",
    "register",
]
