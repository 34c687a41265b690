"""Why a variable is alive: the path from a write of it to a read that still needs it."""

import difflib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

from allocator.errors import InputError
from allocator.layout import alive_at_peak, lifetime, step_at
from allocator.placement.shapes import pieces_of
from allocator.problem import Buffer, Problem
from allocator.sizes import format_size
from allocator.table import Table, escape_html
from allocator.text import printable

_MAX_CHOICES = 40


@dataclass(frozen=True)
class Stop:
    """A line on a path, counted from 1, and what happens to the variable there."""

    line: int
    event: str
    text: str
    source: str


@dataclass(frozen=True)
class Route:
    """One way through the program on which the variable is needed at `line`."""

    line: int
    heading: str
    stops: tuple[Stop, ...]
    retries: bool
    """Whether it takes the edge from a failed check to the start of the retry loop."""

    def table(self) -> Table:
        rows = ((stop.line, stop.event, stop.text, stop.source) for stop in self.stops)
        return Table(("line", "what happens", "step", "source"), rows, self.heading)


@dataclass(frozen=True, repr=False)
class Why:
    """The answer of `Plan.why`. Print it, or read its `routes`."""

    variable: str
    facts: tuple[str, ...]
    routes: tuple[Route, ...]

    def summary(self) -> dict[str, Any]:
        """The same in JSON's types."""
        return asdict(self)

    def __repr__(self) -> str:
        facts = "\n".join(map(printable, self.facts))
        return "\n\n".join([facts, *(str(route.table()) for route in self.routes)])

    def _repr_html_(self) -> str:
        tables = "".join(route.table()._repr_html_() for route in self.routes)
        return f"<p>{'<br>'.join(map(escape_html, self.facts))}</p>{tables}"


def find_buffer(problem: Problem, name: str) -> Buffer:
    """The buffer with that id, or else with that former id or label."""
    tests: list[Callable[[Buffer], bool]] = [
        lambda buffer: buffer.id == name,
        lambda buffer: name in (buffer.former_id or None, buffer.label or None),
        lambda buffer: buffer.id.lower() == name.strip().lower(),
    ]
    for test in tests:
        found = [buffer for buffer in problem.buffers if test(buffer)]
        if len(found) == 1:
            return found[0]
        if found:
            ids = printable(", ".join(buffer.id for buffer in found[:_MAX_CHOICES]))
            raise InputError(f"{len(found)} variables are shown as {name!r}; choose from {ids}")
    known = [buffer.id for buffer in problem.buffers]
    if len(known) > _MAX_CHOICES:
        known = [*difflib.get_close_matches(name, known, 10, 0), "or another in lifetimes.csv"]
    raise InputError(
        f"the arena holds no variable {name!r}; choose from {printable(', '.join(known))}"
    )


def why(problem: Problem, buffer: Buffer, line: int | None = None) -> Why:
    """Routes through `line`, or else through the last line of each span, and through the peak."""
    moment, at_peak = alive_at_peak(problem)
    facts = list(_facts(problem, buffer, buffer.id in at_peak))
    if line is not None and not _is_alive(problem, buffer, line):
        return Why(buffer.id, (*facts, f"It is not alive at line {line}."), ())
    flow = Flow(problem)
    if not flow.traces(buffer):
        return Why(buffer.id, (*facts, _untraced(problem, buffer)), ())
    if line is not None:
        return Why(buffer.id, tuple(facts), (flow.route(buffer, line - 1, "Alive at line {}"),))
    routes = flow.routes_to_ends(buffer)
    number = step_at(problem, moment)
    if buffer.id in at_peak and number is not None and number + 1 not in [r.line for r in routes]:
        routes.append(flow.route(buffer, number, "Alive at the peak, line {}"))
    return Why(buffer.id, tuple(facts), tuple(routes))


