"""Trace one function, with arguments as the command line spells them."""

import difflib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from allocator.errors import InputError
from dilithium_lab.engine.emulator import Buffer, Fault
from dilithium_lab.engine.emulator.machine import DEFAULT_LIMIT
from dilithium_lab.engine.emulator.memory import MAX_BUFFER_BYTES
from dilithium_lab.engine.trace.recording import Recording, Roles
from dilithium_lab.engine.trace.tracer import Tracer

Argument = int | bytes | str | None
_FORMS = (
    "a 32-bit number, &SYMBOL, out:BYTES, public:BYTES, or in:, inout: or secret: with HEX or @FILE"
)
_MAX_ARGUMENTS = 64


def trace_call(
    tracer: Tracer,
    function: str,
    arguments: Sequence[Argument] = (),
    secret: Iterable[str] = (),
    limit: int = DEFAULT_LIMIT,
    advance: Callable[[int], object] = lambda _: None,
) -> Recording:
    """`secret` names the static variables that hold secrets."""
    parameters = _parameters(tracer, function)
    if len(arguments) < len(parameters):
        raise InputError(
            f"{function} takes ({', '.join(parameters)}), and {len(arguments)} of those are given; "
            f"add an --arg for each: {_FORMS}"
        )
    if len(arguments) > _MAX_ARGUMENTS:
        raise InputError(f"{len(arguments)} arguments are more than the limit of {_MAX_ARGUMENTS}")
    secrets = [_object(tracer, name) for name in secret]
    public: list[str] = []
    with tracer.scope():
        words = []
        for number, argument in enumerate(arguments, 1):
            named = len(parameters) == len(arguments) and parameters[number - 1]
            name = f"argument {named or number}"
            words.append(_place(tracer, argument, name))
            kind = argument.partition(":")[0].strip().lower() if isinstance(argument, str) else ""
            secrets += [name] * (kind == "secret")
            public += [name] * (kind == "public")
        roles = Roles({name: [slice(None)] for name in secrets}, public_outputs=public)
        try:
            with tracer.record(function, roles, advance) as recording:
                tracer.call(function, *words, limit=limit)
        except Fault as fault:
            hint = "" if arguments or _described(tracer, function) else "; does it need an --arg?"
            raise Fault(f"{fault}{hint}") from None
    return recording


def _described(tracer: Tracer, function: str) -> bool:
    image = tracer.image
    return tracer.platform.debug.routine(image.owner(image.address(function))).described


def _parameters(tracer: Tracer, function: str) -> tuple[str, ...]:
    image = tracer.image
    names = [name for name, symbol in image.symbols.items() if image.code(symbol.address, 2)]
    if function not in names:
        near = [name for name in names if function in name][:5]
        near = near or difflib.get_close_matches(function, names)
        way = f"did you mean {' or '.join(near)}?" if near else "was it inlined or left out?"
        raise InputError(f"the ELF file has no function {function!r}; {way}")
    return tracer.platform.debug.routine(image.owner(image.address(function))).parameters


def _object(tracer: Tracer, name: str) -> str:
    tracer.image.address(name)
    return name


def _place(tracer: Tracer, argument: Argument, name: str) -> Buffer | int | None:
    if isinstance(argument, bytes | bytearray):
        place = tracer.input if isinstance(argument, bytes) else tracer.output
        return place(bytes(argument), name=name)
    if argument is None:
        return None
    kind, _, rest = str(argument).strip().partition(":")
    try:
        match kind.lower():
            case "in":
                return tracer.input(_content(rest), name=name)
            case "inout" | "secret":
                return tracer.output(_content(rest), name=name)
            case "out" | "public" if int(rest, 0) >= 0:
                return tracer.output(int(rest, 0), name=name)
            case _ if kind.startswith("&"):
                address = tracer.image.address(kind[1:])
                is_code = tracer.image.functions[tracer.image.owner(address)].address == address
                return address | tracer.platform.decoder.architecture.code_bit * is_code
            case _ if -(2**31) <= int(str(argument), 0) < 2**32:
                return int(str(argument), 0)
    except InputError:
        raise
    except ValueError:
        pass
    raise InputError(f"cannot use {str(argument)[:40]!r} as {name}; give {_FORMS}")


def _content(text: str) -> bytes:
    if not text.startswith("@"):
        return bytes.fromhex(text.lower().removeprefix("0x"))
    try:
        with Path(text[1:]).open("rb") as file:
            content = file.read(MAX_BUFFER_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {text[1:]!r}: {error.strerror}; check the path") from None
    if len(content) > MAX_BUFFER_BYTES:
        raise InputError(f"{text[1:]!r} is over the emulator's limit of 2 MiB for an argument")
    return content
