"""What a trace found, as text, HTML, JSON and files."""

import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

from allocator.errors import InputError, choose
from allocator.plan import Plan
from allocator.table import Table, escape_html
from allocator.text import printable
from dilithium_lab.engine.trace.coverage import NeverRan
from dilithium_lab.engine.trace.savings import Saving
from dilithium_lab.engine.trace.variables import Variable

_ROWS, _NAMES, _WIDTH = 15, 12, 100
_FIGURES = ("ram_bytes", "live_bytes", "arena_bytes")
_OBSERVED = "The lifetimes are observed, not proved: other inputs may take other paths."


class UnwrittenRead(NamedTuple):
    """A read of memory that was never written. `offset` is of one such byte in its variable."""

    variable: str
    offset: int | None
    where: str

    def __str__(self) -> str:
        byte = "" if self.offset is None else f"byte {self.offset:,} of "
        return f"{byte}{self.variable}, in {self.where}"


class SecretLeft(NamedTuple):
    """Bytes that depend on a secret, and remain after the call, by their last owner."""

    variable: str
    kind: str
    bytes: int


@dataclass(frozen=True, repr=False)
class OperationTrace:
    """The union of the calls of one function. `secrets_left` is None if nothing was secret."""

    name: str
    set: str | None
    operation: str | None
    function: str
    inputs: tuple[str, ...]
    instructions: int
    stack_bytes: int
    static_bytes: int
    heap_bytes: int
    given_arena_bytes: int
    live_bytes: int
    """The most bytes that are alive at one time."""
    peak_at: str
    plan: Plan
    variables: tuple[Variable, ...]
    savings: tuple[Saving, ...]
    unwritten_reads: tuple[UnwrittenRead, ...]
    secrets_left: tuple[SecretLeft, ...] | None
    never_ran: NeverRan
    has_debug_information: bool
    without_debug_information: tuple[str, ...]
    """The functions that ran and go by their frames."""
    notes: tuple[str, ...] = field(default=())

    @property
    def ram_bytes(self) -> int:
        """As built, and as `measure` counts it."""
        return self.stack_bytes + self.static_bytes + self.heap_bytes + self.given_arena_bytes

    @property
    def arena_bytes(self) -> int:
        """What the allocator reaches with the same variables."""
        return self.plan.arena_bytes

    def variable(self, name: str) -> Variable:
        """By its id, such as `verify.z`, or its name, if it is the traced function's or unique."""
        found = [each for each in self.variables if each.id in (name, f"{self.function}.{name}")]
        found = found or [each for each in self.variables if each.name == name]
        if len(found) != 1:
            names = _some([each.id for each in found or self.variables])
            raise InputError(f"{len(found)} variables are called {name!r}; choose from {names}")
        return found[0]

    def table(self) -> Table:
        """Every variable, the largest first."""
        columns = ("variable", "kind", "type", "source", "bytes", "most alive")
        rows = [(v.id, v.kind, v.type, v.source, v.size, v.live_bytes) for v in self.variables]
        return Table(columns, rows, "Variables")

    def savings_table(self) -> Table:
        rows = [(each.bytes, each.text) for each in self.savings]
        return Table(("bytes", "saving"), rows, "Savings, each by itself")

    def to_dict(self) -> dict[str, Any]:
        apart = ("plan", "variables")
        shown = [each.name for each in fields(Variable) if each.repr]
        offsets = self.plan.offsets
        return {
            "name": self.name,
            **{name: getattr(self, name) for name in _FIGURES},
            "arena_lower_bound_bytes": self.plan.lower_bound_bytes,
            "lifetimes": self.plan.about["lifetimes"],
            **{f.name: _plain(getattr(self, f.name)) for f in fields(self) if f.name not in apart},
            "variables": [
                {name: getattr(v, name) for name in shown} | {"offset": offsets.get(v.id)}
                for v in self.variables
            ],
        }

    def __repr__(self) -> str:
        return f"<Trace of {self.name}: {self.ram_bytes:,} B as built, {self.live_bytes:,} B alive>"

    def __str__(self) -> str:
        return "\n\n".join(
            str(part) if isinstance(part, Table) else "\n".join(map(_wrap, part))
            for part in self._parts()
        )

    def _repr_html_(self) -> str:
        return "".join(
            part._repr_html_()
            if isinstance(part, Table)
            else f"<p>{'<br>'.join(map(escape_html, part))}</p>"
            for part in self._parts()
        )

    def _parts(self) -> Iterator[Table | list[str]]:
        calls = f"{len(self.inputs)} calls" if len(self.inputs) > 1 else "1 call"
        title = f"{self.name}: {calls} of {self.function}, {self.instructions:,} instructions"
        yield Table(("figure", "bytes", "note"), self._figures(), title)
        if self.peak_at:
            yield [f"The peak is in {self.peak_at}."]
        yield from (_shortened(t) for t in (self.table(), self.savings_table()) if t.rows)
        yield _listed("Reads of memory that was never written", map(str, self.unwritten_reads))
        if self.secrets_left is None:
            yield ["Secrets left behind: not looked for, as no input is marked secret."]
        else:
            total = sum(each.bytes for each in self.secrets_left)
            title = "Secrets left behind after the call" + f" ({total:,} bytes)" * bool(total)
            yield _listed(title, (f"{n:,} B of {v} ({kind})" for v, kind, n in self.secrets_left))
        yield _listed("Code that never ran", self._never_ran())
        inputs = [f"Inputs: {'; '.join(self.inputs)}."] if any(self.inputs) else []
        yield [*inputs, _OBSERVED, *self._debug_note(), *self.notes]

    def _figures(self) -> list[tuple[str, int, str]]:
        shares = {"stack": self.stack_bytes, "static": self.static_bytes}
        shares |= {"heap": self.heap_bytes, "arena": self.given_arena_bytes}
        built = ", ".join(f"{name} {size:,}" for name, size in shares.items() if size)
        plan = self.plan
        bound = "optimal" if plan.optimal else f"lower bound {plan.lower_bound_bytes:,}"
        return [
            ("RAM as built", self.ram_bytes, built),
            ("arena", self.arena_bytes, f"the same variables, placed by the allocator; {bound}"),
            ("alive at the peak", self.live_bytes, "counted byte by byte"),
        ]

    def _never_ran(self) -> Iterator[str]:
        parts, called, other = self.never_ran
        if called:
            yield f"functions that only untaken paths call: {_some(called)}"
        if other:
            yield f"other functions: {_some(other)}"
        own_first = sorted(parts, key=lambda name: name in self.without_debug_information)
        yield from (f"in {name}: {_some(parts[name])}" for name in own_first)

    def _debug_note(self) -> Iterator[str]:
        if not self.has_debug_information:
            yield (
                "The code has no debug information, so variables go by frames and symbols; "
                "compile with -g, and not -g1 or -gsplit-dwarf, to see their names."
            )
        elif self.without_debug_information:
            names = _some(self.without_debug_information)
            yield f"These have no debug information, and go by their frames: {names}."


