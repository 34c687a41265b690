"""How polynomials, keys and ciphertexts lie in memory."""

import numpy as np

from allocator.program import Array, Bytes, Format, Record

from .spec import N, Parameters, Poly, Q, byte_decode, byte_encode


class Coefficients(Format):
    """256 numbers of `bits` bits each. C reads the width as `${f.bits}`."""

    def __init__(self, name: str, bits: int, alignment: int = 1, c_type: str = "uint8_t") -> None:
        super().__init__(name, N * bits // 8, alignment, c_type, constants=(bits,))
        self.bits = bits


class Packed(Coefficients):
    """The bytes of ByteEncode."""

    def __init__(self, bits: int) -> None:
        super().__init__(f"{bits}-bit packed", bits)

    def encode(self, value: Poly) -> bytes:
        return byte_encode(value, self.bits)

    def decode(self, data: bytes) -> Poly:
        return byte_decode(data, self.bits)


class Residues(Coefficients):
    """An int16_t for each coefficient. C may leave any number that is right modulo q."""

    def __init__(self, name: str) -> None:
        super().__init__(name, 16, 2, "int16_t")

    def encode(self, value: Poly) -> bytes:
        return (value % Q).astype("<i2").tobytes()

    def decode(self, data: bytes) -> Poly:
        return np.frombuffer(data, "<i2").astype(np.int64) % Q


# Two formats, so that a schedule which mixes the two domains is refused.
POLY, POLY_NTT = Residues("polynomial"), Residues("NTT polynomial")
PACKED_NTT = Packed(12)
SEED = Bytes(32)


def encapsulation_key(p: Parameters) -> Record:
    return Record("encapsulation key", {"t_hat": Array(PACKED_NTT, p.k), "rho": SEED})


def decapsulation_key(p: Parameters) -> Record:
    fields = {"s_hat": Array(PACKED_NTT, p.k), "ek": encapsulation_key(p), "h": SEED, "z": SEED}
    return Record("decapsulation key", fields, secret=("s_hat", "z"))


def ciphertext(p: Parameters) -> Record:
    return Record("ciphertext", {"c1": Array(Packed(p.du), p.k), "c2": Packed(p.dv)})
