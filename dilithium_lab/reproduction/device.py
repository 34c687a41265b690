"""What the rows about a Cortex-M share: the tools that measure, and prices for round 2."""

import math
import re
from dataclasses import dataclass
from functools import cache

from allocator.errors import InputError
from allocator.program import expected_calls
from allocator.program.tree import Call
from dilithium_lab.device.costs import CostModel, KernelCost, cost_model
from dilithium_lab.device.instances import instance_name
from dilithium_lab.engine import toolchain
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


def modelled_work(target: str, *plans: OperationPlan) -> Work:
    """The plans' own expected calls, each at the measured cost of its kernel.

    Round 2 has no C, so there a kernel takes the cost of its instance with the nearest constants.
    """
    model = cost_model(target)
    counts = [pair for plan in plans for pair in expected_calls(plan.program).items()]
    priced = [(_nearest_cost(model, call), count) for call, count in counts]
    return Work(
        cycles=sum((cost.cycles + model.glue["call_cycles"]) * n for cost, n in priced),
        permutations=sum(cost.permutations * n for cost, n in priced),
        transforms=sum(n for call, n in counts if call.kernel.name in _FORWARD),
        inverses=sum(n for call, n in counts if call.kernel.name in _INVERSE),
    )


def _nearest_cost(model: CostModel, call: Call) -> KernelCost:
    return _nearest(model, call.kernel.name, instance_name(call, model.target))


@cache
def _nearest(model: CostModel, kernel: str, instance: str) -> KernelCost:
    def sizes(name: str) -> list[float]:
        return [math.log1p(int(n)) for n in re.findall(r"\d+", name.removeprefix(kernel))]

    def distance(name: str) -> tuple[float, bool]:
        apart = math.dist(sizes(name), sizes(instance))
        return apart, name.endswith("_public") != instance.endswith("_public")

    shape = re.compile(rf"{kernel}(_\d+){{{len(sizes(instance))}}}(_public)?")
    if alike := [name for name in model.kernels if shape.fullmatch(name)]:
        return model.kernels[min(alike, key=distance)]
    # Round 2 alone checks the 40 bytes of its challenge, which is as much work as comparing them.
    assert kernel == "challenge_is_well_formed", kernel
    return _nearest(model, "equal", "equal_40_40")
