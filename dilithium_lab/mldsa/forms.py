"""The options that trade time for flash, and change only the C. docs/flash.md describes them."""

from dilithium_lab.keccak.forms import KECCAK_FORMS
from dilithium_lab.kernels.small import KERNEL_FORMS

FORMS = (*KECCAK_FORMS, *KERNEL_FORMS)

# Each combination has kernels of its own to measure, so a search weighs only these.
LADDER = tuple(
    dict(zip(("keccak", "sponge", "ntt", "kernels"), each.split(), strict=True))
    for each in (
        "round words unrolled unrolled",
        "round bytes table loops",
        "round bytes products loops",
        "round bytes products smallest",
        "round bytes products runtime",
        "loops bytes products loops",
        "loops bytes powers smallest",
        "loops bytes powers runtime",
    )
)

# The other multipliers have no small form, and each width and window has its own kernels.
BESIDE_SMALL_KERNELS = {
    "cs": ("lanes", "schoolbook"),
    "ct": ("lanes", "schoolbook"),
    "product_window": (256, 64, 16),
    "cache_bits": (32, 24),
    "a_bits": (32, 24),
}
SEARCHED_FORMS = tuple(
    each if each["kernels"] == "unrolled" else each | BESIDE_SMALL_KERNELS for each in LADDER
)
