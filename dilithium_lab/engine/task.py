"""One operation of one parameter set, by one schedule: what is planned, searched and exported."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from allocator.errors import InputError, choose
from allocator.problem import Placement
from allocator.program import Format, Program, Run, lifetimes, record
from allocator.program.tree import Call, Place, Variable
from dilithium_lab.engine.options import SCHEDULE, Menu, Named, Options, show
from dilithium_lab.engine.scheme import Inputs, Operation, Schedule, Scheme, buffers


class Case(NamedTuple):
    """Inputs, with their right outputs, or else with the reason for which they must be refused."""

    inputs: Inputs
    outputs: Mapping[str, bytes]
    refusal: str | None

    def agrees(self, run: Run) -> bool:
        """Whether a run gave these outputs, or was refused too, for whatever reason."""
        return (
            bool(run.failure) if self.refusal else not run.failure and run.outputs == self.outputs
        )


@dataclass(frozen=True)
class Task:
    scheme: Scheme
    p: Any
    chosen: Operation
    schedule: Schedule | None = None
    """The user's, if it stands in for the operation's own."""
    precomputing: bool = False
    """Whether this is the precomputation for `chosen`, which follows that operation's options."""

    @property
    def operation(self) -> Operation:
        return (self.precomputing and self.chosen.precomputation) or self.chosen

    @property
    def name(self) -> str:
        return f"{self.p.name} {self.operation.name}"

    @property
    def precomputation(self) -> "Task":
        if not self.chosen.precomputation:
            raise InputError(f"{self.name} has no operation that makes its input in flash")
        return replace(self, precomputing=True)

    @cached_property
    def menu(self) -> Menu:
        declared = [*self.scheme.options, *getattr(self.schedule, "options", ())]
        return Menu(declared, self.p, self.chosen.name, self.scheme.operation_names)

    def shown(self, options: Options) -> dict[str, int | str]:
        """The options as a user would type them, with the schedule if it is the user's."""
        own = {SCHEDULE: show(self.schedule)} if self.schedule else {}
        return self.menu.shown(options) | own

    def resolve(
        self,
        strategy: str | None = None,
        given: Mapping[str, object] | None = None,
        *,
        secret_scratch: bool = False,
    ) -> Options:
        """The options of a strategy, or of the default one, with `given` laid over them."""
        name = self.strategy(strategy)
        chosen = self.scheme.strategies[name] if name else {}
        base = chosen(self.p) if callable(chosen) else chosen
        return self.menu.resolve(base, given or {}, secret_scratch=secret_scratch)

    def strategy(self, name: str | None) -> str | None:
        strategies = self.scheme.strategies
        if name and not strategies:
            raise InputError(f"{self.scheme.name} has no strategies; give options, or a budget")
        return choose("strategy", name, strategies) if name else next(iter(strategies), None)

    def record(self, options: Options) -> Program:
        self.operation.check(self.p)
        schedule = (not self.precomputing and self.schedule) or self.operation.schedule
        return record(lambda v: schedule(v, self.p, options), self.name, self.scheme.labels)

    def case(self, inputs: Inputs) -> Case:
        operation = self.operation
        if operation.oracle:
            answer = operation.oracle(self.p, **inputs)
        else:
            own = replace(self, schedule=None)
            options = own.resolve()
            run = own.run(options, own.record(options), inputs)
            answer = run.failure or run.outputs
        if isinstance(answer, str):
            return Case(inputs, {}, answer)
        if not isinstance(answer, Mapping):
            raise InputError(
                f"the oracle of {operation.name} must give outputs by name, or a reason"
            )
        formats = _output_formats(replace(self, schedule=None))
        outputs = {name: self._encoded(name, each, answer) for name, each in formats.items()}
        return Case(inputs, {**answer, **outputs}, None)

    def _encoded(self, name: str, storage: Format, answer: Mapping[str, Any]) -> bytes:
        """An output of the oracle, which gives either its bytes or a value of its format."""
        oracle = f"the oracle of {self.operation.name}"
        if name not in answer:
            raise InputError(f"{oracle} leaves out {name}; give each output under its name")
        value = answer[name]
        try:
            data = bytes(value) if isinstance(value, bytes | bytearray) else storage.encode(value)
        except (TypeError, ValueError):
            data = b""
        if len(data) != storage.size:
            raise InputError(f"{oracle} must give {name} as {storage}, or as {storage.size} bytes")
        return data

    @property
    def samples(self) -> Iterator[Inputs]:
        make = self.operation.samples
        for sample in make(self.p) if callable(make) else [None]:
            if not isinstance(sample, Mapping):
                raise InputError(
                    f"the samples of {self.operation.name} must be a function of the set, "
                    "which gives a list of mappings from the inputs' names to their values"
                )
            yield sample

    @property
    def cases(self) -> tuple[Case, ...]:
        """The operation's samples, with their right answers."""
        return _cases(replace(self, schedule=None))

    @property
    def telling_cases(self) -> list[Case]:
        """The last accepted case, as later ones take rarer paths, and one that is refused."""
        accepted = [case for case in self.cases if not case.refusal]
        return [accepted[-1], *[case for case in self.cases if case.refusal][:1]]

    def run(
        self,
        options: Options,
        program: Program,
        sample: Inputs,
        observe: Callable[[Call, dict[str, Any]], object] | None = None,
    ) -> Run:
        """Execute a program in Python with no sharing of memory, which needs no plan."""
        problem, offsets, size = lifetimes(program), {}, 0
        for buffer in problem.buffers:
            offsets[buffer.id] = size + -size % buffer.alignment
            size = offsets[buffer.id] + buffer.size
        inputs = self.inputs(options, program, sample)
        return Run(program, problem, Placement(offsets, size, 0, ""), inputs, observe).finish()

    def inputs(self, options: Options, program: Program, sample: Inputs) -> Inputs:
        """A sample as the program takes it, with any input in flash precomputed."""
        inputs = dict(self.operation.adapt(self.p, options, sample))
        if (kept := precomputed(program)) and self.operation.precomputation:
            task = self.precomputation
            run = task.run(options, task.record(options), {kept.id: inputs[kept.id]})
            [inputs[kept.id]] = run.outputs.values()
        return inputs

    @property
    def fits_interface(self) -> bool:
        """Whether the user's schedule declares the buffers that the operation's own does."""

        def declared(task: Task) -> set[tuple[str, bool]]:
            program = task.record(task.resolve())
            return {(each.id, each.place.is_output) for each in buffers(program)}

        return declared(self) == declared(replace(self, schedule=None))


