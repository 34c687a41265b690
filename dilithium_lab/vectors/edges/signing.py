"""Signing cases: each bound from both sides, each kind of rejection, and long runs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from allocator.errors import InputError
from dilithium_lab.spec.parameters import N, Parameters, parameters
from dilithium_lab.spec.rounding import norm
from dilithium_lab.spec.sampling import SHAKE256_RATE
from dilithium_lab.spec.scheme import REJECTIONS, Scheme, TooManyAttempts, scheme
from dilithium_lab.vectors.cases import KeygenCase, Log, SignCase, sign_case
from dilithium_lab.vectors.draws import draw_bytes
from dilithium_lab.vectors.edges.attempts import (
    Attempt,
    bounds,
    first_attempts,
    secrets_of,
    with_secrets,
)
from dilithium_lab.vectors.edges.crafting import Coefficient, HintCount, extreme_t0, tune_t0
from dilithium_lab.vectors.progress import progress

Goal = Coefficient | HintCount

_MAX_MESSAGES = 5000
_SHORT_RUN = 6


def reachable_rejections(p: Parameters) -> tuple[str, ...]:
    """c * t0 is a sum of tau terms of at most 2^(d-1), which in most sets cannot reach gamma2."""
    return tuple(r for r in REJECTIONS if r != "ct0" or p.tau << (p.d - 1) >= p.gamma2)


@lru_cache(maxsize=16)
def _rejection_examples(p: Parameters) -> tuple[tuple[str, SignCase], ...]:
    sk = scheme(p).keygen(bytes(p.seed_bytes))[1]
    t0 = secrets_of(p, sk)["t0"]
    t0[: (p.k + 2) // 4] = extreme_t0(p)[: (p.k + 2) // 4]
    sk = with_secrets(p, sk, {"t0": t0})
    found: dict[str, bytes] = {}
    messages = _messages("each kind of rejection")
    while len(found) < len(reachable_rejections(p)):
        message, log = next(messages), Log()
        with suppress(TooManyAttempts):
            Scheme(p, log, _SHORT_RUN).sign(sk, message, deterministic=True)
            found = dict.fromkeys(log.rejections, message) | found
    return tuple(
        (reason, sign_case(p, f"an attempt is rejected for {reason}", sk, None, found[reason]))
        for reason in reachable_rejections(p)
    )


def rejection_examples(name: str | Parameters = "ML-DSA-44") -> dict[str, SignCase]:
    """For each kind of rejection that the set can reach, a short deterministic run that meets it.

    All share one crafted key, so their signatures do not verify.
    """
    return dict(_rejection_examples(parameters(name)))


def sign_cases(
    p: Parameters, keys: Sequence[KeygenCase], search: int, attempts: int
) -> list[SignCase]:
    sk, pk = keys[0].sk, keys[0].pk
    goals = list(_goals(p))
    found, longest = _search(p, sk, goals, search)
    cases = [sign_case(p, key.label, key.sk, key.pk, b"edge") for key in keys]
    cases += _framing_cases(p, sk, pk)
    for goal in goals:
        if goal in found:
            cases.append(sign_case(p, goal.label, sk, pk, found[goal]))
        else:
            cases.append(_crafted_case(p, sk, goal))
    no_t0 = with_secrets(p, sk, {"t0": np.zeros((p.k, N), np.int64)})
    cases.append(sign_case(p, "no hints at all", no_t0, None, b"edge"))
    run = sign_case(p, "", sk, pk, longest)
    cases.append(replace(run, label=f"the longest run found: {len(run.rejections) + 1} attempts"))
    return [*cases, _long_run(p, sk, attempts)]


def _goals(p: Parameters) -> Iterator[Goal]:
    symbols = {"z": "gamma1 - beta", "r0": "gamma2 - beta", "ct0": "gamma2"}
    for name, bound in bounds(p).items():
        if name not in reachable_rejections(p):
            continue
        for sign, prefix in ((1, "+"), (-1, "-")):
            edge = f"{name} reaches {prefix}({symbols[name]}"
            yield Coefficient(f"{edge}): retry", name, sign * bound, rejected=True)
            yield Coefficient(f"{edge} - 1): accept", name, sign * (bound - 1))
    yield HintCount("omega + 1 hints: retry", p.omega + 1)
    yield HintCount("exactly omega hints: accept", p.omega)
    low = "the hint's low part is"
    yield Coefficient(f"{low} -gamma2 and w1 = 0: no hint", "low", -p.gamma2, w1_is_zero=True)
    yield Coefficient(f"{low} -gamma2 and w1 > 0: a hint", "low", -p.gamma2, w1_is_zero=False)
    yield Coefficient(f"{low} -gamma2 - 1 and w1 = 0: a hint", "low", -p.gamma2 - 1, False, True)
    yield Coefficient(f"{low} -gamma2 + 1: no hint", "low", -p.gamma2 + 1, w1_is_zero=False)
    yield Coefficient(f"{low} +gamma2: no hint", "low", p.gamma2)
    yield Coefficient(f"{low} +gamma2 + 1: a hint", "low", p.gamma2 + 1)


def _framing_cases(p: Parameters, sk: bytes, pk: bytes) -> Iterator[SignCase]:
    yield sign_case(p, "an empty message", sk, pk, b"")
    yield sign_case(
        p, "a message of many blocks", sk, pk, draw_bytes("long", 10 * SHAKE256_RATE + 7)
    )
    room = SHAKE256_RATE - p.tr_bytes - 2 * p.version.frames_message
    for extra, words in ((-1, "one byte short of"), (0, "at"), (1, "one byte past")):
        label = f"the input of mu ends {words} the end of a block"
        yield sign_case(p, label, sk, pk, draw_bytes(label, room + extra))
    yield sign_case(p, "randomized signing", sk, pk, b"edge", rnd=draw_bytes("rnd", p.rnd_bytes))
    if p.version.frames_message:
        yield sign_case(p, "an absent context, the same as an empty one", sk, pk, b"edge", None)
        yield sign_case(p, "a context of 255 bytes", sk, pk, b"edge", draw_bytes("context", 255))


def _search(
    p: Parameters, sk: bytes, goals: Sequence[Goal], count: int
) -> tuple[dict[Goal, bytes], bytes]:
    """The goals that an honest key meets in `count` messages, and the slowest of those messages."""
    secrets = secrets_of(p, sk)
    found: dict[Goal, bytes] = {}
    longest = (0, _message(0))
    for n in progress(range(count), "message"):
        log = Log()
        Scheme(p, log).sign(sk, _message(n), deterministic=True)
        longest = max(longest, (len(log.attempts), _message(n)))
        for seen in log.attempts:
            if _is_close(p, seen):
                attempt = Attempt(p, secrets, seen["y"], seen["w"], seen["c"])
                found |= {g: _message(n) for g in goals if g not in found and g.is_met(attempt)}
    return found, longest[1]


def _is_close(p: Parameters, seen: dict[str, Any]) -> bool:
    """A quick test on the signer's own values, which every attempt that meets a goal passes."""
    reason = seen.get("rejected")
    if reason in bounds(p):
        return norm(seen[reason]) == bounds(p)[reason]
    edges = any(norm(seen[name]) == bound - 1 for name, bound in bounds(p).items())
    tie = (abs(abs(seen["r0"] + seen["ct0"]) - p.gamma2) <= 1).any()
    return bool(edges or tie or seen["h"].sum() >= p.omega)


