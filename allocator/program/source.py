"""Where in a user's schedule something was written, for errors that name the line."""

import sys
from pathlib import Path
from typing import NamedTuple

from allocator.errors import InputError

_OURS: tuple[str, ...] = ("allocator.program", "contextlib")


class Source(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{Path(self.file).name}:{self.line}"


class ScheduleError(InputError):
    """A misuse of the schedule language."""

    def __init__(self, message: str, source: Source | None = None) -> None:
        super().__init__(f"{source or caller()}: {message}")


def pass_over(package: str) -> None:
    """Count a package as part of the language, so that errors name its users' lines."""
    global _OURS
    _OURS = (*_OURS, package)


def caller() -> Source:
    """The innermost line on the stack that is not the language's own."""
    frame = sys._getframe(2)
    while frame.f_globals.get("__name__", "").startswith(_OURS) and frame.f_back:
        frame = frame.f_back
    return Source(frame.f_code.co_filename, frame.f_lineno)
