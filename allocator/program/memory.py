"""The memory of an instrumented run: one real arena, and a record of who wrote each byte."""

import random
from collections.abc import Mapping
from typing import Any

import numpy as np

from allocator.errors import InputError
from allocator.program.storage import Array, Format, Opaque
from allocator.program.tree import Place, Program, Variable

_NOBODY = -1


class ArenaError(Exception):
    """A run broke its plan: the layout, a lifetime or a kernel's declaration is wrong."""


class _Block:
    def __init__(self, data: bytes | bytearray) -> None:
        self.data = bytearray(data)
        self.owner = np.full(len(data), _NOBODY, np.int32)


class Memory:
    def __init__(
        self, program: Program, offsets: Mapping[str, int], size: int, inputs: Mapping[str, Any]
    ) -> None:
        self._noise = random.Random(0)
        self._objects: dict[bytes, Any] = {}
        self._given = inputs
        self._variables = program.variables
        self._number = {variable: n for n, variable in enumerate(program.variables)}
        self.arena = _Block(self._noise.randbytes(size))
        self._home: dict[Variable, tuple[_Block, int]] = {}
        wanted = {v.id for v in program.variables if v.place in (Place.INPUT, Place.FLASH)}
        if wanted != set(inputs):
            raise InputError(f"{program.name} takes the inputs {', '.join(sorted(wanted))}")
        for variable in program.variables:
            if variable.place is Place.ARENA:
                self._home[variable] = (
                    self.arena,
                    offsets[variable.id] if variable.format.size else 0,
                )
            elif not variable.place.is_stream:
                self._home[variable] = self._external(variable), 0

    def _external(self, variable: Variable) -> _Block:
        storage = variable.format
        if variable.place is Place.OUTPUT or isinstance(storage, Opaque):
            return _Block(self._noise.randbytes(storage.size))
        value = self._given[variable.id]
        block = _Block(value if isinstance(value, bytes | bytearray) else storage.encode(value))
        if len(block.data) != storage.size:
            raise InputError(f"{variable.id} has {len(block.data)} bytes, but needs {storage.size}")
        block.owner[:] = self._number[variable]
        return block

    def read(self, variable: Variable, storage: Format, offset: int) -> Any:
        if isinstance(storage, Opaque) and variable.place in (Place.INPUT, Place.FLASH):
            return self._given[variable.id]
        block, span = self._span(variable, offset, storage.size)
        foreign = block.owner[span] != self._number[variable]
        if foreign.any():
            owner = block.owner[span][foreign][0]
            if owner == _NOBODY:
                raise ArenaError(f"{variable.id} is read, but was freed or never written")
            raise ArenaError(f"{variable.id} was overwritten by {self._variables[owner].id}")
        return self._decode(storage, bytes(block.data[span]))

    def write(self, variable: Variable, storage: Format, offset: int, value: Any) -> None:
        data = self._encode(storage, value)
        if len(data) != storage.size:
            raise ArenaError(f"{len(data)} bytes are written to {variable.id}, which is {storage}")
        block, span = self._span(variable, offset, storage.size)
        block.data[span] = data
        block.owner[span] = self._number[variable]

    def scramble(self, variable: Variable, *, own_only: bool = False) -> None:
        """Overwrite a variable with noise; or only the bytes that no other has taken over."""
        block, span = self._span(variable, 0, variable.format.size)
        noise = np.frombuffer(self._noise.randbytes(variable.format.size), np.uint8)
        chosen = self.written(variable) if own_only else slice(None)
        np.frombuffer(block.data, np.uint8)[span][chosen] = noise[chosen]
        block.owner[span][chosen] = _NOBODY

    def written(self, variable: Variable) -> Any:
        """For each byte of a variable, whether it holds what was written under that name."""
        block, span = self._span(variable, 0, variable.format.size)
        return block.owner[span] == self._number[variable]

    def contents(self, variable: Variable) -> bytes:
        block, span = self._span(variable, 0, variable.format.size)
        return bytes(block.data[span])

    def _span(self, variable: Variable, offset: int, size: int) -> tuple[_Block, slice]:
        block, base = self._home[variable]
        if base < 0 or base + offset + size > len(block.data) or base % variable.format.alignment:
            raise ArenaError(f"{variable.id} is misaligned, or lies outside the arena")
        return block, slice(base + offset, base + offset + size)

    def _encode(self, storage: Format, value: Any) -> bytes:
        if isinstance(storage, Array):
            return b"".join(self._encode(storage.element, item) for item in value)
        if not isinstance(storage, Opaque):
            return storage.encode(value)
        token = self._noise.randbytes(storage.size)
        self._objects[token] = value
        return token

    def _decode(self, storage: Format, data: bytes) -> Any:
        if isinstance(storage, Array):
            step = storage.element.size
            starts = range(0, storage.size, step)
            return [self._decode(storage.element, data[at : at + step]) for at in starts]
        if not isinstance(storage, Opaque):
            return storage.decode(data)
        if data not in self._objects:
            raise ArenaError(f"the bytes of a {storage} were damaged")
        return self._objects[data]
