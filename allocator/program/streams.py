"""Streams: a caller's input or output that lies behind a callback, and not in memory.

No kernel can take a stream as an operand. `read` brings a part of one into the arena, and `write`
sends the next part out.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from allocator.errors import InputError
from allocator.program.kernel import Kernel, Reads, Returns, Writes
from allocator.program.memory import ArenaError
from allocator.program.recorder import Ref, recorder, region_of, whole
from allocator.program.source import ScheduleError
from allocator.program.storage import Format
from allocator.program.tree import Call, Loop, Place, Program, Variable

IO_ERROR = "a stream"
"""A run's `failure` when a callback has failed."""


def caller_reader(storage: Format, *, secret: bool = False) -> Ref:
    """An input that is fetched by `read`. Two reads of the same part may give different bytes."""
    return _declare(Variable("input", storage, Place.READER, secret))


def caller_writer(storage: Format) -> Ref:
    """An output that is sent by `write`: in order, each byte once, and never by an attempt that is
    then rejected.
    """
    return _declare(Variable("output", storage, Place.WRITER))


def is_stream(ref: Ref) -> bool:
    """Whether this is a reader or a writer, or a part of one."""
    return region_of(ref).variable.place.is_stream


def _declare(variable: Variable) -> Ref:
    recorder().externals.append(variable)
    return Ref(whole(variable))


class Transfer(Kernel):
    """A step that moves bytes between the operand `stream` and memory."""

    stream_operand = "stream"

    def __init__(self, text: str, compute: Callable[..., Any], place: Place, **roles: Any) -> None:
        super().__init__(compute.__name__.lstrip("_"), text, compute, roles)
        self.place = place

    def __call__(self, *values: Any) -> Ref:
        if values and (variable := region_of(values[0]).variable).place is not self.place:
            raise ScheduleError(
                f"{self.name} takes a part of a {self.place.value}, which {variable.name} is not"
            )
        active = recorder()
        if self.place is Place.WRITER:
            loops = (node for node in active.open if isinstance(node, Loop))
            active.writing = next((each for each in loops if each.retry), None)
        return super().__call__(*values)


def _read(stream: Any) -> Any:
    """`part = read(stream.field)`: a new variable, with what the reader gives this time."""
    return stream


def _write(data: Any) -> Any:
    """`write(stream.field, data)`: send the next part of a writer."""
    return data


read = Transfer(
    "read {stream}", _read, Place.READER, stream=Reads(), result=Returns(lambda a: a.stream)
)
write = Transfer(
    "write {data} to {stream}",
    _write,
    Place.WRITER,
    stream=Writes(),
    data=Reads(where=lambda a: a.data == a.stream),
)


def kernel_calls(calls: Iterable[Call]) -> list[Call]:
    """The calls that compute, without those that read or write a stream."""
    return [call for call in calls if not isinstance(call.kernel, Transfer)]


def streams_of(program: Program) -> list[Variable]:
    return [variable for variable in program.variables if variable.place.is_stream]


def traffic(counts: Mapping[Call, float]) -> tuple[int, int]:
    """The bytes that are read and written, for the numbers that `expected_calls` gives."""
    totals = {Place.READER: 0.0, Place.WRITER: 0.0}
    for call, n in counts.items():
        if isinstance(call.kernel, Transfer):
            totals[call.kernel.place] += n * call.arguments["stream"].format.size
    return round(totals[Place.READER]), round(totals[Place.WRITER])


class Streams:
    """The caller's side of a program's streams, for one run.

    Among the inputs, a reader is its bytes, or else a function `(offset, size) -> bytes`. A writer
    needs no entry, but may have a function `(data)`. Either function fails by raising `OSError`.
    """

    def __init__(self, program: Program, inputs: Mapping[str, Any]) -> None:
        streams = streams_of(program)
        self._sizes = {each.id: each.format.size for each in streams}
        self._ends = {each.id: inputs.get(each.id) for each in streams}
        self.bytes_read = 0
        self.error: OSError | None = None
        """What a callback raised, if one failed."""
        self.written = {each.id: b"" for each in streams if each.place is Place.WRITER}
        """What each writer has taken, even in a run that then failed."""
        self.other_inputs = {id: each for id, each in inputs.items() if id not in self._ends}
        for each in streams:
            end = self._ends[each.id]
            if each.place is Place.WRITER and not (end is None or callable(end)):
                raise InputError(f"{each.id} is written; give a function for it, or nothing")
            if each.place is Place.READER and not callable(end):
                self._ends[each.id] = _stored(each, end)

    @property
    def bytes_written(self) -> int:
        return sum(map(len, self.written.values()))

    def read(self, id: str, offset: int, size: int) -> bytes | None:
        """None if the reader fails."""
        if offset + size > self._sizes[id]:
            raise ArenaError(f"{id} is read beyond its {self._sizes[id]} bytes")
        try:
            data = self._ends[id](offset, size)  # type: ignore[misc]
        except OSError as error:
            self.error = error
            return None
        if not isinstance(data, bytes | bytearray | memoryview):
            raise InputError(f"the reader of {id} must return bytes, not {type(data).__name__}")
        if len(data := bytes(data)) != size:
            raise InputError(f"the reader of {id} gave {len(data)} bytes when asked for {size}")
        self.bytes_read += size
        return data

    def write(self, id: str, offset: int, data: bytes) -> bool:
        """Whether the writer took the bytes."""
        if offset != len(self.written[id]):
            raise ArenaError(
                f"{id} is written at byte {offset}, but byte {len(self.written[id])} is next; "
                "write a stream in order, and each byte once"
            )
        try:
            if end := self._ends[id]:
                end(data)
        except OSError as error:
            self.error = error
            return False
        self.written[id] += data
        return True


def _stored(variable: Variable, value: Any) -> Callable[[int, int], bytes]:
    storage = variable.format
    if value is None:
        raise InputError(f"{variable.id} is read; give its bytes, or a function (offset, size)")
    data = bytes(value) if isinstance(value, bytes | bytearray) else storage.encode(value)
    if len(data) != storage.size:
        raise InputError(f"{variable.id} has {len(data)} bytes, but needs {storage.size}")
    return lambda offset, size: data[offset : offset + size]
