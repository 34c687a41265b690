"""The schedule language: record a program, find its lifetimes, and run it inside its arena."""

from allocator.program.expectation import expected_calls
from allocator.program.index import Affine
from allocator.program.kernel import (
    Constant,
    Index,
    InPlace,
    Kernel,
    Reads,
    Returns,
    Scratch,
    Updates,
    Writes,
    kernel,
)
from allocator.program.language import (
    Names,
    caller_input,
    caller_output,
    declare,
    loop,
    named,
    otherwise,
    place_in_batch,
    record,
    require,
    retry,
    when,
)
from allocator.program.lifetimes import lifetimes
from allocator.program.memory import ArenaError
from allocator.program.notation import Notation
from allocator.program.recorder import Ref, assign, borrow, format_of, view
from allocator.program.run import Run, run
from allocator.program.source import ScheduleError
from allocator.program.storage import Array, Bytes, Format, Opaque, Record, Words
from allocator.program.streams import caller_reader, caller_writer, is_stream, read, write
from allocator.program.symbol import Symbol
from allocator.program.tree import Program

__all__ = [
    "Affine",
    "ArenaError",
    "Array",
    "Bytes",
    "Constant",
    "Format",
    "InPlace",
    "Index",
    "Kernel",
    "Names",
    "Notation",
    "Opaque",
    "Program",
    "Reads",
    "Record",
    "Ref",
    "Returns",
    "Run",
    "ScheduleError",
    "Scratch",
    "Symbol",
    "Updates",
    "Words",
    "Writes",
    "assign",
    "borrow",
    "caller_input",
    "caller_output",
    "caller_reader",
    "caller_writer",
    "declare",
    "expected_calls",
    "format_of",
    "is_stream",
    "kernel",
    "lifetimes",
    "loop",
    "named",
    "otherwise",
    "place_in_batch",
    "read",
    "record",
    "require",
    "retry",
    "run",
    "view",
    "when",
    "write",
]
