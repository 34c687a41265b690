"""The whole NTT in machine words, with merged layers and lazy reduction."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from allocator.errors import InputError
from dilithium_lab.multipliers import NttMultiplier
from dilithium_lab.spec.parameters import N, Q
from dilithium_lab.words import butterflies
from dilithium_lab.words.barrett import Barrett
from dilithium_lab.words.core import Core, WordOverflow

LAYERS = 8
N_INVERSE = pow(N, -1, Q)


@cache
def layer_butterflies(layer: int, inverse: bool) -> tuple[tuple[int, int, int], ...]:
    """(index, partner's index, twiddle) for each butterfly of the layer that runs `layer`-th."""
    blocks = 1 << (LAYERS - layer if inverse else layer - 1)
    distance = N // 2 // blocks
    twiddles = NttMultiplier().transform.twiddles[blocks : 2 * blocks]
    return tuple(
        (i, i + distance, twiddle)
        for block, twiddle in enumerate((-twiddles[::-1] if inverse else twiddles).tolist())
        for i in range(2 * block * distance, (2 * block + 1) * distance)
    )


def check_layers(reduce_after: Collection[int]) -> None:
    if not set(reduce_after) <= set(range(LAYERS + 1)):
        raise InputError(
            f"reduce after layers 1 to {LAYERS}, or 0 for the input, not {sorted(reduce_after)}"
        )


@dataclass
class NttRun:
    """A transform's result, which is congruent to the exact one, and the work that it took.

    `largest` is the largest size of a coefficient after each layer. `core` has the arithmetic
    instructions; loop counters and addresses are not modelled.
    """

    coefficients: list[int]
    largest: list[int]
    core: Core
    loads: int = 0
    stores: int = 0
    twiddle_loads: int = 0


def run_ntt(
    f: Iterable[int],
    arithmetic: str = "signed",
    *,
    inverse: bool = False,
    merge: int | None = None,
    reduce_after: Collection[int] = (),
) -> NttRun:
    """Transform 256 words as a device would, and raise WordOverflow where one would wrap.

    `merge` layers share each pass over memory (default: as in gks21). Layers are numbered from 1
    in the order that they run. Sums are reduced only after the layers in `reduce_after`.
    """
    kind = butterflies.arithmetic(arithmetic)
    merge = kind.usual_merge if merge is None else merge
    if not 1 <= merge <= kind.largest_merge:
        raise InputError(
            f"{kind.name} arithmetic can merge 1 to {kind.largest_merge} layers, not {merge}"
        )
    check_layers(reduce_after)
    values = [kind.word.fit(int(value), "the input") for value in f]
    if len(values) != N:
        raise InputError(f"a polynomial has {N} coefficients, not {len(values)}")
    run = NttRun(values, [0] * LAYERS, kind.core())
    for first in range(1, LAYERS + 1, merge):
        layers = range(first, min(first + merge, LAYERS + 1))
        _run_pass(run, kind, layers, inverse, reduce_after)
    return run


def _run_pass(
    run: NttRun,
    kind: butterflies.Arithmetic,
    layers: range,
    inverse: bool,
    reduce_after: Collection[int],
) -> None:
    butterfly = kind.gentleman_sande if inverse else kind.cooley_tukey
    partners = {m: {i: (j, z) for i, j, z in layer_butterflies(m, inverse)} for m in layers}
    for group in _groups(layers, inverse):
        registers = {i: run.coefficients[i] for i in group}
        run.loads += len(group) + (0 if inverse else (kind.loads_per_factor - 1) * len(group) // 2)
        if layers[0] == 1 and 0 in reduce_after:
            registers = _reduced(run.core, registers, 0)
        for layer in layers:
            try:
                for i in filter(partners[layer].__contains__, group):
                    j, zeta = partners[layer][i]
                    pair = butterfly(run.core, registers[i], registers[j], kind.twiddle(zeta))
                    registers[i], registers[j] = pair
            except WordOverflow as error:
                raise WordOverflow(f"layer {layer}: {error}") from None
            run.largest[layer - 1] = max(run.largest[layer - 1], *map(abs, registers.values()))
            if layer in reduce_after:
                registers = _reduced(run.core, registers, layer)
        for i, value in registers.items():
            scale = inverse and layers[-1] == LAYERS
            stored = kind.montgomery(run.core, value, kind.twiddle(N_INVERSE)) if scale else value
            run.coefficients[i] = stored
            run.stores += 1
    # A twiddle stays in its register through the block that uses it.
    twiddles = sum(len({zeta for _, zeta in partners[layer].values()}) for layer in layers)
    run.twiddle_loads += kind.loads_per_factor * twiddles


def _reduced(core: Core, registers: dict[int, int], layer: int) -> dict[int, int]:
    try:
        return {i: Barrett().reduce(core, value) for i, value in registers.items()}
    except WordOverflow as error:
        raise WordOverflow(f"reduction after layer {layer}: {error}") from None


def _groups(layers: range, inverse: bool) -> Iterator[list[int]]:
    """The sets of 2^m indices that m consecutive layers combine only with each other."""
    distances = sum(layer_butterflies(layer, inverse)[0][1] for layer in layers)
    offsets = [offset for offset in range(N) if not offset & ~distances]
    for base in range(N):
        if not base & distances:
            yield [base + offset for offset in offsets]
