"""Kernels that let one entry of A, or one polynomial of y, serve more rows in the same RAM."""

from allocator.program import Array, Index, InPlace, Reads, Scratch, Updates, kernel
from dilithium_lab.engine.c.library import Library
from dilithium_lab.kernels.arithmetic import montgomery_product
from dilithium_lab.kernels.formats import POLY, RHO, SHAKE, SPECTRUM, Packed, Spectrum
from dilithium_lab.kernels.libraries import SAMPLING
from dilithium_lab.spec import sampling
from dilithium_lab.spec.ring import Poly

_C = Library.beside(__file__, SAMPLING)


class Batch(Array):
    """The same row of w for each attempt of a batch."""

    def __init__(self, bits: int, count: int) -> None:
        super().__init__(Spectrum(bits), count)
        self.bits, self.constants = bits, (bits, count)


@_C.twin
@kernel(
    "{totals} += ExpandA({rho}, {i}, {j}) ∘ {vectors}",
    totals=Updates(Batch),
    rho=Reads(RHO),
    i=Index(),
    j=Index(),
    vectors=Reads(Array, lambda a: a.vectors == Array(SPECTRUM, a.totals.count)),
    stream=Scratch(SHAKE),
)
def multiply_add_batch(
    totals: list[Poly], rho: bytes, i: int, j: int, vectors: list[Poly]
) -> list[Poly]:
    """Each block of the entry's stream is used for every attempt before the next is made."""
    entry = sampling.matrix_entry(rho, i, j)
    return [total + montgomery_product(entry, v) for total, v in zip(totals, vectors, strict=True)]


@_C.twin
@kernel("unpack {f}", f=Reads(Packed), result=InPlace("f", POLY, share_end=True))
def unpack_in_place(f: Poly) -> Poly:
    """So a polynomial can be sampled packed, and its hash state needs no bytes beside the 1 KiB."""
    return f
