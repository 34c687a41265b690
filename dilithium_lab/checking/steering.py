"""Stand in for Keccak's permutation in a built image, so that chosen hashes give chosen bytes.

All that ML-DSA samples or commits to comes out of SHAKE. Whoever chooses that output can give two
keys the same public values, and no instruction of the code around the permutation need change.
"""

import struct
from functools import lru_cache

from allocator.errors import InputError
from dilithium_lab.engine.emulator import Image, Machine
from dilithium_lab.keccak import constants
from dilithium_lab.spec.hashing import Shake

STATE_BYTES = 200
_RATES = {128: 168, 256: 136}
# No sponge reads or writes the state from here on, so a stream's name and position can lie there.
_HIDDEN, _NAME_BYTES = 168, 24
_ONES = 2**64 - 1
_CONSTANTS, _MOVES = constants.round_constants(), constants.moves()


class Script:
    """The hashes that are steered. Each is known by the first bytes of its true output."""

    def __init__(self) -> None:
        self._streams: dict[bytes, tuple[int, bytes]] = {}

    def steer(self, strength: int, data: bytes, output: bytes) -> None:
        """SHAKE of `data` is to give `output`, and then zeros."""
        self._streams[Shake(strength, data).read(_NAME_BYTES)] = _RATES[strength], output

    def permute(self, state: bytes) -> bytes:
        name, position = state[_HIDDEN:-8], int.from_bytes(state[-8:], "little")
        if name not in self._streams:
            state = permutation(state)
            name, position = state[:_NAME_BYTES], 0
            if name not in self._streams:
                return state
        rate, output = self._streams[name]
        block = output[position : position + rate].ljust(_HIDDEN, b"\0")
        return block + name + (position + rate).to_bytes(8, "little")


class Steering:
    """Makes a machine's permutation follow `script`. Do this before the machine's first call."""

    def __init__(self, machine: Machine, function: str) -> None:
        self.script = Script()
        self._machine = machine
        for name in permutations(machine.image, function):
            machine.replace(name, self._permute)

    def _permute(self, state: int, *_: int) -> int:
        # The stack's wipe asks functions for their frames with an address that no object has.
        if state < 2**32 - STATE_BYTES:
            before = self._machine.read(state, STATE_BYTES)
            self._machine.write(state, self.script.permute(before))
        return 0


def permutations(image: Image, wanted: str) -> list[str]:
    """The copies of the function that permutes. Link-time optimisation adds to their names."""
    if names := [each.name for each in image.functions if each.name.split(".")[0] == wanted]:
        return names
    raise InputError(
        f"this build has no function {wanted}, which the check of timing needs; "
        "leave out the flag that inlines or renames it"
    )


@lru_cache(maxsize=4096)
def permutation(state: bytes) -> bytes:
    """Keccak-f[1600] (FIPS 202, section 3.3)."""
    a = list(struct.unpack("<25Q", state))
    for constant in _CONSTANTS:
        c = [a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20] for x in range(5)]
        d = [c[x - 1] ^ _rotate(c[x - 4], 1) for x in range(5)]
        b = [a[0] ^ d[0]] * 25
        for source, place, rotation in _MOVES:
            b[place] = _rotate(a[source] ^ d[source % 5], rotation)
        rows = (b[y : y + 5] for y in range(0, 25, 5))
        a = [row[x] ^ ~row[x - 4] & row[x - 3] for row in rows for x in range(5)]
        a[0] ^= constant
    return struct.pack("<25Q", *a)


def _rotate(lane: int, places: int) -> int:
    return (lane << places | lane >> 64 - places) & _ONES
