"""`dilithium-lab vectors` and its subcommands."""

from pathlib import Path
from typing import Any

import click

from allocator.errors import NegativeAnswer
from dilithium_lab.cli._shared import print_json, print_written
from dilithium_lab.cli._steps import prefix_option, steps
from dilithium_lab.cli._warnings import plain_warnings

_set_argument = click.argument("parameter_set", metavar="SET")
_folder_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    metavar="DIR",
    help="Write into this folder.",
)


@click.group("vectors", commands=[steps])
@click.pass_context
def command(ctx: click.Context) -> None:
    """Make test vectors, and find where yours differ.

    \b
    Example:
      dilithium-lab vectors kat ML-DSA-65 > ours.rsp
      dilithium-lab vectors check theirs.rsp
    """
    ctx.with_resource(plain_warnings())


@command.command()
@_set_argument
@click.option("--count", type=int, default=100, show_default=True, help="How many records.")
@click.option("--randomized", is_flag=True, help="Sign with bytes drawn from NIST's generator.")
@click.option("--req", "form", flag_value="req", help="Print the .req file, without answers.")
@click.option("--c", "form", flag_value="c", help="Print a C header of arrays.")
@prefix_option
def kat(parameter_set: str, count: int, randomized: bool, form: str | None, prefix: str) -> None:
    """Print known answers, as NIST's .rsp file.

    \b
    Example:
      dilithium-lab vectors kat Dilithium3 > PQCsignKAT_4000.rsp
    """
    from dilithium_lab.spec.parameters import parameters
    from dilithium_lab.vectors import c_header, kat_cases
    from dilithium_lab.vectors.kat import requests, rsp_pieces

    p = parameters(parameter_set)
    if form == "c":
        click.echo(c_header(kat_cases(p, count, randomized=randomized), prefix), nl=False)
        return
    pieces = (f"{r}\n" for r in requests(count)) if form else rsp_pieces(p, count, randomized)
    for piece in pieces:
        # As bytes, so that Windows keeps the line feeds on which the published digests depend.
        click.echo(piece.encode(), nl=False)


@command.command()
@click.argument("prompt", metavar="PROMPT.json")
def acvp(prompt: str) -> None:
    """Print the response to an ACVP prompt.

    It may be keyGen, sigGen or sigVer, plain or gzipped; - is standard input.

    \b
    Example:
      dilithium-lab vectors acvp prompt.json > response.json
    """
    from dilithium_lab.vectors import answer_acvp

    print_json(answer_acvp(prompt))


@command.command()
@_set_argument
@_folder_option
@click.option(
    "--search",
    type=int,
    default=1000,
    show_default=True,
    help="Messages to try under an honest key before crafting one.",
)
@click.option(
    "--attempts",
    type=int,
    default=100,
    show_default=True,
    help="The length of the long run; 821 tests a signer's cap.",
)
@prefix_option
def edges(parameter_set: str, out: Path, search: int, attempts: int, prefix: str) -> None:
    """Write cases that random tests never reach.

    DIR gets keyGen/, sigGen/ and sigVer/, each with an ACVP prompt.json and expectedResults.json,
    and edges.h with the same cases as C arrays.

    \b
    Example:
      dilithium-lab vectors edges ML-DSA-44 --out edges/
    """
    from allocator.files import write_files
    from dilithium_lab.vectors import acvp_files, c_header, edge_cases

    cases = edge_cases(parameter_set, search=search, attempts=attempts)
    print_written(write_files(out, acvp_files(cases) | {"edges.h": c_header(cases, prefix)}))
    crafted = sum(case.crafted for case in cases.sign)
    invalid = sum(not case.valid for case in cases.verify)
    click.echo(
        f"{cases.parameters.name}: {len(cases.keygen)} keyGen cases, {len(cases.sign)} sigGen "
        f"({crafted} with a crafted key), {len(cases.verify)} sigVer ({invalid} invalid)"
    )


@command.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--set", "parameter_set", metavar="SET", help="What a .rsp file must be.")
@click.option("--randomized/--deterministic", default=None, help="How it must have been signed.")
@click.option("--interface", metavar="WAY", help="pure, internal, or a pre-hash such as SHA2-512.")
@click.option("--count", type=click.IntRange(1), help="How many records it must have.")
def check(files: tuple[str, ...], **pins: Any) -> None:
    """Name the first record and field that differs.

    Takes .rsp files, ACVP prompts each beside its response, and ACVP's internalProjection.json. The
    version, set, signing mode and interface are worked out unless given.

    \b
    Example:
      dilithium-lab vectors check PQCsignKAT_4032.rsp
      dilithium-lab vectors check prompt.json response.json
    """
    from dilithium_lab.vectors import check_files

    reports = check_files(*files, **pins)
    for report in reports:
        click.echo(report)
    if not all(reports):
        raise NegativeAnswer("the answers do not match")


@command.command()
@_folder_option
def bundle(out: Path) -> None:
    """Write a small set of every kind of vector.

    \b
    Example:
      dilithium-lab vectors bundle --out vectors/
    """
    from allocator.files import write_files
    from dilithium_lab.vectors.bundle import bundle as contents

    click.echo(f"wrote {len(write_files(out, contents()))} files in {out}", err=True)
