"""The operations that `--stream` chooses: their arguments in Python, and their functions in C."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from allocator.errors import InputError
from allocator.program import Program, Record, Run
from dilithium_lab.engine.interface import Argument, Entry, Parameter
from dilithium_lab.engine.options import Options
from dilithium_lab.engine.plan import OperationPlan
from dilithium_lab.engine.scheme import Inputs, buffers
from dilithium_lab.kernels.formats import Message
from dilithium_lab.mldsa import calling, samples
from dilithium_lab.mldsa.operations import EXPAND, PUBLIC_KEY, MlDsaOperation, Sign, Verify
from dilithium_lab.schedules.keys import BAD_KEY
from dilithium_lab.schedules.sign import sign
from dilithium_lab.schedules.streamed_keygen import public_key_stream
from dilithium_lab.schedules.streamed_verify import verify_stream
from dilithium_lab.spec import Parameters, Scheme, arguments
from dilithium_lab.spec.hashing import shake256

Reader = Callable[[int, int], bytes]
Writer = Callable[[bytes], object]


class _PublicKey(MlDsaOperation):
    def inputs(self, plan: OperationPlan, /, seed: bytes, *, write: Writer | None = None) -> Inputs:
        """No secret key comes out, so the seed is the caller's to choose and to keep."""
        seed = arguments.as_bytes("seed", seed)
        return {"pk": write, "seed": arguments.check_seed(plan.parameters, seed)}

    def result(self, run: Run) -> Any:
        return run.outputs["pk"]

    def entries(self, p: Parameters, options: Options, program: Program) -> Sequence[Entry]:
        given = [Argument.of(each) for each in buffers(program)]
        return [Entry("public_key_stream", self.purpose, given, replaces="keygen")]


class _Sign(Sign):
    def inputs(
        self, plan: OperationPlan, /, *args: Any, write: Writer | None = None, **kwargs: Any
    ) -> Inputs:
        p, given = plan.parameters, dict(super().inputs(plan, *args, **kwargs))
        key, [storage] = given["sk"], (x.format for x in buffers(plan.program) if x.id == "sk")
        if isinstance(storage, Record):
            tr = key[storage.offsets["tr"] :][: p.tr_bytes]
        else:
            tr = shake256(Scheme(p).keygen(key)[0], p.tr_bytes)
        mu = _mu(p, tr, given.pop("message"))
        return {"sig": write, "mu": mu, **given}

    def workload(self, p: Parameters, messages: Sequence[bytes] | None) -> Sequence[Inputs]:
        return [_signing(p, **each) for each in super().workload(p, messages)]

    def _entries(
        self, p: Parameters, usual: Mapping[str, Argument], *last: Argument
    ) -> Sequence[Entry]:
        return [Entry("_stream", self.purpose, [usual["sig"], usual["mu"], *last])]


class _Verify(Verify):
    def inputs(
        self,
        plan: OperationPlan,
        /,
        pk: bytes | Reader,
        message: bytes | None = None,
        signature: bytes | Reader | None = None,
        context: bytes | None = b"",
        *,
        prehash: str | None = None,
        mu: bytes | None = None,
        tr: bytes | None = None,
    ) -> Inputs:
        """A key that is given as a function is not trusted, and so needs `tr`."""
        p, reader = plan.parameters, calling.Inputs(plan.parameters)
        if callable(pk) and tr is None:
            raise InputError("a key that is read through a function needs its trusted tr; pass tr=")
        key = pk if callable(pk) else arguments.check_pk(p, pk)
        tr = shake256(key, p.tr_bytes) if tr is None and not callable(key) else tr
        if len(tr := arguments.as_bytes("tr", tr)) != p.tr_bytes:
            raise InputError(f"the tr of {p.name} has {p.tr_bytes} bytes, not {len(tr)}")
        return {
            "sig": signature if callable(signature) else reader.signature(signature),
            "mu": _mu(p, tr, reader.message(message, context, prehash, mu)),
            "pk": key,
            "tr": tr,
        }

    def workload(self, p: Parameters, messages: Sequence[bytes] | None) -> Sequence[Inputs]:
        return [_verifying(p, **each) for each in super().workload(p, messages)]

    def entries(self, p: Parameters, options: Options, program: Program) -> Sequence[Entry]:
        sig, *rest = (Argument.of(each) for each in buffers(program))
        sig = replace(
            sig,
            parameters=[*sig.parameters, Parameter("siglen", "size_t")],
            passed=lambda inputs: [inputs["sig"], p.sig_bytes],
            refusals=[(f"siglen != {p.sig_bytes}u", "INVALID")],
        )
        return [Entry("_stream", self.purpose, [sig, *rest])]


def _verifying(p: Parameters, sig: bytes, message: Message, pk: bytes) -> Inputs:
    """The inputs of plain verification, as the streamed one takes them."""
    tr = shake256(pk, p.tr_bytes)
    return {"sig": sig, "mu": _mu(p, tr, message), "pk": pk, "tr": tr}


def _signing(p: Parameters, message: Message, rnd: bytes | None, sk: bytes) -> Inputs:
    return {"mu": samples.mu_of(p, message), "rnd": rnd, "sk": sk}


def _sign_oracle(p: Parameters, mu: bytes, rnd: bytes | None, sk: bytes) -> dict[str, bytes]:
    return {"sig": Scheme(p).sign_mu(sk, mu, deterministic=rnd is None, rnd=rnd)}


def _mu(p: Parameters, tr: bytes, message: Message) -> bytes:
    return message.data if message.is_mu else shake256(tr + message.data, p.mu_bytes)


def _verify_oracle(
    p: Parameters, sig: bytes, mu: bytes, pk: bytes, tr: bytes
) -> dict[str, bytes] | str:
    if shake256(pk, p.tr_bytes) != tr:
        return "key"
    return {} if Scheme(p).verify_mu(pk, mu, sig) else "hash"


OPERATIONS = (
    _PublicKey(
        "keygen",
        public_key_stream,
        samples.for_keygen,
        lambda p, seed: {"pk": Scheme(p).keygen(seed)[0]},
        purpose="Writes the public key of a seed, which is secret. It takes KEYGEN_ARENA_BYTES.",
    ),
    _Sign(
        "sign",
        sign,
        lambda p: (_signing(p, **each) for each in samples.for_sign(p)),
        _sign_oracle,
        purpose="Writes a signature, once an attempt has passed every check. It takes "
        "SIGN_ARENA_BYTES.",
        statuses={BAD_KEY: "BAD_KEY"},
        precomputation=EXPAND,
    ),
    _Verify(
        "verify",
        verify_stream,
        lambda p: (_verifying(p, **each) for each in samples.for_verify(p)),
        _verify_oracle,
        purpose="LAB_OK if the signature is valid, and the key is the one whose hash is `tr`. It "
        "takes VERIFY_ARENA_BYTES.",
    ),
    PUBLIC_KEY,
)


def _streamed(p: Parameters) -> dict[str, Any]:
    """Within 3 KiB of whole RAM on a Cortex-M4, at every level."""
    return {
        "w_bits": 24,
        "verify.window": 64,
        "ct": "schoolbook",
        "product_window": 64,
        "cs": "lanes",
        "keep": 1,
        "shortlist": "on",
        "order": "r0",
    }


STRATEGIES = {"streamed": _streamed}
