"""Frama-C proves the portable C's bounds, and no longer does once a fault is planted.

The slow tests prove two verifiers, and `make check-proofs` all that is listed here.
"""

import pytest
from support import EVERY_BUILD, OPERATIONS, need

import dilithium_lab as lab
from dilithium_lab.mldsa.forms import LADDER
from dilithium_lab.proofs import eva, prove
from dilithium_lab.proofs.proving import harnesses

slow = pytest.mark.slow
_LEAN = {"rows": 1, "keep": 0, "shortlist": "on"}
_WINDOWS = {"window": 64, "product_window": 64, "w0": "compact", "cs": "lanes", "ct": "lanes"}
_SMALL_WINDOWS = {"window": 64, "product_window": 64, "ct": "schoolbook"}
# With the default, these reach every kernel.
_CHOICES = {
    "default": {},
    "streamed": {"stream": True},
    "pausing": {"stream": True, "options": {"pause": "on"}},
    "windows": {"options": _LEAN | _WINDOWS | {"y": "packed", "w_bits": 23}},
    "caches": {
        "strategy": "reference",
        "key_format": "expanded",
        "options": {"w1": "signature", "a_bits": 23, "cache_bits": 24, "cs": "ntt24"},
    },
    "seeded": {"key_format": "seed", "options": _LEAN | {"ct": "kronecker", "y_bits": 24}},
    "batches": {"options": {"batch": 2}},
    "loops": {"options": LADDER[2] | _SMALL_WINDOWS},
    "smallest": {"options": LADDER[6] | {"cs": "schoolbook"}},
    "runtime": {"options": LADDER[7]},
}
_IN_CI = ["ML-DSA-44 verify default", "ML-DSA-44 verify streamed"]
_ALL = [
    *_IN_CI,
    *(f"ML-DSA-{n} {operation} default" for operation in OPERATIONS for n in (44, 65, 87)),
    *(f"ML-DSA-{n} verify streamed" for n in (65, 87)),
    *(f"ML-DSA-44 {op} {name}" for name in ("windows", "caches") for op in OPERATIONS),
    *(f"ML-DSA-44 sign {name}" for name in ("pausing", "seeded", "batches")),
    *(f"ML-DSA-44 {operation} smallest" for operation in OPERATIONS),
    *(f"ML-DSA-44 verify {name}" for name in ("loops", "runtime")),
    "ML-DSA-44 keygen streamed",
    "ML-DSA-44 public_key default",
]


def planned(chosen):
    name, operation, choices = chosen.split()
    return lab.plan(name, operation, target="portable", **_CHOICES[choices])


@slow
@pytest.mark.parametrize("chosen", dict.fromkeys(_ALL if EVERY_BUILD else _IN_CI))
def test_it_is_proved(chosen):
    need("frama-c", "gcc")
    assert prove(planned(chosen)).alarms == []


@slow
@pytest.mark.parametrize(
    ("part", "right", "wrong", "alarm"),
    [
        ("lab_k_hints_are_well_formed", " || *total > omega", "", "out of bounds read"),
        ("lab_k_equal", "i < 32", "i <= 32", "out of bounds read"),
        ("lab_k_equal", "difference |= one[i] ^", "((uint8_t *)one)[i] ^=", "out of bounds write"),
        ("lab_k_equal", "one[i] ^ other[i]", "1u << one[i]", "invalid RHS operand for shift"),
        (
            "lab_k_finish_commitment",
            "position = shake->rate;",
            "position = 169;",
            "is_a_hash_state",
        ),
        ("lab_verify", "SIG_H = 2336", "SIG_H = 2337", "precondition"),
        ("lab_verify", "ctxlen > 255", "ctxlen > 256", "precondition"),
    ],
)
def test_a_planted_fault_fails_the_proof(part, right, wrong, alarm):
    need("frama-c", "gcc")
    harness = dict(harnesses(planned("ML-DSA-44 verify default")))[part]
    files = {name: text.replace(right, wrong) for name, text in harness.files.items()}
    assert files != harness.files
    assert any(alarm in each for each in eva.analyse(harness._replace(files=files), 300).alarms)


@pytest.mark.parametrize(
    ("statement", "seconds", "alarm"),
    [
        ("for (;;) {}", 60, "never reaches its end"),
        ("no such C", 60, "Frama-C failed"),
        ("int unknown(void); unknown();", 60, "unknown"),
        ("", 0.001, "did not finish"),
    ],
)
@slow
def test_what_eva_cannot_follow_is_no_proof(statement, seconds, alarm):
    need("frama-c", "gcc")
    found = eva.analyse(eva.Harness({}, [], [[statement]]), seconds)
    assert any(alarm in each for each in found.alarms)


@slow
def test_the_command_reports_each_part(cli):
    need("frama-c", "gcc")
    done = cli("prove", "ML-DSA-44", "verify", "--target", "portable")
    assert done.status == 0 and done.out.endswith("PROVED, on the manual's assumptions.\n")
    lines = {line.split()[0]: line for line in done.out.splitlines() if line}
    assert lines["lab_k_equal"].endswith("proved absent")
    assert "not excluded" in lines["lab_ntt_layers"]


@slow
def test_it_is_a_small_forms_own_c_that_is_proved():
    need("frama-c", "gcc")
    harness = dict(harnesses(planned("ML-DSA-44 verify smallest")))["lab_k_unpack"]
    assert not eva.analyse(harness, 300).alarms
    files = {
        name: x.replace("(past += 8) < 0", "(past += 8) <= 0") for name, x in harness.files.items()
    }
    assert "invalid pointer" in "".join(eva.analyse(harness._replace(files=files), 300).alarms)


def test_a_keccak_of_ones_own_is_not_said_to_be_proved():
    ours, theirs = (
        dict(harnesses(lab.plan("ML-DSA-44", "verify", target="portable", options={"keccak": x})))
        for x in ("loops", "chip:64")
    )
    assert ours.keys() - theirs.keys() == {"lab_keccak_f"}
