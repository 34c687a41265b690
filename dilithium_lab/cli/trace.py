"""`dilithium-lab trace`."""

from pathlib import Path

import click

from dilithium_lab.cli._shared import (
    diagram_options,
    json_option,
    out_option,
    print_json,
    print_written,
)
from dilithium_lab.engine.folders import refuse_export_folder


@click.command("trace")
@click.argument("path", metavar="FILE.elf")
@click.option("--only", metavar="OP", multiple=True, help="keygen, sign or verify; repeatable.")
@click.option("--call", metavar="FUNCTION", help="Trace this function, in place of the operations.")
@click.option(
    "--arg",
    "arguments",
    metavar="VALUE",
    multiple=True,
    help="The function's next argument: a number, &SYMBOL, a buffer to write (out:BYTES, or "
    "public:BYTES), or one with contents (in:, inout: or secret:, then HEX or @FILE).",
)
@click.option(
    "--secret", metavar="SYMBOL", multiple=True, help="With --call, a variable that holds a secret."
)
@click.option("--set", "set_name", metavar="SET", help="The set to trace, or that an ELF holds.")
@click.option("--target", metavar="T", help="The core.  [default: what it was made for]")
@click.option(
    "--limit",
    type=click.IntRange(1, 2 * 10**9),
    default=1_000_000_000,
    metavar="N",
    help="Take a call of more than N instructions for an endless loop.  [default: 10^9]",
)
@click.option(
    "--time-limit",
    type=click.FloatRange(min=0),
    default=1.0,
    metavar="SECONDS",
    help="Stop the search for a smaller arena after this long.  [default: 1]",
)
@out_option
@diagram_options
@json_option
def command(
    path: str,
    only: tuple[str, ...],
    call: str | None,
    arguments: tuple[str, ...],
    secret: tuple[str, ...],
    set_name: str | None,
    target: str | None,
    limit: int,
    time_limit: float,
    out: Path | None,
    formats: tuple[str, ...],
    as_json: bool,
    **drawing: str | None,
) -> None:
    """Find where compiled code's RAM goes, and how small it could be.

    Runs the operations that `measure` finds, or any function, and follows each byte from a write
    to its last read. Compile with -g, so that the variables have names. It also reports reads of
    memory that was never written, and secrets left behind. An export's folder will do as FILE.

    \b
    Example:
      dilithium-lab trace firmware.elf --only sign --out sign/
      dilithium-lab trace firmware.elf --call hash --arg out:32 --arg in:@message --arg 100
    """
    from dilithium_lab.tracing import trace

    if out is not None:
        refuse_export_folder(out)
    result = trace(
        path,
        only=only,
        call=call,
        arguments=arguments,
        secret=secret,
        set=set_name,
        target=target,
        limit=limit,
        time_limit=time_limit,
        progress=True,
    )
    if out is not None:
        print_written(result.save(out, formats, **drawing))
    if as_json:
        print_json(result.to_dict())
    else:
        click.echo(result)
