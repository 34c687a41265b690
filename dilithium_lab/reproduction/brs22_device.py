"""brs22, tables 2 and 3: RAM, cycles and flash on a Cortex-M4, with all three levels at -Os.

The slowdown that it quotes from gks21 is here too.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from tempfile import TemporaryDirectory

from dilithium_lab.engine import toolchain
from dilithium_lab.engine.export.folder import Export
from dilithium_lab.planning import OperationPlan, export
from dilithium_lab.reproduction import device
from dilithium_lab.reproduction.brs22_memory import ARENAS, least_arena
from dilithium_lab.reproduction.device import M4
from dilithium_lab.reproduction.papers import BRS22, GKS21, KIB
from dilithium_lab.reproduction.row import Kind, Row, as_printed
from dilithium_lab.reproduction.speeds import KECCAK_FLOOR
from dilithium_lab.reproduction.timings import SIGN_2, SIGN_3, ratio_range, slowdowns, streamed_note

_RAM = {"keygen": (4.9, 6.4, 7.9), "sign": (5.0, 6.5, 8.1), "verify": (2.7, 2.7, 2.7)}
_KILOCYCLES = {
    "keygen": (2927, 5112, 8609),
    "sign": (18470, 36303, 44332),
    "verify": (4036, 7249, 12616),
}
# Table 2 again: the fastest assembly over PQClean's C, for Dilithium3.
_ASSEMBLY_OVER_C = {"keygen": 2830 / 3504, "sign": 6624 / 12987, "verify": 2692 / 3666}
_FLASH = 10091
_SMALLEST_FLASH = 6534
"""The least in table 3, for one level."""
_FLAGS = ["-Os"]


@dataclass(frozen=True)
class _Costs:
    """One operation, as `method` found it."""

    plan: OperationPlan
    method: str
    stack_bytes: int
    cycles: float
    permutations: float

    @property
    def kind(self) -> Kind:
        return "measured" if self.method == "emulated" else "modelled"

    def published(self, table: Mapping[str, Sequence[float]]) -> float:
        return table[self.plan.operation][BRS22.sets.index(self.plan.parameters)]

    def quantity(self, what: str) -> str:
        return f"{self.plan.operation} {what} ({self.method}), {self.plan.parameters.name}"


def rows() -> list[Row]:
    together = export(BRS22.sets, strategy="brs22", target=M4)
    if device.missing_tools():
        costs, flash = list(_modelled(together)), []
    else:
        costs, flash_bytes = _measured(together)
        flash = [_flash(together, flash_bytes)]
    costs.sort(key=lambda each: each.plan.operation)
    return [*map(_ram, costs), *map(_cycles, costs), *flash, *_slowdown()]


def _slowdown() -> list[Row]:
    """The paper quotes gks21's range over its three sets."""
    ours, note = slowdowns(SIGN_3), streamed_note()
    method, kind = device.method()
    quantity = f"slowdown from streaming A and y ({method})"
    lows, highs = zip(*(ratio_range(SIGN_3, SIGN_2, p) for p in GKS21.sets), strict=True)
    return [
        BRS22.row(
            "§3.1",
            f"{word} {quantity}",
            published,
            round(extreme(ours), 2),
            "ratio",
            note,
            kind=kind,
            expected=(extreme(lows), extreme(highs)),
        )
        for word, published, extreme in (("least", 3.3, min), ("most", 3.9, max))
    ]


def _modelled(together: Export) -> Iterator[_Costs]:
    for plan in together.plans:
        if estimate := plan.estimate(M4):
            permutations = device.modelled_work(M4, plan).permutations
            yield _Costs(plan, "modelled", estimate.stack_bytes, estimate.cycles, permutations)


def _measured(together: Export) -> tuple[list[_Costs], int]:
    from dilithium_lab.measuring import measure

    with TemporaryDirectory(prefix="dilithium-lab-") as folder:
        together.save(folder)
        measurement = measure(folder, flags=_FLAGS, progress=True)
    costs = []
    for plan in together.plans:
        found = measurement.operation(plan.operation, plan.parameters.name)
        calls = sum(each.calls or 0 for each in found.profile if each.function == "lab_keccak_f")
        stack = found.ram_bytes - found.arena_bytes
        costs.append(_Costs(plan, "emulated", stack, found.cycles, calls))
    return costs, measurement.flash_without_keccak_bytes


