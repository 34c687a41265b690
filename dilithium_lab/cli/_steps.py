"""`dilithium-lab vectors steps`."""

import os
from itertools import chain
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from allocator.errors import InputError, NegativeAnswer, choose
from dilithium_lab.cli._choices import plan_options
from dilithium_lab.cli._shared import json_option, print_json

if TYPE_CHECKING:
    from dilithium_lab.reading import Key
    from dilithium_lab.spec.parameters import Parameters
    from dilithium_lab.vectors.report import Report
    from dilithium_lab.vectors.values import Steps

_MESSAGE = ("message", "message_hex", "message_file")
_CONTEXT = ("context", "context_hex")
_FRAMING = (*_MESSAGE, *_CONTEXT, "prehash", "internal", "mu")
_INPUTS = {
    "keygen": ("key",),
    "sign": ("key", *_FRAMING, "rnd"),
    "verify": ("key", *_FRAMING, "signature"),
}
_CHOICES = (
    "strategy",
    "options",
    "ram",
    "flash",
    "target",
    "secret_scratch",
    "key_format",
    "costs",
)
_PLAN = (*_CHOICES, "at", "dump")
_SHOW = ("as_json", "c", "compare")
_FLAG_NAMES = {"as_json": "json", "options": "option", "costs": "cost"}

Flags = dict[str, Any]

prefix_option = click.option(
    "--prefix", default="vectors", show_default=True, help="What the names in C start with."
)


@click.command("steps", short_help="Print or compare intermediate values.")
@click.argument("parameter_set", metavar="SET")
@click.argument("operation", metavar="OP")
@click.option("--key", "--seed", metavar="DATA", help="A seed or key.  [default: a seed of zeros]")
@click.option("--message", metavar="TEXT", help="[default: empty]")
@click.option("--message-hex", metavar="DATA", help="The message, in any form of DATA.")
@click.option("--message-file", metavar="FILE", help="The message is this file, byte for byte.")
@click.option("--context", metavar="TEXT", help="[default: empty]")
@click.option("--context-hex", metavar="DATA")
@click.option("--prehash", metavar="HASH", help="For HashML-DSA: SHA2-512, SHAKE-128, ...")
@click.option("--internal", is_flag=True, help="The message is M', already framed.")
@click.option("--mu", metavar="DATA", help="An external mu, in place of a message.")
@click.option("--rnd", metavar="DATA", help="The signer's random bytes.  [default: deterministic]")
@click.option("--signature", metavar="DATA", help="What to verify.  [default: the key's own]")
@click.option("--compare", metavar="LOG", help="Name the first value that differs in this log.")
@json_option
@click.option("--c", is_flag=True, help="Print a C header of arrays.")
@prefix_option
@click.option("--count", type=int, help="Cases of a single operation.  [default: 4]")
@click.option("--multiplier", metavar="NAME", help="For cs, ct0 and ct1.  [default: ntt]")
@plan_options
@click.option("--at", type=int, metavar="N", help="Show the plan's arena after step N only.")
@click.option(
    "--dump", multiple=True, metavar="N=FILE", help="Compare the arena after step N; repeatable."
)
def steps(parameter_set: str, operation: str, prefix: str, **options: Any) -> None:
    """Print each intermediate value, or find the first of yours that differs.

    OP is keygen, sign or verify. With --at, --dump or any choice of `plan`, the values are the live
    bytes of that plan's arena.

    DATA is hexadecimal, base64 or a C array, or a file: one of those, raw bytes, or a dump by xxd,
    od, gdb or OpenOCD. A key may also be PEM, DER, a certificate or a JWK. Put le: or be: before
    DATA to give the byte order of its words, or raw: to take a file as it is.

    OP may also be a single operation, for pairs of input and output: ntt, inverse-ntt, sample-a,
    sample-s, sample-y, sample-c, power2round, decompose, make-hint, use-hint, pack-t1, pack-t0,
    pack-s, pack-z, pack-w1, pack-hints, cs, ct0 or ct1.

    \b
    Example:
      dilithium-lab vectors steps ML-DSA-65 sign --key key.pem --message hello
      dilithium-lab vectors steps ML-DSA-65 sign --compare device.log
      dilithium-lab vectors steps ML-DSA-65 sign --strategy brs22 --dump 40=arena.bin
      dilithium-lab vectors steps ML-DSA-44 cs --multiplier ntt257 --c
    """
    from dilithium_lab import vectors
    from dilithium_lab.spec.parameters import parameters
    from dilithium_lab.vectors.operations import OPERATIONS, PRODUCTS

    p, operation = parameters(parameter_set), choose("OP", operation, [*_INPUTS, *OPERATIONS])
    source = click.get_current_context().get_parameter_source
    flags = {k: v for k, v in options.items() if source(k) is not ParameterSource.DEFAULT}
    if operation in OPERATIONS:
        _allow(flags, operation, ("count", *_SHOW, *["multiplier"] * (operation in PRODUCTS)))
        count, method = flags.get("count", 4), flags.get("multiplier", "ntt")
        _show(vectors.operation_pairs(p, operation, count, method=method), flags, prefix)
    elif flags.keys() & _PLAN:
        _allow(flags, f"a plan's {operation}", (*_INPUTS[operation], *_PLAN))
        _show_arena(p, operation, flags)
    else:
        _allow(flags, operation, (*_INPUTS[operation], *_SHOW))
        key = _key(p, flags)
        method, arguments = _call(p, operation, key, flags)
        _show(vectors.steps(p, method, **arguments), flags, prefix)


