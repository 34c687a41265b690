"""The words that a schedule is written in."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import filterfalse

from allocator.program.index import Affine, Below, Counter
from allocator.program.recorder import ACTIVE, Outcome, Recorder, Ref, recorder, region_of, whole
from allocator.program.source import ScheduleError, caller
from allocator.program.storage import Format, Words
from allocator.program.tree import (
    Call,
    Declare,
    Loop,
    Otherwise,
    Place,
    Program,
    Variable,
    When,
    reads_secret,
    walk,
)

_COUNTERS = "ijnmabcdefgh"
_PLACE = "place"
ATTEMPTS = "attempts"
ALL_ATTEMPTS = (0, 2**32 - 1)
"""The value of that input with which a program never pauses."""


class Names:
    """The `v` of a schedule: `v.w = kernel(...)` names a variable, and `v.w` recalls it."""

    def __init__(self) -> None:
        self._bound: dict[str, tuple[Ref, list[Loop]]]
        self._recalled: dict[str, list[Loop]]
        self.__dict__.update(_bound={}, _recalled={})

    def __setattr__(self, name: str, ref: Ref) -> None:
        loops = _open_loops()
        if name in self._bound:
            outside = self._bound[name][1]
            if any(loop in loops and loop not in outside for loop in self._recalled.get(name, [])):
                raise ScheduleError(
                    f"the next turn of the loop would still read the old {name}; "
                    "use a kernel that Updates it"
                )
        self._bound[name] = named(name, ref), loops
        self._recalled[name] = []

    def __getattr__(self, name: str) -> Ref:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._bound:
            raise ScheduleError(f"{name} is read before it is written")
        self._recalled[name] += _open_loops()
        return self._bound[name][0]


def named(name: str, ref: Ref) -> Ref:
    """Give a new variable its name, as `v.name = ref` does, and return it."""
    variable = region_of(ref).variable
    if not variable.named:
        variable.name, variable.named = name, True
    return ref


def declare(storage: Format) -> Ref:
    """Start the life of a variable that is then written in parts, such as an array."""
    variable = Variable("array", storage)
    recorder().block.append(Declare(variable, caller()))
    return Ref(whole(variable))


def caller_input(
    storage: Format, *, secret: bool = False, flash: bool = False, stored: bool = False
) -> Ref:
    """A read-only buffer outside the arena; with `flash`, material that was computed earlier.

    A `stored` input is an ordinary one that is expected to lie in flash, and so takes no RAM.
    """
    place = Place.FLASH if flash else Place.INPUT
    return _external(Variable("input", storage, place, secret, stored=stored))


def caller_output(storage: Format) -> Ref:
    """A buffer outside the arena that the program fills, and may read back."""
    return _external(Variable("output", storage, Place.OUTPUT))


def loop(start: int, stop: int | None = None, *, name: str = "") -> AbstractContextManager[Affine]:
    """`with loop(n) as i:` repeats its body, as `for i in range(n):` would."""
    if stop is None:
        start, stop = 0, start
    if not isinstance(start, int) or not isinstance(stop, int) or start >= stop:
        raise ScheduleError("a loop needs fixed whole bounds, and at least one turn")
    if stop - start == 1:
        return nullcontext(Affine(start))
    return _Looping(Counter(name, start, stop), retry=False)


def retry(
    limit: int, *, name: str = "attempt", pause: bool = False
) -> AbstractContextManager[Affine]:
    """Repeat the body until it passes all its checks. After `limit` attempts the program fails.

    With `pause`, the program takes one more input, `attempts`: the number of the first attempt to
    make, and how many to make before it pauses. Batches count from that first one. Nothing else
    outlasts a pause, so an attempt's result must not depend on the attempts before it.
    """
    if limit < 1 or any(loop.retry for loop in _open_loops()):
        raise ScheduleError("a retry loop needs at least one attempt, and cannot lie in another")
    share = None
    if pause:
        if any(each.name == ATTEMPTS for each in recorder().externals):
            raise ScheduleError(f"a program can pause in one loop, whose input is named {ATTEMPTS}")
        share = region_of(named(ATTEMPTS, caller_input(Words("uint32", 2)))).variable
    return _Looping(Counter(name, 0, limit), retry=True, share=share)


def place_in_batch(size: int) -> Affine:
    """Inside `retry`, the attempt's number modulo `size`. It serves as any counter does.

    Under `when(place < 1)`, the first attempt of each batch can do work for all of them, and leave
    it in a variable that was declared before the loop.
    """
    node = next((loop for loop in _open_loops() if loop.retry), None)
    if not node or not isinstance(size, int) or size < 1:
        raise ScheduleError("place_in_batch() belongs in a retry loop, and takes a size from 1 up")
    if node.place and node.place.stop != size:
        raise ScheduleError(f"this retry loop already has batches of {node.place.stop}")
    if size == 1:
        return Affine()
    node.place = node.place or Counter(_PLACE, 0, size)
    return Affine(0, ((node.place, 1),))


@contextmanager
def when(condition: Below) -> Iterator[None]:
    """`with when(i < 3):` runs its body in some turns of the loops around it."""
    if not isinstance(condition, Below):
        raise ScheduleError("when() takes `index < number`; for other choices use Python's `if`")
    condition.index.bounds()
    node = When(condition)
    recorder().block.append(node)
    with _inside(node):
        yield


@contextmanager
def otherwise() -> Iterator[None]:
    """The turns that the `when` just before it leaves out."""
    block = recorder().block
    node = block[-1] if block else None
    if not isinstance(node, When) or node.otherwise:
        raise ScheduleError("otherwise() must come straight after a when()")
    node.otherwise = Otherwise()
    with _inside(node.otherwise):
        yield


def require(verdict: Ref, reason: str, chance: float = 1.0) -> None:
    """Go on only if a check passes, which it does with probability `chance`.

    If it fails, the retry loop around it starts again; outside one, the program fails.
    """
    active = recorder()
    call = verdict._call if isinstance(verdict, Outcome) else None
    if not call or not call.kernel.check or active.block[-1:] != [call]:
        raise ScheduleError("require() takes the call of a kernel that is declared as a check")
    if not reason or not 0 < chance <= 1:
        raise ScheduleError("require() needs a reason, and a chance above 0 and at most 1")
    if not all(isinstance(node, Loop) for node in active.open):
        raise ScheduleError("a check cannot lie inside when(); split the loop in two")
    if active.writing in active.open:
        raise ScheduleError(
            "this check could reject an attempt that has written to a stream; check, then write"
        )
    call.reason, call.chance = reason, chance


def record(
    schedule: Callable[[Names], None], name: str = "", labels: Mapping[str, str] | None = None
) -> Program:
    """Run `schedule(v)` once, and return what it recorded. `labels` gives names for display."""
    active = Recorder()
    token = ACTIVE.set(active)
    try:
        schedule(Names())
    finally:
        ACTIVE.reset(token)
    variables = dict.fromkeys(active.externals)
    calls = []
    for node in walk(active.body):
        if isinstance(node, Declare):
            variables[node.variable] = None
        elif isinstance(node, Call):
            if node.kernel.check and not node.reason:
                raise ScheduleError(f"pass {node.kernel.name}'s verdict to require()", node.source)
            calls.append(node)
            for operand in node.kernel.touched:
                variables[node.arguments[operand].variable] = None
    make_ids(list(variables))
    _spread_secrecy(calls)
    return Program(name or schedule.__name__, active.body, list(variables), calls, labels or {})


def _external(variable: Variable) -> Ref:
    recorder().externals.append(variable)
    return Ref(whole(variable))


def _open_loops() -> list[Loop]:
    return [node for node in recorder().open if isinstance(node, Loop)]


class _Looping:
    """The `with` of a loop."""

    __slots__ = ("_node",)

    def __init__(self, counter: Counter, *, retry: bool, share: Variable | None = None) -> None:
        self._node = Loop(counter, retry, [], None, share)

    def __enter__(self) -> Affine:
        active, node = recorder(), self._node
        counter, taken = node.counter, [_PLACE, ""]
        for outer in active.open:
            if type(outer) is Loop:
                taken.append(outer.counter.name)
        if counter.name in taken:
            counter.name = next(filterfalse(taken.__contains__, _COUNTERS))
        active.block.append(node)
        active.enter(node)
        return Affine(0, ((counter, 1),))

    def __exit__(self, error: object, *_: object) -> None:
        if error is None:
            recorder().leave()
            self._node.counter.open = False
            if self._node.place:
                self._node.place.open = False


@contextmanager
def _inside(node: When | Otherwise) -> Iterator[None]:
    recorder().enter(node)
    yield
    recorder().leave()


def make_ids(variables: list[Variable]) -> None:
    taken: set[str] = set()
    numbers: dict[str, int] = {}
    for variable in variables:
        id = name = variable.name
        while id in taken:
            numbers[name] = numbers.get(name, 1) + 1
            id = f"{name}_{numbers[name]}"
        variable.id = id
        taken.add(id)


def _spread_secrecy(calls: list[Call]) -> None:
    """Mark the arena variables that are computed from a secret, along any path."""
    waiting, output = calls, Place.OUTPUT
    while True:
        clean = []
        for call in waiting:
            if not reads_secret(call):
                clean.append(call)
                continue
            kernel = call.kernel
            for name in kernel.scratch if kernel.public else kernel.scratch + kernel.outputs:
                region = call.arguments[name]
                # The fields of an output record keep the secrecy that they were declared with.
                if region.variable.place is not output or region.whole:
                    region.variable.secret = True
        if len(clean) == len(waiting):
            return
        waiting = clean
