"""The steps that a device runs for ML-DSA, and their storage formats.

Each of `hashing`, `sampling`, `arithmetic` and `rounding` has its C in the `.c` file beside it.
`formats` has the formats, and `libraries` the C that a kernel of your own can build on.
"""

from dilithium_lab.kernels import arithmetic, formats, hashing, libraries, rounding, sampling

__all__ = ["arithmetic", "formats", "hashing", "libraries", "rounding", "sampling"]
