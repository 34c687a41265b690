"""The instrumented run: execute a program inside one real arena, at a plan's offsets."""

import collections
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from allocator.problem import Buffer, Placement, Problem
from allocator.program.index import Affine, Counter
from allocator.program.liveness import Liveness
from allocator.program.memory import ArenaError, Memory
from allocator.program.source import ScheduleError
from allocator.program.storage import Bytes, Format
from allocator.program.streams import IO_ERROR, Streams, Transfer
from allocator.program.tree import (
    Call,
    Declare,
    Loop,
    Node,
    Otherwise,
    Place,
    Program,
    Region,
    Variable,
)

if TYPE_CHECKING:
    from allocator.plan import Plan

TOO_MANY_ATTEMPTS = "too many attempts"
PAUSED = "a pause"


class Access(NamedTuple):
    time: int
    """A position in `Run.path`."""
    variable: str
    write: bool
    offset: int
    size: int


@dataclass(frozen=True)
class Live:
    """A variable in a snapshot. `written` says which of its bytes hold a value yet."""

    id: str
    offset: int
    format: Format
    written: np.typing.NDArray[np.bool_]


@dataclass(frozen=True)
class Snapshot:
    """The arena just after a call."""

    step: int
    text: str
    counters: Mapping[str, int]
    attempt: int | None
    arena: bytes
    live: tuple[Live, ...]


