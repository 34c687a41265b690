"""Find the lifetimes in anyone's ML-DSA, or in any function of an ELF file, by running it."""

from dilithium_lab.tracing.tracing import OperationTrace, Trace, trace

__all__ = ["OperationTrace", "Trace", "trace"]
