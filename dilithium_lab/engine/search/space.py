"""The options that a search may choose among, and the small moves between them."""

import random
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from allocator.errors import InputError
from allocator.program.tree import reads_secret
from dilithium_lab.engine.c.library import Dialect
from dilithium_lab.engine.c.twins import instance
from dilithium_lab.engine.options import Menu, Option, Options, changed
from dilithium_lab.engine.task import Recorded, Task, precomputed


@dataclass(frozen=True)
class Space:
    """For each option of a task, the values that it may take."""

    task: Task
    domains: tuple[tuple[str, tuple[Any, ...]], ...]

    @classmethod
    def of(
        cls, task: Task, given: Mapping[str, object], *, secret_scratch: bool = False
    ) -> "Space":
        """All that keeps the usual interface. `given` narrows options to a value or a list."""
        menu, domains = task.menu, {}
        for name, values in cls.whole(task).domains:
            option = menu.options[name]
            if option.changes_interface:
                values = (getattr(menu.defaults, name),)
            risky = () if secret_scratch else (option.secret_scratch,)
            domains[name] = [value for value in values if value not in risky]
        # A key that names its operation comes last, and wins.
        for text, value in sorted(given.items(), key=lambda item: "." in str(item[0])):
            listed = value if isinstance(value, list | tuple | range) else [value]
            read = [menu.read({text: each}) for each in listed]
            if not read:
                raise InputError(f"give at least one value for {text}")
            domains |= {name: [each[name] for each in read] for name in read[0]}
        for name, chosen in domains.items():
            for value in chosen:
                menu.refuse_secret_scratch(name, value, allowed=secret_scratch)
        return cls(task, tuple((name, tuple(chosen)) for name, chosen in domains.items()))

    @classmethod
    def whole(cls, task: Task) -> "Space":
        """Every value of every option that can serve the task. Forms stay at their defaults."""

        def values(option: Option) -> tuple[Any, ...]:
            if option.form:
                return (option.default_for(task.p),)
            admits = option.admits or (lambda *_: True)
            return tuple(x for x in option.choices(task.p) if admits(task.p, task.chosen.name, x))

        return cls(task, tuple((name, values(each)) for name, each in task.menu.options.items()))

    @property
    def menu(self) -> Menu:
        return self.task.menu

    @cached_property
    def values(self) -> dict[str, tuple[Any, ...]]:
        return dict(self.domains)

    @property
    def secret_scratch(self) -> bool | None:
        """Whether an option may keep a secret in the caller's buffer; None if none ever does."""
        options = [each for each in self.menu.options.values() if each.secret_scratch is not None]
        return (
            any(each.secret_scratch in self.values[each.name] for each in options)
            if options
            else None
        )

    def has(self, options: Options) -> bool:
        return all(getattr(options, name) in values for name, values in self.domains)

    def everything(self) -> Iterator[Options]:
        """Each combination that can be scheduled. Only for a space that has been narrowed."""
        for values in product(*self.values.values()):
            options = changed(self.menu.defaults, **dict(zip(self.values, values, strict=True)))
            if not self.menu.conflict(options):
                yield options

    def nearest(self, **wanted: Any) -> Options:
        """The options that are `wanted`, or else the defaults, where this space has them."""
        default = changed(self.menu.defaults, **wanted)
        chosen = {
            name: value if (value := getattr(default, name)) in values else _closest(values, value)
            for name, values in self.values.items()
        }
        return changed(self.menu.defaults, **chosen)

    def draw(self, chance: random.Random) -> Options | None:
        """Random options, or None if they conflict. A count is at its default half of the time."""
        plain, drawn = self.nearest(), {}
        for name, values in self.values.items():
            option = self.menu.options[name]
            if option.form:
                continue
            counts = option.ordered or option.cache or option.changes_interface
            usual = counts and chance.random() < 0.5
            drawn[name] = getattr(plain, name) if usual else chance.choice(values)
        options = changed(plain, **drawn)
        for name, option in self.menu.options.items():
            if option.invalid and option.invalid(options):
                options = changed(options, **{name: getattr(plain, name)})
        return None if self.menu.conflict(options) else options

    def cover(
        self, dialect: Dialect, patience: int, seen: set[Hashable], *, thorough: bool = False
    ) -> Iterator[Recorded]:
        """Random programs that call some C which is not among `seen`, to which it is then added.

        It stops once `patience` draws for each option have brought nothing new. If `thorough`, it
        then tries the neighbours of each program that did, for C that few combinations call.
        """
        tried: set[Options] = set()
        near: list[Options | None] = []

        def novel(options: Options | None) -> Iterator[Recorded]:
            if options is None or options in tried:
                return
            tried.add(options)
            for each in self._programs(options):
                calls = (call for call in each.program.calls if call.kernel.twin)
                kinds = {(instance(call, dialect).digest, reads_secret(call)) for call in calls}
                if kinds - seen:
                    seen.update(kinds)
                    near.extend(self._neighbours(options) if thorough else ())
                    yield each

        chance, idle = random.Random(0), 0
        while idle < patience * max(len(self.values), 1):
            found = list(novel(self.draw(chance)))
            idle = 0 if found else idle + 1
            yield from found
        while near:
            yield from novel(near.pop())

    def _programs(self, options: Options) -> Iterator[Recorded]:
        """The task's, and then that of its precomputation, if it reads one."""
        task, program = self.task, self.task.record(options)
        yield Recorded(task, options, program)
        if task.operation.precomputation and precomputed(program):
            maker = task.precomputation
            yield Recorded(maker, options, maker.record(options))

    def _neighbours(self, options: Options) -> Iterator[Options | None]:
        """A cache is left as it is, since its size changes how often C is called, and not which."""
        for name, values in self.values.items():
            option = self.menu.options[name]
            if not option.form and not option.cache and self.matters(name, options):
                yield from (self.normal(changed(options, **{name: value})) for value in values)

    def normal(self, options: Options) -> Options | None:
        """One spelling for all options that give the same program; None if they conflict."""
        if self.menu.conflict(options):
            return None
        changes = {
            name: values[0]
            for name, values in self.values.items()
            if getattr(options, name) != values[0] and not self.matters(name, options)
        }
        return changed(options, **changes) if changes else options

    def matters(self, name: str, options: Options) -> bool:
        matters = self.menu.options[name].matters
        return not matters or matters(self.task.p, self.task.chosen.name, options)

    def without_caches(self, options: Options) -> Options:
        caches = (name for name in self.values if self.menu.options[name].cache)
        return changed(options, **{name: min(self.values[name]) for name in caches})


def _closest(values: Sequence[Any], wanted: Any) -> Any:
    if all(isinstance(each, int) for each in (wanted, *values)):
        return min(values, key=lambda value: abs(value - wanted))
    return values[0]
