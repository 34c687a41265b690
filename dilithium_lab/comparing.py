"""Set two plans side by side, with the times that an older plan.json does not hold."""

import os
from contextlib import suppress
from dataclasses import replace

from allocator import InputError, Plan
from allocator.difference import Difference
from dilithium_lab.engine.targets import DEFAULT_TARGET
from dilithium_lab.planning import plan

AnyPlan = Plan | str | os.PathLike[str]


def diff(a: AnyPlan, b: AnyPlan) -> Difference:
    """What changes from `a` to `b`. Each is a plan, a plan.json, or the folder that holds one.

    A stored plan of ML-DSA that has no times is made again from its options, for the other's
    target. If its lifetimes come out the same, it takes the new plan's times and names.
    """
    one, other = (each if isinstance(each, Plan) else Plan.load(each) for each in (a, b))
    return _timed(one, other).diff(_timed(other, one))


def _timed(stored: Plan, other: Plan) -> Plan:
    about = stored.about
    if "target" in about or not {"set", "operation", "options"} <= about.keys():
        return stored
    with suppress(InputError):  # The set, or an option, may be the user's own.
        target = other.about.get("target", DEFAULT_TARGET)
        choices = about["set"], about["operation"], None, about["options"]
        made = plan(*choices, target=target, secret_scratch=True)
        if _lifetimes(made) == _lifetimes(stored):
            offsets = {b.id: stored.offsets[b.former_id or b.id] for b in made.problem.buffers}
            placement = replace(stored.placement, offsets=offsets)
            return Plan(made.problem, placement, about | {"target": target}, made.profile)
    return stored


def _lifetimes(plan: Plan) -> list[tuple[object, ...]]:
    buffers = plan.problem.buffers
    return [(b.former_id or b.id, b.lower, b.upper, b.size, b.storage) for b in buffers]
