"""Key generation, signing and verification as orders of kernel calls, composed from phases."""
