"""A harness for all that lies around the kernels: entry points, argument checks, loops and wipes.

Each kernel is replaced by a contract that asks for what the kernel's own harness assumed.
"""

from collections.abc import Iterator, Sequence

from allocator.program import Format
from allocator.program.tree import Place, Variable
from dilithium_lab.engine.c.library import Dialect
from dilithium_lab.engine.c.linker import Linker
from dilithium_lab.engine.c.twins import operands, parameters
from dilithium_lab.engine.export.sources import c_files
from dilithium_lab.engine.export.units import Unit
from dilithium_lab.engine.interface import Argument, Entry
from dilithium_lab.engine.scheme import buffers
from dilithium_lab.kernels.formats import MESSAGE, RND
from dilithium_lab.proofs import eva, routines, values
from dilithium_lab.proofs.kernels import Case

_ANY_SIZE = "ANY(0, 0xffffffff)"
_CONTEXT_LENGTH = (
    "int fits = ANY(0, 1); /*@ split fits; */;",
    "size_t ctxlen = fits ? ANY(0, 255) : ANY(256, 0xffffffff);",
)
_STATE = "(lab_mu_state *)state"


def harness(unit: Unit, cases: Sequence[Case], dialect: Dialect) -> eva.Harness:
    linker, buffer = Linker(dialect, unit.program.calls), values.Buffers()
    contracts = dict(_kernel_contract(case, linker) for case in cases)
    contracts |= dict(_callback(x) for x in buffers(unit.program) if x.place.is_stream)
    calls = [list(_entry(unit, entry, buffer)) for entry in unit.entries]
    return eva.Harness(_files(unit, dialect), buffer.declarations(), calls, contracts)


def mu_harness(unit: Unit, dialect: Dialect) -> eva.Harness | None:
    """For the functions that hash a message in pieces, if the export has them."""
    files, buffer = _files(unit, dialect), values.Buffers()
    if "lab_mu_finish(" not in files["lab.h"]:
        return None
    state = f"uint8_t *state = {buffer('state', 204, writable=True)};"
    piece = (
        f"{buffer('data', values.LONGEST_MESSAGE_BYTES)}, ANY(0, {values.LONGEST_MESSAGE_BYTES})"
    )
    digest, context = buffer("digest", 64, writable=True), buffer("context", 255)
    started, kept = [state, *values.any_state("state")], values.still_a_state("state")
    start = f"lab_mu_start({_STATE}, {buffer('tr', 64)}, {context}, ctxlen, ANY(0, 1))"
    calls = [
        [state, f"lab_tr({_STATE}, {digest}, {piece});"],
        [state, *_CONTEXT_LENGTH, f"if ({start} != LAB_OK) return;", kept],
        [*started, f"lab_mu_update({_STATE}, {piece});", kept],
        [*started, f"lab_mu_finish({_STATE}, {digest});"],
    ]
    return eva.Harness(files, buffer.declarations(), calls, routines.ABSORB)


def _files(unit: Unit, dialect: Dialect) -> dict[str, str]:
    """How deep the stack is wiped changes no proof, so no kernel need be measured."""
    return c_files([unit], dialect, lambda _: 256)


def _entry(unit: Unit, entry: Entry, buffer: values.Buffers) -> Iterator[str]:
    variables = {each.id: each for each in buffers(unit.program)}
    passed: list[str] = []
    for argument in entry.arguments:
        passed += _passed(argument, variables[argument.buffer], buffer)
    passed.append(buffer("arena", unit.layout.arena_bytes, writable=True))
    yield from _CONTEXT_LENGTH
    yield "int given = ANY(0, 1); /*@ split given; */;"
    yield f"{entry.function(unit.name)}({', '.join(passed)});"


def _passed(argument: Argument, variable: Variable, buffer: values.Buffers) -> Iterator[str]:
    """Each length is any at all, but for that of the message. What may be NULL is so or not."""
    longest = values.LONGEST_MESSAGE_BYTES
    for each in argument.parameters:
        if "*" not in each.type:
            yield {"mlen": f"ANY(0, {longest})", "ctxlen": "ctxlen"}.get(each.name, _ANY_SIZE)
        elif variable.place.is_stream:
            yield f"&({each.type.removesuffix('*')}){{{variable.id}_callback, NULL}}"
        elif variable.format == RND:
            yield f"given ? {buffer(each.name, each.length)} : NULL"
        else:
            size = {"m": longest, "ctx": 255}.get(each.name, each.length or variable.format.size)
            yield buffer(each.name, size, writable=variable.place.is_output)


def _callback(stream: Variable) -> tuple[str, str]:
    """A reader is asked only for bytes that its stream has, and may give any."""
    name, memory = f"{stream.id}_callback", "bytes[0 .. size - 1]"
    if stream.place is Place.READER:
        needs = [rf"\valid(&{memory})", f"offset + size <= {stream.format.size}"]
        return name, values.contract(
            f"int {name}(void *self, size_t offset, uint8_t *bytes, size_t size)", needs, [memory]
        )
    prototype = f"int {name}(void *self, const uint8_t *bytes, size_t size)"
    return name, values.contract(prototype, [rf"\valid_read(&{memory})"], [])


def _kernel_contract(case: Case, linker: Linker) -> tuple[str, str]:
    kernel, formats, instance = case.call.kernel, operands(case.call), linker.instance(case.call)
    needs, changed = [], []
    for name in parameters(kernel):
        if name in case.ranges:
            needs.append("{0} <= {2} <= {1}".format(*case.ranges[name], name))
        elif name in (*kernel.outputs, *kernel.scratch):
            changed.append(memory := _bytes(name, formats[name].size))
            needs.append(rf"\valid(&{memory})")
        else:
            needs += _readable(name, formats[name], case)
    prototype = linker.text(instance.prototype, instance)
    return linker.function(instance), values.contract(prototype, needs, changed)


def _readable(name: str, storage: Format, case: Case) -> list[str]:
    def has(pointer: str, size: int | str) -> str:
        return rf"\valid_read(&{_bytes(pointer, size)})"

    if storage == RND:
        return [rf"{name} == \null || {has(name, case.p.rnd_bytes)}"]
    if storage != MESSAGE:
        return [has(name, storage.size)]
    data, length, context = (f"{name}->{x}" for x in ("data", "length", "context_length"))
    is_mu = f"{context} == 0xffffffff"
    otherwise = [f"{context} <= 255", f"{length} <= {values.LONGEST_MESSAGE_BYTES}"]
    otherwise += [has(data, length), has(f"{name}->context", context)]
    return [f"{is_mu} ==> {has(data, case.p.mu_bytes)}", *(f"{is_mu} || {x}" for x in otherwise)]


def _bytes(pointer: str, size: int | str) -> str:
    return f"((uint8_t *){pointer})[0 .. {size} - 1]"
