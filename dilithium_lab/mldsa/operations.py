"""Key generation, signing and verification: their arguments in Python, and their functions in C."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from allocator.errors import InputError
from allocator.program import Program, Run
from allocator.program.language import ALL_ATTEMPTS, ATTEMPTS
from dilithium_lab.engine.interface import Argument, Entry, Parameter, pausing
from dilithium_lab.engine.options import Options
from dilithium_lab.engine.plan import OperationPlan
from dilithium_lab.engine.scheme import Inputs, Operation, buffers
from dilithium_lab.mldsa import calling, samples
from dilithium_lab.mldsa.messages import typical_messages
from dilithium_lab.schedules.keygen import keygen, public_key
from dilithium_lab.schedules.keys import BAD_KEY, expand
from dilithium_lab.schedules.sign import sign
from dilithium_lab.schedules.verify import verify
from dilithium_lab.spec import Scheme, arguments
from dilithium_lab.spec.parameters import Parameters
from dilithium_lab.tradeoffs.rejection import pass_rates

_FROM_MU = "The same, from mu in place of the message and context."
_SOME_ATTEMPTS = (
    "The same, but with only `count` attempts, from number `first`. After LAB_PAUSED, call it with "
    "`first + count` and the same other arguments. Start at 0 to get the standard's signature."
)
_KEY_EXAMPLES = {"standard": "sk", "seed": "seed", "expanded": "(const uint8_t *)expanded"}
_MESSAGE_EXTENTS = [
    ("message.data", "message.length"),
    ("message.context", "message.context_length"),
]


class MlDsaOperation(Operation):
    def inputs(self, plan: OperationPlan, /, *args: Any, **kwargs: Any) -> Inputs:
        """Those of the spec. Signing and verification also take `mu=` in place of a message."""
        key = partial(_signing_key, plan)
        reader = calling.Inputs(plan.parameters, key, plan.program.pauses)
        inputs: Inputs = getattr(reader, self.name)(*args, **kwargs)
        return inputs

    def result(self, run: Run) -> Any:
        return calling.result(self.name, run)

    def workload(self, p: Parameters, messages: Sequence[bytes] | None) -> Sequence[Inputs]:
        return list(self.samples(p))

    def describe(self, p: Parameters, number: int, inputs: Inputs) -> str:
        return "the all-zero seed"


class Sign(MlDsaOperation):
    def check(self, p: Parameters) -> None:
        rates = pass_rates(p)
        remedies = {"z": "gamma1", "r0": "gamma2", "ct0": "gamma2", "hints": "omega or gamma2"}
        for check, remedy in remedies.items():
            if not getattr(rates, check):
                raise InputError(
                    f"{p.name} cannot sign: practically no attempt passes the check on {check}; "
                    f"raise {remedy}"
                )

    def adapt(self, p: Parameters, options: Options, sample: Inputs) -> Inputs:
        seed = {"sk": bytes(p.seed_bytes)} if options.key_format == "seed" else {}
        return {**({ATTEMPTS: ALL_ATTEMPTS} if options.pause == "on" else {}), **sample, **seed}

    def workload(self, p: Parameters, messages: Sequence[bytes] | None) -> Sequence[Inputs]:
        return [samples.signing(p, message) for message in messages or typical_messages(p)]

    def describe(self, p: Parameters, number: int, inputs: Inputs) -> str:
        return f"message {number}"

    def caller_bytes(self, p: Parameters, program: Program) -> int:
        """With `rnd`, whose format has no size because a deterministic signer leaves it out."""
        return super().caller_bytes(p, program) + p.rnd_bytes

    def plain(self, p: Parameters) -> Mapping[str, Any]:
        return {"rows": p.k, "keep": p.k}

    def entries(self, p: Parameters, options: Options, program: Program) -> Sequence[Entry]:
        usual = {each.id: Argument.of(each) for each in buffers(program)}
        rnd = Argument(
            "rnd",
            [Parameter("rnd", length=p.rnd_bytes)],
            lambda inputs: [inputs["rnd"]],
            extents=[("rnd", p.rnd_bytes)],
        )
        key = Parameter("sk", example=_KEY_EXAMPLES[options.key_format])
        sk = replace(usual["sk"], parameters=[key])
        entries = self._entries(p, usual, rnd, sk)
        if options.pause == "on" and not program.pauses:
            raise InputError("this schedule cannot pause; give its retry() the argument pause=True")
        return pausing(entries, _SOME_ATTEMPTS) if program.pauses else entries

    def _entries(
        self, p: Parameters, usual: Mapping[str, Argument], *last: Argument
    ) -> Sequence[Entry]:
        return _with_message(self.purpose, p, usual["sig"], *last)


class Verify(MlDsaOperation):
    def workload(self, p: Parameters, messages: Sequence[bytes] | None) -> Sequence[Inputs]:
        return list(samples.for_verify(p, (messages or typical_messages(p))[0]))

    def describe(self, p: Parameters, number: int, inputs: Inputs) -> str:
        if number == 1:
            return "a valid signature"
        return f"a signature damaged in byte {samples.damaged_positions(p)[number - 2]}"

    def entries(self, p: Parameters, options: Options, program: Program) -> Sequence[Entry]:
        sig = Argument(
            "sig",
            [Parameter("sig"), Parameter("siglen", "size_t")],
            lambda inputs: [inputs["sig"], len(inputs["sig"])],
            refusals=[(f"siglen != {p.sig_bytes}u", "INVALID")],
        )
        pk = next(Argument.of(each) for each in buffers(program) if each.id == "pk")
        return _with_message(self.purpose, p, sig, pk)


def _with_message(purpose: str, p: Parameters, first: Argument, *last: Argument) -> list[Entry]:
    """The function that takes a message and a context, and from FIPS 204 on one that takes mu."""

    def passed(inputs: Inputs) -> list[bytes | int | None]:
        message, context = inputs["message"].parts
        return [message, len(message), context or None, len(context)]

    longest = arguments.MAX_CONTEXT_BYTES * p.version.frames_message
    message = Argument(
        "message",
        [
            Parameter("m"),
            Parameter("mlen", "size_t"),
            Parameter("ctx", example="NULL"),
            Parameter("ctxlen", "size_t", example="0"),
        ],
        passed,
        "{m, mlen, ctx, ctxlen}",
        _MESSAGE_EXTENTS,
        [(f"ctxlen > {longest}", "BAD_ARGUMENT")],
    )
    mu = Argument(
        "message",
        [Parameter("mu", length=p.mu_bytes)],
        lambda inputs: [samples.mu_of(p, inputs["message"])],
        f"{{mu, {p.mu_bytes}, NULL, $MESSAGE_IS_MU}}",
    )
    entries = [
        Entry("", purpose, [first, message, *last]),
        Entry("_mu", _FROM_MU, [first, mu, *last]),
    ]
    return entries[: 1 + p.version.frames_message]


def _signing_key(plan: OperationPlan, p: Parameters, sk: bytes) -> bytes:
    sk = arguments.as_bytes("secret key", sk)
    if plan.choices.key_format == "seed":
        if len(sk) == p.sk_bytes:
            raise InputError("this plan signs from the seed; pass keygen's seed as the key")
        return arguments.check_seed(p, sk)
    if plan.expansion and len(sk) != plan.flash_key_bytes:
        expanded: bytes = plan.expansion.run(sk)
        return expanded
    return sk if plan.expansion else arguments.check_sk(p, sk)


EXPAND = MlDsaOperation(
    "expand",
    expand,
    samples.for_expand,
    purpose="Precomputes, once for each secret key, the EXPANDED_KEY_BYTES that signing reads.",
    statuses={BAD_KEY: "BAD_KEY"},
)
PUBLIC_KEY = MlDsaOperation(
    "public_key",
    public_key,
    samples.for_expand,
    lambda p, sk: {"pk": Scheme(p).public_key(sk)},
    purpose="Writes the public key of a secret key, whose t0 and tr must belong to it.",
    statuses={BAD_KEY: "BAD_KEY"},
    optional=True,
)
OPERATIONS = (
    MlDsaOperation(
        "keygen",
        keygen,
        samples.for_keygen,
        samples.keygen_oracle,
        purpose="Makes a key pair. `seed` is fresh random bytes, and as secret as the key.",
    ),
    Sign(
        "sign",
        sign,
        samples.for_sign,
        samples.sign_oracle,
        purpose="Writes a signature, which always has SIGNATURE_BYTES.",
        statuses={BAD_KEY: "BAD_KEY"},
        precomputation=EXPAND,
    ),
    Verify(
        "verify",
        verify,
        samples.for_verify,
        samples.verify_oracle,
        purpose="LAB_OK if the signature is valid. `pk` has PUBLIC_KEY_BYTES.",
    ),
    PUBLIC_KEY,
)
