"""`dilithium-lab allocate`: plan anyone's lifetimes, check a layout, or reopen a plan."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from allocator.errors import InputError
from allocator.formats.cells import is_number
from allocator.problem import Memory
from allocator.sizes import parse_size
from dilithium_lab.cli._shared import (
    SIZE,
    diagram_options,
    json_option,
    out_option,
    print_json,
    print_written,
)
from dilithium_lab.engine.folders import refuse_export_folder

if TYPE_CHECKING:
    from allocator.plan import Plan

_SEARCH_OPTIONS = ("capacity", "time_limit", "method", "memories", "phases", "repack")


def _memories(
    _ctx: click.Context, _param: click.Parameter, values: tuple[str, ...]
) -> list[Memory]:
    memories = []
    for value in values:
        name, equals, size = value.rpartition("=")
        if not equals or not name.strip():
            raise click.BadParameter(f"{value!r} is not NAME=BYTES, such as sram=64KiB")
        size, at, base = size.partition("@")
        if at and not is_number(base.strip()):
            raise click.BadParameter(f"{base!r} is not an address; write sram=64KiB@0x20000000")
        memories.append(
            Memory(name.strip(), parse_size(size), base=parse_size(base) if at else None)
        )
    return memories


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--capacity", type=SIZE, help="The most that the arena may take.")
@click.option(
    "--time-limit",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="Stop the search after this long, with the best plan so far. The default is 20.",
)
@click.option(
    "--method",
    default="auto",
    metavar="NAME",
    help="auto, colouring, first-fit, skyline or cp-sat.",
)
@click.option(
    "--memory",
    "memories",
    multiple=True,
    callback=_memories,
    metavar="NAME=BYTES[@BASE]",
    help="A memory, its capacity and its first address. May be repeated; a `memory` column "
    "restricts rows to some.",
)
@click.option(
    "--phases",
    default="",
    metavar="A,B,C",
    help="The order of the phases, if the file names its moments and doesn't settle their order.",
)
@click.option("--repack", is_flag=True, help="Ignore the file's offsets, and place every row.")
@click.option("--prefix", metavar="NAME", help="Start the names in arena.h with this.")
@out_option
@diagram_options
@json_option
def command(
    file: Path,
    capacity: int | None,
    time_limit: float | None,
    method: str,
    memories: list[Memory],
    phases: str,
    repack: bool,
    prefix: str | None,
    out: Path | None,
    formats: tuple[str, ...],
    width: str | None,
    height: str | None,
    lines: str | None,
    as_json: bool,
) -> None:
    """Place the buffers of a CSV file in one arena, or check a layout.

    FILE has the columns id, lower, upper (exclusive) and size, and may have alignment, gaps,
    offset or address, memory, alias and secret. Moments are numbers or named phases. Rows with an
    offset stay there. If all have one, the layout is checked, and compared with the best one found.

    FILE may also be a plan.json, to draw and export it again.

    \b
    Example:
      dilithium-lab allocate buffers.csv --capacity 64KiB --out build/
      dilithium-lab allocate build/plan.json --out figure/ --width 13.4cm --format pdf,tikz
    """
    from allocator.placement import DEFAULT_TIME_LIMIT
    from allocator.plan import allocate

    if out is not None:
        refuse_export_folder(out)
    elif prefix:
        raise InputError("--prefix is for the header that --out writes; add --out DIR")
    if file.suffix.lower() == ".json":
        plan = _reopen(file)
    else:
        plan = allocate(
            file,
            method=method,
            capacity=capacity,
            time_limit=DEFAULT_TIME_LIMIT if time_limit is None else time_limit,
            memories=memories,
            repack=repack,
            progress=True,
            phases=[phase.strip() for phase in phases.split(",") if phase.strip()],
            note=lambda text: click.echo(f"note: {text}", err=True),
        )
    if out is not None:
        paths = plan.save(out, formats, prefix=prefix, width=width, height=height, lines=lines)
        print_written(paths)
    if as_json:
        print_json(plan.summary())
    else:
        click.echo(plan)


def _reopen(file: Path) -> "Plan":
    from allocator.plan import Plan

    context = click.get_current_context()
    for param in context.command.params:
        if param.name in _SEARCH_OPTIONS and (
            context.get_parameter_source(param.name) is not ParameterSource.DEFAULT
        ):
            raise InputError(
                f"a plan.json is opened as it is; for {param.opts[0]}, give its lifetimes.csv"
            )
    return Plan.load(file)
