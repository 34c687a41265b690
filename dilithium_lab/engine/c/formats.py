"""What C must know of a storage format."""

from typing import Any, Protocol

from allocator.program import Array, Format, Opaque
from dilithium_lab.engine.c.library import Library

_WORDS = {f"{u}int{bits}_t": f"${u or 'i'}{bits}" for u in ("", "u") for bits in (16, 32, 64)}


class Device(Protocol):
    """An emulated core, for a format whose bytes only that core can make."""

    def place(self, data: bytes) -> int:
        """The address of a copy of `data`."""

    def apply(self, routine: str, data: bytes) -> bytes:
        """What one of the format's `routines` makes of `data`, in place."""


class Struct(Opaque):
    """An `Opaque` that C can work on: a `$typedef` of a library, or with none, plain bytes.

    One of size 0 describes a caller's argument. An entry point then holds the struct itself.
    """

    routines: tuple[str, ...] = ()
    """The functions of the library that `lay_out` applies."""

    def __init__(
        self,
        name: str,
        size: int,
        alignment: int = 1,
        c_type: str = "uint8_t",
        *,
        library: Library | None = None,
        typedef: str = "",
    ) -> None:
        super().__init__(name, size, alignment, c_type)
        self.library = library
        self.typedef = typedef

    def lay_out(self, value: Any, device: Device) -> bytes | None:
        """The bytes that stand for a Python value on the device, or None for a null pointer."""
        raise NotImplementedError(f"{self.name} has no form on a device")


def pointee(storage: Format) -> tuple[str, Library | None]:
    """The C type that a pointer to this format has, and the library whose `$name` that is."""
    while isinstance(storage, Array):
        storage = storage.element
    if isinstance(storage, Struct) and storage.typedef:
        return f"${storage.typedef}", storage.library
    return _WORDS.get(storage.c_type, storage.c_type), None


def is_held(storage: Format) -> bool:
    """Whether an entry point holds this argument as a struct, and passes its address on."""
    return isinstance(storage, Struct) and bool(storage.typedef) and not storage.size
