"""The options that trade time for flash, and change only the C. docs/flash.md describes them."""

from dilithium_lab.keccak.forms import KECCAK_FORMS
from dilithium_lab.kernels.small import KERNEL_FORMS

FORMS = (*KECCAK_FORMS, *KERNEL_FORMS)

# Each combination has its own kernels to measure, so a search weighs only these.
LADDER = tuple(
    dict(zip(("keccak", "ntt", "kernels"), each, strict=True))
    for each in (
        ("round", "unrolled", "unrolled"),
        ("round", "table", "loops"),
        ("round", "products", "loops"),
        ("round", "products", "runtime"),
        ("loops", "products", "loops"),
        ("loops", "products", "runtime"),
    )
)
