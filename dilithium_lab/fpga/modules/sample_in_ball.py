"""SampleInBall in a dual-port RAM, one byte in each cycle (section 4.2, table 2)."""

from dataclasses import dataclass

from allocator.errors import InputError
from dilithium_lab.fpga.modules.ram import ReadFirstRam
from dilithium_lab.spec.parameters import N, Q

SIGN_BYTES = 8


@dataclass(frozen=True)
class BallRun:
    c: list[int]
    """The RAM at the end: 0, 1 or q − 1 at each address."""
    draws: int
    cycles: int
    collisions: int
    """Cycles in which both ports wrote to one address."""


class SampleInBall:
    """Port A writes ±1 at r. A cycle later, port B writes what was there at i.

    Hazard 1 is r = i: port B would put the old zero back over the new sign.
    Hazard 2 is r = the address that port B is about to write: its word goes straight on to the
    new i. The paper tests for r = i − 1 after a success. That is the same, unless the success was
    itself a hazard: port B is idle then, and the basic case is the right one.
    """

    def __init__(
        self, tau: int, signs: int, *, handle_hazard_1: bool = True, handle_hazard_2: bool = True
    ) -> None:
        self.ram = ReadFirstRam(N, fill=0)
        self.i = N - tau
        self._signs = signs
        self._handled = (handle_hazard_1, handle_hazard_2)
        self._address_b: int | None = None

    def clock(self, r: int | None) -> None:
        """One cycle, with a random byte or without."""
        address_b, self._address_b = self._address_b, None
        port_a = None
        if r is not None and r <= self.i < N:
            port_a = (r, Q - 1 if self._signs & 1 else 1)
            if self._handled[1] and r == address_b:
                address_b = self.i
            elif not (self._handled[0] and r == self.i):
                self._address_b = self.i
            self._signs >>= 1
            self.i += 1
        self.ram.clock(port_a, None if address_b is None else (address_b, self.ram.output))


def run_sample_in_ball(
    stream: bytes, tau: int, *, handle_hazard_1: bool = True, handle_hazard_2: bool = True
) -> BallRun:
    """Sample c from the bytes of SHAKE256(c̃), of which the first eight are the signs."""
    signs = int.from_bytes(stream[:SIGN_BYTES], "little")
    module = SampleInBall(
        tau, signs, handle_hazard_1=handle_hazard_1, handle_hazard_2=handle_hazard_2
    )
    for draws, r in enumerate(stream[SIGN_BYTES:], start=1):
        module.clock(r)
        if module.i == N:
            module.clock(None)
            c = [word or 0 for word in module.ram.words]
            return BallRun(c, draws, draws + 1, module.ram.collisions)
    raise InputError(f"{len(stream)} bytes are too few for {tau} samples; give a longer stream")
