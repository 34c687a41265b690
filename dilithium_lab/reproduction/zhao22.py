"""Zhao et al., A Compact and High-Performance Hardware Architecture for CRYSTALS-Dilithium."""

from collections.abc import Iterator

from dilithium_lab.fpga import Rates, cycle_model, ram_plan
from dilithium_lab.fpga.modules import run_ntt
from dilithium_lab.reproduction.papers import ZHAO22
from dilithium_lab.reproduction.row import Kind, Range, Row, about, exactly
from dilithium_lab.spec.parameters import N
from dilithium_lab.tradeoffs.rejection import pass_rates

# Key generation; signing at least, on average, and on average with a new key; verification.
_TABLE_4 = (
    (4172, 8361, 28091, 31600, 4422),
    (5851, 11399, 44706, 49496, 6181),
    (8765, 15790, 48996, 55321, 9039),
)
_ONE_BUTTERFLY = 47_300
_SAMPLER_CYCLES = 70
"""For an entry of A, which sets the pace of A·y (section 3.2)."""


def rows() -> list[Row]:
    """Table 4, the comparisons of section 5.1, and the block RAMs of section 3.3."""
    return [*_table_4(), *_comparisons(), *_structure()]


def _cycles(
    where: str,
    what: str,
    figure: int,
    ours: float,
    kind: Kind,
    note: str,
    within: Range | None = None,
) -> Row:
    expected = within or about(figure)
    return ZHAO22.row(
        where, what, figure, round(ours), "cycles", note, kind=kind, expected=expected
    )


def _table_4() -> Iterator[Row]:
    for p, (keygen, least, mean, new_key, verify) in zip(ZHAO22.sets, _TABLE_4, strict=True):
        making, sign, checking = (cycle_model(p, each) for each in ("keygen", "sign", "verify"))
        whole = sign.minimum + (pass_rates(p).mean_attempts - 1) * sign.attempt
        early = (
            "Chosen for its fit: an attempt stops at its first failing polynomial. Whole attempts "
            f"give {whole:,.0f} cycles, or {whole / mean - 1:+.0%}."
        )
        kept = (
            "Chosen for its fit: NTT(t1) and tr are kept from before. Making them gives "
            f"{checking.mean + checking.new_key:,.0f} cycles, or "
            f"{(checking.mean + checking.new_key) / verify - 1:+.0%}."
        )
        fresh = "Chosen for their fit: attempts stop early, and a new key adds one NTT run."
        free = "Control and packing take no time in the model, so it should lie a little below."
        table: tuple[tuple[str, int, float, Kind, str, Range | None], ...] = (
            ("keygen", keygen, making.mean, "modelled", "", None),
            ("sign, minimum", least, sign.minimum, "modelled", free, (about(least)[0], least)),
            ("sign, mean", mean, sign.mean, "fitted", early, None),
            ("sign, mean with a new key", new_key, sign.mean + sign.new_key, "fitted", fresh, None),
            ("verify", verify, checking.mean, "fitted", kept, None),
        )
        for what, figure, ours, kind, note, within in table:
            yield _cycles("table 4", f"{p.name} {what}", figure, ours, kind, note, within)


def _comparisons() -> Iterator[Row]:
    p, where = ZHAO22.sets[2], "section 5.1"

    def attempt(rates: Rates) -> int:
        return cycle_model(p, "sign", rates).attempt

    yield _cycles(
        where,
        f"{p.name} attempt without pipelining",
        24_500,
        attempt(Rates(pipelined=False)),
        "fitted",
        "Chosen for its fit: Keccak and the sampler still overlap, and the other passes are four "
        "coefficients wide.",
    )
    yield _cycles(
        where,
        f"{p.name} attempt with one butterfly, four products a cycle",
        _ONE_BUTTERFLY,
        attempt(Rates(ntt_cycles=1024)),
        "fitted",
        "Chosen for its fit: only the transforms slow down, though the paper's four products a "
        "cycle are made by its four butterflies.",
    )
    slower = p.k * p.l * (N - _SAMPLER_CYCLES)
    low, high = about(_ONE_BUTTERFLY)
    yield _cycles(
        where,
        f"{p.name} attempt with one butterfly, one product a cycle",
        _ONE_BUTTERFLY,
        attempt(Rates(ntt_cycles=1024, products=1)),
        "modelled",
        f"One butterfly makes one product a cycle, so each of A's {p.k * p.l} entries takes {N} "
        f"cycles in place of {_SAMPLER_CYCLES}. The paper seems to leave out these {slower:,}.",
        (low + slower, high + slower),
    )
    yield _cycles(
        where,
        f"{p.name} attempt, added by a plain SampleInBall",
        136,
        attempt(Rates(ball_cycles=3)) - attempt(Rates()),
        "fitted",
        "Chosen for its fit: three cycles for each byte drawn, accepted or not.",
    )


def _structure() -> Iterator[Row]:
    note = (
        "The clocked model takes 256 cycles and 8 times a butterfly's depth. The paper gives no "
        "depth, and our 5 was solved from its 296."
    )
    latency = run_ntt([[0] * N]).latency
    yield _cycles("section 4.1", "NTT latency", 296, latency, "fitted", note, exactly(296))
    plan, where = ram_plan("Dilithium5", "sign"), "section 3.3"
    note = "Placed by the allocator."
    yield ZHAO22.row(where, "Dilithium5 sign, array RAMs", 9, plan.rams, "BRAMs", note)
    yield ZHAO22.row(
        where, "Dilithium5 sign, more RAMs to store A", 10.5, plan.matrix_rams, "BRAMs"
    )
