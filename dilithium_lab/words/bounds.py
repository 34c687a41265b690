"""The worst coefficient after each layer of an NTT, by interval arithmetic on each coefficient."""

from collections.abc import Collection
from dataclasses import dataclass

from allocator.errors import InputError
from allocator.table import Table
from dilithium_lab.spec.parameters import N, Q
from dilithium_lab.words import butterflies
from dilithium_lab.words.barrett import Barrett
from dilithium_lab.words.butterflies import Arithmetic, Range
from dilithium_lab.words.core import WordOverflow
from dilithium_lab.words.layers import LAYERS, N_INVERSE, check_layers, layer_butterflies


@dataclass(frozen=True)
class NttBounds:
    """`ranges` holds (lowest, highest) after each layer that is safe, before any reduction.

    `overflow` says where a word could first overflow, or is None if none ever can.
    """

    ranges: tuple[Range, ...]
    overflow: str | None

    @property
    def largest(self) -> int:
        """The largest size of a coefficient after any safe layer."""
        return max((max(-low, high) for low, high in self.ranges), default=0)

    def table(self) -> Table:
        rows = [
            (layer, low, high, round(max(-low, high) / Q, 2))
            for layer, (low, high) in enumerate(self.ranges, 1)
        ]
        title = f"Can overflow at {self.overflow}" if self.overflow else "No word can overflow"
        return Table(("layer", "lowest", "highest", "size / q"), rows, title)

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()

    def __repr__(self) -> str:
        return str(self.table())


def ntt_bounds(
    bound: int,
    arithmetic: str = "signed",
    *,
    inverse: bool = False,
    reduce_after: Collection[int] = (),
) -> NttBounds:
    """What `run_ntt` can reach on any input within ±bound, or from 0 to bound if unsigned."""
    kind = butterflies.arithmetic(arithmetic)
    if not 0 <= bound <= kind.word.high:
        raise InputError(f"the input's bound must be from 0 to {kind.word.high}, not {bound}")
    check_layers(reduce_after)
    values = [(-bound if kind.word.signed else 0, bound)] * N
    butterfly = _gentleman_sande if inverse else _cooley_tukey
    ranges: list[Range] = []
    try:
        for layer in range(LAYERS + 1):
            if layer:
                place = f"layer {layer}"
                for i, j, zeta in layer_butterflies(layer, inverse):
                    values[i], values[j] = butterfly(kind, values[i], values[j], kind.twiddle(zeta))
                ranges.append((min(low for low, _ in values), max(high for _, high in values)))
            if layer in reduce_after:
                place = f"reduction after layer {layer}"
                reduced = {r: Barrett().output_range(kind.core(), *r) for r in set(values)}
                values = [reduced[value] for value in values]
        place = "the final scaling"
        for value in values if inverse else ():
            kind.montgomery_range(value, kind.twiddle(N_INVERSE))
    except WordOverflow as error:
        return NttBounds(tuple(ranges), f"{place}: {error}")
    return NttBounds(tuple(ranges), None)


def lazy_reductions(bound: int, arithmetic: str = "signed", *, inverse: bool = False) -> list[int]:
    """The `reduce_after` that puts off each reduction for as long as that is safe."""
    chosen: list[int] = []
    bounds = ntt_bounds(bound, arithmetic, inverse=inverse)
    while bounds.overflow:
        for layer in range(len(bounds.ranges), max(chosen, default=-1), -1):
            trial = ntt_bounds(bound, arithmetic, inverse=inverse, reduce_after=[*chosen, layer])
            if not trial.overflow or len(trial.ranges) > len(bounds.ranges):
                break
        else:
            raise WordOverflow(f"no reduction avoids the overflow at {bounds.overflow}")
        chosen.append(layer)
        bounds = trial
    return chosen


def _cooley_tukey(kind: Arithmetic, p0: Range, p1: Range, twiddle: int) -> tuple[Range, Range]:
    product = kind.montgomery_range(p1, twiddle)
    return _sum(kind, p0, product), _difference(kind, p0, product, kind.cooley_tukey_offset)


def _gentleman_sande(kind: Arithmetic, p0: Range, p1: Range, twiddle: int) -> tuple[Range, Range]:
    difference = _difference(kind, p0, p1, kind.gentleman_sande_offset)
    return _sum(kind, p0, p1), kind.montgomery_range(difference, twiddle)


def _sum(kind: Arithmetic, a: Range, b: Range) -> Range:
    return kind.word.fit(a[0] + b[0], "add"), kind.word.fit(a[1] + b[1], "add")


def _difference(kind: Arithmetic, a: Range, b: Range, offset: int) -> Range:
    low, high = _sum(kind, a, (offset, offset))
    return kind.word.fit(low - b[1], "sub"), kind.word.fit(high - b[0], "sub")
