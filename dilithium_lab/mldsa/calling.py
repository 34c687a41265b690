"""From the scheme's arguments to a schedule's inputs, and from its outputs to the result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from allocator.errors import InputError
from allocator.program.language import ALL_ATTEMPTS, ATTEMPTS
from allocator.program.run import PAUSED, TOO_MANY_ATTEMPTS, Run
from dilithium_lab.kernels.hashing import Message
from dilithium_lab.spec import Parameters, TooManyAttempts, arguments


@dataclass(frozen=True)
class Inputs:
    """A method for each operation. `signing_key` checks a key, and gives it as signing takes it."""

    p: Parameters
    signing_key: Callable[[Parameters, bytes], bytes] = arguments.check_sk
    pauses: bool = False

    def keygen(self, seed: bytes | None = None) -> dict[str, Any]:
        return {"seed": arguments.check_seed(self.p, seed)}

    def expand(self, sk: bytes) -> dict[str, Any]:
        return {"sk": arguments.check_sk(self.p, sk)}

    public_key = expand

    def sign(
        self,
        sk: bytes,
        message: bytes | None = None,
        context: bytes | None = b"",
        *,
        deterministic: bool = False,
        rnd: bytes | None = None,
        prehash: str | None = None,
        mu: bytes | None = None,
        attempts: range | None = None,
    ) -> dict[str, Any]:
        return self._share(attempts, fixed=deterministic or rnd is not None) | {
            "message": self.message(message, context, prehash, mu),
            "rnd": arguments.choose_rnd(self.p, deterministic, rnd),
            "sk": self.signing_key(self.p, sk),
        }

    def verify(
        self,
        pk: bytes,
        message: bytes | None = None,
        signature: bytes | None = None,
        context: bytes | None = b"",
        *,
        prehash: str | None = None,
        mu: bytes | None = None,
    ) -> dict[str, Any]:
        return {
            "message": self.message(message, context, prehash, mu),
            "pk": arguments.check_pk(self.p, pk),
            "sig": self.signature(signature),
        }

    def signature(self, given: bytes | None) -> bytes:
        """A schedule takes one length. Any other is invalid, as the bytes in its place are."""
        given = arguments.as_bytes("signature", given)
        return given if len(given) == self.p.sig_bytes else b"\xff" * self.p.sig_bytes

    def message(
        self, message: bytes | None, context: bytes | None, prehash: str | None, mu: bytes | None
    ) -> Message:
        if mu is None:
            message = arguments.as_bytes("message", message)
            framed = arguments.frame_message(self.p, message, context, prehash)
            return Message(framed, framed=self.p.version.frames_message)
        if message is not None or context or prehash:
            raise InputError("mu already covers the message and its context; give one or the other")
        return Message(arguments.check_mu(self.p, mu), is_mu=True)

    def _share(self, attempts: range | None, *, fixed: bool) -> dict[str, Any]:
        if attempts is None:
            return {ATTEMPTS: ALL_ATTEMPTS} if self.pauses else {}
        if not self.pauses:
            raise InputError("this plan makes all its attempts at once; plan it with pause=on")
        counted = isinstance(attempts, range) and attempts.step == 1
        if not counted or not 0 <= attempts.start <= attempts.stop < 2**32:
            raise InputError(f"attempts must be a range such as range(2, 4), not {attempts!r}")
        if not fixed:
            raise InputError("each part of a signing needs the same rnd; pass rnd= to all of them")
        return {ATTEMPTS: (attempts.start, len(attempts))}


def result(operation: str, run: Run) -> Any:
    if operation == "verify":
        return run.failure is None
    if run.failure == PAUSED:
        return None
    if run.failure == TOO_MANY_ATTEMPTS:
        raise TooManyAttempts(len(run.rejections))
    if run.failure:
        raise InputError(f"{operation} failed its check on {run.failure}")
    if operation == "keygen":
        return run.outputs["pk"], run.outputs["sk"]
    [output] = run.outputs.values()
    return output
