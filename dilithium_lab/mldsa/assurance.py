"""What an export can check on the device, beside each operation's known answers."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from dilithium_lab.engine.c.templating import rows
from dilithium_lab.engine.export.units import Unit, by_scope, filled
from dilithium_lab.spec.hashing import shake256

_HERE = Path(__file__).parent
_DATA = bytes(range(150))  # More than one block of SHAKE256.
_CONTEXT_BYTES, _FIRST_PIECE = 7, 65


def pairwise_tests(units: Sequence[Unit], *, streamed: bool) -> list[str]:
    """One for each set that signs and verifies. It is inline, so it takes flash only if used."""
    return [
        filled(_HERE / "pairwise.h.in", scope=scope, streamed=streamed)
        for scope, of_set in by_scope(units).items()
        if {"sign", "verify"} <= {unit.operation for unit in of_set}
    ]


def mu_check(*, streamed: bool) -> str:
    """The self-test's statements for the functions that make tr and mu."""
    tr = shake256(_DATA, 64)
    context = bytes([_CONTEXT_BYTES]) + _DATA[:_CONTEXT_BYTES]
    mus = b"".join(shake256(tr + bytes([flag]) + context + _DATA, 64) for flag in (0, 1))
    tables = {"data": _DATA, "right_tr": tr, "right_mu": mus}
    return filled(
        _HERE / "mu_check.c.in",
        tables={
            name: textwrap.dedent(rows(f"0x{byte:02x}" for byte in data))
            for name, data in tables.items()
        },
        context_bytes=_CONTEXT_BYTES,
        first=_FIRST_PIECE,
        streamed=streamed,
    )
