"""Kernels for polynomials modulo q, and for the response z.

Products in the NTT domain are Montgomery products, as on the device: each carries a factor 2^-32,
which the inverse NTT takes off. So an arena here can be compared with a device's, modulo q.
"""

from allocator.program import (
    Constant,
    Index,
    InPlace,
    Reads,
    Returns,
    Scratch,
    Updates,
    Writes,
    kernel,
)
from dilithium_lab.kernels.formats import (
    POLY,
    SPECTRUM,
    Coefficients,
    Integers,
    Packed,
    Spectrum,
    SpectrumWindow,
)
from dilithium_lab.kernels.libraries import ARITHMETIC
from dilithium_lab.spec import ntt as transform
from dilithium_lab.spec.parameters import N, Q
from dilithium_lab.spec.ring import Poly, reduce

_R = 2**32 % Q
_R_INVERSE = pow(_R, -1, Q)


def montgomery_product(a: Poly, b: Poly) -> Poly:
    return reduce(reduce(a * b) * _R_INVERSE)


def window_of(index: int, count: int) -> slice:
    return slice(index * count, (index + 1) * count)


@ARITHMETIC.twin
@kernel("unpack {f}", f=Reads(Packed), result=Returns(POLY))
def unpack(f: Poly) -> Poly:
    return f


@ARITHMETIC.twin
@kernel("−2^{d} · {f}", f=Reads(Packed), d=Constant(), result=Returns(POLY))
def unpack_scaled(f: Poly, d: int) -> Poly:
    """For t1, whose format holds its negative."""
    return f << d


@ARITHMETIC.twin
@kernel("{packed} ← pack {f}", packed=Writes(Packed), f=Reads(POLY))
def pack(f: Poly) -> Poly:
    return f


@ARITHMETIC.twin
@kernel("NTT({f})", f=Reads(POLY), result=InPlace("f", SPECTRUM))
def ntt(f: Poly) -> Poly:
    return transform.ntt(f)


@ARITHMETIC.twin
@kernel(
    "window {index} of NTT({f})",
    f=Reads(Packed),
    index=Index(),
    count=Constant(),
    result=Returns(lambda a: SpectrumWindow(a.count)),
)
def ntt_window(f: Poly, index: int, count: int) -> Poly:
    """A device folds f modulo X^count - r straight from its packed bytes, and finishes there."""
    return transform.ntt(f)[window_of(index, count)]


@ARITHMETIC.twin
@kernel(
    "{f} at {bits} bits",
    f=Reads(Spectrum),
    bits=Constant(),
    result=Returns(lambda a: Spectrum(a.bits)),
)
def convert(f: Poly, bits: int) -> Poly:
    return f


@ARITHMETIC.twin
@kernel(
    "{f} at {bits} bits",
    f=Reads(SPECTRUM),
    bits=Constant(),
    result=InPlace("f", lambda a: Spectrum(a.bits)),
)
def narrow(f: Poly, bits: int) -> Poly:
    return f


@ARITHMETIC.twin
@kernel("{total} += {a} ∘ {v}", total=Updates(Spectrum), a=Reads(Spectrum), v=Reads(Spectrum))
def multiply_add(total: Poly, a: Poly, v: Poly) -> Poly:
    return total + montgomery_product(a, v)


@ARITHMETIC.twin
@kernel("NTT⁻¹({f})", f=Reads(Spectrum), result=InPlace("f", lambda a: Coefficients(a.f.bits)))
def inverse_ntt(f: Poly) -> Poly:
    return transform.inverse_ntt(f * _R % Q)


@ARITHMETIC.twin
@kernel(
    "NTT⁻¹({f})",
    f=Reads(Spectrum),
    wide=Scratch(SPECTRUM),
    result=InPlace("f", lambda a: Coefficients(a.f.bits)),
)
def inverse_ntt_wide(f: Poly) -> Poly:
    """A packed polynomial is transformed at 32 bits, in scratch, and packed again."""
    return transform.inverse_ntt(f * _R % Q)


@ARITHMETIC.twin
@kernel(
    "{y} + {product}",
    product=Reads(Integers, lambda a: a.product.count == N),
    y=Reads(POLY),
    result=InPlace("product", POLY),
)
def add(product: Poly, y: Poly) -> Poly:
    return product + y


@ARITHMETIC.twin
@kernel("{z} += {product}", z=Updates(Packed), product=Reads(Integers), index=Index())
def add_to_packed(z: Poly, product: Poly, index: int) -> Poly:
    """A sum that leaves the packed range wraps to its other end, where the norm check fails too."""
    z[window_of(index, len(product))] += product
    return z


@ARITHMETIC.twin
@kernel(
    "{w} −= 2^{d} · {product}",
    w=Updates(Coefficients),
    product=Reads(Integers),
    index=Index(),
    d=Constant(),
)
def add_scaled(w: Poly, product: Poly, index: int, d: int) -> Poly:
    """For c·t1, which comes negated because t1's format does."""
    w[window_of(index, len(product))] += product << d
    return w


@ARITHMETIC.twin
@kernel("‖{f}‖ < {bound}", check=True, f=Reads(Integers), bound=Constant())
def norm_below(f: Poly, bound: int) -> bool:
    return bool(abs(f).max() < bound)


@ARITHMETIC.twin
@kernel("‖{f}‖ < {bound}", check=True, f=Reads(Packed), bound=Constant())
def packed_norm_below(f: Poly, bound: int) -> bool:
    return bool(abs(f).max() < bound)
