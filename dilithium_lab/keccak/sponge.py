"""A hash state as a variable of the arena, and the kernels that run SHAKE256 on it."""

import hashlib
import struct
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from allocator.program import Bytes, Constant, Reads, Returns, Scratch, Updates, kernel
from dilithium_lab.engine.c.formats import Device, Struct
from dilithium_lab.engine.c.library import Library
from dilithium_lab.engine.targets import Target
from dilithium_lab.keccak.constants import moves, round_constants

_STATE_BYTES = 200
_SHAKE128_RATE, _SHAKE256_RATE = 168, 136


@cache
def _listing(target: Target) -> str:
    from dilithium_lab.keccak import rv32, thumb1, thumb2

    if target.riscv:
        return rv32.generate(target)
    return thumb2.generate(target) if target.thumb2 else thumb1.generate(target)


PERMUTATION = Library(
    Path(__file__).with_name("permutation.c"),
    listing=_listing,
    round_constants=[f"0x{constant:016x}u" for constant in round_constants()],
    moves=moves(),
)
KECCAK = Library.beside(__file__, PERMUTATION)
"""For C that hashes: `$shake_init`, `$shake_absorb`, `$shake_finish`, `$shake_squeeze` and more."""


@dataclass(frozen=True)
class Sponge:
    """What a SHAKE state stands for: its input, and how many bytes of output have been taken.

    The `rate` is 136 for SHAKE256 and 168 for SHAKE128. A sponge is `finished` once its input has
    been padded, as any that has given output is.
    """

    absorbed: bytes
    position: int = 0
    rate: int = _SHAKE256_RATE
    finished: bool = False

    def absorb(self, data: bytes) -> "Sponge":
        return replace(self, absorbed=self.absorbed + data)

    def squeeze(self, size: int) -> tuple["Sponge", bytes]:
        """The state after `size` more bytes of output, and those bytes."""
        shake = hashlib.shake_128 if self.rate == _SHAKE128_RATE else hashlib.shake_256
        output = shake(self.absorbed).digest(self.position + size)[self.position :]
        return replace(self, position=self.position + size, finished=True), output


class _State(Struct):
    routines = ("keccak_f",)

    def lay_out(self, value: Sponge, device: Device) -> bytes:
        """A core may keep the last lanes in a form of its own, so it does the permuting."""
        rate, data = value.rate, value.absorbed
        state, position = bytes(_STATE_BYTES), len(data) % rate
        for start in range(0, len(data) - position, rate):
            state = device.apply("keccak_f", _xor(state, data[start : start + rate]))
        state = _xor(state, data[len(data) - position :])
        if value.finished or value.position:
            state = _xor(_xor(state, bytes(position) + b"\x1f"), bytes(rate - 1) + b"\x80")
            position = rate + value.position
            while position > rate:
                state, position = device.apply("keccak_f", state), position - rate
        return state + struct.pack("<HH", position, rate)


def _xor(state: bytes, block: bytes) -> bytes:
    mixed = int.from_bytes(state, "little") ^ int.from_bytes(block, "little")
    return mixed.to_bytes(_STATE_BYTES, "little")


SHAKE = _State("SHAKE state", _STATE_BYTES + 2 + 2, 4, "uint32_t", library=KECCAK, typedef="shake")
"""Keccak's 200 bytes, then the position and the rate in 16 bits each."""


@KECCAK.twin
@kernel(
    "H({data})",
    data=Reads(Bytes),
    size=Constant(),
    stream=Scratch(SHAKE),
    result=Returns(lambda a: Bytes(a.size)),
)
def hash_bytes(data: bytes, size: int) -> bytes:
    return Sponge(data).squeeze(size)[1]


@KECCAK.twin
@kernel("start H({data} ‖ …)", data=Reads(Bytes), result=Returns(SHAKE))
def start_hash(data: bytes) -> Sponge:
    return Sponge(data)


@KECCAK.twin
@kernel("{state} absorbs {data}", state=Updates(SHAKE), data=Reads(Bytes))
def absorb(state: Sponge, data: bytes) -> Sponge:
    return state.absorb(data)


@KECCAK.twin
@kernel(
    "finish {state}",
    public=True,
    state=Updates(SHAKE),
    size=Constant(),
    result=Returns(lambda a: Bytes(a.size)),
)
def finish_hash(state: Sponge, size: int) -> tuple[Sponge, bytes]:
    """For digests that become public."""
    return state.squeeze(size)
