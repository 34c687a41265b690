"""An exported set behind the spec's interface, and the builds that the tests share."""

from dataclasses import replace
from functools import cache
from itertools import count

from export.callers import SANITIZED, Buffer, Emulated, Host

import dilithium_lab as lab
from dilithium_lab.engine.export.units import scope_of
from dilithium_lab.vectors.cases import sign_case

OK, INVALID, BAD_ARGUMENT, BAD_KEY, TOO_MANY_ATTEMPTS = 0, -1, -2, -3, -4
ML_DSA = ("ML-DSA-44", "ML-DSA-65", "ML-DSA-87")
ROUND_31 = ("Dilithium2", "Dilithium3", "Dilithium5")
EARLY_ROUNDS = ("Dilithium2-r2", "Dilithium3-r2", "Dilithium4-r2", "Dilithium3-r3.0")
CORES = ("cortex-m4", "cortex-m3", "cortex-m0plus")
PAINT = b"\xa5"
_MU_STATE_BYTES = 204


def secret(data, misalign=0):
    return Buffer(data, misalign=misalign, secret=((0, len(data)),))


def output(size, misalign=0):
    """To valgrind it starts undefined, so that a use of its old contents shows as well."""
    return Buffer(PAINT * size, True, misalign, ((0, size),))


class Exported:
    """One set. Every buffer but the arena is misaligned, by another amount in each call.

    Each call must leave the arena wiped, and a failed signing the signature buffer too.
    """

    def __init__(self, caller, export, name=None):
        self.caller = caller
        self.plans = {e.operation: e for e in export.plans if name in (None, e.parameters.name)}
        self.p = next(iter(self.plans.values())).parameters
        self.scope = (
            scope_of(export.scheme, self.p) if len(self.plans) < len(export.plans) else "lab"
        )
        self.replies = {}
        self.leaks = 0
        self.shifts = count()

    def keygen(self, seed):
        pk, sk = (output(size, self._shift()) for size in (self.p.pk_bytes, self.p.sk_bytes))
        status, outputs = self.call("keygen", pk, sk, secret(seed, self._shift()))
        assert status == OK
        return tuple(outputs)

    def expand(self, sk):
        """The expanded key, or the status of a failure."""
        expanded = output(self.plans["sign"].flash_key_bytes)
        return self._result(*self.call("expand", expanded, self._secret_key(sk)))

    def sign(self, sk, message, context=b"", rnd=None):
        """The signature, or the status of a failure. `sk` is the seed for a seed-only export."""
        return self._sign("sign", [*self._sized(message), *self._sized(context)], rnd, sk)

    def sign_mu(self, sk, mu, rnd=None):
        return self._sign("sign_mu", [self._input(mu)], rnd, sk)

    def verify(self, pk, message, signature, context=b""):
        sized = (word for each in (signature, message, context) for word in self._sized(each))
        return self.call("verify", *sized, self._input(pk))[0]

    def verify_mu(self, pk, mu, signature):
        return self.call("verify_mu", *self._sized(signature), self._input(mu), self._input(pk))[0]

    def tr(self, pk):
        arguments = output(_MU_STATE_BYTES), output(64, self._shift()), *self._sized(pk)
        return self.caller.call("lab_tr", *arguments).outputs[1]

    def mu(self, tr, context, pieces, *, prehashed=False):
        def step(name, state, *arguments):
            return self.caller.call(f"lab_mu_{name}", Buffer(state, True), *arguments)

        start = self._input(tr), *self._sized(context), int(prehashed)
        reply = step("start", PAINT * _MU_STATE_BYTES, *start)
        if reply.status != OK:
            return reply.status
        for piece in pieces:
            reply = step("update", reply.outputs[0], *self._sized(piece))
        return step("finish", reply.outputs[0], output(64, self._shift())).outputs[1]

    def arena(self, operation, misalign=0):
        plan = self.plans["sign"].expansion if operation == "expand" else self.plans[operation]
        return output(plan.arena_bytes, misalign)

    def call(self, function, *arguments, ran=True):
        operation = function.removesuffix("_mu")
        reply = self.caller.call(f"{self.scope}_{function}", *arguments, self.arena(operation))
        *outputs, arena = reply.outputs
        # A verifier that refuses its arguments has no outputs to zero, and returns at once.
        untouched = not ran or (operation == "verify" and reply.status and set(arena) == set(PAINT))
        assert set(arena) == {PAINT[0] if untouched else 0}, f"{function} left its arena unwiped"
        self.replies[operation] = reply
        self.leaks += reply.leaks
        return reply.status, outputs

    def _sign(self, function, message, rnd, sk):
        key_format = self.plans["sign"].options["key_format"]
        if key_format == "expanded":
            if isinstance(expanded := self.expand(sk), int):
                return expanded
            key = self._expanded_key(expanded)
        else:
            key = secret(sk, self._shift()) if key_format == "seed" else self._secret_key(sk)
        sig = output(self.p.sig_bytes, self._shift())
        return self._result(*self.call(function, sig, *message, rnd and secret(rnd, 1), key))

    def _secret_key(self, sk):
        """All is secret but rho and tr."""
        spans = (32, 64), (64 + self.p.tr_bytes, len(sk))
        return Buffer(sk, misalign=self._shift(), secret=spans)

    def _expanded_key(self, data):
        """All is secret but tr and A."""
        [key] = (v for v in self.plans["sign"].program.variables if v.id == "sk")
        return Buffer(data, secret=((0, 32), (key.format.offsets["s1_hat"], len(data))))

    @staticmethod
    def _result(status, outputs):
        assert status == OK or not any(outputs[0]), "a failure left its output unwiped"
        return outputs[0] if status == OK else status

    def _shift(self):
        return (1, 2, 3, 0, 5, 7, 6)[next(self.shifts) % 7]

    def _input(self, data):
        return Buffer(data, misalign=self._shift())

    def _sized(self, data):
        return (self._input(data), len(data)) if data else (None, 0)


