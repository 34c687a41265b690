import base64
import json
import re
import textwrap

import pytest

from allocator.errors import InputError
from dilithium_lab.spec.scheme import scheme
from dilithium_lab.vectors import steps

PK, SK = scheme("ML-DSA-44").keygen(bytes(32))
KEYGEN = steps("ML-DSA-44", "keygen", bytes(32))
SIGN = steps("ML-DSA-44", "sign", SK, b"hello", deterministic=True)
VERIFY = steps("ML-DSA-44", "verify", PK, b"hello", SIGN["signature"])
FORGED = steps("ML-DSA-44", "verify", PK, b"jello", SIGN["signature"])
LAST = len(SIGN.rejections)
MU = SIGN["mu"]
C = [f"c_tilde = {SIGN['c_tilde', n].hex()}\n" for n in range(LAST + 1)]


@pytest.fixture
def compare(tmp_path):
    def run(text, ours=SIGN):
        (tmp_path / "log").write_text(text)
        return ours.compare(tmp_path / "log")

    return run


def rows(data, line):
    return "".join(line(at, data[at : at + 16]) + "\n" for at in range(0, len(data), 16))


def shown(row):
    return "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)


BYTES = {
    "0x": lambda d: f"mu = 0x{d.hex()}",
    "colon": lambda d: f"MU: {d.hex(':')}",
    "space": lambda d: f"mu {d.hex()}",
    "comma": lambda d: f"mu,{d.hex()}",
    "Greek": lambda d: f"μ={d.hex(' ')}",
    "arrow": lambda d: f"mu -> {d.hex()}",
    "sentence": lambda d: f"app: the value of mu is {d.hex()}",
    "member": lambda d: f"state.mu = {d.hex()}",
    "leader": lambda d: f"mu ......: {d.hex()}",
    "bars": lambda d: f"INFO | mu | {d.hex()}",
    "heading": lambda d: "--- mu ---\n" + rows(d, lambda a, r: r.hex(" ")),
    "base64": lambda d: f"mu = {base64.b64encode(d).decode()}",
    "size": lambda d: f"mu (64 bytes): {d.hex()}",
    "declaration": lambda d: f"uint8_t mu[64] = {{{', '.join(map(hex, d))}}};",
    "list": lambda d: f"mu: {list(d)}",
    "JSON": lambda d: json.dumps({"level": "info", "mu": d.hex()}),
    "several": lambda d: f"cycles=12, mu={d.hex()}, stack=300",
    "with its time": lambda d: f"mu = {d.hex()} (1200 cycles)",
    "by the byte": lambda d: "\n".join(f"mu[{i}] = 0x{b:02x}" for i, b in enumerate(d)),
    "colours": lambda d: f"\x1b[0;32mI (312) sign: \x1b[1mmu\x1b[0m = {d.hex()}\x1b[0m",
    "Zephyr": lambda d: f"[00:00:01.250,000] <inf> signature: mu = {d.hex()}",
    "kernel": lambda d: f"[   12.345678] main.c:42: mu: {d.hex()}",
    "Arduino": lambda d: f"12:00:01.123 -> mu = {d.hex()}",
    "Python": lambda d: f"2026-01-02 12:00:01,123 - lab - INFO - mu = {d.hex()}",
    "wrapped": lambda d: "mu = " + textwrap.fill(d.hex(), 50),
    "wrapped RTT": lambda d: "00> mu:\n" + rows(d, lambda a, r: f"00> {r.hex(' ')}"),
    "wrapped with tags": lambda d: (
        "[INFO] app: mu:\n" + rows(d, lambda a, r: f"[INFO] app: {r.hex()}")
    ),
    "openssl": lambda d: "mu:\n" + textwrap.indent(textwrap.fill(d.hex(":"), 45), "    "),
    "a count after it": lambda d: f"mu = {d.hex()}\n1234",
    "Zephyr dump": lambda d: (
        "[00:00:01.250,000] <inf> app: mu\n"
        + rows(
            d, lambda a, r: f"    {r[:8].hex(' ')}  {r[8:].hex(' ')} |{shown(r[:8])} {shown(r[8:])}"
        )
    ),
    "ESP-IDF buffer": lambda d: rows(d, lambda a, r: f"I (31) mu: {r.hex(' ')} "),
    "ESP-IDF dump": lambda d: (
        "I (30) app: mu:\n"
        + rows(d, lambda a, r: f"I (31) app: 0x{2**30 + a:x}   {r.hex(' ')}  |{shown(r)}|")
    ),
}


