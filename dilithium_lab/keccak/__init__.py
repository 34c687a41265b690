"""SHAKE and SHA-3 for any scheme: a hash state's format, its kernels, and their C."""

from dilithium_lab.keccak.sponge import (
    KECCAK,
    SHAKE,
    Sponge,
    absorb,
    finish_hash,
    hash_bytes,
    start_hash,
)

__all__ = ["KECCAK", "SHAKE", "Sponge", "absorb", "finish_hash", "hash_bytes", "start_hash"]
