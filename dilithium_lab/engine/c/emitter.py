"""Turn a program into one C function: loops stay loops, and each address comes from arena.h."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from allocator.formats.header import c_names
from allocator.problem import Problem
from allocator.program import Affine, Program, Record, read
from allocator.program.index import Counter
from allocator.program.lifetimes import call_text
from allocator.program.source import ScheduleError
from allocator.program.streams import Transfer
from allocator.program.tree import (
    Call,
    Loop,
    Node,
    Place,
    Region,
    Variable,
    When,
    reads_secret,
    walk,
)
from dilithium_lab.engine.c import streams
from dilithium_lab.engine.c.formats import Struct, is_held
from dilithium_lab.engine.c.library import ENTRY, Piece
from dilithium_lab.engine.c.linker import Linker
from dilithium_lab.engine.c.text import INDENT, comment, identifier, wrapped
from dilithium_lab.engine.c.twins import parameters

MAX_ATTEMPTS = "LAB_MAX_ATTEMPTS"
_EACH = "each"
_LARGEST_ENUMERATOR = 0x7FFF  # An int may have 16 bits.
# The export's own names, and those of the C library that it uses.
_TAKEN = re.compile(
    rf"arena|arguments|call|status|V|B|{_EACH}|(lab|LAB)_\w*"
    r"|mem(set|cpy|cmp)|offsetof|(size|u?int\w+)_t|(SIZE|U?INT\w+)_(MAX|MIN)"
)


def schedule_function(
    program: Program,
    problem: Problem,
    name: str,
    linker: Linker,
    statuses: Mapping[str, str],
    attempts: int | None,
) -> Piece:
    """The type `name_call`, which holds the caller's pointers, and the function `name_schedule`.

    `statuses` has the status for each reason of failing. A retry loop of `attempts` turns is
    limited by a macro that the user can set.
    """
    text = "\n".join(_Emitter(program, problem, name, linker, statuses, attempts).lines())
    held = [v.format for v in program.variables if isinstance(v.format, Struct)]
    return linker.fragment(text, ENTRY, *(each.library for each in held if each.library))


def statements(
    program: Program, problem: Problem, name: str, linker: Linker, statuses: Mapping[str, str]
) -> dict[Node, str]:
    """Each call as that function has it, and the first line of each block."""
    emitter, found = _Emitter(program, problem, name, linker, statuses, None), {}
    retries = [node for node in walk(program.body) if isinstance(node, Loop) and node.retry]
    labels = {
        node: f"reject_{number}" if number > 1 else "reject"
        for number, loop in enumerate(retries, 1)
        for node in walk(loop.body)
    }
    for node in walk(program.body):
        lines = emitter._node(node, labels.get(node, ""))
        found[node] = "\n".join(list(lines)[1:]) if isinstance(node, Call) else next(lines, "")
    return found


def member(variable: Variable | str) -> str:
    """The C name of a caller's buffer, or of a counter."""
    return _member(variable if isinstance(variable, str) else variable.id)


@lru_cache(256)
def _member(name: str) -> str:
    name = identifier(name)
    return f"x_{name}" if _TAKEN.fullmatch(name) else name


def counter_bytes(program: Program) -> int:
    """The stack that the schedule's counters take."""
    return sum(2 if "16" in kind else 4 for kind in _counters(program).values())


def retry_limits(program: Program) -> list[int]:
    return [n.counter.stop for n in walk(program.body) if isinstance(n, Loop) and n.retry]


def _counters(program: Program) -> dict[str, str]:
    counters: dict[str, str] = {}
    for node in walk(program.body):
        if isinstance(node, Loop):
            name, counter = member(node.counter.name), node.counter
            if counter.start < 0 or counter.stop > 0xFFFF:
                counters[name] = "int32_t"
            counters.setdefault(name, "uint16_t")
            if node.place:
                counters.setdefault(member(node.place.name), "uint16_t")
        elif isinstance(node, Call) and node.elements > 1:
            wide = node.elements > 0xFFFF
            counters[_EACH] = "int32_t" if wide else counters.get(_EACH, "uint16_t")
    return counters


