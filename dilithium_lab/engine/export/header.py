"""lab.h: what an export's callers see."""

from collections.abc import Iterator, Sequence

from allocator.program.streams import streams_of
from dilithium_lab.engine.c import streams
from dilithium_lab.engine.c.text import INDENT, comment, paragraph, wrapped
from dilithium_lab.engine.export import supplied
from dilithium_lab.engine.export.notes import notes
from dilithium_lab.engine.export.units import Unit, by_scope, plain_name, statuses, template
from dilithium_lab.engine.interface import Entry
from dilithium_lab.engine.targets import Target
from dilithium_lab.engine.task import precomputed


def header(units: Sequence[Unit], title: str, target: Target) -> str:
    scheme, scopes = units[0].task.scheme, by_scope(units)
    parts = ["\n".join(_declarations(scope, of_set)) for scope, of_set in scopes.items()]
    if any(streams_of(unit.program) for unit in units):
        parts.insert(0, streams.TYPES)
    if len(scopes) > 1:
        parts.append("\n".join(_selection(units)))
    largest = max(unit.layout.arena_bytes for unit in units)
    parts.append(f"/* Enough for every operation here. */\n#define LAB_ARENA_BYTES {largest}u\n")
    parts += filter(None, [scheme.declarations(units)])
    parts += (f"{each.prototype}\n" for each in supplied.of_units(units))
    listed = "".join(
        paragraph(comment(note), " * - ", " *   ") + "\n" for note in notes(units, target)
    )
    macros = {
        f"#define LAB_{name} {f'({code})' if code else 0}": meaning
        for name, (code, meaning) in statuses(scheme).items()
    }
    width = max(map(len, macros))
    codes = "\n".join(f"{macro:{width}} /* {comment(text)} */" for macro, text in macros.items())
    return template(
        "lab.h", title=title, notes=listed, statuses=codes, declarations="\n".join(parts)
    )


def signature(unit: Unit, entry: Entry) -> str:
    declarations = [each.declaration() for each in entry.parameters]
    return "\n".join(wrapped(f"int {entry.function(unit.name)}(", declarations, ")", width=98))


def example(units: Sequence[Unit]) -> Iterator[str]:
    """A call of each operation of the first set."""
    for unit in by_scope(units)[units[0].scope]:
        arguments = ", ".join(each.example or each.name for each in unit.entries[0].parameters)
        yield f"if ({unit.entries[0].function(unit.name)}({arguments}) != LAB_OK)"
        yield f"{INDENT}fail();"


def sizes(units: Sequence[Unit]) -> dict[str, int]:
    """The sizes that the header gives for one set."""
    found = buffer_sizes(units)
    for unit in units:
        if kept := precomputed(unit.program):
            found["EXPANDED_KEY"] = kept.format.size
    return found | {f"{unit.operation.upper()}_ARENA": unit.layout.arena_bytes for unit in units}


def selector(units: Sequence[Unit]) -> str:
    """Filled in at run time, since a table of pointers is writable data in a relocatable image."""
    lines = ["int lab_select(lab_scheme *scheme, lab_parameter_set set)", "{"]
    lines += ["    $wipe(scheme, sizeof *scheme);", "    switch (set) {"]
    for scope, of_set in by_scope(units).items():
        lines.append(f"    case {scope.upper()}:")
        for size in buffer_sizes(of_set):
            lines.append(f"        scheme->{size.lower()}_bytes = {scope.upper()}_{size}_BYTES;")
        for unit in of_set:
            for named in (entry.function for entry in unit.entries):
                lines.append(f"        scheme->{named(unit.operation)} = {named(unit.name)};")
        lines.append("        return LAB_OK;")
    return "\n".join([*lines, "    }", "    return LAB_BAD_ARGUMENT;", "}"])


def buffer_sizes(units: Sequence[Unit]) -> dict[str, int]:
    return units[0].task.scheme.sizes(units[0].p, units)


def _declarations(scope: str, units: Sequence[Unit]) -> Iterator[str]:
    if scope != "lab":
        yield f"/* {plain_name(units[0].p.name)} */"
    yield from (f"#define {scope.upper()}_{name}_BYTES {n}u" for name, n in sizes(units).items())
    yield ""
    for unit in units:
        for entry in unit.entries:
            if entry.purpose:
                yield paragraph(f"/* {comment(entry.purpose)} */", later="   ")
            yield f"{signature(unit, entry)};\n"


def _selection(units: Sequence[Unit]) -> Iterator[str]:
    scopes = by_scope(units)
    yield "/* To choose a set at run time. A function that the set lacks is NULL. */"
    sets = ",\n".join(f"{INDENT}{scope.upper()}" for scope in scopes)
    yield f"typedef enum {{\n{sets}\n}} lab_parameter_set;\n\ntypedef struct {{"
    names = dict.fromkeys(name for of_set in scopes.values() for name in buffer_sizes(of_set))
    yield from (f"{INDENT}size_t {name.lower()}_bytes;" for name in names)
    functions = {e.function(u.operation): e.parameters for u in units for e in u.entries}
    for name, parameters in functions.items():
        declarations = [each.declaration(arrays=False) for each in parameters]
        yield from wrapped(f"{INDENT}int (*{name})(", declarations, ");", width=96)
    yield "} lab_scheme;\n\nint lab_select(lab_scheme *scheme, lab_parameter_set set);\n"
    yield "/* Enough for any of the sets. */"
    for operation in dict.fromkeys(unit.operation for unit in units):
        largest = max(unit.layout.arena_bytes for unit in units if unit.operation == operation)
        yield f"#define LAB_{operation.upper()}_ARENA_BYTES {largest}u"
    yield ""
