"""SHAKE, as a hash and as a stream (FIPS 204 section 3.7)."""

import hashlib
from typing import Protocol


class Stream(Protocol):
    """What the samplers read: a `Shake`, a pycryptodome XOF, or a stub such as `io.BytesIO`."""

    def read(self, length: int, /) -> bytes: ...


class Shake:
    """The output of SHAKE128 or SHAKE256 on `data`.

    hashlib cannot resume its output, so a second read computes the first again. That is rare, and
    hashlib starts a stream several times faster than pycryptodome does.
    """

    def __init__(self, strength: int, data: bytes) -> None:
        self._state = hashlib.shake_128(data) if strength == 128 else hashlib.shake_256(data)
        self._position = 0

    def read(self, length: int, /) -> bytes:
        self._position += length
        return self._state.digest(self._position)[self._position - length :]


def shake256(data: bytes, length: int) -> bytes:
    """The standard's H."""
    return hashlib.shake_256(data).digest(length)
