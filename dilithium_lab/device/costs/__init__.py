"""What a program costs on a target, from its expected calls and each kernel's measured cost.

The JSON files here are written by `dilithium-lab calibrate`.
"""

import fnmatch
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from numbers import Real
from typing import Any

from allocator.errors import InputError
from allocator.program import Program, expected_calls
from allocator.program.expectation import pass_chance
from allocator.program.tree import Call, Loop, Place, reads_secret
from dilithium_lab.device.emitter import frame_bytes, whole_doublewords
from dilithium_lab.device.instances import instance_name
from dilithium_lab.engine import targets
from dilithium_lab.kernels.formats import MESSAGE

__all__ = ["CostModel", "Estimate", "NoCosts", "cost_model"]

KECCAK = "keccak_f"

# Callers of sign and verify pass four of the eight arguments on the stack.
_ARGUMENT_BYTES = 16


class NoCosts(InputError):
    """A program calls a kernel whose cost was never measured."""


@dataclass(frozen=True)
class KernelCost:
    """Means for one call, with its callees; `stack_bytes` is the most."""

    instructions: float
    cycles: float
    permutations: float
    stack_bytes: int
    symbols: tuple[str, ...]


@dataclass(frozen=True)
class Estimate:
    """A plan's modelled costs. Times are means, and RAM is an upper bound."""

    ram_bytes: int
    arena_bytes: int
    stack_bytes: int
    flash_bytes: int
    instructions: int
    cycles: int
    instructions_p99: int
    """At most 1 run in 100 needs more attempts than this many instructions pay for."""


@dataclass(frozen=True, eq=False)
class CostModel:
    target: targets.Target
    compiler: str
    flags: tuple[str, ...]
    kernels: Mapping[str, KernelCost]
    keccak: tuple[float, float]
    """The instructions and cycles of one permutation."""
    symbol_bytes: Mapping[str, int]
    glue: Mapping[str, float]
    """What the schedule's own function and the entry points add."""

    def overridden(self, costs: Mapping[str, float]) -> "CostModel":
        """The model if `keccak_f`, or the kernels of a name or pattern, took so many instructions.

        Each is taken to last one cycle. Stack and flash stay as measured.
        """
        model = self
        for pattern, cost in sorted(costs.items(), key=lambda item: item[0] != KECCAK):
            model = model._with_keccak(cost) if pattern == KECCAK else model._with(pattern, cost)
        return model

    def _with_keccak(self, cost: float) -> "CostModel":
        kernels = {
            name: replace(
                kernel,
                instructions=kernel.instructions + kernel.permutations * (cost - self.keccak[0]),
                cycles=kernel.cycles + kernel.permutations * (cost - self.keccak[1]),
            )
            for name, kernel in self.kernels.items()
        }
        return replace(self, kernels=kernels, keccak=(cost, cost))

    def _with(self, pattern: str, cost: float) -> "CostModel":
        chosen = [
            name
            for name in self.kernels
            if _kernel_of(name) == pattern or fnmatch.fnmatchcase(name, pattern)
        ]
        if not chosen:
            valid = ", ".join([KECCAK, *sorted({_kernel_of(name) for name in self.kernels})])
            raise InputError(f"no cost is named {pattern!r}; choose from {valid}")
        changed = {n: replace(self.kernels[n], instructions=cost, cycles=cost) for n in chosen}
        return replace(self, kernels={**self.kernels, **changed})

    def of_calls(self, program: Program) -> dict[Call, KernelCost]:
        try:
            return {call: self.kernels[instance_name(call, self.target)] for call in program.calls}
        except KeyError as error:
            raise NoCosts(
                f"{program.name} calls {error.args[0]}, which has no measured cost; costs cover "
                "the ML-DSA and round-3.1 sets, with the multipliers that export, so plan this "
                "by a strategy and options, with no budget"
            ) from None

    def instructions(self, costs: Mapping[Call, KernelCost], counts: Mapping[Call, float]) -> float:
        per_call = self.glue["call_instructions"]
        # The built-in sum rounds differently from one Python to the next.
        return math.fsum(n * (costs[call].instructions + per_call) for call, n in counts.items())

    def wipe_instructions(self, program: Program, arena_bytes: int) -> float:
        return arena_bytes * self.glue["wipe_instructions"] if wipes(program) else 0.0

    def schedule_stack_bytes(self, program: Program) -> int:
        """The stack below the entry point, all of which is wiped.

        A kernel that was not measured is given half as much again as the deepest that was.
        """
        guess = max(kernel.stack_bytes for kernel in self.kernels.values()) * 3 // 2
        found = (self.kernels.get(instance_name(call, self.target)) for call in program.calls)
        return self._below_entry(
            program, max(cost.stack_bytes if cost else guess for cost in found)
        )

    def stack_bytes(self, program: Program, costs: Mapping[Call, KernelCost]) -> int:
        below = self._below_entry(program, max(cost.stack_bytes for cost in costs.values()))
        takes_message = any(variable.format is MESSAGE for variable in program.variables)
        return below + int(self.glue["entry_stack_bytes"]) + _ARGUMENT_BYTES * takes_message

    def _below_entry(self, program: Program, kernel_stack: int) -> int:
        return frame_bytes(program, self.target) + whole_doublewords(kernel_stack)

    def flash_bytes(self, program: Program, costs: Mapping[Call, KernelCost]) -> int:
        """Code and tables for this operation alone, and any precomputed key material."""
        symbols = {symbol for cost in costs.values() for symbol in cost.symbols}
        code = sum(self.symbol_bytes[symbol] for symbol in symbols)
        key = sum(v.format.size for v in program.variables if v.place is Place.FLASH)
        return round(code + key + self.glue["entry_bytes"] + self.glue["call_bytes"] * len(costs))

    def estimate(self, program: Program, arena_bytes: int) -> Estimate:
        costs, counts = self.of_calls(program), expected_calls(program)
        wipe = self.wipe_instructions(program, arena_bytes)
        mean = self.instructions(costs, counts) + wipe
        lucky = self.instructions(costs, expected_calls(program, first_try=True)) + wipe
        per_call = self.glue["call_cycles"]
        cycles = math.fsum(n * (costs[call].cycles + per_call) for call, n in counts.items())
        stack = self.stack_bytes(program, costs)
        return Estimate(
            ram_bytes=arena_bytes + stack,
            arena_bytes=arena_bytes,
            stack_bytes=stack,
            flash_bytes=self.flash_bytes(program, costs),
            instructions=round(mean),
            cycles=round(cycles + wipe),
            instructions_p99=round(lucky + (mean - lucky) * _tail_factor(program, 0.99)),
        )


