"""The cycle model: a schedule's kernel calls, laid out at the modules' rates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from allocator.program.tree import Call, Loop, Node
from allocator.table import Table
from dilithium_lab.fpga.pipeline import MODULES, Job, Rates, Timing, lay_out
from dilithium_lab.fpga.schedules import program, resolve
from dilithium_lab.fpga.segments import NEW_KEY, segments
from dilithium_lab.spec.parameters import Parameters


@dataclass(frozen=True, repr=False)
class CycleModel:
    """The modelled cycles of one operation, with the key that was used before."""

    name: str
    rates: Rates
    timing: Timing
    """A run in which every check passes."""
    attempt: int
    """The cycles of one whole pass through the signing loop, or 0."""
    new_key: int
    """The cycles to add when the key changes."""

    @property
    def minimum(self) -> int:
        """The cycles when every check passes at once."""
        return self.timing.end

    @property
    def mean(self) -> float:
        """With rejections. An attempt ends at the verdict on its first failing polynomial."""
        loop_start = self.minimum - self.attempt
        lost, passed = 0.0, 1.0
        for cycle, chance in self.timing.verdicts:
            lost += passed * (1 - chance) * (cycle - loop_start)
            passed *= chance
        return self.minimum + lost / passed

    @property
    def per_second(self) -> float:
        return self.rates.clock_mhz * 1e6 / self.mean

    @property
    def utilisation(self) -> dict[str, float]:
        """The share of `minimum` in which each module is busy."""
        return {module: self._busy(module) / self.minimum for module in MODULES}

    def table(self) -> Table:
        """Each segment's cycles, and how many of them each module is busy."""
        rows = [
            (s.name, s.end - s.start, *(self._busy(module, s.name) or None for module in MODULES))
            for s in self.timing.segments
        ]
        rows.append(("all", self.minimum, *map(self._busy, MODULES)))
        rows.append(("busy, %", None, *(round(100 * u) for u in self.utilisation.values())))
        title = f"{self.name}: modelled cycles when every check passes"
        return Table(("segment", "cycles", *MODULES), rows, title)

    def __repr__(self) -> str:
        return f"<CycleModel of {self.name}: {self.mean:,.0f} cycles on average>"

    def _busy(self, module: str, segment: str | None = None) -> int:
        return sum(
            activity.end - activity.start
            for activity in self.timing.activities
            if activity.module == module and segment in (None, activity.segment)
        )


def cycle_model(
    parameter_set: str | Parameters, operation: str = "sign", rates: Rates | None = None
) -> CycleModel:
    """Model `keygen`, `sign` or `verify`, at the paper's rates unless others are given."""
    p, operation = resolve(parameter_set, operation)
    rates = rates or Rates()
    schedule = program(p, operation)
    everything = _jobs(schedule.body, p, rates)
    attempts = [node for node in schedule.body if isinstance(node, Loop) and node.retry]
    return CycleModel(
        schedule.name,
        rates,
        lay_out([job for job in everything if job.segment != NEW_KEY], rates),
        attempt=lay_out(_jobs(list(attempts), p, rates), rates).end,
        new_key=lay_out([job for job in everything if job.segment == NEW_KEY], rates).end,
    )


def _jobs(body: list[Node], p: Parameters, rates: Rates) -> list[Job]:
    timed = segments(p, rates)
    jobs: list[Job] = []
    for call in _calls(body):
        if call.kernel in timed:
            segment, stages = timed[call.kernel]
            jobs.append(Job(segment, stages, call.chance))
        elif call.chance < 1:
            # A check on a register has its verdict with the job that filled the register.
            jobs[-1] = replace(jobs[-1], chance=jobs[-1].chance * call.chance)
    return jobs


def _calls(body: list[Node]) -> Iterator[Call]:
    """The calls of a run in which every check passes."""
    for node in body:
        if isinstance(node, Call):
            yield node
        elif isinstance(node, Loop):
            for _ in range(1 if node.retry else node.counter.stop - node.counter.start):
                yield from _calls(node.body)
