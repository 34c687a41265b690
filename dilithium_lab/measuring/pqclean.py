"""Find and call the PQClean and pqm4 functions in anyone's image."""

import re
from dataclasses import dataclass, field

from allocator.errors import InputError
from dilithium_lab.engine.emulator import Buffer, Machine
from dilithium_lab.engine.measure.calling import Outcome
from dilithium_lab.engine.measure.subjects import Function, Subject
from dilithium_lab.engine.scheme import Inputs
from dilithium_lab.measuring.runtime import Runtime
from dilithium_lab.mldsa.scheme import ML_DSA
from dilithium_lab.spec import SETS, Parameters

_FUNCTION = re.compile(r"(\w*)crypto_sign_(keypair|signature|verify)(_ctx)?")
_OPERATIONS = {"keypair": "keygen", "signature": "sign", "verify": "verify"}
_ROOM_FOR_ANY_KEY = 1 << 16


@dataclass(kw_only=True)
class PQCleanSet(Subject):
    """Functions differ, even under one name, in whether a context comes before the key.

    So the last arguments are always (key, 0, key): the key alone, or an empty context and the key.
    """

    runtime: Runtime = field(repr=False)

    def call(self, operation: str, inputs: Inputs) -> Outcome:
        """The seed is always all zeros, as is any other randomness that the code draws."""
        with self.machine.scope():
            return {"keygen": self._keygen, "sign": self._sign, "verify": self._verify}[operation](
                inputs
            )

    def _keygen(self, inputs: Inputs) -> Outcome:
        p, machine = self.parameters, self.machine
        pk, sk = machine.output(p.pk_bytes, name="pk"), machine.output(p.sk_bytes, name="sk")
        return self._call("keygen", pk, sk)._replace(outputs={"pk": pk.read(), "sk": sk.read()})

    def _sign(self, inputs: Inputs) -> Outcome:
        p, machine = self.parameters, self.machine
        sig, length = machine.output(p.sig_bytes, name="sig"), machine.output(4, name="siglen")
        outcome = self._call("sign", sig, length.address, *self._message_and_key(inputs, "sk"))
        complete = int.from_bytes(length.read(), "little") == sig.size
        # Before FIPS 204, randomness of all zeros is not the same as none.
        drawn = {**inputs, "rnd": bytes(p.rnd_bytes)} if self.runtime.drew_randomness else None
        return outcome._replace(outputs={"sig": sig.read() if complete else b""}, inputs=drawn)

    def _verify(self, inputs: Inputs) -> Outcome:
        sig = self.machine.input(inputs["sig"], name="sig")
        return self._call("verify", sig, sig.size, *self._message_and_key(inputs, "pk"))

    def _message_and_key(self, inputs: Inputs, name: str) -> tuple[Buffer | int, ...]:
        m = self.machine.input(inputs["message"].parts[0], name="m")
        key = self.machine.input(inputs[name], name=name)
        return m, m.size, key, 0, key

    def _call(self, operation: str, *arguments: Buffer | int) -> Outcome:
        self.runtime.start()
        run = self.machine.call(self.entries[operation].function, *arguments, limit=self.limit)
        size = sum(each.size for each in set(arguments) if isinstance(each, Buffer))
        return Outcome(run, {}, size, self.runtime.peak_bytes)


def pqclean_sets(machine: Machine, wanted: Parameters | None, limit: int) -> list[Subject]:
    """A subject for each prefix. With only one prefix, `wanted` says which set it is."""
    families = _families(machine)
    runtime = Runtime(machine)
    if not runtime.has_randombytes and any("keygen" in each for each in families.values()):
        raise InputError(
            "the ELF file defines no randombytes to take over; link in a C file of its own with "
            "`int randombytes(void *out, unsigned n) { return 0; }`, without -flto"
        )
    subjects: list[Subject] = []
    for prefix, entries in families.items():
        p = (
            (wanted if len(families) == 1 else None)
            or _set_by_key_sizes(machine, entries, limit)
            or _set_by_name(prefix)
        )
        if p:
            subjects.append(PQCleanSet(machine, ML_DSA, p, entries, limit, runtime=runtime))
    if not subjects:
        raise InputError(
            "cannot tell the ELF file's parameter set from its names or its keys' sizes; "
            f"give --set, one of {', '.join(SETS)}"
        )
    return sorted(subjects, key=lambda each: list(SETS).index(each.parameters.name))


def _families(machine: Machine) -> dict[str, dict[str, Function]]:
    families: dict[str, dict[str, Function]] = {}
    # Sorted, so that a function with _ctx replaces the wrapper without it.
    for name, symbol in sorted(machine.image.symbols.items()):
        if (match := _FUNCTION.fullmatch(name)) and machine.image.code(symbol.address, 2):
            families.setdefault(match[1], {})[_OPERATIONS[match[2]]] = Function(name)
    if not families:
        raise InputError(
            "the ELF file has no crypto_sign_keypair, crypto_sign_signature or crypto_sign_verify, "
            "with any prefix; see that the linker keeps them, or name an export's folder"
        )
    return families


def _set_by_key_sizes(
    machine: Machine, entries: dict[str, Function], limit: int
) -> Parameters | None:
    """This goes before names, since code called Dilithium is often ML-DSA by now."""
    if "keygen" not in entries:
        return None
    with machine.scope():
        keys = [machine.output(_ROOM_FOR_ANY_KEY, name=name) for name in ("pk", "sk")]
        fill = keys[0].read()[:1]
        machine.call(entries["keygen"].function, *keys, limit=limit)
        pk, sk = (len(key.read().rstrip(fill)) for key in keys)
    # A key may end in a few bytes that equal the fill.
    fits = (p for p in SETS.values() if 0 <= p.pk_bytes - pk < 8 and 0 <= p.sk_bytes - sk < 8)
    return next(fits, None)


def _set_by_name(prefix: str) -> Parameters | None:
    letters = re.sub("[^a-z0-9]", "", prefix.lower())
    return next((p for p in SETS.values() if p.name.lower().replace("-", "") in letters), None)