def _allow(flags: Flags, what: str, valid: tuple[str, ...]) -> None:
    for name in flags:
        if name not in valid:
            raise InputError(f"{_flag(name)} does not apply to {what}")
    rivals = [_SHOW, ("at", "dump"), (*_MESSAGE, "mu"), (*_CONTEXT, "internal", "mu")]
    for group in (*rivals, ("prehash", "internal", "mu")):
        if len(given := [_flag(name) for name in group if name in flags]) > 1:
            raise InputError(f"give only one of {' and '.join(given)}")


def _flag(name: str) -> str:
    return "--" + _FLAG_NAMES.get(name, name).replace("_", "-")


def _call(p: "Parameters", operation: str, key: "Key", flags: Flags) -> tuple[str, dict[str, Any]]:
    """The method of `Scheme` that the flags ask for, and its arguments."""
    from dilithium_lab.reading import read_bytes
    from dilithium_lab.spec.scheme import scheme

    if operation == "keygen":
        return operation, {"seed": key.seed or key.sk or key.pk}
    suffix, arguments = _subject(p, flags)
    if operation == "sign":
        rnd = read_bytes(flags["rnd"], "rnd", [p.rnd_bytes]) if "rnd" in flags else None
        arguments |= {"sk": key.sk or key.pk, "deterministic": rnd is None, "rnd": rnd}
        return operation + suffix, arguments
    if "signature" in flags:
        signature = read_bytes(flags["signature"], "signature", [p.sig_bytes])
    elif key.sk:
        signature = getattr(scheme(p), f"sign{suffix}")(key.sk, **arguments, deterministic=True)
    else:
        raise InputError("give --signature, or a seed or secret key with which to make one")
    return operation + suffix, arguments | {"pk": key.pk, "signature": signature}


def _key(p: "Parameters", flags: Flags) -> "Key":
    from dilithium_lab.reading import read_key

    return read_key(p, flags.get("key", bytes(p.seed_bytes)))


def _subject(p: "Parameters", flags: Flags) -> tuple[str, dict[str, Any]]:
    """Which interface signs, and what."""
    from dilithium_lab.reading import read_bytes
    from dilithium_lab.reading.octets import read_verbatim

    def text(name: str) -> bytes:
        if f"{name}_file" in flags:
            return read_verbatim(flags[f"{name}_file"], name, f"--{name}-hex")
        if f"{name}_hex" in flags:
            return read_bytes(flags[f"{name}_hex"], name)
        return os.fsencode(flags.get(name, ""))

    if "mu" in flags:
        return "_mu", {"mu": read_bytes(flags["mu"], "mu", [p.mu_bytes])}
    if "internal" in flags:
        return "_internal", {"message": text("message")}
    framing = {"context": text("context"), "prehash": flags.get("prehash")}
    return "", {"message": text("message"), **framing}


def _show(values: "Steps", flags: Flags, prefix: str) -> None:
    if "compare" in flags:
        _conclude(values.compare(flags["compare"]))
    elif "as_json" in flags:
        print_json(values.to_json())
    else:
        pieces = values.c_pieces(prefix) if "c" in flags else chain(values.text_pieces(), "\n")
        for piece in pieces:
            click.echo(piece, nl=False)


def _show_arena(p: "Parameters", operation: str, flags: Flags) -> None:
    from dilithium_lab.planning import plan
    from dilithium_lab.vectors import arena_lines, compare_dumps

    if "internal" in flags:
        raise InputError("a plan has no internal interface; give --mu in its place")
    chosen = plan(p, operation, progress=True, **{k: flags[k] for k in _CHOICES if k in flags})
    key = _key(p, flags)
    arguments = _call(p, operation, key, flags)[1]
    if "sk" in arguments and chosen.options.get("key_format") == "seed":
        arguments["sk"] = key.seed or arguments["sk"]
    trace = chosen.trace(**arguments)
    if "dump" in flags:
        _conclude(compare_dumps(trace, dict(map(_dump, flags["dump"]))))
        return
    for line in arena_lines(trace, flags.get("at")):
        click.echo(line)


def _dump(text: str) -> tuple[int, bytes]:
    from dilithium_lab.reading import read_bytes

    number, equals, path = text.partition("=")
    if not (equals and number.isdecimal()):
        raise InputError(
            f"--dump takes a step's number and a file, as in 40=arena.bin, not {text!r}"
        )
    return int(number), read_bytes(path, "dump")


def _conclude(report: "Report") -> None:
    click.echo(report)
    if not report:
        raise NegativeAnswer("the values do not match")
