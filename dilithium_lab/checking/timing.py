"""Run the built code on secrets that share all their public values, and compare the traces."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from dilithium_lab.checking.device import OK, Device, Reply, Text
from dilithium_lab.checking.scenes import MESSAGE, Scene, scenes
from dilithium_lab.checking.steering import STATE_BYTES, Steering, permutations
from dilithium_lab.engine.emulator import Machine, find_leak
from dilithium_lab.engine.emulator.leaks import first_difference
from dilithium_lab.spec.hashing import shake256

Finding = str | None
"""What one call showed to be wrong, if anything."""


def permutation_timing(machine: Machine, function: str) -> Iterator[Finding]:
    """The other checks of timing stand in for the permutation, so it is run alone."""
    states = [shake256(bytes([n]), STATE_BYTES) for n in (0, 1)]
    states += [bytes([byte]) * STATE_BYTES for byte in (0, 255)]
    for name in permutations(machine.image, function):
        yield None
        for other in states[1:]:
            leak = find_leak(machine, name, [[states[0]], [other]])
            yield leak and str(leak)


def timing(device: Device, steering: Steering, operation: str) -> Iterator[Finding]:
    """`device` must run on the machine that `steering` holds."""
    device = replace(device, trace=True)
    play = _PLAYS[operation]
    first = None
    for scene in scenes(device.p):
        steering.script = scene.script
        reply, expected = play(device, scene)
        if not reply.gives(OK, expected):
            yield "the result is not the spec's, so its timing cannot be judged"
            return
        first = first or reply.run
        leak = None if first is reply.run else first_difference(device.machine, first, reply.run)
        yield leak and str(leak)


def _keygen(device: Device, scene: Scene) -> tuple[Reply, Sequence[bytes]]:
    return device.keygen(scene.seed), [scene.pk, scene.sk]


def _public_key(device: Device, scene: Scene) -> tuple[Reply, Sequence[bytes]]:
    return device.public_key(scene.sk), [scene.pk]


def _expand(device: Device, scene: Scene) -> tuple[Reply, Sequence[bytes]]:
    """The result is right if signing with it is."""
    return device.expand(scene.sk), []


def _sign(device: Device, scene: Scene) -> tuple[Reply, Sequence[bytes]]:
    key = scene.seed if device.key_format == "seed" else scene.sk
    text = scene.mu if device.streams("sign") else Text(MESSAGE)
    return device.sign(key, text, scene.rnd), [scene.signature]


_PLAYS: dict[str, Callable[[Device, Scene], tuple[Reply, Sequence[bytes]]]] = {
    "keygen": _keygen,
    "public_key": _public_key,
    "expand": _expand,
    "sign": _sign,
}
SECRET_OPERATIONS = tuple(_PLAYS)
