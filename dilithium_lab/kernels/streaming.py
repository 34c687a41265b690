"""Kernels that only the streamed operations need."""

from typing import Any

from allocator.program import Bytes, Constant, Reads, Returns, Scratch, Updates, kernel
from dilithium_lab.engine.c.library import Library
from dilithium_lab.kernels.formats import SHAKE, Coefficients, Packed, packed_t1
from dilithium_lab.kernels.libraries import ROUNDING
from dilithium_lab.spec import rounding
from dilithium_lab.spec.hashing import shake256
from dilithium_lab.spec.parameters import Parameters
from dilithium_lab.spec.ring import Poly

_C = Library.beside(__file__, ROUNDING)


@_C.twin
@kernel(
    "{digest} ← H({digest} ‖ {data})",
    digest=Updates(Bytes),
    data=Reads(Bytes),
    chain_hash=Scratch(SHAKE),
)
def chain(digest: bytes, data: bytes) -> bytes:
    """Two chains over parts of the same sizes end alike only if the parts are, or SHAKE collides.

    Between its links a chain needs its digest alone, where a running hash would keep 204 bytes.
    """
    return shake256(digest + data, len(digest))


@_C.twin
@kernel(
    "the high part of Power2Round({t} + {s2})",
    public=True,
    t=Reads(Coefficients),
    s2=Reads(Packed),
    p=Constant("d"),
    result=Returns(lambda a: packed_t1(a.p)),
)
def round_to_t1(t: Poly, s2: Poly, p: Parameters) -> Any:
    return -rounding.power2round(t + s2, p.d)[0]
