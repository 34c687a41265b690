"""gks21, table 2: the cycles of the NTT, its inverse and the pointwise product."""

from collections.abc import Sequence

from dilithium_lab.device import library
from dilithium_lab.device.costs import cost_model
from dilithium_lab.device.instances import Instance, instance
from dilithium_lab.engine import targets, toolchain
from dilithium_lab.planning import plan
from dilithium_lab.reproduction import device
from dilithium_lab.reproduction.device import M3, M4
from dilithium_lab.reproduction.papers import BRS22, GKS21, KIB
from dilithium_lab.reproduction.row import Row
from dilithium_lab.spec.parameters import N

_BUTTERFLIES = N // 2 * 8
# The paper's name, our kernel, and the units of work in it.
_KERNELS = (
    ("NTT", "ntt", _BUTTERFLIES, "butterflies"),
    ("inverse NTT", "inverse_ntt", _BUTTERFLIES, "butterflies"),
    ("pointwise product", "multiply_add", N, "coefficients"),
)
_RATIO = "Ours estimates the quotient from a stored ratio"
_SUM = "Ours also loads a total, and adds to it."
# For each core: the paper's label, an operation with such data, the cycles, and how ours differs.
_VARIANTS = {
    M4: [
        (
            "M4",
            "sign",
            (8540, 8923, 1955),
            ("", "Ours is compiled C, and also reduces each result to [0, q).", _SUM),
        ),
    ],
    M3: [
        (
            "M3 constant-time",
            "sign",
            (33025, 36609, 8479),
            (
                f"{_RATIO}, two layers to a pass; their butterfly alone takes 21 cycles (§4.2).",
                f"{_RATIO}, two layers to a pass; their butterfly alone takes 23 cycles (§4.2).",
                "Ours makes the multiple of q by shifts, where theirs multiplies limbs again.",
            ),
        ),
        (
            "M3 public",
            "verify",
            (19347, 21006, 4899),
            (
                f"{_RATIO}, with one long multiply to their two.",
                f"{_RATIO}, with one long multiply to their two.",
                f"{_SUM} Our model charges each long multiply its slowest case.",
            ),
        ),
    ],
}


def rows() -> list[Row]:
    modelled = bool(device.missing_tools())
    method, costs_of = ("modelled", _modelled) if modelled else ("emulated", _measured)
    found = []
    for core, variants in _VARIANTS.items():
        wanted = [_instance(core, each[1], kernel[1]) for each in variants for kernel in _KERNELS]
        costs = iter(costs_of(core, wanted))
        for label, _, figures, reasons in variants:
            for (name, _, count, units), theirs, why in zip(
                _KERNELS, figures, reasons, strict=True
            ):
                instructions, cycles = next(costs)
                note = (
                    f"For each of {count} {units}, all in: {instructions / count:.1f} instructions "
                    f"and {cycles / count:.1f} cycles, against their {theirs / count:.1f}. {why}"
                )
                quantity = f"{name}, {label} ({method})"
                found.append(
                    GKS21.row("table 2", quantity, theirs, round(cycles), "cycles", note.rstrip())
                )
    return found


def _instance(core: str, operation: str, kernel: str) -> Instance:
    """These kernels are the same in round 2 as in the round that exports."""
    calls = plan(BRS22.sets[0], operation, "gks21-sram").program.calls
    return instance(next(call for call in calls if call.kernel.name == kernel), targets.core(core))


def _modelled(core: str, kernels: Sequence[Instance]) -> list[tuple[float, float]]:
    costs = (cost_model(core).kernels[each.name] for each in kernels)
    return [(cost.instructions, cost.cycles) for cost in costs]


def _measured(core: str, kernels: Sequence[Instance]) -> list[tuple[float, float]]:
    from dilithium_lab.engine.emulator import Machine

    text = "".join(map(str, kernels))
    files = library.link(core, text)
    files[library.C_FILE] += text
    machine = Machine(toolchain.build(files, core))
    # The cycle model takes no notice of values, and all three kernels can work in place.
    f = machine.output(bytes(KIB))
    runs = (machine.call(f"lab_k_{each.name}", f, f, f) for each in kernels)
    return [(run.instructions, run.cycles) for run in runs]
