"""Proofs, by Frama-C's Eva, that the portable C stays within its buffers."""

from dilithium_lab.proofs.proving import Proof, prove

__all__ = ["Proof", "prove"]
