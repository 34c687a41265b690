"""The hooks that count, in Python. hooks.c does the same, many times faster."""

import functools
from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from unicorn.unicorn_const import UC_HOOK_BLOCK, UC_HOOK_CODE
from unicorn.unicorn_py3.unicorn import Uc

from dilithium_lab.engine.emulator.architecture import ARM
from dilithium_lab.engine.emulator.cycles import unaligned_cycles
from dilithium_lab.engine.emulator.memory import SLOT_BITS, SLOTS_START, Buffer
from dilithium_lab.engine.emulator.program import NO_REGISTER, Program
from dilithium_lab.engine.emulator.records import ADDRESS, BRANCH, OPERAND, Trace

REGISTERS = ARM.registers
MAX_EVENTS = 40_000_000


class Stop(IntEnum):
    """Why a hook ended the run. hooks.c has the same numbers."""

    NONE = 0
    LIMIT = 1
    UNALIGNED = 2
    OVERRUN = 3
    FULL = 4


class Request(NamedTuple):
    """What to do during one call. `watched` holds indices of functions."""

    stack_pointer: int
    limit: int
    watched: Collection[int]
    buffers: Sequence[Buffer]
    tracing: bool


@dataclass
class Tally:
    """What the hooks saw in one call.

    `own` is instructions and cycles by function. A row of `calls` is a function, its instructions
    and cycles, its own of each, and its lowest and first stack pointers. `position` is the last
    block or instruction entered, and `culprit` the address that an access was stopped for.
    """

    lowest: int
    own: list[list[int]]
    instructions: int = 0
    cycles: int = 0
    calls: list[list[int]] = field(default_factory=list)
    trace: Trace | None = None
    stop: Stop = Stop.NONE
    position: int = 0
    culprit: int = 0


@dataclass
class _Frame:
    function: int
    return_address: int
    stack_pointer: int
    outer_lowest: int
    instructions: int
    cycles: int
    inner_instructions: int = 0
    inner_cycles: int = 0


class PythonHooks:
    """The plain version, for hosts with no C compiler."""

    def __init__(self, uc: Uc, program: Program, strict: bool) -> None:
        self._uc = uc
        self._program = program
        self._registers = program.architecture.registers
        self._sp, self._link = program.architecture.sp, program.architecture.link
        self._block = functools.cache(program.block)
        self._probe = functools.cache(program.probe)
        uc.hook_add(UC_HOOK_BLOCK, self._on_block)
        for address, dip in () if strict else program.stack_samples():
            uc.hook_add(UC_HOOK_CODE, self._on_stack_sample, dip, address, address)
        if strict:
            uc.hook_add(UC_HOOK_CODE, self._on_instruction)

    def start(self, request: Request) -> None:
        self._request = request
        self._tally = Tally(request.stack_pointer, [[0, 0] for _ in self._program.image.functions])
        self._frames: list[_Frame] = []
        self._events = array("I")
        self._end = self._owner = self._last = self._branched = 0

    @property
    def instructions(self) -> int:
        return self._tally.instructions

    def finish(self) -> Tally:
        self._take_branch()
        while self._frames:
            self._leave()
        if self._request.tracing:
            self._tally.trace = np.array(self._events, np.uint32).reshape(-1, 3)
        return self._tally

    def _on_block(self, uc: Uc, address: int, size: int, _: object) -> None:
        tally, block = self._tally, self._block(address, size)
        if address != self._end:
            self._take_branch()
        frames = self._frames
        while frames and frames[-1].return_address == address:
            if self._read(self._sp) < frames[-1].stack_pointer:
                break
            self._leave()
        if block.is_entry and block.owner in self._request.watched:
            self._enter(block.owner)
        if block.dip:
            self._on_stack_sample(uc, address, size, block.dip)
        if self._branched or address != self._end:
            self._record(BRANCH, self._last, address)
        self._last, self._branched = block.last, block.branches
        self._charge(block.owner, block.instructions, block.cycles)
        tally.position, self._end, self._owner = address, address + size, block.owner
        if tally.instructions > self._request.limit:
            self._stop(Stop.LIMIT)

    def _on_stack_sample(self, _uc: Uc, _address: int, _size: int, dip: int) -> None:
        self._tally.lowest = min(self._tally.lowest, self._read(self._sp) - dip)

    def _on_instruction(self, _uc: Uc, position: int, _size: int, _: object) -> None:
        if self._tally.stop:
            return
        self._tally.position = position
        probe = self._probe(position)
        if probe.sample:
            self._on_stack_sample(self._uc, position, 0, probe.sample - 1)
        for register in range(probe.operands.bit_length()):
            if probe.operands >> register & 1:
                self._record(OPERAND, position, self._read(register))
        if not probe.width:
            return
        index = 0 if probe.scaled == NO_REGISTER else self._read(probe.scaled) << probe.shift
        address = (self._read(probe.base) + index + probe.offset) % 2**32
        self._record(ADDRESS, position, address)
        self._charge(self._owner, 0, unaligned_cycles(address, probe.width))
        slot = (address - SLOTS_START) >> SLOT_BITS
        if address & probe.alignment_mask:
            self._stop(Stop.UNALIGNED, address)
        elif 0 <= slot < len(self._request.buffers):
            buffer = self._request.buffers[slot]
            if not buffer.address <= address <= buffer.address + buffer.size - probe.width:
                self._stop(Stop.OVERRUN, address)

    def _take_branch(self) -> None:
        if self._end:
            self._charge(self._owner, 0, self._program.taken_branch)

    def _charge(self, owner: int, instructions: int, cycles: int) -> None:
        self._tally.instructions += instructions
        self._tally.cycles += cycles
        self._tally.own[owner][0] += instructions
        self._tally.own[owner][1] += cycles

    def _enter(self, function: int) -> None:
        tally, sp, back = self._tally, self._read(self._sp), self._read(self._link) & ~1
        top = self._frames[-1] if self._frames else None
        # A loop that begins at a function's first instruction is not another call.
        if top and (top.function, top.stack_pointer) == (function, sp):
            return
        self._frames.append(
            _Frame(function, back, sp, tally.lowest, tally.instructions, tally.cycles)
        )
        tally.lowest = sp

    def _leave(self) -> None:
        tally, frame = self._tally, self._frames.pop()
        instructions, cycles = tally.instructions - frame.instructions, tally.cycles - frame.cycles
        own = instructions - frame.inner_instructions, cycles - frame.inner_cycles
        tally.calls.append(
            [frame.function, instructions, cycles, *own, tally.lowest, frame.stack_pointer]
        )
        tally.lowest = min(tally.lowest, frame.outer_lowest)
        if self._frames:
            self._frames[-1].inner_instructions += instructions
            self._frames[-1].inner_cycles += cycles

    def _record(self, kind: int, position: int, value: int) -> None:
        if self._request.tracing:
            self._events.extend((kind, position, value))
            if len(self._events) > 3 * MAX_EVENTS:
                self._stop(Stop.FULL)

    def _read(self, register: int) -> int:
        return int(self._uc.reg_read(self._registers[register]))

    def _stop(self, reason: Stop, culprit: int = 0) -> None:
        self._tally.stop, self._tally.culprit = reason, culprit
        self._uc.emu_stop()
