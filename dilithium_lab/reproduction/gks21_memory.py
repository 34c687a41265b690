"""gks21, sections 5 and 6: the flash and the stack of its three strategies."""

from collections.abc import Sequence

from dilithium_lab.planning import OperationPlan, plan
from dilithium_lab.reproduction.arenas import at_peak, peak_in_words, streaming_note
from dilithium_lab.reproduction.papers import GKS21, KIB
from dilithium_lab.reproduction.row import Row
from dilithium_lab.spec.parameters import N, Parameters

# What the paper calls it, our operation and strategy, and the bytes on a Cortex-M4 and an M3.
_STACKS = (
    ("keygen (1)", "keygen", "gks21-flash", (7916, 8940, 9964), (12631, 15703, 18783)),
    ("keygen (2, 3)", "keygen", "gks21-sram", (7916, 8940, 9964), (7983, 9007, 10031)),
    ("sign (1)", "sign", "gks21-flash", (14428, 17628, 20828), (14869, 18083, 18083)),
    ("sign (2)", "sign", "gks21-sram", (38300, 52756, 69276), (39503, 53959, 70463)),
    ("sign (3)", "sign", "gks21-stream", (8924, 9948, 10972), (9463, 10495, 11511)),
    ("verify", "verify", "gks21-sram", (9004, 10028, 11052), (8944, 9967, 10999)),
)
# A compiler's padding moves a measured stack by a few words.
_PADDING = 16


def rows() -> list[Row]:
    found = [*_flash(), *_polynomials()]
    for table, core, column in (("table 3", "M4", 0), ("table 4", "M3", 1)):
        for what, operation, strategy, *figures in _STACKS:
            plans = [plan(p, operation, strategy) for p in GKS21.sets]
            found += _stacks(table, f"{core} stack, {what}", figures[column], plans)
    return found


def _flash() -> list[Row]:
    def flash(p: Parameters) -> int:
        return plan(p, "sign", "gks21-flash").flash_key_bytes

    p = GKS21.sets[1]
    return [
        *GKS21.each_set("table 3", "flash (1)", (23632, 34896, 48208), flash, "B"),
        GKS21.row("§5.1", f"polynomials in flash, {p.name}", 34, flash(p) // KIB, "count"),
    ]


def _polynomials() -> list[Row]:
    p, bound = GKS21.sets[1], 53
    stored = plan(p, "sign", "gks21-sram")
    streamed = plan(p, "sign", "gks21-sram", {"a_cache": 0, "y": "stream"})
    alive = at_peak(stored)
    names = ", ".join(buffer.label for buffer in alive if buffer.size >= KIB)
    note = (
        f"Our peak is {peak_in_words(stored)}: {names}. The paper counts "
        f"{bound - sum(buffer.size // KIB for buffer in alive)} more: {p.k} for w1, which we hash "
        "as it is made, and one for c, which is not alive then. Its own measured stack is below "
        "this bound too."
    )
    saved = (stored.arena_bytes - streamed.arena_bytes) / KIB
    shortfall = streaming_note((24 - saved) * KIB)
    return [
        GKS21.row(
            "§5.2", f"lower bound (2), {p.name}", bound, stored.arena_bytes / KIB, "KiB", note
        ),
        GKS21.row("§5.3", f"saved by streaming A and y, {p.name}", 24, saved, "KiB", shortfall),
    ]


def _stacks(
    table: str, quantity: str, published: Sequence[int], plans: Sequence[OperationPlan]
) -> list[Row]:
    """The three sets together, since the way in which the gap grows tells what fills it."""
    ours = [one.arena_bytes for one in plans]
    gaps = [theirs - arena for theirs, arena in zip(published, ours, strict=True)]
    notes = [_gap_note(gaps, plans[0].parameters)] * len(plans)
    if (precomputed := _precomputed_note(gaps, published)) and plans[0].operation == "keygen":
        notes = [precomputed] * len(plans)
    if published[2] == published[1]:
        expected = 2 * published[1] - published[0]
        notes[:2] = [_gap_note(gaps[:2], plans[0].parameters)] * 2
        notes[2] = (
            f"The paper repeats the figure of the set before. Its own trend gives {expected} B, "
            f"which would be {expected - ours[2]} B above our arena, as for the other sets."
        )
    return [
        GKS21.row(table, f"{quantity}, {p.name}", theirs, arena, "B", note)
        for p, theirs, arena, note in zip(GKS21.sets, published, ours, notes, strict=True)
    ]


def _precomputed_note(gaps: Sequence[int], published: Sequence[int]) -> str:
    """If the stack is the three vectors of the expanded key and a constant, say so."""
    polynomials = [p.l + 2 * p.k for p in GKS21.sets]
    rest = [stack - count * KIB for stack, count in zip(published, polynomials, strict=True)]
    if max(rest) - min(rest) > _PADDING:
        return ""
    return (
        f"{_opening(gaps)} It fits holding all of ŝ₁, ŝ₂ and t̂₀, which strategy 1 precomputes: "
        f"{_each(polynomials)} polynomials and a fixed {_each(rest)} B. We make them one at a "
        "time, as the paper's M4 figures do."
    )


def _each(figures: Sequence[int]) -> str:
    return " / ".join(map(str, figures))


def _opening(gaps: Sequence[int]) -> str:
    return f"A whole stack against our arena: {_each(gaps)} B more."


def _gap_note(gaps: Sequence[int], smallest: Parameters) -> str:
    growth = (gaps[-1] - gaps[0]) // (len(gaps) - 1)
    w1 = N * smallest.w1_bits // 8
    opening = _opening(gaps)
    fixed = "fixed, as call frames and temporaries are"
    if abs(growth) <= _PADDING:
        return f"{opening} The vectors match: the gap is {fixed}."
    if abs(growth - w1) <= _PADDING:
        return (
            f"{opening} It grows by about {w1} B for each row of A, the size of a packed w1, which "
            f"we never store. The other {gaps[0] - w1 * smallest.k} B or so are {fixed}."
        )
    return (
        f"{opening} It grows by {growth} B from set to set, or {round(growth / KIB)} polynomials, "
        "for which the paper gives no reason."
    )
