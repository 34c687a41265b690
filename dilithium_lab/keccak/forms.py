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
def _listing(target: Target) -> str:
    from dilithium_lab.keccak import one_round

    return one_round.generate(target)


def _last_register() -> int:
    register = 1
    for _ in range(24 * 7):
        register = constants.next_register(register)
    return register


Library(
    _HERE / "small_permutation.c",
    PERMUTATION,
    listing=_listing,
    cycle=[2 * place for _, place, _ in constants.moves()],
    last_register=_last_register(),
).overlay(PERMUTATION, keccak=_SMALL)
Library(_HERE / "small_sponge.c", KECCAK).overlay(KECCAK, keccak=_SMALL)
