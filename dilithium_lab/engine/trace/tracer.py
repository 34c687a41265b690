"""A machine whose calls can be recorded, whoever makes them."""

import contextlib
import ctypes
from collections.abc import Callable, Iterator
from typing import Any, SupportsIndex

from unicorn.unicorn_const import UC_HOOK_CODE

from dilithium_lab.engine.emulator import Buffer, Machine, Run
from dilithium_lab.engine.emulator.c_hooks import add_c_hook
from dilithium_lab.engine.emulator.memory import SLOT_BITS
from dilithium_lab.engine.emulator.program import Program
from dilithium_lab.engine.targets import Target
from dilithium_lab.engine.toolchain import Build
from dilithium_lab.engine.trace import native
from dilithium_lab.engine.trace.debug import DebugInfo
from dilithium_lab.engine.trace.effects import decoder
from dilithium_lab.engine.trace.recording import Platform, Recording, Roles


class _Unsampled(Program):
    """The tracer follows the stack pointer itself, so it can do without the hooks that sample it.

    Unicorn looks through all hooks at each traced instruction, and at -O0 each function has one.
    """

    def stack_samples(self) -> Iterator[tuple[int, int]]:
        return iter(())


class Tracer(Machine):
    """As `Machine`. Within `record`, it follows every byte that the calls of a function touch."""

    def __init__(self, elf: Build | bytes, target: str | Target | None = None) -> None:
        super().__init__(elf, target)
        debug = DebugInfo(elf.elf if isinstance(elf, Build) else elf, self.image)
        self.platform = Platform(self.image, debug, decoder(self.image, self.core))
        self._recording: Recording | None = None
        self._running: Recording | None = None
        self._state = ctypes.c_void_p()
        hook = native.library().on_instruction
        add_c_hook(self.unicorn, UC_HOOK_CODE, hook, ctypes.byref(self._state))

    @property
    def _program(self) -> Program:
        return self._unsampled

    @_program.setter
    def _program(self, program: Program) -> None:
        self._unsampled = _Unsampled(program.image, program.core)

    @contextlib.contextmanager
    def record(
        self,
        function: str,
        roles: Roles | None = None,
        advance: Callable[[int], object] = lambda _: None,
    ) -> Iterator[Recording]:
        """Add each call of `function` to one recording. `advance` is told of instructions run."""
        recording = Recording(self.platform, function, roles or Roles(), advance)
        self._recording, self._state.value = recording, ctypes.addressof(recording.state)
        try:
            yield recording
        finally:
            self._recording = self._state.value = None

    def input(self, content: bytes, **options: Any) -> Buffer:
        return self._note(super().input(content, **options), filled=True)

    def output(self, content: bytes | int, **options: Any) -> Buffer:
        return self._note(super().output(content, **options), not isinstance(content, int))

    def write(self, address: int, data: bytes) -> None:
        super().write(address, data)
        if self._running:
            self._running.written_for_it.append((address, data))

    def replace(self, function: str, substitute: Callable[[int, int, int, int], int]) -> None:
        def observed(*arguments: int) -> int:
            result = substitute(*arguments)
            if self._running:
                self._running.served(function, arguments, result)
            return result

        self.platform.stubs.add(self.image.address(function))
        super().replace(function, observed)

    def call(self, function: str, *arguments: SupportsIndex | None, **options: Any) -> Run:
        recording = self._recording
        if recording is None or function != recording.function:
            return super().call(function, *arguments, **options)
        self._running = recording
        recording.start()
        try:
            run = super().call(function, *arguments, **options)
        finally:
            self._running = None
            recording.stop()
        recording.finish(run, [each for each in arguments if isinstance(each, Buffer)])
        return run

    def _note(self, buffer: Buffer, filled: bool) -> Buffer:
        self.platform.buffers[buffer.address >> SLOT_BITS] = buffer, filled
        return buffer
