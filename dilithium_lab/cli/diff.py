"""`dilithium-lab diff`: two plans side by side."""

from pathlib import Path

import click

from dilithium_lab.cli._shared import json_option, print_json


@click.command("diff")
@click.argument("a", metavar="A/plan.json", type=click.Path(path_type=Path))
@click.argument("b", metavar="B/plan.json", type=click.Path(path_type=Path))
@json_option
def command(a: Path, b: Path, as_json: bool) -> None:
    """Set two plans side by side: variables, bytes, steps and time.

    Each is a plan.json, or the folder that holds one.

    \b
    Example:
      dilithium-lab diff small/plan.json fast/plan.json
    """
    from dilithium_lab.comparing import diff

    difference = diff(a, b)
    if as_json:
        print_json(difference.summary())
    else:
        click.echo(difference)
