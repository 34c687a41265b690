"""gks21, tables 3 to 5: how its strategies compare in time, and where the time goes."""

from dilithium_lab.device.costs import cost_model
from dilithium_lab.reproduction.device import M3, M4
from dilithium_lab.reproduction.papers import GKS21
from dilithium_lab.reproduction.row import TOLERANCE, Row
from dilithium_lab.reproduction.timings import (
    KEYGEN_1,
    KEYGEN_2,
    SIGN_1,
    SIGN_2,
    SIGN_3,
    TIMINGS,
    Timing,
    streamed_note,
)
from dilithium_lab.spec.parameters import Parameters

_PAIRS = ((KEYGEN_1, KEYGEN_2), (SIGN_1, SIGN_2), (SIGN_3, SIGN_2))
_ROUND_2 = (
    "Theirs is round 2, which we plan but do not export. Ours is the round-2 plan's expected "
    "calls, each at the measured cost of the nearest kernel of a later round."
)


def rows() -> list[Row]:
    found = []
    for core in (M4, M3):
        for timing, base in _PAIRS:
            note = streamed_note(core) if timing is SIGN_3 else _ROUND_2
            found += [_ratio(core, timing, base, p, note) for p in GKS21.sets]
    for timing in TIMINGS:
        for p in GKS21.sets:
            # Keccak's share for each set, and the whole profile for the recommended one.
            found += _profile(timing, p)[: None if p is GKS21.sets[1] else 1]
    return found


def _ratio(core: str, timing: Timing, base: Timing, p: Parameters, note: str) -> Row:
    theirs = timing.kilocycles(p, core), base.kilocycles(p, core)
    work = timing.ours(p, core), base.ours(p, core)
    published, ours = round(theirs[0] / theirs[1], 2), round(work[0].cycles / work[1].cycles, 2)
    if abs(ours / published - 1) > TOLERANCE:
        keccak = [each.permutations * cost_model(core).keccak[1] / 1000 for each in work]
        note += (
            f" Theirs is {theirs[0]} over {theirs[1]} kcc, and ours {work[0].cycles / 1000:.0f} "
            f"over {work[1].cycles / 1000:.0f}. Of ours, Keccak takes {keccak[0]:.0f} and "
            f"{keccak[1]:.0f}. Of theirs, by table 5 (both cores run one Keccak), it takes "
            f"{timing.parts(p)[0]:.0f} and {base.parts(p)[0]:.0f}."
        )
    table, name = ("table 3", "M4") if core == M4 else ("table 4", "M3")
    quantity = f"{name} time, {timing.name} over {base.name} (modelled), {p.name}"
    return GKS21.row(table, quantity, published, ours, "ratio", note)


def _profile(timing: Timing, p: Parameters) -> list[Row]:
    model, work = cost_model(M4), timing.ours(p)
    counted = {
        "Keccak": (work.permutations, model.keccak[1]),
        "NTT": (work.transforms, model.kernels["ntt"].cycles),
        "inverse NTT": (work.inverses, model.kernels["inverse_ntt_32"].cycles),
    }
    cycles = [count * each for count, each in counted.values()]
    cycles.append(work.cycles - sum(cycles))
    found = []
    for part, ours, share, theirs in zip(
        [*counted, "all else"], cycles, timing.shares(p), timing.parts(p), strict=True
    ):
        percent, note = round(100 * ours / work.cycles, 1), _ROUND_2
        if abs(percent / share - 1) > TOLERANCE:
            note = (
                f"Theirs is {theirs:.0f} of {timing.kilocycles(p)} kcc, and ours {ours / 1000:.0f} "
                f"of {work.cycles / 1000:.0f}. "
            )
            note += _each_call(theirs, *counted[part]) if part in counted else _other(timing, p)
        quantity = f"share of {part} in {timing.name} (modelled), {p.name}"
        found.append(GKS21.row("table 5", quantity, share, percent, "%", note))
    return found


def _each_call(their_kilocycles: float, count: float, cycles: float) -> str:
    return (
        f"Ours is {count:.1f} calls of {cycles:.0f} cycles; as many of theirs would be of "
        f"{their_kilocycles * 1000 / count:.0f}."
    )


def _other(timing: Timing, p: Parameters) -> str:
    saved = timing.parts(p)[0] - timing.ours(p).permutations * cost_model(M4).keccak[1] / 1000
    return (
        f"Our whole is smaller by {saved:.0f} kcc of Keccak, which for us is the permutation "
        "alone: absorbing and squeezing count here."
    )
