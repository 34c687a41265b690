"""The Python half of the hook: it decodes instructions and names memory, each when first met."""

import bisect
import ctypes
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from allocator.errors import InputError
from dilithium_lab.engine.emulator import Buffer, Image, Run
from dilithium_lab.engine.emulator.c_hooks import unicorn_function
from dilithium_lab.engine.emulator.image import Section, Symbol
from dilithium_lab.engine.emulator.instruction import Instruction
from dilithium_lab.engine.emulator.memory import SLOT_BITS, STACK_BYTES, STACK_TOP
from dilithium_lab.engine.trace import native, residue
from dilithium_lab.engine.trace.datatypes import DataType
from dilithium_lab.engine.trace.debug import DebugInfo, Declared, Line, Place, plain_name
from dilithium_lab.engine.trace.effects import Decoder, mask
from dilithium_lab.engine.trace.native import Byte, Kind, Question, Stop, Trait

STACK, STATIC, HEAP, ARENA, CALLERS = "stack", "static", "heap", "arena", "caller's"
SPILLS, SAVED, EXTRA, FRAME = "spills", "saved registers", "extra stack", "frame"
PATIENCE = 2 * native.PAGE
"""Timelines are compacted once they have this many new slots for each page of memory in use."""

_CHUNK, _LISTED = 4096, 1 << 20
_WORDS = DataType(alignment=4)
_LIMITS = {
    Stop.TOO_DEEP: f"its calls nest more than {native.MAX_FRAMES - 2:,} deep",
    Stop.TOO_MANY: "it has over 65,535 variables, or over a million places in its tree of calls",
}


@dataclass
class Platform:
    """What all recordings on one machine share. `buffers` says of each whether it was filled."""

    image: Image
    debug: DebugInfo
    decoder: Decoder
    stubs: set[int] = field(default_factory=set)
    buffers: dict[int, tuple[Buffer, bool]] = field(default_factory=dict)


@dataclass
class Roles:
    """What the caller knows of its data. Buffers and static variables go by their names."""

    secret: Mapping[str, Sequence[slice]] = field(default_factory=dict)
    secret_randomness: bool = False
    """Whether what `randombytes` gives is secret."""
    public_outputs: Sequence[str] = ()
    public_seeds: Sequence[bytes] = ()
    """Values that are public though computed from secrets, as is all that follows from them."""
    public_values: Sequence[bytes] = ()
    """Other such values, whose copies may be left behind."""
    arenas: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """Buffers that count as the function's RAM, each cut into variables at these offsets."""


class Named(NamedTuple):
    """What one of the hook's variables stands for. `host` is the function whose frame holds it."""

    function: str
    name: str
    kind: str
    type: DataType = DataType()
    line: Line | None = None
    host: int | None = None
    place: Place | None = None
    borrowed: bool = False


