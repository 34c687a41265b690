"""lab_ntt_block(f, count, node, zetas) in Thumb-2, two layers to a pass.

The C library has the same routine, and describes the arithmetic. With DSP a butterfly takes four
instructions, and a pass keeps its three factors in registers. Without it, `smull` stands in for the
rounding multiply, where its time is constant or the data is public. For secrets on the Cortex-M3 a
butterfly takes eight, none of them a long multiply, and each factor is loaded when it is needed.
"""

from collections.abc import Iterable

from dilithium_lab.engine.c.listing import Listing, at, group
from dilithium_lab.engine.targets import Target
from dilithium_lab.spec.parameters import Q

_POINTER, _SPARE = "r0", "lr"
_DATA = ["r2", "r3", "r4", "r5"]

# The arguments stay where the first push leaves them; count becomes the end of f.
_START, _STOP, _NODE, _ZETAS, _NEXT, _LIMIT = (at("sp", 4 * n) for n in range(6))


class _Rounding:
    """Factors as (value, ratio): the parent's in r6 and r7, and its children's in the next four.

    Without r9, those reach r12, q moves to r1, and the end of a loop is kept on the stack.
    """

    needs_r1 = False

    def __init__(self, out: Listing, target: Target) -> None:
        self.out = out
        self.rest = [f"r{n}" for n in range(6, 13) if n != 9 or not target.fixed_r9][:6]
        self.q, self.end = ("r1", _SPARE) if target.fixed_r9 else ("r12", "r1")
        self._end_is_stacked = target.fixed_r9 or self.needs_r1
        self.frame_bytes = 24 if self._end_is_stacked else 20

    def load_q(self) -> None:
        self.out("movw", self.q, Q % 2**16)
        self.out("movt", self.q, Q >> 16)

    def point_at(self, parent: str, children: str | None) -> None:
        self.out("ldrd", *self.rest[:2], at(parent))
        if children:
            self.out("ldm", children, group(self.rest[2:]))

    def factor(self, which: int) -> list[str]:
        return self.rest[2 * which : 2 * which + 2]

    def add_product(self, a: str, b: str, factor: list[str]) -> None:
        """b = a + b * factor."""
        value, ratio = factor
        self.out("smmulr", _SPARE, b, ratio)
        self.out("mla", b, b, value, a)
        self.out("mls", b, _SPARE, self.q, b)

    def next_factor(self) -> list[str]:
        """The parent's factor in the last layers, where r6 and r7 walk along the table."""
        self.out("ldm", "r6!", group(self.factor(1)))
        return self.factor(1)

    def next_children(self) -> None:
        self.out("ldm", "r7!", group(self.rest[2:]))

    def end_block(self) -> None:
        """`ldm` has moved the pointers on."""

    def start_loop(self, label: str) -> None:
        if self._end_is_stacked:
            self.out("str", self.end, _LIMIT)
        self.out.label(label)

    def end_loop(self, label: str) -> None:
        if self._end_is_stacked:
            self.out("ldr", self.end, _LIMIT)
        self.out("cmp", _POINTER, self.end)
        self.out("bne", f"{label}b")


class _Long(_Rounding):
    """The unused low word of `smull` goes to r1. A product is below 1.25 q in size."""

    needs_r1 = True

    def add_product(self, a: str, b: str, factor: list[str]) -> None:
        value, ratio = factor
        self.out("smull", "r1", _SPARE, b, ratio)
        if self.q == "r1":
            self.load_q()
        self.out("mla", b, b, value, a)
        self.out("mls", b, _SPARE, self.q, b)


class _LongFromLimbs(_Long):
    """For public data, on a core whose table has each ratio as two limbs."""

    def point_at(self, parent: str, children: str | None) -> None:
        super().point_at(parent, children)
        self._join_limbs(range(3 if children else 1))

    def next_factor(self) -> list[str]:
        factor = super().next_factor()
        self._join_limbs([1])
        return factor

    def next_children(self) -> None:
        super().next_children()
        self._join_limbs([1, 2])

    def _join_limbs(self, factors: Iterable[int]) -> None:
        """One table serves both variants. Its limbs give the 32-bit ratio to within 5, so a
        product of a coefficient below 16 q is below 1.2 q in size."""
        for which in factors:
            _, ratio = self.factor(which)
            self.out("lsl", _SPARE, ratio, 17)
            self.out("add", ratio, _SPARE, ratio, "asr #14")


class _Limbs(_Rounding):
    """r6 points at the parent's factor and r7 at its children's. Three more hold the one in use."""

    def point_at(self, parent: str, children: str | None) -> None:
        self.out("mov", "r6", parent)
        if children:
            self.out("mov", "r7", children)

    def factor(self, which: int) -> list[str]:
        base, offset = [("r6", 0), ("r7", 0), ("r7", 8)][which]
        value, high, low = self.rest[3:]
        self.out("ldr", value, at(base, offset))
        self.out("ldrsh", high, at(base, offset + 4))
        self.out("ldrsh", low, at(base, offset + 6))
        # Then b high + (b >> 15) low is the sum of the cross terms, with no need for b's low limb.
        self.out("sub", low, low, high, "lsl #15")
        return [value, high, low]

    def add_product(self, a: str, b: str, factor: list[str]) -> None:
        value, high, low = factor
        self.out("asr", _SPARE, b, 15)
        self.out("mul", "r8", b, high)
        self.out("mla", "r8", _SPARE, low, "r8")
        self.out("mul", _SPARE, _SPARE, high)
        self.out("add", _SPARE, _SPARE, "r8", "asr #15")
        self.out("mla", b, b, value, a)
        self.out("mls", b, _SPARE, self.q, b)

    def next_factor(self) -> list[str]:
        return self.factor(0)

    def next_children(self) -> None:
        """`factor` loads each in turn."""

    def end_block(self) -> None:
        self.out("adds", "r6", 8)
        self.out("adds", "r7", 16)


