import hashlib
import re
import subprocess

import pytest
from spec import oracles
from support import need

SEED = bytes(range(32))
KEY = oracles.key("ML-DSA-65", seed=SEED)
PK = KEY.public_key().export_key(format="DER")[-1952:]
TR = hashlib.shake_256(PK).digest(64)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.pem").write_text(KEY.export_key(format="PEM"))
    (tmp_path / "public.pem").write_text(KEY.public_key().export_key(format="PEM"))
    (tmp_path / "seed.txt").write_text(SEED.hex())
    return tmp_path


def arrays(header):
    found = re.findall(r"uint8_t (\w+)\[\] = \{(.*?)\}", header, re.DOTALL)
    return {name: bytes.fromhex(re.sub(r"0x|[,\s]", "", body)) for name, body in found}


def test_a_compiler_reads_the_key_and_its_hash(cli, files):
    need("cc")
    (files / "key.h").write_text(cli("key", "public.pem").out)
    (files / "main.c").write_text(
        '#include <stdio.h>\n#include "key.h"\n'
        "int main(void) { fwrite(key_pk, 1, sizeof key_pk, stdout);"
        " fwrite(key_tr, 1, sizeof key_tr, stdout); }\n"
    )
    subprocess.run(["cc", "-Wall", "-Werror", "main.c"], check=True)
    assert subprocess.check_output(["./a.out"]) == PK + TR


def test_secrets_are_given_only_when_asked_for(cli, files):
    plain = cli("key", "private.pem", "--prefix", "root")
    assert arrays(plain.out) == {"root_pk": PK, "root_tr": TR}
    assert "--secret" in plain.err
    secret = arrays(cli("key", "private.pem", "--secret").out)
    assert (secret["key_seed"], len(secret["key_sk"]), secret["key_sk"][64:128]) == (SEED, 4032, TR)


def test_a_folder_gets_the_raw_bytes_too(cli, files):
    assert cli("key", "seed.txt", "--set", "ML-DSA-65", "--out", "keys").status == 0
    assert [(files / f"keys/key_{name}.bin").read_bytes() for name in ("pk", "tr")] == [PK, TR]
    assert arrays((files / "keys/key.h").read_text()) == {"key_pk": PK, "key_tr": TR}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["seed.txt"], "parameter set"),
        (["public.pem", "--secret"], "public key"),
        (["public.pem", "--set", "ML-DSA-44"], "ML-DSA-65"),
        (["private.pem", "--secret", "--out", "keys"], "only prints"),
        (["public.pem", "--prefix", "../up", "--out", "keys"], "C name"),
        (["missing.pem"], "missing.pem"),
    ],
)
def test_a_mistake_gets_one_line_and_no_file(cli, files, arguments, cause):
    done = cli("key", *arguments)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert cause in done.err
    assert not (files / "keys").exists()
