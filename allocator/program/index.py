"""Loop counters, and the indices that are affine in them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NoReturn

from allocator.program.source import ScheduleError


@dataclass(eq=False, slots=True)
class Counter:
    name: str
    start: int
    stop: int
    open: bool = True
    """Whether its loop is still being recorded."""


class RunTime:
    """A value that exists only when the program runs, so Python must not branch on it."""

    __slots__ = ()

    def _refuse(self, *_: object) -> NoReturn:
        raise ScheduleError(
            "a run-time value cannot steer Python while the schedule is recorded; "
            "use require() for a check, or when() for a loop counter"
        )

    __bool__ = __index__ = __iter__ = __eq__ = __ne__ = _refuse
    __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __hash__ = object.__hash__


class Affine(RunTime):
    """`constant` plus a whole multiple of each counter in `terms`."""

    __slots__ = ("constant", "terms")

    def __init__(self, constant: int = 0, terms: tuple[tuple[Counter, int], ...] = ()) -> None:
        self.constant = constant
        self.terms = terms

    def __add__(self, other: "Affine | int") -> "Affine":
        if isinstance(other, int):
            return Affine(self.constant + other, self.terms)
        if not isinstance(other, Affine):
            other = affine(other)
        if not (self.terms and other.terms):
            return Affine(self.constant + other.constant, self.terms or other.terms)
        merged = dict(self.terms)
        for counter, factor in other.terms:
            merged[counter] = merged.get(counter, 0) + factor
        return Affine(self.constant + other.constant, tuple(t for t in merged.items() if t[1]))

    def __mul__(self, factor: int) -> "Affine":
        if not isinstance(factor, int):
            raise ScheduleError("an index must be affine: multiply a counter by whole numbers only")
        terms: tuple[tuple[Counter, int], ...] = ()
        for counter, old in self.terms if factor else ():
            terms += ((counter, old * factor),)
        return Affine(self.constant * factor, terms)

    def __sub__(self, other: "Affine | int") -> "Affine":
        return self + affine(other) * -1

    def __rsub__(self, other: int) -> "Affine":
        return self * -1 + other

    __radd__ = __add__
    __rmul__ = __mul__

    def __lt__(self, limit: int) -> "Below":  # type: ignore[override]
        if not isinstance(limit, int):
            raise ScheduleError("compare an index with a whole number only")
        return Below(self, limit)

    def at(self, counters: Mapping[Counter, int]) -> int:
        return self.constant + sum(counters[counter] * factor for counter, factor in self.terms)

    def bounds(self) -> tuple[int, int]:
        """The least and the greatest value that it takes."""
        low = high = self.constant
        for counter, factor in self.terms:
            if not counter.open:
                raise ScheduleError(f"counter {counter.name} is used outside its loop")
            first, last = counter.start * factor, (counter.stop - 1) * factor
            if factor < 0:
                first, last = last, first
            low, high = low + first, high + last
        return low, high

    def text(self, times: str = "", names: Mapping[str, str] | None = None) -> str:
        """As a sum, with `times` after each factor, and with other `names` for the counters."""
        parts = [
            ("" if factor == 1 else f"{factor}{times}") + (names or {}).get(c.name, c.name)
            for c, factor in self.terms
        ]
        if self.constant or not parts:
            parts.append(str(self.constant))
        return " + ".join(parts).replace("+ -", "- ")


class Below(RunTime):
    """The condition `index < limit`."""

    __slots__ = ("index", "limit")

    def __init__(self, index: Affine, limit: int) -> None:
        self.index = index
        self.limit = limit

    def holds(self, counters: Mapping[Counter, int]) -> bool:
        return self.index.at(counters) < self.limit


def affine(index: object) -> Affine:
    if isinstance(index, Affine):
        return index
    if isinstance(index, int):
        return Affine(index)
    raise ScheduleError("an index must be a whole number, or affine in the loop counters")
