"""Cases that reach the branches which random tests do not, by search and by construction."""

from functools import lru_cache

from allocator.errors import InputError
from dilithium_lab.spec.parameters import SETS, Parameters, parameters
from dilithium_lab.vectors.cases import Cases, VerifyCase
from dilithium_lab.vectors.edges.seeds import keygen_cases
from dilithium_lab.vectors.edges.signing import rejection_examples, sign_cases
from dilithium_lab.vectors.edges.verifying import forged_cases

__all__ = ["edge_cases", "rejection_examples"]

LEAST_CAP = 821
MAX_SEARCH = 1_000_000


def edge_cases(name: str | Parameters, *, search: int = 1000, attempts: int = 100) -> Cases:
    """The edge cases of a standard set; the same on every run.

    Signing cases are looked for among `search` messages under an honest key, and those not found
    there get a crafted key. One case takes exactly `attempts` attempts.
    """
    p = parameters(name)
    if p not in SETS.values():
        raise InputError(f"edge cases are for the standard sets: {', '.join(SETS)}")
    if not 0 <= search <= MAX_SEARCH:
        raise InputError(f"the search must be of 0 to {MAX_SEARCH} messages, not {search}")
    if not 1 <= attempts <= LEAST_CAP:
        raise InputError(f"the long run must have 1 to {LEAST_CAP} attempts, not {attempts}")
    return _edge_cases(p, search, attempts)


@lru_cache(maxsize=16)
def _edge_cases(p: Parameters, search: int, attempts: int) -> Cases:
    keys = keygen_cases(p)
    signed = sign_cases(p, keys, search, attempts)
    honest = [
        VerifyCase(f"honest signature: {s.label}", s.pk, s.message, s.context, s.signature)
        for s in signed
        if s.pk is not None
    ]
    return Cases(p, tuple(keys), tuple(signed), (*honest, *forged_cases(p)))
