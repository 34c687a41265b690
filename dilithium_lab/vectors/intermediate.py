"""Each named value of key generation, signing or verification, as the spec computes it."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from allocator.errors import choose
from dilithium_lab.spec.ntt import inverse_ntt
from dilithium_lab.spec.parameters import Parameters, parameters
from dilithium_lab.spec.rounding import centered, low_bits, make_hint, norm
from dilithium_lab.spec.scheme import Scheme, Value
from dilithium_lab.vectors.diagnosis import describe
from dilithium_lab.vectors.values import Step, Steps

METHODS = ("keygen", "sign", "verify", "sign_internal", "verify_internal", "sign_mu", "verify_mu")

_VERIFY_CHECKS = ("length", "challenge", "hints", "z", "hash")


def steps(name: str | Parameters, operation: str, *arguments: Any, **keywords: Any) -> Steps:
    """Call a method of `Scheme` with these arguments, and keep every value that it computes."""
    p, operation = parameters(name), choose("operation", operation, METHODS)
    seen: list[Step] = []
    attempt: int | None = None

    def observe(label: str, value: Value) -> None:
        nonlocal attempt
        if label == "attempt" and isinstance(value, int):
            attempt = value
        else:
            seen.append(Step(label, value, attempt))

    method: Callable[..., object] = getattr(Scheme(p, observe), operation)
    result = method(*arguments, **keywords)
    if isinstance(result, bool):
        seen.append(Step("valid", int(result)))
    given = inspect.signature(method).bind(*arguments, **keywords).arguments
    if operation.startswith("sign") and given.get("deterministic") and p.version.hedged:
        given["rnd"] = bytes(p.rnd_bytes)
    inputs = tuple(
        Step(label, bytes(value))
        for label, value in given.items()
        if isinstance(value, bytes | bytearray) and label != "mu"
    )
    run = Steps(f"{describe(p)} {operation}", tuple(seen), inputs=inputs)
    return replace(run, unshown=tuple(_later_checks(p, run)))


def _later_checks(p: Parameters, run: Steps) -> Iterator[Step]:
    """After each rejection, the values of the checks that were not reached, and which may fail."""
    reached = {(step.number, step.name) for step in run}
    for step in run:
        if step.name != "rejected":
            continue
        if (number := step.number) is None:
            later = _VERIFY_CHECKS[_VERIFY_CHECKS.index(str(step.value)) + 1 :]
            yield from (Step("rejected", check) for check in later)
            continue
        cs2, ct0 = (
            centered(inverse_ntt(run["c_hat", number] * run[name])) for name in ("s2_hat", "t0_hat")
        )
        r = run["w", number] - cs2
        r0, h = low_bits(r, p.gamma2), make_hint(-ct0, r + ct0, p.gamma2)
        fails = {"r0": norm(r0) >= p.gamma2 - p.beta, "ct0": norm(ct0) >= p.gamma2}
        values = {"cs2": cs2, "r0": r0, "ct0": ct0}
        # Past those bounds, the two usual ways to make hints do not agree.
        fails["hints"] = any(fails.values()) or h.sum() > p.omega
        if not fails["r0"] and not fails["ct0"]:
            values["h"] = h
        yield from (Step(k, v, number) for k, v in values.items() if (number, k) not in reached)
        yield from (Step("rejected", check, number) for check, failed in fails.items() if failed)