class Run:
    """One execution, in which a variable is overwritten as soon as the plan says that it is dead.

    Afterwards `outputs` has the caller's buffers (zeroed on failure), `failure` the reason for
    failing or None, `rejections` the reason for each retry, `counts` the calls of each kernel,
    `path` the steps executed, and `accesses` each read and write. `observe` is shown each call, and
    the values that its kernel is about to get. `streams` has what was read and written by callback.
    """

    def __init__(
        self,
        program: Program,
        problem: Problem,
        placement: Placement,
        inputs: Mapping[str, Any],
        observe: Callable[[Call, dict[str, Any]], object] | None = None,
    ) -> None:
        self._observe = observe
        self.outputs: dict[str, bytes] = {}
        self.failure: str | None = None
        self.rejections: list[str] = []
        self.counts: collections.Counter[str] = collections.Counter()
        self.path: list[int] = []
        self.accesses: list[Access] = []
        self._program, self._problem, self._offsets = program, problem, placement.offsets
        self.streams = Streams(program, inputs)
        in_memory = self.streams.other_inputs
        self._memory = Memory(program, placement.offsets, placement.arena_bytes, in_memory)
        lines = Liveness(program).lines
        self._step = {line.node: number for number, line in enumerate(lines)}
        by_id = {variable.id: variable for variable in program.variables}
        self._alive: list[set[Variable]] = [set() for _ in range(2 * len(lines))]
        for buffer in problem.buffers:
            for moment in _moments(buffer):
                self._alive[moment].add(by_id[buffer.id])
        self._resident: set[Variable] = set()
        self._counters: dict[Counter, int] = {}
        self._attempt: int | None = None

    def finish(self) -> "Run":
        """Execute the whole program."""
        for _ in self._execute():
            pass
        return self

    def snapshots(self) -> Iterator[Snapshot]:
        """Execute the whole program, and show the arena after each call."""
        for step in self._execute():
            live = tuple(
                Live(v.id, self._offsets[v.id], v.format, self._memory.written(v))
                for v in self._program.variables
                if v in self._alive[2 * step + 1] and self._memory.written(v).any()
            )
            counters = {counter.name: value for counter, value in self._counters.items()}
            text, arena = self._problem.steps[step].text, bytes(self._memory.arena.data)
            yield Snapshot(step, text, counters, self._attempt, arena, live)

    def observed(self) -> dict[str, set[int]]:
        """For each arena variable, the steps during which this run really needed its bytes."""
        sizes = {buffer.id: buffer.size for buffer in self._problem.buffers}
        steps: dict[str, set[int]] = {name: set() for name in sizes}
        written = {name: np.zeros(size, np.int64) for name, size in sizes.items()}
        for time, name, write, offset, size in self.accesses:
            if name in sizes:
                when = written[name][offset : offset + size]
                if write:
                    when[:] = time
                steps[name].update(self.path[when.min() : time + 1])
                when[:] = time
        return steps

    def _execute(self) -> Iterator[int]:
        self.failure = yield from self._block(self._program.body)
        for variable in self._program.variables:
            if variable.place is Place.WRITER:
                data = self.streams.written[variable.id]
                full = len(data) == variable.format.size
            elif variable.place is Place.OUTPUT:
                data, full = self._memory.contents(variable), self._memory.written(variable).all()
            else:
                continue
            if not self.failure and not full:
                raise ArenaError(f"output {variable.id} is not written in full")
            self.outputs[variable.id] = bytes(variable.format.size) if self.failure else data

    def _block(self, body: list[Node]) -> Generator[int, None, str | None]:
        """Yield after each call. Return the reason of the check that failed, if one did."""
        for node in body:
            failure = None
            if isinstance(node, Loop):
                failure = yield from self._loop(node)
            elif isinstance(node, Call):
                step = self._enter(node)
                failure = None if self._call(node, step) else node.reason or IO_ERROR
                yield step
            elif isinstance(node, Declare):
                self._enter(node)
                self._memory.scramble(node.variable)
            else:
                self._enter(node)
                if node.condition.holds(self._counters):
                    failure = yield from self._block(node.body)
                elif node.otherwise:
                    self._enter(node.otherwise)
                    failure = yield from self._block(node.otherwise.body)
            if failure:
                return failure
        return None

    def _loop(self, node: Loop) -> Generator[int, None, str | None]:
        first, stop = node.counter.start, node.counter.stop
        if node.share:
            first, count = map(int, self._memory.read(node.share, node.share.format, 0))
            stop = min(stop, first + count)
        failure: str | None = PAUSED if stop < node.counter.stop else TOO_MANY_ATTEMPTS
        exhausted = failure
        for value in range(first, stop):
            self._counters[node.counter] = value
            if node.retry:
                self._attempt = value
            if node.place:
                self._counters[node.place] = (value - first) % node.place.stop
            self._enter(node)
            sent = self.streams.bytes_written
            failure = yield from self._block(node.body)
            if node.retry and failure and failure != IO_ERROR:
                if self.streams.bytes_written > sent:
                    raise ArenaError(f"an attempt wrote to a stream, and then failed on {failure}")
                self.rejections.append(failure)
                failure = exhausted
            elif node.retry or failure:
                break
        self._counters.pop(node.counter, None)
        if node.place:
            self._counters.pop(node.place, None)
        if node.retry:
            self._attempt = None
        return failure

    def _enter(self, node: Node | Otherwise) -> int:
        step = self._step[node]
        self.path.append(step)
        self._free(2 * step)
        return step

    def _free(self, moment: int) -> None:
        # Sets have no fixed order, and the noise must be the same in every run.
        for variable in sorted(self._resident - self._alive[moment], key=lambda v: v.id):
            self._memory.scramble(variable, own_only=True)
        self._resident &= self._alive[moment]

    def _call(self, call: Call, step: int) -> bool:
        try:
            passed = all(self._apply(call, step, n) for n in range(call.elements or 1))
        except (ArenaError, OverflowError) as error:
            text = self._problem.steps[step].text
            raise ArenaError(f"{call.source}: at `{text}`, {error}") from None
        self._free(2 * step + 1)
        return passed

    def _apply(self, call: Call, step: int, element: int) -> bool:
        kernel, memory = call.kernel, self._memory
        places = {name: self._locate(call, name, element) for name in kernel.touched}
        if isinstance(kernel, Transfer):
            return self._transfer(call, step, places)
        _refuse_overlap(call, places)
        values = {}
        for name in kernel.passed:
            argument = call.arguments[name]
            if name in kernel.inputs:
                self._note(*places[name], 2 * step, write=False)
                values[name] = memory.read(*places[name])
            elif not isinstance(argument, Region):
                is_index = isinstance(argument, Affine)
                values[name] = argument.at(self._counters) if is_index else argument
        if self._observe:
            self._observe(call, values)
        returned = _compute(call, values)
        self.counts[kernel.name] += 1
        count = kernel.check + len(kernel.outputs)
        results = [returned] if count == 1 else list(returned or ())
        if len(results) != count:
            raise ArenaError(f"{kernel.name} returned {len(results)} values, but declares {count}")
        passed = bool(results.pop(0)) if kernel.check else True
        for name, value in zip(kernel.outputs, results, strict=True):
            self._note(*places[name], 2 * step + 1, write=True)
            memory.write(*places[name], value)
        # Last, so that scratch which lies on an output destroys it, as it would on a device.
        for name in kernel.scratch:
            self._note(*places[name], 2 * step + 1, write=True)
            memory.scramble(places[name][0])
        self._confirm(call, places)
        return passed

    def _transfer(
        self, call: Call, step: int, places: dict[str, tuple[Variable, Format, int]]
    ) -> bool:
        """Bytes move as they are, whatever their format would make of them."""
        stream, storage, position = places["stream"]
        reading, raw = stream.place is Place.READER, Bytes(storage.size)
        variable, _, offset = places["result" if reading else "data"]
        self._note(variable, raw, offset, 2 * step + reading, write=reading)
        self.counts[call.kernel.name] += 1
        if reading:
            if (data := self.streams.read(stream.id, position, raw.size)) is None:
                return False
            self._memory.write(variable, raw, offset, data)
        else:
            data = self._memory.read(variable, raw, offset)
        if self._observe:
            self._observe(call, {call.kernel.inputs[0]: storage.decode(data)})
        return reading or self.streams.write(stream.id, position, data)

    def _confirm(self, call: Call, places: dict[str, tuple[Variable, Format, int]]) -> None:
        """A device reads and writes piecemeal, so inputs must outlast the writing of outputs."""
        for name in call.kernel.inputs + call.kernel.outputs:
            variable, storage, offset = places[name]
            if name == call.kernel.in_place or variable.place is not Place.ARENA:
                continue
            if not self._memory.written(variable)[offset : offset + storage.size].all():
                raise ArenaError(f"{variable.id} was overwritten while the kernel needed it")

    def _locate(self, call: Call, name: str, element: int) -> tuple[Variable, Format, int]:
        region = call.arguments[name]
        storage, offset = region.format, region.offset.at(self._counters)
        if call.elements and name in (call.kernel.in_place, "result"):
            storage = storage.element
            offset += element * storage.size
        return region.variable, storage, offset

    def _note(
        self, variable: Variable, storage: Format, offset: int, moment: int, *, write: bool
    ) -> None:
        self.accesses.append(Access(len(self.path) - 1, variable.id, write, offset, storage.size))
        if variable.place is Place.ARENA and storage.size:
            if variable not in self._alive[moment]:
                raise ArenaError(f"{variable.id} is used outside its planned lifetime")
            self._resident.add(variable)


