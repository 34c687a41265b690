"""Products by an NTT: modulo q in 32-bit words, or modulo a small prime in 16-bit words."""

from pathlib import Path

from allocator.program import Format
from dilithium_lab.engine.c.library import Library
from dilithium_lab.kernels.formats import Spectrum
from dilithium_lab.multipliers.base import Form, Operands, TransformMultiplier, Words
from dilithium_lab.multipliers.products import PRODUCTS, TransformProduct, transform_twins
from dilithium_lab.multipliers.transform import Ntt
from dilithium_lab.spec.ntt import ZETA
from dilithium_lab.spec.parameters import N, Q

_SMALL_PRIMES_IN_C = (257, 769)


def _small_field(prime: int) -> list[object]:
    """The members of C's `small_field`."""
    # The transform's own smallest root, found here so that exporting need not import sympy.
    root = next(x for x in range(prime) if pow(x, N // 2, prime) == prime - 1)
    transform = Ntt(prime, root=root)
    zetas = transform.twiddles
    scales = transform.centre(zetas[:2] * pow(2, -transform.layers, prime))
    lists = (f"{{{', '.join(map(str, values))}}}" for values in (scales, zetas))
    return [prime, f"{round(2**32 / prime)}u", *lists]


_SMALL = Library(Path(__file__).with_name("small_ntt.c"), field=_small_field)
_C = Library.beside(__file__, PRODUCTS, _SMALL)


class _ModuloQ(TransformProduct):
    """It shares its formats and transforms with the matrix product."""

    modulo_q = True
    _family = "ntt"
    _symbol = "NTT"

    def _format(self, form: Form) -> Format:
        return Spectrum(8 * form.word_bytes)


class _ModuloSmallPrime(TransformProduct):
    _family = "small_ntt"


class NttMultiplier(TransformMultiplier):
    """The NTT modulo `prime`.

    The form is 256 centred residues in the order that `Ntt` describes: int16 for a prime below
    2^15, and otherwise int32. The primes 257, 769 and 3329 stop after 7 layers, with the roots
    3, 7 and 17. 12289 and q do all 8, with the roots 3 and 1753.
    """

    def __init__(self, prime: int = Q, layers: int | None = None) -> None:
        standard = prime == Q and layers is None
        self.transform = Ntt(prime, N, layers, ZETA if standard else None)
        self.name = "ntt" if standard else f"ntt{prime}"
        if layers is not None:
            self.name += f"-{layers}-layers"
        elif type(self) in (NttMultiplier, PackedNttMultiplier):
            if standard:
                self.product, self.twins = _ModuloQ, transform_twins(_C, "ntt")
            elif prime in _SMALL_PRIMES_IN_C:
                self.product, self.twins = _ModuloSmallPrime, transform_twins(_C, "small_ntt")

    def check(self, operands: Operands) -> None:
        self.require_room("modulus", self.transform.prime, operands)

    def form(self, operands: Operands) -> Form:
        prime = self.transform.prime
        return Form(2 if prime < 2**15 else 4, N, prime)

    def forward(self, f: Words, operands: Operands) -> Words:
        return self.transform.forward(operands.operand(f))

    def pointwise(self, f_words: Words, c_words: Words, operands: Operands) -> Words:
        return self.transform.pointwise(f_words, c_words)

    def inverse(self, words: Words, operands: Operands) -> Words:
        return self.transform.inverse(words)

    def operations(self, operands: Operands) -> dict[str, int]:
        return dict(self.transform.operations())


class PackedNttMultiplier(NttMultiplier):
    """The NTT modulo q, with c's transform held as 256 residues in [0, q), of three bytes each."""

    def __init__(self) -> None:
        super().__init__()
        self.name = "ntt24"

    def challenge_form(self, operands: Operands) -> Form:
        return Form(3, N, Q)

    def forward_challenge(self, c: Words, operands: Operands) -> Words:
        return super().forward_challenge(c, operands) % Q

    def operations(self, operands: Operands) -> dict[str, int]:
        counts = super().operations(operands)
        counts["reductions"] += N  # into [0, q), before packing
        return counts
