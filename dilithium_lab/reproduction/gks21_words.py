"""gks21, sections 3 and 4: constants, limits and cycle counts of the arithmetic."""

import math

from dilithium_lab.multipliers import Ntt
from dilithium_lab.reproduction.papers import GKS21
from dilithium_lab.reproduction.row import Row
from dilithium_lab.spec.parameters import Q
from dilithium_lab.words import Core, arithmetic, limb_limit, ntt_bounds, run_ntt
from dilithium_lab.words.layers import N_INVERSE
from dilithium_lab.words.limbs import halves, sbsmlal, sbsmull


def rows() -> list[Row]:
    return [*_constants(), *_limits(), *_cycles()]


def _constants() -> list[Row]:
    # The inverse transform's last factor also cancels the 2^-32 of a pointwise product.
    twiddle = arithmetic("unsigned").twiddle
    one_by_one, in_pairs = (run_ntt([0] * 256, merge=merge) for merge in (1, 2))
    saving = (one_by_one.loads + one_by_one.stores) / (in_pairs.loads + in_pairs.stores)
    return [
        GKS21.row("§2.1", "512th root of unity", 1753, Ntt(Q).root, "count"),
        GKS21.row(
            "§4.3", "1/n in the Montgomery domain", 41978, twiddle(twiddle(N_INVERSE)), "count"
        ),
        GKS21.row("table 2", "layers of Kyber's NTT", 7, Ntt(3329).layers, "count"),
        GKS21.row("table 2", "layers of NewHope's NTT", 10, Ntt(12289, 1024).layers, "count"),
        GKS21.row("§3", "loads and stores, unmerged over merged", 2, saving, "ratio"),
    ]


def _limits() -> list[Row]:
    forward = ntt_bounds(2 * Q, "limbs")
    layers = len(forward.ranges)
    forward_note = (
        f"From the paper's inputs of up to 2q, its bound allows q for each of {layers} layers. A "
        f"signed Montgomery product is barely over q/2, which adds {forward.largest / Q - 2:.2f}q "
        f"in place of {layers}q."
    )
    inverse = ntt_bounds(Q // 2, "limbs", inverse=True)
    # A product's excess over q/2 is its factors' product over 2^32: at most 10q times q/2.
    excess = 10 * Q / 2**33
    halves_of_q = 2 + layers / 2, 2 + layers * (0.5 + excess)
    inverse_note = "Chosen for its fit: inputs within ±q/2, which the paper does not state."
    return [
        GKS21.row("§4.1", "largest high limb beside a twiddle", 32641, limb_limit(), "count"),
        GKS21.row("§4.1", "largest high limb of both factors", 2**14, limb_limit(None), "count"),
        GKS21.row(
            "§4.1",
            "coefficients in the NTT",
            10,
            forward.largest / Q,
            "q",
            forward_note,
            expected=halves_of_q,
        ),
        GKS21.row(
            "§4.1",
            "coefficients in the inverse NTT",
            128,
            math.ceil(inverse.largest / Q),
            "q",
            inverse_note,
            kind="fitted",
        ),
    ]


def _cycles() -> list[Row]:
    product, accumulation = Core(), Core()
    sbsmlal(accumulation, sbsmull(product, halves(1), halves(Q)), halves(1), halves(Q))
    cases = [("§4.1", "SBSMULL", 7, product, "m3"), ("§4.1", "SBSMLAL", 9, accumulation, "m3")]
    for name, target, published in (("signed", "m4", (5, 5)), ("limbs", "m3", (21, 23))):
        kind = arithmetic(name)
        kind.cooley_tukey(forward := kind.core(), 1, 1, 1)
        kind.gentleman_sande(inverse := kind.core(), 1, 1, 1)
        cases.append(("§4.2", "Cooley-Tukey butterfly", published[0], forward, target))
        cases.append(("§4.2", "Gentleman-Sande butterfly", published[1], inverse, target))
    return [
        GKS21.row(
            where,
            f"{what}, Cortex-{cpu.upper()}",
            figure,
            max(core.cycles(f"cortex-{cpu}")),
            "cycles",
            kind="modelled",
        )
        for where, what, figure, core, cpu in cases
    ]
