"""Bend s1, s2 or t0, within their legal ranges, until an attempt meets a chosen edge."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dilithium_lab.spec.parameters import N, Parameters, Q
from dilithium_lab.spec.ring import Poly
from dilithium_lab.vectors.draws import draw_integers
from dilithium_lab.vectors.edges.attempts import Attempt

# The secret that moves each quantity, and in which direction.
_LEVERS = {"z": ("s1", 1), "r0": ("s2", -1), "ct0": ("t0", 1), "low": ("t0", 1)}
_MAX_FLIPS = 6000


@dataclass(frozen=True)
class Coefficient:
    """One coefficient of `quantity` is `value`, and the attempt fails for that alone, or passes."""

    label: str
    quantity: str
    value: int
    rejected: bool = False
    w1_is_zero: bool | None = None

    def is_met(self, attempt: Attempt) -> bool:
        values = getattr(attempt, self.quantity)
        if not (values[self._places(attempt)] == self.value).any():
            return False
        if not self.rejected:
            return not attempt.failures
        alone = np.count_nonzero(abs(values) >= abs(self.value)) == 1
        return bool(alone) and attempt.failures == {self.quantity}

    def craft(self, attempt: Attempt) -> Attempt:
        """Move the nearest coefficient as far towards the value as the secret's range allows."""
        gaps = np.where(self._places(attempt), self.value - getattr(attempt, self.quantity), Q)
        i, j = divmod(int(abs(gaps).argmin()), N)
        name, direction = _LEVERS[self.quantity]
        low, high = _legal_range(attempt.p, name)
        secret, gap = attempt.secrets[name].copy(), gaps[i, j]
        for position in np.flatnonzero(attempt.c):
            # X^256 = -1, so a term that wraps round changes its sign.
            weight = direction * attempt.c[position] * (1 if position <= j else -1)
            old = secret[i, j - position]
            secret[i, j - position] = min(max(old + weight * gap, low), high)
            gap -= weight * (secret[i, j - position] - old)
        return attempt.under(name, secret)

    def _places(self, attempt: Attempt) -> NDArray[np.bool_]:
        if self.w1_is_zero is None:
            return np.ones(getattr(attempt, self.quantity).shape, bool)
        return np.asarray((attempt.w1 == 0) == self.w1_is_zero)


@dataclass(frozen=True)
class HintCount:
    """The attempt has `count` hints, and passes the other checks."""

    label: str
    count: int

    def is_met(self, attempt: Attempt) -> bool:
        return attempt.hints == self.count and attempt.failures <= {"hints"}

    def craft(self, attempt: Attempt) -> Attempt:
        if attempt.failures - {"hints"}:
            return attempt
        t0 = tune_t0(attempt.secrets["t0"], [attempt], [self.count], [self.count])
        return attempt.under("t0", t0)


def extreme_t0(p: Parameters) -> Poly:
    """A t0 with each coefficient at one end of its range."""
    low, high = _legal_range(p, "t0")
    return np.where(draw_integers("extreme t0", 0, 1, p.k, N), high, low)


def tune_t0(
    start: Poly, attempts: Sequence[Attempt], least: Sequence[int], most: Sequence[int]
) -> Poly:
    """Try for a t0 that gives each attempt from its `least` to its `most` hints.

    This is a hill climb from `start`: mirror a coefficient within its range, and keep the flip
    unless the counts get worse.
    """
    p = attempts[0].p
    t0 = start.copy()
    c = np.array([attempt.c for attempt in attempts])
    shifts = np.concatenate([-c, c], axis=1)  # c * X^j is columns 256 - j to 512 - j
    low = np.array([attempt.under("t0", t0).low for attempt in attempts]).swapaxes(0, 1)
    counts = (abs(low) > p.gamma2).sum(axis=-1)
    floor, ceiling = np.array(least), np.array(most)

    def miss(totals: Poly) -> int:
        return int(abs(totals - totals.clip(floor, ceiling)).sum())

    for flip in draw_integers("flips", 0, p.k * N - 1, _MAX_FLIPS).tolist():
        totals = counts.sum(axis=0)
        if not miss(totals):
            break
        i, j = divmod(flip, N)
        row = low[i] + (1 - 2 * t0[i, j]) * shifts[:, N - j : 2 * N - j]
        row_counts = (abs(row) > p.gamma2).sum(axis=-1)
        if miss(totals - counts[i] + row_counts) <= miss(totals):
            t0[i, j], low[i], counts[i] = 1 - t0[i, j], row, row_counts
    return t0


def _legal_range(p: Parameters, name: str) -> tuple[int, int]:
    half = 1 << (p.d - 1)
    return (1 - half, half) if name == "t0" else (-p.eta, p.eta)
