"""The flags by which `plan`, `explore` and `export` choose a schedule."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from dilithium_lab.cli._shared import SIZE
from dilithium_lab.engine.targets import TARGETS

if TYPE_CHECKING:
    from dilithium_lab.engine.plan import OperationPlan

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


def _budgets(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> Any:
    budgets: dict[str, int] = {}
    for text in values:
        operation, _, size = text.rpartition("=")
        budgets[operation.strip()] = SIZE.convert(size, param, ctx)
    return budgets or None


TOOLCHAIN = [
    click.option(
        "--cc", metavar="NAME-or-PATH", help="A GCC or a clang. Default: the target's GCC."
    ),
    click.option("--cflags", metavar="FLAGS", help="Its flags, as in --cflags=-Os. Default: -O2."),
]
SCHEME = click.option(
    "--from",
    "scheme",
    metavar="DIR",
    help="Use the scheme in this folder in place of ML-DSA. Its Python is run.",
)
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
        help=f"{', '.join(TARGETS)}. The first is the default.",
    ),
    *TOOLCHAIN,
    SCHEME,
    click.option(
        "--secret-scratch",
        is_flag=True,
        help="Let signing keep y or w in the signature buffer. No other code may touch it then.",
    ),
    click.option("--flash", type=SIZE, help="Search within this much flash for each operation."),
    click.option(
        "--rank",
        metavar="NAME",
        help="What a search calls fastest: instructions (the default), cycles or p99.",
    ),
    click.option(
        "--key-format",
        metavar="NAME",
        help="What signing takes: standard (the default), expanded (kept in flash) or seed.",
    ),
    click.option(
        "--stream", is_flag=True, help="Pass public keys and signatures through callbacks."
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
_STRATEGY = click.option(
    "--strategy",
    metavar="NAME",
    help="brs22 (the default), reference, gks21-flash, gks21-sram or gks21-stream.",
)
_FASTEST = "Take the fastest schedule whose arena and stack fit."


def warn_of_supposed_costs(plan: "OperationPlan") -> None:
    from dilithium_lab.engine.export.supplied import unreal_costs

    for text in unreal_costs(plan.task.scheme, plan.forms, plan.costs):
        click.echo(f"warning: {text}", err=True)


def with_options(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


search_options = with_options(*_SEARCH)
"""The keyword arguments of `explore`."""
plan_options = with_options(_STRATEGY, click.option("--ram", type=SIZE, help=_FASTEST), *_SEARCH)
export_options = with_options(
    _STRATEGY,
    click.option(
        "--ram",
        multiple=True,
        callback=_budgets,
        metavar="[OP=]BYTES",
        help=f"{_FASTEST} With OP=, for that operation alone. May be repeated.",
    ),
    click.option(
        "--image", type=SIZE, help="Take the fastest schedules whose whole image fits this flash."
    ),
    *_SEARCH,
)
