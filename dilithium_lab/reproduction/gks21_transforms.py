"""gks21, table 2: the cycles of the NTT, its inverse and the pointwise product."""

from dilithium_lab.planning import plan
from dilithium_lab.reproduction import device, speeds
from dilithium_lab.reproduction.device import M3, M4
from dilithium_lab.reproduction.papers import BRS22, GKS21
from dilithium_lab.reproduction.row import Range, Row, about
from dilithium_lab.spec.parameters import N

# The paper's name, our kernel, and the units of work in it.
_KERNELS = (
    ("NTT", "ntt", speeds.BUTTERFLIES, "butterflies"),
    ("inverse NTT", "inverse_ntt", speeds.BUTTERFLIES, "butterflies"),
    ("pointwise product", "multiply_add", N, "coefficients"),
)
_RATIO = "Ours estimates the quotient from a stored ratio"
_IN_PAIRS = f"{_RATIO}, two layers to a pass"
_SUM = "Ours also loads a total, and adds to it."
# The M3 lacks the M4's one-cycle long multiply, so their M4 times are a floor for it.
_NTT_FLOOR, _INVERSE_FLOOR, _PRODUCT_FLOOR = (about(n)[0] for n in speeds.M4_CYCLES)
# Each of a product's three long multiplies may finish two cycles early on a real M3.
_SLOWEST_CASES = 3 * 2 * N
# For each core: the paper's label, an operation with such data, and for each kernel their cycles,
# how ours differs, and the range that follows.
_VARIANTS: dict[str, list[tuple[str, str, tuple[tuple[int, str, Range], ...]]]] = {
    M4: [
        (
            "M4",
            "sign",
            (
                (speeds.NTT, "The method is the same.", about(speeds.NTT)),
                (
                    speeds.INVERSE,
                    "Ours is compiled C, and also reduces each result to [0, q).",
                    speeds.INVERSE_IN_C,
                ),
                (speeds.PRODUCT, _SUM, (_PRODUCT_FLOOR, speeds.PRODUCT + speeds.ADDING_CYCLES)),
            ),
        ),
    ],
    M3: [
        (
            "M3 constant-time",
            "sign",
            (
                (
                    33025,
                    f"{_IN_PAIRS}; their butterfly alone takes 21 cycles (§4.2).",
                    (_NTT_FLOOR, 33025),
                ),
                (
                    36609,
                    f"{_IN_PAIRS}; their butterfly alone takes 23 cycles (§4.2).",
                    (_INVERSE_FLOOR, 36609),
                ),
                (
                    8479,
                    "Ours makes the multiple of q by shifts, where theirs multiplies limbs again.",
                    (_PRODUCT_FLOOR, 8479),
                ),
            ),
        ),
        (
            "M3 public",
            "verify",
            (
                (19347, f"{_RATIO}, with one long multiply to their two.", (_NTT_FLOOR, 19347)),
                (21006, f"{_RATIO}, with one long multiply to their two.", (_INVERSE_FLOOR, 21006)),
                (
                    4899,
                    f"{_SUM} Our model charges each long multiply its slowest case.",
                    (about(4899)[0], 4899 + speeds.ADDING_CYCLES + _SLOWEST_CASES),
                ),
            ),
        ),
    ],
}


def rows() -> list[Row]:
    found = []
    for core, variants in _VARIANTS.items():
        costs = iter(_cost(core, each[1], kernel[1]) for each in variants for kernel in _KERNELS)
        for label, _, figures in variants:
            for (name, _, count, units), (theirs, why, expected) in zip(
                _KERNELS, figures, strict=True
            ):
                instructions, cycles = next(costs)
                note = (
                    f"For each of {count} {units}, all in: {instructions / count:.1f} instructions "
                    f"and {cycles / count:.1f} cycles, against their {theirs / count:.1f}. {why}"
                )
                quantity = f"{name}, {label} (emulated)"
                found.append(
                    GKS21.row(
                        "table 2",
                        quantity,
                        theirs,
                        round(cycles),
                        "cycles",
                        note,
                        kind="measured",
                        expected=expected,
                    )
                )
    return found


def _cost(core: str, operation: str, kernel: str) -> tuple[float, float]:
    """The instructions and cycles of one call, as the emulator measured it for the cost model."""
    recorded = plan(BRS22.sets[0], operation, "gks21-sram").unit().recorded
    costs = device.cost_model(core).of_calls(recorded).items()
    cost = next(cost for call, cost in costs if call.kernel.name == kernel)
    return cost.instructions, cost.cycles
