"""Constant-time 64-bit products from 16-bit limbs, for the Cortex-M3 (gks21, section 4.1).

A factor is a pair (low, high): an unsigned and a signed half-word.
"""

from bisect import bisect_left

from allocator.errors import InputError
from dilithium_lab.spec.parameters import Q
from dilithium_lab.words.core import INT32, UINT32, Core, WordOverflow

Pair = tuple[int, int]


def halves(value: int) -> Pair:
    """A word as LDRH and LDRSH load it, or a constant as it is kept."""
    return INT32.fit(value, "a factor") & 0xFFFF, value >> 16


def split(core: Core, value: int) -> Pair:
    """A word that is already in a register."""
    return core.low_half(value), core.shift_right(value, 16)


def sbsmull(core: Core, a: Pair, b: Pair) -> Pair:
    """a·b as two words (listing 5)."""
    return _add_cross_terms(core, core.mul(a[0], b[0], UINT32), core.mul(a[1], b[1]), a, b)


def sbsmlal(core: Core, total: Pair, a: Pair, b: Pair) -> Pair:
    """total + a·b as two words (listing 6)."""
    low, carry = core.adds(total[0], core.mul(a[0], b[0], UINT32))
    high = core.adc(total[1], core.mul(a[1], b[1]), carry)
    return _add_cross_terms(core, low, high, a, b)


def _add_cross_terms(core: Core, low: int, high: int, a: Pair, b: Pair) -> Pair:
    # The two cross terms share one register. That is what keeps this short of a full SMULL.
    cross = core.mla(a[0], b[1], core.mul(a[1], b[0]))
    low, carry = core.adds(low, cross << 16)
    return low, core.adc(high, cross >> 16, carry)


def limb_limit(other: int | None = Q) -> int:
    """The largest high limb that `sbsmull` is safe for, whatever the low limbs are.

    The other factor is at most `other`; None means that its high limb is as large as the first's.
    The answer is searched for by running the instructions on the worst operands.
    """
    if other is not None and not 0 <= other <= INT32.high:
        raise InputError(f"the other factor must be from 0 to 2^31 - 1, not {other}")

    def overflows(high: int) -> bool:
        try:
            sbsmull(Core(), (0xFFFF, high), (0xFFFF, high if other is None else other >> 16))
        except WordOverflow:
            return True
        return False

    return bisect_left(range(2**15), True, key=overflows) - 1
