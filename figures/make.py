"""Make every figure again, as SVG and PDF.

Example: python figures/make.py --out build/figures front-sign
"""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import click
from tqdm import tqdm

import dilithium_lab as lab
from allocator.diagram import Diagram
from allocator.files import write_files
from allocator.style import WIDTH, Picture, area, drawing
from dilithium_lab import fpga, multipliers
from dilithium_lab.engine import Front, plot_fronts
from dilithium_lab.tradeoffs import rejection

PAGE = "13.4cm"
LEVELS = ("ML-DSA-44", "ML-DSA-65", "ML-DSA-87")
ROUND_3 = ("Dilithium2", "Dilithium3", "Dilithium5")


@cache
def front(name: str, operation: str, secret_scratch: bool) -> Front:
    return lab.explore(name, operation, secret_scratch=secret_scratch)


def brs22(operation: str) -> Picture:
    return lab.plan("Dilithium3", operation, "brs22").diagram(width=PAGE)


def smallest_signer() -> Picture:
    found = front("ML-DSA-65", "sign", True)
    return found.within(found.points[0].ram_bytes).diagram(
        "ML-DSA-65 sign, smallest with secret scratch", width=PAGE
    )


def gks21_strategies() -> Picture:
    strategies = ("gks21-flash", "gks21-sram", "gks21-stream")
    quantities = {
        "ram_bytes": ("RAM (KiB)", 1024),
        "flash_bytes": ("flash, with any\nexpanded key (KiB)", 1024),
        "instructions": ("million instructions", 1e6),
    }
    with drawing(WIDTH, 2.7) as figure:
        panels = figure.subplots(1, 3, sharey=True)
        for index, strategy in enumerate(strategies):
            estimates = [lab.plan(name, "sign", strategy).estimate() for name in ROUND_3]
            places = [level + 0.28 * (index - 1) for level in range(len(ROUND_3))]
            for axes, (field, (label, unit)) in zip(panels, quantities.items(), strict=True):
                values = [getattr(estimate, field) / unit for estimate in estimates]
                bars = axes.barh(places, values, 0.28, label=strategy, **area(index))
                axes.bar_label(bars, fmt="%.1f", padding=2)
                axes.set_xlabel(label)
                axes.margins(x=0.3)
        panels[0].set_yticks(range(len(ROUND_3)), ROUND_3)
        panels[0].invert_yaxis()
        figure.suptitle("Signing by gks21's strategies, with our kernels on cortex-m4 (modelled)")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return Picture(figure)


def fronts(operation: str) -> Picture:
    scratches = (False, True) if operation == "sign" else (False,)
    return plot_fronts([[front(name, operation, each) for each in scratches] for name in LEVELS])


def signing_latency() -> Picture:
    return rejection.latency_picture(*(rejection.simulate(n, signatures=1500) for n in LEVELS))


FIGURES: dict[str, Callable[[], Picture]] = {
    **{f"brs22-{each}": partial(brs22, each) for each in ("sign", "keygen", "verify")},
    "smallest-signer": smallest_signer,
    "gks21-strategies": gks21_strategies,
    **{f"front-{each}": partial(fronts, each) for each in ("sign", "keygen", "verify")},
    "multipliers": lambda: multipliers.comparison_picture("ML-DSA-65", "cs"),
    "signing-latency": signing_latency,
    "fpga-map": lambda: fpga.ram_map(fpga.ram_plan("Dilithium5", "sign")),
    "fpga-timeline": lambda: fpga.timeline(fpga.cycle_model("Dilithium5", "sign")),
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(FIGURES)), metavar="[NAME]...")
@click.option("--out", type=Path, default=Path(__file__).parent, help="Instead of figures/.")
def main(names: tuple[str, ...], out: Path) -> None:
    files: dict[str, bytes] = {}
    for name in tqdm(names or FIGURES, "figures", leave=False, disable=None):
        picture = FIGURES[name]()
        for suffix in ("svg", "pdf"):
            if isinstance(picture, Diagram):  # It may take several pages.
                files |= picture.files(name, suffix)
            else:
                files[f"{name}.{suffix}"] = picture.render(suffix)
    try:
        write_files(out, files)
    except lab.InputError as error:
        raise click.UsageError(str(error)) from error
    click.echo(f"wrote {len(files)} files to {out}")


if __name__ == "__main__":
    main()
