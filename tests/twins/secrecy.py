"""Runs an instance on operands that differ only in their secrets, and compares the traces."""

import io
from functools import cache

import numpy as np
from support import need
from twins import comparing
from twins.operands import Draw, format_of

from dilithium_lab.kernels import formats
from dilithium_lab.kernels.hashing import Sponge
from dilithium_lab.spec.packing import simple_bit_pack

need(modules=["unicorn", "capstone", "elftools"])

from dilithium_lab.engine.emulator.leaks import first_difference  # noqa: E402

_MASKS = ("sample_mask", "sample_packed_mask", "add_mask")
_SEE_NO_SECRET = {"absorb_hinted", "hints_are_well_formed", "sample_in_ball"}
_PUBLIC_OPERANDS = {"rho", "stream", "message", "h"}


def other_secrets(call, p, values, seed, style):
    """Operands that agree with `values` in what may show, and in nothing else."""
    other, rng = Draw(call, p, seed, style).values(), np.random.default_rng(seed)
    for name, value in values.items():
        if name not in call.kernel.inputs or name in _PUBLIC_OPERANDS or _is_c(call, name):
            other[name] = value
        elif name == "state":
            other[name] = Sponge(rng.bytes(len(value.absorbed)))
        elif name == "rnd":
            other[name] = value and rng.bytes(len(value))
    if call.kernel.name == "add_hints":
        _give_the_same_hints(p, values, other, rng)
    return other


def _is_c(call, name):
    return isinstance(format_of(call, name), formats.Sparse)


def _give_the_same_hints(p, values, other, rng):
    count = len(values["product"])
    window = slice(values["index"] * count, (values["index"] + 1) * count)
    e = values["r"][0, window] + values["product"]
    hints = (abs(e) > p.gamma2) | ((e == -p.gamma2) & (values["r"][1, window] == 1))
    sizes = np.where(hints, p.gamma2 + rng.integers(1, 9, count), rng.integers(9, p.gamma2, count))
    signs = rng.choice([-1, 1], count)
    other["product"], other["r"][0, window] = 9 * signs, signs * (sizes - 9)


def leaks(run, calls, styles):
    """What shows in each of `calls`, by name. A sampler may show which candidates it accepts."""
    stream, found = io.BytesIO(), {}
    fed = run.fed_from(stream)
    for name, (call, p) in calls.items():
        if call.kernel.name == "sample_secret":
            found[name] = _sampler_leak(
                fed, stream, call, p, 4, 15 if p.eta == 2 else 2 * p.eta + 1
            )
        elif call.kernel.name in _MASKS and p.version.mask_by_rejection:
            found[name] = _sampler_leak(fed, stream, call, p, 20, 2 * p.z_offset + 1)
        elif call.kernel.name not in _SEE_NO_SECRET and not run.linker.instance(call).public:
            found[name] = leak_in(run, call, p, styles)
    assert len(found) > len(calls) // 2
    return {name: str(leak) for name, leak in found.items() if leak}


def leak_in(run, call, p, styles):
    first, *others = (_traced(run, call, each) for each in _cases(call, p, tuple(styles)))
    return next(filter(None, (first_difference(run.machine, first, x) for x in others)), None)


@cache
def _cases(call, p, styles):
    values = Draw(call, p, 0).values()
    others = (other_secrets(call, p, values, *each) for each in enumerate(styles, 1))
    return [list(comparing.arguments(call, p, each).values()) for each in (values, *others)]


def _traced(run, call, arguments):
    run(call, arguments, trace=True)
    return run.run


def _sampler_leak(run, stream, call, p, bits, limit):
    """Candidates have `bits` bits, and those below `limit` are accepted."""
    rng, runs = np.random.default_rng(0), []
    accepted = rng.random(1024) < 0.6
    first, second = _cases(call, p, ("edges",))
    for pattern, arguments in ((accepted, first), (accepted, second), (~accepted, first)):
        low, high = (rng.integers(*ends, len(pattern)) for ends in ((0, limit), (limit, 2**bits)))
        stream.seek(0)
        stream.write(simple_bit_pack(np.where(pattern, low, high), bits) + bytes(168))
        stream.seek(0)
        runs.append(_traced(run, call, arguments))
    assert first_difference(run.machine, runs[0], runs[2]), "the stream does not reach the sampler"
    return first_difference(run.machine, runs[0], runs[1])
