"""What an attempt remembers of the rows of w that it drops: nothing, or a short list."""

from allocator.errors import InputError
from allocator.program import Affine, Ref, loop, named, require
from dilithium_lab.kernels.hashing import zero
from dilithium_lab.kernels.shortlist import (
    BLOCK,
    NearList,
    near_are_below,
    note_near,
    subtract_from_near,
)
from dilithium_lab.schedules.challenge import Challenge, Factor
from dilithium_lab.spec.parameters import Parameters
from dilithium_lab.tradeoffs.rejection import pass_rates, shortlist_length


class NoList:
    """The dropped rows meet the check on r0 only when they are computed again."""

    checked_rows = 0
    """So many rows, from the first, have passed on the list at this point of the schedule."""

    def clear(self) -> None:
        """Start an attempt."""

    def note(self, w: Ref, row: Affine) -> None:
        """Take leave of one row."""

    def check(self, c: Challenge, s2: Factor) -> None:
        """Reject the attempt, if what was noted shows that r0 is too large."""


class Shortlist(NoList):
    """The coefficients of the first `rows` rows that lie near enough to ±γ2 to fail."""

    def __init__(self, p: Parameters, rows: int) -> None:
        self._p, self._rows, self._length = p, rows, shortlist_length(p, rows)
        if self._length > BLOCK:
            raise InputError(
                f"{p.name} would need a short list of {self._length} coefficients, and "
                f"{BLOCK} is the most; keep more rows, or set shortlist=off"
            )

    def clear(self) -> None:
        self._near = named("near", zero(NearList(self._length)))

    def note(self, w: Ref, row: Affine) -> None:
        note_near(self._near, w, row, self._p)

    def check(self, c: Challenge, s2: Factor) -> None:
        c.prepare(s2)
        with loop(self._rows) as i:
            for cs2, n in c.times(s2, i):
                subtract_from_near(self._near, cs2, i, n, self._p)
            require(near_are_below(self._near), "r0", pass_rates(self._p).r0)
        self.checked_rows = self._rows
