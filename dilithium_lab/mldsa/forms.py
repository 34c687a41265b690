"""The options that trade time for flash, and change only the C. docs/flash.md describes them."""

from dilithium_lab.engine.options import Option

FORMS = (
    Option("keccak", ("unrolled", "round", "loops"), form=True),
    Option("ntt", ("unrolled", "table", "products"), form=True),
    Option("kernels", ("unrolled", "loops", "runtime"), form=True),
)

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
