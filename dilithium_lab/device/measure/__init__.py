"""Run an export, or anyone's ELF file, on an emulated Cortex-M: check it and report its costs."""

from dilithium_lab.device.measure.measuring import measure
from dilithium_lab.device.measure.messages import read_messages, typical_messages
from dilithium_lab.device.measure.results import KernelCost, Measurement, OperationCost

__all__ = [
    "KernelCost",
    "Measurement",
    "OperationCost",
    "measure",
    "read_messages",
    "typical_messages",
]
