"""Find the lifetimes of a compiled program's variables, by running it. This knows no scheme."""

from dilithium_lab.engine.trace.analysis import analyse
from dilithium_lab.engine.trace.calling import trace_call
from dilithium_lab.engine.trace.recording import Recording, Roles
from dilithium_lab.engine.trace.report import OperationTrace, Trace
from dilithium_lab.engine.trace.tracer import Tracer

__all__ = ["OperationTrace", "Recording", "Roles", "Trace", "Tracer", "analyse", "trace_call"]
