"""Lays a call's operands out as C takes them, and compares the C twin with the Python kernel."""

import copy

import numpy as np
from twins import runners, sponges
from twins.operands import format_of

from allocator.program import Bytes
from dilithium_lab.engine.c.twins import parameters
from dilithium_lab.kernels import formats as f
from dilithium_lab.kernels.sharing import Batch
from dilithium_lab.multipliers.lanes import LaneTable
from dilithium_lab.spec.packing import simple_bit_pack, simple_bit_unpack
from dilithium_lab.spec.parameters import Q

_READS_A = ("start_entry", "multiply_add_window")


def arguments(call, p, values, seed=0):
    """By operand. `seed` chooses alignments, representatives, and what unwritten memory holds."""
    kernel, rng, found = call.kernel, np.random.default_rng(seed), {}
    for name in parameters(kernel):
        if name not in kernel.touched:
            found[name] = values[name]
            continue
        storage = _format(call, name)
        skew = storage.alignment * int(rng.integers(8)) % 8
        if storage == f.MESSAGE:
            found[name] = _message(p, values[name])
        elif storage == f.RND:
            found[name] = values[name] and runners.Block(values[name], skew, writable=False)
        # Operands that share only their ends overlap in whole programs, and lie apart here.
        elif name == "result" and kernel.in_place and not kernel.operands[name].share_end:
            block = found[name] = found[kernel.in_place]
            block.content = block.content.ljust(storage.size, b"\xc3")
            block.skew, block.writable = block.skew & 4, True
        elif name in kernel.inputs:
            content = _encode(call, name, values[name], np.random.default_rng(seed))
            found[name] = runners.Block(content, skew, writable=name in kernel.outputs)
        else:
            found[name] = runners.Block(rng.bytes(storage.size), skew)
    return found


def compare(run, call, p, values, seed=0, **replaced):
    """Returns what C left in each output. `replaced` gives the bytes of some inputs outright."""
    kernel, given = call.kernel, arguments(call, p, values, seed)
    for name, content in replaced.items():
        given[name].content = content
    result, after = run(call, list(given.values()))
    wanted = kernel.compute(**copy.deepcopy(values))
    wanted = list(wanted) if kernel.check + len(kernel.outputs) > 1 else [wanted]
    if kernel.check:
        assert result == wanted.pop(0), "the verdict"
        if not result:
            return {}
    outputs = {name: after[given[name]][: _format(call, name).size] for name in kernel.outputs}
    for (name, content), value in zip(outputs.items(), wanted, strict=True):
        _compare_output(call, name, content, value)
    return outputs


def _compare_output(call, name, content, value):
    storage = _format(call, name)
    if storage == f.SHAKE:
        assert sponges.visible(content) == sponges.visible(_state(call, value)), name
    elif call.kernel.name == "zero":
        assert content == bytes(storage.size)
    elif isinstance(storage, Batch):
        assert np.array_equal(np.array(storage.decode(content)) % Q, np.array(value) % Q), name
    elif isinstance(storage, Bytes | f.Coefficients | LaneTable):
        assert content == storage.encode(value), name
    else:
        wanted = storage.decode(storage.encode(value))
        assert np.array_equal(storage.decode(content), wanted), name
    if storage == f.SPECTRUM or isinstance(storage, f.SpectrumWindow):
        assert np.abs(np.frombuffer(content, "<i4")).max() <= 16 * Q


def _format(call, name):
    storage = format_of(call, name)
    return Bytes(storage.size) if call.kernel.name == "copy" else storage


def _state(call, sponge):
    if call.kernel.name in _READS_A:
        return sponges.state_of(sponge, 168, padded=True)
    return sponges.state_of(sponge, 136, padded=sponge.position > 0)


def _message(p, message):
    if message.is_mu or not p.version.frames_message:
        return runners.Message(message.data, None if message.is_mu else b"")
    start = 2 + message.data[1]
    return runners.Message(message.data[start:], message.data[2:start])


def _encode(call, name, value, rng):
    """The Python formats write one encoding; C must read any other that a twin may have left."""
    storage = _format(call, name)
    if storage == f.SHAKE:
        return _state(call, value)
    content = storage.encode(value)
    if storage == f.SPECTRUM or isinstance(storage, f.SpectrumWindow):
        # An accumulator must have room for one more product.
        most = 14 if name == "total" else 15
        multiples = rng.choice([-most - 1, most], rng.choice([1, len(value)]))
        return (value % Q + Q * multiples).astype("<i4").tobytes()
    if storage == f.Spectrum(24):
        return simple_bit_pack(value % Q + Q * rng.integers(0, 2, len(value)), 24)
    if isinstance(storage, f.Sparse):
        order, signs = rng.permutation(storage.tau), rng.integers(0, 2, 64)
        signs[: storage.tau] = simple_bit_unpack(content[:8], 1)[order]
        positions = bytes(content[8 + i] for i in order)
        return (simple_bit_pack(signs, 1) + positions).ljust(storage.size, b"\xff")
    return content
