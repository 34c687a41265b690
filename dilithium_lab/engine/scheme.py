"""What a scheme declares: its parameter sets, operations, options and strategies."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, field, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from allocator.errors import InputError, NegativeAnswer, choose
from allocator.program import Names, Notation, Program, Run
from allocator.program.language import ATTEMPTS
from allocator.program.source import ScheduleError
from allocator.program.tree import Place, Variable
from dilithium_lab.engine.c.library import Library
from dilithium_lab.engine.c.text import identifier
from dilithium_lab.engine.interface import Argument, Entry
from dilithium_lab.engine.options import Option, Options

if TYPE_CHECKING:
    from dilithium_lab.engine.export.units import Unit
    from dilithium_lab.engine.plan import OperationPlan

Schedule = Callable[[Names, Any, Options], None]
Inputs = Mapping[str, Any]
Strategy = Mapping[str, object] | Callable[[Any], Mapping[str, object]]


class Landmark(NamedTuple):
    """A named point beside a front."""

    name: str
    ram_bytes: int
    instructions: int
    cycles: int | None = None
    instructions_p99: int | None = None


def buffers(program: Program) -> list[Variable]:
    """The caller's buffers, in the order in which the schedule declared them."""
    return [variable for variable in program.variables if variable.place is not Place.ARENA]


def takes_callers_ram(variable: Variable) -> bool:
    return variable.place in (Place.INPUT, Place.OUTPUT) and not variable.stored


@dataclass(frozen=True, eq=False)
class Operation:
    """One function of a scheme.

    `schedule(v, p, options)` declares the caller's buffers in the order of the C function's
    parameters. `samples(p)` gives some inputs, each a mapping from those buffers' names; the first
    must be accepted. `oracle(p, **inputs)` gives the right outputs by name, or else the reason of
    the check that must refuse them; without one, the schedule's own Python is the oracle.
    `statuses` has the C status for each reason, where that is not `INVALID`.

    A subclass can override the methods, for an interface that is not just a list of buffers.
    """

    name: str
    schedule: Schedule
    samples: Callable[[Any], Iterable[Inputs]]
    oracle: Callable[..., Mapping[str, bytes] | str] | None = None
    _: KW_ONLY
    purpose: str = ""
    """A sentence for the C header."""
    statuses: Mapping[str, str] = field(default_factory=dict)
    precomputation: "Operation | None" = None
    """The operation that turns the usual input into one that the schedule takes from flash."""
    optional: bool = False
    """Whether an export has it only when it is asked for by name."""

    def __post_init__(self) -> None:
        for name in (self.name, *self.statuses.values()):
            if identifier(name) != name:
                raise ScheduleError(
                    f"{name!r} cannot name an operation or a status in C; rename it"
                )

    def check(self, p: Any) -> None:
        """Raise `InputError` if this operation makes no sense for a set."""

    def inputs(self, plan: "OperationPlan", /, *args: Any, **kwargs: Any) -> Inputs:
        """The schedule's inputs, from the arguments of `plan.run`: by position, or by name."""
        names = [each.id for each in buffers(plan.program) if not each.place.is_output]
        if len(args) > len(names) or kwargs.keys() & names[: len(args)]:
            raise InputError(f"{plan.program.name} takes the inputs {', '.join(names)}")
        return dict(zip(names, args, strict=False)) | kwargs

    def result(self, run: Run) -> Any:
        """What `plan.run` returns: the one output, or a tuple of them."""
        if run.failure:
            raise NegativeAnswer(f"{self.name} failed its check on {run.failure}")
        outputs = tuple(run.outputs.values())
        return outputs[0] if len(outputs) == 1 else outputs

    def adapt(self, p: Any, options: Options, sample: Inputs) -> Inputs:
        """A sample, in the form that the schedule takes under these options."""
        return sample

    def workload(self, p: Any, messages: Sequence[bytes] | None) -> Sequence[Inputs]:
        """What `measure` runs. It reports the mean time of those that are accepted."""
        if messages is not None:
            raise InputError(f"{self.name} takes no messages; leave them out")
        return list(self.samples(p))

    def describe(self, p: Any, number: int, inputs: Inputs) -> str:
        """One input of the workload, for an error."""
        return f"sample {number}"

    def entries(self, p: Any, options: Options, program: Program) -> Sequence[Entry]:
        """The C functions. `measure` times the first."""
        return [Entry("", self.purpose, [Argument.of(each) for each in buffers(program)])]

    def caller_bytes(self, p: Any, program: Program) -> int:
        """What the caller's buffers add to RAM, to give whole RAM."""
        # The numbers of the attempts are passed by value, and so are a part of the stack.
        counted = (x for x in program.variables if takes_callers_ram(x) and x.id != ATTEMPTS)
        return sum(each.format.size for each in counted)

    def plain(self, p: Any) -> Mapping[str, Any]:
        """Where the schedule that saves no memory differs from the options' defaults."""
        return {}


