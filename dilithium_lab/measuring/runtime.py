"""What other people's code expects of its platform: random bytes and a heap."""

import re
from collections.abc import Callable

from unicorn.unicorn_py3.unicorn import UcError

from dilithium_lab.engine.emulator import Fault, Machine

_HEAP_BYTES = 1 << 20


class Runtime:
    """Answers `randombytes` with zeros, and `malloc` and `sbrk` from a heap whose use is counted.

    The count is the most bytes asked for at one time, without an allocator's overhead.
    """

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._heap = machine.output(_HEAP_BYTES, name="heap").address
        self._blocks: dict[int, int] = {}
        self._break = 0
        self.start()
        substitutes: dict[str, Callable[..., int]] = {
            r"\w*randombytes": self._randombytes,
            "malloc": self._malloc,
            "calloc": self._calloc,
            "realloc": self._realloc,
            "free": self._free,
            "_?sbrk": self._sbrk,
        }
        found = {
            symbol.address: (name, substitute)
            for pattern, substitute in substitutes.items()
            for name, symbol in machine.image.symbols.items()
            if re.fullmatch(pattern, name) and machine.image.code(symbol.address, 2)
        }
        self.has_randombytes = any(name.endswith("randombytes") for name, _ in found.values())
        for name, substitute in found.values():
            machine.replace(name, substitute)

    def start(self) -> None:
        """Begin the count for a call. What earlier calls still hold counts too."""
        self.drew_randomness = False
        self.peak_bytes = self._held()

    def _randombytes(self, address: int, size: int, *_: int) -> int:
        self.drew_randomness = True
        try:
            self._machine.write(address, bytes(min(size, 2 * _HEAP_BYTES)))
        except UcError:
            raise Fault(f"randombytes was asked for {size} bytes at {address:#010x}") from None
        return 0

    def _malloc(self, size: int, *_: int) -> int:
        """A block takes the highest hole that fits, and the break rises from the heap's bottom."""
        address = (self._heap + _HEAP_BYTES - max(size, 1)) & -8
        for start in sorted(self._blocks, reverse=True):
            if start + max(self._blocks[start], 1) <= address:
                break
            address = (start - max(size, 1)) & -8
        if address < self._heap + self._break:
            return 0
        self._blocks[address] = size
        self.peak_bytes = max(self.peak_bytes, self._held())
        return address

    def _calloc(self, count: int, size: int, *_: int) -> int:
        if address := self._malloc(count * size):
            self._machine.write(address, bytes(count * size))
        return address

    def _realloc(self, old: int, size: int, *_: int) -> int:
        address = self._malloc(size)
        if address and old in self._blocks:
            self._machine.write(address, self._machine.read(old, min(size, self._blocks.pop(old))))
        return address

    def _free(self, address: int, *_: int) -> int:
        if address and self._blocks.pop(address, None) is None:
            raise Fault(f"free was given {address:#010x}, which is not an allocated block")
        return 0

    def _sbrk(self, increment: int, *_: int) -> int:
        old, new = self._break, (self._break + increment) % 2**32
        if self._heap + new > min(self._blocks, default=self._heap + _HEAP_BYTES):
            return -1
        self._break = new
        self.peak_bytes = max(self.peak_bytes, self._held())
        return self._heap + old

    def _held(self) -> int:
        return self._break + sum(self._blocks.values())
