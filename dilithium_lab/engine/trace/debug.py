"""Read DWARF: the variables of each function, what was inlined into it, and its source lines.

A compilation unit is parsed only when the program first runs its code or touches its data.
"""

import bisect
import functools
import io
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple, ParamSpec, TypeVar

from elftools.dwarf.dwarf_expr import DWARFExprParser
from elftools.elf.elffile import ELFFile

from allocator.errors import InputError
from dilithium_lab.engine.emulator.image import Image, Symbol
from dilithium_lab.engine.trace.datatypes import DataType, Types, inherited, name_of, value_of
from dilithium_lab.engine.trace.native import FRAME_ADDRESS

_ASSEMBLY = 0x8001  # DW_LANG_Mips_Assembler, which every assembler claims to be
_DATA = ("DW_TAG_variable", "DW_TAG_formal_parameter")
_INLINED = "DW_TAG_inlined_subroutine"
_P = ParamSpec("_P")
_R = TypeVar("_R")
Range = tuple[int, int]


class Line(NamedTuple):
    path: str
    number: int

    def __str__(self) -> str:
        return f"{posixpath.basename(self.path)}:{self.number}"


class Place(NamedTuple):
    """A register, or `FRAME_ADDRESS`, plus an offset, for the code from `low` to `high`.

    A `listed` place holds for that code alone. Otherwise the code is just the variable's scope.
    """

    base: int
    offset: int
    low: int
    high: int
    listed: bool


@dataclass
class Declared:
    """A variable of the source. `function` is the one that declares it, inlined or not."""

    function: str
    name: str
    type: DataType
    line: Line | None
    places: list[Place] = field(default_factory=list)
    depth: int = 0
    """How many blocks and inlined calls are around it."""
    scope: list[Range] = field(default_factory=list)
    borrowed: bool = False
    """Whether it may lie in the caller's frame, as a parameter or a returned structure does."""

    def is_in_scope(self, address: int) -> bool:
        return any(low <= address < high for low, high in self.scope)


class Inlined(NamedTuple):
    """One call that was inlined."""

    key: int
    function: str
    line: Line | None


@dataclass
class Routine:
    """A function as it was compiled. `described` says whether DWARF knows its variables."""

    name: str
    described: bool = False
    line: Line | None = None
    parameters: tuple[str, ...] = ()
    returns: bool = True
    has_frame_address: bool = False
    """Whether places count from the stack pointer on entry, as GCC's do."""
    variables: list[Declared] = field(default_factory=list)
    inlined: list[tuple[list[Range], Inlined]] = field(default_factory=list)


def _guarded(method: Callable[_P, _R]) -> Callable[_P, _R]:
    @functools.wraps(method)
    def guarded(*arguments: _P.args, **keywords: _P.kwargs) -> _R:
        try:
            return method(*arguments, **keywords)
        except InputError:
            raise
        except Exception as error:  # The parser meets damage with errors of every kind.
            raise InputError(
                "the ELF file's debug information is damaged; link it again, or remove it with "
                "objcopy --strip-debug to trace by frames and symbols"
            ) from error

    return guarded


class DebugInfo:
    """Answers with what the symbols say, where there is no DWARF."""

    @_guarded
    def __init__(self, elf: bytes, image: Image) -> None:
        self._image = image
        self._routines: dict[int, Routine] = {}
        self._units: list[_Unit] = []
        file: Any = ELFFile(io.BytesIO(elf))
        if any(file.get_section_by_name(name) for name in (".debug_info", ".zdebug_info")):
            dwarf, types = file.get_dwarf_info(False, follow_links=False), Types()
            units: dict[int, _Unit] = {}
            units |= {cu.cu_offset: _Unit(cu, image, types, units) for cu in dwarf.iter_CUs()}
            self._units = list(units.values())
        self._spans = sorted(
            ((*span, unit) for unit in self._units for span in unit.ranges(unit.top)),
            key=lambda each: each[:2],
        )

    @_guarded
    def routine(self, function: int) -> Routine:
        """By its index in the image's functions."""
        if function not in self._routines:
            symbol = self._image.functions[function]
            unit = self._unit_at(symbol.address)
            found = unit.routine(symbol.address) if unit else None
            self._routines[function] = found or Routine(plain_name(symbol.name))
        return self._routines[function]

    def locate(self, address: int) -> tuple[str, Line | None]:
        """The function whose source has the code at `address`, even if inlined, and the line."""
        names = [each.function for each in self.inlined_at(address)]
        return (names or [self.routine(self._image.owner(address)).name])[-1], self.line_at(address)

    def inlined_at(self, address: int) -> tuple[Inlined, ...]:
        """The inlined calls around `address`, the outermost first."""
        calls = self.routine(self._image.owner(address)).inlined
        return tuple(call for ranges, call in calls if any(a <= address < b for a, b in ranges))

    def where(self, address: int) -> str:
        function, line = self.locate(address)
        start = self._image.functions[self._image.owner(address)].address
        return f"{function} ({line})" if line else f"{function}+{address - start:#x}"

    def line_at(self, address: int) -> Line | None:
        rows = self.lines(address, address + 1)
        return rows[0][2] if rows else None

    @_guarded
    def lines(self, low: int, high: int) -> list[tuple[int, int, Line]]:
        """The stretches of code in a function's range, each with its source line."""
        unit = self._unit_at(low)
        rows = unit.lines if unit else []
        first = bisect.bisect_right(rows, low, key=lambda row: row[1])
        return rows[first : bisect.bisect_left(rows, high, key=lambda row: row[0])]

    @_guarded
    def static(self, symbol: Symbol, reader: int) -> Declared | None:
        """The variable behind a symbol. The unit of the code at `reader` most likely has it."""
        likely = self._unit_at(reader)
        units = [likely, *self._units] if likely else self._units
        return next((u.statics[symbol.address] for u in units if symbol.address in u.statics), None)

    def _unit_at(self, address: int) -> "_Unit | None":
        after = bisect.bisect_right(self._spans, address, key=lambda span: span[0])
        return self._spans[after - 1][2] if after and address < self._spans[after - 1][1] else None


