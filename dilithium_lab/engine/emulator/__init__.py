"""An emulated Cortex-M or RV32 core that calls one function at a time and counts what it does.

Importing this package needs the `emulator` extra; without it, the error gives the install line.
"""

from dilithium_lab.engine.toolchain import require_emulator

require_emulator()

from dilithium_lab.engine.emulator.image import Image  # noqa: E402
from dilithium_lab.engine.emulator.leaks import (  # noqa: E402
    Leak,
    find_leak,
    multiply_routine_callers,
)
from dilithium_lab.engine.emulator.machine import Machine  # noqa: E402
from dilithium_lab.engine.emulator.memory import Buffer  # noqa: E402
from dilithium_lab.engine.emulator.records import Call, Cost, Fault, Run  # noqa: E402

__all__ = [
    "Buffer",
    "Call",
    "Cost",
    "Fault",
    "Image",
    "Leak",
    "Machine",
    "Run",
    "find_leak",
    "multiply_routine_callers",
]
