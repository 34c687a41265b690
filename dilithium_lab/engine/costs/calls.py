"""Which functions of a linked image call which, read from its code."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from dilithium_lab.engine.emulator import Image, riscv, thumb

# Instructions are decoded as if at address 0, so a direct branch ends with its distance.
_DISTANCE = re.compile(r"(?:\w+, )*#?(-?(?:0x[0-9a-f]+|\d+))")


class CallGraph:
    def __init__(self, image: Image) -> None:
        self._image = image
        self._starts = {each.address: each.name for each in image.functions if each.size}
        self._callees = cache(lambda name: set(self._branches(name)))

    def reached(self, functions: Iterable[str]) -> set[str]:
        """These functions, and all that they can reach by direct branches."""
        found, waiting = set(), list(functions)
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += self._callees(name)
        return found

    def _branches(self, name: str) -> Iterator[str]:
        image = self._image
        _, first, size = image.symbols[name]
        # Thumb functions hold constants too, and some of those read as branches.
        spans = [(first, first + size)] if image.riscv else image.thumb_ranges
        decoder = riscv if image.riscv else thumb
        for start, end in (each for each in spans if each[0] < first + size and first < each[1]):
            address = max(start, first)
            for each in decoder.instructions(image.code(address, min(end, first + size) - address)):
                distance = _DISTANCE.fullmatch(each.operands) if each.is_branch else None
                if distance and (to := (address + int(distance[1], 0)) % 2**32) in self._starts:
                    yield self._starts[to]
                address += each.size
