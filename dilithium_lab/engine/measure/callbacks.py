"""The caller's side of an export's streams and of its watchdog, answered in Python."""

import struct
from itertools import pairwise

from allocator.errors import NegativeAnswer
from allocator.program import ArenaError, Program
from allocator.program.streams import Streams
from allocator.program.tree import Place, Variable
from dilithium_lab.engine.emulator import Buffer, Machine, Run
from dilithium_lab.engine.scheme import Inputs


class Ends:
    """The readers and writers of one call. They take no instructions and no stack."""

    def __init__(self, machine: Machine, program: Program, inputs: Inputs) -> None:
        self._machine = machine
        self.streams = Streams(program, inputs)
        self.depth_bytes = 0
        """The most stack that was in use when one of them was called."""

    def place(self, variable: Variable) -> Buffer:
        """A `lab_reader` or a `lab_writer`."""
        machine, streams, id = self._machine, self.streams, variable.id

        def read(_: int, offset: int, to: int, size: int) -> int:
            self._note_depth()
            try:
                data = streams.read(id, offset, size)
            except ArenaError as error:
                raise NegativeAnswer(f"in the built code, {error}") from None
            if data is not None:
                machine.write(to, data)
            return data is None

        def write(_: int, start: int, size: int, __: int) -> int:
            self._note_depth()
            return not streams.write(id, len(streams.written[id]), machine.read(start, size))

        function = machine.callback(read if variable.place is Place.READER else write)
        return machine.input(struct.pack("<II", function, 0), name=id)

    def _note_depth(self) -> None:
        self.depth_bytes = max(self.depth_bytes, self._machine.depth_bytes)


class Watchdog:
    """Notes when an image calls its hook. The image is built with `flag` and from `SOURCE` too."""

    HOOK = "measured_watchdog"
    SOURCE = f'void {HOOK}(void);\n__attribute__((noinline)) void {HOOK}(void) {{ __asm__(""); }}\n'

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._fed: list[int] = []
        machine.replace(self.HOOK, self._feed)

    @classmethod
    def flag(cls, prefix: str) -> str:
        return f"-D{prefix.upper()}_WATCHDOG={cls.HOOK}"

    def longest_stretch(self, run: Run) -> int:
        """The most instructions without a feed in the call that has just ended, from end to end."""
        times, self._fed = [0, *self._fed, run.instructions], []
        return max(later - earlier for earlier, later in pairwise(times))

    def _feed(self, unchanged: int, *_: int) -> int:
        self._fed.append(self._machine.instructions_so_far)
        return unchanged