@dataclass(frozen=True, eq=False)
class Scheme:
    """A family of operations. A parameter set is any hashable object that has a `name`.

    A strategy is a mapping of options, or a function of the set that gives one. The first is the
    default. `labels` has the symbols that diagrams show for variables' names, and `statuses` says
    what each C status means.
    """

    name: str
    sets: Sequence[Any]
    operations: Sequence[Operation]
    options: Sequence[Option] = ()
    _: KW_ONLY
    strategies: Mapping[str, Strategy] = field(default_factory=dict)
    forms: Sequence[Mapping[str, object]] = ()
    """The combinations of forms, beside the defaults, that a limit on flash may choose among.

    Each may also narrow other options to lists of values, so that fewer kernels are measured.
    """
    labels: Mapping[str, str] = field(default_factory=dict)
    statuses: Mapping[str, str] = field(default_factory=dict)
    library: Library | None = None
    """Where the `$names` in its entry points and in `definitions` are defined."""
    costs: Path | None = None
    """A folder of costs from `dilithium-lab calibrate`, with which a budget needs no compiler."""
    licence: str = "Apache-2.0"
    """The SPDX expression that each file of an export carries."""
    streamed: "Scheme | None" = None
    """What `--stream` chooses: a scheme of another name, whose operations use streams."""

    def __post_init__(self) -> None:
        if not self.operations or not all(isinstance(x, Operation) for x in self.operations):
            raise ScheduleError(f"{self.name} needs a list of at least one Operation")
        if isinstance(self.sets, Mapping) or not self.sets or not all(map(_is_set, self.sets)):
            raise ScheduleError(
                f"{self.name} needs a list of parameter sets, each hashable and with a `name`; "
                "a frozen dataclass will do"
            )

    @property
    def operation_names(self) -> list[str]:
        return [operation.name for operation in self.operations]

    @property
    def variants(self) -> list["Scheme"]:
        return [self, *filter(None, [self.streamed])]

    def operation(self, name: str) -> Operation:
        names = self.operation_names
        return self.operations[names.index(choose("operation", name, names))]

    def parameter_set(self, name: Any) -> Any:
        """A set by its name. An object of the sets' own class stands for itself."""
        if isinstance(name, type(self.sets[0])):
            return name
        by_name = {each.name: each for each in self.sets}
        return by_name[choose("parameter set", name, by_name)]

    def describe_set(self, p: Any) -> dict[str, Any]:
        """The numbers of a user's own set, for export.json."""
        numbers = asdict(p) if is_dataclass(p) and not isinstance(p, type) else p._asdict()
        return {key: value for key, value in numbers.items() if key != "name"}

    def rebuild_set(self, name: str, numbers: Mapping[str, Any]) -> Any:
        """Undo `describe_set`."""
        return type(self.sets[0])(name=name, **numbers)

    def notation(self, p: Any) -> Notation:
        """The names, symbols and meanings with which a plan is shown, beside `labels`."""
        return Notation()

    def symbolic(self, p: Any, options: Options) -> tuple[Any, Options]:
        """The set and the options with a `Symbol` for each number that pseudocode should name."""
        return p, options

    def peers(self, p: Any, operation: str, target: str) -> Sequence[Landmark]:
        """Other implementations, to mark beside a front."""
        return ()

    def check_export(self, p: Any) -> None:
        """Raise `InputError` if the C cannot serve a set."""

    def sizes(self, p: Any, units: Sequence["Unit"]) -> dict[str, int]:
        """The header's `NAME_BYTES` macros: by default, one for each buffer.

        Where operations have buffers of one name and several sizes, each macro names its operation.
        """
        found: dict[str, dict[str, int]] = {}
        for unit in units:
            for each in (x for x in buffers(unit.program) if x.place is not Place.FLASH):
                sizes = found.setdefault(name := identifier(each.id).upper(), {})
                if sizes.setdefault(unit.operation, each.format.size) != each.format.size:
                    raise InputError(
                        f"two buffers of {unit.task.name} would both be {name} in the header's "
                        f"macros; rename {each.id}"
                    )
        return {
            f"{operation.upper()}_{name}" if len(set(sizes.values())) > 1 else name: size
            for name, sizes in found.items()
            for operation, size in sizes.items()
            if size
        }

    def most_attempts(self, p: Any) -> int:
        """The highest limit that a user may put on a retry loop."""
        return 0xFFFF

    def notes(self, units: Sequence["Unit"]) -> list[str]:
        """What the header and the README must tell the callers of these operations."""
        return []

    def declarations(self, units: Sequence["Unit"]) -> str:
        """More for the public header."""
        return ""

    def definitions(self, units: Sequence["Unit"]) -> str:
        """The C of those declarations."""
        return ""

    def self_check(self, units: Sequence["Unit"]) -> str:
        """Statements that the self-test runs on those, with `CHECK(condition)` and the `arena`."""
        return ""

    def wrappers(self, units: Sequence["Unit"], apis: Sequence[str]) -> dict[str, str]:
        """The files that give an export the functions of other libraries, by their names."""
        raise InputError(f"{self.name} has no functions but its own; leave out --api")


def _is_set(p: Any) -> bool:
    return isinstance(getattr(p, "name", None), str) and type(p).__hash__ is not None
