"""Each named value of key generation, signing or verification, as the spec computes it."""

from collections.abc import Callable
from typing import Any

from allocator.errors import choose
from dilithium_lab.spec.parameters import Parameters, parameters
from dilithium_lab.spec.scheme import Scheme, Value
from dilithium_lab.vectors.diagnosis import describe
from dilithium_lab.vectors.values import Step, Steps

METHODS = ("keygen", "sign", "verify", "sign_internal", "verify_internal", "sign_mu", "verify_mu")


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
    return Steps(f"{describe(p)} {operation}", tuple(seen))