@dataclass(frozen=True, repr=False)
class Trace:
    """The operations of one file. Each figure here is that of the operation that needs most."""

    target: str
    compiler: str
    operations: tuple[OperationTrace, ...]

    @property
    def ram_bytes(self) -> int:
        return max(each.ram_bytes for each in self.operations)

    @property
    def live_bytes(self) -> int:
        return max(each.live_bytes for each in self.operations)

    @property
    def arena_bytes(self) -> int:
        return self.plan.arena_bytes

    @property
    def plan(self) -> Plan:
        return max((each.plan for each in self.operations), key=lambda plan: plan.arena_bytes)

    def operation(self, name: str | None = None) -> OperationTrace:
        """By a name such as `sign` or `ML-DSA-44 sign`. With only one, no name is needed."""
        by_name = {each.name: each for each in self.operations}
        short = {each.operation or each.name: each for each in self.operations}
        by_name |= short if len(short) == len(self.operations) else {}
        if name is None and len(self.operations) == 1:
            return self.operations[0]
        return by_name[choose("operation", str(name), by_name)]

    def to_dict(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in (*_FIGURES, "target", "compiler")},
            "operations": [each.to_dict() for each in self.operations],
        }

    def save(
        self, folder: str | os.PathLike[str], formats: Iterable[str] = ("svg",), **options: Any
    ) -> list[Path]:
        """As `Plan.write`, for `plan`. Each of several operations also gets its own folder."""
        formats = [formats] if isinstance(formats, str) else list(formats)
        written = self.plan.save(folder, formats, **options)
        sets = {each.set for each in self.operations}
        for each in self.operations if len(self.operations) > 1 else ():
            name = each.name if len(sets) > 1 else each.operation or each.name
            own = Path(folder, re.sub(r"[^\w-]", "-", name))
            written += each.plan.save(own, formats, **options)
        return written

    def __repr__(self) -> str:
        return f"<Trace of {', '.join(each.name for each in self.operations)}>"

    def __str__(self) -> str:
        return "\n\n\n".join(map(str, self.operations)) + f"\n{_wrap(self._platform())}"

    def _repr_html_(self) -> str:
        reports = "<hr>".join(each._repr_html_() for each in self.operations)
        return f"{reports}<p>{escape_html(self._platform())}</p>"

    def _platform(self) -> str:
        return f"Traced on an emulated {self.target}. Compiler: {self.compiler}"


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: _plain(each) for name, each in value._asdict().items()}
    return [_plain(each) for each in value] if isinstance(value, tuple) else value


def _shortened(table: Table) -> Table:
    rest = len(table.rows) - _ROWS
    title = table.title + f" (the {_ROWS} largest of {len(table.rows):,})" * (rest > 0)
    return Table(table.columns, table.rows[:_ROWS], title)


def _listed(title: str, items: Iterable[str]) -> list[str]:
    lines = [f"  {item}" for item in items]
    rest = [f"  and {len(lines) - _ROWS:,} more, which --json lists"] * (len(lines) > _ROWS)
    return [f"{title}:", *lines[:_ROWS], *rest] if lines else [f"{title}: none."]


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMES]) + f" and {len(names) - _NAMES:,} more" * (len(names) > _NAMES)


def _wrap(line: str) -> str:
    indent = "    " if line.startswith(" ") else ""
    return textwrap.fill(
        printable(line),
        _WIDTH,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )
