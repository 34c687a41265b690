import pickle
import subprocess
import sys

import pytest

from allocator.errors import InputError
from dilithium_lab.spec import SETS, TooManyAttempts, custom_parameters, packing
from dilithium_lab.spec.arguments import PREHASHES, WeakPrehashWarning, frame_message
from dilithium_lab.spec.parameters import MAX_ATTEMPTS
from dilithium_lab.spec.scheme import scheme

ML_DSA_44 = scheme("ml_dsa_44")
PK, SK = ML_DSA_44.keygen(bytes(32))
SIGNATURE = ML_DSA_44.sign(SK, b"abc", deterministic=True)
SMALL = {"k": 3, "l": 2, "eta": 2, "tau": 30, "gamma1": 2**16, "gamma2": 130944, "omega": 60}


@pytest.mark.parametrize("p", [*SETS.values(), custom_parameters(**SMALL)], ids=lambda p: p.name)
def test_a_round_trip(p):
    pk, sk = scheme(p).keygen()
    for message in (b"", bytes(100_000)):
        signature = scheme(p).sign(sk, message)
        assert (len(pk), len(sk), len(signature)) == (p.pk_bytes, p.sk_bytes, p.sig_bytes)
        assert scheme(p).verify(pk, message, signature)
    assert not scheme(p).verify(pk, b"another", signature)
    for malformed in (b"", signature[:-1], signature + b"\0", b"\xff" * p.sig_bytes):
        assert scheme(p).verify(pk, message, malformed) is False
    assert scheme(p).verify(pk, message, bytes(p.sig_bytes)) is False


def test_randomness_is_fresh_by_default():
    assert ML_DSA_44.keygen() != ML_DSA_44.keygen()
    assert ML_DSA_44.sign(SK, b"abc") != ML_DSA_44.sign(SK, b"abc")


def test_the_interfaces_agree():
    seen = {}
    scheme("ML-DSA-44", observer=seen.__setitem__).verify(PK, b"abc", SIGNATURE)
    assert ML_DSA_44.sign(bytearray(SK), memoryview(b"abc"), None, rnd=bytes(32)) == SIGNATURE
    assert ML_DSA_44.sign_internal(SK, b"\0\0abc", deterministic=True) == SIGNATURE
    assert ML_DSA_44.sign_mu(SK, seen["mu"], deterministic=True) == SIGNATURE
    assert ML_DSA_44.verify_mu(PK, seen["mu"], SIGNATURE)


