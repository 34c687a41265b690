"""A kernel's C twin, and its instances: one C function for each choice of formats and constants."""

import re
import textwrap
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from operator import attrgetter
from typing import Any

from allocator.errors import InputError
from allocator.program import Constant, Format, Index, Kernel, Reads
from allocator.program.kernel import Access
from allocator.program.source import ScheduleError, caller
from allocator.program.tree import Call, reads_secret
from dilithium_lab.engine.c import templating
from dilithium_lab.engine.c.formats import pointee
from dilithium_lab.engine.c.library import BASE, Dialect, Library, Piece, Section
from dilithium_lab.engine.c.text import comment, identifier, wrapped

FUNCTION = "function"
"""The `$name` of an instance's own function."""
_BYTES = "uint8_t"


class Twin:
    """The C of a kernel: the body of a function, whose prototype comes from the kernel's operands.

    Use it as a decorator above `@kernel`. In the body, a variable is a pointer of the operand's
    name, and an index is a number. `${name}` gives a constant, and `${name.size}` or any other
    attribute gives a fact about a variable's format. A check returns 1 if it passes, or else 0.
    `$name` is a definition from one of the libraries that it `uses`.

    The C is compared with the Python on the inputs of real calls and, unless `drawn` is false, on
    others that are drawn from the same ranges.
    """

    def __init__(self, body: str | Section, *uses: Library, drawn: bool = True) -> None:
        if isinstance(body, str):
            body = Section(Library("", *uses), (), body, templating.source_of(body, caller()))
        self.section = replace(body, names=())
        self.drawn = drawn
        self._name = "".join(body.names[:1])

    def fill(self, dialect: Dialect, known: Mapping[str, Any]) -> Piece:
        other = self.section.library.body(self._name, dialect, known)
        return other or self.section.fill(dialect, known)

    def __call__(self, kernel: Kernel) -> Kernel:
        if not isinstance(kernel, Kernel):
            raise ScheduleError("C belongs to a kernel; put its decorator above @kernel(...)")
        if kernel.twin:
            raise ScheduleError(f"{kernel.name} has C already; declare a kernel of your own")
        kernel.twin = self
        return kernel


class NoTwin(InputError):
    """A program calls a kernel that has no C."""


@dataclass(frozen=True, eq=False)
class Instance:
    """The C function that serves every call of a kernel with the same formats and constants."""

    kernel: Kernel
    piece: Piece
    prototype: Piece
    types: tuple[str, ...]
    """For each parameter, the type that it points to, or that it has if it is an index."""
    facts: tuple[tuple[str, int], ...]
    """The numbers that may tell it from the kernel's other instances, each with a label."""
    public: bool

    @property
    def digest(self) -> str:
        return self.piece.digest

    @property
    def name(self) -> str:
        """With all its numbers, such as `multiply_add_24_32_32`."""
        numbers = (str(number) for _, number in self.facts)
        return "_".join([self.kernel.name, *numbers, *["public"] * self.public])


_instances: dict[Hashable, Instance] = {}


def instance(call: Call, dialect: Dialect, twin: Twin | None = None) -> Instance:
    """The C for `call`, from its kernel's twin or from another. Raises `NoTwin` without one."""
    kernel, known = call.kernel, operands(call)
    twin = twin or kernel.twin
    if not twin:
        raise NoTwin(f"{kernel.source}: the kernel {kernel.name} has no C")
    key = (kernel, twin, dialect, reads_secret(call), *known.values())
    try:
        return _instances[key]
    except KeyError:
        return _instances.setdefault(key, _instance(call, twin, known, dialect))
    except TypeError:  # A constant such as a list has no hash.
        return _instance(call, twin, known, dialect)


def operands(call: Call) -> dict[str, Any]:
    """The format of each variable as the kernel sees it, and the value of each constant."""
    kernel, arguments = call.kernel, call.arguments
    known = {name: arguments[name].format for name in kernel.touched}
    if call.elements and kernel.in_place:
        known |= {name: known[name].element for name in (kernel.in_place, "result")}
    for name in kernel.constants:
        known[name] = arguments[name]
    return known


def call_kind(call: Call) -> Hashable:
    """Calls of one kind have one instance in any dialect. This is far quicker than `instance`."""
    kernel, arguments = call.kernel, call.arguments
    kind = [kernel, reads_secret(call)]
    for name in kernel.touched:
        storage = arguments[name].format
        kind += type(storage), storage.name, storage.size
    for name in kernel.constants:
        kind.append(arguments[name])
    return tuple(kind)


