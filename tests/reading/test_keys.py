import base64
import json
import textwrap

import pytest
from Crypto.IO import PEM
from Crypto.Util.asn1 import DerBitString, DerObjectId, DerOctetString, DerSequence
from spec import oracles

from allocator.errors import InputError
from dilithium_lab.reading import InputWarning, read_key
from dilithium_lab.spec.scheme import scheme

pytestmark = pytest.mark.filterwarnings("error::dilithium_lab.reading.InputWarning")

SEED = bytes(range(32))
KEY = oracles.key("ML-DSA-44", seed=SEED)
OTHER = oracles.key("ML-DSA-44", seed=bytes(32))
OID = "2.16.840.1.101.3.4.3.17"


def sequence(*members):
    return DerSequence(list(members)).encode()


def octets(data):
    return DerOctetString(data).encode()


def pkcs8(content, *more, oid=OID):
    return sequence(len(more), sequence(DerObjectId(oid)), octets(content), *more)


def certificate(key):
    algorithm, name = sequence(DerObjectId(OID)), sequence()
    info = key.public_key().export_key(format="DER")
    body = sequence(b"\xa0\3\2\1\2", 7, algorithm, name, sequence(), name, info)
    return sequence(body, algorithm, DerBitString(bytes(2420)))


def jwk(**parts):
    coded = {k: base64.urlsafe_b64encode(v).decode().rstrip("=") for k, v in parts.items()}
    return json.dumps({"kty": "AKP", "alg": "ML-DSA-44", **coded})


def openssl_text(**parts):
    blocks = (
        f"{k}:\n{textwrap.indent(textwrap.fill(v.hex(':'), 45), '    ')}" for k, v in parts.items()
    )
    return "\n".join(["ML-DSA-44 Private-Key:", *blocks])


@pytest.fixture
def read(tmp_path):
    def run(content, name="ML-DSA-44"):
        (tmp_path / "key").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_key(name, tmp_path / "key")

    return run


SECRET = {
    "seed": SEED,
    "sk": KEY.sk,
    "sk and pk": KEY.sk + KEY.pk,
    "UTF-16": KEY.sk.hex().encode("utf-16"),
    "DER": KEY.export_key(format="DER"),
    "DER in base64": base64.b64encode(KEY.export_key(format="DER")),
    "DER in C": f"uint8_t der[] = {{{', '.join(map(hex, KEY.export_key(format='DER')))}}};",
    "PEM": KEY.export_key(format="PEM").replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "PEM in JSON": json.dumps({"key": KEY.export_key(format="PEM")}),
    "PEM with its certificate": PEM.encode(certificate(KEY), "CERTIFICATE")
    + "\n"
    + KEY.export_key(format="PEM"),
    "expanded": oracles.key("ML-DSA-44", sk=KEY.sk).export_key(format="PEM"),
    "both": pkcs8(sequence(octets(SEED), octets(KEY.sk))),
    "bare seed": pkcs8(SEED),
    "seed in a string": pkcs8(octets(SEED)),
    "bare expanded": pkcs8(KEY.sk),
    "joined": pkcs8(octets(KEY.sk + KEY.pk)),
    "version 2": pkcs8(SEED, DerBitString(KEY.pk, implicit=1)),
    "JWK": jwk(priv=SEED, pub=KEY.pk),
    "openssl text": openssl_text(seed=SEED, priv=KEY.sk, pub=KEY.pk),
    "labelled": f"pk = {KEY.pk.hex()}\nsk = {KEY.sk.hex()}\n",
}
PUBLIC = {
    "pk": KEY.pk,
    "PEM": KEY.public_key().export_key(format="PEM"),
    "certificate": certificate(KEY),
    "certificate in PEM": "Bag Attributes\n" + PEM.encode(certificate(KEY), "CERTIFICATE"),
    "JWK": jwk(pub=KEY.pk),
    "JWK set": f'{{"keys": [{jwk(pub=KEY.pk)}]}}',
    "openssl text": openssl_text(pub=KEY.pk),
}


@pytest.mark.parametrize("form", SECRET)
def test_a_secret_key_in_each_form(read, form):
    key = read(SECRET[form])
    assert (key.sk, key.pk, key.flaw) == (KEY.sk, KEY.pk, None)


@pytest.mark.parametrize("form", PUBLIC)
def test_a_public_key_in_each_form(read, form):
    key = read(PUBLIC[form])
    assert (key.sk, key.pk) == (None, KEY.pk)


def test_the_set_may_be_left_to_the_key(read):
    assert read(SECRET["DER"], None).parameters.name == "ML-DSA-44"
    assert read(scheme("Dilithium3").keygen(SEED)[1], None).parameters.name == "Dilithium3"
    with pytest.raises(InputError, match="name one"):
        read(SEED, None)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (pkcs8(sequence(octets(SEED), octets(OTHER.sk))), "inconsistent: its secret key"),
        (KEY.sk + OTHER.pk, "inconsistent: its public key"),
        (jwk(priv=SEED, pub=OTHER.pk), "inconsistent"),
        (pkcs8(SEED, DerBitString(OTHER.pk, implicit=1)), "inconsistent"),
        (openssl_text(seed=SEED, priv=OTHER.sk), "inconsistent"),
        (
            PEM.encode(certificate(OTHER), "CERTIFICATE") + KEY.export_key(format="PEM"),
            "inconsistent",
        ),
        (oracles.key("ML-DSA-65", seed=SEED).export_key(format="PEM"), "for ML-DSA-65"),
        (jwk(priv=SEED).replace("-44", "-87"), "for ML-DSA-87"),
        (pkcs8(octets(SEED), oid="1.3.101.112"), "for Ed25519"),
        (pkcs8(KEY.sk, oid="1.3.6.1.4.1.2.267.12.4.4"), "draft of 2023"),
        (pkcs8(KEY.sk, oid="1.3.6.1.4.1.2.267.11.4.4"), "AES variant"),
        (KEY.export_key(format="PEM")[:-40], "damaged"),
        (certificate(KEY)[:-40], "damaged"),
        (KEY.export_key(format="PEM").replace("PRIVATE", "ENCRYPTED PRIVATE"), "encrypted"),
        (sequence(sequence(DerObjectId("1.2.840.113549.1.5.13")), octets(SEED)), "encrypted"),
        (bytes(2528), "seems to be Dilithium2"),
        ("correct horse battery staple 123", "not hexadecimal"),
    ],
    ids=range(17),
)
def test_a_bad_key(read, content, words):
    with pytest.raises(InputError, match=words):
        read(content)


@pytest.mark.parametrize(("at", "flaw"), [(64, "tr is not"), (2559, "t0 does not")])
def test_a_secret_key_that_contradicts_itself_is_named(read, at, flaw):
    sk = bytearray(KEY.sk)
    sk[at] ^= 1
    with pytest.warns(InputWarning, match=f"inconsistent: {flaw}"):
        assert read(bytes(sk)).sk == sk


def test_a_seed_may_start_like_der(read):
    assert read(b"\x30\x1e" + bytes(30)).seed == b"\x30\x1e" + bytes(30)