def test_a_context_of_255_bytes_works():
    signature = ML_DSA_44.sign(SK, b"abc", bytes(255))
    assert ML_DSA_44.verify(PK, b"abc", signature, bytes(255))
    assert not ML_DSA_44.verify(PK, b"abc", signature)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: scheme("ML-DSA-45"), "choose from ML-DSA-44, .*Dilithium4-r2"),
        (lambda: ML_DSA_44.keygen(bytes(31)), "32 bytes, not 31"),
        (lambda: ML_DSA_44.keygen(bytes(96)), "seems to be for round 2"),
        (lambda: ML_DSA_44.sign(bytes(2528), b""), r"seems to be Dilithium2 \(round 3.1\)"),
        (lambda: ML_DSA_44.sign(bytes(2544), b""), r"seems to be Dilithium2-r3.0"),
        (lambda: scheme("Dilithium2").sign(SK, b""), r"seems to be ML-DSA-44 \(FIPS 204\)"),
        (lambda: ML_DSA_44.sign(bytes(32), b""), "seems to be a seed"),
        (lambda: ML_DSA_44.sign(PK, b""), "seems to be the public key"),
        (lambda: ML_DSA_44.verify(bytes(1184), b"", SIGNATURE), "seems to be Dilithium2-r2"),
        (lambda: ML_DSA_44.sign(SK, "abc"), "must be bytes"),
        (lambda: ML_DSA_44.sign(SK, b"", bytes(256)), "at most 255"),
        (lambda: ML_DSA_44.verify(PK, b"", SIGNATURE, bytes(256)), "at most 255"),
        (lambda: ML_DSA_44.sign(SK, b"", prehash="MD5"), "choose from SHA2-256"),
        (lambda: ML_DSA_44.sign(SK, b"", rnd=b""), "32 bytes, not 0"),
        (lambda: ML_DSA_44.sign(SK, b"", deterministic=True, rnd=bytes(32)), "one or the other"),
        (lambda: ML_DSA_44.sign_mu(SK, bytes(48)), "64 bytes, not 48"),
        (lambda: ML_DSA_44.verify_mu(PK, bytes(65), SIGNATURE), "64 bytes, not 65"),
        (lambda: scheme("Dilithium2").verify(PK, b"", SIGNATURE, b"x"), "no context"),
        (lambda: scheme("ML-DSA-87", max_attempts=9363), "counter wraps"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(InputError, match=words):
        call()


@pytest.mark.parametrize(("field", "name"), [(3, "s1"), (4, "s2")])
def test_a_secret_outside_eta_is_an_error(field, name):
    parts = packing.sk_decode(SETS["ML-DSA-44"], SK)
    parts[field][2, 17] = -3
    with pytest.raises(InputError, match=f"{name}, polynomial 2, coefficient 17"):
        ML_DSA_44.sign(packing.sk_encode(SETS["ML-DSA-44"], *parts), b"")


def test_reaching_the_cap_is_an_error():
    assert MAX_ATTEMPTS >= 821
    assert scheme("ML-DSA-44", max_attempts=2).sign(SK, b"", deterministic=True)
    with pytest.raises(TooManyAttempts) as caught:
        scheme("ML-DSA-44", max_attempts=1).sign(SK, b"", deterministic=True)
    assert "after 1 attempts" in str(pickle.loads(pickle.dumps(caught.value)))


@pytest.mark.parametrize(
    "change",
    [
        {"k": 0},
        {"l": 2.0},
        {"eta": 3},
        {"tau": 65},
        {"gamma1": 100_000},
        {"gamma1": 32},
        {"gamma2": 100_000},
        {"omega": 256},
    ],
)
def test_a_set_that_cannot_work_is_refused(change):
    with pytest.raises(InputError, match=next(iter(change))):
        custom_parameters(**SMALL | change)


def test_a_set_of_ones_own_can_be_the_standards():
    p = custom_parameters(4, 4, 2, 39, 2**17, 95232, 80)
    assert scheme(p).sign(scheme(p).keygen(bytes(32))[1], b"abc", deterministic=True) == SIGNATURE
    with pytest.raises(InputError, match="standard set"):
        custom_parameters(**SMALL, name="ml_dsa_44")


def test_the_spec_loads_neither_sympy_nor_another_ml_dsa():
    code = "import sys, dilithium_lab.spec; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert b"dilithium_lab.spec.scheme" in loaded
    assert not [word for word in (b"sympy", b"mldsa", b"dilithium_py") if word in loaded.lower()]


@pytest.mark.parametrize(("name", "strong"), [("ML-DSA-44", 9), ("ML-DSA-65", 5), ("ML-DSA-87", 3)])
def test_a_prehash_weaker_than_the_set_warns(name, strong):
    with pytest.warns(WeakPrehashWarning) as caught:
        for prehash in PREHASHES:
            frame_message(SETS[name], b"", b"", prehash)
    assert len(PREHASHES) - len(caught) == strong


@pytest.mark.parametrize("name", ["ML-DSA-44", "Dilithium2-r2"])
def test_a_secret_key_gives_its_public_key_unless_it_is_damaged(name):
    s = scheme(name)
    pk, sk = s.keygen(bytes(s.parameters.seed_bytes))
    assert s.public_key(sk) == pk
    for position, words in ((64, "tr is not the hash"), (len(sk) - 1, "t0 does not follow")):
        with pytest.raises(InputError, match=words):
            s.public_key(sk[:position] + bytes([sk[position] ^ 1]) + sk[position + 1 :])
