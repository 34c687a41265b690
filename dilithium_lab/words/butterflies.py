"""Montgomery butterflies modulo q, instruction by instruction (gks21, sections 3 and 4)."""

from allocator.errors import choose
from dilithium_lab.spec.parameters import Q
from dilithium_lab.words.core import INT32, UINT32, Core, Word
from dilithium_lab.words.limbs import halves, sbsmlal, sbsmull, split

R = 2**32
_MINUS_Q_INVERSE = -pow(Q, -1, R) % R

Range = tuple[int, int]


class Arithmetic:
    """Signed words and long multiplications, as on the Cortex-M4 (listings 2 and 4).

    A twiddle is given in the Montgomery domain: see `twiddle`.
    """

    name = "signed"
    word: Word = INT32
    # Multiples of q that keep a butterfly's difference above zero.
    cooley_tukey_offset = gentleman_sande_offset = 0
    # Eight coefficients, a twiddle, two constants, two temporaries and a pointer fill 14 registers.
    usual_merge, largest_merge = 2, 3
    loads_per_factor = 1

    def core(self) -> Core:
        """A core with this arithmetic's words, and nothing counted yet."""
        return Core(self.word)

    def twiddle(self, value: int) -> int:
        """value·2^32 modulo q, as it is kept in flash."""
        half = Q // 2 if self.word.signed else 0
        return (value * R + half) % Q - half

    def montgomery(self, core: Core, a: int, b: int, *, loaded: bool = False) -> int:
        """a·b / 2^32 modulo q. `loaded` says that a comes straight from memory."""
        product = core.mull(a, b)
        return core.mlal(product, core.mul_low(product[0], _MINUS_Q_INVERSE), Q)[1]

    def montgomery_range(self, a: Range, b: int) -> Range:
        """Bounds on `montgomery` for any first factor in the range."""
        low, high = sorted((a[0] * b, a[1] * b))
        return -(-(low + self.word.low * Q) // R), (high + self.word.high * Q) // R

    def cooley_tukey(self, core: Core, p0: int, p1: int, twiddle: int) -> tuple[int, int]:
        """(p0 + ζ·p1, p0 - ζ·p1)."""
        product = self.montgomery(core, p1, twiddle, loaded=True)
        return core.add(p0, product), _difference(core, p0, product, self.cooley_tukey_offset)

    def gentleman_sande(self, core: Core, p0: int, p1: int, twiddle: int) -> tuple[int, int]:
        """(p0 + p1, ζ·(p0 - p1))."""
        difference = _difference(core, p0, p1, self.gentleman_sande_offset)
        return core.add(p0, p1), self.montgomery(core, difference, twiddle)

    def __repr__(self) -> str:
        return f"<{self.name} arithmetic>"


class _Unsigned(Arithmetic):
    """The earlier butterflies that gks21 improves on (listings 1 and 3)."""

    name = "unsigned"
    word = UINT32
    cooley_tukey_offset, gentleman_sande_offset = 2 * Q, 256 * Q


class _Limbs(Arithmetic):
    """No long multiplication, so constant time on the Cortex-M3 (listings 7 and 8)."""

    name = "limbs"
    # Factors take two registers each, which leaves none for a second layer.
    usual_merge = largest_merge = 1
    loads_per_factor = 2

    def montgomery(self, core: Core, a: int, b: int, *, loaded: bool = False) -> int:
        product = sbsmull(core, halves(a) if loaded else split(core, a), halves(b))
        multiple = split(core, core.mul_low(product[0], _MINUS_Q_INVERSE))
        return sbsmlal(core, product, multiple, halves(Q))[1]

    def montgomery_range(self, a: Range, b: int) -> Range:
        for high_limb in (a[0] >> 16, a[1] >> 16):
            for low_limb in (0, 0xFFFF):
                sbsmull(self.core(), (low_limb, high_limb), halves(b))
        return super().montgomery_range(a, b)


def _difference(core: Core, a: int, b: int, offset: int) -> int:
    return core.sub(core.add(a, offset) if offset else a, b)


_ARITHMETICS = {kind.name: kind() for kind in (Arithmetic, _Unsigned, _Limbs)}


def arithmetic(name: str) -> Arithmetic:
    """`signed`, `unsigned` or `limbs`."""
    return _ARITHMETICS[choose("arithmetic", name, _ARITHMETICS)]
