"""The constants of Keccak-f[1600], computed from their definitions."""


def round_constants() -> list[int]:
    """The 24 constants of Keccak's ι (FIPS 202, Algorithms 5 and 6)."""
    constants, register = [], 1
    for _ in range(24):
        constant = 0
        for j in range(7):
            constant |= (register & 1) << (2**j - 1)
            register = (register << 1) ^ (0x171 if register & 0x80 else 0)
        constants.append(constant)
    return constants


def rho_offsets() -> dict[tuple[int, int], int]:
    """How far Keccak's ρ rotates lane (x, y) (FIPS 202, Algorithm 2)."""
    offsets, (x, y) = {(0, 0): 0}, (1, 0)
    for t in range(24):
        offsets[x, y] = (t + 1) * (t + 2) // 2 % 64
        x, y = y, (2 * x + 3 * y) % 5
    return offsets
