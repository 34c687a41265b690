"""The flags by which `plan`, `explore` and `export` choose a schedule."""

from collections.abc import Callable
from typing import Any

import click

from dilithium_lab.cli._shared import SIZE

Command = Callable[..., Any]


def _pairs(_ctx: click.Context, _param: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = {}
    for text in values:
        key, equals, value = text.partition("=")
        if not equals:
            raise click.BadParameter(f"{text!r} is not of the form KEY=VALUE")
        pairs[key.strip()] = value.strip()
    return pairs


def _numbers(
    ctx: click.Context, param: click.Parameter, values: tuple[str, ...]
) -> dict[str, float]:
    return {key: click.FLOAT(text, param, ctx) for key, text in _pairs(ctx, param, values).items()}


_SEARCH = [
    click.option(
        "--option",
        "options",
        multiple=True,
        callback=_pairs,
        metavar="KEY=VALUE",
        help="Fix one choice, such as cs=kronecker or keygen.rows=1. May be repeated.",
    ),
    click.option(
        "--target",
        default="cortex-m4",
        metavar="NAME",
        help="cortex-m4 (the default), cortex-m3, cortex-m0plus or portable.",
    ),
    click.option(
        "--secret-scratch",
        is_flag=True,
        help="Let signing keep y in the signature buffer. Other code must not touch it meanwhile.",
    ),
    click.option("--flash", type=SIZE, help="Search within this much flash for each operation."),
    click.option(
        "--key-format",
        metavar="NAME",
        help="What signing takes: standard (the default), expanded (kept in flash) or seed.",
    ),
    click.option(
        "--cost",
        "costs",
        multiple=True,
        callback=_numbers,
        metavar="KERNEL=N",
        help="Model a kernel as N instructions, such as keccak_f=100. May be repeated.",
    ),
]
_CHOICE = [
    click.option(
        "--strategy",
        metavar="NAME",
        help="brs22 (the default), reference, gks21-flash, gks21-sram or gks21-stream.",
    ),
    click.option("--ram", type=SIZE, help="Take the fastest schedule whose arena and stack fit."),
]


def search_options(command: Command) -> Command:
    """The keyword arguments of `explore`."""
    for option in reversed(_SEARCH):
        command = option(command)
    return command


def plan_options(command: Command) -> Command:
    """The keyword arguments of `plan`."""
    command = search_options(command)
    for option in reversed(_CHOICE):
        command = option(command)
    return command
