"""ML-DSA and its earlier rounds, declared as a scheme for the engine."""
