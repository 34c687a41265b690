"""Polynomials from seeds (FIPS 204 section 7.3).

A sampler may read further into its stream than the standard's does, to the end of a SHAKE block.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from allocator.errors import InputError
from dilithium_lab.spec.hashing import Shake, Stream, shake256
from dilithium_lab.spec.packing import (
    bit_unpack,
    challenge_decode,
    challenge_encode,
    simple_bit_unpack,
)
from dilithium_lab.spec.parameters import KEY_BYTES, RHO_BYTES, N, Parameters, Q
from dilithium_lab.spec.ring import Poly, reduce

SHAKE128_RATE = 168
SHAKE256_RATE = 136


def expand_seed(p: Parameters, xi: bytes) -> tuple[bytes, bytes, bytes]:
    """Line 1 of Algorithm 6: (rho, sigma, K). Sigma, the seed of s1 and s2, is its rho'."""
    if p.version.binds_dimensions:
        xi = bytes(xi) + bytes([p.k, p.l])
    if p.version.expands_seed:
        xi = shake256(xi, RHO_BYTES + p.sigma_bytes + KEY_BYTES)
    return xi[:RHO_BYTES], xi[RHO_BYTES:-KEY_BYTES], xi[-KEY_BYTES:]


def mask_seed(p: Parameters, key: bytes, rnd: bytes | None, mu: bytes) -> bytes:
    """Line 7 of Algorithm 7: rho''. `key` is K, and `rnd` is None for deterministic signing."""
    if p.version.hedged:
        return shake256(key + (rnd or bytes(p.rnd_bytes)) + mu, p.mask_seed_bytes)
    return rnd or shake256(key + mu, p.mask_seed_bytes)


def rej_ntt_poly(stream: Stream) -> Poly:
    """Algorithm 30, from its stream."""
    return _uniform([stream]).reshape(N)


def matrix_entry(rho: bytes, i: int, j: int) -> Poly:
    """Row i and column j of A, in the NTT domain."""
    return rej_ntt_poly(_matrix_stream(rho, i, j))


def expand_a(p: Parameters, rho: bytes) -> Poly:
    """Algorithm 32."""
    streams = [_matrix_stream(rho, i, j) for i in range(p.k) for j in range(p.l)]
    return _uniform(streams).reshape(p.k, p.l, N)


def rej_bounded_poly(p: Parameters, stream: Stream) -> Poly:
    """Algorithm 31, from its stream."""
    return _bounded(p, [stream]).reshape(N)


def secret_poly(p: Parameters, sigma: bytes, r: int) -> Poly:
    """Polynomial r of s1 followed by s2."""
    return _bounded(p, _numbered(p.version.secret_shake, sigma, [r])).reshape(N)


def expand_s(p: Parameters, sigma: bytes) -> tuple[Poly, Poly]:
    """Algorithm 33: (s1, s2)."""
    s = _bounded(p, _numbered(p.version.secret_shake, sigma, range(p.l + p.k)))
    return s[: p.l], s[p.l :]


def mask_from_stream(p: Parameters, stream: Stream) -> Poly:
    """One polynomial of y, from its stream."""
    return _masks(p, [stream]).reshape(N)


def mask_poly(p: Parameters, mask_seed: bytes, nonce: int) -> Poly:
    """One polynomial of y: number i of attempt a has the nonce a * l + i."""
    return _masks(p, _numbered(256, mask_seed, [nonce])).reshape(N)


def expand_mask(p: Parameters, mask_seed: bytes, kappa: int) -> Poly:
    """Algorithm 34: y, whose first polynomial has the nonce kappa."""
    return _masks(p, _numbered(256, mask_seed, range(kappa, kappa + p.l)))


def challenge_from_stream(p: Parameters, stream: Stream) -> Poly:
    """Algorithm 29, from its stream."""
    octets = _each_byte(stream)
    signs = int.from_bytes([next(octets) for _ in range(8)], "little")
    c = [0] * N
    for i in range(N - p.tau, N):
        j = next(octets)
        while j > i:
            j = next(octets)
        c[i] = c[j]
        c[j] = -1 if signs & 1 else 1
        signs >>= 1
    return np.array(c, np.int64)


