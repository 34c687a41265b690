"""Generators of the routines that are written in assembly."""

from collections.abc import Callable, Collection

__all__ = ["files"]

# The routine that the C library declares, its file, and its generator for each target.
_ROUTINES: list[tuple[str, str, dict[str, Callable[[], str]]]] = []


def files(target: str, names: Collection[str]) -> dict[str, str]:
    """The assembly files that hold those of `names` that `target` has in assembly."""
    return {
        file: generators[target]()
        for name, file, generators in _ROUTINES
        if name in names and target in generators
    }
