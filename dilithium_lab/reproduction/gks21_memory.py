"""gks21, sections 5 and 6: the flash and the stack of its three strategies."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from dilithium_lab.planning import OperationPlan, plan
from dilithium_lab.reproduction.arenas import (
    at_peak,
    less_a_hash_state,
    peak_in_words,
    streaming_note,
    without_w1_and_c,
)
from dilithium_lab.reproduction.papers import GKS21, KIB
from dilithium_lab.reproduction.row import Range, Row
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
# A compiler's padding moves a measured stack by a few words from one set to the next.
_PADDING = 16


class _Held(NamedTuple):
    """What their stack holds beside our variables, and that grows from set to set."""

    words: str
    size: Callable[[Parameters], int]


_NOTHING = _Held("The vectors match.", lambda p: 0)
_W1 = _Held("Theirs holds a packed w1, which we never store.", lambda p: p.k * N * p.w1_bits // 8)
_PRECOMPUTED = _Held(
    "Theirs fits holding all of ŝ₂ and t̂₀, which strategy 1 precomputes. We make them one at a "
    "time, as the paper's M4 figures do.",
    lambda p: 2 * p.k * KIB,
)
_HELD = {(core, f"sign ({n})"): _W1 for core in ("M4", "M3") for n in (1, 2)}
_HELD["M3", "keygen (1)"] = _PRECOMPUTED


def rows() -> list[Row]:
    found = [*_flash(), *_polynomials()]
    for table, core, column in (("table 3", "M4", 0), ("table 4", "M3", 1)):
        for what, operation, strategy, *figures in _STACKS:
            plans = [plan(p, operation, strategy) for p in GKS21.sets]
            held = _HELD.get((core, what), _NOTHING)
            found += _stacks(table, f"{core} stack, {what}", figures[column], plans, held)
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
            "§5.2",
            f"lower bound (2), {p.name}",
            bound,
            stored.arena_bytes / KIB,
            "KiB",
            note,
            expected=without_w1_and_c(p),
        ),
        GKS21.row(
            "§5.3",
            f"saved by streaming A and y, {p.name}",
            24,
            saved,
            "KiB",
            shortfall,
            expected=less_a_hash_state(p, 24),
        ),
    ]


def _stacks(
    table: str, quantity: str, published: Sequence[int], plans: Sequence[OperationPlan], held: _Held
) -> list[Row]:
    """The paper does not itemise its frames and temporaries, but they are alike for all sets.

    So the first set shows how much they take, and that predicts the other two.
    """
    stacks = list(published)
    if repeated := stacks[2] == stacks[1]:
        stacks[2] += stacks[1] - stacks[0]
    left = [stack - held.size(p) for stack, p in zip(stacks, GKS21.sets, strict=True)]
    frames = left[0] - plans[0].arena_bytes
    gaps = " / ".join(str(s - one.arena_bytes) for s, one in zip(published, plans, strict=True))
    note = (
        f"A whole stack against our arena: {gaps} B more. {held.words} The other {frames} B of "
        "the first set are taken for call frames and temporaries, which should not grow."
    )
    if repeated:
        note += f" The paper's third figure repeats its second; its trend gives {stacks[2]} B."
    ranges = [_first_range(held, plans[0], left[0])]
    for steps, size in enumerate(left[1:], 1):
        ranges.append((size - frames - steps * _PADDING, size - frames + steps * _PADDING))
    return [
        GKS21.row(
            table, f"{quantity}, {p.name}", theirs, one.arena_bytes, "B", note, expected=within
        )
        for p, theirs, one, within in zip(GKS21.sets, published, plans, ranges, strict=True)
    ]


def _first_range(held: _Held, ours: OperationPlan, stack: int) -> Range:
    """The paper counts the polynomials of signing with A stored. All else keeps one vector."""
    p = GKS21.sets[0]
    if held is not _W1:
        return p.l * KIB, stack
    in_flash = p.k * p.l + 2 * p.k + p.l if ours.flash_key_bytes else 0
    low, high = without_w1_and_c(p)
    return (low - in_flash) * KIB, (high - in_flash) * KIB
