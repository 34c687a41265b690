"""Storage formats: how a value lies in memory, and so its size and alignment."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

import numpy as np

from allocator.program.source import ScheduleError


class Format:
    """Subclass it with `encode` and `decode`. Formats of one class are equal if their names are.

    `constants` are the numbers that a C kernel needs in order to tell this format from the others
    of its class.
    """

    def __init__(
        self,
        name: str,
        size: int,
        alignment: int = 1,
        c_type: str = "uint8_t",
        constants: tuple[int, ...] = (),
    ) -> None:
        self.name = name
        self.size = size
        self.alignment = alignment
        self.c_type = c_type
        self.constants = constants

    def encode(self, value: Any) -> bytes:
        raise NotImplementedError(f"{self.name} has no encoding")

    def decode(self, data: bytes) -> Any:
        """The value in a normal form: two encodings of one value decode alike."""
        raise NotImplementedError(f"{self.name} has no decoding")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and (other.name, other.size) == (self.name, self.size)

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return self.name


class Bytes(Format):
    """A byte string."""

    def __init__(self, size: int) -> None:
        super().__init__(f"{size} byte{'s' * (size != 1)}", size, constants=(size,))

    def encode(self, value: bytes) -> bytes:
        return bytes(value)

    def decode(self, data: bytes) -> bytes:
        return data


class Words(Format):
    """`count` little-endian integers of a numpy type such as "int16", decoded to int64."""

    def __init__(self, dtype: str, count: int) -> None:
        self._dtype, c_type = _word(dtype)
        self.count = count
        width = self._dtype.itemsize
        super().__init__(f"{count} × {dtype}", count * width, width, c_type, (8 * width, count))

    def encode(self, value: Any) -> bytes:
        words = np.asarray(value).astype(self._dtype)
        if not np.array_equal(words, value):
            raise OverflowError(f"a value does not fit {self.name}")
        return words.tobytes()

    def decode(self, data: bytes) -> Any:
        return np.frombuffer(data, self._dtype).astype(np.int64)


@cache
def _word(dtype: str) -> tuple[np.dtype[Any], str]:
    """The type in numpy, and in C."""
    word = np.dtype(dtype).newbyteorder("<")
    if word.kind not in "iu":
        raise ScheduleError(f"Words holds integers, not {dtype}; subclass Format for others")
    return word, f"{word.name}_t"


class Opaque(Format):
    """A library's object, such as a hash state, that takes `size` bytes on the device.

    A run fills those bytes with a random token for the object, so damage to any of them is caught.
    """


class Array(Format):
    """`count` elements, one after another."""

    def __init__(self, element: Format, count: int) -> None:
        if count < 1 or element.size % element.alignment:
            raise ScheduleError(
                f"cannot make an array of {count} × {element}: it needs at least one element, "
                "whose size is a multiple of its alignment"
            )
        self.element = element
        self.count = count
        name = f"{count} × [{element.name}]" if count > 1 else element.name
        super().__init__(name, count * element.size, element.alignment, element.c_type)

    def encode(self, value: Any) -> bytes:
        return b"".join(self.element.encode(item) for item in value)

    def decode(self, data: bytes) -> list[Any]:
        step = self.element.size
        return [self.element.decode(data[at : at + step]) for at in range(0, self.size, step)]


class Record(Format):
    """Named fields, one after another with no padding, as in a key or a signature."""

    def __init__(
        self, name: str, fields: Mapping[str, Format], secret: Collection[str] = ()
    ) -> None:
        self.fields = dict(fields)
        self.secret = frozenset(secret)
        self.offsets: dict[str, int] = {}
        size = 0
        for field, storage in fields.items():
            if size % storage.alignment:
                raise ScheduleError(f"field {field} of {name} is misaligned; reorder the fields")
            self.offsets[field] = size
            size += storage.size
        super().__init__(name, size, max(storage.alignment for storage in fields.values()))

    def encode(self, value: Mapping[str, Any]) -> bytes:
        return b"".join(storage.encode(value[field]) for field, storage in self.fields.items())

    def decode(self, data: bytes) -> dict[str, Any]:
        return {
            field: storage.decode(data[self.offsets[field] :][: storage.size])
            for field, storage in self.fields.items()
        }
