"""What lies in the block RAM array, and how (section 3.3).

Three 36-bit RAMs side by side make a group, with 108 bits at each address. In the allocator's
bytes, and in the C header, an address is four 32-bit lanes, of which 27 bits each exist.
"""

from typing import Any

import numpy as np

from allocator.program.storage import Format
from dilithium_lab.spec.parameters import N, Q
from dilithium_lab.spec.ring import Poly

RAM_BITS = 36
RAM_DEPTH = 1024
RAM_PORTS = 2
RAMS_PER_GROUP = 3
LANES = 4
LANE_BITS = RAMS_PER_GROUP * RAM_BITS // LANES
COEFFICIENT_BITS = Q.bit_length()
ADDRESS_BYTES = 4 * LANES


class Rows(Format):
    """Addresses of a group, with a value in the first `lanes` lanes of each."""

    def __init__(self, name: str, addresses: int, lanes: int) -> None:
        super().__init__(name, addresses * ADDRESS_BYTES, ADDRESS_BYTES, "uint32_t")
        self.addresses = addresses
        self.lanes = lanes

    def encode(self, value: Any) -> bytes:
        values = np.asarray(value).reshape(self.addresses, self.lanes)
        if (values >> LANE_BITS).any():
            raise OverflowError(f"a value does not fit the {LANE_BITS} bits of a lane")
        words = np.zeros((self.addresses, LANES), "<u4")
        words[:, : self.lanes] = values
        return words.tobytes()

    def decode(self, data: bytes) -> Poly:
        words = np.frombuffer(data, "<u4").reshape(self.addresses, LANES)
        return words[:, : self.lanes].astype(np.int64).reshape(-1)


POLYNOMIAL = Rows("four coefficients to an address", N // LANES, LANES)

BALL = Rows("one coefficient to an address", N, 1)
"""SampleInBall moves single coefficients, so c lies in one RAM of its group."""


def delay_lines(addresses: int) -> Rows:
    """The upper and the lower path's delay lines, side by side in two RAMs of a group."""
    return Rows("two delay lines side by side", addresses, 2)
