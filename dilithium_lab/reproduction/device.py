"""What the rows about a Cortex-M share: the tools that measure, and the cost model."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from functools import cache

from allocator.errors import InputError
from allocator.program import expected_calls
from dilithium_lab.engine import toolchain
from dilithium_lab.engine.costs import model as costs
from dilithium_lab.engine.costs.model import CostModel
from dilithium_lab.engine.costs.store import KernelCost
from dilithium_lab.engine.task import Recorded
from dilithium_lab.mldsa.scheme import ML_DSA
from dilithium_lab.planning import OperationPlan, plan
from dilithium_lab.reproduction.row import Kind

M4, M3 = "cortex-m4", "cortex-m3"

# The kernels of gks21's strategies that hold one transform each.
_FORWARD = ("ntt", "ntt_challenge", "ntt_forward")
_INVERSE = ("inverse_ntt", "ntt_multiply")


def missing_tools() -> list[str]:
    """What stands in the way of measuring, each with its install line."""
    reasons = []
    for check in (_require_compiler, toolchain.require_emulator):
        try:
            check()
        except InputError as error:
            reasons.append(str(error))
    return reasons


def method() -> tuple[str, Kind]:
    """How whole operations are timed here, and the kind of row that this makes."""
    return ("modelled", "modelled") if missing_tools() else ("emulated", "measured")


def _require_compiler() -> None:
    """The cross-compiler's C library is a package of its own, so try that too."""
    _build_nothing(toolchain.compiler_version())


@cache
def _build_nothing(compiler: str) -> None:
    toolchain.build({"empty.c": "#include <string.h>\n"})


@dataclass(frozen=True)
class Work:
    """The means of an operation."""

    cycles: float
    permutations: float
    transforms: float
    inverses: float

    @classmethod
    def of(cls, cycles: float, permutations: float, calls: Sequence[tuple[str, float]]) -> "Work":
        """`calls` has the names of kernels, each with a number of calls."""
        counts = (sum(n for name, n in calls if name in kind) for kind in (_FORWARD, _INVERSE))
        return cls(cycles, permutations, *counts)

    @classmethod
    def sum(cls, parts: Sequence["Work"], runs: int = 1) -> "Work":
        return cls(*(sum(each) / runs for each in zip(*map(astuple, parts), strict=True)))


def cost_model(target: str) -> CostModel:
    return costs.cost_model(ML_DSA, target)


def named_cost(target: str, name: str) -> KernelCost:
    """The cost of an instance such as `inverse_ntt_32`."""
    return next(each for each in _usual_costs(target) if each.name == name)


def keccak_cycles(target: str) -> float:
    """One permutation."""
    routines = (each for cost in _usual_costs(target) for each in cost.routines)
    return next(each.cycles / each.calls for each in routines if each.calls)


def _usual_costs(target: str) -> Iterable[KernelCost]:
    """The shipped costs also hold the small forms, whose kernels have the same names."""
    return cost_model(target).of_calls(_plain_signer()).values()


@cache
def _plain_signer() -> Recorded:
    return plan("ML-DSA-44", "sign", "reference").unit().recorded


def modelled_work(target: str, *plans: OperationPlan) -> Work:
    """The plans' own expected calls, each at the measured cost of its kernel."""
    model, parts = cost_model(target), []
    for chosen in plans:
        recorded = chosen.unit().recorded
        costs, counts = model.of_calls(recorded), expected_calls(chosen.program).items()
        permutations = sum(each.calls * n for call, n in counts for each in costs[call].routines)
        cycles = model.estimate(recorded, chosen.arena_bytes).cycles
        parts.append(Work.of(cycles, permutations, [(call.kernel.name, n) for call, n in counts]))
    return Work.sum(parts)
