"""Zhao et al., A Compact and High-Performance Hardware Architecture for CRYSTALS-Dilithium."""

from collections.abc import Iterator

from dilithium_lab.fpga import Rates, cycle_model, ram_plan
from dilithium_lab.fpga.modules import run_ntt
from dilithium_lab.reproduction.row import Row
from dilithium_lab.spec.parameters import N

_SOURCE = "zhao22"

# Key generation; signing at least, on average, and on average with a new key; verification.
_TABLE_4 = {
    "Dilithium2": (4172, 8361, 28091, 31600, 4422),
    "Dilithium3": (5851, 11399, 44706, 49496, 6181),
    "Dilithium5": (8765, 15790, 48996, 55321, 9039),
}


def rows() -> list[Row]:
    """Table 4, the comparisons of section 5.1, and the block RAMs of section 3.3."""
    return [*_table_4(), *_comparisons(), *_structure()]


def _table_4() -> Iterator[Row]:
    for name, published in _TABLE_4.items():
        sign = cycle_model(name, "sign")
        modelled = (
            ("keygen", cycle_model(name, "keygen").mean, ""),
            ("sign, minimum", sign.minimum, ""),
            ("sign, mean", sign.mean, "; assumes that an attempt stops at its first failure"),
            ("sign, mean with a new key", sign.mean + sign.new_key, "; adds one NTT run"),
            ("verify", cycle_model(name, "verify").mean, "; assumes that NTT(t1) and tr are kept"),
        )
        for theirs, (what, ours, note) in zip(published, modelled, strict=True):
            quantity = f"{name} {what}"
            yield Row(
                _SOURCE, quantity, theirs, round(ours), "cycles", f"modelled{note}", "table 4"
            )


def _comparisons() -> Iterator[Row]:
    def attempt(rates: Rates) -> int:
        return cycle_model("Dilithium5", "sign", rates).attempt

    one_product = attempt(Rates(ntt_cycles=1024, products=1))
    for what, published, ours, note in (
        (
            "attempt without pipelining",
            24_500,
            attempt(Rates(pipelined=False)),
            "assumes that Keccak and the sampler still overlap",
        ),
        (
            "attempt with one butterfly",
            47_300,
            attempt(Rates(ntt_cycles=1024)),
            f"only the transforms slow down; with one product a cycle too, {one_product:,}",
        ),
        (
            "attempt, added by a plain SampleInBall",
            136,
            attempt(Rates(ball_cycles=3)) - attempt(Rates()),
            "three cycles for each byte drawn, accepted or not",
        ),
    ):
        quantity = f"Dilithium5 {what}"
        yield Row(_SOURCE, quantity, published, ours, "cycles", f"modelled; {note}", "section 5.1")


def _structure() -> Iterator[Row]:
    latency = run_ntt([[0] * N]).latency
    note = "clocked model; assumes five cycles for a butterfly"
    yield Row(_SOURCE, "NTT latency", 296, latency, "cycles", note, "section 4.1")
    plan = ram_plan("Dilithium5", "sign")
    note = "placed by the allocator"
    yield Row(_SOURCE, "Dilithium5 sign, array RAMs", 9, plan.rams, "BRAMs", note, "section 3.3")
    quantity = "Dilithium5 sign, more RAMs to store A"
    yield Row(_SOURCE, quantity, 10.5, plan.matrix_rams, "BRAMs", "", "section 3.3")
