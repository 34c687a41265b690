"""Word-level models of gks21's arithmetic, in which every register's range is checked."""

from dilithium_lab.words.barrett import Barrett
from dilithium_lab.words.bounds import NttBounds, lazy_reductions, ntt_bounds
from dilithium_lab.words.butterflies import arithmetic
from dilithium_lab.words.core import Core, WordOverflow
from dilithium_lab.words.layers import NttRun, run_ntt
from dilithium_lab.words.limbs import limb_limit

__all__ = [
    "Barrett",
    "Core",
    "NttBounds",
    "NttRun",
    "WordOverflow",
    "arithmetic",
    "lazy_reductions",
    "limb_limit",
    "ntt_bounds",
    "run_ntt",
]