class Flow:
    """The paths through the steps of a problem."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._steps = problem, problem.steps
        self._retry_starts = {repeat.first for repeat in problem.repeats if repeat.retry}
        self._before = defaultdict(list)
        for number, step in enumerate(problem.steps):
            for successor in step.successors:
                self._before[successor].append(number)

    def traces(self, buffer: Buffer) -> bool:
        """Whether the steps say where the buffer is read and written."""
        return any(buffer.id in step.starts for step in self._steps)

    def routes_to_ends(self, buffer: Buffer) -> list[Route]:
        """A route through the last line of each span of the buffer's life."""
        ends = dict.fromkeys(step_at(self._problem, piece.upper - 1) for piece in pieces_of(buffer))
        return [self.route(buffer, end, "Alive until line {}") for end in ends if end is not None]

    def route(self, buffer: Buffer, number: int, heading: str) -> Route:
        """From the write that starts the value, through step `number`, to the next read."""
        id, steps = buffer.id, self._steps

        def onward(n: int) -> list[int]:
            return [after for after in steps[n].successors if id not in steps[after].starts]

        start = _shortest(number, self._before.__getitem__, lambda n: id in steps[n].starts)
        rest = _shortest(number, onward, lambda n: id in steps[n].reads)
        path = [*reversed(start[1:]), *(rest or [number])]
        stops = []
        for here, after in pairwise([*path, None]):
            assert here is not None
            events = [self._access(id, here), self._jump(here, after)]
            if here == number and not any(events):
                events = ["still needed"]
            if event := "; ".join(filter(None, events)):
                stops.append(Stop(here + 1, event, steps[here].text, steps[here].source))
        retries = any(self._retries(here, after) for here, after in pairwise(path))
        ending = "" if rest else "; no later line reads it"
        ending = ", because a failed check starts the retry loop again" if retries else ending
        return Route(number + 1, heading.format(number + 1) + ending, tuple(stops), retries)

    def _access(self, id: str, number: int) -> str:
        step = self._steps[number]
        if id in step.reads:
            return "read and updated" if id in step.writes else "read"
        if id in step.starts and step.text.startswith("reserve "):
            return "reserved, to be written in parts"
        if id in step.writes:
            return "written" if id in step.starts else "written in part"
        return ""

    def _retries(self, here: int, after: int) -> bool:
        return after <= here and after in self._retry_starts

    def _jump(self, here: int, after: int | None) -> str:
        if after is None or after > here:
            return ""
        if self._retries(here, after):
            return f"the check fails: retry from line {after + 1}"
        return f"next turn of the loop at line {after + 1}"


def _shortest(
    first: int, neighbours: Callable[[int], Iterable[int]], is_goal: Callable[[int], bool]
) -> list[int]:
    """The steps from `first` to the nearest goal, or none if there is no way."""
    came_from, waiting = {first: first}, deque([first])
    while waiting:
        here = waiting.popleft()
        if is_goal(here):
            path = [here]
            while path[-1] != first:
                path.append(came_from[path[-1]])
            return path[::-1]
        for neighbour in neighbours(here):
            if neighbour not in came_from:
                came_from[neighbour] = here
                waiting.append(neighbour)
    return []


def _is_alive(problem: Problem, buffer: Buffer, line: int) -> bool:
    if not 1 <= line <= len(problem.steps):
        raise InputError(f"there is no line {line}; the program has {len(problem.steps)} lines")
    step = problem.steps[line - 1]
    return any(p.lower < step.upper and step.lower < p.upper for p in pieces_of(buffer))


def _facts(problem: Problem, buffer: Buffer, at_peak: bool) -> Iterator[str]:
    name = buffer.id if buffer.label in ("", buffer.id) else f"{buffer.id} ({buffer.label})"
    yield f"{name}: {buffer.meaning}" if buffer.meaning else name
    peak = "It is part of the peak." if at_peak else "It is not part of the peak."
    yield f"{format_size(buffer.size)}, alive: {lifetime(problem, buffer)}. {peak}"
    if buffer.renames:
        yield f"It takes over the bytes of {buffer.renames.source} in place."
    for other in problem.buffers:
        if other.renames and other.renames.source == buffer.id:
            yield f"Its bytes live on as {other.id}."


def _untraced(problem: Problem, buffer: Buffer) -> str:
    lines = [str(n) for n, step in enumerate(problem.steps, 1) if buffer.id in step.touches]
    if not lines:
        return "Its lifetime was given, and not derived from a program."
    return (
        f"Lines that touch it: {', '.join(lines)}. "
        "This plan does not tell reads from writes, so it has no path to show."
    )
