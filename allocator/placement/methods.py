"""`place`: from a problem to a checked placement, by the method of one's choice."""

from dataclasses import replace
from importlib.util import find_spec
from numbers import Real

from allocator.check import InvalidPlacement, check, collisions
from allocator.errors import InputError, NegativeAnswer, choose
from allocator.placement.arena import MAX_PIECES_FOR_CP_SAT, place_in_arena
from allocator.placement.bounds import bytes_alive, peak, shared_lower_bound
from allocator.placement.clock import running
from allocator.placement.layout import Layout, Outcome, banks_of, overflow, total
from allocator.placement.memories import place_in_memories
from allocator.placement.shapes import Shape, height, shapes_of
from allocator.placement.validation import MAX_MOMENT, require_integer, validate_records
from allocator.problem import Placement, Problem

METHODS = ("auto", "colouring", "first-fit", "skyline", "cp-sat")
DEFAULT_TIME_LIMIT = 20.0

_LINES_SHOWN = 12


class DoesNotFit(NegativeAnswer):
    """No placement was found that keeps to the capacities, pins and ports.

    `proved` says whether none exists. `best` is the best that was found regardless of the
    capacities, or None if even that failed.
    """

    def __init__(self, message: str, best: Placement | None = None, proved: bool = False) -> None:
        super().__init__(message)
        self.best = best
        self.proved = proved


def place(
    problem: Problem,
    *,
    method: str = "auto",
    capacity: int | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
    progress: bool = False,
) -> Placement:
    """Give each buffer an offset, in as few bytes as `method` finds within `time_limit` seconds.

    Raises `DoesNotFit` if they exceed `capacity`, or the capacities of the problem's memories.
    """
    method = _available(choose("method", method, METHODS))
    _validate_limits(capacity, time_limit)
    with running(time_limit, progress) as clock:
        validate_records(problem)
        shapes = shapes_of(problem)
        if method == "cp-sat":
            _require_small(shapes)
        banks = banks_of(problem, shapes)
        if banks:
            outcome = place_in_memories(shapes, banks, method, capacity, clock)
        else:
            _require_separate_pins(problem, shapes)
            bases, bound = place_in_arena(shapes, method, capacity, clock)
            outcome = Outcome([bases], bound, capacity is not None and bound > capacity)
        timed_out = clock.expired()

    best = None
    if outcome.layout is not None:
        if banks and overflow(outcome.layout, banks):
            # The search's bound holds only for placements that keep to the capacities.
            unlimited = tuple(replace(memory, capacity=None) for memory in problem.memories)
            bound = shared_lower_bound(shapes, len(banks))
            best = _checked(replace(problem, memories=unlimited), outcome.layout, bound, method)
        else:
            best = _checked(problem, outcome.layout, outcome.bound, method)
            if capacity is None or best.arena_bytes <= capacity:
                return best
    message = _why_not(problem, outcome, capacity, method, time_limit if timed_out else None)
    raise DoesNotFit(message, best, outcome.impossible)


def _available(method: str) -> str:
    """OR-Tools comes out later than each new Python, so it may be missing."""
    if method not in ("auto", "cp-sat") or find_spec("ortools"):
        return method
    if method == "cp-sat":
        raise InputError("the method cp-sat needs OR-Tools; run: pip install ortools")
    return "skyline"


def _validate_limits(capacity: int | None, time_limit: float) -> None:
    if capacity is not None:
        require_integer("the capacity", capacity, 0, MAX_MOMENT)
    if not isinstance(time_limit, Real) or not time_limit >= 0:
        raise InputError(f"the time limit must be 0 or more seconds, not {time_limit!r}")


def _require_small(shapes: list[Shape]) -> None:
    pieces = sum(len(shape.pieces) * len(shape.memories) for shape in shapes)
    if pieces > MAX_PIECES_FOR_CP_SAT:
        raise InputError(
            f"cp-sat takes at most {MAX_PIECES_FOR_CP_SAT:,} lifetimes, and this problem has "
            f"{pieces:,}; use the method auto"
        )


def _require_separate_pins(problem: Problem, shapes: list[Shape]) -> None:
    pins = {
        name: shape.pin + distance
        for shape in shapes
        if shape.pin is not None
        for name, distance in shape.members.items()
    }
    if pins and (found := collisions(problem, pins, limit=_LINES_SHOWN + 1)):
        lines = [f"  {collision}" for collision in found[:_LINES_SHOWN]]
        lines += ["  and more"] * (len(found) > _LINES_SHOWN)
        raise DoesNotFit("\n".join(["pinned buffers collide:", *lines]), proved=True)


def _checked(problem: Problem, layout: Layout, bound: int, method: str) -> Placement:
    places = {
        name: (number, base + distance)
        for number, bases in enumerate(layout)
        for shape, base in bases.items()
        for name, distance in shape.members.items()
    }
    offsets = {buffer.id: places[buffer.id][1] for buffer in problem.buffers}
    homes = {name: problem.memories[places[name][0]].name for name in offsets if problem.memories}
    placement = Placement(offsets, total(layout), bound, method, homes)
    try:
        check(problem, placement)
    except InvalidPlacement as fault:
        raise RuntimeError(f"the method {method} has a bug, which the checker caught") from fault
    return placement


def _why_not(
    problem: Problem, outcome: Outcome, capacity: int | None, method: str, time_limit: float | None
) -> str:
    rooms = [] if capacity is None else [f"{capacity:,} bytes"]
    for memory in problem.memories:
        limits = [] if memory.capacity is None else [f"{memory.capacity:,} bytes"]
        limits += [] if memory.ports is None else [f"ports: {memory.ports}"]
        rooms.append(f"{memory.name} ({', '.join(limits)})" if limits else memory.name)
    room = ", ".join(rooms)
    if outcome.impossible:
        verdict = f"does not fit in {room}: proved"
        if not problem.memories:
            verdict += f", as any placement needs at least {outcome.bound:,}"
    elif time_limit is not None:
        verdict = (
            f"no fit in {room} was found before the time ran out at {time_limit:g} s; "
            "one may exist, so try a longer limit"
        )
    else:
        way_out = "the problem is too large for exact search" if method == "auto" else "try auto"
        verdict = f"the method {method} found no fit in {room}, but one may exist; {way_out}"
    return "\n".join([verdict, *_best_found(problem, outcome.layout), *_alive_at_peak(problem)])


def _best_found(problem: Problem, layout: Layout | None) -> list[str]:
    if layout is None:
        return ["No placement was found that keeps to the pins and ports."]
    shares = [f"{height(b):,} in {m.name}" for b, m in zip(layout, problem.memories, strict=False)]
    detail = f": {', '.join(shares)}" if shares else ""
    return [f"The best placement found takes {total(layout):,} bytes{detail}."]


def _alive_at_peak(problem: Problem) -> list[str]:
    moment, load, _ = peak(problem)
    steps = [step.text for step in problem.steps if step.lower <= moment < step.upper]
    where = f"moment {moment}" + (f" ({steps[-1]})" if steps else "")
    sizes = bytes_alive(problem, moment)
    largest = list(sizes)
    lines = [f"{sizes[name]:>12,}  {name!r}" for name in largest[:_LINES_SHOWN]]
    if rest := largest[_LINES_SHOWN:]:
        lines.append(f"{sum(sizes[name] for name in rest):>12,}  in {len(rest):,} more")
    return [f"At the peak, {where}, {load:,} bytes are alive:", *lines]
