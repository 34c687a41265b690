"""The plan of one operation: its layout, its costs, and its run inside the planned arena."""

import os
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import allocator
from allocator.errors import InputError
from allocator.placement import place
from allocator.problem import Profile
from allocator.program import Run, expected_calls
from allocator.program.run import Snapshot
from allocator.program.streams import streams_of, traffic
from allocator.program.tree import Place
from allocator.table import Table, escape_html
from dilithium_lab.engine import explaining, targets
from dilithium_lab.engine.costs.model import CostModel, Estimate, cost_model
from dilithium_lab.engine.costs.prices import NoCosts
from dilithium_lab.engine.export.units import Unit
from dilithium_lab.engine.folders import refuse_export_folder
from dilithium_lab.engine.options import SCHEDULE, Options
from dilithium_lab.engine.task import Task

_ALTERNATIVES_SHOWN = 10
_CHANGES_NAMED = 2


class Budget(NamedTuple):
    """The limits within which a plan was chosen."""

    ram_bytes: int | None = None
    flash_bytes: int | None = None


class OperationPlan(allocator.Plan):
    """The plan of one operation for one set: a layout, and the program that uses it."""

    def __init__(
        self,
        task: Task,
        choices: Options,
        model: CostModel | None = None,
        *,
        strategy: str | None = None,
        budget: Budget = Budget(),  # noqa: B008
    ) -> None:
        self.task, self.choices, self.budget = task, choices, budget
        self.parameters, self.operation = task.p, task.operation.name
        self.forms = task.menu.forms(choices)
        self._model = (model or cost_model(task.scheme)).formed(self.forms)
        self._alternatives: Table | None = None
        self.program, problem = explaining.in_notation(task, choices)
        own = None if task.precomputing else self.options.get(SCHEDULE)
        names = self.program.name, own, strategy and self._varied(strategy)
        facts = {
            "set": task.p.name,
            "operation": self.operation,
            "strategy": strategy,
            "target": self._model.target.name,
            "title": ", ".join(str(name) for name in names if name),
            "options": self.options,
            "caller_bytes": self._sizes(Place.INPUT, Place.OUTPUT),
            "flash_key_bytes": self.flash_key_bytes,
        }
        super().__init__(problem, place(problem), facts)

    def _varied(self, strategy: str) -> str:
        """A figure must not bear the bare name of a strategy from which its plan departs."""
        try:
            usual = self.task.shown(self.task.resolve(strategy))
        except InputError:  # It suits this set only with the options that were given.
            return f"{strategy} with other options"
        changes = [f"{key}={x}" for key, x in self.options.items() if x != usual.get(key)]
        if len(changes) > _CHANGES_NAMED:
            return f"{strategy} with {len(changes)} options changed"
        return f"{strategy} with {', '.join(changes)}" if changes else strategy

    @property
    def options(self) -> dict[str, int | str]:
        """Every option that concerns the operation. Passed to `plan`, they give this plan again."""
        return self.task.shown(self.choices)

    @property
    def costs(self) -> Mapping[str, float]:
        """Those that were given by hand."""
        return self._model.by_hand

    @property
    def flash_key_bytes(self) -> int:
        """The size of the precomputed key material, if the plan uses any."""
        return sum(self._sizes(Place.FLASH).values())

    @cached_property
    def expansion(self) -> "OperationPlan | None":
        """The plan that makes the precomputed key material."""
        if not self.flash_key_bytes or not self.task.operation.precomputation:
            return None
        return OperationPlan(self.task.precomputation, self.choices, self._model)

    def unit(self, scope: str = "lab") -> Unit:
        return Unit(self.task, self.choices, self.program, self, scope)

    def estimate(
        self, target: str | targets.Target | None = None, *, progress: bool = False
    ) -> Estimate | None:
        """Modelled RAM, flash and time. Kernels that were never measured are measured now.

        It is None if a kernel has neither C nor a cost by hand, or if the tools are missing.
        """
        model = self._model
        if target is not None and targets.target(target) != model.toolchain.target:
            model = cost_model(self.task.scheme, target).formed(self.forms)
        return model.estimate_if_known(self.unit(), progress=progress)

    @cached_property
    def profile(self) -> Profile:
        """The modelled time and the C of each step."""
        return explaining.profile(self.unit(), self._model)

    def alternatives(self, *, progress: bool = False) -> Table:
        """Each change of a single option that lowers the peak, and what it costs in time."""
        if self._alternatives is None:
            self._alternatives = explaining.alternatives(self.unit(), self._model, progress)
        return self._alternatives

    def summary(self) -> dict[str, Any]:
        estimate = self.estimate()
        costs = asdict(estimate) | {"stand_in": self._model.stand_in} if estimate else {}
        return super().summary() | costs | {"alternatives": self.alternatives().records()}

    def save(
        self, folder: str | os.PathLike[str], formats: Iterable[str] = ("svg",), **choices: Any
    ) -> list[Path]:
        refuse_export_folder(folder)
        return super().save(folder, formats, **choices)

    def __str__(self) -> str:
        notes = (textwrap.fill(note, 100, subsequent_indent=" " * 13) for note in self._notes())
        lower = (f"\n{part}" if n == 0 else str(part) for n, part in enumerate(self._lower_peak()))
        return "\n".join([super().__str__(), *notes, *lower])

    def _repr_html_(self) -> str:
        notes = f"<p>{'<br>'.join(map(escape_html, self._notes()))}</p>"
        lower = (
            part._repr_html_() if isinstance(part, Table) else f"<p>{part}</p>"
            for part in self._lower_peak()
        )
        return "".join([super()._repr_html_(), notes, *lower])

    def _lower_peak(self) -> Iterator[Table | str]:
        table = self.alternatives()
        if table.rows:
            yield Table(table.columns, table.rows[:_ALTERNATIVES_SHOWN], table.title)
        elif self.options:
            yield "No change of a single option lowers the peak."
        if (rest := len(table.rows) - _ALTERNATIVES_SHOWN) > 0:
            yield f"and {rest} more, which --json and alternatives() list"

    def _notes(self) -> Iterator[str]:
        buffers = ", ".join(f"{id} {size:,} B" for id, size in self.about["caller_bytes"].items())
        yield f"Caller's:    {buffers}; not counted in RAM"
        if stored := [each.id for each in self.program.variables if each.stored]:
            yield f"In flash:    {', '.join(stored)}; not counted in whole RAM either"
        if streams := [each.id for each in streams_of(self.program)]:
            read, written = traffic(expected_calls(self.program))
            yield f"Streams:     {', '.join(streams)}; {read:,} B read and {written:,} B written"
        if self.flash_key_bytes:
            yield f"Key:         {self.flash_key_bytes:,} B precomputed, counted as flash"
        try:
            e = self._model.estimate_of(self.unit())
        except NoCosts as reason:
            yield f"No estimate: {reason}"
        else:
            yield (
                f"Modelled:    {e.ram_bytes:,} B of RAM with the stack ({e.whole_ram_bytes:,} B of "
                f"whole RAM), {e.flash_bytes:,} B of flash and {e.instructions:,} instructions on "
                f"{self._model.target.name}"
            )
            if self._model.stand_in:
                yield f"Note:        {self._model.stand_in}"
        if options := " ".join(f"{key}={value}" for key, value in self.options.items()):
            yield f"Options:     {options}"

    def run(self, *args: Any, **kwargs: Any) -> Any:
        """The operation's arguments and result, computed inside the arena."""
        run = self.execute(*args, **kwargs)
        if run.streams.error:
            raise run.streams.error
        return self.task.operation.result(run)

    def execute(self, *args: Any, **kwargs: Any) -> Run:
        """As `run`, but return the record of the run."""
        return self._start(*args, **kwargs).finish()

    def trace(self, *args: Any, **kwargs: Any) -> Iterator[Snapshot]:
        """As `run`, but show the arena after each step."""
        return self._start(*args, **kwargs).snapshots()

    def _start(self, *args: Any, **kwargs: Any) -> Run:
        inputs = self.task.operation.inputs(self, *args, **kwargs)
        return Run(self.program, self.problem, self.placement, inputs)

    def _sizes(self, *places: Place) -> dict[str, int]:
        variables = self.program.variables
        return {v.id: v.format.size for v in variables if v.place in places and v.format.size}