def _crafted_case(p: Parameters, sk: bytes, goal: Goal) -> SignCase:
    messages = _messages(goal.label)
    while True:
        message = next(messages)
        attempt = goal.craft(first_attempts(p, sk, message, 1)[0])
        if goal.is_met(attempt):
            with suppress(TooManyAttempts):
                crafted = with_secrets(p, sk, attempt.secrets)
                return sign_case(p, goal.label, crafted, None, message, cap=4 * _SHORT_RUN)


def _long_run(p: Parameters, sk: bytes, count: int) -> SignCase:
    """Give too many hints to each earlier attempt that would have passed."""
    label = f"a run of {count} attempts, which takes the mask counter to {count * p.l - 1}"
    messages = _messages(label)
    while True:
        message = next(messages)
        *earlier, last = first_attempts(p, sk, message, count)
        if last.failures:
            continue
        rivals = [attempt for attempt in earlier if not attempt.failures & {"z", "r0"}]
        least, most = [p.omega + 1] * len(rivals), [p.k * N] * len(rivals)
        t0 = tune_t0(extreme_t0(p), [*rivals, last], [*least, 0], [*most, p.omega])
        with suppress(TooManyAttempts):
            case = sign_case(p, label, with_secrets(p, sk, {"t0": t0}), None, message, cap=count)
            if len(case.rejections) == count - 1:
                return case


def _message(number: int) -> bytes:
    return f"message {number}".encode()


def _messages(purpose: str) -> Iterator[bytes]:
    yield from map(_message, range(_MAX_MESSAGES))
    raise InputError(f"none of {_MAX_MESSAGES} messages gives {purpose}; try a standard set")
