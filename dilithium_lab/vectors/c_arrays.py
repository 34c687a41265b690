"""Vectors as a C header, for a device with no file system. It is C99 and C++."""

import re
from collections.abc import Iterable, Iterator, Sequence

from allocator.errors import InputError
from dilithium_lab.vectors.cases import Cases

PIECE_BYTES = 1 << 16

_TYPES = """\
#ifndef DILITHIUM_LAB_CASES
#define DILITHIUM_LAB_CASES
/* `data` is NULL only for an absent context, and for the rnd of deterministic signing. */
typedef struct { const uint8_t *data; size_t size; } lab_case_bytes;
typedef struct { const char *label; lab_case_bytes seed, pk, sk; } lab_keygen_case;
/* A crafted key is well formed, but is not one that key generation makes. */
typedef struct {
    const char *label;
    lab_case_bytes sk, message, context, rnd, signature;
    int crafted;
} lab_sign_case;
typedef struct {
    const char *label;
    lab_case_bytes pk, message, context, signature;
    int valid;
} lab_verify_case;
#endif
"""
_MEMBERS = {
    "keygen": ("seed", "pk", "sk"),
    "sign": ("sk", "message", "context", "rnd", "signature", "crafted"),
    "verify": ("pk", "message", "context", "signature", "valid"),
}


def c_header(cases: Cases, prefix: str = "vectors") -> str:
    """The tables `PREFIX_keygen`, `PREFIX_sign` and `PREFIX_verify`, each with a `_COUNT`."""
    names: dict[bytes, str] = {}

    def initializer(value: bytes | bool | None) -> str:
        if isinstance(value, bool):
            return str(int(value))
        if value is None:
            return "{NULL, 0}"
        return f"{{{names.setdefault(value, f'{prefix}_bytes{len(names)}')}, {len(value)}}}"

    tables = []
    for operation, members in _MEMBERS.items():
        rows = [
            [_string(case.label), *(initializer(getattr(case, member)) for member in members)]
            for case in getattr(cases, operation)
        ]
        name = f"{prefix}_{operation}"
        tables.append(f"#define {name.upper()}_COUNT {len(rows)}")
        if rows:
            body = "".join(f"    {{{', '.join(row)}}},\n" for row in rows)
            tables.append(f"static const lab_{operation}_case {name}[] = {{\n{body}}};\n")
    arrays = [piece for data, name in names.items() for piece in c_array(name, data)]
    parts = [f"{_TYPES}\n", *arrays, *(f"{table}\n" for table in tables)]
    return "".join(c_file(f"Test vectors for {cases.parameters.name}", prefix, parts))


def c_array(name: str, values: bytes | Sequence[int], c_type: str = "uint8_t") -> Iterator[str]:
    """The definition, a piece at a time. An empty array gets a zero, since C has none."""
    yield f"static const {c_type} {name}[] = {{\n" + ("" if values else "    0\n")
    for start in range(0, len(values), PIECE_BYTES):
        piece = values[start : start + PIECE_BYTES]
        yield "".join(f"    {_row(piece[at : at + 16])},\n" for at in range(0, len(piece), 16))
    yield "};\n"


def c_file(title: str, prefix: str, pieces: Iterable[str], kind: str = "VECTORS") -> Iterator[str]:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix):
        raise InputError(f"the prefix must be a C name, such as vectors, not {prefix!r}")
    guard = f"{prefix.upper()}_{kind}_H"
    yield f"/* {re.sub(r'[^ -~]|[*?]', '_', title)}, from dilithium-lab. */\n"
    yield f"#ifndef {guard}\n#define {guard}\n\n#include <stddef.h>\n#include <stdint.h>\n\n"
    yield from pieces
    yield "#endif\n"


def _row(values: bytes | Sequence[int]) -> str:
    if isinstance(values, bytes):
        return "0x" + values.hex(",").replace(",", ",0x")
    return ",".join(map(str, values))


def _string(text: str) -> str:
    plain = set(range(32, 127)) - set(b'"\\?')
    return '"' + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in text.encode()) + '"'
