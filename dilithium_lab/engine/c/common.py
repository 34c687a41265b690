"""Kernels that any scheme needs, to move and compare bytes."""

from typing import Any

from allocator.program import Bytes, Constant, Format, Reads, Returns, kernel
from dilithium_lab.engine.c.library import Library

COMMON = Library.beside(__file__)


@COMMON.twin
@kernel("copy of {source}", source=Reads(), result=Returns(lambda a: a.source))
def copy(source: Any) -> Any:
    return source


@COMMON.twin
@kernel("0", storage=Constant("size"), result=Returns(lambda a: a.storage))
def zero(storage: Format) -> Any:
    return storage.decode(bytes(storage.size))


@COMMON.twin
@kernel(
    "{one} = {other}", check=True, one=Reads(Bytes), other=Reads(Bytes, lambda a: a.one == a.other)
)
def equal(one: bytes, other: bytes) -> bool:
    """Only the verdict shows in timing."""
    return one == other
