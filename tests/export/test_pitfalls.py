"""Bad arguments and rare paths. The harness checks the arena and the output after each call."""

import random
from functools import cache

import numpy as np
import pytest
from export.callers import SANITIZED, Buffer, Host, Inside, edited, run
from export.harness import (
    BAD_ARGUMENT,
    BAD_KEY,
    INVALID,
    ML_DSA,
    OK,
    PAINT,
    TOO_MANY_ATTEMPTS,
    Exported,
    assert_matches_spec,
    output,
    standard,
    work,
)
from export.variants import P44, side_by_side
from support import need

import dilithium_lab as lab
from dilithium_lab.vectors import edge_cases, rejection_examples
from dilithium_lab.vectors.cases import sign_case

SIG = P44.sig_bytes


def out_of_range(p, sk, polynomial, last):
    """The least excess, -eta - 1, in the first or last coefficient of a polynomial of s1 ‖ s2."""
    shift = 8 * (64 + p.tr_bytes) + p.s_bits * (256 * polynomial + 255 * last)
    number = int.from_bytes(sk, "little") & ~(2**p.s_bits - 1 << shift)
    return (number | 2 * p.eta + 1 << shift).to_bytes(len(sk), "little")


@pytest.mark.parametrize("name", [*ML_DSA, "Dilithium3"])
def test_a_key_outside_eta_is_an_error(name):
    c = standard(name)
    p, sk = c.p, work(c.p)[1].sk
    for polynomial in range(p.l + p.k):
        for last in (False, True):
            assert c.sign(out_of_range(p, sk, polynomial, last), b"m") == BAD_KEY


@cache
def capped():
    export = side_by_side(["brs22", "scratch", "gks21-flash"], "portable")
    return Host(export.files, (*SANITIZED, "-DLAB_MAX_ATTEMPTS=2")), export


@pytest.mark.slow
@pytest.mark.parametrize("name", ["brs22", "scratch", "gks21-flash"])
def test_reaching_a_lowered_cap_is_an_error_that_leaves_nothing(name):
    c = Exported(*capped(), name)
    (_, two), (_, three) = work(c.p, rejections=("z",)), work(c.p)
    assert c.sign(two.sk, two.message, two.context, two.rnd) == two.signature
    assert c.sign(three.sk, three.message, three.context, three.rnd) == TOO_MANY_ATTEMPTS
    assert c.sign(out_of_range(c.p, two.sk, 0, last=False), b"m") == BAD_KEY


def test_a_misaligned_expanded_key_is_refused():
    c = Exported(*capped(), "gks21-flash")
    sk = work(P44)[1].sk
    key = c.expand(sk)
    status, [sig] = c.call("sign", output(SIG), None, 0, None, 0, None, Buffer(key, misalign=2))
    assert (status, sig) == (BAD_ARGUMENT, bytes(SIG))
    assert c.call("expand", output(len(key), 2), Buffer(sk)) == (BAD_ARGUMENT, [bytes(len(key))])


@pytest.mark.parametrize("cap", [16384, 0, -1])
def test_a_cap_that_would_wrap_the_mask_counter_does_not_compile(tmp_path, cap):
    need("gcc")
    lab.export("ML-DSA-44", tmp_path, only="sign", target="portable")
    run("gcc", "-fsyntax-only", "-DLAB_MAX_ATTEMPTS=16383", "lab.c", cwd=tmp_path)
    with pytest.raises(AssertionError, match="counter would wrap"):
        run("gcc", "-fsyntax-only", f"-DLAB_MAX_ATTEMPTS={cap}", "lab.c", cwd=tmp_path)


@pytest.mark.slow
def test_the_default_cap_allows_821_attempts():
    case = edge_cases("ML-DSA-44", search=0, attempts=821).sign[-1]
    assert len(case.rejections) == 820
    assert standard("ML-DSA-44").sign(case.sk, case.message) == case.signature


def test_each_kind_of_rejection_is_retried():
    examples = rejection_examples("ML-DSA-44")
    assert set(examples) == {"z", "r0", "ct0", "hints"}
    for case in examples.values():
        assert standard("ML-DSA-44").sign(case.sk, case.message) == case.signature


def test_contexts():
    c, (_, key) = standard("ML-DSA-44"), work(P44)
    longest = sign_case(P44, "", key.sk, key.pk, b"m", b"c" * 255).signature
    assert c.sign(key.sk, b"m", b"c" * 255) == longest
    assert c.verify(key.pk, b"m", longest, b"c" * 255) == OK
    assert c.sign(key.sk, b"m", b"c" * 256) == BAD_ARGUMENT
    assert c.verify(key.pk, b"m", longest, b"c" * 256) == BAD_ARGUMENT
    assert c.mu(bytes(64), b"c" * 256, []) == BAD_ARGUMENT
    empty = Buffer(b""), 0
    reply = c.call("sign", output(SIG), *empty, *empty, None, Buffer(key.sk))
    assert reply == (OK, [c.sign(key.sk, b"", None)])


