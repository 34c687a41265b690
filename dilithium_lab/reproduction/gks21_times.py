"""gks21, tables 3 to 5: how its strategies compare in time, and where the time goes."""

from dilithium_lab.reproduction import speeds
from dilithium_lab.reproduction.device import M3, M4, keccak_cycles, method, named_cost
from dilithium_lab.reproduction.papers import GKS21
from dilithium_lab.reproduction.row import TOLERANCE, Range, Row, about
from dilithium_lab.reproduction.timings import (
    KEYGEN_1,
    KEYGEN_2,
    SIGN_1,
    SIGN_2,
    SIGN_3,
    TIMINGS,
    Timing,
    ratio_range,
    streamed_note,
)
from dilithium_lab.spec.parameters import Parameters

_PAIRS = ((KEYGEN_1, KEYGEN_2), (SIGN_1, SIGN_2), (SIGN_3, SIGN_2))
_ROUND_2 = "Both are round 2, under the same strategy."


def rows() -> list[Row]:
    found = [_keccak(p) for p in GKS21.sets]
    for core in (M4, M3):
        for timing, base in _PAIRS:
            note = streamed_note(core) if timing is SIGN_3 else _ROUND_2
            found += [_ratio(core, timing, base, p, note) for p in GKS21.sets]
    for timing in TIMINGS:
        for p in GKS21.sets:
            # Keccak's share for each set, and the whole profile for the recommended one.
            found += _profile(timing, p)[: None if p is GKS21.sets[1] else 1]
    return found


def _keccak(p: Parameters) -> Row:
    """Key generation has no retries, so it shows the speed of hashing best."""
    theirs, count = round(KEYGEN_2.parts(p)[0]), KEYGEN_2.ours(p).permutations
    each = keccak_cycles(M4)
    note = (
        f"{_each_call(theirs, count, each)} Theirs includes absorbing and squeezing. Ours should "
        f"be no slower, and cannot beat {speeds.KECCAK_FLOOR} cycles a call."
    )
    quantity = f"M4 time of Keccak in {KEYGEN_2.name} ({method()[0]}), {p.name}"
    ours, expected = round(count * each / 1000), (count * speeds.KECCAK_FLOOR / 1000, theirs)
    return GKS21.row(
        "tables 3, 5", quantity, theirs, ours, "kcc", note, kind=method()[1], expected=expected
    )


def _ratio(core: str, timing: Timing, base: Timing, p: Parameters, note: str) -> Row:
    theirs = timing.kilocycles(p, core), base.kilocycles(p, core)
    work = timing.ours(p, core), base.ours(p, core)
    published, ours = round(theirs[0] / theirs[1], 2), round(work[0].cycles / work[1].cycles, 2)
    if abs(ours / published - 1) > TOLERANCE:
        keccak = [each.permutations * keccak_cycles(core) / 1000 for each in work]
        note += (
            f" Theirs is {theirs[0]} over {theirs[1]} kcc, and ours {work[0].cycles / 1000:.0f} "
            f"over {work[1].cycles / 1000:.0f}. Of ours, Keccak takes {keccak[0]:.0f} and "
            f"{keccak[1]:.0f}. Of theirs, by table 5 (both cores run one Keccak), it takes "
            f"{timing.parts(p)[0]:.0f} and {base.parts(p)[0]:.0f}."
        )
    table, name = ("table 3", "M4") if core == M4 else ("table 4", "M3")
    quantity = f"{name} time, {timing.name} over {base.name} ({method()[0]}), {p.name}"
    expected = ratio_range(timing, base, p, core)
    return GKS21.row(
        table, quantity, published, ours, "ratio", note, kind=method()[1], expected=expected
    )


def _profile(timing: Timing, p: Parameters) -> list[Row]:
    work = timing.ours(p)
    counted = {
        "Keccak": (work.permutations, keccak_cycles(M4)),
        "NTT": (work.transforms, named_cost(M4, "ntt").cycles),
        "inverse NTT": (work.inverses, named_cost(M4, "inverse_ntt_32").cycles),
    }
    cycles = [count * each for count, each in counted.values()]
    cycles.append(work.cycles - sum(cycles))
    found = []
    for part, ours, share, theirs, expected in zip(
        [*counted, "all else"],
        cycles,
        timing.shares(p),
        timing.parts(p),
        _share_ranges(timing, p),
        strict=True,
    ):
        percent, note = round(100 * ours / work.cycles, 1), _ROUND_2
        if abs(percent / share - 1) > TOLERANCE:
            note = (
                f"Theirs is {theirs:.0f} of {timing.kilocycles(p)} kcc, and ours {ours / 1000:.0f} "
                f"of {work.cycles / 1000:.0f}. "
            )
            note += _each_call(theirs, *counted[part]) if part in counted else _other(timing, p)
        quantity = f"share of {part} in {timing.name} ({method()[0]}), {p.name}"
        found.append(
            GKS21.row(
                "table 5", quantity, share, percent, "%", note, kind=method()[1], expected=expected
            )
        )
    return found


def _share_ranges(timing: Timing, p: Parameters) -> list[Range]:
    """Their shares, with each part as much faster or slower as ours may be."""
    inverse = tuple(cycles / speeds.INVERSE for cycles in speeds.INVERSE_IN_C)
    factors = speeds.KECCAK, about(1), inverse, speeds.OTHER_CODE
    parts = [(a * part, b * part) for (a, b), part in zip(factors, timing.parts(p), strict=True)]
    least, most = map(sum, zip(*parts, strict=True))
    return [(100 * a / (a + most - b), 100 * b / (b + least - a)) for a, b in parts]


def _each_call(their_kilocycles: float, count: float, cycles: float) -> str:
    return (
        f"Ours is {count:.1f} calls of {cycles:.0f} cycles; as many of theirs would be of "
        f"{their_kilocycles * 1000 / count:.0f}."
    )


def _other(timing: Timing, p: Parameters) -> str:
    saved = timing.parts(p)[0] - timing.ours(p).permutations * keccak_cycles(M4) / 1000
    return (
        f"Our whole is smaller by {saved:.0f} kcc of Keccak, which for us is the permutation "
        "alone: absorbing and squeezing count here."
    )
