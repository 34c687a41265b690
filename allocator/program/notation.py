"""How a program is shown: the names and symbols of its variables, and what they mean."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from allocator.program.tree import Program


@dataclass(frozen=True)
class Notation:
    """None of this changes what a program does."""

    labels: Mapping[str, str] = field(default_factory=dict)
    """The symbol for the name of a variable, a field or a counter."""
    meanings: Mapping[str, str] = field(default_factory=dict)
    """What such a name means, or any other symbol in the pseudocode."""
    names: Mapping[str, str] = field(default_factory=dict)
    """Better names for variables of the arena. A key is the name that one has, or for a kernel's
    scratch, `kernel.operand`, in which `*` stands for any text."""
    texts: Mapping[str, str] = field(default_factory=dict)
    """Pseudocode that replaces a kernel's own, by the kernel's name."""

    def apply(self, program: "Program") -> "Program":
        """Show `program` so from now on. A variable that is renamed remembers its former id."""
        from allocator.program.language import make_ids
        from allocator.program.tree import Place

        owners = {
            call.arguments[operand].variable: f"{call.kernel.name}.{operand}"
            for call in program.calls
            for operand in call.kernel.scratch
        }
        before = {variable: variable.id for variable in program.variables}
        for variable in program.variables:
            if variable.place is Place.ARENA:
                key = owners.get(variable, variable.name)
                found = (new for pattern, new in self.names.items() if fnmatchcase(key, pattern))
                variable.name = next(found, variable.name)
        make_ids(program.variables)
        program.former_ids = {v: id for v, id in before.items() if v.id != id}
        program.labels, program.notation = {**program.labels, **self.labels}, self
        return program
