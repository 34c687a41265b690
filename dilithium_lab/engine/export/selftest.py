"""An export's self-test, with known answers from the scheme's oracle."""

from collections.abc import Iterator, Sequence

from allocator.program.tree import Place
from dilithium_lab.engine.c.templating import rows
from dilithium_lab.engine.c.text import INDENT, identifier
from dilithium_lab.engine.export.units import Unit, by_scope, template
from dilithium_lab.engine.interface import Entry, Passed
from dilithium_lab.engine.scheme import buffers
from dilithium_lab.engine.task import Case, precomputed

_ALIGNED = "union {{ uint64_t alignment; uint8_t bytes[{}]; }}"
_CALLBACKS = {
    Place.READER: """\
static int from_memory(void *self, size_t offset, uint8_t *to, size_t size)
{
    memcpy(to, *(const uint8_t **)self + offset, size);
    return 0;
}
#define READER(bytes) &(lab_reader){from_memory, &(const uint8_t *){bytes}}
""",
    Place.WRITER: """\
static int to_memory(void *self, const uint8_t *from, size_t size)
{
    memcpy(*(uint8_t **)self, from, size);
    *(uint8_t **)self += size;
    return 0;
}
#define WRITER(bytes) &(lab_writer){to_memory, &(uint8_t *){bytes}}
""",
}


def selftest(units: Sequence[Unit]) -> str:
    scopes = by_scope(units)
    cases = ["\n".join(_Set(of_set).lines(scope)) for scope, of_set in scopes.items()]
    calls = [f"    line = line ? line : {scope}_known_answers();" for scope in scopes]
    places = {each.place for unit in units for each in unit.program.variables}
    cases[:0] = [text for place, text in _CALLBACKS.items() if place in places]
    return template("selftest.c", cases="\n".join(cases), calls="\n".join(calls))


class _Set:
    def __init__(self, units: Sequence[Unit]) -> None:
        self._units = units
        self._constants: dict[tuple[bytes, bool], str] = {}
        self._out_bytes = self._kept_bytes = 0

    def lines(self, scope: str) -> Iterator[str]:
        checks = [line for unit in self._units for line in self._checks(unit)]
        yield f"static int {scope}_known_answers(void)\n{{"
        for (data, aligned), name in self._constants.items():
            kind = f"{_ALIGNED.format(len(data))} {name}" if aligned else f"uint8_t {name}[]"
            yield f"{INDENT}static const {kind} = {{{'.bytes = {' * aligned}"
            yield rows(f"0x{byte:02x}" for byte in data)
            yield f"{INDENT}{'}' * aligned}}};"
        for name, size in {"out": self._out_bytes, "kept": self._kept_bytes}.items():
            if size:
                yield f"{INDENT}static {_ALIGNED.format(size)} {name};"
        yield from checks
        yield f"{INDENT}return 0;\n}}\n"

    def _checks(self, unit: Unit) -> Iterator[str]:
        for entry in () if unit.task.precomputing else unit.entries:
            for case in unit.task.telling_cases:
                yield from self._check(unit, entry, case)

    def _check(self, unit: Unit, entry: Entry, case: Case) -> Iterator[str]:
        inputs = unit.task.operation.adapt(unit.p, unit.options, case.inputs)
        variables = {each.id: each for each in buffers(unit.program)}
        kept = precomputed(unit.program) if unit.task.operation.precomputation else None
        if kept:
            self._kept_bytes = max(self._kept_bytes, kept.format.size)
            maker = f"{unit.scope}_{unit.task.precomputation.operation.name}"
            source = self._value(inputs[kept.id], kept.id, aligned=False)
            yield f"{INDENT}CHECK({maker}(kept.bytes, {source}, arena) == LAB_OK);"
        arguments: list[str] = []
        compared, offset = [], 0
        for argument in entry.arguments:
            variable, first = variables[argument.buffer], len(arguments)
            if variable is kept:
                arguments.append("kept.bytes")
            elif argument.passed and variable.place is not Place.OUTPUT:
                values = zip(argument.passed(inputs), argument.parameters, strict=True)
                aligned = variable.format.alignment > 1
                arguments += [self._value(x, each.name, aligned=aligned) for x, each in values]
            else:
                arguments.append(f"out.bytes + {offset}")
                if not case.refusal:
                    known = self._value(case.outputs[variable.id], variable.id, aligned=False)
                    compared.append(f"{arguments[-1]}, {known}, {variable.format.size}")
                offset += -(-variable.format.size // 8) * 8
            if variable.place.is_stream:
                arguments[first] = f"{variable.place.name}({arguments[first]})"
        self._out_bytes = max(self._out_bytes, offset)
        call = f"{INDENT}CHECK({entry.function(unit.name)}("
        yield f"{call}{', '.join([*arguments, 'arena'])}) == LAB_{unit.status(case.refusal)});"
        yield from (f"{INDENT}CHECK(!memcmp({each}));" for each in compared)

    def _value(self, value: Passed, name: str, *, aligned: bool) -> str:
        if not isinstance(value, bytes):
            return "NULL" if value is None else str(value)
        if not value:
            return "NULL"
        fresh = f"{identifier(name)}_{len(self._constants)}"
        name = self._constants.setdefault((value, aligned), fresh)
        return f"{name}.bytes" if aligned else name
