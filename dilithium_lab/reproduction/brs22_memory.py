"""brs22, sections 3 and 4 and the slides: the arenas, and what each technique saves.

A saving is the difference between two plans that differ only in that technique.
"""

from collections.abc import Callable, Mapping

from dilithium_lab.planning import plan
from dilithium_lab.reproduction.arenas import (
    HASH_STATE,
    KECCAK_STATE,
    SEEDS,
    at_peak,
    less_a_hash_state,
    peak_in_words,
    size_of,
    streaming_note,
    without_w1_and_c,
)
from dilithium_lab.reproduction.papers import BRS22, KIB
from dilithium_lab.reproduction.row import Range, Row, as_printed, exactly
from dilithium_lab.spec.parameters import Parameters

Options = Mapping[str, object]

ARENAS = {"keygen": (4.3, 5.8, 7.3), "sign": (4.4, 5.9, 7.4), "verify": (2.2, 2.2, 2.2)}
"""The slides' figures, in KiB."""

_BY_NTT: Options = {"cs": "ntt", "ct": "ntt"}
_TRANSFORMS_KEPT = {**_BY_NTT, "s1_cache": "all", "s2_cache": "all", "t0_cache": "all"}


def rows() -> list[Row]:
    return [*_arenas(), *_variables(), *_savings(), *_for_speed()]


def least_arena(operation: str, p: Parameters) -> float:
    """The least KiB that the slides' figure allows. Key generation may do without its seeds."""
    low, _ = as_printed(ARENAS[operation][BRS22.sets.index(p)])
    return low - SEEDS / KIB * (operation == "keygen")


def _arena(operation: str, strategy: str = "brs22") -> Callable[[Parameters], float]:
    return lambda p: plan(p, operation, strategy).arena_bytes / KIB


def _saved(operation: str, before: Options, after: Options) -> Callable[[Parameters], float]:
    def kib(p: Parameters) -> float:
        first, second = (plan(p, operation, "brs22", o).arena_bytes for o in (before, after))
        return (first - second) / KIB

    return kib


def _arenas() -> list[Row]:
    def itemised(operation: str, p: Parameters) -> str:
        alive = sorted(at_peak(plan(p, operation, "brs22")), key=lambda buffer: -buffer.size)
        return f"Ours is {' + '.join(f'{buffer.size} ({buffer.label})' for buffer in alive)} B."

    def keygen_note(p: Parameters, published: float) -> str:
        return f"{itemised('keygen', p)} No seed is alive then: ρ and s are read from the keys."

    def verify_note(p: Parameters, published: float) -> str:
        return f"{itemised('verify', p)} The paper has 208 B for a hash state, and 68 B for any c."

    def keygen_range(p: Parameters, published: float) -> Range:
        return least_arena("keygen", p), as_printed(published)[1]

    def verify_range(p: Parameters, published: float) -> Range:
        # Two hash states, and c as its positions and 8 bytes of signs.
        return published - 2 * (HASH_STATE - KECCAK_STATE) - (68 - p.tau - 8), published

    def verify_bytes(p: Parameters) -> int:
        return plan(p, "verify", "brs22").arena_bytes

    each = BRS22.each_set
    return [
        *each(
            "slides",
            "keygen arena",
            ARENAS["keygen"],
            _arena("keygen"),
            "KiB",
            keygen_note,
            keygen_range,
        ),
        *each("slides", "sign arena", ARENAS["sign"], _arena("sign"), "KiB"),
        *each("slides", "verify arena", ARENAS["verify"], _arena("verify"), "KiB"),
        *each(
            "§4.2",
            "verify arena in bytes",
            (2276, 2276, 2276),
            verify_bytes,
            "B",
            verify_note,
            verify_range,
        ),
    ]


