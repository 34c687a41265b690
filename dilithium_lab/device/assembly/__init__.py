"""Generators of the routines that are written in assembly."""

from collections.abc import Callable, Collection
from functools import cache, partial

from dilithium_lab.device.assembly import keccak_thumb1, keccak_thumb2, ntt_thumb1, ntt_thumb2
from dilithium_lab.engine.targets import CORES, Target

__all__ = ["files"]

# For each target, the generator of each routine that the C library only declares.
_ROUTINES: dict[str, dict[str, Callable[[Target], str]]] = {
    "cortex-m4": {
        "lab_keccak_f": keccak_thumb2.generate,
        "lab_ntt_block": ntt_thumb2.generate,
    },
    "cortex-m3": {
        "lab_keccak_f": keccak_thumb2.generate,
        "lab_ntt_block": ntt_thumb2.generate,
        "lab_ntt_block_public": partial(ntt_thumb2.generate, public=True),
    },
    "cortex-m0plus": {
        "lab_keccak_f": keccak_thumb1.generate,
        "lab_ntt_block": ntt_thumb1.forward,
        "lab_inverse_block": ntt_thumb1.inverse,
    },
}


def files(target: str, names: Collection[str]) -> dict[str, str]:
    """A file for each of `names` that `target` has in assembly."""
    return {
        f"{name.removeprefix('lab_')}.S": _text(target, name)
        for name in _ROUTINES.get(target, ())
        if name in names
    }


@cache
def _text(target: str, name: str) -> str:
    return _ROUTINES[target][name](CORES[target])
