"""What is measured: one parameter set's functions in an image, whatever their C interface."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dilithium_lab.engine.emulator import Buffer, Machine, Run
from dilithium_lab.spec import Parameters

Argument = Buffer | int | None


@dataclass(frozen=True)
class Entry:
    """The function behind an operation."""

    function: str
    arena_bytes: int = 0
    options: dict[str, Any] = field(default_factory=dict)
    flash_key_bytes: int = 0


class Outcome(NamedTuple):
    """One call. `buffer_bytes` is the size of the caller's buffers."""

    run: Run
    outputs: tuple[bytes, ...]
    buffer_bytes: int
    heap_bytes: int = 0
    drew_randomness: bool = False


@dataclass
class Subject(ABC):
    """`kernels` has the patterns of the functions by which to profile; without any, all serve."""

    machine: Machine
    parameters: Parameters
    entries: Mapping[str, Entry]
    limit: int
    kernels: tuple[str, ...] = ()

    @abstractmethod
    def keygen(self) -> Outcome:
        """Make pk and sk from the all-zero seed."""

    @abstractmethod
    def sign(self, sk: bytes, message: bytes) -> Outcome:
        """Sign deterministically, with an empty context."""

    def verify(self, pk: bytes, message: bytes, signature: bytes) -> Outcome:
        """Verify with an empty context."""
        machine = self.machine
        with machine.scope():
            sig = machine.input(signature, name="sig")
            m, key = machine.input(message, name="m"), machine.input(pk, name="pk")
            return self._call("verify", sig, sig.size, m, m.size, *self._context_and_key(key))

    @abstractmethod
    def _context_and_key(self, key: Buffer) -> tuple[Argument, ...]:
        """The arguments for an empty context and a key."""

    @abstractmethod
    def _call(self, operation: str, *arguments: Argument) -> Outcome: ...
