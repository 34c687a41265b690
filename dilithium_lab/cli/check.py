"""`dilithium-lab check`."""

from pathlib import Path

import click

from dilithium_lab.cli._choices import TOOLCHAIN, with_options
from dilithium_lab.cli._shared import json_option, out_option, print_json, print_written
from dilithium_lab.engine.targets import CORES


@click.command("check")
@click.argument("folder", metavar="DIR")
@click.argument("prompts", metavar="[PROMPT.json]...", nargs=-1)
@with_options(*TOOLCHAIN)
@click.option("--target", metavar="T", help=f"{', '.join(CORES)}.  [default: the export's]")
@click.option("--set", "set_name", metavar="SET", help="Check only this set of the export.")
@click.option(
    "--only", metavar="CHECK", multiple=True, help="timing, residue, edges or acvp; repeatable."
)
@out_option
@json_option
@click.pass_context
def command(
    context: click.Context,
    folder: str,
    prompts: tuple[str, ...],
    cc: str | None,
    cflags: str | None,
    target: str | None,
    set_name: str | None,
    only: tuple[str, ...],
    out: Path | None,
    as_json: bool,
) -> None:
    """Check an export as your compiler builds it.

    Builds a folder written by `export`, and runs it on an emulated core: no secret may show in
    timing or stay behind, and the edge cases and any ACVP prompts must get the spec's answers. The
    report names the compiler, the flags and a hash of the sources. The exit status is 1 if
    anything is found.

    \b
    Example:
      dilithium-lab export ML-DSA-44 --out mldsa/
      dilithium-lab check mldsa/ --cc clang --cflags=-Os --out report/
    """
    from dilithium_lab.checking import check

    report = check(
        folder, prompts, target=target, cc=cc, cflags=cflags, set=set_name, only=only, progress=True
    )
    if as_json:
        print_json(report.to_dict())
    else:
        click.echo(report)
    if out:
        print_written(report.save(out))
    context.exit(0 if report.passed else 1)
