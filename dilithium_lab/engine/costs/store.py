"""Measured costs, by the hash of the C that was measured: those that ship, and the user's cache."""

import contextlib
import json
import os
import secrets
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from allocator.errors import InputError

_VERSION = 1


class Routine(NamedTuple):
    """A counted routine's share in one call of a kernel."""

    name: str
    calls: float
    instructions: float
    cycles: float


@dataclass(frozen=True)
class KernelCost:
    """Means for one call, with its callees; `stack_bytes` is the most."""

    name: str
    instructions: float
    cycles: float
    stack_bytes: int
    flash_bytes: int
    """Its own function alone."""
    symbols: tuple[tuple[str, int], ...] = ()
    """The name and size of each function and table that it needs, and may share with others."""
    routines: tuple[Routine, ...] = ()


class Glue(NamedTuple):
    """What an operation's entry points and the function of its schedule add to the kernels."""

    call_instructions: float
    call_cycles: float
    schedule_factor: float
    """The bytes of a schedule's function, for each unit of its weight."""
    entry_instructions: float
    entry_bytes: int
    """Its own entry points and their table."""
    entry_stack_bytes: int
    frame_bytes: int
    """The schedule's frame, without its counters and the arguments that it passes on the stack."""
    wipe_instructions: float
    """For each byte of the arena."""


class Surroundings(NamedTuple):
    """What an image has once, however many sets have this operation."""

    symbols: dict[str, int]
    alignment: int
    """That of functions."""
    entries: int
    sizes: int
    """How many entry points and sizes a set has, for choosing among sets at run time."""


@dataclass
class Costs:
    """All that was measured with one toolchain."""

    compiler: str
    flags: tuple[str, ...]
    kernels: dict[str, KernelCost] = field(default_factory=dict)
    glue: dict[str, Glue] = field(default_factory=dict)
    surroundings: dict[str, Surroundings] = field(default_factory=dict)

    def add(self, other: "Costs") -> None:
        """Take what `other` has and this lacks."""
        self.kernels |= other.kernels | self.kernels
        self.glue |= other.glue | self.glue
        self.surroundings |= other.surroundings | self.surroundings

    @classmethod
    def read(cls, path: Path) -> "Costs | None":
        """The costs in a file, or None if there is no such file."""
        try:
            data = json.loads(path.read_bytes())
            if data["version"] != _VERSION:
                raise ValueError("it is of another release")
            kernels = {digest: _kernel(*row) for digest, row in data["kernels"].items()}
            glue = {key: Glue(*row) for key, row in data["glue"].items()}
            around = {key: Surroundings(*row) for key, row in data.get("surroundings", {}).items()}
            return cls(data["compiler"], tuple(data["flags"]), kernels, glue, around)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(
                f"cannot use the costs in {str(path)!r} ({error}); delete it, or calibrate again"
            ) from error

    def to_json(self) -> str:
        """One line for each entry, so that a change in costs reads well as a diff."""
        ordered = sorted(self.kernels.items(), key=lambda item: (item[1].name, item[0]))
        tables: dict[str, dict[str, Any]] = {
            "glue": dict(sorted(self.glue.items())),
            "surroundings": dict(sorted(self.surroundings.items())),
            "kernels": {digest: _row(cost) for digest, cost in ordered},
        }
        facts = {"version": _VERSION, "compiler": self.compiler, "flags": self.flags}
        lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in facts.items()]
        for name, table in tables.items():
            rows = ",\n".join(f"  {json.dumps(key)}: {json.dumps(x)}" for key, x in table.items())
            lines.append(f' "{name}": {{\n{rows}\n }}')
        return "{\n" + ",\n".join(lines) + "\n}\n"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dilithium-lab"


def read_cached(key: str) -> Costs | None:
    """A cache that is damaged or out of reach only costs time."""
    with contextlib.suppress(InputError, RuntimeError):
        return Costs.read(cache_folder() / f"costs-{key}.json")
    return None


def write_cached(key: str, costs: Costs) -> None:
    """Add to what other processes have cached meanwhile."""
    if other := read_cached(key):
        costs.add(other)
    keep(f"costs-{key}.json", costs.to_json())


def keep(name: str, text: str) -> None:
    """Put a file in the cache, whole or not at all."""
    with contextlib.suppress(OSError, RuntimeError):
        folder = cache_folder()
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f".{name}.{secrets.token_hex(4)}.part"
        try:
            draft.write_text(text, "utf-8")
            draft.replace(folder / name)
        finally:
            draft.unlink(missing_ok=True)


def _row(cost: KernelCost) -> list[Any]:
    symbols = " ".join(f"{name}:{size}" for name, size in cost.symbols)
    return [*astuple(cost)[:5], symbols, *cost.routines]


def _kernel(
    name: str, instructions: float, cycles: float, stack: int, flash: int, symbols: str, *rest: Any
) -> KernelCost:
    pairs = (each.rpartition(":") for each in symbols.split())
    sized = tuple((symbol, int(size)) for symbol, _, size in pairs)
    routines = tuple(Routine(*each) for each in rest)
    return KernelCost(name, instructions, cycles, stack, flash, sized, routines)
