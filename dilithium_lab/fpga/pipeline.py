"""The modules' rates, and how jobs overlap in a segment (sections 3.1 and 3.2).

A job is one kernel call: one polynomial on its way through some modules. Segments run one after
another. Within a segment, a job enters as soon as the slowest module has taken the one before.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import groupby
from math import ceil, isfinite

from allocator.errors import InputError
from dilithium_lab.spec.parameters import N

MODULES = KECCAK, SAMPLE, HEAD, NTT, TAIL = "KECCAK", "SAMPLE", "HEAD", "NTT", "TAIL"
_LARGEST_RATE = 10**6


@dataclass(frozen=True)
class Rates:
    """What the cycle model is made from. The defaults are the figures that the paper states."""

    keccak_cycles: int = 12
    """For one permutation."""
    sampler_lanes: int = 4
    """Candidates tested in a cycle."""
    products: int = 4
    """Pointwise products in a cycle."""
    ntt_cycles: int = 256
    """For each polynomial of a run."""
    ntt_latency: int = 296
    """Once for a run."""
    ball_cycles: int = 1
    """For each byte that SampleInBall draws."""
    pipelined: bool = True
    """If not, each module finishes a segment's polynomials before the next module starts."""
    clock_mhz: float = 96.9

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            least = 0 if field.name == "ntt_latency" else 1
            if field.type is int and not (type(value) is int and least <= value <= _LARGEST_RATE):
                raise InputError(
                    f"{field.name} must be a whole number from {least} to {_LARGEST_RATE}, "
                    f"not {value!r}"
                )
        clock = self.clock_mhz
        if not (isinstance(clock, int | float) and isfinite(clock) and clock > 0):
            raise InputError(f"clock_mhz must be a number above 0, not {clock!r}")


@dataclass(frozen=True)
class Stage:
    """A module's share of a job: busy for `cycles`, its output `latency` behind its input."""

    module: str
    cycles: int
    latency: int = 1


def keccak(rates: Rates, permutations: int) -> Stage:
    return Stage(KECCAK, permutations * rates.keccak_cycles, rates.keccak_cycles)


def sampler(rates: Rates, blocks: int, candidates_per_block: int) -> Stage:
    """The sampler drains each block that it is given."""
    return Stage(SAMPLE, blocks * ceil(candidates_per_block / rates.sampler_lanes))


def transform(rates: Rates) -> Stage:
    return Stage(NTT, rates.ntt_cycles, rates.ntt_latency)


def products(rates: Rates) -> Stage:
    return Stage(NTT, ceil(N / rates.products))


def pointwise(rates: Rates, module: str, operations: int) -> Stage:
    """HEAD or TAIL. In the pipeline a coefficient meets all its operations in one pass.

    Outside it each operation is a pass over the RAM, as wide as the products.
    """
    return Stage(module, N if rates.pipelined else operations * products(rates).cycles)


@dataclass(frozen=True)
class Job:
    segment: str
    stages: tuple[Stage, ...]
    chance: float = 1.0
    """That it passes its checks."""


@dataclass(frozen=True)
class Activity:
    """A module is busy with a job from cycle `start` up to, but not including, `end`."""

    module: str
    segment: str
    start: int
    end: int


@dataclass(frozen=True)
class Segment:
    name: str
    start: int
    end: int


@dataclass(frozen=True)
class Timing:
    """Some jobs, laid out in time."""

    segments: tuple[Segment, ...]
    activities: tuple[Activity, ...]
    verdicts: tuple[tuple[int, float], ...]
    """For each job with a check, the cycle of its verdict and its chance of passing."""

    @property
    def end(self) -> int:
        return self.segments[-1].end if self.segments else 0


def lay_out(jobs: Sequence[Job], rates: Rates) -> Timing:
    """Give each job its cycles. Neighbours with the same segment name make one segment."""
    segments: list[Segment] = []
    activities: list[Activity] = []
    verdicts: list[tuple[int, float]] = []
    now = 0
    for name, group in groupby(jobs, key=lambda job: job.segment):
        start = now
        for run in [list(group)] if rates.pipelined else _module_by_module(group):
            entry = now
            for job in run:
                done = _pass_through(job, entry, activities)
                if job.chance < 1:
                    verdicts.append((done, job.chance))
                entry += _interval(job)
                now = max(now, done)
        segments.append(Segment(name, start, now))
    return Timing(tuple(segments), tuple(activities), tuple(verdicts))


def _pass_through(job: Job, entry: int, activities: list[Activity]) -> int:
    done = entry + sum(stage.latency for stage in job.stages) + _interval(job)
    for position, stage in enumerate(job.stages):
        # Keccak cannot absorb a polynomial before it has arrived.
        start = done - stage.cycles if position and stage.module == KECCAK else entry
        activities.append(Activity(stage.module, job.segment, start, start + stage.cycles))
        entry += stage.latency
    return done


def _interval(job: Job) -> int:
    return max(stage.cycles for stage in job.stages)


def _module_by_module(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    """Cut a segment into runs of one module each.

    The sampler reads Keccak's output register and not the RAM, so those two stay together.
    """
    runs: dict[int, list[Job]] = {}
    for job in jobs:
        units: list[tuple[Stage, ...]] = [(stage,) for stage in job.stages]
        if [stage.module for stage in job.stages[:2]] == [KECCAK, SAMPLE]:
            units[:2] = [job.stages[:2]]
        for position, stages in enumerate(units):
            chance = job.chance if position == len(units) - 1 else 1.0
            runs.setdefault(position, []).append(replace(job, stages=stages, chance=chance))
    yield from runs.values()
