"""Kernels that make polynomials from seeds."""

import hashlib
from dataclasses import replace

import numpy as np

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
from dilithium_lab.kernels.arithmetic import montgomery_product, window_of
from dilithium_lab.kernels.formats import (
    POLY,
    RHO,
    SHAKE,
    Integers,
    Sparse,
    Spectrum,
    SpectrumWindow,
    packed_s,
    packed_z,
)
from dilithium_lab.kernels.hashing import Sponge
from dilithium_lab.kernels.libraries import SAMPLING
from dilithium_lab.spec import sampling
from dilithium_lab.spec.packing import simple_bit_unpack
from dilithium_lab.spec.parameters import N, Parameters, Q
from dilithium_lab.spec.ring import Poly
from dilithium_lab.spec.sampling import SHAKE128_RATE


@SAMPLING.twin
@kernel(
    "{entry} ← ExpandA({rho}, {i}, {j})",
    public=True,
    entry=Writes(Spectrum),
    rho=Reads(RHO),
    i=Index(),
    j=Index(),
    stream=Scratch(SHAKE),
)
def sample_entry(rho: bytes, i: int, j: int) -> Poly:
    return sampling.matrix_entry(rho, i, j)


@SAMPLING.twin
@kernel(
    "{total} += ExpandA({rho}, {i}, {j}) ∘ {v}",
    total=Updates(Spectrum),
    rho=Reads(RHO),
    i=Index(),
    j=Index(),
    v=Reads(Spectrum),
    stream=Scratch(SHAKE),
)
def multiply_add_entry(total: Poly, rho: bytes, i: int, j: int, v: Poly) -> Poly:
    """Each coefficient of A is used as it is sampled, and never stored."""
    return total + montgomery_product(sampling.matrix_entry(rho, i, j), v)


@SAMPLING.twin
@kernel(
    "start ExpandA({rho}, {i}, {j})",
    public=True,
    rho=Reads(RHO),
    i=Index(),
    j=Index(),
    result=Returns(SHAKE),
)
def start_entry(rho: bytes, i: int, j: int) -> Sponge:
    return Sponge(rho + bytes([j, i]), rate=SHAKE128_RATE, finished=True)


@SAMPLING.twin
@kernel(
    "window {index} of {total} += next of {stream} ∘ {v}",
    total=Updates(Spectrum),
    stream=Updates(SHAKE),
    v=Reads(SpectrumWindow),
    index=Index(),
)
def multiply_add_window(total: Poly, stream: Sponge, v: Poly, index: int) -> tuple[Poly, Sponge]:
    """An entry of A arrives in the order of the NTT's windows, so one stream serves them all."""
    accepted, position = np.empty(0, np.int64), stream.position
    while missing := len(v) - len(accepted):
        data = hashlib.shake_128(stream.absorbed).digest(position + 3 * missing)[position:]
        candidates = simple_bit_unpack(data, 24) & (2**23 - 1)
        accepted = np.concatenate([accepted, candidates[candidates < Q]])
        position += len(data)
    total[window_of(index, len(v))] += montgomery_product(accepted, v)
    return total, replace(stream, position=position)


@SAMPLING.twin
@kernel(
    "ExpandS({sigma}, {number})",
    sigma=Reads(Bytes),
    number=Index(),
    p=Constant("eta"),
    stream=Scratch(SHAKE),
    result=Returns(lambda a: packed_s(a.p)),
)
def sample_secret(sigma: bytes, number: int, p: Parameters) -> Poly:
    return sampling.secret_poly(p, sigma, number)


@SAMPLING.twin
@kernel(
    "ExpandMask({seed}, {nonce})",
    seed=Reads(Bytes),
    nonce=Index(),
    p=Constant("z_bits"),
    stream=Scratch(SHAKE),
    result=Returns(POLY),
)
def sample_mask(seed: bytes, nonce: int, p: Parameters) -> Poly:
    return sampling.mask_poly(p, seed, nonce)


@SAMPLING.twin
@kernel(
    "ExpandMask({seed}, {nonce})",
    seed=Reads(Bytes),
    nonce=Index(),
    p=Constant("z_bits"),
    stream=Scratch(SHAKE),
    result=Returns(lambda a: packed_z(a.p)),
)
def sample_packed_mask(seed: bytes, nonce: int, p: Parameters) -> Poly:
    """From round 3 on, packed y is the stream's own output."""
    return sampling.mask_poly(p, seed, nonce)


@SAMPLING.twin
@kernel(
    "ExpandMask({seed}, {nonce}) + {product}",
    product=Reads(Integers, lambda a: a.product.count == N),
    seed=Reads(Bytes),
    nonce=Index(),
    p=Constant("z_bits"),
    stream=Scratch(SHAKE),
    result=InPlace("product", POLY),
)
def add_mask(product: Poly, seed: bytes, nonce: int, p: Parameters) -> Poly:
    """A 16-bit product is first widened, from its last coefficient down."""
    return product + sampling.mask_poly(p, seed, nonce)


@SAMPLING.twin
@kernel(
    "SampleInBall({c_tilde})",
    c_tilde=Reads(Bytes),
    p=Constant("tau"),
    stream=Scratch(SHAKE),
    result=Returns(lambda a: Sparse(a.p.tau)),
)
def sample_in_ball(c_tilde: bytes, p: Parameters) -> Poly:
    return sampling.sample_in_ball(p, c_tilde)


@SAMPLING.twin
@kernel("{c_tilde} is well formed", check=True, c_tilde=Reads(Bytes), p=Constant())
def challenge_is_well_formed(c_tilde: bytes, p: Parameters) -> bool:
    """Round 2 alone, whose signatures carry c itself."""
    return sampling.challenge_is_well_formed(p, c_tilde)
