"""The entries of the NTT's tables in C, computed from their definitions.

The `short` ones are for products of 16-bit limbs, and the others for a product's upper word.
"""

from dilithium_lab.engine.targets import Target
from dilithium_lab.spec.ntt import ZETAS
from dilithium_lab.spec.parameters import Q


def zetas(short: bool) -> list[str]:
    return [_factor(int(zeta), short) for zeta in ZETAS]


def inverse_scales(short: bool) -> list[str]:
    scale = 2**32 // 256
    return [_factor(value, short) for value in (scale, scale * int(ZETAS[1]))]


def long_sums(target: Target) -> bool:
    """Whether a fold adds 64-bit products. Portable C cannot count on their time."""
    return bool(target.cpu) and target.constant_time_long_multiply


def weights(count: int, target: Target) -> list[str]:
    """For each window, the weights that fold a polynomial modulo that window's X^count - r."""
    terms, short = 256 // count, not long_sums(target)
    entries = []
    for node in range(terms, 2 * terms):
        root = int(ZETAS[node // 2]) * (-1) ** node
        powers = [pow(root, j, Q) for j in range(terms)]
        for weight in (sum(powers), *(-power for power in powers[1:])):
            plain = _centred(weight)
            entries.append(
                f"{{{plain},{_over_q(plain, 16)}}}" if short else str(_centred(weight << 32))
            )
    return entries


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
