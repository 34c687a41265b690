"""Entry points: they check a call's arguments, run its schedule, and wipe what that leaves."""

from collections.abc import Sequence

from allocator.errors import InputError
from allocator.program.streams import streams_of
from allocator.program.tree import Place
from dilithium_lab.engine.c.emitter import member
from dilithium_lab.engine.c.streams import END_TYPES
from dilithium_lab.engine.c.text import INDENT, wrapped
from dilithium_lab.engine.export import header
from dilithium_lab.engine.export.units import Unit, template
from dilithium_lab.engine.interface import Entry, Extent
from dilithium_lab.engine.scheme import buffers

_MOST_EXTENTS = 28  # The offset of each in the call's struct must fit a byte, on a 64-bit host too.


def runner(units: Sequence[Unit], *, shared: bool) -> str:
    """What all entry points have in common. As a `shared` function it saves flash, and costs a
    frame."""
    extents = [_extents(unit) for unit in units]
    sizes = [size for each in extents for part in each for _, size in part if isinstance(size, int)]
    counts = {len(written) + len(read) for written, read in extents}
    return template(
        "runner.c",
        size_type="uint16_t" if max(sizes) <= 0xFFFF else "uint32_t",
        most_buffers=max(counts),
        several=len(counts) > 1,
        outputs=any(len(written) > 1 for written, _ in extents),
        alignments=[f"({unit.name.upper()}_ARENA_ALIGN - 1)" for unit in units],
        shared=shared,
    )


def entry_points(unit: Unit, stack_bytes: int, *, shared: bool) -> str:
    written, read = _extents(unit)

    # A reader or a writer is two pointers, whose size is the compiler's to say.
    spelled = {member(x): f"sizeof({END_TYPES[x.place]})" for x in streams_of(unit.program)}
    spelled["arena"] = f"{unit.name.upper()}_ARENA_BYTES"

    def row(start: str, size: int | str) -> str:
        where = f"offsetof({unit.name}_call, {{}})".format
        if isinstance(size, int):
            return f"{spelled.get(start, size)}, {where(start)}, 0"
        return f"0, {where(start)}, {where(size)}"

    return template(
        "entries.c",
        name=unit.name,
        stack_bytes=stack_bytes,
        shared=shared,
        written=len(written),
        buffers=[row(*each) for each in (*written, *read)],
        entries=[_entry(unit, entry, has_outputs=len(written) > 1) for entry in unit.entries],
    )


def _extents(unit: Unit) -> tuple[list[Extent], list[Extent]]:
    """The memory that a call writes, the arena first, and that which it only reads."""
    given = {argument.buffer: argument.extents for argument in unit.entries[0].arguments}
    written: list[Extent] = [("arena", unit.layout.arena_bytes)]
    read: list[Extent] = []
    for each in buffers(unit.program):
        size = each.format.size
        extents = given.get(each.id) or [(member(each), size)] * bool(size)
        (written if each.place is Place.OUTPUT else read).extend(extents)
    if len(written) + len(read) > _MOST_EXTENTS:
        raise InputError(
            f"{unit.task.name} takes more than {_MOST_EXTENTS - 1} buffers; join some in a record"
        )
    return written, read


def _entry(unit: Unit, entry: Entry, *, has_outputs: bool) -> dict[str, object]:
    members = [
        f".{member(argument.buffer)} = {argument.value or argument.parameters[0].name}"
        for argument in entry.arguments
    ]
    opening = f"{INDENT}const {unit.name}_call call = {{"
    refusals = [
        (f"(uintptr_t)call.{member(each)} % {each.format.alignment}u", "BAD_ARGUMENT")
        for each in buffers(unit.program)
        if each.format.alignment > 1
    ]
    refusals += [each for argument in entry.arguments for each in argument.refusals]
    # A bad argument is the caller's fault, and so goes before any verdict on the inputs.
    refusals.sort(key=lambda refusal: refusal[1] != "BAD_ARGUMENT")
    # A refused call must still zero its outputs. Without any, it can return at once.
    early, late = ([], refusals) if has_outputs else (refusals, [])
    statuses = [*(f"{condition} ? LAB_{status}" for condition, status in late), "LAB_OK"]
    return {
        "signature": header.signature(unit, entry),
        "call": "\n".join(wrapped(opening, [*members, ".arena = arena"], "};", width=96)),
        "early": early,
        "status": (f"\n{INDENT * 2}: " if len(late) > 1 else " : ").join(statuses),
    }
