"""Rows of w that have just been accumulated, and the two ways in which they can lie in memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from allocator.program import Affine, Ref, format_of, loop, named, view
from dilithium_lab.kernels.arithmetic import convert, inverse_ntt
from dilithium_lab.kernels.formats import Low
from dilithium_lab.kernels.hashing import copy
from dilithium_lab.kernels.rounding import low_bits, store_low_bits
from dilithium_lab.schedules.transcript import Use
from dilithium_lab.spec.parameters import N


class Indexed(Protocol):
    def __getitem__(self, index: Affine, /) -> Ref: ...


class Rows(NamedTuple):
    """The low parts of `size` rows of w, from row `first`."""

    w0: Indexed
    first: Affine
    size: int


class Group(Protocol):
    def drop(self, *uses: Use) -> None:
        """Give each row of w to these uses."""

    def keep(self, gamma2: int, *uses: Use) -> Rows:
        """The same, and then keep its low parts."""


@dataclass(frozen=True)
class OwnRows:
    """Rows that are a variable of their own, which shrinks to the format `low` if it is kept."""

    w: Ref
    first: Affine
    count: int
    low: Low

    def drop(self, *uses: Use) -> None:
        with loop(self.count) as i:
            for use in uses:
                use(self.w[i], self.first + i)

    def keep(self, gamma2: int, *uses: Use) -> Rows:
        if uses:
            self.drop(*uses)
        return Rows(named("w0", low_bits(self.w, self.low, gamma2)), self.first, self.count)


@dataclass(frozen=True)
class Slots:
    """Rows in fixed places of something larger. Each leaves its slot as ŵ, and returns as w0.

    Outside its slot a row has 32 bits if `wide`, which is quicker, and else the slot's width.
    """

    at: Callable[[Affine], Ref]
    first: Affine
    count: int
    wide: bool = True

    def __getitem__(self, i: Affine) -> Ref:
        """Slot i, as the w0 that it holds in the end."""
        slot = self.at(i)
        return view(slot, Low(8 * format_of(slot).size // N))

    def drop(self, *uses: Use) -> None:
        for _ in self._used(uses):
            pass

    def keep(self, gamma2: int, *uses: Use) -> Rows:
        for i, w in self._used(uses):
            store_low_bits(self[i], w, gamma2)
        return Rows(self, self.first, self.count)

    def _used(self, uses: Sequence[Use]) -> Iterator[tuple[Affine, Ref]]:
        with loop(self.count) as i:
            slot = self.at(i)
            widen = self.wide and format_of(slot).size < 4 * N
            w = named("w", inverse_ntt(named("w_hat", convert(slot, 32) if widen else copy(slot))))
            for use in uses:
                use(w, self.first + i)
            yield i, w
