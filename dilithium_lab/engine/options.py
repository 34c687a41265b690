"""Options: the independent choices from which a scheme's schedules are composed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, make_dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from allocator.errors import InputError, choose
from allocator.program.source import ScheduleError
from dilithium_lab.engine.c.replacing import Replaceable, Supplied
from dilithium_lab.engine.c.text import identifier

SCHEDULE = "schedule"
"""Among a plan's options, the key of a schedule that stands in for the operation's own."""


class Options:
    """A value for each option, as its attribute. This is the third argument of a schedule."""

    __slots__ = ()

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class Named(str):
    """An object's name, as a plan's options show it. Given back to `plan`, it is that object."""

    value: Any

    def __new__(cls, name: str, value: Any = None) -> "Named":
        named = super().__new__(cls, name)
        named.value = value
        return named

    def __deepcopy__(self, memo: object) -> "Named":
        return self


@dataclass(frozen=True)
class Cache:
    """Marks an option that counts things kept throughout, so that their bytes and savings add up.

    The search then forecasts each count from a few, and records only those on the front.
    """

    width: str = ""
    """The option, if any, that chooses how the things are stored."""


@dataclass(frozen=True, eq=False)
class Option:
    """One choice. `values` is a list, or a function that gives one for a parameter set."""

    name: str
    values: Sequence[Any] | Callable[[Any], Sequence[Any]]
    _: KW_ONLY
    default: Any = None
    """The first of the values, unless it is given."""
    operations: Sequence[str] = ()
    """The operations that it concerns: all, unless some are named."""
    invalid: Callable[[Options], str | None] | None = None
    """Why its value cannot go with the other options, if it cannot. A strategy's then yields."""
    matters: Callable[[Any, str, Options], bool] | None = None
    """Whether it changes the program, given the set, the operation and the other options."""
    cache: Cache | None = None
    ordered: bool = False
    """Whether its values are a scale, along which the search steps."""
    moves_with: Sequence[str] = ()
    """Options with which a change of this one may pay, though neither change pays alone."""
    admits: Callable[[Any, str, Any], bool] | None = None
    """Whether a value can serve a set and an operation at all."""
    read: Callable[[Any], Any] | None = None
    """Turns what a user gave into a value, where that may be one of the user's own objects."""
    displaces: Callable[[Any, Options], Mapping[str, Any]] | None = None
    """Changes to a strategy's options, without which they would defeat a user's value."""
    secret_scratch: Any = None
    """A value that keeps a secret in the caller's output, and so needs `secret_scratch`."""
    changes_interface: bool = False
    """Whether callers must know its value, so that a search leaves it at the default."""
    form: bool = False
    """Whether it changes only the C, and not the program. An export has one value of it."""
    replaces: Replaceable | None = None
    """The one routine that this form changes. Its value may then name a function of the user's."""

    def __post_init__(self) -> None:
        if identifier(self.name) != self.name or self.name == SCHEDULE:
            raise ScheduleError(f"{self.name!r} cannot name an option; use a plain Python name")
        if not callable(self.values) and (isinstance(self.values, str) or not len(self.values)):
            raise ScheduleError(f"the option {self.name} needs a list of at least one value")
        if not (callable(self.values) or self.read or self.default in (None, *self.values)):
            raise ScheduleError(f"the default of {self.name} is none of its values; add it to them")

    def choices(self, p: Any) -> Sequence[Any]:
        return self.values(p) if callable(self.values) else self.values

    def default_for(self, p: Any) -> Any:
        return self.choices(p)[0] if self.default is None else self.default

    def concerns(self, operation: str) -> bool:
        return not self.operations or operation in self.operations

    def value(self, p: Any, given: Any) -> Any:
        """The value that a user means. Letter case is ignored, and a count may be `all`."""
        if isinstance(given, Named):
            given = given.value
        if self.read:
            return self.read(given)
        choices = self.choices(p)
        by_name = {str(show(choice)): choice for choice in choices}
        if self.replaces and str(given).strip().lower() not in by_name:
            if ":" in str(given):
                return Supplied.read(self.name, str(given))
            raise InputError(
                f"{self.name} cannot be {given!r}; choose from {', '.join(by_name)}, or name a "
                f"function of yours and its bytes of stack, as in my_{self.name}:64"
            )
        if not isinstance(choices, range):
            return by_name[choose(f"{self.name} value", str(show(given)), by_name)]
        found = (by_name | {"all": choices[-1]}).get(str(given).strip().lower())
        if found is None:
            raise InputError(
                f"{self.name} cannot be {given!r}; "
                f"for {p.name} choose from {choices[0]} to {choices[-1]}, or all"
            )
        return found


