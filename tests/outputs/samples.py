"""Problems that several tests of the outputs share."""

import random

from allocator.problem import Buffer, Problem, Rename, Repeat, Step

AWKWARD_IDS = (
    *("two words", 'say "hi"', "it's", "'=quoted", "*/", "/*", "??/", "back\\", "line\nbreak"),
    *("$x$", "$\\frac{", "=1+1", "+1", "-x", "@SUM(A1)", "a;=1+1", "a,b", "\tx", " x", "x ", "#1"),
    *(
        "int",
        "class",
        "wipe",
        "arena",
        "size",
        "μ",
        "ρ″",
        "缓冲区",
        "\u202eevil",
        "<b>&amp;",
        "%20",
    ),
    *("a.b", "a-b", "a_b", "A_B", "a_b_2", "_", "__x__", "9", "x" * 300, "x" * 301),
)


def awkward():
    buffers = (Buffer(id, n, n + 3, 64 + n, secret=n % 2 == 0) for n, id in enumerate(AWKWARD_IDS))
    return Problem(tuple(buffers), name="*/ $1$ <odd> \\")


def scattered(count, alive=20, seed=1):
    """Buffers of very different sizes, of which about `alive` are alive at once."""
    rng = random.Random(seed)
    buffers = (
        Buffer(f"b{n}", n, n + rng.randint(1, 2 * alive), int(2 ** rng.uniform(4, 13)))
        for n in range(count)
    )
    return Problem(tuple(buffers), name=f"{count} buffers")


def signer():
    """The shape of a small signer: a retry loop, nested loops, renames, an array, tiny seeds."""
    lines = [
        (0, "μ ← H(tr ‖ M)"),
        (0, "ρ″ ← H(K ‖ rnd ‖ μ)"),
        (0, "reject:"),
        (1, "w ← 0"),
        (1, "for j in 0..4"),
        (2, "y ← ExpandMask(ρ″, κ + j)"),
        (2, "ŷ ← NTT(y)"),
        (2, "for i in 0..5"),
        (3, "w[i] ← w[i] + Â[i, j] ∘ ŷ"),
        (1, "c ← SampleInBall(H(μ ‖ w₁))"),
        (1, "for j in 0..4"),
        (2, "c·s₁ ← c · s₁[j]"),
        (2, "z ← y[j] + c·s₁"),
        (2, "require ‖z‖ < γ₁ − β"),
        (1, "require ‖w − c·s₂‖ < γ₂ − β"),
        (0, "return σ"),
    ]
    steps = (
        Step(text, 2 * n, 2 * n + 2, depth, retries=text.startswith("require"))
        for n, (depth, text) in enumerate(lines)
    )
    poly = {"size": 1024, "alignment": 4, "c_type": "int32_t", "secret": True}
    buffers = (
        Buffer("mu", 0, 30, 64, label="μ"),
        Buffer("rho", 2, 30, 64, label="ρ″", secret=True),
        Buffer("w", 6, 30, 4608, count=6, storage="24-bit", secret=True),
        Buffer("y", 10, 13, **poly),
        Buffer("y_hat", 13, 18, label="ŷ", renames=Rename("y"), **poly),
        Buffer("c", 18, 30, 68),
        Buffer("cs", 22, 25, 512, 2, label="c·s₁", c_type="int16_t", secret=True),
        Buffer("z", 25, 28, renames=Rename("cs", -512), **poly),
        *(
            Buffer(f"stream_{n}", 2 * n, 2 * n + 2, 208, 8, label="stream", c_type="uint64_t")
            for n in (0, 1, 5, 8, 9)
        ),
    )
    repeats = (Repeat(2, 14, retry=True), Repeat(4, 8), Repeat(7, 8), Repeat(10, 13))
    return Problem(buffers, "small signer", tuple(steps), repeats)