@cache
def parameters(kernel: Kernel) -> tuple[str, ...]:
    """The operands that C takes at run time: the variables and the indices."""
    return tuple(name for name in kernel.operands if name not in kernel.constants)


def is_ours(kernel: Kernel) -> bool:
    """Whether this project's own tests compare the kernel with its twin."""
    module = str(getattr(kernel.compute, "__module__", ""))
    return module.startswith(("dilithium_lab.", "allocator."))


def _instance(call: Call, twin: Twin, known: dict[str, Any], dialect: Dialect) -> Instance:
    kernel = call.kernel
    body, public = twin.fill(dialect, known), False
    if not reads_secret(call):
        open_body = twin.fill(replace(dialect, public=True), known)
        body, public = open_body, open_body.digest != body.digest
    types, prototype = _prototype(kernel, dialect)
    facts = tuple(_facts(kernel, known))
    return Instance(kernel, _function(kernel, prototype, body), prototype, types, facts, public)


@cache
def _prototype(kernel: Kernel, dialect: Dialect) -> tuple[tuple[str, ...], Piece]:
    types, declarations, needs = [], [], {"KERNEL": BASE.piece("KERNEL", dialect)}
    for name in parameters(kernel):
        if identifier(name) != name:
            raise ScheduleError(f"C cannot have an operand named {name}; rename it", kernel.source)
        role = kernel.operands[name]
        if isinstance(role, Index):
            types.append("unsigned")
            declarations.append(f"unsigned {name}")
            continue
        # An operand that takes several formats is plain bytes, so that one body serves them all.
        storage = role.accepts if isinstance(role, Access) else getattr(role, "format", None)
        kind, library = pointee(storage) if isinstance(storage, Format) else (_BYTES, None)
        if kind.startswith("$"):
            needs[kind[1:]] = (library or BASE).piece(kind[1:], dialect)
        types.append(kind)
        declarations.append(f"{'const ' * isinstance(role, Reads)}{kind} *{name}")
    text = f"{'int' if kernel.check else 'void'} ${FUNCTION}({', '.join(declarations) or 'void'})"
    return tuple(types), Piece((FUNCTION,), text, needs, (kernel.source,))


def _function(kernel: Kernel, prototype: Piece, body: Piece) -> Piece:
    lines, sources = body.text.split("\n"), list(body.sources)
    # A body is statements, or a block. Lines before the block are the function's comment.
    if "{" not in lines or lines[-1] != "}" or not lines[0].startswith(("/*", "{")):
        lines = ["{", *textwrap.indent(body.text, "    ").split("\n"), "}"]
        sources = [sources[0], *sources, sources[-1]]
    start = lines.index("{")
    names = {name: name for name in kernel.operands}
    shown = re.sub(r"\{(\w+)[^{}]*\}", lambda found: names.get(found[1], found[0]), kernel.text)
    opening, _, rest = f"$KERNEL {prototype.text}".partition("(")
    head = [
        f"/* {comment(('result ← ' * ('result' in names)) + shown)} */",
        *lines[:start],
        *wrapped(f"{opening}(", rest[:-1].split(", "), ")", width=72),
        "{",
    ]
    words = set(re.findall(r"(?<![$\w])\w+", "\n".join(lines[start:])))
    if unused := [f"(void){name}" for name in parameters(kernel) if name not in words]:
        head.append(f"    {', '.join(unused)};")
    text = "\n".join([*head, *lines[start + 1 :]])
    origins = (*[kernel.source] * len(head), *sources[start + 1 :])
    return Piece((FUNCTION,), text, {**prototype.needs, **body.needs}, origins)


def _facts(kernel: Kernel, known: dict[str, Any]) -> Iterator[tuple[str, int]]:
    for name, role in kernel.operands.items():
        value = known.get(name)
        if isinstance(role, Constant):
            fields = {field.rpartition(".")[2]: attrgetter(field)(value) for field in role.fields}
            for label, found in (fields or {name: value}).items():
                numbers = found if isinstance(found, tuple) else (found,)
                yield from ((label, int(n)) for n in numbers if isinstance(n, int))
        elif isinstance(role, Access) and isinstance(role.accepts, type):
            assert isinstance(value, Format)
            numbers = (value.size,) if role.accepts is Format else value.constants
            yield from ((name, number) for number in numbers)
