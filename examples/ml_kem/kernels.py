"""The steps that a device runs, with what each reads and writes. kernels.c has their C."""

from pathlib import Path

from allocator.program import (
    Bytes,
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
from dilithium_lab.engine import Library
from dilithium_lab.keccak import KECCAK, SHAKE

from . import spec
from .formats import PACKED_NTT, POLY, POLY_NTT, SEED, Coefficients, Packed
from .spec import Poly, Q


def _fraction(x: int) -> str:
    """x/q in 32 bits after the point, as `$times` takes a factor."""
    return f"0x{((int(x) % Q << 32) + Q // 2) // Q:08x}u"


ARITHMETIC = Library(
    Path(__file__).with_name("arithmetic.c"),
    fraction=_fraction,
    zetas=spec.ZETAS.tolist(),
    zeta_fractions=list(map(_fraction, spec.ZETAS)),
    gamma_fractions=list(map(_fraction, spec.GAMMAS)),
)
C = Library.beside(__file__, ARITHMETIC, KECCAK)

MASK = Bytes(1)
"""A secret truth value: 0 or 0xFF."""
_STREAM = Scratch(SHAKE)
_EITHER_NTT = Reads(Coefficients, lambda a: a.g in (POLY_NTT, PACKED_NTT))


@C.twin
@kernel(
    "G({d} ‖ {k}), and its first half in {rho}",
    rho=Writes(SEED),
    d=Reads(SEED),
    k=Constant(),
    stream=_STREAM,
    result=Returns(SEED),
)
def expand_seed(d: bytes, k: int) -> tuple[bytes, bytes]:
    return spec.G(d + bytes([k]))


@C.twin
@kernel(
    "G({m} ‖ {h}), and its first half in {key}",
    key=Writes(SEED),
    m=Reads(SEED),
    h=Reads(SEED),
    stream=_STREAM,
    result=Returns(SEED),
)
def hash_g(m: bytes, h: bytes) -> tuple[bytes, bytes]:
    return spec.G(m + h)


@C.twin
@kernel("H({ek})", ek=Reads(Bytes), stream=_STREAM, result=Returns(SEED))
def hash_h(ek: bytes) -> bytes:
    return spec.H(ek)


@C.twin
@kernel("J({z} ‖ {c})", z=Reads(SEED), c=Reads(Bytes), stream=_STREAM, result=Returns(SEED))
def hash_j(z: bytes, c: bytes) -> bytes:
    return spec.J(z + c)


@C.twin
@kernel(
    "PRF({s}, {b})",
    eta=Constant(),
    s=Reads(SEED),
    b=Index(),
    stream=_STREAM,
    result=Returns(lambda a: Bytes(64 * a.eta)),
)
def prf(eta: int, s: bytes, b: int) -> bytes:
    return spec.PRF(eta, s, b)


_NOISE = Reads(Bytes, lambda a: a.noise.size in (64 * 2, 64 * 3))


@C.twin
@kernel("SamplePolyCBD({noise})", noise=_NOISE, result=Returns(POLY))
def sample_poly_cbd(noise: bytes) -> Poly:
    return spec.sample_poly_cbd(noise)


@C.twin
@kernel("{f} += SamplePolyCBD({noise})", f=Updates(POLY), noise=_NOISE)
def add_poly_cbd(f: Poly, noise: bytes) -> Poly:
    return f + spec.sample_poly_cbd(noise)


@C.twin
@kernel("NTT({f})", f=Reads(POLY), result=InPlace("f", POLY_NTT))
def ntt(f: Poly) -> Poly:
    return spec.ntt(f)


@C.twin
@kernel("NTT⁻¹({f})", f=Reads(POLY_NTT), result=InPlace("f", POLY))
def inverse_ntt(f: Poly) -> Poly:
    return spec.inverse_ntt(f)


@C.twin
@kernel("{h} += {f} ∘ {g}", h=Updates(POLY_NTT), f=Reads(PACKED_NTT), g=_EITHER_NTT)
def add_product(h: Poly, f: Poly, g: Poly) -> Poly:
    return h + spec.multiply_ntts(f, g)


@C.twin
@kernel(
    "{h} += SampleNTT({rho} ‖ {j} ‖ {i}) ∘ {g}",
    h=Updates(POLY_NTT),
    rho=Reads(SEED),
    j=Index(),
    i=Index(),
    g=_EITHER_NTT,
    stream=_STREAM,
)
def add_sampled_product(h: Poly, rho: bytes, j: int, i: int, g: Poly) -> Poly:
    """Â[i, j] is used as it is sampled, and never stored."""
    return h + spec.multiply_ntts(spec.sample_ntt(rho, j, i), g)


@C.twin
@kernel("{f} += {g}", f=Updates(POLY), g=Reads(POLY))
def add(f: Poly, g: Poly) -> Poly:
    return f + g


@C.twin
@kernel("{f} −= {g}", f=Updates(POLY), g=Reads(POLY))
def subtract(f: Poly, g: Poly) -> Poly:
    return f - g


@C.twin
@kernel("ByteEncode({f})", f=Reads(POLY_NTT), result=Returns(PACKED_NTT))
def encode(f: Poly) -> Poly:
    return f


@C.twin
@kernel("Compress({f}, {d})", f=Reads(POLY), d=Constant(), result=Returns(lambda a: Packed(a.d)))
def compress(f: Poly, d: int) -> Poly:
    return spec.compress(f, d)


@C.twin
@kernel(
    "Decompress({y}, {d})",
    y=Reads(Packed, lambda a: a.y.bits == a.d),
    d=Constant(),
    result=Returns(POLY),
)
def decompress(y: Poly, d: int) -> Poly:
    return spec.decompress(y, d)


@C.twin
@kernel("{f} < q", check=True, f=Reads(PACKED_NTT))
def is_reduced(f: Poly) -> bool:
    return bool((f < Q).all())


@C.twin
@kernel(
    "{differs} |= {one} ≠ {other}",
    differs=Updates(MASK),
    one=Reads(Packed),
    other=Reads(Packed, lambda a: a.one == a.other),
)
def compare(differs: bytes, one: Poly, other: Poly) -> bytes:
    """This is not a check, since a check's verdict shows in timing."""
    return differs if (one == other).all() else b"\xff"


@C.twin
@kernel(
    "{one} if {mask} else {other}",
    mask=Reads(MASK),
    one=Reads(SEED),
    other=Reads(SEED),
    result=Returns(SEED),
)
def select(mask: bytes, one: bytes, other: bytes) -> bytes:
    return one if any(mask) else other
