"""ML-KEM (FIPS 203) as a scheme for Dilithium Lab: name this folder with `--from`."""

from .scheme import SCHEME

__all__ = ["SCHEME"]