def plain_name(symbol: str) -> str:
    """Compilers name their clones f.constprop.0, and a function's static variables x.1."""
    return symbol.split(".")[0] or symbol


class _Unit:
    def __init__(self, cu: Any, image: Image, types: Types, units: "dict[int, _Unit]") -> None:
        self._cu, self._image, self._types, self._units = cu, image, types, units
        self.top = cu.get_top_DIE()
        self._base = value_of(self.top, "DW_AT_low_pc", 0)
        self._parser = DWARFExprParser(cu.structs)

    def ranges(self, die: Any) -> list[Range]:
        """The linker moves code that it drops to an address at or near 0, or to the last one."""
        attributes = die.attributes
        if "DW_AT_ranges" in attributes:
            lists = self._cu.dwarfinfo.range_lists()
            entries = lists.get_range_list_at_offset(attributes["DW_AT_ranges"].value, self._cu)
            found = [(low, high) for low, high, _ in self._absolute(entries)]
        elif "DW_AT_high_pc" in attributes and "DW_AT_low_pc" in attributes:
            low, high = attributes["DW_AT_low_pc"].value, attributes["DW_AT_high_pc"]
            found = [(low & ~1, high.value + (0 if "addr" in high.form else low & ~1))]
        else:
            found = []
        return [(low, high) for low, high in found if low < high and self._is_kept(low)]

    def routine(self, address: int) -> Routine | None:
        die = self._functions.get(address)
        if die is None or value_of(self.top, "DW_AT_language") == _ASSEMBLY:
            return None
        routine = Routine(name_of(die), line=self._declared_at(die))
        routine.returns = inherited(die, "DW_AT_type") is not None
        routine.parameters = tuple(
            name_of(each) for each in die.iter_children() if each.tag == _DATA[1]
        )
        frame = self._frame_base(die)
        routine.has_frame_address = frame == (FRAME_ADDRESS, 0)
        self._walk(die, routine, routine.name, self.ranges(die), frame)
        # With -g1 a function has a name and lines, and nothing else.
        typed = routine.returns or routine.parameters or routine.variables
        routine.described = bool(typed or value_of(die, "DW_AT_prototyped"))
        routine.returns |= not routine.described
        return routine

    @functools.cached_property
    def lines(self) -> list[tuple[int, int, Line]]:
        entries = self._program.get_entries() if self._program else []
        states = [entry.state for entry in entries if entry.state]
        rows, kept = [], bool(states) and self._is_kept(states[0].address)
        for state, following in pairwise(states):
            if state.end_sequence:
                kept = self._is_kept(following.address)
            elif kept and state.line and state.address < following.address:
                line = Line(self._path(state.file), state.line)
                rows.append((state.address, following.address, line))
        return sorted(rows)

    @functools.cached_property
    def statics(self) -> dict[int, Declared]:
        found = {}
        for die in self._cu.iter_DIEs():
            location = die.attributes.get("DW_AT_location") if die.tag == _DATA[0] else None
            if not location or not isinstance(location.value, list):
                continue
            match self._operations(location.value):
                case [("addr" | "addrx" as form, address, *_), *rest]:
                    if form == "addrx":
                        address = self._cu.dwarfinfo.get_addr(self._cu, address)
                    # Clang merges a file's variables into one block.
                    address += sum(each[1] for each in rest if each[0] == "plus_uconst")
                    if all(each[0] == "plus_uconst" for each in rest):
                        found[address] = self._declare(die, _enclosing_function(die))
        return found

    def _is_kept(self, address: int) -> bool:
        named = self._image.functions[self._image.owner(address)].size or address > 1
        return bool(named and self._image.code(address, 2))

    def _absolute(self, entries: Any) -> Iterator[tuple[int, int, Any]]:
        base = self._base
        for entry in entries:
            if hasattr(entry, "base_address"):
                base = entry.base_address
            elif hasattr(entry, "begin_offset"):
                start = 0 if entry.is_absolute else base
                yield start + entry.begin_offset, start + entry.end_offset, entry

    @functools.cached_property
    def _functions(self) -> dict[int, Any]:
        found: dict[int, Any] = {}
        scopes = [self.top]
        while scopes:
            for die in scopes.pop().iter_children():
                if die.tag == "DW_TAG_namespace":
                    scopes.append(die)
                elif die.tag == "DW_TAG_subprogram":
                    found |= {low: die for low, _ in self.ranges(die)}
        return found

    @functools.cached_property
    def _program(self) -> Any:
        return self._cu.dwarfinfo.line_program_for_CU(self._cu)

    @functools.cached_property
    def _paths(self) -> list[str]:
        if not self._program:
            return []
        home = value_of(self.top, "DW_AT_comp_dir", b"")
        # Before DWARF 5 both tables count from 1.
        skipped = [b""] * (self._program["version"] < 5)
        folders = [*skipped, *self._program["include_directory"]]
        files = self._program["file_entry"]
        paths = [posixpath.join(home, folders[each.dir_index], each.name) for each in files]
        return [path.decode(errors="replace") for path in skipped + paths]

    def _path(self, number: int) -> str:
        return self._paths[number] if number < len(self._paths) else "?"

    def _declared_at(self, die: Any) -> Line | None:
        holder = inherited(die, "DW_AT_decl_file")
        unit = holder and self._units.get(holder.cu.cu_offset)
        if not unit:
            return None
        path = unit._path(holder.attributes["DW_AT_decl_file"].value)
        return Line(path, value_of(die, "DW_AT_decl_line", 0))

    def _declare(self, die: Any, function: str) -> Declared:
        return Declared(function, name_of(die), self._types.of(die), self._declared_at(die))

    def _operations(self, expression: Any) -> list[tuple[Any, ...]]:
        try:
            parsed = self._parser.parse_expr(expression)
        except KeyError:  # An operation that the parser lacks describes no plain place.
            return []
        return [(each.op_name.removeprefix("DW_OP_"), *each.args) for each in parsed]

    def _frame_base(self, die: Any) -> tuple[int, int] | None:
        expression = value_of(die, "DW_AT_frame_base")
        match self._operations(expression) if isinstance(expression, list) else []:
            case [("call_frame_cfa",)]:
                return FRAME_ADDRESS, 0
            case [(name,)] if name.startswith("reg"):
                return int(name[3:]), 0
            case [(name, offset)] if name.startswith("breg"):
                return int(name[4:]), offset
        return None

    def _walk(
        self,
        die: Any,
        routine: Routine,
        function: str,
        scope: list[Range],
        frame: tuple[int, int] | None,
        depth: int = 0,
    ) -> None:
        for child in die.iter_children():
            if child.tag in _DATA and name_of(child):
                variable = self._declare(child, function)
                variable.depth, variable.scope = depth, scope
                variable.places = list(self._places(child, variable.type, scope, frame))
                variable.borrowed = child.tag == _DATA[1] or any(p.listed for p in variable.places)
                if variable.places or variable.type.size is None:
                    routine.variables.append(variable)
            elif child.tag == "DW_TAG_lexical_block":
                self._walk(child, routine, function, self.ranges(child) or scope, frame, depth + 1)
            elif child.tag == _INLINED:
                path = self._path(value_of(child, "DW_AT_call_file", 0))
                line = (
                    Line(path, number) if (number := value_of(child, "DW_AT_call_line")) else None
                )
                ranges, name = self.ranges(child), name_of(child)
                routine.inlined.append((ranges, Inlined(child.offset, name, line)))
                self._walk(child, routine, name, ranges or scope, frame, depth + 1)

    def _places(
        self, die: Any, kind: DataType, scope: list[Range], frame: tuple[int, int] | None
    ) -> Iterator[Place]:
        location = die.attributes.get("DW_AT_location")
        if location is None:
            return
        if isinstance(location.value, list):
            if place := self._in_memory(location.value, frame):
                yield from (Place(*place, low, high, False) for low, high in scope)
            return
        # GCC gives one place to all that lives in memory, so a scalar in its lists is a spill.
        if not kind.aggregate and frame == (FRAME_ADDRESS, 0):
            return
        lists = self._cu.dwarfinfo.location_lists()
        entries = self._absolute(lists.get_location_list_at_offset(location.value, die))
        for low, high, entry in entries:
            if place := self._in_memory(entry.loc_expr, frame):
                yield Place(*place, low, high, True)

    def _in_memory(self, expression: Any, frame: tuple[int, int] | None) -> tuple[int, int] | None:
        match self._operations(expression):
            case [("fbreg", offset)] if frame:
                return frame[0], frame[1] + offset
            case [(name, offset)] if name.startswith("breg"):
                return int(name[4:]), offset
        return None


def _enclosing_function(die: Any) -> str:
    holder = inherited(die, "DW_AT_name")
    while holder is not None and holder.tag not in ("DW_TAG_subprogram", _INLINED):
        holder = holder.get_parent()
    return "" if holder is None else name_of(holder)
