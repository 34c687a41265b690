"""Run the built code under two keys, and compare all that each call leaves behind.

Addresses and lengths are the same in both runs, so whatever differs derives from the inputs.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import count

from unicorn import arm_const, riscv_const

from dilithium_lab.checking.device import BAD_KEY, INVALID, OK, Device, Reply, Text
from dilithium_lab.checking.timing import Finding
from dilithium_lab.engine.emulator import Machine
from dilithium_lab.spec import Parameters, Scheme, packing
from dilithium_lab.spec.arguments import frame_message
from dilithium_lab.spec.hashing import shake256
from dilithium_lab.vectors.cases import SignCase, sign_case

MU = "mu"
"""Stands for the functions that hash a message in pieces, as if they were an operation."""
_Way = tuple[str, int, Sequence[bytes], Callable[[], Reply]]
"""A way for an operation to end: in words, its status, its outputs, and the call."""


def residue(device: Device, operation: str) -> Iterator[Finding]:
    for ways in zip(*(_ways(device, operation, number) for number in (1, 2)), strict=True):
        first = None
        for ending, status, outputs, call in ways:
            reply = call()
            left = _leavings(device.machine, reply)
            first = first or left
            if not reply.gives(status, outputs):
                yield f"{ending}, the status or an output is wrong"
            elif any(reply.arena):
                yield f"{ending}, the {'state' if operation == MU else 'arena'} is not wiped"
            else:
                place = _first_difference(first, left)
                yield place and f"{ending}, {place} depends on the key"


def _ways(device: Device, operation: str, number: int) -> Iterator[_Way]:
    p, (seed, case) = device.p, _work(device.p, number)
    text, pk, done = Text(case.message), case.pk or b"", "after success"
    if operation == "keygen":
        yield done, OK, [pk, case.sk], lambda: device.keygen(seed)
    elif operation == "public_key":
        yield done, OK, [pk], lambda: device.public_key(case.sk)
    elif operation == MU:
        tr = shake256(pk, p.tr_bytes)
        mu = shake256(tr + frame_message(p, case.message), p.mu_bytes)
        yield done, OK, [mu], lambda: device.hash_message(tr, text)
    elif operation == "expand":
        yield done, OK, [], lambda: device.expand(case.sk)
    elif operation == "verify":
        yield done, OK, [], lambda: device.verify(pk, text, case.signature)
        forged = "after a forgery"
        yield forged, INVALID, [], lambda: device.verify(pk, Text(b"other"), case.signature)
    else:
        key = seed if device.key_format == "seed" else case.sk
        yield done, OK, [case.signature], lambda: device.sign(key, text, case.rnd)
        if device.key_format == "standard":
            zeros, bad = (
                [b"" if device.streams("sign") else bytes(p.sig_bytes)],
                _spoilt(p, case.sk),
            )
            yield "after a bad key", BAD_KEY, zeros, lambda: device.sign(bad, text, case.rnd)


@cache
def _work(p: Parameters, number: int) -> tuple[bytes, SignCase]:
    """A seed, and a signing that passes at once, since the number of attempts may show."""
    seed = bytes([number]) * p.seed_bytes
    pk, sk = Scheme(p).keygen(seed)
    rnds = ((256 * n + number).to_bytes(p.rnd_bytes, "little") for n in count())
    cases = (sign_case(p, "", sk, pk, b"message", rnd=rnd) for rnd in rnds)
    return seed, next(case for case in cases if not case.rejections)


def _spoilt(p: Parameters, sk: bytes) -> bytes:
    """The last coefficients of s2 are out of range, so that all the others are read first."""
    parts = packing.split(packing.sk_layout(p), sk)
    return b"".join((parts | {"s2": parts["s2"][:-1] + b"\xff"}).values())


def _leavings(machine: Machine, reply: Reply) -> Mapping[str, bytes | int]:
    statics = (each for each in machine.image.sections if each.writable)
    registers = machine.scratch_registers() | _floating_point(machine)
    return {
        "the stack": reply.run.residue[::-1],
        **{f"section {each.name}": machine.read(each.address, each.size) for each in statics},
        **{f"register {name}": value for name, value in registers.items()},
    }


def _floating_point(machine: Machine) -> dict[str, int]:
    """With an FPU, compilers may spill words of any kind to its registers."""
    if not machine.core.fpu:
        return {}
    module, stem = (riscv_const, "RISCV_REG_F") if machine.core.riscv else (arm_const, "ARM_REG_S")
    return {
        f"{stem[-1].lower()}{n}": int(machine.unicorn.reg_read(getattr(module, f"UC_{stem}{n}")))
        for n in range(32)
    }


def _first_difference(
    one: Mapping[str, bytes | int], other: Mapping[str, bytes | int]
) -> str | None:
    for place, mine in one.items():
        if mine == (theirs := other[place]):
            continue
        if place == "the stack" and isinstance(mine, bytes) and isinstance(theirs, bytes):
            depths = [n for n, (a, b) in enumerate(zip(mine, theirs, strict=False), 1) if a != b]
            if depths:
                return f"the stack from {depths[0]} to {depths[-1]} bytes deep"
        return place
    return None
