from pathlib import Path

import click

from dilithium_lab.cli._choices import SCHEME, TOOLCHAIN, with_options
from dilithium_lab.cli._shared import print_written


@click.command("calibrate")
@click.option("--target", "targets", multiple=True, metavar="NAME", help="All, by default.")
@with_options(*TOOLCHAIN, SCHEME)
@click.option("--afresh", is_flag=True, help="Measure even the kernels whose C has not changed.")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write TARGET.json into this folder.",
)
def command(
    targets: tuple[str, ...],
    cc: str | None,
    cflags: str | None,
    scheme: str | None,
    afresh: bool,
    out: Path,
) -> None:
    """Measure the kernel costs that a scheme ships, so that its budgets need no compiler.

    \b
    Example:
      dilithium-lab calibrate --target cortex-m4 --out costs/

    In a clone, `make costs` also puts the results in place of the shipped ones.
    """
    from allocator.files import write_file
    from dilithium_lab.engine.costs.calibration import calibrate
    from dilithium_lab.engine.targets import TARGETS
    from dilithium_lab.engine.toolchain import Toolchain
    from dilithium_lab.planning import chosen_scheme

    toolchains = [Toolchain(name, cc, cflags) for name in targets or TARGETS]
    for name, text in calibrate(chosen_scheme(scheme), toolchains, afresh=afresh, progress=True):
        print_written([write_file(out / name, text)])
