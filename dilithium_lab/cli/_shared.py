"""Types, options and output that several commands share."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from allocator.errors import InputError, choose
from allocator.paper import parse_length
from allocator.sizes import parse_size
from allocator.style import DIAGRAM_FORMATS, FORMATS

_Command = TypeVar("_Command", bound=Callable[..., Any])


class _Size(click.ParamType[int]):
    name = "bytes"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        try:
            return parse_size(value)
        except InputError as error:
            self.fail(str(error), param, ctx)


def _needs_out(ctx: click.Context, param: click.Parameter, value: Any) -> Any:
    if value and not ctx.params.get("out"):
        raise click.UsageError(f"{param.opts[0]} needs --out, the folder to draw in", ctx)
    return value


def _length(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    if value is not None:
        try:
            parse_length(value)
        except InputError as error:
            raise click.BadParameter(str(error), ctx, param) from error
    _needs_out(ctx, param, value)
    return value


def formats_option(formats: Sequence[str]) -> Callable[[_Command], _Command]:
    """`--format`, which gives the command `formats`: svg, and those of `formats` that are named."""

    def chosen(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> Any:
        names = [name for value in _needs_out(ctx, param, values) for name in value.split(",")]
        return tuple(dict.fromkeys(choose("picture format", n, formats) for n in ["svg", *names]))

    return click.option(
        "--format",
        "formats",
        multiple=True,
        callback=chosen,
        metavar=",".join(formats[1:]),
        help="With --out, draw in these formats too, beside SVG.",
    )


def diagram_options(command: _Command) -> _Command:
    """The options that give a command `formats`, `width`, `height` and `lines` for `Plan.save`."""
    options = [
        formats_option(DIAGRAM_FORMATS),
        click.option(
            "--width",
            callback=_length,
            metavar="LENGTH",
            help="Lay the diagram out for print at this width, such as 13.4cm.",
        ),
        click.option(
            "--height",
            callback=_length,
            metavar="LENGTH",
            help="With --width, the most that a page may be high. The default is 21cm.",
        ),
        click.option(
            "--lines",
            callback=_needs_out,
            metavar="FIRST-LAST",
            help="Draw only these lines of the program.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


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
format_option = formats_option(FORMATS)


def print_json(value: object) -> None:
    """Print JSON in ASCII, which every terminal and pipe carries unharmed."""
    click.echo(json.dumps(value, indent=2))


def print_written(paths: Iterable[Path]) -> None:
    """Say on standard error which files were written."""
    click.echo(f"wrote {', '.join(map(str, paths))}", err=True)
