"""Arena sizes as sympy formulas in k and l.

A variable's size is a + b·k + c·l + d·k·l, and so is the load of the variables that are alive
together. Programs at four shapes fix those numbers for each such group, and the arena is the
largest load. The formula is then checked against plans at other shapes.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import product

import sympy

from allocator.errors import InputError, NegativeAnswer
from allocator.placement.shapes import pieces_of
from allocator.problem import Problem
from dilithium_lab.planning import OperationPlan, plan
from dilithium_lab.spec.parameters import Parameters, parameters

__all__ = ["arena_formula", "k", "l"]

k, l = sympy.symbols("k l")

Shape = tuple[int, int]
Terms = tuple[int, int, int, int]
"""The coefficients of 1, k, l and k·l."""

_SIZES = range(2, 33)
# Large, so that whatever an option keeps or caches is only a part of its vector.
_LOW, _HIGH = 17, 29
_FAR = [(13, 11), (32, 32)]


def arena_formula(
    parameter_set: str | Parameters,
    operation: str,
    strategy: str | None = None,
    options: Mapping[str, object] | None = None,
    *,
    secret_scratch: bool = False,
) -> sympy.Expr:
    """The bytes of `plan`'s arena, for sets like this one with any k and l from 2 to 32.

    Where an option such as keep=3 makes it hold only from some k or l on, it is a Piecewise.
    """
    p = parameters(parameter_set)

    def planned(shape: Shape) -> OperationPlan:
        shaped = replace(p, k=shape[0], l=shape[1])
        return plan(shaped, operation, strategy, options, secret_scratch=secret_scratch)

    own = planned((p.k, p.l))
    # An option counts up to the set's own k or l, so the special cases lie no further out.
    near = product(_SIZES[: max(7, p.k + 1)], _SIZES[: max(7, p.l + 1)])
    arenas = {(p.k, p.l): own.arena_bytes} | _arenas(planned, [*near, *_FAR])
    corners = [_loads(planned(shape).problem) for shape in product((_LOW, _HIGH), (_LOW, _HIGH))]
    groups = set(corners[0]).intersection(*corners)
    loads = {_fit(*(corner[group] for corner in corners)) for group in groups}
    peaks = sorted({max(loads, key=lambda t: (_at(t, s), t)) for s in product(_SIZES, _SIZES)})
    formula = sympy.Max(*(a + b * k + c * l + d * k * l for a, b, c, d in peaks))

    wrong = [s for s, arena in arenas.items() if min(s) > 1 and arena != _at_most(peaks, s)]
    if not wrong:
        return formula
    limits = [
        (rows, columns)
        for rows, columns in product(range(1, p.k + 2), range(1, p.l + 2))
        if all(shape[0] <= rows or shape[1] <= columns for shape in wrong)
    ]
    if not limits:
        worst = max(wrong)
        raise NegativeAnswer(
            f"this arena is no simple formula: at (k, l) = {worst} it takes {arenas[worst]} bytes, "
            f"and its largest loads suggest {_at_most(peaks, worst)}; plan each set instead"
        )
    rows, columns = min(limits, key=sum)
    return sympy.Piecewise((formula, (k > rows) & (l > columns)))


def _arenas(planned: Callable[[Shape], OperationPlan], shapes: list[Shape]) -> dict[Shape, int]:
    arenas = {}
    for shape in shapes:
        try:
            arenas[shape] = planned(shape).arena_bytes
        except InputError:
            continue  # The options ask for more rows or entries than this shape has.
    return arenas


def _loads(problem: Problem) -> dict[tuple[str, ...], int]:
    """The most bytes that each group of variables, known by their labels, takes at one moment."""
    alive = defaultdict(list)
    for buffer in problem.buffers:
        for piece in pieces_of(buffer):
            for moment in range(piece.lower, piece.upper):
                alive[moment].append(buffer)
    loads: dict[tuple[str, ...], int] = {}
    for buffers in alive.values():
        group = tuple(sorted(buffer.label for buffer in buffers))
        loads[group] = max(loads.get(group, 0), sum(buffer.size for buffer in buffers))
    return loads


def _fit(low_low: int, low_high: int, high_low: int, high_high: int) -> Terms:
    span = _HIGH - _LOW
    d = (high_high - high_low - low_high + low_low) // span**2
    b = (high_low - low_low) // span - d * _LOW
    c = (low_high - low_low) // span - d * _LOW
    return low_low - (b + c + d * _LOW) * _LOW, b, c, d


def _at(terms: Terms, shape: Shape) -> int:
    (a, b, c, d), (rows, columns) = terms, shape
    return a + b * rows + c * columns + d * rows * columns


def _at_most(peaks: Iterable[Terms], shape: Shape) -> int:
    return max(_at(terms, shape) for terms in peaks)
