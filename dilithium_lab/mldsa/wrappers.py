"""The functions of PQClean and of pqm4, on top of an export's own."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from allocator.errors import InputError, choose
from dilithium_lab.engine.c.text import wrapped
from dilithium_lab.engine.export.units import Unit, by_scope, filled, plain_name
from dilithium_lab.spec import Parameters

_HERE = Path(__file__).parent
_CONTEXT = ("const uint8_t *ctx", "size_t ctxlen")
_MESSAGE = ("const uint8_t *m", "size_t mlen")
# The operation, the parameters before the context, and the key after it.
_FUNCTIONS = {
    "_signature": ("sign", ("uint8_t *sig", "size_t *siglen", *_MESSAGE), "sk"),
    "": ("sign", ("uint8_t *sm", "size_t *smlen", *_MESSAGE), "sk"),
    "_verify": ("verify", ("const uint8_t *sig", "size_t siglen", *_MESSAGE), "pk"),
    "_open": ("verify", ("uint8_t *m", "size_t *mlen", "const uint8_t *sm", "size_t smlen"), "pk"),
}


class _Function(NamedTuple):
    job: str
    name: str
    parameters: Sequence[str]

    @property
    def signature(self) -> str:
        return "\n".join(wrapped(f"int {self.name}(", self.parameters, ")", width=98))

    @property
    def with_no_context(self) -> str:
        """The call of its twin that takes a context."""
        *first, key = (re.split(r"\W", each)[-1] for each in self.parameters)
        return f"{self.name}_ctx({', '.join(first)}, NULL, 0, {key})"


def wrappers(units: Sequence[Unit], apis: Sequence[str]) -> dict[str, str]:
    chosen = dict.fromkeys(choose("API", name, ("pqclean", "pqm4")) for name in apis)
    scopes = by_scope(units)
    if "pqm4" in chosen and len(scopes) > 1:
        raise InputError("pqm4's functions serve one set; export one, or use --api pqclean")
    if any(unit.operation == "sign" and unit.options.key_format != "standard" for unit in units):
        raise InputError("--api goes with the standard secret key; leave out --key-format")
    families = []
    for scope, of_set in scopes.items():
        p, operations = of_set[0].p, {unit.operation for unit in of_set}
        for api in chosen:
            start = f"PQCLEAN_{re.sub('[^A-Z0-9]', '', p.name.upper())}_CLEAN_" * (api == "pqclean")
            families.append(
                {
                    "scope": scope,
                    "start": start,
                    "name": plain_name(p.name),
                    "hedged": p.version.frames_message,
                    "functions": list(_functions(p, start, operations)),
                }
            )
    if not all(each["functions"] for each in families):
        raise InputError("--api needs keygen, sign or verify; add one with --only")
    draws = any(
        unit.operation == "keygen" or (unit.operation == "sign" and unit.p.version.frames_message)
        for unit in units
    )
    return {
        "api.h": filled(_HERE / "api.h.in", families=families),
        "lab_api.c": filled(_HERE / "api.c.in", families=families, draws=draws),
    }


def _functions(p: Parameters, start: str, operations: set[str]) -> Iterator[_Function]:
    stem = f"{start}crypto_sign"
    if "keygen" in operations:
        yield _Function("_keypair", f"{stem}_keypair", ("uint8_t *pk", "uint8_t *sk"))
    for job, (operation, first, key) in _FUNCTIONS.items():
        if operation in operations:
            last = f"const uint8_t *{key}"
            if p.version.frames_message:
                yield _Function(job, f"{stem}{job}_ctx", (*first, *_CONTEXT, last))
            yield _Function(
                "plain" if p.version.frames_message else job, stem + job, (*first, last)
            )
