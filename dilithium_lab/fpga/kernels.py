"""The hardware's steps. Each takes one polynomial through all the modules of its segment.

What HEAD gives to the NTT, and the NTT to TAIL, is never stored. Polynomials in RAM hold elements
of Z_q in [0, q). Seeds, the Keccak state and the hints are registers, and the steps that only hash
are those of the software.
"""

from typing import Any

import numpy as np

from allocator.program import (
    Bytes,
    Constant,
    Index,
    Reads,
    Returns,
    Scratch,
    Updates,
    Words,
    Writes,
    kernel,
)
from dilithium_lab.fpga.modules import decompose, run_sample_in_ball
from dilithium_lab.fpga.modules.ntt import RAM_DELAYS
from dilithium_lab.fpga.modules.ram import SharedDelay
from dilithium_lab.fpga.storage import BALL, COEFFICIENT_BITS, POLYNOMIAL, delay_lines
from dilithium_lab.kernels.formats import SHAKE, Packed, packed_z
from dilithium_lab.kernels.hashing import Sponge, absorb
from dilithium_lab.spec import packing, rounding, sampling
from dilithium_lab.spec.hashing import shake256
from dilithium_lab.spec.ntt import inverse_ntt, ntt
from dilithium_lab.spec.parameters import Parameters, Q
from dilithium_lab.spec.ring import Poly

COUNTER = Words("uint16", 1)

DELAY_LINES: dict[str, Any] = {
    f"delay_{first}_{second}": Scratch(delay_lines(SharedDelay.depth(first, second)))
    for first, second in RAM_DELAYS
}
"""The operands of every kernel that transforms."""

_W1_NONZERO = 1 << COEFFICIENT_BITS
"""All that MakeHint′ needs of w1. It rides in a spare bit beside w0."""

# SampleInBall needs more than this with a chance below 2^-256.
_BALL_STREAM_BYTES = 3 * sampling.SHAKE256_RATE


@kernel("NTT({f})", f=Reads(Packed), result=Returns(POLYNOMIAL), **DELAY_LINES)
def load_secret(f: Poly) -> Poly:
    return ntt(f)


@kernel("NTT({t1}·2^d)", p=Constant(), t1=Reads(Packed), result=Returns(POLYNOMIAL), **DELAY_LINES)
def load_t1(p: Parameters, t1: Poly) -> Poly:
    """The public key's format holds −t1."""
    return ntt(-t1 << p.d)


@kernel(
    "‖{z}‖ < γ1 − β, and {z_hat} ← NTT({z})",
    check=True,
    p=Constant(),
    z=Reads(Packed),
    z_hat=Writes(POLYNOMIAL),
    **DELAY_LINES,
)
def load_z(p: Parameters, z: Poly) -> tuple[bool, Poly]:
    return rounding.norm(z) < p.gamma1 - p.beta, ntt(z)


@kernel(
    "{s1} ← ExpandS({sigma}, {r}); {s1_hat} ← its NTT",
    p=Constant(),
    sigma=Reads(Bytes),
    r=Index(),
    s1=Writes(Packed),
    s1_hat=Writes(POLYNOMIAL),
    **DELAY_LINES,
)
def sample_s1(p: Parameters, sigma: bytes, r: int) -> tuple[Poly, Poly]:
    s1 = sampling.secret_poly(p, sigma, r)
    return s1, ntt(s1)


@kernel(
    "{packed}, {s2} ← ExpandS({sigma}, {r})",
    p=Constant(),
    sigma=Reads(Bytes),
    r=Index(),
    packed=Writes(Packed),
    s2=Writes(POLYNOMIAL),
)
def sample_s2(p: Parameters, sigma: bytes, r: int) -> tuple[Poly, Poly]:
    s2 = sampling.secret_poly(p, sigma, r)
    return s2, s2 % Q


@kernel(
    "NTT(ExpandMask({seed}, {nonce}))",
    p=Constant(),
    seed=Reads(Bytes),
    nonce=Index(),
    result=Returns(POLYNOMIAL),
    **DELAY_LINES,
)
def sample_mask(p: Parameters, seed: bytes, nonce: int) -> Poly:
    return ntt(sampling.mask_poly(p, seed, nonce))


@kernel(
    "{out} ← Â[{i}, 0]∘{x_hat}",
    out=Writes(POLYNOMIAL),
    rho=Reads(Bytes),
    i=Index(),
    x_hat=Reads(POLYNOMIAL),
)
def multiply(rho: bytes, i: int, x_hat: Poly) -> Poly:
    return sampling.matrix_entry(rho, i, 0) * x_hat % Q


@kernel(
    "{out} ← {total} + Â[{i}, {j}]∘{x_hat}",
    out=Writes(POLYNOMIAL),
    total=Reads(POLYNOMIAL),
    rho=Reads(Bytes),
    i=Index(),
    j=Index(),
    x_hat=Reads(POLYNOMIAL),
)
def multiply_add(total: Poly, rho: bytes, i: int, j: int, x_hat: Poly) -> Poly:
    return (total + sampling.matrix_entry(rho, i, j) * x_hat) % Q


@kernel(
    "({t1}, {t0}) ← Power2Round(NTT⁻¹({w_hat}) + {s2}); absorb t1",
    p=Constant(),
    w_hat=Reads(POLYNOMIAL),
    s2=Reads(POLYNOMIAL),
    t1=Writes(Packed),
    t0=Writes(Packed),
    state=Updates(SHAKE),
    **DELAY_LINES,
)
def round_t(p: Parameters, w_hat: Poly, s2: Poly, state: Sponge) -> tuple[Poly, Poly, Sponge]:
    t1, t0 = rounding.power2round(inverse_ntt(w_hat) + s2, p.d)
    # The public key's format holds −t1.
    return -t1, t0, absorb.compute(state, packing.simple_bit_pack(t1, p.t1_bits))


