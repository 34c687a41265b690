"""One parameter set of a built export, called through the functions of its header."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from allocator.errors import InputError
from dilithium_lab.engine.emulator import Buffer, Machine, Run
from dilithium_lab.engine.measure.subjects import Function
from dilithium_lab.spec import Parameters

OK, INVALID, BAD_ARGUMENT, BAD_KEY = 0, -1, -2, -3
_MU_STATE_BYTES = 204
# A signing of 100 attempts, in the least RAM and at -O0, stays below this.
_LIMIT = 20_000_000_000


class Text(NamedTuple):
    """A message and its context. Where mu stands in their place, it is plain bytes."""

    message: bytes
    context: bytes | None = None


class Reply(NamedTuple):
    """`outputs` has the writable buffers as the call left them, and the arena is the last."""

    run: Run
    outputs: tuple[bytes, ...]

    @property
    def status(self) -> int:
        return self.run.result


class _Aligned(bytes):
    """An input that must lie at a multiple of 4."""


class _Output(NamedTuple):
    content: int | bytes
    aligned: bool = False


_Argument = bytes | int | _Output | None


@dataclass(frozen=True)
class Device:
    """Every buffer of bytes lies `skew` bytes past a multiple of 8, and each has its exact size."""

    machine: Machine
    p: Parameters
    functions: Mapping[str, Function]
    prefix: str = "lab"
    skew: int = 1
    trace: bool = False

    @property
    def key_format(self) -> str:
        return str(self.functions["sign"].options.get("key_format", "standard"))

    def keygen(self, seed: bytes) -> Reply:
        return self._operate("keygen", "", _Output(self.p.pk_bytes), _Output(self.p.sk_bytes), seed)

    def expand(self, sk: bytes) -> Reply:
        size = self.functions["sign"].flash_key_bytes
        return self._operate("expand", "", _Output(size, aligned=True), sk)

    def sign(self, key: bytes, text: Text | bytes, rnd: bytes | None) -> Reply:
        """`key` is the seed if the export takes that. A key that must be expanded first is."""
        if self.key_format == "expanded":
            if (expanded := self.expand(key)).status:
                return expanded
            key = _Aligned(expanded.outputs[0])
        suffix, words = _message(text)
        return self._operate("sign", suffix, _Output(self.p.sig_bytes), *words, rnd, key)

    def verify(self, pk: bytes, text: Text | bytes, signature: bytes) -> Reply:
        suffix, words = _message(text)
        return self._operate("verify", suffix, signature, len(signature), *words, pk)

    def tr(self, pk: bytes) -> bytes:
        state = _Output(_MU_STATE_BYTES, aligned=True)
        return self._call(f"{self.prefix}_tr", state, _Output(64), pk, len(pk)).outputs[1]

    def mu(self, tr: bytes, context: bytes, rest: bytes, *, prehashed: bool) -> bytes:
        """From the export's own functions, which get the message in two pieces."""

        def step(name: str, state: int | bytes, *words: _Argument) -> tuple[bytes, ...]:
            return self._call(f"{self.prefix}_mu_{name}", _Output(state, True), *words).outputs

        [state] = step("start", _MU_STATE_BYTES, tr, *_sized(context), int(prehashed))
        for piece in (rest[:5], rest[5:]):
            [state] = step("update", state, *_sized(piece))
        return step("finish", state, _Output(64))[1]

    def _operate(self, operation: str, suffix: str, *arguments: _Argument) -> Reply:
        if operation not in self.functions:
            raise InputError(f"export.json lacks {operation}; export it again")
        function = self.functions[operation]
        arena = _Output(function.arena_bytes, aligned=True)
        return self._call(function.function + suffix, *arguments, arena)

    def _call(self, function: str, *arguments: _Argument) -> Reply:
        with self.machine.scope():
            words = [self._place(each, number) for number, each in enumerate(arguments, 1)]
            run = self.machine.call(function, *words, trace=self.trace, limit=_LIMIT)
            written = (each for each in words if isinstance(each, Buffer) and each.writable)
            return Reply(run, tuple(each.read() for each in written))

    def _place(self, argument: _Argument, number: int) -> Buffer | int | None:
        name = f"of argument {number}"
        if isinstance(argument, _Output):
            skew = self.skew * (not argument.aligned)
            return self.machine.output(argument.content, misalign=skew, name=name)
        if isinstance(argument, bytes):
            skew = self.skew * (not isinstance(argument, _Aligned))
            return self.machine.input(argument, misalign=skew, name=name)
        return argument


def _message(text: Text | bytes) -> tuple[str, Sequence[_Argument]]:
    if isinstance(text, bytes):
        return "_mu", [text]
    return "", [*_sized(text.message), *_sized(text.context or b"")]


def _sized(data: bytes) -> tuple[bytes | None, int]:
    return data or None, len(data)
