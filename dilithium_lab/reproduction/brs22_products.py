"""brs22, section 3.3 and the slides: what each way to multiply by c needs."""

import math

from dilithium_lab.multipliers import Kronecker, NttMultiplier, multiplier, operands_of
from dilithium_lab.reproduction.papers import BRS22, KIB
from dilithium_lab.reproduction.row import Range, Row, exactly
from dilithium_lab.spec.parameters import N, Parameters

# The paper sizes its sparse challenge for the largest tau, which is level 5's.
_LEVEL_5 = BRS22.sets[2]
_SIGN_BYTES = 8


def rows() -> list[Row]:
    return [*_ntts(), *_schoolbook(), *_kronecker()]


def _peak(name: str) -> int:
    return multiplier(name).peak_bytes(operands_of(_LEVEL_5))


def _ntts() -> list[Row]:
    return [
        BRS22.row("slides", "product by NTT", 2, _peak("ntt") / KIB, "KiB"),
        BRS22.row("§3.3", "product by NTT, c at 24 bits", 1.75, _peak("ntt24") / KIB, "KiB"),
        BRS22.row("§3.3", "product by 16-bit NTT", 1.0, _peak("ntt257") / KIB, "KiB"),
        *BRS22.each_set("§3.3", "small modulus", (257, 769, 257), _smallest_modulus, "count"),
        *BRS22.each_set(
            "slides", "coefficient of c·t0", (19, 21, 20), _ct0_bits, "bits", _ct0_note, _ct0_range
        ),
    ]


def _smallest_modulus(p: Parameters) -> int:
    """The smallest prime that is exact for c·s and lets the NTT get down to pairs."""
    from sympy import isprime

    candidates = (prime for prime in range(N + 1, 2**15, N) if isprime(prime))
    return next(prime for prime in candidates if NttMultiplier(prime).admits(operands_of(p)))


def _ct0_bits(p: Parameters) -> int:
    return 1 + operands_of(p, "ct0").product_bound.bit_length()


def _ct0_range(p: Parameters, published: float) -> Range:
    return exactly(1 + math.ceil(math.log2(p.tau * 2 ** (p.d - 1))))


def _ct0_note(p: Parameters, published: float) -> str:
    if published == _ct0_bits(p):
        return ""
    bound = operands_of(p, "ct0").product_bound
    return (
        f"t0 lies within ±2^{p.d - 1}, so c·t0 is at most {p.tau}·2^{p.d - 1} = {bound}: "
        f"{_ct0_bits(p) - 1} bits and a sign, {published - _ct0_bits(p):g} fewer than the slides'."
    )


def _schoolbook() -> list[Row]:
    challenge = _SIGN_BYTES + _LEVEL_5.tau
    total, ntt = challenge + _peak("schoolbook"), _peak("ntt24")
    factor = 1.37
    note = (
        f"Against the {ntt} B that the paper's text gives for an NTT, the factor is {ntt}/{total}. "
        f"Its {factor} is {2 * (ntt - KIB)}/{total}, as if both operands were at 24 bits: "
        f"{2 * KIB - ntt} B less."
    )
    return [
        BRS22.row("§3.3", "product by schoolbook, with c", 1124, total, "B"),
        BRS22.row(
            "§3.3",
            "NTT's memory over schoolbook's",
            factor,
            ntt / total,
            "ratio",
            note,
            expected=exactly(1.75 * KIB / 1124),
        ),
        *BRS22.each_set(
            "§3.3",
            "schoolbook additions, tau·n",
            (39 * 256, 49 * 256, 60 * 256),
            lambda p: multiplier("schoolbook").operations(operands_of(p))["additions"],
            "count",
        ),
    ]


def _kronecker() -> list[Row]:
    method, each = Kronecker(), BRS22.each_set

    def operand(p: Parameters) -> int:
        return method.form(operands_of(p)).size

    def peak(p: Parameters) -> int:
        return method.peak_bytes(operands_of(p))

    def extra_word(p: Parameters, published: float) -> str:
        return (
            f"A residue modulo 2^(256·λ) + 1 needs one bit more than 256·λ, "
            f"which takes {operand(p) - published:g} B."
        )

    def third_integer(p: Parameters, published: float) -> str:
        return (
            "The paper assumes that the result can overwrite an input. In software each word of it "
            "needs all of both inputs, so we count "
            f"{method.pointwise_scratch_bytes(operands_of(p))} B of scratch. The other "
            f"{2 * operand(p) - published:g} B hold the inputs' extra bits."
        )

    def one_bit_more(p: Parameters, published: float) -> Range:
        """The bit takes a byte at least, and a word at most."""
        return published + 1, published + 4

    def three_of_them(p: Parameters, published: float) -> Range:
        low, high = one_bit_more(p, published / 2)
        return 3 * low, 3 * high

    return [
        *each(
            "§3.3", "Kronecker's λ", (8, 9, 8), lambda p: method.digit_bits(operands_of(p)), "bits"
        ),
        *each(
            "§3.3",
            "Kronecker's integers",
            (2048, 2304, 2048),
            lambda p: method.integer_bits(operands_of(p)),
            "bits",
        ),
        *each("§3.3", "Kronecker operand", (256, 288, 256), operand, "B", extra_word, one_bit_more),
        *each(
            "§3.3", "product by Kronecker", (512, 576, 512), peak, "B", third_integer, three_of_them
        ),
    ]
