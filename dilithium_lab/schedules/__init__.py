"""Key generation, signing and verification as orders of kernel calls, and the phases in them."""

from dilithium_lab.schedules.challenge import Challenge, Factor
from dilithium_lab.schedules.commitment import Rows
from dilithium_lab.schedules.mask import Mask
from dilithium_lab.schedules.matrix import Matrix, Vector
from dilithium_lab.schedules.signer import Signer

__all__ = ["Challenge", "Factor", "Mask", "Matrix", "Rows", "Signer", "Vector"]
