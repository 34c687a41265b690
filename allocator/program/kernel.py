"""Kernels: steps that declare, once, what they read and write. Every analysis uses that."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from string import Formatter
from types import SimpleNamespace
from typing import Any

from allocator.program.index import RunTime, affine
from allocator.program.recorder import ZERO, Outcome, Ref, recorder
from allocator.program.source import ScheduleError, caller
from allocator.program.storage import Array, Format
from allocator.program.tree import ARENA, Call, Place, Region, Variable

# A function is given the call's formats and constants, as attributes named after the operands.
FormatRule = Format | Callable[[Any], Format]


@dataclass(frozen=True)
class Access:
    accepts: Format | type[Format] = Format
    """One format, or a class of formats."""
    where: Callable[[Any], bool] | None = None
    """A further condition on the call's formats and constants."""


class Reads(Access):
    """An operand that the kernel only reads."""


class Writes(Access):
    """An operand that the kernel overwrites whole."""


class Updates(Access):
    """An operand that the kernel reads and changes."""


class Index:
    """An operand that is a number, affine in the loop counters."""


class Constant:
    """An operand that is fixed while recording. Its `fields` name its C functions apart."""

    def __init__(self, *fields: str) -> None:
        self.fields = fields


@dataclass(frozen=True)
class Scratch:
    """Memory that the kernel needs while it runs. Callers don't pass it."""

    format: FormatRule


@dataclass(frozen=True)
class Returns:
    """The `result`: a new variable, which overlaps none of the operands."""

    format: FormatRule


@dataclass(frozen=True)
class InPlace:
    """The `result`: operand `source`, renamed. They share their first byte, or else their last."""

    source: str
    format: FormatRule
    share_end: bool = False


Role = Access | Index | Constant | Scratch | Returns | InPlace


