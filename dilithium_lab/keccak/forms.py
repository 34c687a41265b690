"""The forms of Keccak: options that any scheme can declare, and the C that they choose."""

from functools import cache
from pathlib import Path

from dilithium_lab.engine.c.library import Library
from dilithium_lab.engine.c.replacing import Replaceable
from dilithium_lab.engine.options import Option
from dilithium_lab.engine.targets import Target
from dilithium_lab.keccak import constants
from dilithium_lab.keccak.sponge import KECCAK, PERMUTATION

_HERE = Path(__file__).parent
_KECCAK_F = Replaceable(
    PERMUTATION,
    "keccak_f",
    200,
    "It applies Keccak-f[1600] in place to the 200 bytes of FIPS 202, which are 4-byte aligned. "
    "They may be secret, so its time must not depend on them, and it must clear any copy that it "
    "keeps outside the stack.",
    stand_in="loops",
)

KECCAK_FORMS = (
    Option("keccak", ("unrolled", "round", "loops"), form=True, replaces=_KECCAK_F),
    Option("sponge", ("words", "bytes"), form=True),
)


@cache
def _listing(target: Target, form: str) -> str:
    from dilithium_lab.keccak import in_loops, one_round

    return one_round.generate(target) if form == "round" else in_loops.generate(target)


Library(
    _HERE / "small_permutation.c",
    PERMUTATION,
    listing=_listing,
    cycle=[2 * place for _, place, _ in constants.moves()],
    last_register=constants.register_after(24 * 7),
).overlay("keccak", PERMUTATION)
SMALL_SPONGE = Library(_HERE / "small_sponge.c", KECCAK).overlay("sponge", KECCAK)
"""It adds `$absorb_byte`."""
