"""Arbitrary inputs that are the same on every run, and under every release of numpy."""

import numpy as np

from dilithium_lab.spec.hashing import shake256
from dilithium_lab.spec.ring import Poly


def draw_bytes(label: str, length: int) -> bytes:
    return shake256(label.encode(), length)


def draw_integers(label: str, low: int, high: int, *shape: int) -> Poly:
    """Nearly uniform in `low` to `high`, both included."""
    words = np.frombuffer(draw_bytes(label, 4 * int(np.prod(shape))), "<u4").astype(np.int64)
    return low + words.reshape(shape) % (high - low + 1)
