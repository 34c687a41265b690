"""What an export says of a function that the user supplies, and of one that others may share."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from allocator.errors import InputError
from dilithium_lab.engine.c.library import COMMENT, Forms
from dilithium_lab.engine.c.replacing import Replaceable, Supplied
from dilithium_lab.engine.export.units import Unit
from dilithium_lab.engine.scheme import Scheme

if TYPE_CHECKING:
    from dilithium_lab.engine.costs.model import CostModel


class Function(NamedTuple):
    """A function of the user's, which an option puts in the place of a routine."""

    option: str
    routine: Replaceable
    function: str
    stack_bytes: int

    @property
    def prototype(self) -> str:
        words = self.routine.state_bytes // 4
        return f"/* You supply this. */\nvoid {self.function}(uint32_t state[{words}]);"

    @property
    def note(self) -> str:
        return (
            f"You supply {self.function}. {self.routine.contract} It may take {self.stack_bytes} "
            "bytes of stack, which are counted and wiped. Its flash is not counted, and its time "
            f"is taken to be that of ours, unless it was given as --cost {self.routine.name}=N."
        )


def of(scheme: Scheme, forms: Forms) -> list[Function]:
    routines = {each.name: each.replaces for each in scheme.options if each.replaces}
    return [
        Function(name, routines[name], value.function, value.stack_bytes)
        for name, value in forms
        if isinstance(value, Supplied)
    ]


def of_units(units: Sequence[Unit]) -> list[Function]:
    task = units[0].task
    return of(task.scheme, task.menu.forms(units[0].options))


def refuse_taken_names(
    functions: Sequence[Function], files: Mapping[str, str], prefix: str
) -> None:
    """The C may have a function's name only to declare it, and in the macro that calls it."""
    sources = (text for name, text in files.items() if name.endswith((".c", ".h", ".S")))
    code = COMMENT.sub("", "\n".join(sources)) if functions else ""
    for each in functions:
        name, routine = each.function, each.routine.name
        if name in (f"lab_{routine}", f"{prefix}_{routine}"):  # Then that macro has its name too.
            continue
        rest = re.sub(rf"(?m)^(void {name}\(uint32_t state\[|#define \w+_{routine}\().*", "", code)
        if re.search(rf"\b{name}\b", rest):
            raise InputError(
                f"{each.option} cannot call {name}, as the export's own C uses that name; "
                "rename your function"
            )


def costs_by_hand(functions: Sequence[Function], given: Mapping[str, float]) -> dict[str, float]:
    """An export's figures are those of its own C, so only the user's functions take these."""
    return {x.routine.name: given[x.routine.name] for x in functions if x.routine.name in given}


def unreal_costs(scheme: Scheme, forms: Forms, given: Mapping[str, float]) -> list[str]:
    """A warning for each cost by hand that stands for a routine which is still our own."""
    theirs = {each.option for each in of(scheme, forms)}
    return [
        f"the cost of {routine.name} is only supposed, since the C still calls ours; to call "
        f"yours, add --option {option.name}=FUNCTION:STACK"
        for option in scheme.options
        if (routine := option.replaces) and routine.name in given and option.name not in theirs
    ]


def sharing_notes(scheme: Scheme, model: "CostModel") -> list[str]:
    """How a second export in the same image can call this one's routines."""
    theirs = {each.option for each in of(scheme, model.dialect.forms)}
    return [
        f"Another export in this image can share lab_{routine.name}: give it a prefix of its own, "
        f"and `--option {option.name}=lab_{routine.name}:"
        f"{model.prices.routine(routine, model.dialect).stack_bytes}`."
        for option in scheme.options
        if (routine := option.replaces) and option.name not in theirs
    ]
