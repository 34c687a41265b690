"""The C of the folder c/, compiled for the host, and Python's view of its structures."""

import ctypes
import functools
import tempfile
from ctypes import POINTER, Structure, c_char_p, c_int, c_uint8, c_uint32, c_uint64, c_void_p
from enum import IntEnum, IntFlag
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allocator.errors import InputError
from dilithium_lab.engine.emulator.c_hooks import hook_library

PAGE, MAX_PUBLIC, MAX_FRAMES = 1024, 8, 4096
NO_REGISTER = FRAME_ADDRESS = 64
WEAK = 1 << 30
CELL = np.dtype([("times", "u4", 3), ("owner", "u2"), ("flags", "u1"), ("value", "u1")])
_PARTS = ("state", "liveness", "frames", "values", "hook")

Question = IntEnum("Question", ["DECODE", "DEFINE", "CLAIM", "PROGRESS"], start=0)
Stop = IntEnum("Stop", ["RUNNING", "REFUSED", "TOO_DEEP", "TOO_MANY"], start=0)
Byte = IntFlag("Byte", ["HELD", "WRITTEN", "SECRET"])
Trait = IntFlag("Trait", ["COUNTED", "PLAIN", "BITFIELDS", "PUBLISHED", "LEARNS_WIDTH"])
Kind = IntFlag(
    "Kind",
    [
        "LOADS",
        "STORES",
        "CALLS",
        "BRANCHES",
        "COPIES",
        "MASKS",
        "STACKS",
        "ENTERS",
        "KEEPS",
        "JOINS",
    ],
)


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Instruction(Structure):
    _fields_ = (
        *_fields(c_uint32, "address only_computes kind size"),
        *_fields(c_uint64, "sources targets uses"),
        *_fields(c_uint32, "base index shift offset width count"),
        *_fields(c_uint32, "function carves carving_offset"),
        ("data", c_uint8 * 32),
    )


class Timeline(Structure):
    _fields_ = (
        *_fields(c_void_p, "slots renumbered"),
        *_fields(c_uint32, "now room reading peak peak_position"),
    )


class Variable(Structure):
    _fields_ = (
        ("alive", c_void_p),
        ("magnitudes", c_uint64),
        ("touched", c_void_p),
        ("time", Timeline),
        *_fields(c_uint32, "size traits element negative original deeper address"),
        *_fields(c_uint32, "alive_words touched_room read written initial"),
        *_fields(c_uint32, "block marked_from marked_to"),
    )


class Items(Structure):
    _fields_ = (("items", c_void_p), ("count", c_uint32), ("room", c_uint32))

    def rows(self, columns: int) -> NDArray[np.uint32]:
        content = ctypes.string_at(self.items, 4 * columns * self.count)
        return np.frombuffer(content, np.uint32).reshape(-1, columns)


class Public(Structure):
    _fields_ = (("bytes", c_char_p), ("size", c_uint32))


Ask = ctypes.CFUNCTYPE(c_int, c_uint32, c_uint32, POINTER(Instruction))


class State(Structure):
    _fields_ = (
        *_fields(c_void_p, "reg_read emu_stop"),
        ("ask", Ask),
        ("uc", c_void_p),
        ("variables", POINTER(Variable)),
        ("callee_saved", c_uint64),
        ("ids", c_int * 64),
        *_fields(c_uint32, "sp_register stack_low stack_high active stop"),
        *_fields(c_uint32, "variable_count position previous site deepest"),
        *_fields(c_uint32, "public_count patience"),
        ("publics", Public * MAX_PUBLIC),
        *_fields(Items, "positions edges contexts origins"),
        ("time", Timeline),
    )


@functools.cache
def library() -> ctypes.CDLL:
    folder = Path(__file__).with_name("c")
    with tempfile.TemporaryDirectory() as scratch:
        # One file, so that the cache sees a change in any part.
        source = Path(scratch, "trace.c")
        source.write_bytes(b"".join((folder / f"{part}.c").read_bytes() for part in _PARTS))
        loaded = hook_library(source)
    if loaded is None:
        raise InputError(
            "tracing needs a C compiler for this computer, as cc, gcc or clang; "
            "on Debian or Ubuntu: sudo apt install gcc"
        )
    loaded.create.restype = POINTER(State)
    loaded.page.restype = c_void_p
    return loaded
