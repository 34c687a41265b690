from pathlib import Path
from typing import Any

import click

from dilithium_lab.cli._choices import plan_options
from dilithium_lab.cli._shared import (
    format_option,
    json_option,
    out_option,
    print_json,
    print_written,
)


@click.command("plan")
@click.argument("parameter_set", metavar="SET")
@click.argument("operation", metavar="OP")
@plan_options
@out_option
@format_option
@json_option
def command(out: Path | None, formats: tuple[str, ...], as_json: bool, **choices: Any) -> None:
    """Lay out the arena of keygen, sign or verify.

    \b
    Example:
      dilithium-lab plan ML-DSA-65 sign --out build/
      dilithium-lab plan ML-DSA-44 sign --ram 3KiB --target cortex-m0plus
    """
    from dilithium_lab.planning import plan

    result = plan(**choices, progress=True)
    result.estimate(progress=True)
    if out:
        print_written(result.save(out, formats))
    if as_json:
        print_json(result.summary())
    else:
        click.echo(result)