class Menu:
    """The options of one operation of one set."""

    def __init__(
        self, declared: Sequence[Option], p: Any, operation: str, operations: Sequence[str]
    ) -> None:
        self.p, self.operation, self._operations = p, operation, operations
        self._declared = {option.name: option for option in declared}
        if len(self._declared) < len(declared):
            names = [option.name for option in declared]
            twice = next(name for name in names if names.count(name) > 1)
            raise InputError(f"two options are named {twice}; rename yours")
        for each in declared:
            if not any(map(each.concerns, operations)):
                raise InputError(
                    f"the option {each.name} concerns no operation of this scheme; "
                    f"choose its operations from {', '.join(operations)}"
                )
        self.options = {each.name: each for each in declared if each.concerns(operation)}
        defaults = (option.default_for(p) for option in declared)
        self.defaults: Options = _options_class(tuple(self._declared))(*defaults)
        self._forms = [each.name for each in declared if each.form]
        self._interface = [each.name for each in declared if each.changes_interface]
        self._rules = [(name, each.invalid) for name, each in self.options.items() if each.invalid]

    def read(self, given: Mapping[str, object]) -> dict[str, Any]:
        """Check what a user typed, and keep what concerns this operation.

        A key such as `sign.rows` concerns one operation only, and wins over a plain `rows`.
        """
        plain, scoped = {}, {}
        for text, value in given.items():
            scope, _, name = str(text).rpartition(".")
            if not self._declared:
                raise InputError(f"unknown option {name!r}; this scheme has no options")
            key = choose("option", name, self._declared)
            checked = self._declared[key].value(self.p, value)
            if not scope:
                plain[key] = checked
            elif choose("operation", scope, self._operations) == self.operation:
                scoped[key] = checked
        return {key: value for key, value in (plain | scoped).items() if key in self.options}

    def resolve(
        self, strategy: Mapping[str, object], given: Mapping[str, object], *, secret_scratch: bool
    ) -> Options:
        """A strategy's options, with `given` laid over them."""
        chosen, own = self.read(strategy), self.read(given)
        for name, option in self.options.items():
            if secret_scratch and option.secret_scratch is not None:
                chosen[name] = option.secret_scratch
        for name, value in own.items():
            if displaces := self.options[name].displaces:
                chosen |= displaces(value, changed(self.defaults, **chosen))
        options = changed(self.defaults, **chosen | own)
        for name, invalid in self._rules:
            if name not in own and invalid(options):
                options = changed(options, **{name: getattr(self.defaults, name)})
        for name in self.options:
            self.refuse_secret_scratch(name, getattr(options, name), allowed=secret_scratch)
        if reason := self.conflict(options):
            raise InputError(reason)
        return options

    def conflict(self, options: Options) -> str | None:
        """Why these options cannot go together, if they cannot."""
        for _, invalid in self._rules:
            if reason := invalid(options):
                return reason
        return None

    def refuse_secret_scratch(self, name: str, value: Any, *, allowed: bool) -> None:
        risky = self.options[name].secret_scratch
        if risky is not None and value == risky and not allowed:
            raise InputError(
                f"{name}={value} lets other code see a secret in the caller's buffer; "
                "allow it with --secret-scratch (secret_scratch=True)"
            )

    def forms(self, options: Options) -> tuple[tuple[str, Any], ...]:
        """What a `Dialect` takes of these options: the forms that are not at their defaults."""
        chosen = ((name, getattr(options, name)) for name in self._forms)
        return tuple(each for each in chosen if each[1] != getattr(self.defaults, each[0]))

    def interface(self, options: Options) -> tuple[Any, ...]:
        """The values that callers must know."""
        return tuple([getattr(options, name) for name in self._interface])

    def shown(self, options: Options) -> dict[str, int | str]:
        """The options that concern the operation, as a user would type them."""
        return {name: show(getattr(options, name)) for name in self.options}


def changed(options: Options, /, **changes: Any) -> Options:
    """A copy with other values. A search makes so many that it goes round the constructor."""
    result, values = object.__new__(type(options)), vars(options)
    vars(result).update(values, **changes)
    if len(vars(result)) != len(values):
        raise TypeError(f"no option is named {min(changes.keys() - values.keys())}")
    return result


def show(value: Any) -> int | str:
    if isinstance(value, int | str):
        return value
    return Named(getattr(value, "name", None) or getattr(value, "__name__", str(value)), value)


def with_options(*options: Option) -> Callable[[Any], Any]:
    """A decorator that gives a schedule of your own more options, which a search then weighs."""

    def attach(schedule: Any) -> Any:
        schedule.options = (*getattr(schedule, "options", ()), *options)
        return schedule

    return attach


@cache
def _options_class(names: tuple[str, ...]) -> type:
    return make_dataclass("Options", names, bases=(Options,), frozen=True)
