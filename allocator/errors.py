"""The two ways in which a request can fail without a bug being at fault."""

from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the way out."""


class NegativeAnswer(Exception):
    """The input is well formed, and the answer is no: it doesn't fit, or doesn't match."""


def choose(kind: str, name: str, valid: Iterable[str]) -> str:
    """Return the valid name that `name` spells, whatever its letter case and use of - or _."""
    names = list(valid)
    for candidate in names:
        if _fold(candidate) == _fold(str(name)):
            return candidate
    raise InputError(f"unknown {kind} {name!r}; choose from {', '.join(names)}")


def _fold(name: str) -> str:
    return name.strip().lower().replace("_", "-")
