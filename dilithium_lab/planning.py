"""Plan one operation, and run it inside the planned arena."""

import os
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import allocator
from allocator.errors import InputError, choose
from allocator.placement import place
from allocator.program import Program, Run, lifetimes
from allocator.program.run import Snapshot
from allocator.program.tree import Place
from allocator.sizes import parse_size
from allocator.table import escape_html
from dilithium_lab.device.costs import CostModel, Estimate, NoCosts, cost_model
from dilithium_lab.engine import targets
from dilithium_lab.engine.targets import DEFAULT_TARGET
from dilithium_lab.folders import refuse_export_folder
from dilithium_lab.schedules import calling
from dilithium_lab.schedules.options import OPERATIONS, Options, with_key_format
from dilithium_lab.schedules.programs import Schedule, program
from dilithium_lab.schedules.strategies import DEFAULT_STRATEGY, STRATEGIES, resolve
from dilithium_lab.spec import arguments
from dilithium_lab.spec.parameters import Parameters, parameters
from dilithium_lab.tradeoffs.search import fastest_within, search
from dilithium_lab.tradeoffs.space import Space


class OperationPlan(allocator.Plan):
    """The plan of keygen, sign or verify for one set: a layout, and the program that uses it."""

    def __init__(
        self,
        p: Parameters,
        operation: str,
        choices: Options,
        model: CostModel | None = None,
        *,
        schedule: Schedule | None = None,
        strategy: str | None = None,
    ) -> None:
        self.parameters = p
        self.operation = operation
        self._choices = choices
        self._model = model or cost_model()
        self.program: Program = program(p, operation, choices, schedule)
        problem = lifetimes(self.program)
        facts = {
            "set": p.name,
            "operation": operation,
            "strategy": strategy,
            "title": ", ".join(filter(None, [self.program.name, strategy])),
            "options": self.options,
            "caller_bytes": self._sizes(Place.INPUT, Place.OUTPUT),
            "flash_key_bytes": self.flash_key_bytes,
        }
        super().__init__(problem, place(problem), facts)

    @property
    def options(self) -> dict[str, int | str]:
        """Every option that concerns the operation. Passed to `plan`, they give this plan again."""
        return self._choices.shown("sign" if self.operation == "expand" else self.operation)

    @property
    def flash_key_bytes(self) -> int:
        """The size of the precomputed key material, if the plan uses any."""
        return sum(self._sizes(Place.FLASH).values())

    @cached_property
    def expansion(self) -> "OperationPlan | None":
        """The plan that makes the precomputed key material from a secret key."""
        if not self.flash_key_bytes:
            return None
        return OperationPlan(self.parameters, "expand", self._choices, self._model)

    def estimate(self, target: str | None = None) -> Estimate | None:
        """Modelled RAM, flash and time; None if the plan uses a kernel that was never measured."""
        model = self._model
        if target is not None and targets.target(target) != model.target:
            model = cost_model(target)
        try:
            return model.estimate(self.program, self.arena_bytes)
        except NoCosts:
            return None

    def summary(self) -> dict[str, Any]:
        estimate = self.estimate()
        costs = {"target": self._model.target.name, **asdict(estimate)} if estimate else {}
        return super().summary() | costs

    def save(
        self,
        folder: str | os.PathLike[str],
        formats: Iterable[str] = ("svg",),
        *,
        prefix: str | None = None,
    ) -> list[Path]:
        refuse_export_folder(folder)
        return super().save(folder, formats, prefix=prefix)

    def __str__(self) -> str:
        notes = (textwrap.fill(note, 100, subsequent_indent=" " * 13) for note in self._notes())
        return "\n".join([super().__str__(), *notes])

    def _repr_html_(self) -> str:
        return f"{super()._repr_html_()}<p>{'<br>'.join(map(escape_html, self._notes()))}</p>"

    def _notes(self) -> Iterator[str]:
        buffers = ", ".join(f"{id} {size:,} B" for id, size in self.about["caller_bytes"].items())
        yield f"Caller's:    {buffers}; not counted"
        if self.flash_key_bytes:
            yield f"Key:         {self.flash_key_bytes:,} B precomputed, counted as flash"
        if e := self.estimate():
            yield (
                f"Modelled:    {e.ram_bytes:,} B of RAM with the stack, {e.flash_bytes:,} B of "
                f"flash and {e.instructions:,} instructions on {self._model.target.name}"
            )
        yield f"Options:     {' '.join(f'{key}={value}' for key, value in self.options.items())}"

    def run(self, *args: Any, **kwargs: Any) -> Any:
        """The scheme's arguments and result, computed inside the arena.

        Signing and verification also take `mu=` in place of a message.
        """
        return calling.result(self.operation, self.execute(*args, **kwargs))

    def execute(self, *args: Any, **kwargs: Any) -> Run:
        """As `run`, but return the record of the run."""
        return self._start(*args, **kwargs).finish()

    def trace(self, *args: Any, **kwargs: Any) -> Iterator[Snapshot]:
        """As `run`, but show the arena after each step."""
        return self._start(*args, **kwargs).snapshots()

    def _start(self, *args: Any, **kwargs: Any) -> Run:
        read = getattr(calling.Inputs(self.parameters, self._signing_key), self.operation)
        return Run(self.program, self.problem, self.placement, read(*args, **kwargs))

    def _signing_key(self, p: Parameters, sk: bytes) -> bytes:
        sk = arguments.as_bytes("secret key", sk)
        if self._choices.key_format == "seed":
            if len(sk) == p.sk_bytes:
                raise InputError("this plan signs from the seed; pass keygen's seed as the key")
            return arguments.check_seed(p, sk)
        if self.expansion and len(sk) != self.flash_key_bytes:
            expanded: bytes = self.expansion.run(sk)
            return expanded
        return sk if self.expansion else arguments.check_sk(p, sk)

    def _sizes(self, *places: Place) -> dict[str, int]:
        variables = self.program.variables
        return {v.id: v.format.size for v in variables if v.place in places and v.format.size}


def plan(
    parameter_set: str | Parameters,
    operation: str,
    strategy: str | None = None,
    options: Mapping[str, object] | None = None,
    *,
    ram: int | str | None = None,
    flash: int | str | None = None,
    target: str = DEFAULT_TARGET,
    secret_scratch: bool = False,
    key_format: str | None = None,
    costs: Mapping[str, float] | None = None,
    schedule: Schedule | None = None,
    progress: bool = False,
) -> OperationPlan:
    """Plan an operation by a named strategy (`brs22` by default), with `options` laid over it.

    With `ram` or `flash`, the fastest schedule that fits on `target` is chosen instead, among
    those that have `options`; `DoesNotFit` gives the smallest. `costs` is as in `explore`.
    `secret_scratch` lets signing keep y in the signature buffer. `schedule` stands in for ours.
    """
    p, operation = parameters(parameter_set), choose("operation", operation, OPERATIONS)
    model = cost_model(target, costs)
    options = with_key_format(options, key_format)
    if ram is None and flash is None:
        strategy = choose("strategy", strategy or DEFAULT_STRATEGY, STRATEGIES)
        choices = resolve(p, operation, strategy, options, secret_scratch=secret_scratch)
    elif strategy or schedule:
        raise InputError("a budget chooses the schedule; give a strategy or a budget, not both")
    else:
        budget = None if ram is None else parse_size(ram)
        space = Space.of(p, operation, options, secret_scratch=secret_scratch)
        front = search(space, model, None if flash is None else parse_size(flash), progress)
        choices = fastest_within(space, front, budget).options
    return OperationPlan(p, operation, choices, model, schedule=schedule, strategy=strategy)
