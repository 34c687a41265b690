"""`dilithium-lab key`: a key file as C arrays."""

from pathlib import Path

import click

from dilithium_lab.cli._shared import out_option, print_written
from dilithium_lab.cli._warnings import plain_warnings


@click.command("key")
@click.argument("source", metavar="FILE")
@click.option("--set", "parameter_set", metavar="SET", help="Needed only for a bare seed.")
@click.option("--prefix", default="key", show_default=True, help="What the names in C start with.")
@click.option("--secret", is_flag=True, help="Print the secret key and its seed too.")
@out_option
def command(
    source: str, parameter_set: str | None, prefix: str, secret: bool, out: Path | None
) -> None:
    """Turn a key file into C arrays of the public key and its hash tr.

    FILE holds a seed, a secret key or a public key: bare, or as PEM, DER, a certificate or a JWK.
    The header is printed. With --out it is written as PREFIX.h, beside the raw bytes in
    PREFIX_pk.bin and PREFIX_tr.bin.

    \b
    Example:
      dilithium-lab key public.pem > key.h
    """
    from allocator.files import write_files
    from dilithium_lab.reading import read_key
    from dilithium_lab.vectors.key_arrays import key_header, key_parts

    if secret and out:
        raise click.UsageError("--secret only prints, so send it to a file that others cannot read")
    with plain_warnings():
        key = read_key(parameter_set, source)
    header = key_header(key, prefix, secret=secret)
    if out:
        raw = {f"{prefix}_{name}.bin": data for name, data in key_parts(key).items()}
        print_written(write_files(out, {f"{prefix}.h": header, **raw}))
    else:
        click.echo(header, nl=False)
    if key.sk and not secret:
        click.echo("note: the secret key is left out; --secret prints it too", err=True)
