"""The forms of Keccak: options that any scheme can declare, and the C that they choose."""

from functools import cache
from pathlib import Path

from dilithium_lab.engine.c.library import Library
from dilithium_lab.engine.options import Option
from dilithium_lab.engine.targets import Target
from dilithium_lab.keccak import constants
from dilithium_lab.keccak.sponge import KECCAK, PERMUTATION

_HERE = Path(__file__).parent
_SMALL = ("round", "loops")

KECCAK_FORMS = (Option("keccak", ("unrolled", *_SMALL), form=True),)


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
).overlay(PERMUTATION, keccak=_SMALL)
SMALL_SPONGE = Library(_HERE / "small_sponge.c", KECCAK).overlay(KECCAK, keccak=_SMALL)
"""It adds `$absorb_byte`."""
