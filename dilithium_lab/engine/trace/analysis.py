"""From a recording to its report."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from allocator.plan import allocate
from dilithium_lab.engine.emulator import Image
from dilithium_lab.engine.trace import coverage, folding, savings
from dilithium_lab.engine.trace.debug import plain_name
from dilithium_lab.engine.trace.layout import TracedPlan
from dilithium_lab.engine.trace.outline import Outline
from dilithium_lab.engine.trace.recording import FRAME, STATIC, Recording
from dilithium_lab.engine.trace.report import OperationTrace, SecretLeft, UnwrittenRead
from dilithium_lab.engine.trace.variables import Variable, group

DEFAULT_TIME_LIMIT = 1.0
_CALLERS_SHOWN = 5


def analyse(
    recording: Recording,
    *,
    set: str | None = None,
    operation: str | None = None,
    inputs: Sequence[str] = (),
    notes: Sequence[str] = (),
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> OperationTrace:
    """`inputs` says what each call was given. `time_limit` is for the allocator, in seconds."""
    image, debug, state = recording.platform.image, recording.platform.debug, recording.state
    by_number, outline = group(recording), Outline(recording)
    variables = [*dict.fromkeys(by_number.values()), *_untouched_statics(recording)]
    used = [each for each in variables if each.positions]
    name = " ".join(filter(None, (set, operation))) or recording.function
    problem = folding.fold(name, outline, used, debug)
    about = {"function": recording.function, "lifetimes": "observed, not proved"}
    drawn = {each.id for each in folding.visible(used)}
    ran = {image.owner(address) for address in recording.executed}
    ran -= {image.owner(address) for address in recording.platform.stubs}
    return OperationTrace(
        name=name,
        set=set,
        operation=operation,
        function=recording.function,
        inputs=tuple(inputs),
        instructions=recording.instructions,
        stack_bytes=recording.stack_bytes,
        static_bytes=image.static_bytes,
        heap_bytes=recording.heap_bytes,
        given_arena_bytes=recording.arena_bytes,
        live_bytes=state.time.peak,
        peak_at=_path(recording, outline, state.time.peak_position) if state.time.peak else "",
        plan=TracedPlan(allocate(problem, time_limit=time_limit), drawn, about),
        variables=tuple(sorted(variables, key=lambda each: -each.size)),
        savings=tuple(savings.rank(variables, outline.nested, recording.held_together)),
        unwritten_reads=tuple(dict.fromkeys(_unwritten_reads(recording, outline, by_number))),
        secrets_left=_secrets_left(recording, by_number),
        never_ran=coverage.never_ran(recording),
        without_debug_information=tuple(
            sorted({debug.routine(n).name for n in ran if not debug.routine(n).described})
        ),
        has_debug_information=any(debug.routine(n).described for n in ran),
        notes=(*notes, *_heap_note(recording)),
    )


def _heap_note(recording: Recording) -> list[str]:
    """Only for a library's allocator: its data would pass for a saving."""
    image = recording.platform.image
    if not recording.heap_bytes or not any("malloc_" in each.name for each in image.placed):
        return []
    return [
        "The emulator answers malloc itself, so the C library's allocator seems never to run, and "
        "its static data never to be read. A device needs both."
    ]


def _path(recording: Recording, outline: Outline, position: int, address: int = 0) -> str:
    places = [address or outline.addresses[position], *outline.callers(position)[:_CALLERS_SHOWN]]
    return ", called from ".join(map(recording.platform.debug.where, places))


def _untouched_statics(recording: Recording) -> Iterator[Variable]:
    image: Image = recording.platform.image
    symbols = {each.address: each for each in image.placed if each.size}
    taken = {named.name for named in recording.named.values() if named.kind == STATIC}
    for section in image.sections:
        for name, address, size in symbols.values():
            inside = section.writable and 0 <= address - section.address < section.size
            reserved = "heap" in section.name or "stack" in section.name
            if inside and not reserved and address not in recording.statics:
                id = name if plain_name(name) in taken else plain_name(name)
                yield Variable(id, "", plain_name(name), STATIC, "", "", size, 1)


def _unwritten_reads(
    recording: Recording, outline: Outline, variables: Mapping[int, Variable]
) -> Iterator[UnwrittenRead]:
    """One for each variable and line, or for each function where there are no lines."""
    seen = set()
    for address, position, number, offset, _, used in recording.state.origins.rows(6).tolist():
        function, line = recording.platform.debug.locate(address) if used else ("", None)
        if not used or (number, function, line) in seen:
            continue
        seen.add((number, function, line))
        named = recording.named[recording.state.variables[number].original]
        name = variables[number].id if number in variables else named.name
        sized = recording.state.variables[number].size and named.kind != FRAME
        where = _path(recording, outline, position, address)
        yield UnwrittenRead(name, offset if sized else None, where)


def _secrets_left(
    recording: Recording, variables: Mapping[int, Variable]
) -> tuple[SecretLeft, ...] | None:
    if not recording.roles.secret and not recording.roles.secret_randomness:
        return None
    left: Counter[Variable] = Counter()
    for number, size in recording.left_behind.items():
        if number in variables:
            left[variables[number]] += size
    return tuple(SecretLeft(v.id, v.kind, size) for v, size in left.most_common())
