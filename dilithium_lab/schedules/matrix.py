"""The phase that all three operations share: rows of A times a vector, in the NTT domain."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from allocator.program import (
    Affine,
    Array,
    Ref,
    declare,
    format_of,
    loop,
    named,
    otherwise,
    when,
)
from dilithium_lab.kernels.arithmetic import (
    convert,
    inverse_ntt,
    inverse_ntt_wide,
    multiply_add,
    narrow,
    ntt,
    ntt_window,
    unpack,
)
from dilithium_lab.kernels.formats import POLY, Spectrum
from dilithium_lab.kernels.hashing import zero
from dilithium_lab.kernels.sampling import (
    multiply_add_entry,
    multiply_add_window,
    sample_entry,
    start_entry,
)
from dilithium_lab.kernels.sharing import multiply_add_batch
from dilithium_lab.schedules.options import Options
from dilithium_lab.spec.parameters import N, Parameters

Element = Callable[[Affine], Ref]


def groups(start: int, stop: int, size: int) -> Iterator[tuple[Affine, int]]:
    """Rows `size` at a time, as (first row, count): a loop of whole groups, then the rest."""
    whole, rest = divmod(stop - start, size)
    if whole:
        with loop(whole, name="i" if size == 1 else "g") as group:
            yield start + size * group, size
    if rest:
        yield Affine(stop - rest), rest


class Totals(NamedTuple):
    """The accumulators of `size` rows of a product, from row `first`."""

    rows: Ref
    first: Affine
    size: int


class Vector:
    """The right-hand side: s1, y or z. `packed(j)` and `plain(j)` record the steps that fetch it.

    The first `cached` polynomials are transformed here and now, and kept at `bits`. The others are
    held at `passing_bits` while a column of A multiplies them.
    """

    def __init__(
        self,
        name: str,
        packed: Element,
        plain: Element | None = None,
        cached: int = 0,
        bits: int = 32,
        passing_bits: int = 32,
    ) -> None:
        self.name, self._passing_bits = name, passing_bits
        self.packed = packed
        self.plain = plain or (lambda j: unpack(packed(j)))
        self.cached = cached
        if cached:
            self.cache = self._fill_cache(bits)

    def transformed(self, j: Affine) -> Ref:
        return named(f"{self.name}_hat", ntt(named(self.name, self.plain(j))))

    def passing(self, j: Affine) -> Ref:
        """Polynomial j, transformed for one column. A narrow one leaves room for A's stream."""
        v_hat, bits = self.transformed(j), self._passing_bits
        return v_hat if bits == 32 else named(f"{self.name}_hat", narrow(v_hat, bits))

    def _fill_cache(self, bits: int) -> Ref:
        if bits == 32:
            whole = named(self.name, declare(Array(POLY, self.cached)))
            with loop(self.cached, name="j") as j:
                whole[j] = self.plain(j)
            return named(f"{self.name}_hat", ntt(whole))
        cache = named(f"{self.name}_hat", declare(Array(Spectrum(bits), self.cached)))
        with loop(self.cached, name="j") as j:
            cache[j] = convert(self.transformed(j), bits)
        return cache


class Matrix:
    """A. Its first `cached` entries, row by row, are in `entries`; the others come from `rho`."""

    def __init__(
        self, p: Parameters, options: Options, rho: Ref | None, entries: Ref | None, cached: int
    ) -> None:
        self.p = p
        self.options = options
        self.rho = rho
        self.entries = entries
        self.cached = cached

    @classmethod
    def from_seed(cls, p: Parameters, options: Options, rho: Ref) -> "Matrix":
        entries = None
        if options.a_cache:
            entries = named("A_hat", declare(Array(Spectrum(options.a_bits), options.a_cache)))
            sample_entries(p, entries, options.a_cache, rho)
        return cls(p, options, rho, entries, options.a_cache)

    def times(self, vector: Vector, first: Affine, count: int, name: str) -> Ref:
        """Rows `first` onward of A·vector, still in the NTT domain."""
        totals = self.zero(first, count, name)
        self.add_products([totals], vector)
        return totals.rows

    def zero(self, first: Affine, count: int, name: str) -> Totals:
        rows = named(f"{name}_hat", zero(Array(Spectrum(self.options.w_bits), count)))
        return Totals(rows, first, count)

    def add_products(self, parts: list[Totals], vector: Vector) -> None:
        """Add rows of A·vector to accumulators in several places, in one pass over the vector."""
        if vector.cached:
            with loop(vector.cached, name="j") as j:
                self._add_column(parts, j, vector.cache[j])
        if vector.cached < self.p.l:
            with loop(vector.cached, self.p.l, name="j") as j:
                if self.options.window == N:
                    self._add_column(parts, j, vector.passing(j))
                else:
                    self._add_column_by_windows(parts, j, vector)

    def add_column_to_batch(self, totals: Ref, j: Affine, vectors: Ref) -> None:
        """Column j times each of `vectors`. `totals` has a `Batch` for each row."""
        size = format_of(vectors).size // POLY.size
        with loop(self.p.k, name="i") as i:
            for entry in self._entry(i, j):
                if entry is None:
                    multiply_add_batch(totals[i], self.rho, i, j, vectors)
                else:
                    with loop(size, name="n") as n:
                        multiply_add(totals[i][n], entry, vectors[n])

    def inverse(self, total: Ref, name: str) -> Ref:
        """Leave the NTT domain. A whole NTT has just freed the 1 KiB that makes this quicker."""
        wide = self.options.w_bits < 32 and self.options.window == N
        return named(name, inverse_ntt_wide(total) if wide else inverse_ntt(total))

    def _entry(self, i: Affine, j: Affine) -> Iterator[Ref | None]:
        """The cached entry, or None. If that depends on the turn, each under its condition."""
        number = i * self.p.l + j
        low, high = number.bounds()
        if self.entries is None or low >= self.cached:
            yield None
        elif high < self.cached:
            yield self.entries[number]
        else:
            with when(number < self.cached):
                yield self.entries[number]
            with otherwise():
                yield None

    def _add_column(self, parts: list[Totals], j: Affine, v_hat: Ref) -> None:
        for total, first, count in parts:
            with loop(count, name="i") as i:
                for entry in self._entry(first + i, j):
                    if entry is None:
                        multiply_add_entry(total[i], self.rho, first + i, j, v_hat)
                    else:
                        multiply_add(total[i], entry, v_hat)

    def _add_column_by_windows(self, parts: list[Totals], j: Affine, vector: Vector) -> None:
        size = self.options.window
        packed = vector.packed(j)
        for total, first, count in parts:
            with loop(count, name="i") as i:
                stream = named("A_stream", start_entry(self.rho, first + i, j))
                with loop(N // size, name="n") as n:
                    window = named(f"{vector.name}_hat", ntt_window(packed, n, size))
                    multiply_add_window(total[i], stream, window, n)


def sample_entries(p: Parameters, entries: Ref, count: int, rho: Ref) -> None:
    """Fill `entries` with the first `count` of A's, row by row."""
    rows, rest = divmod(count, p.l)
    if rows:
        with loop(rows, name="i") as i, loop(p.l, name="j") as j:
            sample_entry(entries[i * p.l + j], rho, i, j)
    if rest:
        with loop(rest, name="j") as j:
            sample_entry(entries[rows * p.l + j], rho, rows, j)