class Kernel:
    """Calling a kernel inside a schedule records the call. `compute` is what a run executes."""

    stream_operand: str | None = None
    """The operand that lies in a stream. Only `read` and `write` have one."""

    def __init__(
        self,
        name: str,
        text: str,
        compute: Callable[..., Any],
        operands: dict[str, Role],
        *,
        check: bool = False,
        public: bool = False,
    ) -> None:
        self.name = name
        self.text = text
        self.compute = compute
        self.operands = operands
        self.check = check
        self.public = public
        self.source = caller()
        self.twin: Any = None
        """The kernel's code for a device, if a code generator has attached any."""
        self.__doc__ = compute.__doc__
        self.passed = self._names(Access, Index, Constant)
        self.inputs = self._names(Reads, Updates)
        self.scratch = self._names(Scratch)
        results = self._names(Returns, InPlace)
        self._changed = self._names(Writes, Updates)
        self.outputs = self._changed + results
        self.touched = self._names(Access, Scratch) + results
        if results not in ((), ("result",)) or (results and check):
            raise ScheduleError(
                f"{name}: Returns or InPlace must be named `result`, and a check has none"
            )
        result = operands.get("result")
        self.in_place = result.source if isinstance(result, InPlace) else None
        if self.in_place and not isinstance(operands.get(self.in_place), Reads):
            raise ScheduleError(f"{name}: InPlace must name an operand that the kernel Reads")
        self._check_text()
        self.constants = self._names(Constant)
        roles = [(operand, operands[operand]) for operand in self.passed]
        self._accepted = [(n, r.accepts if isinstance(r, Access) else None) for n, r in roles]
        self._conditions = [(n, r.where) for n, r in roles if isinstance(r, Access) and r.where]

    def _check_text(self) -> None:
        try:
            fields = [field for _, field, *_ in Formatter().parse(self.text) if field is not None]
        except ValueError:
            raise ScheduleError(
                f"the text of {self.name} has a lone brace; write {{{{ or }}}} to show one"
            ) from None
        for field in fields:
            if re.split(r"[.\[]", field)[0] not in self.operands:
                raise ScheduleError(
                    f"the text of {self.name} shows {{{field}}}, which is none of its operands; "
                    f"choose from {', '.join(self.operands)}"
                )

    def show(self, operands: dict[str, Any]) -> str:
        """The kernel's text, with these in place of its operands."""
        try:
            return self.text.format(**operands)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ScheduleError(
                f"the text of {self.name} cannot be filled in ({error}); mend its placeholders",
                self.source,
            ) from None

    def _names(self, *roles: type) -> tuple[str, ...]:
        return tuple(name for name, role in self.operands.items() if isinstance(role, roles))

    def __repr__(self) -> str:
        return f"<kernel {self.name}({', '.join(self.passed)})>"

    def __call__(self, *values: Any) -> Ref:
        """Record a call. Only a result, or a check's verdict, makes the return value of use."""
        block = recorder().block
        if len(values) != len(self.passed):
            raise ScheduleError(f"{self.name} takes ({', '.join(self.passed)})")
        arguments: dict[str, Any] = {}
        call, known = Call(self, arguments, caller()), {}
        for (name, accepts), value in zip(self._accepted, values, strict=False):
            # The usual case is settled here, since a search records some 100,000 calls.
            if accepts is not None and type(value) is Ref:
                region = value._region
                storage = region.format
                if (
                    storage is accepts or (type(accepts) is type and isinstance(storage, accepts))
                ) and (region.variable.place is ARENA or not region.variable.place.is_stream):
                    for counter, _ in region.offset.terms:
                        if not counter.open:
                            region.offset.bounds()  # It refuses.
                    arguments[name], known[name] = region, storage
                    continue
            known[name] = self._bind(call, name, self.operands[name], value)
        facts = SimpleNamespace(**known)
        for name, condition in self._conditions:
            if not condition(facts):
                raise ScheduleError(f"{self.name} cannot take {known[name]} as {name}")
        for name in self.scratch:
            storage = _resolve(self.operands[name], facts)
            arguments[name] = Region(Variable(name, storage, named=True), storage, ZERO)
        if "result" in self.operands:
            result = self._result(call, facts)
            arguments["result"] = Region(result, result.format, ZERO)
        if self._changed:
            self.check_regions(call, self._changed)
        block.append(call)
        return Ref(arguments["result"]) if "result" in arguments else Outcome(call)

    def _bind(self, call: Call, name: str, role: Role, value: Any) -> Any:
        """Record one argument, and return its format or its constant value."""
        if isinstance(role, Access):
            if type(value) is not Ref:
                raise ScheduleError(f"{self.name} needs a variable as {name}")
            region = call.arguments[name] = value._region
            storage = region.format
            if region.variable.place is not ARENA and name != self.stream_operand:
                _refuse_stream(self, region.variable)
            if region.offset.terms:
                region.offset.bounds()
            if _accepts(role, storage):
                return storage
            if name == self.in_place and isinstance(storage, Array):
                call.elements = storage.count
                if _accepts(role, storage.element):
                    return storage.element
            wanted = getattr(role.accepts, "__name__", role.accepts)
            raise ScheduleError(f"{self.name} needs {wanted} as {name}, not {storage}")
        if isinstance(role, Index):
            value = affine(value)
            value.bounds()
        elif isinstance(value, RunTime):
            raise ScheduleError(f"{self.name} needs a constant as {name}, not a run-time value")
        call.arguments[name] = value
        return value

    def _result(self, call: Call, known: SimpleNamespace) -> Variable:
        role = self.operands["result"]
        storage = _resolve(role, known)
        if not isinstance(role, InPlace):
            return Variable(self.name, storage)
        old = call.arguments[role.source]
        if not old.whole or old.variable.place is not ARENA:
            raise ScheduleError(f"{self.name} works in place, so it needs a whole arena variable")
        if call.elements:
            storage = Array(storage, call.elements)
            if storage.size > old.format.size or role.share_end:
                raise ScheduleError(f"{self.name} would overwrite the array's next element")
        shift = old.format.size - storage.size if role.share_end else 0
        return Variable(self.name, storage, renames=old.variable, shift=shift)

    def check_regions(self, call: Call, outputs: tuple[str, ...]) -> None:
        for name in outputs:
            written = call.arguments[name]
            variable = written.variable
            if variable.place is not ARENA:
                self._check_destination(name, variable)
            for other in self.touched:
                region = call.arguments[other]
                if (
                    region.variable is variable
                    and other != name
                    and (region.whole or written.whole)
                ):
                    raise ScheduleError(f"{self.name} does not allow {name} and {other} to overlap")

    def _check_destination(self, name: str, variable: Variable) -> None:
        if variable.place is Place.INPUT or variable.place is Place.FLASH:
            raise ScheduleError(f"{self.name} writes to {variable.name}, which is read-only")
        if name != self.stream_operand:
            _refuse_stream(self, variable)


def kernel(
    text: str, /, *, check: bool = False, public: bool = False, **operands: Role
) -> Callable[[Callable[..., Any]], Kernel]:
    """Declare a kernel. `text` is its pseudocode, with `{operand}` for each operand shown.

    The function takes what the kernel reads or updates, its indices and its constants, by name.
    It returns the verdict if it is a `check`, then what it writes or updates, in order, then the
    result. What it writes is secret if anything that it reads is, unless it is `public`.
    """
    return lambda compute: Kernel(
        compute.__name__, text, compute, operands, check=check, public=public
    )


def _refuse_stream(kernel: Kernel, variable: Variable) -> None:
    if variable.place.is_stream:
        raise ScheduleError(
            f"{kernel.name} cannot reach {variable.name}, which is a stream; "
            "move its parts with read() or write()"
        )


def _accepts(role: Access, storage: Format) -> bool:
    accepts = role.accepts
    if isinstance(accepts, type):
        return isinstance(storage, accepts)
    return storage is accepts or storage == accepts


def _resolve(role: Any, known: SimpleNamespace) -> Format:
    rule: FormatRule = role.format
    return rule if isinstance(rule, Format) else rule(known)
