"""The bytes of a SHAKE state, from a literal Keccak-f (FIPS 202, section 3.2)."""

import struct

from dilithium_lab.keccak.constants import rho_offsets, round_constants

# Past these bytes, a core may hold the state in a form of its own.
STANDARD_BYTES = 168


def _rotate(lane, n):
    return (lane << n | lane >> (64 - n)) % 2**64


def permute(state):
    a, offsets = list(struct.unpack("<25Q", state)), rho_offsets()
    for constant in round_constants():
        c = [a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20] for x in range(5)]
        d = [c[x - 1] ^ _rotate(c[(x + 1) % 5], 1) for x in range(5)]
        b = {
            (y, (2 * x + 3 * y) % 5): _rotate(a[x + 5 * y] ^ d[x], n)
            for (x, y), n in offsets.items()
        }
        a = [b[x, y] ^ (~b[(x + 1) % 5, y] & b[(x + 2) % 5, y]) for y in range(5) for x in range(5)]
        a[0] ^= constant
    return bytearray(struct.pack("<25Q", *a))


def state_of(sponge, rate, padded):
    state, position = bytearray(200), 0
    for byte in sponge.absorbed:
        state[position] ^= byte
        position += 1
        if position == rate:
            state, position = permute(state), 0
    if padded:
        state[position] ^= 0x1F
        state[rate - 1] ^= 0x80
        position = rate + sponge.position
        while position > rate:
            state, position = permute(state), position - rate
    return bytes(state) + struct.pack("<HH", position, rate)


def visible(state):
    return state[:STANDARD_BYTES] + state[200:]
