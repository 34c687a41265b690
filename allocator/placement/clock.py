"""The time limit, and the progress bar that shows it running out."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from math import inf
from time import monotonic
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm

# First fit may finish a little late, as the alternative is a far larger arena.
_GRACE_SECONDS = 1.0


class Clock:
    """Searches are budgeted by work, so that they repeat exactly. This only cuts them short."""

    def __init__(self, limit: float, bar: "tqdm[NoReturn] | None" = None) -> None:
        self._start = monotonic()
        self._limit = limit
        self._bar = bar

    def left(self) -> float:
        elapsed = monotonic() - self._start
        if self._bar is not None:
            self._bar.update(min(elapsed, self._limit) - self._bar.n)
        return self._limit - elapsed

    def expired(self) -> bool:
        return self.left() <= 0

    def overdue(self) -> bool:
        return self.left() <= -_GRACE_SECONDS

    def share(self, fraction: float) -> "Clock":
        """A clock that expires once this fraction of the time that is left has passed."""
        shared = copy(self)
        shared._limit -= max(0.0, self.left()) * (1 - fraction) if self._limit < inf else 0
        return shared

    def report(self, best: int, bound: int) -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(f"{best:,} bytes, at least {bound:,}", refresh=False)


@contextmanager
def running(limit: float, progress: bool) -> Iterator[Clock]:
    if not progress:
        yield Clock(limit)
        return

    from tqdm import tqdm

    layout = f"placing: {{n:.0f}} s of at most {limit:g}{{postfix}}"
    with tqdm(bar_format=layout, delay=1, mininterval=0.5, miniters=0, leave=False) as bar:
        yield Clock(limit, bar)
