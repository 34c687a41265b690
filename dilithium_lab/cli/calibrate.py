from pathlib import Path

import click

from dilithium_lab.cli._shared import print_written


@click.command("calibrate")
@click.option("--target", "targets", multiple=True, metavar="NAME", help="All four, by default.")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write TARGET.json into this folder.",
)
def command(targets: tuple[str, ...], out: Path) -> None:
    """Measure the kernel costs that the cost model ships, again.

    \b
    Example:
      dilithium-lab calibrate --target cortex-m4 --out costs/

    In a clone, `make costs` also puts the results in place of the shipped ones.
    """
    from allocator.files import write_file
    from dilithium_lab.engine.targets import TARGETS, target
    from dilithium_lab.exporting.calibration import calibrate

    for name in [target(name).name for name in targets or TARGETS]:
        print_written([write_file(out / f"{name}.json", calibrate(name, progress=True))])
