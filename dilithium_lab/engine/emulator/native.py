"""The hooks that count, in C: hooks.c, and the structures that Python shares with it."""

import ctypes
import functools
import struct
import weakref
from ctypes import c_int, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from unicorn.unicorn_const import UC_HOOK_BLOCK, UC_HOOK_CODE
from unicorn.unicorn_py3.unicorn import Uc

from dilithium_lab.engine.emulator.c_hooks import add_c_hook, hook_library, unicorn_function
from dilithium_lab.engine.emulator.hooks import MAX_EVENTS, Request, Stop, Tally
from dilithium_lab.engine.emulator.memory import SLOT_BITS, SLOTS_START
from dilithium_lab.engine.emulator.program import Block, Probe, Program

_SOURCE = Path(__file__).with_name("hooks.c")
_Describe = ctypes.CFUNCTYPE(c_int, c_uint32, c_uint32, c_void_p)
_BLOCK, _PROBE = (struct.Struct(f"{len(kind._fields)}I") for kind in (Block, Probe))


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class _State(ctypes.Structure):
    _fields_ = (
        *_fields(c_void_p, "reg_read emu_stop describe registers watched bounds own calls events"),
        *_fields(c_uint64, "limit instructions cycles call_count event_count max_events"),
        *_fields(c_uint32, "sp link taken_branch slots_start slot_bits slots tracing"),
        *_fields(c_uint32, "lowest stop position culprit end owner depth last branched"),
    )


class _Sample(ctypes.Structure):
    _fields_ = (("state", c_void_p), ("dip", c_uint32))


class NativeHooks:
    """The interface of `PythonHooks`, over hooks.c."""

    def __init__(self, uc: Uc, program: Program, strict: bool, library: ctypes.CDLL) -> None:
        self._library = library
        self._program = program
        self._pointer = c_void_p(library.create())
        weakref.finalize(self, library.destroy, self._pointer)
        self._refusal: BaseException | None = None
        self._callback = _Describe(self._describe)
        self._registers = np.array(program.architecture.registers, np.int32)
        state = self._state = _State.from_address(self._pointer.value or 0)
        state.reg_read = unicorn_function("uc_reg_read")
        state.emu_stop = unicorn_function("uc_emu_stop")
        state.describe = ctypes.cast(self._callback, c_void_p).value
        state.registers = self._registers.ctypes.data
        state.sp, state.link = program.architecture.sp, program.architecture.link
        state.taken_branch, state.max_events = program.taken_branch, MAX_EVENTS
        state.slots_start, state.slot_bits = SLOTS_START, SLOT_BITS
        places = () if strict else program.stack_samples()
        self._samples = {at: _Sample(self._pointer, dip) for at, dip in places}
        add_c_hook(uc, UC_HOOK_BLOCK, library.on_block, self._pointer)
        for at, sample in self._samples.items():
            add_c_hook(uc, UC_HOOK_CODE, library.on_stack_sample, ctypes.byref(sample), at, at)
        if strict:
            add_c_hook(uc, UC_HOOK_CODE, library.on_instruction, self._pointer)

    def start(self, request: Request) -> None:
        state, functions = self._state, len(self._program.image.functions)
        self._own = np.zeros((functions, 2), np.uint64)
        self._watched = np.zeros(functions, np.uint8)
        self._watched[list(request.watched)] = 1
        spans = [(buffer.address, buffer.address + buffer.size) for buffer in request.buffers]
        self._bounds = np.array(spans, np.uint32)
        state.own, state.watched = self._own.ctypes.data, self._watched.ctypes.data
        state.bounds, state.slots = self._bounds.ctypes.data, len(spans)
        state.limit, state.tracing = request.limit, request.tracing
        state.lowest = request.stack_pointer
        state.instructions = state.cycles = state.call_count = state.event_count = 0
        state.stop = state.position = state.end = state.depth = state.last = state.branched = 0

    @property
    def instructions(self) -> int:
        return int(self._state.instructions)

    def finish(self) -> Tally:
        refusal, self._refusal = self._refusal, None
        if refusal:
            raise refusal
        state = self._state
        self._library.finish(self._pointer)
        calls = np.frombuffer(ctypes.string_at(state.calls, 56 * state.call_count), np.uint64)
        events = np.frombuffer(ctypes.string_at(state.events, 12 * state.event_count), np.uint32)
        return Tally(
            lowest=state.lowest,
            own=self._own.tolist(),
            instructions=state.instructions,
            cycles=state.cycles,
            calls=calls.reshape(-1, 7).tolist(),
            trace=events.reshape(-1, 3) if state.tracing else None,
            stop=Stop(state.stop),
            position=state.position,
            culprit=state.culprit,
        )

    def _describe(self, address: int, size: int, fields: int) -> bool:
        try:
            values = self._program.block(address, size) if size else self._program.probe(address)
        except BaseException as error:  # It cannot pass through C, so finish() raises it.
            self._refusal = error
            return False
        data = (_BLOCK if size else _PROBE).pack(*values)
        ctypes.memmove(fields, data, len(data))
        return True


@functools.cache
def library() -> ctypes.CDLL | None:
    """The compiled hooks, or None if this host cannot build them."""
    loaded = hook_library(_SOURCE)
    if loaded:
        loaded.create.restype = c_void_p
    return loaded
