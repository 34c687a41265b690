import re

import numpy as np
import pytest

import dilithium_lab as lab
from allocator.program import Opaque
from dilithium_lab.spec.parameters import Q
from dilithium_lab.vectors import arena_lines, compare_dumps, steps

SK = lab.scheme("ML-DSA-44").keygen(bytes(32))[1]
COMMAND = ("vectors", "steps", "ML-DSA-44", "sign")


@pytest.fixture(scope="module")
def trace():
    return list(lab.plan("ML-DSA-44", "sign").trace(SK, b"", deterministic=True))


def first_with(trace, name):
    return next((n, v) for n, snapshot in enumerate(trace) for v in snapshot.live if v.id == name)


def test_the_listing_has_the_specs_values(trace):
    mu = steps("ML-DSA-44", "sign", SK, b"", deterministic=True)["mu"].hex().upper()
    listing = list(arena_lines(trace))
    assert sum(line.startswith("step ") for line in listing) == len(trace)
    assert sum(mu in line for line in listing) == 1
    assert any(mu in line for line in arena_lines(trace, first_with(trace, "y_hat")[0]))


def test_dead_bytes_and_hash_states_do_not_count(trace):
    dumps = {}
    for number, snapshot in enumerate(trace):
        dump = np.full(len(snapshot.arena), 0xAA, np.uint8)
        for v in snapshot.live:
            if not isinstance(v.format, Opaque):
                places = v.offset + np.flatnonzero(v.written)
                dump[places] = np.frombuffer(snapshot.arena, np.uint8)[places]
        dumps[number] = dump.tobytes()
    assert compare_dumps(trace, dumps)


def test_residues_are_compared_by_value(trace):
    number, y_hat = first_with(trace, "y_hat")
    dump = bytearray(trace[number].arena)
    words = np.frombuffer(dump, "<i4", 256, y_hat.offset)
    words -= 3 * Q
    assert compare_dumps(trace, {number: dump})
    words[17] += 1
    assert compare_dumps(trace, {number: dump}).difference.startswith("y_hat, coefficient 17")
    dump[first_with(trace, "mu")[1].offset + 5] ^= 1
    report = compare_dumps(trace, {number: dump})
    assert report.difference.startswith("mu, byte 5")
    assert report.others[0].startswith("y_hat")


def test_the_command_names_the_first_step_and_variable(cli, tmp_path, trace):
    number = first_with(trace, "y_hat")[0]
    good, bad = tmp_path / "good.bin", tmp_path / "bad.hex"
    good.write_bytes(trace[number].arena)
    bad.write_text(bytes(len(trace[0].arena)).hex("\n", 16))
    assert cli(*COMMAND, "--dump", f"{number}={good}").status == 0
    dumps = [f"--dump={number + 2}={bad}", f"--dump={number}={good}", f"--dump={number + 1}={bad}"]
    result = cli(*COMMAND, *dumps)
    assert result.status == 1
    assert re.search(f"after step {number + 1}: .*\n  first difference: mu", result.out)
    good.write_bytes(trace[number].arena[:-1])
    assert "dump all of it" in cli(*COMMAND, "--dump", f"{number}={good}").err
    assert "no step 99999" in cli(*COMMAND, "--at", 99999).err


@pytest.mark.parametrize("strategy", ["reference", "brs22", "gks21-flash"])
@pytest.mark.parametrize("operation", ["keygen", "sign", "verify"])
def test_each_operation_can_be_listed(cli, operation, strategy):
    result = cli("vectors", "steps", "ML-DSA-44", operation, "--strategy", strategy, "--at", 20)
    assert result.out.startswith("step 20: ")
    assert " = " in result.out
