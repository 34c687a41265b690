"""What the rows about a Cortex-M share: the tools that measure, and prices for round 2."""

import math
import re
from dataclasses import dataclass
from functools import cache

from allocator.errors import InputError
from allocator.program import expected_calls
from allocator.program.tree import Call
from dilithium_lab.engine import toolchain
from dilithium_lab.engine.c.twins import instance
from dilithium_lab.engine.costs import model as costs
from dilithium_lab.engine.costs.model import CostModel
from dilithium_lab.engine.costs.store import KernelCost
from dilithium_lab.mldsa.scheme import ML_DSA
from dilithium_lab.planning import OperationPlan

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


def _require_compiler() -> None:
    """The cross-compiler's C library is a package of its own, so try that too."""
    toolchain.build({"empty.c": "#include <string.h>\n"})


@dataclass(frozen=True)
class Work:
    """The modelled means of an operation."""

    cycles: float
    permutations: float
    transforms: float
    inverses: float


def cost_model(target: str) -> CostModel:
    return costs.cost_model(ML_DSA, target)


def named_cost(target: str, name: str) -> KernelCost:
    """The cost of an instance such as `inverse_ntt_32`."""
    return next(each for each in cost_model(target).prices.kernels.values() if each.name == name)


def keccak_cycles(target: str) -> float:
    """One permutation."""
    routines = (
        each for cost in cost_model(target).prices.kernels.values() for each in cost.routines
    )
    return next(each.cycles / each.calls for each in routines if each.calls)


def modelled_work(target: str, *plans: OperationPlan) -> Work:
    """The plans' own expected calls, each at the measured cost of its kernel.

    Round 2 has no C, so there a kernel takes the cost of its instance with the nearest constants.
    """
    model = cost_model(target)
    counts = [pair for plan in plans for pair in expected_calls(plan.program).items()]
    priced = [(_nearest_cost(model, call), count) for call, count in counts]
    per_call = model.prices.glue(plans[0].task).call_cycles
    return Work(
        cycles=sum((cost.cycles + per_call) * n for cost, n in priced),
        permutations=sum(each.calls * n for cost, n in priced for each in cost.routines),
        transforms=sum(n for call, n in counts if call.kernel.name in _FORWARD),
        inverses=sum(n for call, n in counts if call.kernel.name in _INVERSE),
    )


def _nearest_cost(model: CostModel, call: Call) -> KernelCost:
    if not call.kernel.twin:
        # Round 2 alone checks the 40 bytes of its challenge, which is like comparing them.
        return _nearest(model, "equal", "equal_40_40")
    chosen = instance(call, model.dialect)
    return model.prices.kernels.get(chosen.digest) or _nearest(model, call.kernel.name, chosen.name)


@cache
def _nearest(model: CostModel, kernel: str, wanted: str) -> KernelCost:
    def sizes(name: str) -> list[float]:
        return [math.log1p(int(n)) for n in re.findall(r"\d+", name.removeprefix(kernel))]

    def distance(cost: KernelCost) -> tuple[float, bool]:
        apart = math.dist(sizes(cost.name), sizes(wanted))
        return apart, cost.name.endswith("_public") != wanted.endswith("_public")

    shape = re.compile(rf"{kernel}(_\d+){{{len(sizes(wanted))}}}(_public)?")
    return min((x for x in model.prices.kernels.values() if shape.fullmatch(x.name)), key=distance)
