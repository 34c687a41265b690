"""`dilithium-lab reproduce`."""

from pathlib import Path

import click

from allocator.errors import NegativeAnswer
from dilithium_lab.cli._shared import json_option, out_option, print_json, print_written


@click.command("reproduce", short_help="Set the papers' figures beside ours.")
@click.argument("papers", nargs=-1, metavar="[PAPER]...")
@out_option
@json_option
def command(papers: tuple[str, ...], out: Path | None, as_json: bool) -> None:
    """Set each published figure beside the one that we compute, with notes where they differ.

    PAPER is brs22, gks21 or zhao22; the default is all three. --out writes the table as CSV,
    Markdown and LaTeX. The exit status is 1 if a figure lies outside the range that its reason
    predicts.

    \b
    Example:
      dilithium-lab reproduce brs22
    """
    from allocator.files import write_files
    from dilithium_lab.reproduction import reproduce
    from dilithium_lab.reproduction.report import range_text

    result = reproduce(papers)
    if out is not None:
        table = result.table()
        forms = {"csv": table.to_csv(), "md": table.to_markdown(), "tex": table.to_latex()}
        print_written(write_files(out, {f"reproduction.{s}": text for s, text in forms.items()}))
    if as_json:
        print_json(result.to_json())
    else:
        click.echo(str(result))
    if result.unexplained:
        raise NegativeAnswer(
            "\n".join(
                f"outside its range: {row.source}: {row.quantity}: ours is {row.ours:,} "
                f"({row.unit}), and its reason predicts {range_text(row)}"
                for row in result.unexplained
            )
        )