def _ram(costs: _Costs) -> Row:
    published, arena = costs.published(_RAM), costs.plan.arena_bytes
    their_stack = (published - costs.published(ARENAS)) * KIB
    note = (
        f"Ours is {arena} B of arena and {costs.stack_bytes} B of stack. Theirs lies about "
        f"{their_stack:.0f} B above the slides' arena, most of it in SHAKE. Ours should "
        "lie between that arena and their whole."
    )
    ours = (arena + costs.stack_bytes) / KIB
    expected = least_arena(costs.plan.operation, costs.plan.parameters), as_printed(published)[1]
    quantity = costs.quantity("RAM")
    return BRS22.row(
        "table 2", quantity, published, ours, "KiB", note, kind=costs.kind, expected=expected
    )


def _cycles(costs: _Costs) -> Row:
    published, ours = costs.published(_KILOCYCLES), costs.cycles / 1000
    assembly, in_c = (device.keccak_cycles(target) for target in (M4, "portable"))
    keccak = costs.permutations * (in_c - assembly) / 1000
    portable = device.modelled_work("portable", costs.plan).cycles / 1000
    gain = _ASSEMBLY_OVER_C[costs.plan.operation]
    note = (
        f"Theirs is portable C. Our portable target is modelled at {portable:.0f} kcc, or "
        f"{portable - ours:.0f} more than this code, of which {keccak:.0f} are "
        f"{costs.permutations:.0f} permutations at {in_c:.0f} cycles in place of {assembly:.0f}. "
        f"Theirs less our portable C is {published - portable:.0f} kcc, which the paper has no "
        f"profile to place. In its table, assembly takes {gain:.0%} of C's time, and ours should "
        f"gain as much. It cannot beat its hashing at {KECCAK_FLOOR} cycles a permutation."
    )
    expected = costs.permutations * KECCAK_FLOOR / 1000, published * gain
    quantity = costs.quantity("est. cycles")
    return BRS22.row(
        "table 2", quantity, published, round(ours), "kcc", note, kind=costs.kind, expected=expected
    )


def _flash(together: Export, flash_bytes: int) -> Row:
    from dilithium_lab.engine.emulator import Image

    sources = {name: text for name, text in together.files.items() if "/" not in name}
    image = Image(toolchain.build(sources, M4, flags=_FLAGS).elf)
    sizes = {symbol.name: symbol.size for symbol in image.placed}
    schedules = _copies(sizes, r"lab_dilithium\d_(\w+)")
    kernels = _copies(sizes, r"lab_k_(\w+?)(?:_[a-z_]+\d+(?:_\d+)?)*")
    ratios = sizes["lab_zetas"] // 2
    note = (
        f"Theirs takes the level as an argument, and ours is compiled for each. Second and later "
        f"copies take {schedules} B in schedules and entry points, and {kernels} B in kernels. "
        f"Keeping each twiddle factor's ratio to q takes {ratios} B. Without these, ours is "
        f"{flash_bytes - schedules - kernels - ratios} B, with its unrolled loops and C library. "
        "It should be at most three times theirs, and at least table 3's least for one level."
    )
    quantity = "flash of all levels, without Keccak (built)"
    expected = _SMALLEST_FLASH, len(BRS22.sets) * _FLASH
    return BRS22.row(
        "table 3", quantity, _FLASH, flash_bytes, "B", note, kind="measured", expected=expected
    )


def _copies(sizes: dict[str, int], pattern: str) -> int:
    """The bytes of all but the largest of each family, which the pattern's group names."""
    families = defaultdict(list)
    for name, size in sizes.items():
        if match := re.fullmatch(pattern, name):
            families[match[1]].append(size)
    return sum(sum(family) - max(family) for family in families.values())
