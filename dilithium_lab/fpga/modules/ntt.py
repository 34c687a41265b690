"""The folded R2MDC NTT and its inverse, clock by clock (section 4.1).

Eight layers share four butterfly units, two neighbouring layers to a unit in alternate cycles.
Between two layers a commutator re-pairs the coefficients. All control comes from one cycle
counter, so polynomials follow one another with no gap.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

from allocator.errors import InputError
from dilithium_lab.fpga.modules.ram import SharedDelay, ShiftRegister, Word
from dilithium_lab.fpga.modules.reduction import reduce_product
from dilithium_lab.spec.ntt import ZETAS
from dilithium_lab.spec.parameters import N, Q

LAYERS = 8
UNITS = LAYERS // 2
RAM_DELAYS = ((64, 32), (16, 8))
"""The delays that share a RAM port. Each pair exists twice, on the upper and the lower path."""

PAIR_ORDER = tuple(i + half for i in range(N // 2) for half in (0, N // 2))
"""The order in which ordinary coefficients enter the NTT and leave the inverse."""

_Pair = tuple[Word, Word]
_Delay = SharedDelay | ShiftRegister
_BUBBLE: _Pair = (None, None)


@dataclass(frozen=True)
class NttRun:
    """Transformed polynomials, and the cycles that were counted while they went through."""

    polynomials: list[list[int]]
    latency: int
    """From the first coefficient in to the first one out."""
    cycles: int
    """From the first coefficient in until the last one is out."""


def run_ntt(
    polynomials: Iterable[Iterable[int]], *, inverse: bool = False, butterfly_depth: int = 5
) -> NttRun:
    """Stream polynomials through the module, back to back. Both ends use the standard's order."""
    order_in, order_out = (range(N), PAIR_ORDER) if inverse else (PAIR_ORDER, range(N))
    rows = [[int(c) % Q for c in polynomial] for polynomial in polynomials]
    if not rows or any(len(row) != N for row in rows):
        raise InputError(f"the NTT takes one or more polynomials of {N} coefficients")
    module = FoldedNtt(inverse=inverse, butterfly_depth=butterfly_depth)
    stream = (row[i] for row in rows for i in order_in)
    results = [[0] * N for _ in rows]
    done = latency = 0
    while done < N * len(rows):
        word = module.clock(next(stream, None))
        if word is not None:
            results[done // N][order_out[done % N]] = word
            done += 1
        elif not done:
            latency += 1
    return NttRun(results, latency, module.cycle)


class FoldedNtt:
    """One coefficient in and one out in each cycle. A butterfly takes `butterfly_depth` cycles.

    The paper gives no depth. The default is fitted: it is the one that gives its latency of 296.
    """

    def __init__(self, *, inverse: bool = False, butterfly_depth: int = 5) -> None:
        if butterfly_depth < 1 or butterfly_depth % 2 == 0:
            raise InputError(
                f"a butterfly depth of {butterfly_depth} cannot be folded; choose an odd depth, "
                "so that the two layers of a unit fall in alternate cycles"
            )
        self.cycle = 0
        self._inverse = inverse
        self._depth = butterfly_depth
        self._layers = range(LAYERS)[::-1] if inverse else range(LAYERS)
        distances = [_distance(layer) for layer in range(1, LAYERS)][:: -1 if inverse else 1]
        self._starts = _starts(distances, butterfly_depth)
        self._rom = twiddle_rom(butterfly_depth)
        self._units = [deque([_BUBBLE] * butterfly_depth) for _ in range(UNITS)]
        cycles = dict(zip(distances, self._starts[1:], strict=True))
        lower, upper = _delay_lines(cycles), _delay_lines(cycles)
        self._commutators = [_Commutator(d, lower[d], upper[d]) for d in distances]
        self._held: Word = None
        self._leaving: deque[Word] = deque()

    def clock(self, coefficient: Word) -> Word:
        """One cycle: take a coefficient, or None after the last, and give what comes out."""
        word = self._leaving.popleft() if self._leaving else None
        emerging = [unit.popleft() for unit in self._units]
        twiddles = self._rom[self._rom_address()]
        for position, layer in enumerate(self._layers):
            since_start = self.cycle - self._starts[position]
            if since_start % 2:
                continue
            tick = since_start // 2
            if position == 0:
                pair = (self._held, coefficient)
            else:
                before = emerging[self._layers[position - 1] // 2]
                pair = self._commutators[position - 1].clock(before, tick)
            zeta = twiddles[layer // 2 - 1] if layer > 1 else self._register(layer, tick)
            self._units[layer // 2].append(self._butterfly(pair, zeta))
        if (self.cycle - self._starts[-1] - self._depth) % 2 == 0:
            self._leaving.extend(emerging[self._layers[-1] // 2])
        self._held = coefficient
        self.cycle += 1
        return word

    def _rom_address(self) -> int:
        # The inverse is the forward pipeline with time reversed, so its counter runs down.
        mirror = self._starts[0] + self._starts[-1] + N - 2
        return (mirror - self.cycle if self._inverse else self.cycle) % N

    def _register(self, layer: int, tick: int) -> int:
        """The first unit has only three twiddles, and keeps them in registers."""
        return _twiddle(layer, ~tick if self._inverse else tick)

    def _butterfly(self, pair: _Pair, zeta: int) -> _Pair:
        a, b = pair
        if a is None or b is None:
            return _BUBBLE
        if self._inverse:
            # Swapping the operands negates the twiddle. Eight halvings make the division by 256.
            return _halve(_add(a, b)), _halve(reduce_product(_add(b, Q - a) * zeta))
        product = reduce_product(b * zeta)
        return _add(a, product), _add(a, Q - product)


@cache
def twiddle_rom(butterfly_depth: int = 5) -> tuple[tuple[int, ...], ...]:
    """For each cycle modulo 256, the twiddles of the last three units: 69 bits of two ports' 72."""
    starts = _starts([_distance(layer) for layer in range(1, LAYERS)], butterfly_depth)
    return tuple(
        tuple(
            _twiddle(layer, (cycle - starts[layer]) // 2)
            for layer in range(2, LAYERS)
            if (cycle - starts[layer]) % 2 == 0
        )
        for cycle in range(N)
    )


@dataclass
class _Commutator:
    """Delay the lower path, cross the paths for `distance` ticks in turn, delay the upper path."""

    distance: int
    lower: _Delay
    upper: _Delay

    def clock(self, pair: _Pair, tick: int) -> _Pair:
        top, bottom = pair[0], self.lower.shift(pair[1])
        if tick // self.distance % 2 == 0:
            top, bottom = bottom, top
        return self.upper.shift(top), bottom


def _delay_lines(cycles: dict[int, int]) -> dict[int, _Delay]:
    """The delays of one path, given a cycle in which each distance shifts."""
    lines: dict[int, _Delay] = {}
    for pair in RAM_DELAYS:
        first, second = sorted(pair, key=lambda distance: cycles[distance] % 2)
        lines[first] = lines[second] = SharedDelay(first, second)
    return lines | {d: ShiftRegister(d) for d in cycles if d not in lines}


def _starts(distances: Sequence[int], butterfly_depth: int) -> list[int]:
    """The cycle of each layer's first butterfly. The first pair is complete in cycle 1."""
    return list(accumulate((butterfly_depth + 2 * d for d in distances), initial=1))


def _distance(layer: int) -> int:
    return N // 2 >> layer


def _twiddle(layer: int, tick: int) -> int:
    return int(ZETAS[(1 << layer) + tick % (N // 2) // _distance(layer)])


def _add(a: int, b: int) -> int:
    return a + b - Q if a + b >= Q else a + b


def _halve(a: int) -> int:
    return (a + Q if a & 1 else a) >> 1
