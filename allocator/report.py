"""A plan in words, for the terminal and for Jupyter."""

import re
import textwrap
from typing import TYPE_CHECKING

from allocator.layout import alive_at_peak, step_at, used_bytes
from allocator.problem import Problem
from allocator.sizes import format_size
from allocator.table import Table, escape_html
from allocator.text import printable

if TYPE_CHECKING:
    from allocator.plan import Plan

_MAX_ROWS, _ROWS_OF_LONG_TABLE = 100, 20
_MAX_NAMES = 20
_LINE_WIDTH, _HEADING = 100, 13


def as_text(plan: "Plan") -> str:
    table, note = _variables(plan)
    facts = [_wrap(f"{name}:", printable(text)) for name, text in _facts(plan)]
    return "\n".join([printable(plan.problem.name), "", str(table), *note, "", *facts])


def as_html(plan: "Plan") -> str:
    table, note = _variables(plan)
    facts = (f"<li><b>{name}</b>: {escape_html(text)}</li>" for name, text in _facts(plan))
    return (
        f"<p><b>{escape_html(plan.problem.name)}</b></p><ul>{''.join(facts)}</ul>"
        f"<details><summary>Slots and their variables</summary>{table._repr_html_()}"
        f"{''.join(note)}</details>"
    )


def describe_peak(problem: Problem) -> str:
    """When the most is alive, and what is."""
    moment, alive = alive_at_peak(problem)
    step = step_at(problem, moment)
    when = f"moment {moment}" if step is None else f"line {step + 1} ({problem.steps[step].text})"
    names = _some([f"{name} ({format_size(size)})" for name, size in alive.items()])
    return printable(f"{format_size(sum(alive.values()))} alive at {when}: {names or 'nothing'}")


def _wrap(heading: str, text: str) -> str:
    # A line may break only between the items of a list, so other spaces hide as NUL for a while.
    text = re.sub(r"(?<![,;:]) ", "\0", text)
    lines = textwrap.wrap(
        text, _LINE_WIDTH - _HEADING, break_long_words=False, break_on_hyphens=False
    )
    return heading.ljust(_HEADING) + f"\n{' ' * _HEADING}".join(lines).replace("\0", " ")


def _variables(plan: "Plan") -> tuple[Table, list[str]]:
    table = plan.table()
    if len(table.rows) <= _MAX_ROWS:
        return table, []
    rest = len(table.rows) - _ROWS_OF_LONG_TABLE
    note = f"and {rest:,} more, which lifetimes.csv lists"
    return Table(table.columns, table.rows[:_ROWS_OF_LONG_TABLE]), [note]


def _facts(plan: "Plan") -> list[tuple[str, str]]:
    arena, unshared = plan.arena_bytes, plan.unshared_bytes
    above = format_size(arena - plan.lower_bound_bytes)
    verdict = "met, so the plan is optimal" if plan.optimal else f"the arena is {above} above it"
    ratio = f", {unshared / arena:.1f} times the arena" if arena else ""
    facts = [
        ("Arena", format_size(arena)),
        *_memories(plan),
        ("Lower bound", f"{format_size(plan.lower_bound_bytes)}; {verdict}"),
        ("No sharing", f"{format_size(unshared)}{ratio}"),
        ("Peak", describe_peak(plan.problem)),
    ]
    if never := [buffer.id for buffer in plan.problem.buffers if buffer.lower == buffer.upper]:
        facts.append(("Never alive", f"{_some(never)} (upper is exclusive, and equals lower)"))
    if (saving := plan.about.get("saving_bytes")) is not None:
        facts.append(("Layout", f"as given, with no collision; {_saving(plan, saving)}"))
        if (lowest := min(plan.offsets.values())) > unshared and not plan.problem.memories:
            facts.append(
                ("Unused", f"all below {lowest:#x}; if offsets are addresses, subtract it")
            )
    return facts


def _memories(plan: "Plan") -> list[tuple[str, str]]:
    used = used_bytes(plan.problem, plan.placement)
    shares = [
        f"{memory.name} {format_size(used[memory.name])}"
        + ("" if memory.capacity is None else f" of {format_size(memory.capacity)}")
        for memory in plan.problem.memories
    ]
    return [("Memories", "; ".join(shares))] if shares else []


def _saving(plan: "Plan", saving: int) -> str:
    if saving:
        best = format_size(plan.arena_bytes - saving)
        return f"a better one takes {best}, and saves {format_size(saving)} (--repack makes it)"
    return "none is smaller" if plan.optimal else "no smaller one was found"


def _some(names: list[str]) -> str:
    rest = f" and {len(names) - _MAX_NAMES:,} more" if len(names) > _MAX_NAMES else ""
    return ", ".join(names[:_MAX_NAMES]) + rest
