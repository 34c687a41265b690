"""A harness for a kernel: alone, on buffers of just the declared sizes, with any contents."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from typing import Any, NamedTuple

from allocator.program import Affine, InPlace
from allocator.program.tree import Call
from dilithium_lab.engine.c.common import zero
from dilithium_lab.engine.c.library import Dialect
from dilithium_lab.engine.c.linker import Linker
from dilithium_lab.engine.c.twins import instance, operands, parameters
from dilithium_lab.kernels.formats import MESSAGE, RND
from dilithium_lab.proofs import eva, routines, values

# The caller of a signer that pauses chooses the attempt, and with it the nonce.
_UNBOUNDED = "nonce"
# Each window is followed apart from the others, but in a kernel that wraps it at once.
_WINDOW, _WRAPS = "index", "schoolbook_window"


class Case(NamedTuple):
    """One C function: a call of it, the parameter set, and the range of each index in any call."""

    call: Call
    p: Any
    ranges: Mapping[str, tuple[int, int]]


def cases(calls: Iterable[Call], p: Any, dialect: Dialect) -> list[Case]:
    found: dict[tuple[str, str], Case] = {}
    for call in calls:
        # Two kernels may have the same C, and each is still a function of its own.
        key = call.kernel.name, instance(call, dialect).digest
        ranges = {n: _bounds(n, x) for n, x in call.arguments.items() if isinstance(x, Affine)}
        for name, (low, high) in found[key].ranges.items() if key in found else ():
            ranges[name] = min(low, ranges[name][0]), max(high, ranges[name][1])
        found[key] = Case(call, p, ranges)
    return list(found.values())


def _bounds(name: str, index: Affine) -> tuple[int, int]:
    if name == _UNBOUNDED:
        return 0, 0xFFFFFFFF
    ends = [sorted((c.start * factor, (c.stop - 1) * factor)) for c, factor in index.terms]
    low, high = (index.constant + sum(each[side] for each in ends) for side in (0, 1))
    return max(low, 0), high


def harness(case: Case, dialect: Dialect) -> eva.Harness:
    linker, buffer = Linker(dialect, [case.call]), values.Buffers()
    statements = [*_operands(case, buffer), *_call(case, linker)]
    contracts = routines.contracts(routines.used_by(x.piece for x in linker.instances), linker)
    # Kilobytes take minutes to clear turn by turn. Whole groups of words leave no second loop.
    linear = case.call.kernel is zero and operands(case.call)["result"].size % 32 == 0
    return eva.Harness(
        linker.whole(), buffer.declarations(), [statements], contracts, linear=linear
    )


def _operands(case: Case, buffer: values.Buffers) -> Iterator[str]:
    kernel, formats = case.call.kernel, operands(case.call)
    role = kernel.operands.get("result")
    for name in parameters(kernel):
        storage = formats.get(name)
        if storage is None:
            low, high = case.ranges[name]
            yield f"unsigned {name} = ANY({low}, {high});"
            yield f"/*@ split {name}; */;" * (name == _WINDOW and kernel.name != _WRAPS)
        elif storage == MESSAGE:
            longest = values.LONGEST_MESSAGE_BYTES
            data, context = buffer("data", longest), buffer("context", 255)
            yield "int form = ANY(0, 2); /*@ split form; */;"
            yield f"lab_message forms[] = {{{{{data}, ANY(0, {longest}), {context}, ANY(0, 255)}},"
            yield f"{{{buffer('mu', case.p.mu_bytes)}, 0, NULL, LAB_MESSAGE_IS_MU}}, {{NULL}}}};"
            yield f"void *{name} = forms + form;"
        elif storage == RND:
            yield "int given = ANY(0, 1); /*@ split given; */;"
            yield f"const void *{name} = given ? {buffer(name, case.p.rnd_bytes)} : NULL;"
        elif isinstance(role, InPlace) and name in (role.source, "result"):
            size = max(formats[role.source].size, formats["result"].size)
            shift = (size - storage.size) * role.share_end
            yield f"uint8_t *{name} = {buffer('result', size, writable=True)} + {shift};"
        else:
            written = name in (*kernel.outputs, *kernel.scratch)
            yield f"uint8_t *{name} = (uint8_t *){buffer(name, storage.size, writable=written)};"


def _call(case: Case, linker: Linker) -> Iterator[str]:
    kernel, formats, numbers = case.call.kernel, operands(case.call), count()
    for name in kernel.inputs:
        for start in values.states(formats[name]):
            yield from values.any_state(f"{name} + {start}", next(numbers))
    passed = (x if x in case.ranges else f"(void *){x}" for x in parameters(kernel))
    yield f"{linker.function(linker.instance(case.call))}({', '.join(passed)});"
    for name in kernel.outputs:
        for start in values.states(formats[name]):
            yield values.still_a_state(f"{name} + {start}")
