import hashlib
import json

import numpy as np
import pytest
from support import shared

from dilithium_lab.spec import rounding
from dilithium_lab.spec.parameters import Q
from dilithium_lab.spec.scheme import scheme

CCTV = shared("conformance/cctv")
DIGESTS = json.loads((CCTV / "accumulated.json").read_text())


@pytest.mark.parametrize("name", DIGESTS["keygen_and_sign"])
def test_100_keys_and_signatures(name):
    seeds, digest = hashlib.shake_128().digest(3200), hashlib.shake_128()
    for at in range(0, len(seeds), 32):
        pk, sk = scheme(name).keygen(seeds[at : at + 32])
        digest.update(pk + scheme(name).sign(sk, b"", deterministic=True))
    assert digest.hexdigest(32) == DIGESTS["keygen_and_sign"][name]["100"]


def test_the_benchmark_messages_take_818_attempts():
    names = []
    signer = scheme("ML-DSA-44", observer=lambda name, _: names.append(name))
    sk = signer.keygen(bytes(32))[1]
    for message in json.loads((CCTV / "benchmark/ML-DSA-44.json").read_text()):
        signer.sign(sk, message.encode(), deterministic=True)
    assert names.count("attempt") == 818


@pytest.mark.slow
@pytest.mark.long
def test_rounding_of_the_whole_field():
    digest = hashlib.shake_128()
    for start in range(0, Q, 1 << 13):
        r = np.arange(start, min(start + (1 << 13), Q))
        r1, r0 = rounding.power2round(r, 13)
        columns = [rounding.centered(r), abs(rounding.centered(r)), r1, r0 % Q]
        for gamma2 in ((Q - 1) // 88, (Q - 1) // 32):
            high, low = rounding.high_bits(r, gamma2), rounding.low_bits(r, gamma2)
            columns += [high, rounding.use_hint(1, r, gamma2), low, abs(low)]
        numbers = np.stack(columns, axis=1).ravel().tolist()
        digest.update(b"%d\n" * len(numbers) % tuple(numbers))
    assert digest.hexdigest(32) == DIGESTS["field_operations"]