class Recording:
    """The calls of one function. `roles` may change between them."""

    def __init__(
        self, platform: Platform, function: str, roles: Roles, advance: Callable[[int], object]
    ) -> None:
        self.platform, self.function, self.roles = platform, function, roles
        self.named: dict[int, Named] = {}
        self.executed: dict[int, int] = {}
        """The size of each instruction that ran, by its address."""
        self.runs = self.instructions = 0
        self.stack_bytes = self.heap_bytes = self.arena_bytes = 0
        self.left_behind: dict[int, int] = {}
        """The most secret bytes that a call left in each variable."""
        self.statics: set[int] = set()
        """The addresses of the static variables that were touched."""
        self.held_together: set[tuple[Named, Named]] = set()
        """The pairs of heap blocks of which the first was held when the second was allocated."""
        self.written_for_it: list[tuple[int, bytes]] = []
        self._advance = advance
        self._numbers: dict[object, int] = {}
        self._places: list[Any] = []
        self._blocks: dict[int, tuple[int, int]] = {}
        self._secret_statics: set[int] = set()
        self._refusal: BaseException | None = None
        self._c = native.library()
        self._pointer = self._c.create(len(platform.image.functions))
        weakref.finalize(self, self._c.destroy, self._pointer)
        state = self.state = self._pointer.contents
        state.ask = self._callback = native.Ask(self._answer)
        state.reg_read, state.emu_stop = map(unicorn_function, ("uc_reg_read", "uc_emu_stop"))
        state.ids[:] = platform.decoder.unicorn_ids
        state.callee_saved = platform.decoder.callee_saved
        state.sp_register = platform.decoder.architecture.sp
        state.stack_low, state.stack_high = STACK_TOP - STACK_BYTES, STACK_TOP
        state.patience = PATIENCE

    def start(self) -> None:
        self._c.start(self._pointer)
        self._seeds = list(self.roles.public_seeds)
        self.state.public_count = len(self._seeds)
        for number, seed in enumerate(self._seeds):
            self.state.publics[number] = native.Public(seed, len(seed))
        self._blocks.clear()

    def stop(self) -> None:
        """Raise what made the hook end a call, if it did."""
        self.state.active = 0
        refusal, self._refusal = self._refusal, None
        if refusal:
            raise refusal from None
        if self.state.stop:
            raise InputError(
                f"{self.function} is past the tracer's limits: {_LIMITS[self.state.stop]}; "
                "trace a part of it with --call"
            ) from None

    def finish(self, run: Run, buffers: Sequence[Buffer]) -> None:
        image, roles = self.platform.image, self.roles
        returns = self.platform.debug.routine(image.owner(image.address(self.function))).returns
        self._c.finish(self._pointer, ctypes.c_uint64(self.platform.decoder.result * returns))
        self.runs += 1
        self.instructions += run.instructions
        self.stack_bytes = max(self.stack_bytes, run.stack_bytes, self.state.deepest)
        self.arena_bytes = sum(each.size for each in buffers if each.name in roles.arenas)
        outputs = [each.read() for each in buffers if each.name in roles.public_outputs]
        public = [*outputs, *roles.public_seeds, *roles.public_values]
        for number, size in residue.secrets_left(self._pointer, public).items():
            counted = self.state.variables[number].traits & Trait.COUNTED
            if counted and number not in self._secret_statics:
                self.left_behind[number] = max(self.left_behind.get(number, 0), size)

    def served(self, function: str, arguments: Sequence[int], result: int) -> None:
        """Follow a call that was answered in Python, such as one of `malloc`."""
        written, self.written_for_it = self.written_for_it, []
        first, second = arguments[:2]
        sizes = {"malloc": first, "calloc": first * second, "realloc": second}
        if function in sizes and result:
            self._allocate(function, result, sizes[function])
        elif function.endswith("sbrk") and result > 0 and 0 < first < 2**31:
            self._allocate("sbrk", result, first)
        if function == "realloc" and result and first in self._blocks:
            self._fill(result, None, first, min(second, self._blocks[first][1]), False)
            written = []
        if (function == "free" or (function == "realloc" and result)) and first in self._blocks:
            self._c.release(self._pointer, first, self._blocks.pop(first)[1])
        for address, data in written:
            secret = self.roles.secret_randomness and function not in sizes
            self._fill(address, data, 0, len(data), secret)

    def _fill(self, address: int, data: bytes | None, source: int, size: int, secret: bool) -> None:
        self._c.fill(self._pointer, address, data, source, size, secret)

    def _answer(self, question: int, about: int, answer: Any) -> bool:
        try:
            if question == Question.DECODE:
                self._decode(about, answer.contents)
            elif question == Question.DEFINE:
                self._define(about)
            elif question == Question.CLAIM:
                self._claim(about)
            else:
                self._advance(about)
        except BaseException as error:  # It cannot pass through C, so stop() raises it.
            self._refusal = error
            return False
        return True

    def _number(self, key: object, named: Named, size: int = 0, traits: int = Trait.COUNTED) -> int:
        """The hook's number for a variable. With a size of 0, it counts the bytes touched."""
        if key not in self._numbers:
            kind = named.type
            traits |= Trait.PLAIN * kind.plain | Trait.BITFIELDS * kind.bitfields
            number = self._c.declare(self._pointer, size, kind.element, int(traits))
            if not number:
                self.state.stop = Stop.TOO_MANY
            self._numbers[key], self.named[number] = number, named
        return self._numbers[key]

    def _decode(self, address: int, to: native.Instruction) -> None:
        image, decoder = self.platform.image, self.platform.decoder
        ctypes.memset(ctypes.addressof(to), 0, ctypes.sizeof(to))
        to.function = image.owner(address)
        for _, instruction in list(decoder.instructions(address, 4))[:1]:
            is_stub = address in self.platform.stubs
            effect = decoder.stub if is_stub else decoder.effect(address, instruction)
            symbol = image.functions[to.function]
            enters = symbol.address == address and decoder.has_frame(symbol.name)
            to.kind, to.size = effect.kind | Kind.ENTERS * enters, instruction.size
            to.kind |= Kind.JOINS * (address in decoder.joins(to.function))
            to.sources, to.targets, to.uses = effect.sources, effect.targets, effect.uses
            if access := effect.access:
                to.base, to.shift, to.offset = access.base, access.shift, access.offset % 2**32
                to.index = native.NO_REGISTER if access.scaled is None else access.scaled
                to.count, to.width = len(effect.data), access.width // len(effect.data)
                to.data[: to.count] = effect.data
            elif not is_stub and (step := instruction.stack_step) != 0 and (step or -1) < 0:
                to.carves = self._carved_by(address, instruction, to.function)
                to.carving_offset = decoder.room_for_arguments(address) if to.carves else 0
            self.executed[address] = to.size

    def _carved_by(self, address: int, instruction: Instruction, function: int) -> int:
        """The array of variable length that an instruction makes room for, if any."""
        routine, line = self.platform.debug.routine(function), self.platform.debug.line_at(address)
        arrays = [each for each in routine.variables if each.type.size is None]
        # Where the line does not tell, the innermost scope does.
        arrays.sort(key=lambda each: -each.depth if each.is_in_scope(address) else 1)
        unused = [each for each in arrays if (id(each), "carved") not in self._numbers]
        on_line = [each for each in unused + arrays if each.line == line != routine.line]
        if not routine.described or not (on_line or self.platform.decoder.takes_stack(instruction)):
            return 0
        if (address, "carves") not in self._numbers:
            if chosen := next(iter(on_line + unused + arrays), None):
                number = self._number((id(chosen), "carved"), _local(chosen, function), 1)
            else:
                named = Named(routine.name, "alloca", STACK, _WORDS, host=function)
                number = self._number((function, "alloca"), named)
            self._numbers[address, "carves"] = number
        return self._numbers[address, "carves"]

    def _define(self, function: int) -> None:
        routine, rows = self.platform.debug.routine(function), []
        sp = self.platform.decoder.architecture.sp
        latched, alignment = 0, 1
        # Of variables that share bytes and are all in scope, the innermost is the one in use.
        for variable in sorted(routine.variables, key=lambda each: -each.depth):
            size = variable.type.size
            for base, offset, low, high, listed in variable.places:
                # An array of variable length has a fixed place if the compiler found its length.
                if size == 0 or (size is None and listed) or 32 <= base < native.FRAME_ADDRESS:
                    continue
                number = self._number(id(variable), _local(variable, function), size or 0)
                penalty = native.WEAK if size is None else _LISTED * listed
                strict = listed and (not variable.type.aggregate or base != sp)
                extent = size or STACK_BYTES
                rows.append((number, base, offset % 2**32, extent, low, high, penalty, strict))
                if routine.has_frame_address and not listed and variable.type.alignment > 8:
                    latched |= 1 << base & 0xFFFF_FFFF
                    alignment = max(alignment, variable.type.alignment)
        bases = mask(row[1] for row in rows) & 0xFFFF_FFFF & ~(1 << sp)
        unnamed = [
            self._number((function, kind), Named(routine.name, kind, kind, _WORDS, host=function))
            for kind in (SPILLS if routine.described else FRAME, SAVED, EXTRA)
        ]
        self._places.append(np.array(rows, np.uint32))
        places = ctypes.c_void_p(self._places[-1].ctypes.data), len(rows)
        facts = routine.described, latched, alignment
        self._c.define(self._pointer, function, *places, bases, *unnamed, *facts)

    def _hold(self, number: int, start: int, size: int, near: int, flags: int) -> None:
        """Only a chunk is held at a time, so that a large buffer costs what is touched of it."""
        low, high = max(start, near & -_CHUNK), min(start + size, (near & -_CHUNK) + _CHUNK)
        self._c.hold(self._pointer, number, start, low, max(high - low, 0), int(flags))

    def _hold_secrets(self, number: int, name: str, start: int, size: int, near: int) -> None:
        for part in self.roles.secret.get(name, ()):
            low, high, _ = part.indices(size)
            self._hold(number, start + low, high - low, near, Byte.WRITTEN | Byte.SECRET)

    def _claim(self, address: int) -> None:
        buffer, filled = self.platform.buffers.get(address >> SLOT_BITS, (None, False))
        sections = (s for s in self.platform.image.sections if 0 <= address - s.address < s.size)
        if buffer and 0 <= address - buffer.address < buffer.size:
            self._claim_buffer(buffer, filled, address)
        elif section := next(sections, None):
            self._claim_static(section, address)
        else:
            self._hold(0, address, 1, address, Byte.WRITTEN)

    def _claim_buffer(self, buffer: Buffer, filled: bool, address: int) -> None:
        name, start, size = buffer.name, buffer.address, buffer.size
        if name in self.roles.arenas:
            cuts = sorted({0, *self.roles.arenas[name], size})
            after = bisect.bisect_right(cuts, address - start)
            low, high = cuts[after - 1 : after + 1]
            named = Named("", f"{name}+{low}" if len(cuts) > 2 else name, ARENA, _WORDS)
            start, size = start + low, high - low
            number = self._number((name, low), named, size)
        else:
            named = Named("", name, CALLERS, DataType(plain=True))
            number = self._number((name, CALLERS), named, size, Trait.PUBLISHED)
        self._hold_secrets(number, name, start, size, address)
        self._hold(number, start, size, address, Byte.WRITTEN * filled)

    def _claim_static(self, section: Section, address: int) -> None:
        symbol = _symbol_at(self.platform.image, section, address)
        name, start, size = symbol
        number = self._numbers.get((start, STATIC), 0)
        if section.writable and not number:
            self.statics.add(start)
            declared = self.platform.debug.static(symbol, self.state.previous)
            named = Named("", plain_name(name), STATIC, DataType(alignment=min(start & -start, 4)))
            if declared:
                named = Named(
                    declared.function, declared.name, STATIC, declared.type, declared.line
                )
            traits = Trait.COUNTED | Trait.PUBLISHED | Trait.LEARNS_WIDTH * (not declared)
            number = self._number((start, STATIC), named, size, traits)
        if name in self.roles.secret:
            self._secret_statics.add(number)
        self._hold_secrets(number, name, start, size, address)
        self._hold(number, start, size, address, Byte.WRITTEN)

    def _allocate(self, function: str, address: int, size: int) -> None:
        """A block is named for the call that made it. Those that it holds at once are numbered."""
        owner, line = self.platform.debug.locate(self.state.site)
        held = {number for number, _ in self._blocks.values()}
        keys = ((HEAP, self.state.position, nth) for nth in count())
        key = next(key for key in keys if self._numbers.get(key) not in held)
        name = f"{function}@{line.number}" if line else function
        named = Named(owner, name, HEAP, _WORDS._replace(alignment=8), line)
        traits = Trait.COUNTED | Trait.LEARNS_WIDTH
        number = self._number(key, named, max(size, 1), traits)
        self.held_together |= {(self.named[each], named) for each in held}
        variable = self.state.variables[number]
        variable.size = max(variable.size, size)
        self._blocks[address] = number, size
        self.heap_bytes = max(self.heap_bytes, sum(size for _, size in self._blocks.values()))
        self._c.release(self._pointer, address, size)
        self._c.hold(self._pointer, number, address, address, size, 0)


def _local(variable: Declared, host: int) -> Named:
    place = next(iter(variable.places), None)
    named = Named(variable.function, variable.name, STACK, variable.type, variable.line)
    return named._replace(host=host, place=place, borrowed=variable.borrowed)


def _symbol_at(image: Image, section: Section, address: int) -> Symbol:
    """The smallest symbol around an address, or else the stretch between those beside it."""
    inside = [s for s in image.placed if 0 <= s.address - section.address < section.size]
    if around := [s for s in inside if 0 <= address - s.address < s.size]:
        return min(around, key=lambda symbol: symbol.size)
    edges = [edge for s in inside for edge in (s.address, s.address + s.size)]
    low = max([section.address, *(edge for edge in edges if edge <= address)])
    high = min([section.address + section.size, *(edge for edge in edges if edge > address)])
    # Assembly often gives its labels no size. Those with _ are the linker's marks.
    labels = [s.name for s in inside if s.address == low and not s.name.startswith("_")]
    unnamed = f"{section.name.lstrip('.')}+{low - section.address}"
    return Symbol(labels[0] if labels else unnamed, low, high - low)
