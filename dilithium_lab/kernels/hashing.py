"""Kernels that hash ML-DSA's seeds and messages."""

from typing import Any

from allocator.program import Bytes, Constant, Reads, Returns, Scratch, Updates, Writes, kernel
from dilithium_lab.engine.c.common import copy, equal, zero
from dilithium_lab.keccak import SHAKE, Sponge, absorb, finish_hash, hash_bytes, start_hash
from dilithium_lab.kernels.formats import KEY, MESSAGE, RHO, RND, Message
from dilithium_lab.kernels.libraries import HASHING, SAMPLING
from dilithium_lab.spec import sampling
from dilithium_lab.spec.hashing import Shake, shake256
from dilithium_lab.spec.parameters import Parameters

__all__ = [
    "Message",
    "Sponge",
    "absorb",
    "copy",
    "derive_mask_seed",
    "equal",
    "expand_seed",
    "finish_commitment",
    "finish_hash",
    "hash_bytes",
    "hash_key_and_message",
    "hash_message",
    "start_hash",
    "zero",
]


@HASHING.twin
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


@HASHING.twin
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


@HASHING.twin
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


@HASHING.twin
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


@SAMPLING.twin
@kernel(
    "finish {state}",
    public=True,
    state=Updates(SHAKE),
    p=Constant("c_tilde_bytes"),
    result=Returns(lambda a: Bytes(a.p.c_tilde_bytes)),
)
def finish_commitment(state: Sponge, p: Parameters) -> tuple[Sponge, bytes]:
    c_tilde = sampling.commitment_hash(p, Shake(256, state.absorbed))
    # Round 2 samples c here, and takes a whole block for that.
    taken = state.rate if p.version.explicit_challenge else len(c_tilde)
    return Sponge(state.absorbed, taken), c_tilde
