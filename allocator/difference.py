"""Two plans side by side: their totals, choices, variables and steps."""

from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from allocator.layout import alive_at_peak
from allocator.problem import Buffer
from allocator.table import Table, escape_html
from allocator.text import printable

if TYPE_CHECKING:
    from allocator.plan import Plan

_MAX_ROWS = 200
_Row = tuple[Any, ...]


class Difference:
    """What changes from plan A to plan B. Each part is a `Table`."""

    def __init__(self, a: "Plan", b: "Plan") -> None:
        self.a, self.b = a, b

    @cached_property
    def totals(self) -> Table:
        """Bytes, counts and time. A time is set beside another only if their units agree."""
        a, b = _totals(self.a), _totals(self.b)
        rows = ((key, a.get(key), b.get(key), _change(a.get(key), b.get(key))) for key in a | b)
        return Table(("", "A", "B", "change"), rows, "Totals")

    @cached_property
    def choices(self) -> Table:
        """The facts of `about` that differ, such as options."""
        a, b = dict(_flatten(self.a.about)), dict(_flatten(self.b.about))
        rows = ((key, a.get(key), b.get(key)) for key in a | b if a.get(key) != b.get(key))
        return Table(("", "A", "B"), rows, "Choices that differ")

    @cached_property
    def variables(self) -> Table:
        """Each variable's size and offset in both, and what differs."""
        columns = ("variable", "bytes A", "bytes B", "change", "offset A", "offset B", "differs in")
        rows = [self._variable(*pair) for pair in _pairs(self.a, self.b)]
        return Table(columns, rows, "Variables")

    @cached_property
    def steps(self) -> Table:
        """The two programs, aligned. The mark is < for A only, > for B only and | for a change."""
        rows = []
        texts = [[step.text for step in plan.problem.steps] for plan in (self.a, self.b)]
        matcher = SequenceMatcher(None, texts[0], texts[1], autojunk=len(texts[1]) > 2000)
        for kind, *ends in matcher.get_opcodes():
            for i, j in zip_longest(range(*ends[:2]), range(*ends[2:])):
                mark = ">" if i is None else "<" if j is None else "" if kind == "equal" else "|"
                rows.append((*_step(self.a, i), mark, *_step(self.b, j)))
        columns = ("A", "step in A", "time A", "mark", "B", "step in B", "time B")
        timed = self.a.profile.times or self.b.profile.times
        kept = [n for n, name in enumerate(columns) if timed or not name.startswith("time")]
        return Table([columns[n] for n in kept], ([row[n] for n in kept] for row in rows), "Steps")

    def summary(self) -> dict[str, Any]:
        """Every row of every part, in JSON's types."""
        return {
            "a": self.a.title,
            "b": self.b.title,
            "totals": {row[0]: _sides(row) for row in self.totals.rows},
            "choices": {row[0]: _sides(row) for row in self.choices.rows},
            "variables": self.variables.records(),
            "steps": self.steps.records(),
        }

    def __repr__(self) -> str:
        parts = (printable(p) if isinstance(p, str) else str(p) for p in self._parts())
        return "\n".join(map(printable, self._names())) + "\n\n" + "\n\n".join(parts)

    def _repr_html_(self) -> str:
        parts = [*self._names(), *self._parts()]
        return "".join(
            f"<p>{escape_html(p)}</p>" if isinstance(p, str) else p._repr_html_() for p in parts
        )

    def _names(self) -> list[str]:
        return [f"A: {self.a.title}", f"B: {self.b.title}"]

    def _parts(self) -> Iterator[Table | str]:
        yield self.totals
        for name, plan in (("A", self.a), ("B", self.b)):
            if plan.problem.steps and not plan.profile.times:
                yield f"{name} holds no times."
        if self.choices.rows:
            yield self.choices
        changed = [row for row in self.variables.rows if row[-1]]
        if changed:
            yield from _shortened(Table(self.variables.columns, changed, "Variables that differ"))
        if same := len(self.variables.rows) - len(changed):
            yield f"Variables with the same size, format and place in both: {same:,}."
        if self.steps.rows:
            yield from _shortened(self.steps)

    def _variable(self, a: Buffer | None, b: Buffer | None) -> _Row:
        if a is None or b is None:
            if a:
                return a.id, a.size, None, -a.size, self.a.offsets[a.id], None, "only in A"
            assert b
            return b.id, None, b.size, b.size, None, self.b.offsets[b.id], "only in B"
        offsets = self.a.offsets[a.id], self.b.offsets[b.id]
        aspects = {
            "size": (a.size, b.size),
            "format": (a.storage, b.storage),
            "offset": offsets,
            "memory": (self.a.placement.memory_of.get(a.id), self.b.placement.memory_of.get(b.id)),
            "secrecy": (a.secret, b.secret),
        }
        # The moments of two programs are not comparable: one more line shifts them all.
        if not (self.a.problem.steps or self.b.problem.steps):
            aspects["lifetime"] = ((a.lower, a.upper, a.gaps), (b.lower, b.upper, b.gaps))
        differs = ", ".join(name for name, (one, other) in aspects.items() if one != other)
        return b.id, a.size, b.size, b.size - a.size, *offsets, differs


def _totals(plan: "Plan") -> dict[str, int]:
    times, unit = plan.profile.times, plan.profile.unit or "no unit"
    return {
        **({f"time ({unit})": round(plan.profile.time)} if times else {}),
        **plan.profile.sizes,
        "arena bytes": plan.arena_bytes,
        "bytes alive at the peak": sum(alive_at_peak(plan.problem)[1].values()),
        "bytes with no sharing": plan.unshared_bytes,
        "variables": len(plan.problem.buffers),
        **({"steps": len(plan.problem.steps)} if plan.problem.steps else {}),
    }


def _flatten(facts: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in facts.items():
        if key in ("title", "addresses") or value is None:
            continue
        if isinstance(value, Mapping):
            yield from _flatten(value, "" if key == "options" else f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", str(value)


def _pairs(a: "Plan", b: "Plan") -> Iterator[tuple[Buffer | None, Buffer | None]]:
    """Buffers of one id. A plan from before a change of names is matched by the former ids."""
    former = not all(any(v.former_id for v in plan.problem.buffers) for plan in (a, b))
    left, right = (
        {(former and buffer.former_id) or buffer.id: buffer for buffer in plan.problem.buffers}
        for plan in (a, b)
    )
    return ((left.get(key), right.get(key)) for key in left | right)


def _step(plan: "Plan", number: int | None) -> _Row:
    if number is None:
        return None, "", None
    step, times = plan.problem.steps[number], plan.profile.times
    time = round(times[number]) if times and times[number] else None
    return number + 1, " " * step.depth + step.text, time


def _change(a: int | None, b: int | None) -> str:
    if a is None or b is None or a == b:
        return ""
    return f"{b - a:+,}" + (f" ({(b - a) / a:+.1%})" if a else "")


def _sides(row: _Row) -> dict[str, Any]:
    return {"a": row[1], "b": row[2]}


def _shortened(table: Table) -> Iterator[Table | str]:
    yield Table(table.columns, table.rows[:_MAX_ROWS], table.title)
    if len(table.rows) > _MAX_ROWS:
        yield f"There are {len(table.rows) - _MAX_ROWS:,} more rows, which --json lists."
