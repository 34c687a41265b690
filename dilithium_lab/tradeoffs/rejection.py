"""How often signing rejects an attempt, by formula and by simulation, and what that costs.

The formulas take w and t0 as uniform, and coefficients and attempts as independent.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from allocator.errors import InputError, NegativeAnswer
from allocator.style import GREY, WIDTH, Picture, drawing, series
from allocator.table import Table
from dilithium_lab.spec.hashing import shake256
from dilithium_lab.spec.parameters import N, Parameters, Q, parameters
from dilithium_lab.spec.scheme import REJECTIONS, Scheme, Value

__all__ = [
    "OfflineStorage",
    "PassRates",
    "Simulation",
    "latency_picture",
    "offline_storage",
    "pass_rates",
    "simulate",
    "tail_latency",
]

_POLYNOMIAL_BYTES = 4 * N
_SIGNATURES_PER_KEY = 10
_MOST_SIGNATURES = 10**7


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


@cache
def shortlist_length(p: Parameters, rows: int) -> int:
    """The least room for the coefficients of so many rows that can fail r0, such that fewer than
    one attempt in 2^64 has more of them.
    """
    near = (2 * (p.beta + p.tau * p.eta) + 2) / (2 * p.gamma2)
    trials, tail = rows * N, 0.0
    if near >= 1:
        return trials
    # Summed from the far end, since 1 - 2^-64 is 1 as a float.
    for n in range(trials, 0, -1):
        ways = math.lgamma(trials + 1) - math.lgamma(n + 1) - math.lgamma(trials - n + 1)
        tail += math.exp(ways + n * math.log(near) + (trials - n) * math.log1p(-near))
        if tail >= 2**-64:
            return n
    return 0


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


@dataclass(frozen=True)
class Simulation:
    """Real signatures: the attempts that each took, and how many attempts each check rejected."""

    parameters: Parameters
    attempts: tuple[int, ...]
    rejections: Counter[str]

    @property
    def mean_attempts(self) -> float:
        return sum(self.attempts) / len(self.attempts)

    def tail(self, attempts: float) -> float:
        """The share of signatures that took more than so many attempts."""
        return sum(taken > attempts for taken in self.attempts) / len(self.attempts)

    def table(self) -> Table:
        """Each check's pass rate over whole vectors, among the attempts that reached it."""
        p, rates = self.parameters, pass_rates(self.parameters)
        formulas = (rates.z**p.l, rates.r0**p.k, rates.ct0**p.k, rates.hints)
        total = reached = sum(self.attempts)
        counts = []
        for check, formula in zip(REJECTIONS, formulas, strict=True):
            counts.append((check, reached, reached - self.rejections[check], formula))
            reached -= self.rejections[check]
        counts.append(("all", total, reached, rates.overall))
        rows = [
            (check, tried, passed / tried, formula, math.sqrt(formula * (1 - formula) / tried))
            for check, tried, passed, formula in counts
        ]
        title = (
            f"{p.name}, {len(self.attempts):,} signatures: {self.mean_attempts:.2f} attempts each, "
            f"and {rates.mean_attempts:.2f} by formula"
        )
        return Table(("check", "attempts", "passed", "formula", "standard error"), rows, title)

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()

    def __repr__(self) -> str:
        return str(self.table())


def simulate(parameter_set: str | Parameters, signatures: int = 1000, seed: int = 0) -> Simulation:
    """Sign with the spec, under a new key for each ten messages. The seed fixes the result."""
    from tqdm import tqdm

    if not isinstance(signatures, int) or not 1 <= signatures <= _MOST_SIGNATURES:
        raise InputError(f"simulate 1 to {_MOST_SIGNATURES:,} signatures, not {signatures!r}")
    p = parameters(parameter_set)
    rejections: Counter[str] = Counter()

    def observe(name: str, value: Value) -> None:
        if name == "rejected":
            rejections[str(value)] += 1

    scheme, attempts = Scheme(p, observe), []
    for number in tqdm(range(signatures), "signing", delay=2, leave=False, disable=None):
        message = f"{seed} {number}".encode()
        if number % _SIGNATURES_PER_KEY == 0:
            _, sk = scheme.keygen(shake256(message, p.seed_bytes))
        before = rejections.total()
        scheme.sign(sk, message, deterministic=True)
        attempts.append(rejections.total() - before + 1)
    return Simulation(p, tuple(attempts), rejections)


def latency_picture(*subjects: str | Parameters | Simulation) -> Picture:
    """The distribution of attempts, and its tail. Lines are formulas; markers are simulated."""
    subjects = subjects or ("ML-DSA-44", "ML-DSA-65", "ML-DSA-87")
    sets = [s.parameters if isinstance(s, Simulation) else parameters(s) for s in subjects]
    longest = max(2, *(pass_rates(p).attempts_for(0.9999) for p in sets))
    near, far = (range(1, n + 1, 1 + n // 200) for n in (1 + longest // 2, longest))
    with drawing(WIDTH, 2.9) as figure:
        each, tail = figure.subplots(1, 2)
        for index, (subject, p) in enumerate(zip(subjects, sets, strict=True)):
            rates, style = pass_rates(p), series(index)
            line, dots = style | {"marker": ""}, style | {"linestyle": "", "fillstyle": "none"}
            each.plot(near, [rates.chance_of(n) for n in near], **line)
            tail.plot(far, [rates.tail(n) for n in far], **line)
            label = f"{p.name}: mean {rates.mean_attempts:.2f}".replace("$", r"\$")
            if isinstance(subject, Simulation):
                each.plot(near, [subject.tail(n - 1) - subject.tail(n) for n in near], **dots)
                tail.plot(far, [subject.tail(n) or math.nan for n in far], **dots)
                line = style | {"fillstyle": "none"}
            each.plot([], [], label=label, **line)
        each.set(title="Attempts for a signature", xlabel="attempts", ylabel="share of signatures")
        each.set_ylim(bottom=0)
        each.locator_params(axis="x", integer=True)
        each.legend()
        tail.set(title="The tail", xlabel="attempts", ylabel="share that take more", yscale="log")
        tail.set_ylim(1e-4, 1)
        tail.grid(axis="y")
        if any(isinstance(subject, Simulation) for subject in subjects):
            key = "lines: formula\nmarkers: simulation"
            tail.text(0.97, 0.96, key, transform=tail.transAxes, ha="right", va="top", color=GREY)
    return Picture(figure)
