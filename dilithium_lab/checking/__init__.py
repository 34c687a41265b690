"""Check an export as a given toolchain builds it: its answers, its timing and what it leaves."""

from dilithium_lab.checking.checking import check
from dilithium_lab.checking.report import Report, Result

__all__ = ["Report", "Result", "check"]
