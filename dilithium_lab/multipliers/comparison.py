"""The multipliers side by side, on memory and on operations."""

from collections.abc import Iterable

from allocator.errors import InputError, choose
from allocator.style import WIDTH, Picture, area, drawing
from allocator.table import Table
from dilithium_lab.multipliers.base import Multiplier, Operands
from dilithium_lab.multipliers.registry import multiplier, multiplier_names
from dilithium_lab.spec.parameters import Parameters, parameters

_KINDS = ("multiplications", "additions", "reductions")

Methods = Iterable[str | Multiplier] | None


def operands_of(parameter_set: str | Parameters, product: str = "cs") -> Operands:
    """The bounds of `cs` (c·s1 and c·s2), `ct0` or `ct1` in a parameter set."""
    p = parameters(parameter_set)
    bounds = {"cs": p.eta, "ct0": 2 ** (p.d - 1), "ct1": 2**p.t1_bits - 1}
    return Operands(p.tau, bounds[choose("product", product, bounds)])


def compare(parameter_set: str | Parameters, product: str = "cs", methods: Methods = None) -> Table:
    """Bytes and operations of one product by each multiplier. One that is refused has blanks."""
    operands = operands_of(parameter_set, product)
    chosen = _chosen(methods)
    counts = [method.operations(operands) if method.admits(operands) else None for method in chosen]
    kinds = list(dict.fromkeys([*_KINDS, *(kind for count in counts for kind in count or ())]))
    rows = [
        [method.name, False, *[None] * (2 + len(kinds))]
        if count is None
        else [
            method.name,
            True,
            method.peak_bytes(operands),
            method.working_bytes(operands),
            *(count.get(kind, 0) for kind in kinds),
        ]
        for method, count in zip(chosen, counts, strict=True)
    ]
    title = f"{parameters(parameter_set).name}, c·{product.lower()[1:]}: c has {operands.tau} terms"
    columns = ["multiplier", "exact", "peak bytes", "working bytes", *kinds]
    return Table(columns, rows, f"{title}, operand within ±{operands.bound}")


def comparison_picture(
    parameter_set: str | Parameters, product: str = "cs", methods: Methods = None
) -> Picture:
    """`compare` as bars, for the multipliers that are exact, from the least memory to the most."""
    table = compare(parameter_set, product, methods)
    rows = sorted((row for row in table.records() if row["exact"]), key=lambda r: r["peak bytes"])
    if not rows:
        raise InputError(f"none of these multipliers is exact for {table.title}; add ntt")
    places = range(len(rows))
    with drawing(WIDTH, 1.3 + 0.22 * len(rows)) as figure:
        memory, work = figure.subplots(1, 2, sharey=True, width_ratios=(2, 3))
        peaks = [row["peak bytes"] for row in rows]
        memory.bar_label(memory.barh(places, peaks, **area(3) | {"hatch": ""}), padding=2)
        memory.set_yticks(places, [row["multiplier"] for row in rows], parse_math=False)
        memory.set(xlabel="peak memory (bytes)", xlim=(0, 1.2 * max(peaks)))
        memory.invert_yaxis()

        totals = [0] * len(rows)
        for index, kind in enumerate(table.columns[4:]):
            bars = work.barh(places, [row[kind] for row in rows], left=totals, **area(index))
            bars.set_label(kind.replace("$", r"\$"))
            totals = [total + row[kind] for total, row in zip(totals, rows, strict=True)]
        work.bar_label(bars, [f"{total:,}" for total in totals], padding=2)
        work.set(xlabel="word operations in one product", xlim=(0, 1.2 * max(1, *totals)))
        work.xaxis.set_major_formatter("{x:,.0f}")
        work.locator_params(axis="x", nbins=4)
        figure.legend(loc="outside lower right", ncols=3)
        figure.suptitle(table.title, x=0.01, ha="left", parse_math=False)
    return Picture(figure)


def _chosen(methods: Methods) -> list[Multiplier]:
    if isinstance(methods, str | Multiplier):
        methods = [methods]
    return [multiplier(method) for method in (multiplier_names() if methods is None else methods)]