class _Emitter:
    def __init__(
        self,
        program: Program,
        problem: Problem,
        name: str,
        linker: Linker,
        statuses: Mapping[str, str],
        attempts: int | None,
    ) -> None:
        self.program, self.name, self.linker = program, name, linker
        self.statuses, self.attempts = statuses, attempts
        self.stems: Mapping[str, str] = {
            id: names.accessor.removeprefix(f"{name}_").removesuffix("_ptr")
            for id, names in c_names(problem, name).items()
        }
        self.fields: dict[str, int] = {}
        self.retries = 0
        self.secrets = any(map(reads_secret, program.calls))

    def lines(self) -> Iterator[str]:
        body = list(self._nested(self.program.body, ""))
        # Small forms keep what they can in registers, where the others spare the frame.
        small = bool(self.linker.dialect.forms)
        arena = "arena" if small else "call->arena"
        yield f"typedef struct {{\n{INDENT}void *arena;"
        for variable in self.program.variables:
            if variable.place is not Place.ARENA:
                yield f"{INDENT}{_member_type(variable)}{member(variable)};"
        yield f"}} {self.name}_call;\n"
        yield "/* A variable of the arena, and its bytes. */"
        yield f"#define V(name) ((void *){self.name}_##name##_ptr({arena}))"
        yield "#define B(name) ((uint8_t *)V(name))\n"
        yield f"$SCHEDULE int {self.name}_schedule(const void *arguments)\n{{"
        yield f"{INDENT}const {self.name}_call *call = arguments;"
        if small:
            yield f"{INDENT}void *arena = call->arena;"
        if fields := [f"{field} = {offset}" for field, offset in sorted(self.fields.items())]:
            yield from (INDENT + line for line in wrapped("enum { ", fields, " };"))
        if (counters := _counters(self.program)) and not small:
            yield f"{INDENT}/* Volatile, so that nothing is hoisted and the frame stays small. */"
        for kind in dict.fromkeys(counters.values()):
            names = (name for name in counters if counters[name] == kind)
            fast = kind.replace("uint16_t", "unsigned")
            yield f"{INDENT}{fast if small else f'volatile {kind}'} {', '.join(names)};"
        yield ""
        yield from body
        yield f"{INDENT}return LAB_OK;\n}}\n\n#undef V\n#undef B"

    def _nested(self, body: list[Node], reject: str) -> Iterator[str]:
        """The watchdog is fed before each call, so that no stretch is longer than one kernel."""
        for node in body:
            if isinstance(node, Call) and node.elements <= 1:
                yield INDENT + streams.FEED
            yield from (INDENT + line for line in self._node(node, reject))

    def _node(self, node: Node, reject: str) -> Iterator[str]:
        if isinstance(node, Call):
            yield from self._call(node, reject)
        elif isinstance(node, Loop):
            yield from self._retry(node) if node.retry else self._loop(node, reject)
        elif isinstance(node, When):
            yield f"if ({_condition(node)}) {{"
            yield from self._nested(node.body, reject)
            if node.otherwise:
                yield "} else {"
                yield from self._nested(node.otherwise.body, reject)
            yield "}"

    def _loop(self, node: Loop, reject: str) -> Iterator[str]:
        name = member(node.counter.name)
        yield f"for ({name} = {node.counter.start}; {name} < {node.counter.stop}; {name}++) {{"
        yield from self._nested(node.body, reject)
        yield "}"

    def _retry(self, node: Loop) -> Iterator[str]:
        self.retries += 1
        name, limit = member(node.counter.name), node.counter.stop
        reject = "reject" if self.retries == 1 else f"reject_{self.retries}"
        share = f"((const $u32 *)(const void *)call->{member(node.share)})" if node.share else ""
        start, step = f"{name} = {f'(uint16_t){share}[0]' if share else 0}", f"{name}++"
        if node.place:  # Counted, since % would call a library on a core that cannot divide.
            place, last = member(node.place.name), node.place.stop - 1
            start += f", {place} = 0"
            step += f", {place} = (uint16_t)({place} == {last} ? 0 : {place} + 1)"
        yield f"for ({start};; {step}) {{"
        most = MAX_ATTEMPTS if limit == self.attempts else limit
        over = f"{share}[0] >= {most} || " * bool(share)
        yield f"{INDENT}if ({over}{name} == {most})"
        yield f"{INDENT * 2}return LAB_TOO_MANY_ATTEMPTS;"
        if share:
            yield f"{INDENT}if ({name} - {share}[0] == {share}[1])"
            yield f"{INDENT * 2}return LAB_PAUSED;"
        yield from self._nested(node.body, reject)
        yield f"{INDENT}break;"
        if any(isinstance(each, Call) and each.reason for each in walk(node.body)):
            yield f"{reject}:;"
        yield "}"

    def _call(self, call: Call, reject: str) -> Iterator[str]:
        yield f"/* {comment(call_text(self.program, call))} */"
        if isinstance(call.kernel, Transfer):
            yield from self._transfer(call)
            return
        chosen = self.linker.instance(call)
        function = f"{self.linker.function(chosen)}("
        typed = zip(parameters(call.kernel), chosen.types, strict=True)
        arguments = [self._argument(call, name, kind) for name, kind in typed]
        if call.reason:
            failure = f"return LAB_{self.statuses.get(call.reason, 'INVALID')};"
            yield from wrapped(f"if (!{function}", arguments, "))")
            yield INDENT + (f"goto {reject};" if reject else failure)
        elif call.elements > 1:
            yield f"for ({_EACH} = 0; {_EACH} < {call.elements}; {_EACH}++) {{"
            yield INDENT + streams.FEED
            yield from (INDENT + line for line in wrapped(function, arguments, ");"))
            yield "}"
        else:
            yield from wrapped(function, arguments, ");")

    def _transfer(self, call: Call) -> Iterator[str]:
        part, reading = call.arguments["stream"], call.kernel is read
        offset = " + ".join(self._steps(part) if reading else ()) or "0"
        memory = self._argument(call, "result" if reading else "data", "uint8_t")
        end = f"call->{member(part.variable)}"
        return streams.callback(call, end, offset, memory, secrets=self.secrets)

    def _argument(self, call: Call, name: str, kind: str) -> str:
        value = call.arguments[name]
        if isinstance(value, Affine):
            if _least(value) < 0:
                raise ScheduleError(
                    f"{name} of {call.kernel.name} can be negative, but C takes an index as "
                    "unsigned; add a constant to it",
                    call.source,
                )
            return _expression(value)
        variable, steps = value.variable, self._steps(value)
        if call.elements > 1 and name in (call.kernel.in_place, "result"):
            cast = "(unsigned)" * (_counters(self.program)[_EACH] == "int32_t")
            steps.append(f"{value.format.element.size}u * {cast}{_EACH}")
        if is_held(variable.format):
            return f"&call->{member(variable)}"
        if variable.place is not Place.ARENA:
            base = f"call->{member(variable)}"
            if value.boundary > 1:
                steps.insert(0, f"(0 - (uintptr_t){base}) % {value.boundary}u")
        elif not variable.format.size:
            return "NULL"
        elif steps:
            base = f"B({self.stems[variable.id]})"
        else:
            return f"V({self.stems[variable.id]})"
        address = " + ".join([base, *steps])
        if kind == "uint8_t":
            return address
        return f"({'const ' * (variable.place in (Place.INPUT, Place.FLASH))}void *)({address})"

    def _steps(self, region: Region) -> list[str]:
        variable, offset, steps = region.variable, region.offset, []
        field = region.path[0] if isinstance(variable.format, Record) and region.path else None
        start = getattr(variable.format, "offsets", {}).get(str(field))
        if start is not None and start <= _LARGEST_ENUMERATOR:
            constant = identifier(f"{variable.id}_{field}").upper()
            # Fields whose names differ only in letter case keep their own constants.
            while self.fields.setdefault(constant, start) != start:
                constant += "_"
            steps.append(constant)
            offset -= start
        if offset.terms or offset.constant:
            text = _expression(offset)
            # A pointer must not pass outside its object on the way to the sum.
            steps.append(f"({text})" if "-" in text else text)
        return steps


