"""An export's self-test, with known answers from the spec."""

import re
import textwrap
from collections.abc import Iterator
from itertools import count

from dilithium_lab.exporting.units import Unit, by_scope, template
from dilithium_lab.spec import Parameters, Scheme

_TRIES = 20


def selftest(units: list[Unit]) -> str:
    scopes = by_scope(units)
    cases = ["\n".join(_case(scope, operations)) for scope, operations in scopes.items()]
    calls = [f"    line = line ? line : {scope}_known_answers();" for scope in scopes]
    return template("selftest.c", cases="\n".join(cases), calls="\n".join(calls))


def _case(scope: str, operations: dict[str, Unit]) -> Iterator[str]:
    p = next(iter(operations.values())).p
    seed = bytes(range(p.seed_bytes))
    pk, sk = Scheme(p).keygen(seed)
    message, sig = _rejected_at_first(p, sk)
    inputs = "m, sizeof m, NULL, 0"
    checks = []
    if "keygen" in operations:
        checks.append(f"{scope}_keygen(out, out + sizeof pk, seed, arena) == LAB_OK")
        checks.append("!memcmp(out, pk, sizeof pk) && !memcmp(out + sizeof pk, sk, sizeof sk)")
    if "expand" in operations:
        checks.append(f"{scope}_expand(expanded, sk, arena) == LAB_OK")
    if "sign" in operations:
        secret = operations["sign"].key_argument
        checks.append(f"{scope}_sign(out, {inputs}, NULL, {secret}, arena) == LAB_OK")
        checks.append("!memcmp(out, sig, sizeof sig)")
    if "verify" in operations:
        checks.append(f"{scope}_verify(sig, sizeof sig, {inputs}, pk, arena) == LAB_OK")
        shorter = inputs.replace("sizeof m", "sizeof m - 1")
        checks.append(f"{scope}_verify(sig, sizeof sig, {shorter}, pk, arena) == LAB_INVALID")
    words = set(re.findall(r"\w+", " ".join(checks)))

    yield f"static int {scope}_known_answers(void)\n{{"
    for name, data in {"seed": seed, "m": message, "pk": pk, "sk": sk, "sig": sig}.items():
        if name in words:
            octets = textwrap.wrap(" ".join(f"0x{byte:02x}," for byte in data), 92)
            yield f"    static const uint8_t {name}[{len(data)}] = {{"
            yield from (f"        {line}" for line in octets)
            yield "    };"
    if "out" in words:
        size = max(p.sig_bytes, (len(pk) + len(sk)) * ("keygen" in operations))
        yield f"    static uint8_t out[{size}];"
    if "expand" in operations:
        yield f"    static uint32_t expanded[{scope.upper()}_EXPANDED_KEY_BYTES / 4];"
    yield from (f"    CHECK({check});" for check in checks)
    yield "    return 0;\n}\n"


def _rejected_at_first(p: Parameters, sk: bytes) -> tuple[bytes, bytes]:
    """A message and its signature. A layout can be right until the first rejection, so meet one."""
    seen: list[str] = []
    scheme = Scheme(p, lambda name, _: seen.append(name))
    for number in count(1):
        message = f"self-test {number}".encode()
        signature = scheme.sign(sk, message, deterministic=True)
        if "rejected" in seen or number == _TRIES:
            break
    return message, signature
