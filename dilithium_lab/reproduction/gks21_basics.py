"""gks21, table 1 and section 5.4: sizes, attempts, and the offline phase's storage."""

from dilithium_lab.reproduction.papers import GKS21, KIB
from dilithium_lab.reproduction.row import Row, about, exactly
from dilithium_lab.spec.parameters import Parameters
from dilithium_lab.tradeoffs.rejection import offline_storage, pass_rates


def rows() -> list[Row]:
    each = GKS21.each_set
    return [
        *each("table 1", "public key", (1184, 1472, 1760), lambda p: p.pk_bytes, "B"),
        *each("table 1", "signature", (2044, 2701, 3366), lambda p: p.sig_bytes, "B"),
        *each(
            "table 1",
            "expected iterations",
            (5.9, 6.6, 4.3),
            lambda p: pass_rates(p).mean_attempts,
            "attempts",
            _attempts_note,
            lambda p, published: about(published),
            kind="modelled",
        ),
        _offline(),
    ]


def _attempts_note(p: Parameters, published: float) -> str:
    rates = pass_rates(p)
    if round(rates.mean_attempts, 1) == published:
        return ""
    return (
        f"By formula, z passes with {rates.z**p.l:.3f}, r0 with {rates.r0**p.k:.3f} and the hints "
        f"with {rates.hints:.3f}. The paper does not give its working."
    )


def _offline() -> Row:
    p = GKS21.sets[1]
    storage = offline_storage(p, 0.95)
    note = (
        f"{storage.attempts} attempts of {storage.bytes_per_attempt // KIB} KiB each (y, w0 and "
        "w1). The paper's footnote starts from 266 KB and converts that to KiB."
    )
    quantity = f"offline storage for 95%, {p.name}"
    ours = storage.total_bytes / KIB
    return GKS21.row("§5.4", quantity, 260, ours, "KiB", note, expected=exactly(266))
