"""Arrays of coefficients modulo q."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dilithium_lab.spec.parameters import Q

Poly: TypeAlias = NDArray[np.int64]


def reduce(r: ArrayLike, modulus: int = Q) -> Poly:
    """r mod `modulus`. numpy vectorizes division by a constant, but not the remainder."""
    values = np.asarray(r, np.int64)
    return values - values // modulus * modulus