@kernel(
    "(w1, {w}) ← Decompose(NTT⁻¹({w})); absorb w1",
    p=Constant(),
    w=Updates(POLYNOMIAL),
    state=Updates(SHAKE),
    **DELAY_LINES,
)
def commit(p: Parameters, w: Poly, state: Sponge) -> tuple[Poly, Sponge]:
    w1, w0 = decompose(inverse_ntt(w), p.gamma2)
    return w0 | _W1_NONZERO * (w1 != 0), absorb.compute(state, packing.w1_encode(p, w1))


@kernel("SampleInBall({c_tilde})", p=Constant(), c_tilde=Reads(Bytes), result=Returns(BALL))
def sample_in_ball(p: Parameters, c_tilde: bytes) -> list[int]:
    return run_sample_in_ball(shake256(c_tilde, _BALL_STREAM_BYTES), p.tau).c


@kernel("NTT({c})", c=Reads(BALL), result=Returns(POLYNOMIAL), **DELAY_LINES)
def transform_c(c: Poly) -> Poly:
    return ntt(c)


@kernel(
    "‖{y} ← NTT⁻¹({y} + {c_hat}∘{s1_hat})‖ < γ1 − β",
    check=True,
    p=Constant(),
    y=Updates(POLYNOMIAL),
    c_hat=Reads(POLYNOMIAL),
    s1_hat=Reads(POLYNOMIAL),
    **DELAY_LINES,
)
def respond(p: Parameters, y: Poly, c_hat: Poly, s1_hat: Poly) -> tuple[bool, Poly]:
    z = inverse_ntt(y + c_hat * s1_hat)
    return rounding.norm(z) < p.gamma1 - p.beta, z


@kernel(
    "‖{w} ← {w} − NTT⁻¹({c_hat}∘{s2_hat})‖ < γ2 − β",
    check=True,
    p=Constant(),
    w=Updates(POLYNOMIAL),
    c_hat=Reads(POLYNOMIAL),
    s2_hat=Reads(POLYNOMIAL),
    **DELAY_LINES,
)
def subtract_cs2(p: Parameters, w: Poly, c_hat: Poly, s2_hat: Poly) -> tuple[bool, Poly]:
    r0 = ((w & ~_W1_NONZERO) - inverse_ntt(c_hat * s2_hat)) % Q
    return rounding.norm(r0) < p.gamma2 - p.beta, r0 | w & _W1_NONZERO


@kernel(
    "‖ct0 ← NTT⁻¹({c_hat}∘{t0_hat})‖ < γ2, and {hints}[{i}] ← MakeHint′({w} + ct0)",
    check=True,
    p=Constant(),
    hints=Updates(Bytes),
    count=Updates(COUNTER),
    i=Index(),
    w=Reads(POLYNOMIAL),
    c_hat=Reads(POLYNOMIAL),
    t0_hat=Reads(POLYNOMIAL),
    **DELAY_LINES,
)
def add_hints(
    p: Parameters, hints: bytes, count: Poly, i: int, w: Poly, c_hat: Poly, t0_hat: Poly
) -> tuple[bool, bytes, list[int]]:
    ct0 = inverse_ntt(c_hat * t0_hat)
    h = make_hint((w & ~_W1_NONZERO) + ct0, w & _W1_NONZERO, p.gamma2)
    before = int(count[0])
    after = before + int(h.sum())
    encoded = bytearray(hints)
    # Past ω only the counter goes on: the attempt is lost.
    if after <= p.omega:
        encoded[before:after] = np.flatnonzero(h).tolist()
        encoded[p.omega + i] = after
    return rounding.norm(ct0) < p.gamma2, bytes(encoded), [after]


def make_hint(low: Poly, w1: Poly, gamma2: int) -> Poly:
    """MakeHint′ of r0 + c·t0: comparisons, where the standard decomposes twice."""
    low = rounding.centered(low)
    hint: Poly = (low > gamma2) | (low < -gamma2) | ((low == -gamma2) & (w1 != 0))
    return hint


@kernel("{count} ≤ ω", check=True, p=Constant(), count=Reads(COUNTER))
def few_hints(p: Parameters, count: Poly) -> bool:
    return int(count[0]) <= p.omega


@kernel("{z}", p=Constant(), z=Reads(POLYNOMIAL), result=Returns(lambda a: packed_z(a.p)))
def pack_z(p: Parameters, z: Poly) -> Poly:
    return rounding.centered(z)


@kernel("{hints} is well formed", check=True, p=Constant(), hints=Reads(Bytes))
def hints_well_formed(p: Parameters, hints: bytes) -> bool:
    return packing.hint_bit_unpack(p, hints) is not None


@kernel(
    "absorb UseHint({hints}[{i}], NTT⁻¹({w_hat} − {c_hat}∘{t1_hat}))",
    p=Constant(),
    hints=Reads(Bytes),
    i=Index(),
    w_hat=Reads(POLYNOMIAL),
    c_hat=Reads(POLYNOMIAL),
    t1_hat=Reads(POLYNOMIAL),
    state=Updates(SHAKE),
    **DELAY_LINES,
)
def recommit(
    p: Parameters, hints: bytes, i: int, w_hat: Poly, c_hat: Poly, t1_hat: Poly, state: Sponge
) -> Any:
    h = np.asarray(packing.hint_bit_unpack(p, hints))[i]
    w1 = rounding.use_hint(h, inverse_ntt(w_hat - c_hat * t1_hat), p.gamma2)
    return absorb.compute(state, packing.w1_encode(p, w1))
