"""Turn a program into one C function: loops stay loops, and each address comes from arena.h."""

from collections.abc import Iterator, Mapping

from allocator.formats.header import c_names
from allocator.problem import Problem
from allocator.program import Affine, Program, Record
from allocator.program.lifetimes import call_text
from allocator.program.tree import Call, Loop, Node, Place, Region, Variable, When, walk
from dilithium_lab.device.instances import instance_name, run_time_operands
from dilithium_lab.engine.targets import Target
from dilithium_lab.kernels.formats import MESSAGE
from dilithium_lab.schedules.keys import BAD_KEY

_INDENT = "    "
_WIDTH = 100
_REGISTER_ARGUMENTS = 4
_SAVED_REGISTERS = 9
# With eight usable registers, working out one call's arguments may spill a few words.
_THUMB1_SPILL_BYTES = 16


def schedule_function(program: Program, problem: Problem, name: str, target: Target) -> str:
    """The type `name_call`, which holds the caller's pointers, and the function `name_schedule`."""
    return "\n".join(_Emitter(program, problem, name, target).lines()) + "\n"


def frame_bytes(program: Program, target: Target) -> int:
    """A bound on that function's stack frame under GCC's optimiser.

    Its counters are volatile, its pointers are loaded anew after each call, and hoisting is off.
    What is left is saved registers, the counters, and arguments past the fourth.
    """
    operands = max(len(run_time_operands(call.kernel)) for call in program.calls)
    outgoing = whole_doublewords(4 * max(0, operands - _REGISTER_ARGUMENTS))
    counters = whole_doublewords(2 * len(_counters(program)))
    spills = 0 if target.thumb2 or not target.cpu else _THUMB1_SPILL_BYTES
    return whole_doublewords(4 * _SAVED_REGISTERS + outgoing + counters + spills)


def whole_doublewords(size: int) -> int:
    """The stack moves in steps of 8 bytes."""
    return -(-size // 8) * 8


def _counters(program: Program) -> list[str]:
    names = {node.counter.name: None for node in walk(program.body) if isinstance(node, Loop)}
    if any(call.elements > 1 for call in program.calls):
        names["each"] = None
    return list(names)


class _Emitter:
    def __init__(self, program: Program, problem: Problem, name: str, target: Target) -> None:
        self.program, self.name, self.target = program, name, target
        self.stems: Mapping[str, str] = {
            id: names.accessor.removeprefix(f"{name}_").removesuffix("_ptr")
            for id, names in c_names(problem, name).items()
        }
        self.fields: dict[str, int] = {}

    def lines(self) -> Iterator[str]:
        body = [_INDENT + line for line in self._block(self.program.body, retrying=False)]
        yield "typedef struct {"
        for variable in self.program.variables:
            if variable.place is not Place.ARENA:
                yield f"{_INDENT}{_member_type(variable)}{variable.id};"
        yield f"{_INDENT}void *arena;\n}} {self.name}_call;\n"
        yield f"#define V(name) ((uint8_t *){self.name}_##name##_ptr(call->arena))\n"
        yield f"LAB_SCHEDULE int {self.name}_schedule(const {self.name}_call *call)\n{{"
        fields = [f"{field} = {offset}" for field, offset in sorted(self.fields.items())]
        yield from (_INDENT + line for line in _wrapped("enum { ", fields, " };"))
        if counters := _counters(self.program):
            yield f"{_INDENT}/* Volatile, so that nothing is hoisted and the frame stays small. */"
            yield f"{_INDENT}volatile uint16_t {', '.join(counters)};"
        yield ""
        yield from body
        yield f"{_INDENT}return LAB_OK;\n}}\n\n#undef V"

    def _block(self, body: list[Node], *, retrying: bool) -> Iterator[str]:
        for node in body:
            if isinstance(node, Call):
                yield from self._call(node, retrying)
            elif isinstance(node, Loop):
                yield from self._retry(node) if node.retry else self._loop(node, retrying)
            elif isinstance(node, When):
                yield f"if ({_expression(node.condition.index)} < {node.condition.limit}) {{"
                yield from self._nested(node.body, retrying)
                if node.otherwise:
                    yield "} else {"
                    yield from self._nested(node.otherwise.body, retrying)
                yield "}"

    def _nested(self, body: list[Node], retrying: bool) -> Iterator[str]:
        return (_INDENT + line for line in self._block(body, retrying=retrying))

    def _loop(self, node: Loop, retrying: bool) -> Iterator[str]:
        name = node.counter.name
        yield f"for ({name} = {node.counter.start}; {name} < {node.counter.stop}; {name}++) {{"
        yield from self._nested(node.body, retrying)
        yield "}"

    def _retry(self, node: Loop) -> Iterator[str]:
        name = node.counter.name
        yield f"for ({name} = 0;; {name}++) {{"
        yield f"{_INDENT}if ({name} == LAB_MAX_ATTEMPTS)"
        yield f"{_INDENT * 2}return LAB_TOO_MANY_ATTEMPTS;"
        yield from self._nested(node.body, True)
        yield f"{_INDENT}break;"
        yield "reject:;"
        yield "}"

    def _call(self, call: Call, retrying: bool) -> Iterator[str]:
        yield f"/* {call_text(self.program, call)} */"
        function = f"lab_k_{instance_name(call, self.target)}("
        arguments = [self._argument(call, name) for name in run_time_operands(call.kernel)]
        if call.reason:
            failure = "LAB_BAD_KEY" if call.reason == BAD_KEY else "LAB_INVALID"
            yield from _wrapped(f"if (!{function}", arguments, "))")
            yield _INDENT + ("goto reject;" if retrying else f"return {failure};")
        elif call.elements > 1:
            yield f"for (each = 0; each < {call.elements}; each++)"
            yield from (_INDENT + line for line in _wrapped(function, arguments, ");"))
        else:
            yield from _wrapped(function, arguments, ");")

    def _argument(self, call: Call, name: str) -> str:
        value = call.arguments[name]
        if isinstance(value, Affine):
            return _expression(value)
        address = self._address(value)
        if call.elements > 1 and name in (call.kernel.in_place, "result"):
            address += f" + {value.format.element.size}u * each"
        return address

    def _address(self, region: Region) -> str:
        variable, offset = region.variable, region.offset
        if variable.place is Place.ARENA:
            parts = [f"V({self.stems[variable.id]})"]
        else:
            parts = [f"{'&' * (variable.format == MESSAGE)}call->{variable.id}"]
        if isinstance(variable.format, Record) and region.path:
            field = str(region.path[0])
            constant = f"{variable.id}_{field}".upper()
            self.fields[constant] = variable.format.offsets[field]
            parts.append(constant)
            offset -= self.fields[constant]
        if offset.terms or offset.constant:
            text = _expression(offset)
            # A pointer must not pass outside its object on the way to the sum.
            parts.append(f"({text})" if "-" in text else text)
        return " + ".join(parts)


def _expression(index: Affine) -> str:
    return index.text("u * ")


def _member_type(variable: Variable) -> str:
    if variable.format == MESSAGE:
        return "lab_message "
    return "uint8_t *" if variable.place is Place.OUTPUT else "const uint8_t *"


def _wrapped(opening: str, items: list[str], closing: str) -> Iterator[str]:
    """A list on one line, or on several where it would be too long at the usual depth."""
    line = opening
    for number, item in enumerate(items, 1):
        item += closing if number == len(items) else ", "
        if len(line + item) > _WIDTH - 4 * len(_INDENT) and line != opening:
            yield line.rstrip()
            line = _INDENT * 2
        line += item
    yield line
