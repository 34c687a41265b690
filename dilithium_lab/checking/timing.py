"""Run the built code on secrets that share all their public values, and compare the traces."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from dilithium_lab.checking.device import OK, Device, Reply, Text
from dilithium_lab.checking.scenes import MESSAGE, Scene, scenes
from dilithium_lab.checking.steering import STATE_BYTES, Steering, permutations
from dilithium_lab.engine.emulator import Machine, Run, find_leak
from dilithium_lab.engine.emulator.architecture import architecture
from dilithium_lab.engine.emulator.leaks import first_difference
from dilithium_lab.engine.emulator.records import OPERAND
from dilithium_lab.spec.hashing import shake256

Finding = str | None
"""What one call showed to be wrong, if anything."""


def permutation_timing(machine: Machine, prefix: str) -> Iterator[Finding]:
    """The other checks of timing stand in for the permutation, so it is run alone."""
    states = [shake256(bytes([n]), STATE_BYTES) for n in (0, 1)]
    states += [bytes([byte]) * STATE_BYTES for byte in (0, 255)]
    for name in permutations(machine.image, prefix):
        yield None
        for other in states[1:]:
            leak = find_leak(machine, name, [[states[0]], [other]])
            yield leak and str(leak)


def timing(device: Device, steering: Steering, operation: str) -> Iterator[Finding]:
    """`device` must run on the machine that `steering` holds."""
    device = replace(device, trace=True)
    cast = scenes(device.p, "sign" in device.functions and device.key_format == "seed")
    play = _PLAYS[operation]
    first = None
    for scene in cast:
        steering.script = scene.script
        reply, expected = play(device, scene)
        if not reply.gives(OK, expected):
            yield "the result is not the spec's, so its timing cannot be judged"
            return
        first = first or reply.run
        # The Cortex-M3's long multiply may be given t0, which no branch or address may show.
        runs = [first, reply.run]
        if operation in ("expand", "sign") and device.machine.core.thumb2 and not scene.shares_t0:
            runs = [_without_long_multiplies(device.machine, run) for run in runs]
        leak = None if first is reply.run else first_difference(device.machine, *runs)
        yield leak and str(leak)


def _keygen(device: Device, scene: Scene) -> tuple[Reply, Sequence[bytes]]:
    return device.keygen(scene.seed), [scene.pk, scene.sk]


def _public_key(device: Device, scene: Scene) -> tuple[Reply, Sequence[bytes]]:
    return device.public_key(scene.sk), [scene.pk]


def _expand(device: Device, scene: Scene) -> tuple[Reply, Sequence[bytes]]:
    """The result is right if signing with it is."""
    return device.expand(scene.signer), []


def _sign(device: Device, scene: Scene) -> tuple[Reply, Sequence[bytes]]:
    key = scene.seed if device.key_format == "seed" else scene.signer
    text = scene.mu if device.streams("sign") else Text(MESSAGE)
    return device.sign(key, text, scene.rnd), [scene.signature]


_PLAYS: dict[str, Callable[[Device, Scene], tuple[Reply, Sequence[bytes]]]] = {
    "keygen": _keygen,
    "public_key": _public_key,
    "expand": _expand,
    "sign": _sign,
}
SECRET_OPERATIONS = tuple(_PLAYS)


def _without_long_multiplies(machine: Machine, run: Run) -> Run:
    assert run.trace is not None
    decode, timed = architecture(machine.core).instructions, run.trace[:, 0] == OPERAND
    places = np.unique(run.trace[timed, 1]).tolist()
    multiplies = [at for at in places if next(decode(machine.image.code(at, 4))).long_multiplied]
    if not multiplies:
        return run
    return replace(run, trace=run.trace[~(timed & np.isin(run.trace[:, 1], multiplies))])
