"""One parameter set of a built export, called through the functions of its header."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from allocator.errors import InputError
from dilithium_lab.engine.emulator import Buffer, Machine, Run
from dilithium_lab.engine.measure.subjects import Function
from dilithium_lab.spec import Parameters, Scheme, packing

OK, INVALID, BAD_ARGUMENT, BAD_KEY = 0, -1, -2, -3
_MU_STATE_BYTES = 204
# A signing of 100 attempts, in the least RAM and at -O0, stays below this.
_LIMIT = 20_000_000_000


class Text(NamedTuple):
    """A message and its context. Where mu stands in their place, it is plain bytes."""

    message: bytes
    context: bytes | None = None


class Reply(NamedTuple):
    """`outputs` and `arena` are as the call left them."""

    run: Run
    outputs: Sequence[bytes]
    arena: bytes = b""

    @property
    def status(self) -> int:
        return self.run.result

    def gives(self, status: int, outputs: Sequence[bytes]) -> bool:
        """A streamed function may have fewer outputs, and an expanded key has no known value."""
        pairs = zip(self.outputs, outputs, strict=False)
        return self.status == status and all(mine == theirs for mine, theirs in pairs)


class _Aligned(bytes):
    """An input that must lie at a multiple of 4."""


class _Readable(bytes):
    """An input that comes through a `lab_reader`."""


class _Output(NamedTuple):
    content: int | bytes
    aligned: bool = False


_Argument = bytes | bytearray | int | _Output | None
"""A bytearray is filled through a `lab_writer`."""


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

    def streams(self, operation: str) -> bool:
        return self.functions[operation].function.endswith("_stream")

    def keygen(self, seed: bytes) -> Reply:
        if self.streams("keygen"):
            return self._operate("keygen", "", bytearray(), seed)
        return self._operate("keygen", "", _Output(self.p.pk_bytes), _Output(self.p.sk_bytes), seed)

    def public_key(self, sk: bytes) -> Reply:
        return self._operate("public_key", "", _Output(self.p.pk_bytes), sk)

    def expand(self, sk: bytes) -> Reply:
        size = self.functions["sign"].flash_key_bytes
        return self._operate("expand", "", _Output(size, aligned=True), sk)

    def sign(self, key: bytes, text: Text | bytes, rnd: bytes | None) -> Reply:
        """`key` is the seed if the export takes that. A key that must be expanded first is."""
        streams = self.streams("sign")
        if streams and isinstance(text, Text):
            sk = Scheme(self.p).keygen(key)[1] if self.key_format == "seed" else key
            mu = self.mu(packing.split(packing.sk_layout(self.p), sk)["tr"], text)
            return mu if isinstance(mu, Reply) else self.sign(key, mu, rnd)
        if self.key_format == "expanded":
            if (expanded := self.expand(key)).status:
                return expanded
            key = _Aligned(expanded.outputs[0])
        suffix, words = _message(text)
        if streams:
            return self._operate("sign", "", bytearray(), *words, rnd, key)
        return self._operate("sign", suffix, _Output(self.p.sig_bytes), *words, rnd, key)

    def verify(self, pk: bytes, text: Text | bytes, sig: bytes) -> Reply:
        if not self.streams("verify"):
            suffix, words = _message(text)
            return self._operate("verify", suffix, sig, len(sig), *words, pk)
        tr = self.tr(pk)
        if isinstance(mu := self.mu(tr, text) if isinstance(text, Text) else text, Reply):
            return mu
        return self._operate("verify", "", _Readable(sig), len(sig), mu, _Readable(pk), tr)

    def tr(self, pk: bytes) -> bytes:
        state = _Output(_MU_STATE_BYTES, aligned=True)
        return self._call(f"{self.prefix}_tr", state, _Output(64), pk, len(pk)).outputs[1]

    def mu(self, tr: bytes, text: Text, *, prehashed: bool = False) -> bytes | Reply:
        """From the export's own functions, or else their refusal."""
        reply = self.hash_message(tr, text, prehashed=prehashed)
        return reply.outputs[0] if reply.outputs else reply

    def hash_message(self, tr: bytes, text: Text, *, prehashed: bool = False) -> Reply:
        """The mu functions get the message in two pieces. Their state stands for the arena."""

        def step(name: str, state: int | bytes, *words: _Argument) -> Reply:
            return self._call(f"{self.prefix}_mu_{name}", _Output(state, True), *words)

        reply = step("start", _MU_STATE_BYTES, tr, *_sized(text.context), int(prehashed))
        if reply.status:
            return Reply(reply.run, [])
        for piece in (text.message[:5], text.message[5:]):
            reply = step("update", reply.outputs[0], *_sized(piece))
        run, (state, mu), _ = step("finish", reply.outputs[0], _Output(64))
        return Reply(replace(run, result=OK), [mu], state)

    def _operate(self, operation: str, suffix: str, *arguments: _Argument) -> Reply:
        if operation not in self.functions:
            raise InputError(f"export.json lacks {operation}; export it again")
        function = self.functions[operation]
        arena = _Output(function.arena_bytes, aligned=True)
        run, outputs, _ = self._call(function.function + suffix, *arguments, arena)
        return Reply(run, outputs[:-1], outputs[-1])

    def _call(self, function: str, *arguments: _Argument) -> Reply:
        with self.machine.scope():
            words = [self._place(each, number) for number, each in enumerate(arguments, 1)]
            run = self.machine.call(function, *words, trace=self.trace, limit=_LIMIT)
            outputs = [bytes(each) for each in arguments if isinstance(each, bytearray)]
            outputs += [each.read() for each in words if isinstance(each, Buffer) and each.writable]
            return Reply(run, outputs)

    def _place(self, argument: _Argument, number: int) -> Buffer | int | None:
        machine, name = self.machine, f"of argument {number}"
        if isinstance(argument, _Output):
            skew = self.skew * (not argument.aligned)
            return machine.output(argument.content, misalign=skew, name=name)
        if isinstance(argument, _Readable | bytearray):
            return machine.input(struct.pack("<II", self._callback(argument), 0), name=name)
        if isinstance(argument, bytes):
            skew = self.skew * (not isinstance(argument, _Aligned))
            return machine.input(argument, misalign=skew, name=name)
        return argument

    def _callback(self, data: bytes | bytearray) -> int:
        def read(_: int, offset: int, to: int, size: int) -> int:
            self.machine.write(to, bytes(data[offset : offset + size]))
            return offset + size > len(data)

        def write(_: int, start: int, size: int, __: int) -> int:
            assert isinstance(data, bytearray)
            data.extend(self.machine.read(start, size))
            return 0

        return self.machine.callback(write if isinstance(data, bytearray) else read)


def _message(text: Text | bytes) -> tuple[str, Sequence[_Argument]]:
    if isinstance(text, bytes):
        return "_mu", [text]
    return "", [*_sized(text.message), *_sized(text.context)]


def _sized(data: bytes | None) -> tuple[bytes | None, int]:
    return data or None, len(data or b"")
