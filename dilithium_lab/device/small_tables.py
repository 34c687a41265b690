"""The constants of the NTTs modulo 257 and 769, as C definitions."""

import textwrap

from dilithium_lab.multipliers.transform import Ntt
from dilithium_lab.spec.parameters import N

PRIMES = (257, 769)


def definitions() -> list[str]:
    """A `lab_small_field` for each prime."""
    return [_field(prime) for prime in PRIMES]


def _field(prime: int) -> str:
    # The transform's own smallest root, found here so that exporting need not import sympy.
    root = next(x for x in range(prime) if pow(x, N // 2, prime) == prime - 1)
    transform = Ntt(prime, root=root)
    zetas = transform.twiddles
    scales = transform.centre(zetas[:2] * pow(2, -transform.layers, prime))
    lists = (f"{{{', '.join(map(str, values))}}}" for values in (scales, zetas))
    fields = ", ".join([str(prime), f"{round(2**32 / prime)}u", *lists])
    body = textwrap.fill(fields, 100, initial_indent="    ", subsequent_indent="    ")
    return f"static const lab_small_field lab_field_{prime} = {{\n{body}\n}};"
