"""Every published answer: NIST's ACVP cases, and the digests and files of known answers."""

import gzip
import hashlib
import json

import pytest
from support import shared

from dilithium_lab.vectors import answer_acvp, check_files, kat_rsp

DATA = shared("conformance")
SUFFIXES = {"round2": "-r2", "round3.0": "-r3.0"}
DIGESTS = [
    (name + SUFFIXES.get(version, ""), kind, digest)
    for version, sets in json.loads((DATA / "kat/digests.json").read_text()).items()
    for name, digests in sets.items()
    for kind, digest in digests.items()
]


@pytest.mark.parametrize(("name", "kind", "digest"), DIGESTS, ids=lambda value: value[:24])
def test_a_digest_of_known_answers(name, kind, digest):
    if kind == "whole_file":
        text = kat_rsp(name)
    else:
        lines = kat_rsp(name, 1, randomized=kind.endswith("randomized")).splitlines(keepends=True)
        text = "".join(lines[2:10])
    assert hashlib.sha256(text.encode()).hexdigest() == digest


@pytest.mark.slow
@pytest.mark.parametrize("version", ["round2", "round3.1"])
def test_the_published_files_pass(version):
    reports = check_files(*sorted((DATA / "kat" / version).glob("*.rsp.gz")), count=100)
    assert len(reports) == 3
    assert all(report and version[5:] in report.summary for report in reports)


@pytest.mark.parametrize("mode", ["keyGen", "sigGen", "sigVer"])
def test_acvp(mode):
    folder = DATA / f"acvp/ML-DSA-{mode}-FIPS204"
    expected = json.loads(gzip.decompress((folder / "expectedResults.json.gz").read_bytes()))
    assert answer_acvp(folder / "prompt.json.gz") == expected
