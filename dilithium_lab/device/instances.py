"""A kernel with its compile-time constants filled in: one C function, and one entry of costs.

The C twin of kernel `name` is the template `lab_name_twin` in `c/`. It takes the kernel's operands
in their declared order, scratch and result included:

- a variable is a pointer. If the kernel accepts a class of formats there, the format's `constants`
  follow it; if it accepts any format, the size does.
- an index is an `unsigned`.
- a constant is its number, or its declared fields.

A kernel that multiplies modulo q takes `secret` last. A check returns 1 if it passes, or 0.
"""

from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from typing import Any

from allocator.program import Constant, Format, Index, Kernel, Reads
from allocator.program.kernel import Access
from allocator.program.tree import Call, reads_secret
from dilithium_lab.device.targets import Target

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
    kernel = call.kernel
    numbers = [n for name in _with_constants(kernel) for n in _constants(call, name)]
    name = "_".join([kernel.name, *map(str, numbers)])
    return f"{name}_public" if _uses_public_product(call, target) else name


def instance(call: Call, target: Target) -> Instance:
    """The C function that serves `call`, and all calls with the same constants."""
    kernel, parameters, arguments = call.kernel, [], []
    for name, role in kernel.operands.items():
        if name in run_time_operands(kernel):
            pointer = "const void *" if isinstance(role, Reads) else "void *"
            parameters.append(("unsigned " if isinstance(role, Index) else pointer) + name)
            arguments.append(name)
        if name in _with_constants(kernel):
            arguments += map(str, _constants(call, name))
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
def _with_constants(kernel: Kernel) -> tuple[str, ...]:
    return tuple(
        name
        for name, role in kernel.operands.items()
        if isinstance(role, Constant)
        or (isinstance(role, Access) and isinstance(role.accepts, type))
    )


def _constants(call: Call, name: str) -> tuple[int, ...]:
    role, value = call.kernel.operands[name], call.arguments[name]
    if isinstance(role, Access):
        storage = (
            value.format.element if call.elements and name == call.kernel.in_place else value.format
        )
        return (storage.size,) if role.accepts is Format else storage.constants
    assert isinstance(role, Constant)
    if not role.fields:
        return (value,) if isinstance(value, int) else ()
    fields: list[Any] = [attrgetter(field)(value) for field in role.fields]
    return tuple(
        int(n) for field in fields for n in (field if isinstance(field, tuple) else [field])
    )
