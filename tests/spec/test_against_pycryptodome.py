"""These need no reference data."""

import pytest
from Crypto.Hash import SHA3_384, SHA256, SHA512, SHAKE128, SHAKE256
from hypothesis import given, settings
from hypothesis import strategies as st
from spec import oracles

from dilithium_lab.spec.scheme import scheme

SEEDS = st.binary(min_size=32, max_size=32)


@pytest.mark.parametrize("name", oracles.ML_DSA)
@settings(max_examples=15)
@given(SEEDS, st.binary(max_size=400), st.binary(max_size=255), st.none() | SEEDS, st.integers(0))
def test_keys_signatures_and_verdicts_agree(name, seed, message, context, rnd, bit):
    ours, theirs = scheme(name), oracles.key(name, seed=seed)
    pk, sk = ours.keygen(seed)
    assert (pk, sk) == (theirs.pk, theirs.sk)
    signature = ours.sign(sk, message, context, deterministic=rnd is None, rnd=rnd)
    assert signature == oracles.sign(name, sk, message, context, rnd)
    assert ours.verify(pk, message, signature, context) is True
    damaged = bytearray(signature)
    damaged[-1 - bit // 8 % len(damaged)] ^= 1 << bit % 8
    assert not oracles.verify(name, pk, message, damaged, context)
    assert ours.verify(pk, message, damaged, context) is False


@pytest.mark.parametrize(
    ("prehash", "digest"),
    [
        ("SHA2-256", SHA256.new),
        ("sha2_512/224", lambda data: SHA512.new(data, truncate="224")),
        ("SHA3-384", SHA3_384.new),
        ("SHAKE-128", SHAKE128.new),
        ("SHAKE-256", SHAKE256.new),
    ],
)
def test_prehashed_signatures_agree(prehash, digest):
    ours = scheme("ML-DSA-44")
    pk, sk = ours.keygen(bytes(32))
    signature = ours.sign(sk, b"abc", b"context", deterministic=True, prehash=prehash)
    assert signature == oracles.sign("ML-DSA-44", sk, digest(b"abc"), b"context")
    assert ours.verify(pk, b"abc", signature, b"context", prehash=prehash)
    assert not ours.verify(pk, b"abc", signature, b"context")
