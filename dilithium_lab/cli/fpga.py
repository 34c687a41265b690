"""`dilithium-lab fpga`: the block RAM plan and the cycle model of the FPGA design."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from allocator.errors import InputError, choose
from dilithium_lab.cli._shared import (
    format_option,
    json_option,
    out_option,
    print_json,
    print_written,
)

if TYPE_CHECKING:
    from dilithium_lab.fpga import CycleModel, RamPlan, Rates


@click.command()
@click.argument("parameter_set", metavar="SET")
@click.argument("operation", metavar="[OP]", default="sign")
@click.option(
    "--rate",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change one of keccak-cycles, sampler-lanes, products, ntt-cycles, ntt-latency, "
    "ball-cycles, pipelined (yes or no) and clock-mhz. May be repeated.",
)
@click.option(
    "--groups", type=int, metavar="N", help="Groups of three RAMs. The default is the fewest."
)
@out_option
@format_option
@json_option
def command(
    parameter_set: str,
    operation: str,
    settings: tuple[str, ...],
    groups: int | None,
    out: Path | None,
    formats: tuple[str, ...],
    as_json: bool,
) -> None:
    """Plan the block RAMs of an FPGA design, and model its cycles.

    The design is that of Zhao et al. OP is keygen, sign (the default) or verify. --out writes the
    RAM map, the timeline, a SystemVerilog package, a C header and $readmemh files.

    \b
    Example:
      dilithium-lab fpga Dilithium5 sign --rate keccak-cycles=24 --out build/fpga
    """
    from dilithium_lab import fpga

    model = fpga.cycle_model(parameter_set, operation, _rates(settings))
    plan = fpga.ram_plan(parameter_set, operation, groups=groups)
    written = fpga.export(plan, out, model.rates, formats) if out else []
    if as_json:
        print_json(_as_json(plan, model))
    else:
        click.echo(
            "\n\n".join(map(str, (plan.table(), plan.costs(), model.table(), _speed(model))))
        )
    if out:
        print_written([*(path for path in written if path.parent == out), out / "bench"])


def _rates(settings: tuple[str, ...]) -> "Rates":
    from dilithium_lab.fpga import Rates

    types = {field.name: field.type for field in fields(Rates)}
    values = {}
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not equals:
            raise InputError(f"--rate takes KEY=VALUE, such as keccak-cycles=24, not {setting!r}")
        name = choose("rate", key, types)
        try:
            values[name] = click.types.convert_type(types[name]).convert(text.strip(), None, None)
        except click.BadParameter as error:
            raise InputError(f"--rate {name}: {error.message}") from None
    return Rates(**values)


def _speed(model: "CycleModel") -> str:
    text = (
        f"On average {model.mean:,.0f} cycles: "
        f"{model.per_second:,.0f} a second at {model.rates.clock_mhz:g} MHz."
    )
    return f"{text} A new key adds {model.new_key:,} cycles." if model.new_key else text


def _as_json(plan: "RamPlan", model: "CycleModel") -> dict[str, Any]:
    return {
        "name": plan.name,
        "rams": plan.rams,
        "areas": [
            {"variable": a.buffer.id, "group": a.group, "start": a.start, "addresses": a.addresses}
            for a in plan.areas()
        ],
        "ports": plan.ports(),
        "costs": plan.costs().records(),
        "rates": asdict(model.rates),
        "minimum_cycles": model.minimum,
        "mean_cycles": round(model.mean),
        "new_key_cycles": model.new_key,
        "segments": [asdict(segment) for segment in model.timing.segments],
        "utilisation": {module: round(share, 4) for module, share in model.utilisation.items()},
    }
