"""What a measurement found, as data and as tables."""

from dataclasses import asdict, dataclass, field
from typing import Any

from allocator.errors import InputError, choose
from allocator.table import Table, escape_html
from allocator.text import printable

_PROFILE_ROWS = 12


@dataclass(frozen=True)
class KernelCost:
    """One function's part in an operation, as means over its runs.

    `instructions` and `cycles` leave out the other rows' functions, so that the rows add up to the
    operation. The `inclusive_` figures and `stack_bytes`, the deepest of any call, include them.
    Those and `calls` are known for an export's kernels only.
    """

    function: str
    instructions: float
    cycles: float
    calls: float | None = None
    inclusive_instructions: float | None = None
    inclusive_cycles: float | None = None
    stack_bytes: int | None = None


@dataclass(frozen=True)
class OperationCost:
    """One operation of one set. Times are means over `runs`, and memory is the most of any run."""

    set: str
    operation: str
    function: str
    arena_bytes: int
    stack_bytes: int
    heap_bytes: int
    static_bytes: int
    buffer_bytes: int
    runs: int
    instructions: int
    cycles: int
    max_instructions: int
    options: dict[str, Any]
    profile: tuple[KernelCost, ...] = field(repr=False)
    read_bytes: int = 0
    written_bytes: int = 0
    callback_stack_bytes: int | None = None
    """The stack that a reader or a writer may use without adding to `stack_bytes`."""
    stretch_instructions: int | None = None
    """The longest stretch without a feed of the watchdog, if its hook was built in."""

    @property
    def whole_ram_bytes(self) -> int:
        """RAM and the caller's buffers, the message included, but for a key kept in flash."""
        return self.ram_bytes + self.buffer_bytes

    @property
    def ram_bytes(self) -> int:
        """All but the caller's buffers: arena, stack, heap, `.data` and `.bss`."""
        return self.arena_bytes + self.stack_bytes + self.heap_bytes + self.static_bytes

    def profile_table(self, rows: int | None = None) -> Table:
        """The profile, with all past the dearest `rows` functions added up in one row."""
        shown = list(self.profile[:rows])
        if rest := self.profile[len(shown) :]:
            totals = sum(each.instructions for each in rest), sum(each.cycles for each in rest)
            shown.append(KernelCost(f"({len(rest)} more)", *totals))
        whole = sum(each.instructions for each in shown)
        columns: dict[str, list[Any]] = {
            "function": [each.function for each in shown],
            "calls": [each.calls for each in shown],
            "instructions": [round(each.instructions) for each in shown],
            "%": [round(100 * each.instructions / whole, 1) for each in shown],
            "est. cycles": [round(each.cycles) for each in shown],
            "stack": [each.stack_bytes for each in shown],
        }
        return _table(columns, f"Profile of {self.set} {self.operation}")


@dataclass(frozen=True)
class Limit:
    """One of an export's budgets, beside what this build takes."""

    what: str
    budget_bytes: int
    measured_bytes: int

    @property
    def is_broken(self) -> bool:
        return self.measured_bytes > self.budget_bytes

    def __str__(self) -> str:
        verdict = "over" if self.is_broken else "within"
        return (
            f"{self.what}: {self.measured_bytes:,} B, {verdict} the budget of "
            f"{self.budget_bytes:,} B"
        )


@dataclass(frozen=True, repr=False)
class Measurement:
    """An image's costs. Every result that it gave has matched the spec."""

    target: str
    compiler: str
    flags: tuple[str, ...] | None
    flash_bytes: int
    flash_without_keccak_bytes: int
    operations: tuple[OperationCost, ...]
    stand_in: str = ""
    """Where the emulator or the cycle model is that of a near core."""
    budgets: tuple[Limit, ...] = ()
    made_for: str = ""
    """The compiler and the flags that an export was told of, if this build has others."""

    @property
    def broken_budgets(self) -> list[Limit]:
        return [each for each in self.budgets if each.is_broken]

    def operation(self, name: str, set: str | None = None) -> OperationCost:
        """The costs of one operation; name the set if the image has several."""
        sets = dict.fromkeys(each.set for each in self.operations)
        if set is None and len(sets) > 1:
            raise InputError(f"name a set too; choose from {', '.join(sets)}")
        chosen = choose("parameter set", set or next(iter(sets)), sets)
        costs = {each.operation: each for each in self.operations if each.set == chosen}
        return costs[choose("operation", name, costs)]

    def table(self) -> Table:
        """A row for each operation. Memory is in bytes."""
        rows = self.operations
        columns: dict[str, list[Any]] = {
            "set": [each.set for each in rows],
            "operation": [each.operation for each in rows],
            "arena": [each.arena_bytes for each in rows],
            "stack": [each.stack_bytes for each in rows],
            "heap": [each.heap_bytes or None for each in rows],
            "static": [each.static_bytes for each in rows],
            "RAM": [each.ram_bytes for each in rows],
            "caller's": [each.buffer_bytes for each in rows],
            "whole RAM": [each.whole_ram_bytes for each in rows],
            "read": [each.read_bytes or None for each in rows],
            "written": [each.written_bytes or None for each in rows],
            "instructions": [each.instructions for each in rows],
            "est. cycles": [each.cycles for each in rows],
            "longest stretch": [each.stretch_instructions for each in rows],
        }
        return _table(columns, f"Measured on an emulated {self.target}; memory in bytes")

    def to_dict(self) -> dict[str, Any]:
        """Everything, as `--json` prints it."""
        operations = [
            {"ram_bytes": each.ram_bytes, "whole_ram_bytes": each.whole_ram_bytes} | asdict(each)
            for each in self.operations
        ]
        return asdict(self) | {"operations": operations}

    def __str__(self) -> str:
        notes = "\n".join(map(printable, self._notes()))
        return "\n\n".join([*map(str, self._profiles()), str(self.table()), notes])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        notes = "<br>".join(map(escape_html, self._notes()))
        profiles = "".join(table._repr_html_() for table in self._profiles())
        details = f"<details><summary>Profiles</summary>{profiles}</details>"
        return f"{self.table()._repr_html_()}<p>{notes}</p>{details}"

    def _profiles(self) -> list[Table]:
        return [each.profile_table(_PROFILE_ROWS) for each in self.operations]

    def _notes(self) -> list[str]:
        flags = " ".join(self.flags) if self.flags else "(flags unknown)"
        return [
            f"Flash: {self.flash_bytes:,} B ({self.flash_without_keccak_bytes:,} B without Keccak)",
            f"Compiler: {self.compiler} {flags}",
            *[f"The export was made for {self.made_for}."] * bool(self.made_for),
            *filter(None, [self.stand_in]),
            *map(str, self.budgets),
            *(
                f"{each.set} {each.operation}: the mean of {each.runs}; "
                f"the slowest took {each.max_instructions:,} instructions"
                for each in self.operations
                if each.runs > 1
            ),
            *(
                f"{each.set} {each.operation}: callbacks are not counted; they add to RAM only "
                f"what they take beyond {each.callback_stack_bytes:,} B of stack"
                for each in self.operations
                if each.callback_stack_bytes is not None
            ),
            "Flash and static (.data + .bss) are those of the whole image.",
            "The caller's buffers, such as keys, are counted in whole RAM only.",
            "Every result matches the spec.",
        ]


def _table(columns: dict[str, list[Any]], title: str) -> Table:
    filled = {name: cells for name, cells in columns.items() if set(cells) != {None}}
    return Table(filled, zip(*filled.values(), strict=True), title)
