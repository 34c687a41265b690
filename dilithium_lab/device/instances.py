"""A kernel with its compile-time constants filled in: one C function, and one entry of costs.

The C twin of kernel `name` is the template `lab_name_twin` in `c/`. It takes the kernel's operands
in their declared order, scratch and result included:

- a variable is a pointer. If the kernel accepts a class of formats there, the format's `constants`
  follow it; if it accepts any format, the size does.
- an index is an `unsigned`.
- a constant is its number, or its declared fields.

A kernel that multiplies modulo q takes `secret` last. A check returns 1 if it passes, or 0.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from operator import attrgetter
from typing import Any

from allocator.program import Constant, Format, Index, Kernel, Reads
from allocator.program.kernel import Access
from allocator.program.tree import Call, reads_secret
from dilithium_lab.engine.targets import Target

_MULTIPLY_MODULO_Q = frozenset(
    {
        "inverse_ntt",
        "inverse_ntt_wide",
        "multiply_add",
        "multiply_add_entry",
        "multiply_add_window",
        "ntt",
        "ntt_challenge",
        "ntt_forward",
        "ntt_multiply",
        "ntt_window",
    }
)


@dataclass(frozen=True)
class Instance:
    name: str
    """Such as `multiply_add_24_32_32`. The C function is `lab_k_` and this."""
    signature: str
    body: str

    def __str__(self) -> str:
        return f"{self.signature}\n{{\n    {self.body}\n}}\n"


def instance_name(call: Call, target: Target) -> str:
    name = call.kernel.name
    for _, constants in _constants(call.kernel):
        for number in constants(call):
            name += f"_{number}"
    return f"{name}_public" if _uses_public_product(call, target) else name


def instance(call: Call, target: Target) -> Instance:
    """The C function that serves `call`, and all calls with the same constants."""
    kernel, parameters, arguments = call.kernel, [], []
    constants = dict(_constants(kernel))
    for name, role in kernel.operands.items():
        if name in run_time_operands(kernel):
            pointer = "const void *" if isinstance(role, Reads) else "void *"
            parameters.append(("unsigned " if isinstance(role, Index) else pointer) + name)
            arguments.append(name)
        if name in constants:
            arguments += map(str, constants[name](call))
    if kernel.name in _MULTIPLY_MODULO_Q:
        arguments.append("0" if _uses_public_product(call, target) else "1")
    name = instance_name(call, target)
    return Instance(
        name,
        f"{'int' if kernel.check else 'void'} lab_k_{name}({', '.join(parameters)})",
        f"{'return ' if kernel.check else ''}lab_{twin_name(kernel)}({', '.join(arguments)});",
    )


def twin_name(kernel: Kernel) -> str:
    """The suffix keeps a twin apart from the routine that it wraps, such as `lab_ntt`."""
    return f"{kernel.name}_twin"


@cache
def run_time_operands(kernel: Kernel) -> tuple[str, ...]:
    """The parameters of the kernel's instances: its variables and indices."""
    return tuple(name for name, role in kernel.operands.items() if not isinstance(role, Constant))


def _uses_public_product(call: Call, target: Target) -> bool:
    """A long multiply whose time varies is still the fastest way for public data."""
    varies = target.thumb2 and not target.constant_time_long_multiply
    return varies and call.kernel.name in _MULTIPLY_MODULO_Q and not reads_secret(call)


@cache
def _constants(kernel: Kernel) -> tuple[tuple[str, Callable[[Call], Iterable[int]]], ...]:
    """For each operand that has compile-time constants, how to get them from a call."""
    found = []
    for name, role in kernel.operands.items():
        if isinstance(role, Constant):
            found.append((name, partial(_of_constant, name, [*map(attrgetter, role.fields)])))
        elif isinstance(role, Access) and isinstance(role.accepts, type):
            found.append((name, partial(_of_format, name, role.accepts is Format)))
    return tuple(found)


def _of_format(name: str, any_format: bool, call: Call) -> Iterable[int]:
    storage = call.arguments[name].format
    if call.elements and name == call.kernel.in_place:
        storage = storage.element
    return (storage.size,) if any_format else tuple(storage.constants)


def _of_constant(name: str, fields: list[Callable[[Any], Any]], call: Call) -> Iterable[int]:
    value = call.arguments[name]
    if not fields:
        return (value,) if isinstance(value, int) else ()
    numbers: list[int] = []
    for field in fields:
        found = field(value)
        numbers += found if isinstance(found, tuple) else (int(found),)
    return numbers
