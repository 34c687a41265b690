"""Run an export, or anyone's ELF file, on an emulated Cortex-M: check it and report its costs."""

from dilithium_lab.measuring.measuring import measure
from dilithium_lab.measuring.results import Measurement

__all__ = ["Measurement", "measure"]