def test_the_greatest_context_length_does_not_pass_for_mu():
    c, (_, key), mu = standard("ML-DSA-44"), work(P44), bytes(64)
    signature, inputs = c.sign_mu(key.sk, mu), (Buffer(mu), 64, None, -1)
    assert c.call("verify", Buffer(signature), SIG, *inputs, Buffer(key.pk))[0] == BAD_ARGUMENT
    assert c.call("sign", output(SIG), *inputs, None, Buffer(key.sk))[0] == BAD_ARGUMENT


def test_round_31_refuses_a_context():
    c = standard("Dilithium2")
    _, case = work(c.p)
    assert c.sign(case.sk, b"m", b"c") == BAD_ARGUMENT
    assert c.verify(case.pk, case.message, case.signature, b"c") == BAD_ARGUMENT


@pytest.mark.parametrize("length", [0, 1, SIG - 1, SIG + 1])
def test_a_signature_of_another_length_is_invalid(length):
    c, (_, case) = standard("ML-DSA-44"), work(P44)
    signature = (case.signature + b"\0")[:length]
    assert c.verify(case.pk, case.message, signature, case.context) == INVALID
    assert c.verify_mu(case.pk, bytes(64), signature) == INVALID


@pytest.mark.parametrize(("what", "size"), [("m", 9), ("ctx", 9), ("rnd", 32), ("sk", 2560)])
def test_an_input_that_overlaps_the_signature_is_refused_and_survives(what, size):
    c, sk = standard("ML-DSA-44"), work(P44)[1].sk
    data = sk if what == "sk" else b"x" * size
    for gap, expected in [(-1, BAD_ARGUMENT), (0, OK)]:
        for input_at, sig_at in [(SIG + gap, 0), (0, size + gap)]:
            block = (PAINT * input_at + data).ljust(SIG + size, PAINT)
            given = {"m": Buffer(b"x" * 9), "ctx": Buffer(b"x" * 9), "rnd": None, "sk": Buffer(sk)}
            given[what] = Inside(0, input_at)
            arguments = given["m"], 9, given["ctx"], 9, given["rnd"], given["sk"]
            status, [after] = c.call(
                "sign", Buffer(block, True, start=sig_at), *arguments, ran=not gap
            )
            assert status == expected
            assert after[input_at : input_at + size] == data


@pytest.mark.parametrize("operation", ["sign", "verify"])
def test_a_signature_that_overlaps_the_arena_is_refused(operation):
    c, case = standard("ML-DSA-44"), work(P44)[1]
    size = c.plans[operation].arena_bytes
    message = [word for x in (case.message, case.context) for word in (Buffer(x), len(x))]
    for gap, expected in [(-1, BAD_ARGUMENT), (0, OK)]:
        block = PAINT * (size + gap) + case.signature
        sig = Buffer(block, True, start=size + gap)
        if operation == "sign":
            arguments = sig, *message, None, Buffer(case.sk)
        else:
            arguments = sig, SIG, *message, Buffer(case.pk)
        reply = c.caller.call(f"{c.scope}_{operation}", *arguments, Inside(0, 0))
        assert reply.status == expected
        assert (reply.outputs[0] == block) == (expected == BAD_ARGUMENT)


def test_mu_inside_the_signature_is_refused():
    c, sk = standard("ML-DSA-44"), Buffer(work(P44)[1].sk)
    reply = c.call("sign_mu", output(SIG), Inside(0, 100), None, sk, ran=False)
    assert reply == (BAD_ARGUMENT, [PAINT * SIG])


def test_a_misaligned_arena_is_refused():
    c, (seed, case) = standard("ML-DSA-44"), work(P44)
    pk, sk, sig = Buffer(case.pk), Buffer(case.sk), Buffer(case.signature)
    calls = {
        "keygen": (output(P44.pk_bytes), output(P44.sk_bytes), Buffer(seed)),
        "sign": (output(SIG), None, 0, None, 0, None, sk),
        "sign_mu": (output(SIG), Buffer(bytes(64)), None, sk),
        "verify": (sig, SIG, None, 0, None, 0, pk),
        "verify_mu": (sig, SIG, Buffer(bytes(64)), pk),
    }
    for function, arguments in calls.items():
        arena = c.arena(function.removesuffix("_mu"), misalign=2)
        assert c.caller.call(f"{c.scope}_{function}", *arguments, arena).status == BAD_ARGUMENT


