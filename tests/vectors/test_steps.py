import json
import re

import numpy as np
import pytest
from Crypto.IO import PEM, PKCS8
from Crypto.Util.asn1 import DerOctetString, DerSequence
from spec import oracles

from allocator.errors import InputError
from dilithium_lab.spec import SETS
from dilithium_lab.spec.parameters import Q
from dilithium_lab.spec.scheme import scheme
from dilithium_lab.vectors import operation_pairs, read_key, steps
from dilithium_lab.vectors.operations import OPERATIONS

SEED = bytes(range(32))
KEY = oracles.key("ML-DSA-44", seed=SEED)
SK = scheme("ML-DSA-44").keygen(bytes(32))[1]
RUN = steps("ML-DSA-44", "sign", SK, b"", deterministic=True)
BOTH = DerSequence([DerOctetString(SEED), DerOctetString(KEY.sk)]).encode()


def test_the_values_are_those_of_each_attempt():
    assert RUN.rejections == ["z"]
    assert RUN["signature"] == oracles.sign("ML-DSA-44", SK, b"")
    assert (RUN["z", 0] == RUN["y", 0] + RUN["cs1", 0]).all()
    assert RUN["c_tilde", 0] != RUN["c_tilde", 1] == RUN["signature"][:32]


@pytest.mark.parametrize(
    "content",
    [
        SEED,
        KEY.sk,
        KEY.sk.hex().encode("utf-16"),
        b"\xef\xbb\xbf" + SEED.hex(":").encode() + b"\r\n",
        ", ".join(f"0x{byte:02X}" for byte in SEED).encode(),
        KEY.export_key(format="DER"),
        KEY.export_key(format="PEM").replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        oracles.key("ML-DSA-44", sk=KEY.sk).export_key(format="PEM").encode(),
        PEM.encode(PKCS8.wrap(BOTH, "2.16.840.1.101.3.4.3.17"), "PRIVATE KEY").encode(),
    ],
    ids=range(9),
)
def test_a_secret_key_in_each_form(tmp_path, content):
    (tmp_path / "key").write_bytes(content)
    assert read_key("ML-DSA-44", tmp_path / "key").sk == KEY.sk


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (oracles.key("ML-DSA-65", seed=SEED).export_key(format="PEM"), "for ML-DSA-65"),
        (KEY.export_key(format="PEM")[:-40], "damaged"),
        (KEY.export_key(format="PEM").replace("PRIVATE", "ENCRYPTED PRIVATE"), "encrypted"),
        ("no-such.pem", "neither hexadecimal nor a file"),
    ],
    ids=range(4),
)
def test_a_bad_key(source, words):
    with pytest.raises(InputError, match=words):
        read_key("ML-DSA-44", source)


def test_the_command_signs_and_verifies_with_a_users_keys(cli, tmp_path):
    common = ["--message", "é", "--context-hex", "0102", "--json"]
    result = cli("vectors", "steps", "ML-DSA-44", "sign", "--seed", SEED.hex(), *common)
    signature = json.loads(result.out)["steps"][-1]["value"]
    assert bytes.fromhex(signature) == oracles.sign("ML-DSA-44", KEY.sk, "é".encode(), b"\1\2")
    (tmp_path / "pk.pem").write_text(KEY.public_key().export_key(format="PEM"))
    verify = ["vectors", "steps", "ML-DSA-44", "verify", "--key", tmp_path / "pk.pem"]
    assert json.loads(cli(*verify, "--signature", signature, *common).out)["steps"][-1]["value"]
    assert cli(*verify, "--signature", signature).out.endswith("rejected = hash\nvalid = 0\n")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["fly"], "choose from keygen, sign, verify, ntt"),
        (["keygen", "--message", "x"], "--message does not apply to keygen"),
        (["keygen", "--key", SK.hex()], "32 bytes, not 2560"),
        (["sign", "--key", "00" * 2528], "seems to be Dilithium2"),
        (["sign", "--key", ""], "not 0"),
        (["sign", "--mu", "00", "--context", "x"], "only one of --context and --mu"),
        (["verify", "--key", KEY.pk.hex()], "--signature"),
        (["ct0", "--multiplier", "ntt257"], "cannot be exact"),
        (["ntt", "--count", 0], "1 to 1000"),
        (["ntt", "--c", "--prefix", "a*/b"], "C name"),
    ],
    ids=range(10),
)
def test_a_bad_request(cli, arguments, words):
    result = cli("vectors", "steps", "ML-DSA-44", *arguments)
    assert result.status == 2
    assert words in result.err


@pytest.mark.parametrize("operation", ["keygen", "sign", "verify", *OPERATIONS])
def test_our_own_output_compares_equal_until_it_is_changed(cli, tmp_path, operation):
    command = ["vectors", "steps", "Dilithium2-r2", operation]
    log, text = tmp_path / "log", cli(*command).out
    log.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert cli(*command, "--compare", log).status == 0
    log.write_text(text[:-2] + "01"[text[-2] == "0"])
    assert cli(*command, "--compare", log).status == 1


def test_a_partial_log_is_compared_modulo_q():
    w = RUN["w", 1] - Q
    assert RUN.compare([("mu", RUN["mu"]), ("attempt", 1), ("w", w)])
    w[2, 17] += 1
    report = RUN.compare([("mu", RUN["mu"]), ("attempt", 1), ("w", w), ("signature", bytes(2420))])
    assert report.difference.startswith("attempt 1, w[2], coefficient 17")
    assert report.summary.endswith("the last that matches is mu")


@pytest.mark.parametrize(
    ("log", "words"),
    [
        (
            [("attempt", 0), ("signature", bytes(2420))],
            "attempt 0, accepted, but it must be rejected",
        ),
        ([("attempt", 2), ("c_tilde", bytes(32))], "attempt 1, rejected, but it must be accepted"),
        ({"signature": bytes(2420)}, "signature, byte 0"),
    ],
)
def test_a_wrong_verdict_on_an_attempt(log, words):
    assert words in RUN.compare(log).difference


@pytest.mark.parametrize(
    ("log", "words"),
    [({}, "no value"), ({"nu": b""}, "unknown value 'nu'"), ({"mu": RUN["mu"][:9]}, "9 bytes")],
)
def test_a_bad_log_is_no_pass(log, words):
    with pytest.raises(InputError, match=words):
        RUN.compare(log)


@pytest.mark.parametrize("method", ["ntt", "ntt257", "kronecker", "schoolbook"])
def test_products_are_those_of_a_convolution(method):
    pairs = operation_pairs("ML-DSA-44", "cs", method=method)
    for case in range(4):
        full = np.append(np.convolve(pairs["c", case], pairs["f", case]), 0)
        assert (pairs["product", case] == full[:256] - full[256:]).all()
    assert pairs["product", 0].max() == SETS["ML-DSA-44"].beta


def test_the_help_lists_each_operation(cli):
    assert set(OPERATIONS) <= set(
        re.split(r"[\s,.]+", re.sub(r"-\n\s*", "-", cli("vectors", "steps", "--help").out))
    )
