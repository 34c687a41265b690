"""lab.h: what an export's callers see."""

import re
import textwrap
from collections.abc import Iterator

from dilithium_lab.exporting.sources import entry_points
from dilithium_lab.exporting.units import Unit, by_scope, plain_name, template

_KEY_NOTES = {
    "expanded": "Signing takes as `sk` what `expand` made of the secret key. That is secret, is "
    "4-byte aligned, may lie in flash, and serves only an export with the same options.",
    "seed": "Signing takes as `sk` the 32-byte seed that key generation was given.",
}
_PURPOSES = {
    "keygen": "Makes a key pair. `seed` is fresh random bytes, and as secret as the key.",
    "expand": "Precomputes, once for each secret key, the EXPANDED_KEY_BYTES that signing reads.",
    "sign": "Writes a signature, which always has SIGNATURE_BYTES.",
    "sign_mu": "The same, from mu in place of the message and context.",
    "verify": "LAB_OK if the signature is valid. `pk` has PUBLIC_KEY_BYTES.",
    "verify_mu": "The same, from mu in place of the message and context.",
}
_EXAMPLES = {
    "keygen": "pk, sk, seed",
    "expand": "expanded, sk",
    "sign": "sig, m, mlen, NULL, 0, rnd, {key}",
    "verify": "sig, siglen, m, mlen, NULL, 0, pk",
}


def example(units: list[Unit]) -> Iterator[str]:
    """A call of each operation of the first set."""
    for unit in by_scope(units)[units[0].scope].values():
        arguments = _EXAMPLES[unit.operation].format(key=unit.key_argument)
        yield f"if ({unit.name}({arguments}, arena) != LAB_OK)"
        yield "    fail();"


def signing_notes(units: list[Unit]) -> list[str]:
    """What the signature buffer holds during a call, and what else a signer must know."""
    signers = [unit for unit in units if unit.operation == "sign"]
    if not signers:
        return []
    notes = [
        "During signing, the signature buffer holds parts of candidates: c~, w1, hints, and "
        "polynomials of z that have passed their bound. A rejected candidate leaks the key, so "
        "that buffer is secret until the call returns.",
        "Signing that fails zeroes the buffer, and wipes the arena and the stack as a success "
        "does. But if the buffer overlaps an input, the call does nothing at all.",
        "The stack is wiped as deep as GCC's code goes at -O2. For other compilers and flags, see "
        "LAB_STACK_MARGIN in lab.c.",
        "`rnd` is fresh random bytes, or NULL for deterministic signing.",
    ]
    if any(unit.plan.options["y"] == "signature" for unit in signers):
        notes.insert(
            1,
            "SECRET SCRATCH: it also holds the mask y, and z before its check. One read or write "
            "of it by other code (DMA, an interrupt, a non-secure world) during the call can give "
            "away the key.",
        )
    if any(not unit.p.version.frames_message for unit in signers):
        notes.append("Round 3.1 has no context: pass NULL and 0.")
    formats = dict.fromkeys(unit.key_format for unit in signers)
    return notes + [_KEY_NOTES[each] for each in formats if each in _KEY_NOTES]


def header(units: list[Unit], title: str) -> str:
    scopes = by_scope(units)
    parts = ["\n".join(_declarations(scope, operations)) for scope, operations in scopes.items()]
    if len(scopes) > 1:
        parts.append("\n".join(_selection(units)))
    largest = max(unit.plan.arena_bytes for unit in units)
    parts.append(f"/* Enough for every operation here. */\n#define LAB_ARENA_BYTES {largest}u\n")
    if any(unit.takes_mu for unit in units):
        parts.append(template("mu.h"))
    notes = "".join(
        textwrap.fill(note, 100, initial_indent=" * - ", subsequent_indent=" *   ") + "\n"
        for note in signing_notes(units)
    )
    return template("lab.h", title=title, signing_notes=notes, declarations="\n".join(parts))


def _prototypes(unit: Unit) -> dict[str, str]:
    """The parameters of each entry point, by its name within the set."""
    return dict(re.findall(rf"^int {unit.scope}_(\w+)\(([^)]*)\)", entry_points(unit), re.M))


def _declarations(scope: str, operations: dict[str, Unit]) -> Iterator[str]:
    p = next(iter(operations.values())).p
    sizes = {
        "SEED": p.seed_bytes,
        "PUBLIC_KEY": p.pk_bytes,
        "SECRET_KEY": p.sk_bytes,
        "SIGNATURE": p.sig_bytes,
    }
    if "expand" in operations:
        sizes["EXPANDED_KEY"] = operations["sign"].plan.flash_key_bytes
    sizes |= {f"{name.upper()}_ARENA": unit.plan.arena_bytes for name, unit in operations.items()}
    if scope != "lab":
        yield f"/* {plain_name(p)} */"
    yield from (f"#define {scope.upper()}_{name}_BYTES {size}u" for name, size in sizes.items())
    yield ""
    for unit in operations.values():
        for name, parameters in _prototypes(unit).items():
            yield f"/* {_PURPOSES[name]} */\nint {scope}_{name}({parameters});\n"


def _selection(units: list[Unit]) -> Iterator[str]:
    yield "/* To choose a set at run time. A function that the set lacks is NULL. */"
    sets = ",\n".join(f"    {scope.upper()}" for scope in by_scope(units))
    yield f"typedef enum {{\n{sets}\n}} lab_parameter_set;\n"
    yield "typedef struct {\n    size_t public_key_bytes, secret_key_bytes, signature_bytes;"
    members = {}
    for unit in units:
        for name, parameters in _prototypes(unit).items():
            parameters = re.sub(r"(\w+)\[\d+\]", r"*\1", parameters).replace("\n", "\n    ")
            members[name] = f"    int (*{name})({parameters});"
    yield from members.values()
    yield "} lab_scheme;\n\nint lab_select(lab_scheme *scheme, lab_parameter_set set);\n"
    yield "/* Enough for any of the sets. */"
    for operation in dict.fromkeys(unit.operation for unit in units):
        largest = max(unit.plan.arena_bytes for unit in units if unit.operation == operation)
        yield f"#define LAB_{operation.upper()}_ARENA_BYTES {largest}u"
    yield ""
