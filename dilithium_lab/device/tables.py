"""The constant tables of the C library, computed from their definitions."""

import textwrap
from collections.abc import Iterable

from dilithium_lab.device import small_tables
from dilithium_lab.engine import targets
from dilithium_lab.spec.ntt import ZETAS
from dilithium_lab.spec.parameters import Q

WINDOWS = (16, 32, 64, 128)


def round_constants() -> list[int]:
    """The 24 constants of Keccak's ι (FIPS 202, Algorithms 5 and 6)."""
    constants, register = [], 1
    for _ in range(24):
        constant = 0
        for j in range(7):
            constant |= (register & 1) << (2**j - 1)
            register = (register << 1) ^ (0x171 if register & 0x80 else 0)
        constants.append(constant)
    return constants


def rho_offsets() -> dict[tuple[int, int], int]:
    """How far Keccak's ρ rotates lane (x, y) (FIPS 202, Algorithm 2)."""
    offsets, (x, y) = {(0, 0): 0}, (1, 0)
    for t in range(24):
        offsets[x, y] = (t + 1) * (t + 2) // 2 % 64
        x, y = y, (2 * x + 3 * y) % 5
    return offsets


def _zeta(m: int) -> int:
    """The twiddle factor zetas[m] of FIPS 204."""
    return int(ZETAS[m])


def definitions(target: str) -> list[str]:
    """Every table, as a C definition for `target`."""
    short = not targets.target(target).constant_time_long_multiply
    scale = 2**32 // 256
    return [
        _keccak_cycle(),
        _array(
            "The constants of Keccak's iota step.",
            "uint64_t lab_round_constants",
            (f"0x{constant:016x}u" for constant in round_constants()),
        ),
        _array(
            "zetas[m] of FIPS 204.",
            "lab_factor lab_zetas",
            (_factor(_zeta(m), short) for m in range(256)),
        ),
        _array(
            "2^32 / 256, and its product with zetas[1], for the last layer of the inverse NTT.",
            "lab_factor lab_inverse_scales",
            (_factor(value, short) for value in (scale, scale * _zeta(1))),
        ),
        *(_powers(count, short) for count in WINDOWS),
        *small_tables.definitions(),
    ]


def _keccak_cycle() -> str:
    moves = [
        f"LAB_KECCAK_MOVE({x + 5 * y}, {y + 5 * ((2 * x + 3 * y) % 5)}, {offset})"
        for (x, y), offset in rho_offsets().items()
        if offset
    ]
    lines = ["#define LAB_KECCAK_CYCLE", *(" ".join(moves[i : i + 3]) for i in range(0, 24, 3))]
    return "/* Keccak's rho and pi steps. */\n" + " \\\n    ".join(lines)


def _centred(value: int, modulus: int = Q) -> int:
    return (value + modulus // 2) % modulus - modulus // 2


def _over_q(value: int, bits: int) -> int:
    """value / q, rounded to `bits` binary places."""
    return ((value << bits) + Q // 2) // Q


def _factor(value: int, short: bool) -> str:
    """An initialiser of lab_factor."""
    value = _centred(value)
    if not short:
        return f"{{{value},{_over_q(value, 32)}}}"
    ratio = _over_q(value, 30)
    low = _centred(ratio, 2**15)
    return f"{{{value},{(ratio - low) >> 15},{low}}}"


def _powers(count: int, short: bool) -> str:
    """For each window, the weights that fold a polynomial modulo that window's X^count - r."""
    terms = 256 // count
    entries = []
    for node in range(terms, 2 * terms):
        root = _zeta(node // 2) * (-1) ** node
        powers = [pow(root, j, Q) for j in range(terms)]
        for weight in (sum(powers), *(-power for power in powers[1:])):
            plain = _centred(weight)
            entries.append(
                f"{{{plain},{_over_q(plain, 16)}}}" if short else str(_centred(weight << 32))
            )
    return _array(
        f"For each window of {count}, with root r: 1 + r + r^2 + ..., then -r, -r^2, ...",
        f"lab_weight lab_weights_{count}",
        entries,
    )


def _array(comment: str, declaration: str, entries: Iterable[str]) -> str:
    values = list(entries)
    body = textwrap.fill(", ".join(values), 100, initial_indent="    ", subsequent_indent="    ")
    return f"/* {comment} */\nstatic const {declaration}[{len(values)}] = {{\n{body}\n}};"
