"""Keccak-f[1600] on 32-bit words, in place: what both of its generators share.

A lane is kept as two words, its even bits (half 0) and its odd bits (half 1), so that a rotation of
the lane is a rotation of each word. χ then works on one half of a row at a time, and writes its
five results over the five words that it read. The words wander, and are back after four rounds.
See Bertoni et al., "Keccak implementation overview", sections 2.1 and 2.5.
"""

from functools import cache
from typing import NamedTuple

from dilithium_lab.keccak import constants

PERIOD = 4
PUBLIC_LANES = 21

# Exchanging these bits of a lane's high word with the next bits up of its low word, in this order,
# separates the even bits from the odd. The reverse order undoes it.
EXCHANGES = ((16, 0x0000FFFF), (8, 0x00FF00FF), (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555))


class Word(NamedTuple):
    """One half of lane (x, y)."""

    x: int
    y: int
    half: int


WORDS = [Word(x, y, half) for y in range(5) for x in range(5) for half in range(2)]


@cache
def sources(row: int, half: int) -> list[tuple[Word, int]]:
    """The words that ρ and π bring to half a row, each with its rotation to the left."""
    offsets = constants.rho_offsets()
    lanes = [((x + 3 * row) % 5, x) for x in range(5)]
    return [
        (Word(*lane, (half + offsets[lane]) % 2), (offsets[lane] + 1 - half) // 2 % 32)
        for lane in lanes
    ]


def after_round(places: dict[Word, int]) -> dict[Word, int]:
    """Where each word lies a round later. A result takes the place of the input of its column."""
    return {
        Word(source.x, row, half): places[source]
        for row in range(5)
        for half in range(2)
        for source, _ in sources(row, half)
    }


def interleaved_constants() -> list[int]:
    """The even and the odd bits of each round constant."""
    return [
        sum((constant >> 2 * bit + half & 1) << bit for bit in range(32))
        for constant in constants.round_constants()
        for half in range(2)
    ]
