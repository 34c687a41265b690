"""Kernels that move and hash bytes."""

from dataclasses import dataclass
from typing import Any

from allocator.program import (
    Bytes,
    Constant,
    Format,
    Reads,
    Returns,
    Scratch,
    Updates,
    Writes,
    kernel,
)
from dilithium_lab.kernels.formats import KEY, MESSAGE, RHO, RND, SHAKE
from dilithium_lab.spec import sampling
from dilithium_lab.spec.hashing import Shake, shake256
from dilithium_lab.spec.parameters import Parameters


@dataclass(frozen=True)
class Sponge:
    """What a SHAKE state stands for: its input, and how many bytes of output have been taken."""

    absorbed: bytes
    position: int = 0


@dataclass(frozen=True)
class Message:
    """M', or else mu itself."""

    data: bytes
    is_mu: bool = False


@kernel("copy of {source}", source=Reads(), result=Returns(lambda a: a.source))
def copy(source: Any) -> Any:
    return source


@kernel("0", storage=Constant("size"), result=Returns(lambda a: a.storage))
def zero(storage: Format) -> Any:
    return storage.decode(bytes(storage.size))


@kernel(
    "H({seed}), with {rho} and {key}",
    rho=Writes(RHO),
    key=Writes(KEY),
    seed=Reads(Bytes),
    p=Constant("version.binds_dimensions", "k", "l"),
    stream=Scratch(SHAKE),
    result=Returns(lambda a: Bytes(a.p.sigma_bytes)),
)
def expand_seed(seed: bytes, p: Parameters) -> tuple[bytes, bytes, bytes]:
    rho, sigma, key = sampling.expand_seed(p, seed)
    return rho, key, sigma


@kernel(
    "H({data})",
    data=Reads(Bytes),
    size=Constant(),
    stream=Scratch(SHAKE),
    result=Returns(lambda a: Bytes(a.size)),
)
def hash_bytes(data: bytes, size: int) -> bytes:
    return shake256(data, size)


@kernel(
    "H({tr} ‖ {message})",
    public=True,
    tr=Reads(Bytes),
    message=Reads(MESSAGE),
    p=Constant("mu_bytes", "version.frames_message"),
    stream=Scratch(SHAKE),
    result=Returns(lambda a: Bytes(a.p.mu_bytes)),
)
def hash_message(tr: bytes, message: Message, p: Parameters) -> bytes:
    return message.data if message.is_mu else shake256(tr + message.data, p.mu_bytes)


@kernel(
    "H(H({pk}) ‖ {message})",
    pk=Reads(Bytes),
    message=Reads(MESSAGE),
    p=Constant("tr_bytes", "mu_bytes", "version.frames_message"),
    stream=Scratch(SHAKE),
    result=Returns(lambda a: Bytes(a.p.mu_bytes)),
)
def hash_key_and_message(pk: bytes, message: Message, p: Parameters) -> Any:
    """On a device, tr waits in mu's bytes, which are at least as many."""
    return hash_message.compute(shake256(pk, p.tr_bytes), message, p)


@kernel(
    "H({key} ‖ {rnd} ‖ {mu})",
    key=Reads(KEY),
    rnd=Reads(RND),
    mu=Reads(Bytes),
    p=Constant("version.hedged"),
    stream=Scratch(SHAKE),
    result=Returns(lambda a: Bytes(a.p.mask_seed_bytes)),
)
def derive_mask_seed(key: bytes, rnd: bytes | None, mu: bytes, p: Parameters) -> bytes:
    return sampling.mask_seed(p, key, rnd, mu)


@kernel("start H({data} ‖ …)", data=Reads(Bytes), result=Returns(SHAKE))
def start_hash(data: bytes) -> Sponge:
    return Sponge(data)


@kernel("{state} absorbs {data}", state=Updates(SHAKE), data=Reads(Bytes))
def absorb(state: Sponge, data: bytes) -> Sponge:
    return Sponge(state.absorbed + data)


@kernel(
    "finish {state}",
    public=True,
    state=Updates(SHAKE),
    size=Constant(),
    result=Returns(lambda a: Bytes(a.size)),
)
def finish_hash(state: Sponge, size: int) -> tuple[Sponge, bytes]:
    """For digests that become public."""
    return Sponge(state.absorbed, size), shake256(state.absorbed, size)


@kernel(
    "finish {state}",
    public=True,
    state=Updates(SHAKE),
    p=Constant("c_tilde_bytes"),
    result=Returns(lambda a: Bytes(a.p.c_tilde_bytes)),
)
def finish_commitment(state: Sponge, p: Parameters) -> tuple[Sponge, bytes]:
    c_tilde = sampling.commitment_hash(p, Shake(256, state.absorbed))
    return Sponge(state.absorbed, len(c_tilde)), c_tilde


@kernel(
    "{one} = {other}", check=True, one=Reads(Bytes), other=Reads(Bytes, lambda a: a.one == a.other)
)
def equal(one: bytes, other: bytes) -> bool:
    """For public bytes."""
    return one == other