def _term(counter: Counter, factor: int, cast: str, suffix: str) -> str:
    name = f"{cast}{member(counter.name)}"
    return name if factor == 1 else f"{factor}{suffix} * {name}"


def _sum(terms: list[str], constant: str) -> str:
    return " + ".join([*terms, *[constant] * (constant != "0" or not terms)]).replace("+ -", "- ")


def _expression(index: Affine) -> str:
    """Unsigned, so that a sum which is not negative is right whatever its terms are."""
    terms = [
        _term(counter, factor, "(unsigned)" * (counter.start < 0 or counter.stop > 0xFFFF), "u")
        for counter, factor in index.terms
    ]
    return _sum(terms, str(index.constant))


def _condition(node: When) -> str:
    index, limit = node.condition.index, node.condition.limit
    if _least(index) >= 0 and limit > 0:
        return f"{_expression(index)} < {limit}"
    terms = [_term(counter, factor, "(int32_t)", "") for counter, factor in index.terms]
    return f"{_sum(terms, str(index.constant))} < {limit}"


def _least(index: Affine) -> int:
    ends = (min(c.start * factor, (c.stop - 1) * factor) for c, factor in index.terms)
    return index.constant + sum(ends)


def _member_type(variable: Variable) -> str:
    storage = variable.format
    if isinstance(storage, Struct) and is_held(storage):
        return f"${storage.typedef} "
    plain = "uint8_t *" if variable.place is Place.OUTPUT else "const uint8_t *"
    return streams.POINTERS.get(variable.place, plain)
