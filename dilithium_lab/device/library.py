"""Picks from the C library just the definitions that an export needs.

The files in `c/` hold top-level definitions, named `lab_...` or `LAB_...` and separated by blank
lines. A definition whose first line is a marker such as

    /* targets: cortex-m3 cortex-m4 */

serves those targets alone, and there replaces an unmarked one of the same name. A function that is
only declared gets its body from `assembly`, and constant tables come from `tables`.
Of a template's `LAB_CASE` lines, only those that can be reached are kept: see `cases`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources

from dilithium_lab.device import assembly, cases, tables
from dilithium_lab.engine import targets

C_FILE = "library.c"

_INCLUDES = "#include <stddef.h>\n#include <stdint.h>\n#include <string.h>"
_NAME = r"(?:lab|LAB)_\w+"
_MARKER = re.compile(r"/\* targets: (.*?) \*/\n")
_NOT_CODE = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])\'', re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.MULTILINE)


@dataclass(frozen=True)
class _Definition:
    text: str
    names: tuple[str, ...]
    targets: tuple[str, ...]

    @cached_property
    def code(self) -> str:
        return _code(self.text)


def link(target: str | targets.Target, wanted: str) -> dict[str, str]:
    """The library's part in a build of the C text `wanted`, as texts by file name.

    `C_FILE` is to stand before `wanted` in one translation unit; any other file is assembly. Names
    that the library lacks are taken to be `wanted`'s own.
    """
    target = targets.target(target).name
    library = _library(target)
    live = cases.reachable(_code(wanted), lambda n: library[n].code if n in library else None)
    seen: set[_Definition] = set()
    ordered: list[str] = []

    def visit(text: str) -> None:
        for name in _uses(text):
            definition = library.get(name)
            if definition and definition not in seen:
                seen.add(definition)
                needed = _without_dead_cases(definition, live)
                visit(needed)
                ordered.append(needed)

    visit(wanted)
    source = "\n\n".join([_INCLUDES, *ordered]) + "\n"
    names = {name for definition in seen for name in definition.names}
    return {C_FILE: source, **assembly.files(target, names)}


def _without_dead_cases(definition: _Definition, live: set[tuple[str, str]]) -> str:
    return cases.prune(definition.text, lambda condition: (definition.names[0], condition) in live)


@cache
def _library(target: str) -> dict[str, _Definition]:
    folder = resources.files("dilithium_lab.device") / "c"
    files = sorted(folder.iterdir(), key=lambda file: file.name)
    sources = [file.read_text("utf-8") for file in files if file.name.endswith((".c", ".h"))]
    return _index(target, [*sources, *tables.definitions(target)])


def _index(target: str, sources: list[str]) -> dict[str, _Definition]:
    """The definition of each name that holds on `target`."""
    general: dict[str, _Definition] = {}
    special: dict[str, _Definition] = {}
    for definition in (_parse(block) for source in sources for block in _blocks(source)):
        if definition.targets and target not in definition.targets:
            continue
        index = special if definition.targets else general
        for name in definition.names:
            if index.setdefault(name, definition) is not definition:
                raise ValueError(f"the C library defines {name} twice for {target}")
    return general | special


def _blocks(source: str) -> Iterator[str]:
    """Split at each blank line that is outside braces, comments and conditionals."""
    block: list[str] = []
    depth = 0
    for line, code in zip(source.split("\n"), _code(source).split("\n"), strict=True):
        depth += code.count("{") - code.count("}")
        depth += code.startswith("#if") - code.startswith("#endif")
        if code.strip("\t\r") or depth:
            block.append(line)
        elif block:
            yield "\n".join(block)
            block = []
    if block:
        yield "\n".join(block)


def _parse(block: str) -> _Definition:
    marker = _MARKER.match(block)
    named = tuple(marker[1].replace(",", " ").split()) if marker else ()
    if unknown := set(named) - set(targets.TARGETS):
        raise ValueError(f"the C library marks a definition for {', '.join(sorted(unknown))}")
    text = block[marker.end() :] if marker else block
    return _Definition(text, _defines(text), named)


def _defines(text: str) -> tuple[str, ...]:
    """The macros, enumerators, functions, tables and types that a block introduces."""
    code = _code(text)
    names = re.findall(rf"^[ \t]*#\s*define\s+({_NAME})", code, re.MULTILINE)
    code = _DIRECTIVE.sub("", code)
    for members in re.findall(r"^(?:typedef )?enum\b[^{;(]*\{(.*?)\}", code, re.M | re.DOTALL):
        names += re.findall(rf"(?:^|,)\s*({_NAME})", members)
    while (outer := re.sub(r"\{[^{}]*\}", "@", code)) != code:
        code = outer
    # A macro at the top level, as in LAB_FOLD(lab_fold_20, 20), defines its first argument.
    code = re.sub(r"^LAB_\w+\((lab_\w+)[^\n]*", r"\1;", code, flags=re.MULTILINE)
    while (outer := re.sub(r"\([^()]*\)|\[[^\[\]]*\]", "$", code)) != code:
        code = outer
    for declaration in re.split(r";|\$\s*@", code):
        declared = re.findall(rf"\b{_NAME}", declaration.partition("=")[0])
        names += ([name for name in declared if name.startswith("lab_")] or declared)[-1:]
    return tuple(dict.fromkeys(names))


def _uses(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(re.findall(rf"\b{_NAME}", _code(text))))


def _code(text: str) -> str:
    """The text with comments and literals turned into spaces, line for line."""
    return _NOT_CODE.sub(lambda match: " " + "\n " * match[0].count("\n"), text)