@pytest.mark.parametrize("form", BYTES)
def test_bytes_are_found_and_compared_to_the_last(compare, form):
    def log(mu):
        banner = "*** Booting v1.2 ***\npk: 1312 bytes\nk = 4, l = 4"
        return f"{banner}\n{BYTES[form](mu)}\nsignature: done\n"

    assert compare(log(MU))
    assert "mu, byte 63" in compare(log(MU[:-1] + b"\0")).difference


POLYNOMIALS = {
    "nested": lambda s: f"s1: {s.tolist()}",
    "nested on lines": lambda s: "s1: " + str(s.tolist()).replace("], ", "],\n"),
    "indented": lambda s: "s1 = " + json.dumps(s.tolist(), indent=1),
    "flat": lambda s: "s1 = " + textwrap.fill(" ".join(map(str, s.ravel()))),
    "rows": lambda s: "\n".join(f"[0.1] s1[{i}]: {row.tolist()}" for i, row in enumerate(s)),
    "rows in turn": lambda s: "\n".join(f"s1: {row.tolist()}" for row in s),
    "0x": lambda s: "s1 = {" + ", ".join(hex(v % 2**32) for v in s.ravel().tolist()) + "}",
    "%08x": lambda s: "s1 = " + " ".join(f"{v % 2**32:08x}" for v in s.ravel().tolist()),
    "structs": lambda s: f"s1.vec[3].coeffs = {s[3].tolist()}",
    "one": lambda s: f"s1[3][255] = {s[3, 255]}",
}


@pytest.mark.parametrize("form", POLYNOMIALS)
def test_polynomials_are_found_and_compared_to_the_last(compare, form):
    s1 = KEYGEN["s1"].copy()
    assert compare(POLYNOMIALS[form](s1), KEYGEN)
    s1[3, 255] += 1
    assert "s1[3], coefficient 255" in compare(POLYNOMIALS[form](s1), KEYGEN).difference


def test_the_names_of_nists_examples(compare):
    lines = {
        "Key Generation -- ML-DSA-44\nseed": bytes(32).hex(),
        "rhoPrime": KEYGEN["sigma"].hex(),
        "k": KEYGEN["K"].hex(),
        "aHat": KEYGEN["A_hat"].tolist(),
        "s1Hat": KEYGEN["s1_hat"].tolist(),
        "aHat * s1Hat": KEYGEN["t"].tolist(),
        "NTTInverse(aHat * s1Hat)": KEYGEN["t"].tolist(),
        "t": KEYGEN["t"].tolist(),
    }
    text = "\n\n".join(f"{name}: {value}".replace("], ", "],\n") for name, value in lines.items())
    assert re.search(
        r"all 27 values match; skipped \d+ lines; not compared: aHat \* s1Hat",
        compare(text, KEYGEN).summary,
    )


def test_skipped_lines_are_counted_and_other_data_is_named(compare):
    report = compare(f"boot\nmu = {MU.hex()}\ncycles = 12\nentropy = {MU.hex()}")
    assert report.summary.endswith("all 1 values match; skipped 3 lines; not compared: entropy")


@pytest.mark.parametrize(
    "log",
    [
        "".join(C),
        C[0] + C[0] + C[1],
        "".join(f"--- Attempt #{n} ---\n{line}" for n, line in enumerate(C)),
        "".join(f"attempt={n} {line}" for n, line in enumerate(C)),
        "rejected\n" * LAST + C[LAST],
        f"{C[LAST]}h = {SIGN['h'].tolist()}\nsig = {SIGN['signature'].hex()}",
        f"{C[0]}signature = {SIGN['signature'].hex()}",
        f"message: hello\nrnd = {'00' * 32}\n{C[0]}",
    ],
    ids=range(8),
)
def test_attempts_need_no_numbers(compare, log):
    assert compare(log)


