"""The phase that all three operations share: rows of A times a vector, in the NTT domain."""

from collections.abc import Callable, Iterator

from allocator.program import (
    Affine,
    Array,
    Ref,
    declare,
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


class Vector:
    """The right-hand side: s1, y or z. `packed(j)` and `plain(j)` record the steps that fetch it.

    The first `cached` polynomials are transformed here and now, and kept.
    """

    def __init__(
        self,
        name: str,
        packed: Element,
        plain: Element | None = None,
        cached: int = 0,
        bits: int = 32,
    ) -> None:
        self.name = name
        self.packed = packed
        self.plain = plain or (lambda j: unpack(packed(j)))
        self.cached = cached
        if cached:
            self.cache = self._fill_cache(bits)

    def transformed(self, j: Affine) -> Ref:
        return named(f"{self.name}_hat", ntt(named(self.name, self.plain(j))))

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
        o = self.options
        total = named(f"{name}_hat", zero(Array(Spectrum(o.w_bits), count)))
        if vector.cached:
            with loop(vector.cached, name="j") as j:
                self._add_column(total, first, count, j, vector.cache[j])
        if vector.cached < self.p.l:
            with loop(vector.cached, self.p.l, name="j") as j:
                if o.window == N:
                    self._add_column(total, first, count, j, vector.transformed(j))
                else:
                    self._add_column_by_windows(total, first, count, j, vector)
        return total

    def inverse(self, total: Ref, name: str) -> Ref:
        """Leave the NTT domain. A whole NTT has just freed the 1 KiB that makes this quicker."""
        wide = self.options.w_bits < 32 and self.options.window == N
        return named(name, inverse_ntt_wide(total) if wide else inverse_ntt(total))

    def _add_column(self, total: Ref, first: Affine, count: int, j: Affine, v_hat: Ref) -> None:
        with loop(count, name="i") as i:
            number = (first + i) * self.p.l + j
            low, high = number.bounds()
            if self.entries is None or low >= self.cached:
                multiply_add_entry(total[i], self.rho, first + i, j, v_hat)
            elif high < self.cached:
                multiply_add(total[i], self.entries[number], v_hat)
            else:
                with when(number < self.cached):
                    multiply_add(total[i], self.entries[number], v_hat)
                with otherwise():
                    multiply_add_entry(total[i], self.rho, first + i, j, v_hat)

    def _add_column_by_windows(
        self, total: Ref, first: Affine, count: int, j: Affine, vector: Vector
    ) -> None:
        size = self.options.window
        packed = vector.packed(j)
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