class Recorded(NamedTuple):
    """A task's program under some options."""

    task: Task
    options: Options
    program: Program


def precomputed(program: Program) -> Variable | None:
    """The input that lies in flash, if the program has one."""
    return next((each for each in program.variables if each.place is Place.FLASH), None)


def take_schedule(
    scheme: Scheme, operation: str, options: Mapping[str, object] | None, schedule: Any
) -> tuple[Schedule | None, dict[str, object]]:
    """The user's schedule for an operation, wherever it was given, and the other options."""
    if not isinstance(options := {} if options is None else options, Mapping):
        raise InputError("options must be a mapping, such as {'rows': 1}")
    found, rest = {}, {}
    if isinstance(schedule, Mapping):
        options = {**options, **{f"{name}.{SCHEDULE}": each for name, each in schedule.items()}}
    elif schedule is not None:
        options = {**options, SCHEDULE: schedule}
    for key, value in options.items():
        scope, _, name = str(key).rpartition(".")
        if name.strip().lower() != SCHEDULE:
            rest[key] = value
        elif not scope or scheme.operation(scope).name == operation:
            found[bool(scope)] = value.value if isinstance(value, Named) else value
    chosen = found.get(True, found.get(False))
    if chosen is not None and not callable(chosen):
        raise InputError(f"a schedule is a Python function, not {chosen!r}; pass it as schedule=")
    return chosen, rest


@lru_cache(64)
def _output_formats(task: Task) -> dict[str, Format]:
    program = task.record(task.resolve())
    return {each.id: each.format for each in buffers(program) if each.place.is_output}


@lru_cache(64)
def _cases(task: Task) -> tuple[Case, ...]:
    cases = tuple(map(task.case, task.samples))
    if not cases or cases[0].refusal:
        raise InputError(f"the samples of {task.name} must start with inputs that it accepts")
    return cases