@pytest.mark.parametrize(
    ("log", "words"),
    [
        (f"mu = {'00' * 64}\nmu = {MU.hex()}", "mu, byte 0"),
        (f"mu = {MU.hex()}\nmu = {'00' * 64}", "mu, byte 0"),
        (f"attempt = 0\n{C[1]}{C[0]}", "attempt 0, c_tilde"),
        (f"attempt = 1\n{C[0]}", "c_tilde of attempt 0; attempts count from 0"),
        (C[0] * 3, "attempt 1, c_tilde"),
        ("".join(C) + C[0], "rejected, but it must be accepted"),
        ("".join(C) + "rejected = z", "rejected, but it must be accepted"),
        (C[0] + "app: accepted", "accepted, but it must be rejected"),
        (C[0] + "rejected = no", "accepted, but it must be rejected"),
        (C[0] + "rejected = ct0", "rejected for ct0, which passes"),
        (f"attempt = 0\nct0[0] = {[0] * 256}", "attempt 0, ct0[0]"),
        (f"msg = 6a656c6c6f\nmu = {MU.hex()}", "different inputs"),
    ],
    ids=range(12),
)
def test_every_value_is_compared(compare, log, words):
    report = compare(log)
    assert not report
    assert words in str(report)


@pytest.mark.parametrize(
    ("line", "valid"),
    [
        *(
            (line, True)
            for line in ("valid = 1", "valid: true", "verify: OK", "Signature verified")
        ),
        *((line, True) for line in ("[1.5] result = PASS", "signature: valid", "rejected = none")),
        *((line, False) for line in ("valid = 0", "rejected = hash", "REJECTED", "verify: FAIL")),
        *(
            (line, False)
            for line in ("E (9) boot: Signature verification failed", "invalid signature")
        ),
        *((line, False) for line in ("signature is not valid", "valid = 0\nvalid = 0")),
    ],
)
def test_a_verdict_is_compared(compare, line, valid):
    assert compare(line, VERIFY if valid else FORGED)
    assert "must be" in compare(line, FORGED if valid else VERIFY).difference


@pytest.mark.parametrize(
    "line",
    [
        "crypto_sign_verify returned -1",
        "status = LAB_INVALID_SIGNATURE",
        "verification of the image failed",
        f"mu = {MU.hex()}, verify: FAIL",
        "verify ok: false",
        "Signature did not verify",
        "is_valid=0",
    ],
    ids=range(7),
)
def test_a_rejection_in_other_words(compare, line):
    assert "was rejected" in compare(line, VERIFY).difference


def test_a_verdict_that_could_mean_either_is_named(compare):
    report = compare(f"mu = {MU.hex()}\nverify = 0\nverify tests: 0 failed", VERIFY)
    assert report
    assert "not compared: verify (write `valid = 1`" in report.summary


@pytest.mark.parametrize("line", ["Signatur abgelehnt", "verify ok: 0"])
def test_a_match_without_a_verdict_says_so(compare, line):
    assert "not compared: the verdict" in compare(f"mu = {MU.hex()}\n{line}", VERIFY).summary


@pytest.mark.parametrize("lead", ["# mu = ", "here comes ", "main.c: ", "dump\nfollows below\n"])
def test_data_without_a_name_is_named_by_its_line(compare, lead):
    log = f"mu = {MU.hex()}\nboot\n{lead}{'00' * 32}\n{'00' * 32}"
    assert re.search(r"not compared: the data in line \d$", compare(log).summary)


def test_a_wrong_reason_for_a_rejection(compare):
    assert "rejected for z, which passes" in compare("rejected = z", FORGED).difference


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ("Booting\n", "no value to compare; skipped 1 line"),
        (f"\nmu = {MU.hex()[:-2]}", r"mu \(line 2\) has 63 bytes"),
        (f"mu = {MU.hex()[:-1]}g", "line 1.*not hexadecimal"),
        (
            f"mu = {MU.hex()}\nc_tlide = {'00' * 32}",
            "line 2: unknown value 'c_tlide'; write c_tilde",
        ),
        (f"y[4] = {[0] * 256}", r"past the end of y\[4\]\[256\]"),
    ],
    ids=range(5),
)
def test_a_bad_log_is_no_pass(compare, log, words):
    with pytest.raises(InputError, match=words):
        compare(log)