def sample_in_ball(p: Parameters, c_tilde: bytes) -> Poly:
    """Algorithm 29. In round 2, `c_tilde` is c itself, encoded."""
    if p.version.explicit_challenge:
        return challenge_decode(c_tilde)
    return challenge_from_stream(p, Shake(256, c_tilde))


def commitment_hash(p: Parameters, stream: Stream) -> bytes:
    """The signature's challenge field, from SHAKE256 of mu and the packed w1."""
    if p.version.explicit_challenge:
        return challenge_encode(challenge_from_stream(p, stream))
    return stream.read(p.c_tilde_bytes)


def challenge_is_well_formed(p: Parameters, c_tilde: bytes) -> bool:
    """Whether `c_tilde` is the one encoding of a challenge with tau non-zero coefficients."""
    if len(c_tilde) != p.c_tilde_bytes:
        return False
    if not p.version.explicit_challenge:
        return True
    signs, bitmap = divmod(int.from_bytes(c_tilde, "little"), 1 << N)
    return bitmap.bit_count() == p.tau and signs >> p.tau == 0


def _matrix_stream(rho: bytes, i: int, j: int) -> Stream:
    return Shake(128, bytes(rho) + bytes([j, i]))


def _numbered(strength: int, seed: bytes, nonces: Iterable[int]) -> list[Stream]:
    return [Shake(strength, bytes(seed) + int(nonce).to_bytes(2, "little")) for nonce in nonces]


def _uniform(streams: Sequence[Stream]) -> Poly:
    def coeff_from_three_bytes(data: bytes) -> Poly:  # Algorithm 14
        words: Poly = np.ndarray(len(data) // 3, "<u4", data + b"\0", strides=(3,))
        return words.astype(np.int64) & (2**23 - 1)

    return _accepted(streams, 5 * SHAKE128_RATE, coeff_from_three_bytes, Q)


def _bounded(p: Parameters, streams: Sequence[Stream]) -> Poly:
    def half_bytes(data: bytes) -> Poly:  # Algorithm 15
        octets = np.frombuffer(data, np.uint8)
        # Round 2 takes three bits from each end of the byte when eta is 3.
        halves = (octets & 7, octets >> 5) if p.eta == 3 else (octets & 15, octets >> 4)
        return np.stack(halves, axis=-1).astype(np.int64).reshape(-1)

    values = 2 * p.eta + 1
    limit = 3 * values if p.eta == 2 else values
    return p.eta - reduce(_accepted(streams, 2 * SHAKE256_RATE, half_bytes, limit), values)


def _masks(p: Parameters, streams: Sequence[Stream]) -> Poly:
    if not p.version.mask_by_rejection:
        data = b"".join(stream.read(32 * p.z_bits) for stream in streams)
        return bit_unpack(data, p.z_offset, p.z_bits)
    return p.z_offset - _accepted(
        streams, 5 * SHAKE256_RATE, lambda data: simple_bit_unpack(data, p.z_bits), 2 * p.gamma1 - 1
    )


def _accepted(
    streams: Sequence[Stream], step: int, candidates: Callable[[bytes], Poly], limit: int
) -> Poly:
    """The first 256 candidates below `limit` from each stream, read `step` bytes at a time."""
    drawn = candidates(b"".join([_more(stream, step) for stream in streams]))
    drawn = drawn.reshape(len(streams), -1)
    result = np.empty((len(streams), N), np.int64)
    for i, below in enumerate(drawn < limit):
        kept = drawn[i][below]
        while len(kept) < N:
            extra = candidates(_more(streams[i], step))
            kept = np.concatenate([kept, extra[extra < limit]])
        result[i] = kept[:N]
    return result


def _each_byte(stream: Stream) -> Iterator[int]:
    while True:
        yield from _more(stream, SHAKE256_RATE)


def _more(stream: Stream, length: int) -> bytes:
    data = stream.read(length)
    if not data:
        raise InputError("the stream ended before the polynomial was complete; give a longer one")
    return data
