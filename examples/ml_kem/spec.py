"""FIPS 203 with no thought of memory or timing. Plans and C are checked against this."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Poly = NDArray[np.int64]
N, Q = 256, 3329


@dataclass(frozen=True)
class Parameters:
    """A row of table 2."""

    name: str
    k: int
    eta1: int
    eta2: int
    du: int
    dv: int


SETS = (
    Parameters("ML-KEM-512", k=2, eta1=3, eta2=2, du=10, dv=4),
    Parameters("ML-KEM-768", k=3, eta1=2, eta2=2, du=10, dv=4),
    Parameters("ML-KEM-1024", k=4, eta1=2, eta2=2, du=11, dv=5),
)

_BIT_REV_7 = [int(f"{i:07b}"[::-1], 2) for i in range(128)]
ZETAS = np.array([pow(17, i, Q) for i in _BIT_REV_7])
GAMMAS = np.array([pow(17, 2 * i + 1, Q) for i in _BIT_REV_7])


def G(data: bytes) -> tuple[bytes, bytes]:
    digest = hashlib.sha3_512(data).digest()
    return digest[:32], digest[32:]


def H(data: bytes) -> bytes:
    return hashlib.sha3_256(data).digest()


def J(data: bytes) -> bytes:
    return hashlib.shake_256(data).digest(32)


def PRF(eta: int, s: bytes, b: int) -> bytes:
    return hashlib.shake_256(s + bytes([b])).digest(64 * eta)


def compress(f: Poly, d: int) -> Poly:
    return np.asarray(((f << d) + Q // 2) // Q % (1 << d))


def decompress(f: Poly, d: int) -> Poly:
    return (f * Q + (1 << d - 1)) >> d


def byte_encode(f: Poly, d: int) -> bytes:
    """Algorithm 5, for a polynomial or a vector."""
    return np.packbits(f[..., None] >> np.arange(d) & 1, bitorder="little").tobytes()


def byte_decode(data: bytes, d: int) -> Poly:
    """Algorithm 6. The arithmetic reduces modulo q later, so that a check can see the bits."""
    bits = np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")
    return bits.reshape(-1, d) @ (1 << np.arange(d, dtype=np.int64))


def sample_ntt(rho: bytes, j: int, i: int) -> Poly:
    """Algorithm 7, with the 280 turns that appendix B allows."""
    candidates = byte_decode(hashlib.shake_128(rho + bytes([j, i])).digest(3 * 280), 12)
    return candidates[candidates < Q][:N]


def sample_poly_cbd(data: bytes) -> Poly:
    """Algorithm 8, on 64·η bytes."""
    x, y = byte_decode(data, 1).reshape(N, 2, -1).sum(axis=2).T
    return np.asarray((x - y) % Q)


def ntt(f: Poly) -> Poly:
    """Algorithm 9."""
    for blocks in (1, 2, 4, 8, 16, 32, 64):
        low, high = f.reshape(blocks, 2, -1).swapaxes(0, 1)
        t = ZETAS[blocks : 2 * blocks, None] * high
        f = np.stack([low + t, low - t], axis=1).reshape(N) % Q
    return f


def inverse_ntt(f: Poly) -> Poly:
    """Algorithm 10."""
    for blocks in (64, 32, 16, 8, 4, 2, 1):
        low, high = f.reshape(blocks, 2, -1).swapaxes(0, 1)
        zetas = ZETAS[2 * blocks - 1 : blocks - 1 : -1, None]
        f = np.stack([low + high, zetas * (high - low)], axis=1).reshape(N) % Q
    return f * 3303 % Q


def multiply_ntts(f: Poly, g: Poly) -> Poly:
    """Algorithms 11 and 12."""
    a0, a1, b0, b1 = f[::2], f[1::2], g[::2], g[1::2]
    h: Poly = np.stack([a0 * b0 + a1 * b1 * GAMMAS, a0 * b1 + a1 * b0], axis=1)
    return h.reshape(N) % Q


def keygen(p: Parameters, d: bytes, z: bytes) -> tuple[bytes, bytes]:
    """Algorithms 13 and 16: ek and dk."""
    rho, sigma = G(d + bytes([p.k]))
    s_hat, e_hat = np.split(np.array([ntt(_noise(p.eta1, sigma, n)) for n in range(2 * p.k)]), 2)
    t_hat = (np.array([_dot(row, s_hat) for row in _matrix(p, rho)]) + e_hat) % Q
    ek = byte_encode(t_hat, 12) + rho
    return ek, byte_encode(s_hat, 12) + ek + H(ek) + z


def encaps(p: Parameters, ek: bytes, m: bytes) -> tuple[bytes, bytes]:
    """Algorithm 17: K and c."""
    K, r = G(m + H(ek))
    return K, _encrypt(p, ek, m, r)


def decaps(p: Parameters, dk: bytes, c: bytes) -> bytes:
    """Algorithm 18."""
    dk_pke, ek, h, z = dk[: 384 * p.k], dk[384 * p.k : -64], dk[-64:-32], dk[-32:]
    m = _decrypt(p, dk_pke, c)
    K, r = G(m + h)
    return K if c == _encrypt(p, ek, m, r) else J(z + c)


def passes_modulus_check(ek: bytes) -> bool:
    """Section 7.2."""
    return bool((byte_decode(ek[:-32], 12) < Q).all())


def passes_hash_check(p: Parameters, dk: bytes) -> bool:
    """Section 7.3."""
    return H(dk[384 * p.k : -64]) == dk[-64:-32]


def _encrypt(p: Parameters, ek: bytes, m: bytes, r: bytes) -> bytes:
    """Algorithm 14."""
    t_hat, rho = byte_decode(ek[:-32], 12).reshape(p.k, N), ek[-32:]
    y_hat = np.array([ntt(_noise(p.eta1, r, n)) for n in range(p.k)])
    e1 = np.array([_noise(p.eta2, r, p.k + n) for n in range(p.k)])
    e2 = _noise(p.eta2, r, 2 * p.k)
    u = np.array([inverse_ntt(_dot(row, y_hat)) for row in _matrix(p, rho).swapaxes(0, 1)]) + e1
    v = inverse_ntt(_dot(t_hat, y_hat)) + e2 + decompress(byte_decode(m, 1), 1)
    return byte_encode(compress(u, p.du), p.du) + byte_encode(compress(v, p.dv), p.dv)


def _decrypt(p: Parameters, dk_pke: bytes, c: bytes) -> bytes:
    """Algorithm 15."""
    u = decompress(byte_decode(c[: -32 * p.dv], p.du), p.du).reshape(p.k, N)
    v = decompress(byte_decode(c[-32 * p.dv :], p.dv), p.dv)
    s_hat = byte_decode(dk_pke, 12).reshape(p.k, N)
    w = v - inverse_ntt(_dot(s_hat, np.array([ntt(f) for f in u])))
    return byte_encode(compress(w, 1), 1)


def _noise(eta: int, seed: bytes, n: int) -> Poly:
    return sample_poly_cbd(PRF(eta, seed, n))


def _matrix(p: Parameters, rho: bytes) -> Poly:
    return np.array([[sample_ntt(rho, j, i) for j in range(p.k)] for i in range(p.k)])


def _dot(f: Poly, g: Poly) -> Poly:
    return np.asarray(sum(map(multiply_ntts, f, g)) % Q)
