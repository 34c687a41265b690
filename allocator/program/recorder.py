"""The state of a schedule while it runs, and the handles that it gets for its variables."""

from contextvars import ContextVar
from typing import Any

from allocator.program.index import Affine, RunTime, affine
from allocator.program.source import ScheduleError
from allocator.program.storage import Array, Format, Record
from allocator.program.tree import Call, Loop, Node, Otherwise, Place, Region, Variable, When

ZERO = Affine()


class Recorder:
    def __init__(self) -> None:
        self.body: list[Node] = []
        self.block = self.body
        """Where the next step goes."""
        self.open: list[Loop | When | Otherwise] = []
        self.externals: list[Variable] = []
        self.writing: Loop | None = None
        """The retry loop, if any, in which a stream has been written."""

    def enter(self, node: Loop | When | Otherwise) -> None:
        self.open.append(node)
        self.block = node.body

    def leave(self) -> None:
        self.open.pop()
        self.block = self.open[-1].body if self.open else self.body


ACTIVE: ContextVar[Recorder] = ContextVar("recorder")


def recorder() -> Recorder:
    active = ACTIVE.get(None)
    if active is None:
        raise ScheduleError("this belongs inside a schedule; pass the schedule to record()")
    return active


class Ref(RunTime):
    """A variable, an element (`w[i]`) or a field (`sig.z`), as a schedule passes it around.

    It has no attributes of its own, so that a record's fields may have any name.
    """

    __slots__ = ("_region",)
    _region: Region

    def __init__(self, region: Region) -> None:
        _set_region(self, region)

    def __getitem__(self, index: Affine | int) -> "Ref":
        region, index = self._region, affine(index)
        array = region.format
        if not isinstance(array, Array):
            raise ScheduleError(f"{region.variable.name} is {array}, which is not an array")
        low, high = index.bounds()
        if high >= array.count:
            high = _greatest_under_conditions(index)
        if low < 0 or high >= array.count:
            raise ScheduleError(
                f"an index of {region.variable.name} runs from {low} to {high}, "
                f"but it has {array.count} elements"
            )
        offset = index * array.element.size
        if region.offset is not ZERO:
            offset = region.offset + offset
        path = (*region.path, index) if array.count > 1 else region.path
        return Ref(
            Region(region.variable, array.element, offset, path, region.secret, region.boundary)
        )

    def __getattr__(self, field: str) -> "Ref":
        if field.startswith("_"):
            raise AttributeError(field)
        region = self._region
        record = region.format
        if not isinstance(record, Record) or field not in record.fields:
            raise ScheduleError(f"{region.variable.name} is {record}, which has no field {field}")
        offset = region.offset + record.offsets[field]
        secret = region.secret or field in record.secret
        path = (*region.path, field)
        return Ref(
            Region(region.variable, record.fields[field], offset, path, secret, region.boundary)
        )

    def __setitem__(self, index: Affine | int, result: "Ref") -> None:
        assign(self[index], result)

    def __setattr__(self, field: str, result: "Ref") -> None:
        assign(getattr(self, field), result)


class Outcome(Ref):
    """What a kernel without a result returns. If it is a check, pass this to `require`."""

    __slots__ = ("_call",)
    _call: Call

    def __init__(self, call: Call) -> None:
        _set_call(self, call)

    def __getattr__(self, field: str) -> Ref:
        if field.startswith("__"):
            raise AttributeError(field)
        raise ScheduleError(f"{self._call.kernel.name} has no result to use as a variable")


# The slots' own setters, as `__setattr__` assigns to a record's fields.
_set_region, _set_call = vars(Ref)["_region"].__set__, vars(Outcome)["_call"].__set__


def _greatest_under_conditions(index: Affine) -> int:
    """The bound that an enclosing `when(index < limit)` puts on `index`."""
    greatest = index.bounds()[1]
    for node in recorder().open:
        if isinstance(node, When) and not (difference := index - node.condition.index).terms:
            greatest = min(greatest, node.condition.limit - 1 + difference.constant)
    return greatest


def whole(variable: Variable) -> Region:
    return Region(variable, variable.format, ZERO)


def region_of(value: Any) -> Region:
    if not isinstance(value, Ref):
        raise ScheduleError(f"expected a variable, not {type(value).__name__}")
    return value._region


def format_of(ref: Ref) -> Format:
    """The storage format of a variable, an element or a field."""
    return region_of(ref).format


def view(ref: Ref, storage: Format) -> Ref:
    """The first bytes of `ref`, taken as another format."""
    region = region_of(ref)
    if storage.size > region.format.size or storage.alignment > region.format.alignment:
        raise ScheduleError(f"{storage} does not fit in {region.format}, or is more aligned")
    record = region.format
    secret = region.secret or (isinstance(record, Record) and bool(record.secret))
    return Ref(
        Region(region.variable, storage, region.offset, region.path, secret, region.boundary)
    )


def borrow(output: Ref, storage: Format) -> Ref:
    """A caller's output as secret working memory, until the result is written over it.

    The caller need not align the buffer, so on a device the memory starts at the first address
    that suits `storage`. Up to `storage.alignment - 1` bytes are lost to that.
    """
    region = region_of(output)
    if region.variable.place is not Place.OUTPUT or not region.whole:
        raise ScheduleError("borrow() takes the whole of a caller's output")
    if storage.size + storage.alignment - 1 > region.format.size:
        raise ScheduleError(f"{storage} does not fit in {region.format} at every address")
    return Ref(Region(region.variable, storage, ZERO, secret=True, boundary=storage.alignment))


def assign(destination: Ref, result: Ref) -> None:
    """Make the kernel that was just called put its result in `destination`."""
    target, region = region_of(destination), region_of(result)
    block = recorder().block
    call = block[-1] if block else None
    fresh = isinstance(call, Call) and call.arguments.get("result") is region
    if not isinstance(call, Call) or not fresh or region.variable.named or region.variable.renames:
        raise ScheduleError(
            "only the fresh result of a kernel that is not in place can be assigned; "
            "copy other values with a kernel"
        )
    if target.format != region.format:
        raise ScheduleError(f"cannot assign {region.format} to {target.format}")
    call.arguments["result"] = target
    call.kernel.check_regions(call, ("result",))
