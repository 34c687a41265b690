"""Run an export, or anyone's ELF file, on an emulated Cortex-M: check it and report its costs."""

from dilithium_lab.engine.measure.results import Measurement
from dilithium_lab.measuring.measuring import measure

__all__ = ["Measurement", "measure"]
