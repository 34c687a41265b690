from pathlib import Path

import click

from dilithium_lab.cli._choices import options_option, secret_scratch_option, strategy_option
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
@strategy_option
@options_option
@secret_scratch_option
@out_option
@format_option
@json_option
def command(
    parameter_set: str,
    operation: str,
    strategy: str | None,
    options: dict[str, str],
    secret_scratch: bool,
    out: Path | None,
    formats: tuple[str, ...],
    as_json: bool,
) -> None:
    """Lay out the arena of keygen, sign or verify.

    \b
    Example:
      dilithium-lab plan ML-DSA-65 sign --out build/
    """
    from dilithium_lab.planning import plan

    result = plan(parameter_set, operation, strategy, options, secret_scratch=secret_scratch)
    if out:
        print_written(result.save(out, formats))
    if as_json:
        print_json(result.summary())
    else:
        click.echo(result)
