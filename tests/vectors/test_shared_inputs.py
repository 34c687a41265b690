"""The files beside the checkout that were once misread, each with its right result."""

import re
import shlex
import tomllib

import pytest
from support import shared

FOLDER = shared("inputs")
CASES = tomllib.loads((FOLDER / "cases.toml").read_text())["case"]
OURS = [case for case in CASES if case["run"].startswith("vectors ")]


@pytest.mark.parametrize("case", OURS, ids=lambda case: re.sub(r".*/", "", case["run"]))
def test_the_result_is_right(cli, monkeypatch, case):
    monkeypatch.chdir(FOLDER)
    result = cli(*shlex.split(case["run"]))
    assert any(
        result.status == status and re.search(words, result.out + result.err, re.IGNORECASE)
        for status, words in case["right"]
    ), (result.status, result.out[-300:], result.err)
