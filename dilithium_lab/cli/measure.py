"""`dilithium-lab measure`."""

import json
from typing import Any

import click

from allocator.errors import NegativeAnswer
from allocator.text import printable
from dilithium_lab.cli._choices import SCHEME, TOOLCHAIN, with_options
from dilithium_lab.engine.targets import CORES


@click.command("measure")
@click.argument("path", metavar="DIR-or-ELF")
@click.option(
    "--target",
    metavar="T",
    help=f"{', '.join(CORES)}.  [default: what it was made for]",
)
@with_options(*TOOLCHAIN, SCHEME)
@click.option("--set", "set_name", metavar="SET", help="The set to measure, or that an ELF holds.")
@click.option("--only", metavar="OP", multiple=True, help="keygen, sign or verify; repeatable.")
@click.option(
    "--messages",
    metavar="FILE",
    help="Sign these, in place of 8 typical ones: a JSON list of strings, or one to a line.",
)
@click.option(
    "-O",
    "--optimize",
    type=click.Choice(["0", "1", "2", "3", "s", "z", "g"]),
    help="The optimisation level for an export, as in -Os.  [default: 2]",
)
@click.option("--lto", is_flag=True, help="Build an export with link-time optimisation.")
@click.option("--stream", is_flag=True, help="Refuse an export that was made without --stream.")
@click.option(
    "--watchdog", is_flag=True, help="Build with the watchdog's hook, and find the longest stretch."
)
@click.option("--strict", is_flag=True, help="Check each access's alignment and bounds (slower).")
@click.option(
    "--limit",
    type=click.IntRange(1, 2**62),
    default=1_000_000_000,
    metavar="N",
    help="Take a call of more than N instructions for an endless loop.  [default: 10^9]",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with the profiles in full.")
def command(
    path: str,
    target: str | None,
    set_name: str | None,
    only: tuple[str, ...],
    messages: str | None,
    optimize: str | None,
    lto: bool,
    strict: bool,
    limit: int,
    as_json: bool,
    **choices: Any,
) -> None:
    """Measure RAM, flash and time on an emulated core.

    Takes a folder written by `export`, or any ELF file with the PQClean or pqm4 functions. Each
    result is checked against the spec; the exit status is 1 if one differs, or if the build breaks
    a budget that the export was made for.

    \b
    Example:
      dilithium-lab export ML-DSA-65 --out mldsa/
      dilithium-lab measure mldsa/ --cc clang --cflags=-Os
    """
    from dilithium_lab.measuring import measure

    flags = [*([f"-O{optimize}"] if optimize else []), *(["-flto"] if lto else [])]
    result = measure(
        path,
        target,
        messages,
        set=set_name,
        only=only,
        flags=flags,
        strict=strict,
        limit=limit,
        progress=True,
        **choices,
    )
    click.echo(json.dumps(result.to_dict(), indent=2) if as_json else result)
    if broken := result.broken_budgets:
        remedy = "export again with the --target, --cc and --cflags of this build"
        if result.made_for:
            remedy = f"the export was made for {result.made_for}, so build it that way, or {remedy}"
        raise NegativeAnswer(printable("; ".join([*map(str, broken), remedy])))
