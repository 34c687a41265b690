"""Where in a user's schedule something was written, for errors that name the line."""

import sys
from pathlib import Path
from types import CodeType
from typing import NamedTuple

from allocator.errors import InputError

_OURS: tuple[str, ...] = ("allocator.program", "contextlib")


class Source(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{Path(self.file).name}:{self.line}"


# By a function's identity and the place in its code; None if the function is the language's own.
# Each entry holds on to its code, so that no other can come to have that identity.
_sites: dict[tuple[int, int], tuple[Source | None, CodeType]] = {}


class ScheduleError(InputError):
    """A misuse of the schedule language."""

    def __init__(self, message: str, source: Source | None = None) -> None:
        super().__init__(f"{source or caller()}: {message}")


def pass_over(package: str) -> None:
    """Count a package as part of the language, so that errors name its users' lines."""
    global _OURS
    _OURS = (*_OURS, package)
    _sites.clear()


def caller() -> Source:
    """The innermost line on the stack that is not the language's own."""
    frame = sys._getframe(2)
    while True:
        code = frame.f_code
        if not (site := _sites.get(key := (id(code), frame.f_lasti))):
            ours = frame.f_globals.get("__name__", "").startswith(_OURS)
            site = _sites[key] = None if ours else Source(code.co_filename, frame.f_lineno), code
        if site[0] or not frame.f_back:
            return site[0] or Source(code.co_filename, frame.f_lineno)
        frame = frame.f_back
