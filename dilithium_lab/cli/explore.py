from pathlib import Path
from typing import Any

import click

from allocator.style import FORMATS
from dilithium_lab.cli._choices import search_options
from dilithium_lab.cli._shared import (
    formats_option,
    json_option,
    out_option,
    print_json,
    print_written,
)


@click.command("explore")
@click.argument("parameter_set", metavar="SET")
@click.argument("operation", metavar="OP")
@search_options
@click.option("--check", is_flag=True, help="Run every point inside its arena, against the spec.")
@out_option
@formats_option((*FORMATS, "html"))
@json_option
def command(
    check: bool, out: Path | None, formats: tuple[str, ...], as_json: bool, **choices: Any
) -> None:
    """List the fastest schedule for each amount of RAM, and then of flash.

    \b
    Example:
      dilithium-lab explore ML-DSA-65 sign --secret-scratch --out build/
    """
    from dilithium_lab.planning import explore

    front = explore(**choices, progress=True)
    if check:
        click.echo(f"all {front.check(progress=True)} points give the spec's bytes", err=True)
    if out:
        print_written(front.save(out, formats))
    if as_json:
        print_json(front.summary())
    else:
        click.echo(front)
        click.echo(f"\n{front.trade_table(brief=True)}")
