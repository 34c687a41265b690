"""brs22, sections 1 and 2: sizes, and the spread of signing time."""

import math

from dilithium_lab.multipliers import NttMultiplier, operands_of
from dilithium_lab.reproduction.papers import BRS22, KIB
from dilithium_lab.reproduction.row import Row, as_printed
from dilithium_lab.spec.parameters import N, Parameters
from dilithium_lab.tradeoffs.rejection import pass_rates


def rows() -> list[Row]:
    each = BRS22.each_set
    polynomial = NttMultiplier().form(operands_of(BRS22.sets[0])).size
    return [
        _slow_signatures(),
        *each("table 1", "bound on c·s", (78, 196, 120), lambda p: p.tau * p.eta, "count"),
        *each("table 1", "public key", (1312, 1952, 2592), lambda p: p.pk_bytes, "B"),
        *each("table 1", "secret key", (2528, 4000, 4864), lambda p: p.sk_bytes, "B"),
        *each("table 1", "signature", (2420, 3293, 4595), lambda p: p.sig_bytes, "B"),
        BRS22.row("§2.1", "polynomial in 32-bit words", 1024, polynomial, "B"),
        *each(
            "§2.1",
            "A and four vectors",
            (32, 54, 88),
            lambda p: (p.k * p.l + 4 * p.k) * polynomial / KIB,
            "KiB",
        ),
        *each("§2.1", "coefficient of s", (3, 4, 3), lambda p: p.s_bits, "bits"),
        *each("§2.1", "packed polynomial of s", (96, 128, 96), _packed_s, "B"),
        *each(
            "§2.1",
            "s in the NTT domain over s packed",
            (10.7, 8.0, 10.7),
            lambda p: polynomial / _packed_s(p),
            "ratio",
        ),
    ]


def _packed_s(p: Parameters) -> int:
    return N * p.s_bits // 8


def _slow_signatures() -> Row:
    p = BRS22.sets[1]
    rates = pass_rates(p)
    twice = 2 * rates.mean_attempts
    whole = math.floor(twice)
    note = (
        f"The paper's figure is close to e^-2 = {math.exp(-2):.1%}, as for a continuous time. "
        f"Attempts are whole: more than twice the mean ({twice:.2f}) means that {whole} in a row "
        f"fail, and {1 - rates.overall:.4f}^{whole} = {rates.tail(twice):.1%}."
    )
    quantity = f"signatures over twice the mean time, {p.name}"
    # The scheme's specification gives the mean as 5.1 attempts.
    low, high = (100 * (1 - 1 / mean) ** math.floor(2 * mean) for mean in as_printed(5.1))
    return BRS22.row("§1", quantity, 14, 100 * rates.tail(twice), "%", note, expected=(low, high))
