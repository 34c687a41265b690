"""Types, options and output that several commands share."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from allocator.errors import InputError, choose
from allocator.sizes import parse_size
from allocator.style import FORMATS


class _Size(click.ParamType[int]):
    name = "bytes"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        try:
            return parse_size(value)
        except InputError as error:
            self.fail(str(error), param, ctx)


def _picture_formats(
    ctx: click.Context, _param: click.Parameter, values: tuple[str, ...]
) -> tuple[str, ...]:
    if values and not ctx.params.get("out"):
        raise click.UsageError("--format needs --out, the folder to draw in", ctx)
    names = [name for value in values for name in value.split(",")]
    return tuple(dict.fromkeys(choose("picture format", name, FORMATS) for name in ["svg", *names]))


SIZE = _Size()
"""The type of an option that takes 4096, 4KiB or 0x1000."""

out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    is_eager=True,  # --format looks at it.
    help="Write the results into this folder.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
format_option = click.option(
    "--format",
    "formats",
    multiple=True,
    callback=_picture_formats,
    metavar="pdf|png",
    help="With --out, draw in this format too, beside SVG. May be repeated.",
)


def print_json(value: object) -> None:
    """Print JSON in ASCII, which every terminal and pipe carries unharmed."""
    click.echo(json.dumps(value, indent=2))


def print_written(paths: Iterable[Path]) -> None:
    """Say on standard error which files were written."""
    click.echo(f"wrote {', '.join(map(str, paths))}", err=True)
