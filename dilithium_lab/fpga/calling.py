"""From the scheme's arguments to a schedule's inputs, and from its outputs to the result."""

from collections.abc import Callable
from typing import Any

from allocator.program.run import Run
from dilithium_lab.kernels.hashing import Message
from dilithium_lab.spec import TooManyAttempts, arguments
from dilithium_lab.spec.parameters import Parameters

_Inputs = dict[str, Any]


def _keygen(p: Parameters, seed: bytes | None = None) -> _Inputs:
    return {"seed": arguments.check_seed(p, seed)}


def _sign(
    p: Parameters,
    sk: bytes,
    message: bytes,
    context: bytes | None = b"",
    *,
    deterministic: bool = False,
    rnd: bytes | None = None,
    prehash: str | None = None,
) -> _Inputs:
    return {
        "sk": arguments.check_sk(p, sk),
        "message": Message(arguments.frame_message(p, message, context, prehash)),
        "rnd": arguments.choose_rnd(p, deterministic, rnd),
    }


def _verify(
    p: Parameters,
    pk: bytes,
    message: bytes,
    signature: bytes,
    context: bytes | None = b"",
    *,
    prehash: str | None = None,
) -> _Inputs:
    signature = arguments.as_bytes("signature", signature)
    return {
        "pk": arguments.check_pk(p, pk),
        "message": Message(arguments.frame_message(p, message, context, prehash)),
        # The hardware takes a fixed length. Any other is invalid, as these bytes are.
        "sig": signature if len(signature) == p.sig_bytes else b"\xff" * p.sig_bytes,
    }


INPUTS: dict[str, Callable[..., _Inputs]] = {"keygen": _keygen, "sign": _sign, "verify": _verify}


def result(operation: str, run: Run) -> tuple[bytes, bytes] | bytes | bool:
    if operation == "verify":
        return run.failure is None
    if run.failure:
        raise TooManyAttempts(len(run.rejections))
    return (run.outputs["pk"], run.outputs["sk"]) if operation == "keygen" else run.outputs["sig"]
