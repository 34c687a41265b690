from pathlib import Path
from typing import Any

import click

from dilithium_lab.cli._choices import plan_options, warn_of_supposed_costs
from dilithium_lab.cli._shared import (
    diagram_options,
    json_option,
    out_option,
    print_json,
    print_written,
)


@click.command("plan")
@click.argument("parameter_set", metavar="SET")
@click.argument("operation", metavar="OP")
@plan_options
@click.option("--why", metavar="NAME", help="In place of the report, say why a variable is alive.")
@out_option
@diagram_options
@json_option
def command(
    why: str | None,
    out: Path | None,
    formats: tuple[str, ...],
    width: str | None,
    height: str | None,
    lines: str | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Lay out the arena of keygen, sign or verify.

    \b
    Example:
      dilithium-lab plan ML-DSA-65 sign --out build/
      dilithium-lab plan ML-DSA-44 sign --ram 3KiB --target cortex-m0plus
      dilithium-lab plan ML-DSA-65 sign --out paper/ --width 13.4cm --format pdf,tikz
      dilithium-lab plan ML-DSA-65 sign --why mask_seed
    """
    from dilithium_lab.planning import plan

    result = plan(**choices, progress=True)
    warn_of_supposed_costs(result)
    answer = result if why is None else result.why(why)
    if out or why is None:
        result.estimate(progress=True)
    if out:
        print_written(result.save(out, formats, width=width, height=height, lines=lines))
    if why is None:
        result.alternatives(progress=True)
    if as_json:
        print_json(answer.summary())
    else:
        click.echo(answer)
