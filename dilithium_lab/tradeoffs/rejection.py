"""How often signing rejects an attempt, by formula, and what that costs in time and storage.

The formulas take w and t0 as uniform, and coefficients and attempts as independent.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from allocator.errors import InputError, NegativeAnswer
from allocator.table import Table
from dilithium_lab.spec.parameters import N, Parameters, Q, parameters

_POLYNOMIAL_BYTES = 4 * N


@dataclass(frozen=True)
class PassRates:
    """The chance of passing each check.

    `z`, `r0` and `ct0` are for one polynomial. `hints` is for the count of all hints, once the
    other checks have passed. `overall` is for a whole attempt.
    """

    z: float
    r0: float
    ct0: float
    hints: float
    overall: float

    @property
    def mean_attempts(self) -> float:
        return 1 / self.overall if self.overall else math.inf

    def chance_of(self, attempts: int) -> float:
        """The chance that a signature takes exactly so many attempts."""
        return self.tail(attempts - 1) * self.overall if attempts >= 1 else 0.0

    def tail(self, attempts: float) -> float:
        """The chance that a signature takes more than so many attempts."""
        return (1 - self.overall) ** max(0, math.floor(attempts))

    def attempts_for(self, confidence: float) -> int:
        """The fewest attempts that give a signature with at least this chance."""
        if not 0 < confidence < 1:
            raise InputError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence}")
        if self.overall < 1e-300:
            raise NegativeAnswer("with these parameters, practically no attempt passes its checks")
        return max(1, math.ceil(math.log1p(-confidence) / math.log1p(-self.overall)))


@cache
def pass_rates(parameter_set: str | Parameters) -> PassRates:
    """Each check's pass rate, by formula."""
    p = parameters(parameter_set)
    # Whatever c·s1 is, the same number of y's values pass. That is why z leaks nothing.
    z = ((2 * (p.gamma1 - p.beta) - 1) / (p.z_offset + p.gamma1)) ** N
    low_parts = 2 * (p.gamma2 - p.beta) - 1
    r0 = (low_parts * ((Q - 1) // (2 * p.gamma2)) / Q) ** N
    ct0 = (1 - 2 * _ct0_tail(p, p.gamma2, sums=0)) ** N
    # A hint is needed where c·t0 carries a uniform low part past ±gamma2.
    hint = min(1.0, 2 * _ct0_tail(p, p.beta + 1, sums=1) / low_parts)
    hints = _binomial_cdf(p.omega, p.k * N, hint)
    return PassRates(z, r0, ct0, hints, z**p.l * (r0 * ct0) ** p.k * hints)


def _ct0_tail(p: Parameters, threshold: int, sums: int) -> float:
    """For a coefficient S of c·t0: P(S >= threshold), or with sums=1, its sum over all from there.

    S is a sum of tau uniform terms, so inclusion and exclusion count the outcomes exactly.
    """
    values, degree = 2**p.d, p.tau + sums
    room = p.tau * (values - 1) // 2 - threshold
    outcomes = sum(
        (-1) ** j * math.comb(p.tau, j) * math.comb(room - j * values + degree, degree)
        for j in range(room // values + 1)
    )
    return float(outcomes / values**p.tau)


def _binomial_cdf(most: int, trials: int, chance: float) -> float:
    if chance >= 1:
        return float(most >= trials)
    logs = (
        math.log(math.comb(trials, n)) + n * math.log(chance) + (trials - n) * math.log1p(-chance)
        for n in range(most + 1)
    )
    return min(1.0, math.fsum(map(math.exp, logs)))


@dataclass(frozen=True)
class OfflineStorage:
    """Masks and their products with A, made before the message is known (gks21, section 5.4)."""

    attempts: int
    bytes_per_attempt: int
    confidence: float
    """The chance that one of the stored attempts passes: at least what was asked for."""

    @property
    def total_bytes(self) -> int:
        return self.attempts * self.bytes_per_attempt


def offline_storage(
    parameter_set: str | Parameters, confidence: float = 0.95, *, packed: bool = False
) -> OfflineStorage:
    """What to store so that the online phase ends without a new mask, with this chance.

    An attempt is y, w0 and w1 in 32-bit words; or, `packed`, y at the width of z and w at 24 bits.
    """
    p = parameters(parameter_set)
    rates = pass_rates(p)
    attempts = rates.attempts_for(confidence)
    size = N // 8 * (p.l * p.z_bits + p.k * 24) if packed else (p.l + 2 * p.k) * _POLYNOMIAL_BYTES
    return OfflineStorage(attempts, size, 1 - rates.tail(attempts))


def tail_latency(
    parameter_set: str | Parameters,
    confidences: Sequence[float] = (0.5, 0.9, 0.99, 0.999, 0.999999),
    *,
    attempt_cost: float = 1,
    fixed_cost: float = 0,
) -> Table:
    """The cost within which each share of signatures is done, in the unit of the two costs."""
    if not (0 < attempt_cost < math.inf and 0 <= fixed_cost < math.inf):
        raise InputError("attempt_cost must be above 0 and fixed_cost at least 0, both finite")
    p = parameters(parameter_set)
    rates = pass_rates(p)
    mean = fixed_cost + attempt_cost * rates.mean_attempts
    rows = []
    for confidence in confidences:
        attempts = rates.attempts_for(confidence)
        cost = fixed_cost + attempt_cost * attempts
        rows.append((f"{100 * confidence:.12g}%", attempts, cost, round(cost / mean, 2)))
    return Table(("signatures done", "attempts", "cost", "cost / mean"), rows, f"{p.name} signing")
