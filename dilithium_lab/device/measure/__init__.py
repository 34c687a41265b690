"""Run an export, or anyone's ELF file, on an emulated Cortex-M: check it and report its costs."""

from dilithium_lab.device.measure.measuring import measure
from dilithium_lab.device.measure.results import Measurement

__all__ = ["Measurement", "measure"]