def generate(target: Target, public: bool = False) -> str:
    """`public` allows a long multiply whose time varies."""
    summary = "The NTT's layers for the r1 words at r0: node r2, zetas at r3."
    out = Listing("lab_ntt_block", summary, target)
    if not target.constant_time_long_multiply:
        core: _Rounding = (_LongFromLimbs if public else _Limbs)(out, target)
    else:
        core = (_Rounding if target.dsp else _Long)(out, target)
        if target.armv8 and not target.dsp:
            condition = "__ARM_ARCH >= 8 || defined(__ARM_FEATURE_DSP)"
            out.require(condition, "a long multiply of constant time")
    saved = ["r4", "r5", *(each for each in core.rest if each != "r12")]
    out("push", group([*saved, "lr"]))
    out("add", "r4", "r0", "r1", "lsl #2")
    out("sub", "sp", core.frame_bytes)
    for register, slot in (("r0", _START), ("r4", _STOP), ("r2", _NODE), ("r3", _ZETAS)):
        out("str", register, slot)
    count = _SPARE if core.q == "r1" else "r1"
    if count != "r1":
        out("mov", count, "r1")
    core.load_q()
    out("cmp", count, 32)
    out("beq.w", ".Lsize32")
    out("blo.w", ".Lsize16")
    out("cmp", count, 128)
    out("beq.w", ".Lsize128")
    out("blo.w", ".Lsize64")
    _two_layers(core, 256)
    out("b", ".Lsize64")
    _one_layer(core, 128)
    _two_layers(core, 64)
    out("b", ".Lsize16")
    _one_layer(core, 32)
    _two_layers(core, 16)
    _last_layers(core)
    out("add", "sp", core.frame_bytes)
    out("pop", group([*saved, "pc"]))
    return out.text()


def _butterflies(
    core: _Rounding, data: list[str], pairs: list[tuple[int, int]], factor: list[str]
) -> None:
    """The sum lands in the second register of a pair, so the names in `data` change places."""
    for i, j in pairs:
        core.add_product(data[i], data[j], factor)
        core.out("rsb", data[i], data[j], data[i], "lsl #1")
        data[i], data[j] = data[j], data[i]


def _one_layer(core: _Rounding, size: int) -> None:
    """Split the one block of `size` words, two butterflies at a time."""
    out, data = core.out, list(_DATA)
    offsets = [0, 4, 2 * size, 2 * size + 4]
    out.label(f".Lsize{size}")
    out("add", "r3", "r3", "r2", "lsl #3")
    out("lsls", "r2", 1)
    out("str", "r2", _NODE)
    core.point_at("r3", None)
    factor = core.factor(0)
    out("add", core.end, _POINTER, 2 * size)
    core.start_loop("1")
    _load(out, data, offsets)
    _butterflies(core, data, [(0, 2), (1, 3)], factor)
    _store(out, data, offsets, 8)
    core.end_loop("1")


def _two_layers(core: _Rounding, size: int) -> None:
    """Split each block of `size` words in four."""
    out, data = core.out, list(_DATA)
    offsets = [0, size, 2 * size, 3 * size]
    out.label(f".Lsize{size}")
    out("ldr", _POINTER, _START)
    out("ldr", "r2", _NODE)
    out("lsls", "r3", "r2", 2)
    out("str", "r3", _NODE)
    out.label("1")
    out("ldr", "r3", _ZETAS)
    out("add", "r4", "r3", "r2", "lsl #3")
    out("add", "r5", "r3", "r2", "lsl #4")
    out("adds", "r2", 1)
    out("str", "r2", _NEXT)
    core.point_at("r4", "r5")
    out("add", core.end, _POINTER, size)
    core.start_loop("2")
    _load(out, data, offsets)
    _butterflies(core, data, [(0, 2), (1, 3)], core.factor(0))
    _butterflies(core, data, [(0, 1)], core.factor(1))
    _butterflies(core, data, [(2, 3)], core.factor(2))
    _store(out, data, offsets, 4)
    core.end_loop("2")
    out("ldr", "r3", _STOP)
    out("ldr", "r2", _NEXT)
    out("add", _POINTER, 3 * size)
    out("cmp", _POINTER, "r3")
    out("bne", "1b")


def _last_layers(core: _Rounding) -> None:
    """Blocks of four use each factor once, so r6 and r7 walk along the table on both cores."""
    out, data = core.out, list(_DATA)
    for register, slot in ((_POINTER, _START), (core.end, _STOP), ("r2", _NODE), ("r3", _ZETAS)):
        out("ldr", register, slot)
    out("add", "r6", "r3", "r2", "lsl #3")
    out("add", "r7", "r3", "r2", "lsl #4")
    core.start_loop("1")
    out("ldm", _POINTER, group(data))
    _butterflies(core, data, [(0, 2), (1, 3)], core.next_factor())
    core.next_children()
    _butterflies(core, data, [(0, 1)], core.factor(1))
    _butterflies(core, data, [(2, 3)], core.factor(2))
    core.end_block()
    _store(out, data, [0, 4, 8, 12], 16)
    core.end_loop("1")


def _load(out: Listing, data: list[str], offsets: list[int]) -> None:
    for register, offset in zip(data, offsets, strict=True):
        out("ldr", register, at(_POINTER, offset))


def _store(out: Listing, data: list[str], offsets: list[int], advance: int) -> None:
    for register, offset in zip(data[1:], offsets[1:], strict=True):
        out("str", register, at(_POINTER, offset))
    out("str", data[0], at(_POINTER), advance)
