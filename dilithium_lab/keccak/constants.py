"""The constants of Keccak-f[1600], computed from their definitions."""


def round_constants() -> list[int]:
    """The 24 constants of Keccak's ι (FIPS 202, Algorithms 5 and 6)."""
    constants, register = [], 1
    for _ in range(24):
        constant = 0
        for j in range(7):
            constant |= (register & 1) << (2**j - 1)
            register = next_register(register)
        constants.append(constant)
    return constants


def next_register(register: int) -> int:
    """One step of the register that gives their bits."""
    return (register << 1) ^ (0x171 if register & 0x80 else 0)


def register_after(steps: int) -> int:
    register = 1
    for _ in range(steps):
        register = next_register(register)
    return register


def moves() -> list[tuple[int, int, int]]:
    """(from, to, rotation) for each lane that ρ and π move, along π's cycle from lane 1."""
    return [
        (x + 5 * y, y + 5 * ((2 * x + 3 * y) % 5), offset)
        for (x, y), offset in rho_offsets().items()
        if offset
    ]


def rho_offsets() -> dict[tuple[int, int], int]:
    """How far Keccak's ρ rotates lane (x, y) (FIPS 202, Algorithm 2)."""
    offsets, (x, y) = {(0, 0): 0}, (1, 0)
    for t in range(24):
        offsets[x, y] = (t + 1) * (t + 2) // 2 % 64
        x, y = y, (2 * x + 3 * y) % 5
    return offsets