def wrong_cases(exported, cases):
    """The labels of the cases that the C gets wrong."""
    wrong = [c for c in cases.keygen if exported.keygen(c.seed) != (c.pk, c.sk)]
    wrong += [
        c for c in cases.sign if exported.sign(c.sk, c.message, c.context, c.rnd) != c.signature
    ]
    for c in cases.verify:
        if exported.verify(c.pk, c.message, c.signature, c.context) != (OK if c.valid else INVALID):
            wrong.append(c)
    return [case.label for case in wrong]


@cache
def work(p, seed_byte=1, rejections=("r0", "z")):
    """A seed, and a short hedged signing under its key that meets just these rejections."""
    seed = bytes([seed_byte]) * p.seed_bytes
    pk, sk = lab.scheme(p).keygen(seed)
    context = b"context" * p.version.frames_message
    for n in range(2000):
        rnd = (n << 8 | seed_byte).to_bytes(p.rnd_bytes, "little")
        case = sign_case(p, "", sk, pk, b"message %05d" % n, context, rnd=rnd)
        if tuple(sorted(case.rejections)) == rejections:
            return seed, case
    raise AssertionError(f"no signing meets just {rejections}")


def assert_matches_spec(exported):
    seed, c = work(replace(exported.p, name=""))
    if "keygen" in exported.plans:
        assert exported.keygen(seed) == (c.pk, c.sk)
    if "sign" in exported.plans:
        key = seed if exported.plans["sign"].options["key_format"] == "seed" else c.sk
        assert exported.sign(key, c.message, c.context, c.rnd) == c.signature
    if "verify" in exported.plans:
        assert exported.verify(c.pk, c.message, c.signature, c.context) == OK
        assert exported.verify(c.pk, c.message[1:], c.signature, c.context) == INVALID


def caller_for(export, flags=None):
    if export.target == "portable":
        return Host(export.files, flags or SANITIZED)
    return Emulated(export.files, export.target, flags or ())


@cache
def _standard_build(sets, target):
    export = lab.export(sets, target=target)
    return caller_for(export), export


def standard(name, target="portable"):
    """The default strategy, from one build of several sets: under the sanitizers, or emulated."""
    sets = EARLY_ROUNDS if name in EARLY_ROUNDS else (*ML_DSA, *ROUND_31)
    return Exported(*_standard_build(sets, target), name)
