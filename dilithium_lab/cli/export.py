from pathlib import Path
from typing import Any

import click

from dilithium_lab.cli._choices import export_options, warn_of_supposed_costs
from dilithium_lab.cli._shared import json_option, print_json


@click.command("export")
@click.argument("sets", metavar="SET...", nargs=-1, required=True)
@export_options
@click.option("--only", multiple=True, metavar="OP", help="Just this operation. May be repeated.")
@click.option("--prefix", default="lab", metavar="NAME", help="Start C names with this, not lab.")
@click.option(
    "--api",
    multiple=True,
    metavar="NAME",
    help="Add the functions of pqclean or of pqm4, in api.h. May be repeated.",
)
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write the C into this folder.",
)
@json_option
def command(out: Path, as_json: bool, **choices: Any) -> None:
    """Write C that drops into a firmware tree.

    \b
    Example:
      dilithium-lab export ML-DSA-65 --ram 4KiB --target cortex-m0plus --out mldsa/
      dilithium-lab export ML-DSA-44 ML-DSA-87 --only verify --out boot/
      dilithium-lab export ML-DSA-65 --only verify --image 4KiB --cflags=-Os --out boot/
    """
    from dilithium_lab.planning import export

    result = export(**choices, out=out, progress=True)
    warn_of_supposed_costs(result.plans[0])
    click.echo(f"wrote {len(result.files)} files in {out}; start with README.md", err=True)
    if as_json:
        print_json(result.summary())
    else:
        click.echo(result)