def _variables() -> list[Row]:
    def w(p: Parameters, bits: int) -> int:
        return size_of(plan(p, "sign", "brs22", {"w_bits": bits}), "w_hat")

    largest = BRS22.sets[2]
    sign, verify = (plan(largest, operation, "brs22") for operation in ("sign", "verify"))
    seeds = size_of(sign, "mu") + size_of(sign, "mask_seed")
    slots = size_of(verify, "w_hat") + size_of(verify, "z_hat")
    one_bit = (w(largest, 24) - w(largest, 23)) // largest.k
    state_note = "Beside Keccak's state, we keep the position and the rate in half-words."
    return [
        *BRS22.each_set("slides", "w at 32 bits", (4, 6, 8), lambda p: w(p, 32) / KIB, "KiB"),
        *BRS22.each_set("slides", "w at 24 bits", (3, 4.5, 6), lambda p: w(p, 24) / KIB, "KiB"),
        BRS22.row("§3.2", "saved by 23 bits, for each polynomial", 32, one_bit, "B"),
        BRS22.row("§3.4", "μ and the mask seed", 128, seeds, "B"),
        BRS22.row("§3.4", f"sparse c, {largest.name}", 68, size_of(sign, "c"), "B"),
        BRS22.row("§4.2", "verify's two polynomials", 1.75, slots / KIB, "KiB"),
        BRS22.row(
            "§4.2",
            "hash state",
            208,
            size_of(verify, "transcript"),
            "B",
            state_note,
            expected=(KECCAK_STATE, HASH_STATE),
        ),
    ]


def _savings() -> list[Row]:
    each = BRS22.each_set
    streaming = _saved("sign", {"a_cache": "all", "y": "stored"}, {})
    compressing = _saved("sign", {"w_bits": 32}, {})
    transforms = _saved("sign", _TRANSFORMS_KEPT, _BY_NTT)
    one_row_of_w = _saved("sign", {}, {"keep": 0})
    one_row_of_t = _saved("keygen", {}, {"rows": 1})

    def stream_note(p: Parameters, published: float) -> str:
        return streaming_note((published - streaming(p)) * KIB)

    def hash_note(p: Parameters, published: float) -> str:
        rowwise = plan(p, "sign", "brs22", {"keep": 0})
        return (
            f"With one row at a time, the hash of w1 ({size_of(rowwise, 'transcript')} B) is alive "
            f"during A·y. The new peak takes back {(published - one_row_of_w(p)) * KIB:g} B."
        )

    def last_row_note(p: Parameters, published: float) -> str:
        row = size_of(plan(p, "keygen", "brs22", {"rows": 1}), "t_hat")
        return (
            f"The paper's text says (k-1) KiB, and its figures are k·{row} B. One row must stay, "
            f"so the saving is (k-1)·{row} B: {(published - one_row_of_t(p)) * KIB:g} B less."
        )

    def all_but_a_row(p: Parameters, published: float) -> Range:
        return exactly(published * (p.k - 1) / p.k)

    return [
        *each(
            "§3.1",
            "saved by streaming A and y",
            (20, 35, 63),
            streaming,
            "KiB",
            stream_note,
            less_a_hash_state,
        ),
        *each("§3.2", "saved by w at 24 bits", (1, 1.5, 2), compressing, "KiB"),
        *each("§3.3", "saved by not keeping NTTs of the key", (12, 17, 23), transforms, "KiB"),
        *each(
            "§3.4",
            "saved by recomputing w",
            (2.25, 3.75, 5.25),
            one_row_of_w,
            "KiB",
            hash_note,
            less_a_hash_state,
        ),
        *each(
            "§4.1",
            "saved by streaming t",
            (3, 4.5, 6),
            one_row_of_t,
            "KiB",
            last_row_note,
            all_but_a_row,
        ),
    ]


def _for_speed() -> list[Row]:
    # The signing stacks of table 2, in KiB, that the quoted figures match in units of 1000 B.
    fastest = "Abdulrahman and others"
    stacks = {49: (fastest, 47.9), 80: ("PQClean", 77.7), 116: (fastest, 113.3)}

    def note(p: Parameters, published: float) -> str:
        ours, (whose, stack) = plan(p, "sign", "gks21-sram"), stacks[int(published)]
        rest = stack - ours.arena_bytes / KIB - (p.k + 1)
        vector = f" (one more vector, and {rest - p.k:.1f} KiB)" if rest > p.k else ""
        return (
            f"The figure seems to be in kB: table 2 has {stack} KiB, or {stack * KIB / 1000:.1f} "
            f"kB, for the whole stack of {whose}. Ours is the arena of gks21-sram: "
            f"{peak_in_words(ours)}. Slots of their own for w1 and c, as gks21 counts them, add "
            f"{p.k + 1} KiB. That leaves {rest:.1f} KiB{vector} for call frames and temporaries, "
            "which the paper does not itemise."
        )

    arena = _arena("sign", "gks21-sram")
    return BRS22.each_set(
        "§3",
        "signing for speed",
        tuple(stacks),
        arena,
        "KiB",
        note,
        lambda p, _: without_w1_and_c(p),
    )
