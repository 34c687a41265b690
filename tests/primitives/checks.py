"""Each primitive against hashlib, the spec or plain integers, given a way to call its probe."""

import hashlib
import struct

import numpy as np

from dilithium_lab.spec.ntt import inverse_ntt, ntt
from dilithium_lab.spec.parameters import Q


def pack(values, bits):
    number = sum(int(value) % 2**bits << bits * i for i, value in enumerate(values))
    return number.to_bytes(len(values) * bits // 8, "little")


def unpack(data, bits=32):
    if bits == 32:
        return np.frombuffer(data, "<i4").astype(np.int64)
    number = int.from_bytes(data, "little")
    return np.array([(number >> i) % 2**bits for i in range(0, 8 * len(data), bits)])


def polynomials(low, high):
    """Random ones, and the extremes in the patterns that make each layer's sums largest."""
    random, n = np.random.default_rng(high), np.arange(256)
    yield random.integers(low, high + 1, 256)
    yield random.choice([low, high], 256)
    yield np.full(256, low)
    yield np.full(256, high)
    for layer in range(8):
        yield np.where(n >> layer & 1, low, high)


def shake(probe, rate, length, piece):
    message, wanted = np.random.default_rng(length).bytes(length), 2 * rate + 5
    data = struct.pack("<HH", length, wanted) + message
    result = probe("shake", b"\xa5" * (205 + wanted), data, rate, piece, skew=length % 4)
    oracle = hashlib.shake_128 if rate == 168 else hashlib.shake_256
    assert result[205:] == oracle(message).digest(wanted)


def montgomery(probe, secret):
    edges = [0, 1, -1, Q, -Q, 2**29, -(2**29), 2**29 - 1, 0xFFFF, 0x8000, -0x10000, -0x10001]
    random = np.random.default_rng(1).integers(-(2**29), 2**29, (2, 1000))
    a = np.concatenate([np.repeat(edges, len(edges)), random[0]])
    b = np.concatenate([np.tile(edges, len(edges)), random[1]])
    result = unpack(
        probe("mont_mul" if secret else "mont_mul_public", pack(a, 32), pack(b, 32), len(a))
    )
    assert not (((result << 32) - a * b) % Q).any()
    assert (abs(result) <= abs(a * b) / 2**32 + Q / 2).all()


def forward(probe, f):
    result = unpack(probe("ntt", pack(f, 32)))
    assert (result % Q == ntt(f)).all()
    assert abs(result).max() < 16 * Q


def inverse(probe, f, bits):
    result = unpack(probe(f"inverse_{bits}", pack(f, bits)), bits)
    assert (result == inverse_ntt(f) * 2**32 % Q).all()


def windows(probe, fields, count, bits, offset, skew=1):
    data = pack(fields, bits)
    parts = [
        probe(f"window_{count}_{bits}", bytes(4 * count), data, index, offset, skew=skew)
        for index in range(256 // count)
    ]
    result = unpack(b"".join(parts))
    assert (result % Q == ntt(offset - fields)).all()
    assert abs(result).max() < 16 * Q


def constant_time(core, names):
    """Zeros, ones and random bytes must all give one trace. Only SHAKE's lengths are public."""
    from dilithium_lab.engine.emulator.leaks import first_difference

    secrets = [bytes(2048), b"\xff" * 2048, np.random.default_rng(3).bytes(2048)]
    for name in names:
        a, b = (136, 70) if name == "shake" else (1 if name.startswith("window") else 33, 2)
        runs = []
        for secret in secrets:
            core(name, secret[:1024], struct.pack("<HH", 75, 75) + secret[1024:], a, b, trace=True)
            runs.append(core.run)
        for run in runs[1:]:
            leak = first_difference(core.machine, runs[0], run)
            assert leak is None, str(leak)