# Bytes of 0xff are never candidates, so padding a stream with them must change nothing. A's gets a
# block of them before each real one, and c's gets one just after its signs.
PADDED_STREAMS = """
#include <stdint.h>
#include <string.h>
extern int padding_c;
#define PADDED(permute, shake) do { \\
    static uint8_t saved[200], padding_a; \\
    uint8_t *bytes = (uint8_t *)(shake)->state; \\
    if ((shake)->rate == 168 && (padding_a ^= 1)) { \\
        memcpy(saved, bytes, 200), memset(bytes, 0xff, 168); \\
    } else if ((shake)->rate == 168) { \\
        memcpy(bytes, saved, 200), permute((shake)->state); \\
    } else if (padding_c == 2) { \\
        memcpy(bytes, saved, 200), memset(bytes, 0xff, 8), padding_c = 0; \\
    } else { \\
        permute((shake)->state); \\
        if (padding_c) \\
            memcpy(saved, bytes, 200), memset(bytes + 8, 0xff, 128), padding_c = 2; \\
    } \\
} while (0)
"""


@pytest.mark.slow
def test_a_and_c_may_need_more_blocks_of_their_streams():
    export = lab.export("ML-DSA-44", target="portable")
    files = edited(
        export.files, "lab_kernels.c", r"(lab_keccak_f)\(shake->state", r"PADDED(\1, shake"
    )
    files = edited(
        files,
        "lab.c",
        r"lab_k_sample_in_ball[^;]*;",
        r"padding_c = 1; \g<0> if (padding_c) return 9;",
    )
    files["lab_kernels.c"] = PADDED_STREAMS + files["lab_kernels.c"]
    files["lab.c"] = "int padding_c;\n" + files["lab.c"]
    assert_matches_spec(Exported(Host(files), export))


def test_the_harness_catches_a_short_arena_and_missing_wipes():
    export = lab.export("ML-DSA-44", only="sign", target="portable")
    files = edited(export.files, "lab.c", r"1 : operation->written", "1 : 1")
    files = edited(files, "lab.c", r"buffers\[i\]\.size", r"\g<0> - (status == LAB_OK)")
    c, sk = Exported(Host(files, ("-O0", "-fsanitize=address")), export), work(P44)[1].sk
    with pytest.raises(AssertionError, match="output unwiped"):
        c.sign(sk, b"m", bytes(256))
    with pytest.raises(AssertionError, match="arena unwiped"):
        c.sign(sk, b"m")
    short = output(c.plans["sign"].arena_bytes - 2)
    with pytest.raises(AssertionError, match="heap-buffer-overflow"):
        c.caller.call("lab_sign", output(SIG), None, 0, None, 0, None, Buffer(sk), short)


def mutated(draw, p, pk, signature):
    """Most changes keep the signature well formed, so that the verifier runs to its end."""
    pk, sig = bytearray(pk), bytearray(signature)
    hints = len(sig) - p.omega - p.k
    match draw.randrange(8):
        case 0:
            sig[draw.randrange(hints)] ^= 1 << draw.randrange(8)
        case 1:
            sig[draw.randrange(hints, len(sig))] = draw.randrange(256)
        case 2:
            sig[-draw.randint(1, p.k)] = draw.choice([0, p.omega, p.omega + 1, 255])
        case 3:
            totals = sorted(draw.choices(range(p.omega + 1), k=p.k))
            rows = (draw.sample(range(256), n) for n in np.diff([0, *totals]))
            positions = bytes(position for row in rows for position in sorted(row))
            sig[hints:] = positions.ljust(p.omega, b"\0") + bytes(totals)
        case 4:
            pk[draw.randrange(len(pk))] ^= 1 << draw.randrange(8)
        case 5:
            pk[32:] = draw.choice([b"\0", b"\xff", draw.randbytes(1)]) * (len(pk) - 32)
        case 6:
            sig[: p.c_tilde_bytes] = draw.randbytes(p.c_tilde_bytes)
        case 7:
            start = draw.randrange(len(sig))
            sig[start : start + draw.randrange(40)] = draw.randbytes(draw.randrange(40))
    return bytes(pk), bytes(sig)


@pytest.mark.sample("ML-DSA-65")
@pytest.mark.parametrize("rounds", [100, pytest.param(1500, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", [*ML_DSA, "Dilithium3"])
def test_the_verifier_survives_fuzzing(name, rounds):
    c, draw = standard(name), random.Random(rounds)
    _, case = work(c.p)
    seen = []
    spec = lab.scheme(name, observer=lambda label, _: seen.append(label))
    for number in range(rounds):
        pk, signature = case.pk, case.signature
        for _ in range(draw.choice([0, *[1] * 12, 2, 3])):
            if len(signature) == c.p.sig_bytes:
                pk, signature = mutated(draw, c.p, pk, signature)
        verdict = c.verify(pk, case.message, signature, case.context)
        assert verdict in (OK, INVALID)
        if verdict == OK or number % 5 == 0:
            assert (verdict == OK) == spec.verify(pk, case.message, signature, case.context)
    assert seen.count("c_tilde_prime") > rounds / 15, "too few got past the first checks"
