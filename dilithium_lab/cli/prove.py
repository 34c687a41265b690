"""`dilithium-lab prove`."""

from typing import Any

import click

from dilithium_lab.cli._choices import plan_options
from dilithium_lab.cli._shared import json_option, print_json


@click.command("prove")
@click.argument("parameter_set", metavar="SET")
@click.argument("operation", metavar="OP")
@plan_options
@json_option
@click.pass_context
def command(context: click.Context, /, as_json: bool, **choices: Any) -> None:
    """Prove that a plan's portable C stays within its buffers.

    The flags choose the plan, as they do for `plan`. What is proved is always its C for
    `--target portable`. It needs Frama-C, and the exit status is 1 if any alarm remains.

    \b
    Example:
      dilithium-lab prove ML-DSA-44 verify --target portable --ram 2048
    """
    from dilithium_lab.planning import plan
    from dilithium_lab.proofs import prove

    proof = prove(plan(**choices, progress=True), progress=True)
    if as_json:
        print_json(proof.to_dict())
    else:
        click.echo(proof)
    context.exit(1 if proof.alarms else 0)