def run(program: Program, plan: "Plan", /, **inputs: Any) -> Run:
    """Execute `program` inside the arena of `plan`. Inputs are given by their names."""
    return Run(program, plan.problem, plan.placement, inputs).finish()


def _compute(call: Call, values: dict[str, Any]) -> Any:
    """A kernel works on decoded copies, so a change to one would be lost here but not in C."""
    kernel = call.kernel
    read_only = [n for n in kernel.inputs if n not in kernel.outputs and n != kernel.in_place]
    before = [_contents(values[name]) for name in read_only]
    returned = kernel.compute(**values)
    for name, contents in zip(read_only, before, strict=True):
        if _contents(values[name]) != contents:
            raise ScheduleError(
                f"{kernel.name} changes {name}, which it declares that it only Reads; "
                "work on a copy, or declare that it Updates it",
                kernel.source,
            )
    if returned is None and (kernel.outputs or kernel.check):
        what = ", then ".join(["its verdict"] * kernel.check + list(kernel.outputs))
        raise ScheduleError(f"{kernel.name} returns nothing; return {what}", kernel.source)
    return returned


def _contents(value: Any, depth: int = 4) -> object:
    """What a value holds now, in a form that later changes to the value don't reach."""
    if isinstance(value, np.ndarray):
        return value.tobytes()
    if isinstance(value, bytes | str | int | float):
        return repr(value) if isinstance(value, float) else value
    if isinstance(value, bytearray):
        return bytes(value)
    if type(value).__module__ in ("_hashlib", "_sha3", "_blake2"):
        return value.digest() if value.digest_size else value.digest(16)
    if not depth:
        return None
    if isinstance(value, list | tuple):
        return [_contents(item, depth - 1) for item in value]
    members = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    return {key: _contents(item, depth - 1) for key, item in members.items()}


def _refuse_overlap(call: Call, places: dict[str, tuple[Variable, Format, int]]) -> None:
    for one, other in product(call.kernel.outputs, places):
        (a, a_format, a_at), (b, b_format, b_at) = places[one], places[other]
        if one != other and a is b and a_at < b_at + b_format.size and b_at < a_at + a_format.size:
            raise ArenaError(f"operands {one} and {other} are the same bytes of {a.id}")


def _moments(buffer: Buffer) -> set[int]:
    dead = {moment for gap in buffer.gaps for moment in range(gap.lower, gap.upper)}
    return set(range(buffer.lower, buffer.upper)) - dead
