"""The flags by which `plan`, `explore` and `export` choose a schedule."""

from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _pairs(_ctx: click.Context, _param: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = {}
    for text in values:
        key, equals, value = text.partition("=")
        if not equals:
            raise click.BadParameter(f"{text!r} is not of the form KEY=VALUE")
        pairs[key.strip()] = value.strip()
    return pairs


strategy_option = click.option(
    "--strategy",
    metavar="NAME",
    help="brs22 (the default), reference, gks21-flash, gks21-sram or gks21-stream.",
)
options_option = click.option(
    "--option",
    "options",
    multiple=True,
    callback=_pairs,
    metavar="KEY=VALUE",
    help="Fix one choice, such as cs=kronecker or keygen.rows=1. May be repeated.",
)
secret_scratch_option = click.option(
    "--secret-scratch",
    is_flag=True,
    help="Let signing keep y in the signature buffer. Other code must not touch it meanwhile.",
)
