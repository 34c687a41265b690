"""What is measured: one parameter set's functions in an image, whatever their C interface."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from dilithium_lab.engine.emulator import Machine
from dilithium_lab.engine.measure.calling import Outcome
from dilithium_lab.engine.scheme import Inputs, Scheme


@dataclass(frozen=True)
class Function:
    """The function behind an operation."""

    function: str
    arena_bytes: int = 0
    options: dict[str, Any] = field(default_factory=dict)
    flash_key_bytes: int = 0


@dataclass
class Subject(ABC):
    """`kernels` has the patterns of the functions by which to profile; without any, all serve."""

    machine: Machine
    scheme: Scheme
    parameters: Any
    entries: Mapping[str, Function]
    limit: int
    kernels: tuple[str, ...] = ()

    @abstractmethod
    def call(self, operation: str, inputs: Inputs) -> Outcome:
        """Run an operation on inputs such as its samples."""
