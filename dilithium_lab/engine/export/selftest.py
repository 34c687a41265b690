"""An export's self-test, with known answers from the scheme's oracle."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from allocator.program.tree import Place, Variable
from dilithium_lab.engine.c.emitter import member
from dilithium_lab.engine.c.templating import rows
from dilithium_lab.engine.c.text import INDENT, identifier
from dilithium_lab.engine.export.units import Unit, by_scope, template
from dilithium_lab.engine.interface import Entry, Passed
from dilithium_lab.engine.scheme import buffers
from dilithium_lab.engine.task import Case, precomputed

_KEPT = "expanded"


def selftest(units: Sequence[Unit]) -> dict[str, str]:
    """Its files, by their names in the export."""
    written = [_written(unit) for unit in units if not unit.task.precomputing]
    sizes: dict[str, int] = {}
    kinds: dict[str, str] = {}
    for name, variable in (item for each in written for item in each.items()):
        sizes[name] = max(sizes.get(name, 0), variable.format.size)
        kinds[name] = "void" if variable.format.alignment > 1 else kinds.get(name, "uint8_t")
    kinds["arena"] = "void"
    parameters = ", ".join(f"{kind} *{name}" for name, kind in kinds.items())
    parts = {f"{x}_known_answers": _Set(of_set).body() for x, of_set in by_scope(units).items()}
    if more := units[0].task.scheme.self_check(units):
        parts["lab_further_answers"] = textwrap.indent(more.strip("\n"), INDENT)
    for name, body in parts.items():
        if unused := [f"(void){each}" for each in kinds if not re.search(rf"\b{each}\b", body)]:
            parts[name] = f"{body}\n{INDENT}{', '.join(unused)};"
    offsets, words = _share(sizes, written)
    places = {each.place for unit in units for each in unit.program.variables}
    return {
        "selftest/selftest.h": template("selftest.h", sizes=sizes, parameters=parameters),
        "selftest/selftest.c": template(
            "selftest.c",
            reads=Place.READER in places,
            writes=Place.WRITER in places,
            parts=parts,
            parameters=parameters,
            names=list(kinds),
            offsets=[f"(void *)&buffers[{offset}], " for offset in offsets],
            words=words,
        ),
    }


def _kept(unit: Unit) -> Variable | None:
    return precomputed(unit.program) if unit.task.operation.precomputation else None


def _name(variable: Variable) -> str:
    """A buffer's name here. The self-test's other names start with `lab_`, as none of these do."""
    return f"x_{_KEPT}" if (name := member(variable)) == _KEPT else name


def _written(unit: Unit) -> dict[str, Variable]:
    """The buffers that a test of this operation needs in RAM, by their names in C."""
    outputs = {_name(each): each for each in buffers(unit.program) if each.place is Place.OUTPUT}
    return outputs | ({_KEPT: kept} if (kept := _kept(unit)) else {})


def _share(sizes: dict[str, int], written: Sequence[dict[str, Variable]]) -> tuple[list[int], int]:
    """In words of 8 bytes, where each buffer starts and where all end."""
    starts, stops = [], dict[str, int]()
    for name, size in sizes.items():
        beside = (stops.get(other, 0) for each in written if name in each for other in each)
        starts.append(max(beside))
        stops[name] = starts[-1] + (size + 7) // 8
    return starts, max([1, *stops.values()])


class _Set:
    def __init__(self, units: Sequence[Unit]) -> None:
        self._units = [unit for unit in units if not unit.task.precomputing]
        self._constants: dict[tuple[bytes, bool], str] = {}
        self._writers: dict[str, None] = {}

    def body(self) -> str:
        checks = [
            line
            for unit in self._units
            for entry in unit.entries
            for case in unit.task.telling_cases
            for line in self._check(unit, entry, case)
        ]
        writers = [f"lab_expected {name};" for name in self._writers]
        return textwrap.indent("\n".join([*self._tables(), *writers, *checks]), INDENT)

    def _tables(self) -> Iterator[str]:
        for (data, aligned), name in self._constants.items():
            union = f"union {{ uint64_t alignment; uint8_t bytes[{len(data)}]; }}"
            opening = f"uint8_t {name}[] = {{"
            if aligned:
                opening = f"{union} {name} = {{.bytes = {{"
            yield f"{'LAB_ALIGNED ' * aligned}static const {opening}"
            yield textwrap.dedent(rows(f"0x{byte:02x}" for byte in data))
            yield f"{'}' * aligned}}};"

    def _check(self, unit: Unit, entry: Entry, case: Case) -> Iterator[str]:
        inputs = unit.task.operation.adapt(unit.p, unit.options, case.inputs)
        variables = {each.id: each for each in buffers(unit.program)}
        if kept := _kept(unit):
            maker = f"{unit.scope}_{unit.task.precomputation.operation.name}"
            source = self._value(inputs[kept.id], kept.id)
            yield f"CHECK({maker}({_KEPT}, {source}, arena) == LAB_OK);"
        arguments: list[str] = []
        afterwards = []
        for argument in (each for each in entry.arguments if each.parameters):
            variable = variables[argument.buffer]
            name, size = _name(variable), variable.format.size
            if variable is kept:
                arguments.append(_KEPT)
            elif argument.passed and not variable.place.is_output:
                values = zip(argument.passed(inputs), argument.parameters, strict=True)
                aligned = variable.format.alignment > 1
                first, *rest = (self._value(x, each.name, aligned=aligned) for x, each in values)
                arguments += [f"READER({first})" if variable.place.is_stream else first, *rest]
            elif variable.place.is_stream:
                known = self._value(case.outputs.get(variable.id, b""), variable.id)
                self._writers[name := f"lab_expected_{name}"] = None
                yield f"{name}.next = {known}, {name}.left = {0 if case.refusal else size};"
                arguments.append(f"WRITER({name})")
                afterwards.append(f"!{name}.left")
            else:
                # What an earlier call wrote must not pass for this one's answer.
                yield f"memset({name}, 0, {size});"
                arguments.append(name)
                if not case.refusal:
                    known = self._value(case.outputs[variable.id], variable.id)
                    afterwards.append(f"!memcmp({name}, {known}, {size})")
        call = f"{entry.function(unit.name)}({', '.join([*arguments, 'arena'])})"
        yield f"CHECK({call} == LAB_{unit.status(case.refusal)});"
        yield from (f"CHECK({each});" for each in afterwards)

    def _value(self, value: Passed, name: str, *, aligned: bool = False) -> str:
        if not isinstance(value, bytes):
            return "NULL" if value is None else str(value)
        if not value:
            return "NULL"
        fresh = f"lab_known_{identifier(name)}_{len(self._constants)}"
        name = self._constants.setdefault((value, aligned), fresh)
        return f"{name}.bytes" if aligned else name
