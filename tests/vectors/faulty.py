"""A signer and a verifier of ML-DSA in the manner of C code, each with one fault on request.

With no fault they are right, which makes them a second opinion on the spec as well.
"""

from functools import cache

import numpy as np

from dilithium_lab.spec import packing, sampling
from dilithium_lab.spec.hashing import Shake, shake256
from dilithium_lab.spec.ntt import inverse_ntt, matrix_vector_ntt, ntt
from dilithium_lab.spec.parameters import N, Q
from dilithium_lab.spec.rounding import centered, decompose

SIGNER_FAULTS = (
    "z may equal its bound",
    "z may equal minus its bound",
    "z must stay one further below its bound",
    "r0 may equal its bound",
    "r0 must stay one further below its bound",
    "ct0 may equal its bound",
    "no check of ct0",
    "omega hints are too many",
    "omega + 1 hints are allowed",
    "no hint at -gamma2",
    "always a hint at -gamma2",
    "a hint at +gamma2",
    "an 8-bit mask counter",
    "a cap of 64 attempts",
    "a 7-bit context length",
    "q is a valid entry of A",
    "no check of r0",
)
VERIFIER_FAULTS = (
    "no check of z",
    "z may equal its bound",
    "z may equal minus its bound",
    "z must stay one further below its bound",
    "the last polynomial of z is not checked",
    "hint positions may repeat",
    "hint positions may fall",
    "hint totals may fall",
    "hint totals may pass omega",
    "omega hints are too many",
    "no check of hint padding",
    "the last byte of padding is not checked",
    "UseHint adds at a low part of 0",
    "UseHint does not wrap",
    "Decompose wraps one too late",
    "the last byte of c_tilde is not compared",
    "trailing bytes are ignored",
    "a 7-bit context length",
    "q is a valid entry of A",
)


def sign(p, sk, message, context, rnd, fault=None):
    rho, key, tr, s1, s2, t0 = packing.sk_decode(p, sk)
    a_hat, secrets = _matrix(p, rho, fault == "q is a valid entry of A"), ntt([*s1, *s2, *t0])
    mu = _mu(tr, message, context, fault)
    seed = shake256(key + (rnd or bytes(32)) + mu, 64)
    for attempt in range(64 if fault == "a cap of 64 attempts" else 200):
        wrap = 256 if fault == "an 8-bit mask counter" else 65536
        y = np.array([sampling.mask_poly(p, seed, (attempt * p.l + i) % wrap) for i in range(p.l)])
        w1, w0 = decompose(inverse_ntt(matrix_vector_ntt(a_hat, ntt(y))), p.gamma2)
        c_tilde = shake256(mu + packing.w1_encode(p, w1 % 2**p.w1_bits), p.c_tilde_bytes)
        products = centered(inverse_ntt(ntt(sampling.sample_in_ball(p, c_tilde)) * secrets))
        z, r0, ct0 = y + products[: p.l], w0 - products[p.l : -p.k], products[-p.k :]
        bounded = (
            ("z", z, p.gamma1 - p.beta),
            ("r0", r0, p.gamma2 - p.beta),
            ("ct0", ct0, p.gamma2),
        )
        if not all(_within(*check, fault) for check in bounded):
            continue
        low = r0 + ct0
        tie = {"no hint at -gamma2": False, "always a hint at -gamma2": True}.get(fault, w1 != 0)
        above = low > p.gamma2 - (fault == "a hint at +gamma2")
        h = above | (low < -p.gamma2) | ((low == -p.gamma2) & tie)
        spare = {"omega hints are too many": -1, "omega + 1 hints are allowed": 1}.get(fault, 0)
        if h.sum() <= p.omega + spare:
            positions = bytes(np.nonzero(h)[1].tolist()[: p.omega]).ljust(p.omega, b"\0")
            totals = bytes(h.sum(axis=1).cumsum().tolist())
            return c_tilde + packing.bit_pack(z, p.gamma1, p.z_bits) + positions + totals
    return None


def verify(p, pk, message, signature, context, fault=None):
    if fault == "trailing bytes are ignored":
        signature = signature[: p.sig_bytes]
    if len(signature) != p.sig_bytes:
        return False
    rho, t1 = packing.pk_decode(p, pk)
    c_tilde, z, hints = packing.split(packing.sig_layout(p), signature).values()
    z, h = packing.bit_unpack(z, p.gamma1, p.z_bits), _hints(p, hints, fault)
    checked = z[:-1] if fault == "the last polynomial of z is not checked" else z
    if h is None or not _within("z", checked, p.gamma1 - p.beta, fault):
        return False
    az = matrix_vector_ntt(_matrix(p, rho, fault == "q is a valid entry of A"), ntt(z))
    w = inverse_ntt(az - ntt(sampling.sample_in_ball(p, c_tilde)) * ntt(t1 << p.d))
    m = (Q - 1) // (2 * p.gamma2)
    r1, r0 = decompose(w, p.gamma2)
    if fault == "Decompose wraps one too late":
        r1 = np.where(w == Q - p.gamma2, m - 1, r1)
    w1 = r1 + h * np.where(r0 > -(fault == "UseHint adds at a low part of 0"), 1, -1)
    w1 = w1 if fault == "UseHint does not wrap" else w1 % m
    mu = _mu(shake256(pk, 64), message, context, fault)
    length = p.c_tilde_bytes - (fault == "the last byte of c_tilde is not compared")
    return shake256(mu + packing.w1_encode(p, w1 % 2**p.w1_bits), length) == c_tilde[:length]


def _within(name, values, bound, fault):
    if fault == f"no check of {name}":
        return True
    bound += fault == f"{name} may equal its bound"
    bound -= fault == f"{name} must stay one further below its bound"
    least = -bound - (fault == f"{name} may equal minus its bound")
    return least < values.min() and values.max() < bound


def _mu(tr, message, context, fault):
    context = context or b""
    length = len(context) & (127 if fault == "a 7-bit context length" else 255)
    return shake256(tr + bytes([0, length]) + context + message, 64)


@cache
def _matrix(p, rho, takes_q):
    if not takes_q:
        return sampling.expand_a(p, rho)
    entries = []
    for i, j in np.ndindex(p.k, p.l):
        candidates = (
            packing.simple_bit_unpack(Shake(128, rho + bytes([j, i])).read(900), 24) % 2**23
        )
        entries.append(candidates[candidates <= Q][:N])
    return np.reshape(entries, (p.k, p.l, N))


def _hints(p, data, fault):
    h, index = np.zeros((p.k, N), np.int64), 0
    most = {"hint totals may pass omega": len(data), "omega hints are too many": p.omega - 1}
    for row, total in enumerate(data[p.omega :]):
        if total > most.get(fault, p.omega) or (total < index and fault != "hint totals may fall"):
            return None
        for at in range(index, total):
            step = data[at] - data[at - 1] if at > index else 1
            if step <= 0 and fault != f"hint positions may {'fall' if step else 'repeat'}":
                return None
            h[row, data[at]] = 1
        index = total
    end = p.omega - (fault == "the last byte of padding is not checked")
    return None if any(data[index:end]) and fault != "no check of hint padding" else h
