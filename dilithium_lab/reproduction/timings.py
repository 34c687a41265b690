"""gks21's times of whole operations (tables 3 to 5), each with our work for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from typing import TYPE_CHECKING

from dilithium_lab.planning import OperationPlan, plan
from dilithium_lab.reproduction.device import M4, Work, missing_tools, modelled_work
from dilithium_lab.reproduction.papers import GKS21
from dilithium_lab.reproduction.row import Range, about
from dilithium_lab.reproduction.speeds import KECCAK, OTHER_CODE
from dilithium_lab.spec.parameters import Parameters

if TYPE_CHECKING:
    from dilithium_lab.reproduction.emulation import Emulator


@dataclass(frozen=True)
class Timing:
    """Kilocycles on each core, and the percentages of Keccak, the NTT and its inverse on the M4."""

    name: str
    operation: str
    strategy: str
    m4: tuple[int, int, int]
    m3: tuple[int, int, int]
    percentages: tuple[tuple[float, float, float], ...]
    options: Mapping[str, object] = field(default_factory=dict)

    def kilocycles(self, p: Parameters, core: str = M4) -> int:
        return (self.m4 if core == M4 else self.m3)[GKS21.sets.index(p)]

    def shares(self, p: Parameters) -> list[float]:
        """The percentages, and that of everything else."""
        named = self.percentages[GKS21.sets.index(p)]
        return [*named, round(100 - sum(named), 1)]

    def parts(self, p: Parameters) -> list[float]:
        """The shares, in kilocycles."""
        return [self.kilocycles(p) * share / 100 for share in self.shares(p)]

    def plans(self, p: Parameters) -> list[OperationPlan]:
        """Key generation pays for the expanded key, if signing under that strategy needs one."""
        plans = [plan(p, self.operation, self.strategy, self.options)]
        if self.operation == "keygen" and (expand := plan(p, "sign", self.strategy).expansion):
            plans.append(expand)
        return plans

    def ours(self, p: Parameters, core: str = M4) -> Work:
        """Emulated where the tools are here, and else modelled."""
        if missing_tools():
            return modelled_work(core, *self.plans(p))
        return _emulator(core).work((self.name, p))


KEYGEN_1 = Timing(
    "keygen (1)",
    "keygen",
    "gks21-flash",
    (2267, 3545, 5086),
    (2945, 4503, 6380),
    ((81.4, 5.2, 1.6), (83.4, 4.3, 1.2), (85.0, 3.7, 1.0)),
)
KEYGEN_2 = Timing(
    "keygen (2, 3)",
    "keygen",
    "gks21-sram",
    (1315, 2013, 2837),
    (1699, 2562, 3587),
    ((81.4, 1.9, 2.7), (82.8, 1.7, 2.2), (84.2, 1.5, 1.9)),
)
SIGN_1 = Timing(
    "sign (1)",
    "sign",
    "gks21-flash",
    (3097, 4578, 3768),
    (5822, 8730, 7398),
    ((41.4, 5.0, 19.5), (50.2, 6.4, 13.7), (50.9, 6.3, 12.8)),
)
SIGN_2 = Timing(
    "sign (2)",
    "sign",
    "gks21-sram",
    (3987, 6053, 6001),
    (7115, 10667, 10031),
    ((55.4, 7.2, 11.7), (63.7, 6.8, 8.6), (61.8, 6.2, 9.2)),
)
SIGN_3 = Timing(
    "sign (3)",
    "sign",
    "gks21-stream",
    (13332, 23550, 22658),
    (18932, 33229, 31180),
    ((75.2, 7.0, 4.0), (77.2, 6.7, 3.2), (75.6, 7.2, 3.6)),
)
VERIFY = Timing(
    "verify",
    "verify",
    "gks21-sram",
    (1259, 1917, 2720),
    (1541, 2321, 3260),
    ((76.6, 5.4, 2.8), (79.1, 4.4, 2.3), (80.9, 3.7, 1.9)),
)
TIMINGS = (KEYGEN_1, KEYGEN_2, SIGN_1, SIGN_2, SIGN_3, VERIFY)


@cache
def _emulator(core: str) -> "Emulator":
    from dilithium_lab.reproduction.emulation import Emulator

    return Emulator(core, {(each.name, p): each.plans(p) for each in TIMINGS for p in GKS21.sets})


def slowdowns(timing: Timing, core: str = M4) -> list[float]:
    """Our time over that of strategy 2, for each set."""
    return [timing.ours(p, core).cycles / SIGN_2.ours(p, core).cycles for p in GKS21.sets]


def ratio_range(timing: Timing, base: Timing, p: Parameters, core: str = M4) -> Range:
    """Their ratio of two times, with Keccak and the rest as much faster or slower as ours may be.

    Both cores run one Keccak, so table 5 splits the M3's times too.
    """

    def time(of: Timing, keccak: float, other: float) -> float:
        hashing = of.parts(p)[0]
        return keccak * hashing + other * (of.kilocycles(p, core) - hashing)

    ratios = [time(timing, *speeds) / time(base, *speeds) for speeds in product(KECCAK, OTHER_CODE)]
    return about(min(ratios))[0], about(max(ratios))[1]


def streamed_note(core: str = M4) -> str:
    def cycles(timing: Timing, p: Parameters) -> float:
        return modelled_work(core, *timing.plans(p)).cycles

    all_rows = replace(SIGN_3, options={"rows": "all"})
    once = [cycles(all_rows, p) / cycles(SIGN_2, p) for p in GKS21.sets]
    return (
        "Round 2. By its profile, gks21's strategy 3 makes y again for each row of A, as ours "
        f"does. With rows=all, the modelled ratios are {' / '.join(f'{r:.2f}' for r in once)}."
    )
