import json
import re
import tracemalloc

import numpy as np
import pytest
from spec import oracles

from allocator.errors import InputError
from dilithium_lab.spec import SETS
from dilithium_lab.spec.parameters import Q
from dilithium_lab.spec.scheme import scheme
from dilithium_lab.vectors import operation_pairs, steps
from dilithium_lab.vectors.operations import OPERATIONS

SEED = bytes(range(32))
KEY = oracles.key("ML-DSA-44", seed=SEED)
SK = scheme("ML-DSA-44").keygen(bytes(32))[1]
RUN = steps("ML-DSA-44", "sign", SK, b"", deterministic=True)


def test_the_values_are_those_of_each_attempt():
    assert RUN.rejections == ["z"]
    assert RUN["signature"] == oracles.sign("ML-DSA-44", SK, b"")
    assert (RUN["z", 0] == RUN["y", 0] + RUN["cs1", 0]).all()
    assert RUN["c_tilde", 0] != RUN["c_tilde", 1] == RUN["signature"][:32]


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


def test_a_doubt_is_one_plain_line(cli, tmp_path):
    sign = ["vectors", "steps", "ML-DSA-65", "verify"]
    result = cli(*sign, "--prehash", "SHA2-256")
    assert (result.status, result.err.count("\n")) == (0, 1)
    assert result.err.startswith("warning: the pre-hash SHA2-256 is weaker than ML-DSA-65")
    assert cli(*sign, "--prehash", "SHA2-384").err == ""
    (tmp_path / "m.c").write_text("{1, 2, 3, 4}")
    result = cli(*sign, "--message-file", tmp_path / "m.c")
    assert b"{1, 2, 3, 4}".hex().upper() in result.out
    assert "use --message-hex" in result.err


def test_a_long_message_is_written_in_little_memory():
    run = steps("ML-DSA-44", "sign", SK, bytes(2 << 20), deterministic=True)
    tracemalloc.start()
    sizes = [sum(map(len, pieces)) for pieces in (run.c_pieces(), run.text_pieces())]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sizes[0] > 10 << 20 and sizes[1] > 4 << 20 > 2 * peak