def _checked_cost(pattern: str, cost: object) -> float:
    if isinstance(cost, bool) or not isinstance(cost, Real) or not 0 <= float(cost) <= 1e12:
        raise InputError(f"the cost of {pattern} must be a number from 0 to 10^12, not {cost!r}")
    return float(cost)


def wipes(program: Program) -> bool:
    return any(map(reads_secret, program.calls))


def _tail_factor(program: Program, quantile: float) -> float:
    """The rejections at that quantile, over their mean."""
    retries = (node for node in program.body if isinstance(node, Loop) and node.retry)
    chance = next((pass_chance(node.body) for node in retries), 1.0)
    if chance == 1:
        return 0.0
    rejections = math.ceil(math.log(1 - quantile) / math.log(1 - chance)) - 1
    return rejections * chance / (1 - chance)


def _kernel_of(instance: str) -> str:
    return instance.removesuffix("_public").rstrip("0123456789_")


def parse_costs(data: Mapping[str, Any]) -> CostModel:
    kernels = {
        name: KernelCost(*numbers, tuple(symbols.split()))  # type: ignore[call-arg]
        for name, (*numbers, symbols) in data["kernels"].items()
    }
    instructions, cycles = data["keccak"]
    return CostModel(
        targets.target(data["target"]),
        data["compiler"],
        tuple(data["flags"]),
        kernels,
        (instructions, cycles),
        data["symbol_bytes"],
        data["glue"],
    )


def cost_model(
    target: str | targets.Target = targets.DEFAULT_TARGET, costs: Mapping[str, float] | None = None
) -> CostModel:
    """The shipped costs of a target, with any of the user's laid over them."""
    if costs is not None and not isinstance(costs, Mapping):
        raise InputError("costs must be a mapping, such as {'keccak_f': 100}")
    checked = tuple((name, _checked_cost(name, cost)) for name, cost in (costs or {}).items())
    return _overridden(targets.target(target).name, checked)


@cache
def _overridden(target: str, costs: tuple[tuple[str, float], ...]) -> CostModel:
    text = (resources.files(__name__) / f"{target}.json").read_text("utf-8")
    return parse_costs(json.loads(text)).overridden(dict(costs))
