"""Test vectors: known answers, ACVP, intermediate values and edge cases."""

from dilithium_lab.vectors.edges import edge_cases, rejection_examples

__all__ = ["edge_cases", "rejection_examples"]
