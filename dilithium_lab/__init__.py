"""Fit ML-DSA (Dilithium) into the RAM of a microcontroller."""
