"""How fast our kernels should be beside gks21's, for the reasons that the rows' notes give."""

from dilithium_lab.reproduction.row import Range, about
from dilithium_lab.spec.parameters import N

BUTTERFLIES = N // 2 * 8
M4_CYCLES = NTT, INVERSE, PRODUCT = 8540, 8923, 1955
"""gks21's table 2."""

KECCAK_FLOOR = 24 * (2 * 101 + 2 * 36)
"""Cycles that no permutation beats on these cores.

A round has 101 logical operations on 64 bits, and 36 of the state's 50 words fit no register, so
they are loaded and stored.
"""

KECCAK: Range = 0.5, 1.0
"""Our hashing time over theirs.

Theirs is XKCP's assembly with absorbing and squeezing: 12,000 to 13,000 cycles a permutation in
table 5's key generation. Ours is the permutation alone, and should be no slower. The floor is
about half of theirs.
"""

OTHER_CODE: Range = 0.5, 2.0
"""The rest is the same work by unrelated code. We assume that it is within a factor of two."""

# Compiled C may make a pass for each layer, where theirs does two layers in one. That is one more
# load and store, or 3 cycles, for a butterfly. A full reduction takes 4 for a coefficient.
INVERSE_IN_C: Range = about(INVERSE)[0], INVERSE + 3 * BUTTERFLIES + 4 * N

# To load a total and add to it takes 3 cycles, and a turn of a loop that is not unrolled takes 4.
ADDING_CYCLES = (3 + 4) * N
