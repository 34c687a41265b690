"""Inputs and outputs of single operations. The first cases hold the extremes and the ties."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from allocator.errors import InputError, choose
from dilithium_lab.multipliers import Multiplier, TransformMultiplier, multiplier, operands_of
from dilithium_lab.spec import ntt, packing, rounding, sampling
from dilithium_lab.spec.hashing import Shake
from dilithium_lab.spec.parameters import RHO_BYTES, N, Parameters, Q, parameters
from dilithium_lab.spec.ring import Poly
from dilithium_lab.spec.scheme import Value
from dilithium_lab.vectors.diagnosis import describe
from dilithium_lab.vectors.draws import draw_bytes, draw_integers
from dilithium_lab.vectors.values import Step, Steps

MAX_COUNT = 1000
PRODUCTS = ("cs", "ct0", "ct1")

Values = dict[str, Value]


@dataclass(frozen=True)
class _Case:
    p: Parameters
    number: int

    def seed(self, length: int) -> bytes:
        return draw_bytes(f"seed {self.number}", length)

    def poly(self, low: int, high: int) -> Poly:
        """All at the top of the range, then all at the bottom, then arbitrary."""
        if self.number < 2:
            return np.full(N, (high, low)[self.number], np.int64)
        return draw_integers(f"polynomial {self.number}", low, high, N)

    def near_multiples(self, unit: int) -> Poly:
        """In case 0, the values within two of a multiple of `unit`, from both ends of [0, q)."""
        if self.number:
            return draw_integers(f"residues {self.number}", 0, Q - 1, N)
        points = (unit * np.arange(25)[:, None] + np.arange(-2, 3)).ravel()
        return np.resize(np.concatenate([points, Q - 1 - points]), N) % Q

    def challenge(self) -> tuple[bytes, Poly]:
        c_tilde = sampling.commitment_hash(self.p, Shake(256, self.seed(32)))
        return c_tilde, sampling.sample_in_ball(self.p, c_tilde)


def operation_pairs(
    name: str | Parameters, operation: str, count: int = 4, *, method: str | Multiplier = "ntt"
) -> Steps:
    """`count` cases of one operation. `method` is the multiplier for `cs`, `ct0` and `ct1`."""
    p, operation = parameters(name), choose("operation", operation, OPERATIONS)
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"the count must be 1 to {MAX_COUNT}, not {count}")
    cases = [_Case(p, number) for number in range(count)]
    if operation in PRODUCTS:
        chosen = multiplier(method)
        steps = [step for case in cases for step in _product(case, operation, chosen)]
        return Steps(f"{describe(p)} {operation} by {chosen.name}", tuple(steps), "case")
    steps = [Step(*item, case.number) for case in cases for item in _PLAIN[operation](case).items()]
    return Steps(f"{describe(p)} {operation}", tuple(steps), "case")


def _product(case: _Case, product: str, method: Multiplier) -> list[Step]:
    operands = operands_of(case.p, product)
    method.check(operands)
    low = {"cs": -operands.bound, "ct0": 1 - operands.bound, "ct1": 0}[product]
    c, f = case.challenge()[1], case.poly(low, operands.bound)
    if case.number < 2:
        c = abs(c)  # With a constant f, this takes the product to its bound.
    steps = [Step("c", c, case.number), Step("f", f, case.number)]
    if isinstance(method, TransformMultiplier):
        c_hat, f_hat = method.forward_challenge(c, operands), method.forward(f, operands)
        modulus = method.form(operands).modulus
        steps += [
            Step("c_hat", c_hat, case.number, method.challenge_form(operands).modulus),
            Step("f_hat", f_hat, case.number, modulus),
            Step("product_hat", method.pointwise(f_hat, c_hat, operands), case.number, modulus),
        ]
    return [*steps, Step("product", method.multiply(c, f, operands), case.number)]


def _ntt(case: _Case) -> Values:
    f = case.poly(1 - Q, Q - 1)
    layers = {
        f"layer{n}": ntt.butterflies(f, [N >> i for i in range(1, n + 1)]) for n in range(1, 8)
    }
    return {"f": f, **layers, "f_hat": ntt.ntt(f)}


def _inverse_ntt(case: _Case) -> Values:
    f_hat = case.poly(1 - Q, Q - 1)
    return {"f_hat": f_hat, "f": ntt.inverse_ntt(f_hat)}


def _matrix_entry(case: _Case) -> Values:
    rho, i, j = case.seed(RHO_BYTES), (case.number + 1) % case.p.k, case.number % case.p.l
    return {"rho": rho, "row": i, "column": j, "a_hat": sampling.matrix_entry(rho, i, j)}


def _secret(case: _Case) -> Values:
    sigma, nonce = case.seed(case.p.sigma_bytes), case.number % (case.p.l + case.p.k)
    return {"sigma": sigma, "nonce": nonce, "s": sampling.secret_poly(case.p, sigma, nonce)}


def _mask(case: _Case) -> Values:
    seed, nonce = case.seed(case.p.mask_seed_bytes), 129 * case.number % 2**16
    return {"mask_seed": seed, "nonce": nonce, "y": sampling.mask_poly(case.p, seed, nonce)}


def _challenge(case: _Case) -> Values:
    return dict(zip(("c_tilde", "c"), case.challenge(), strict=True))


def _split(
    case: _Case, unit: int, split: Callable[[Poly, int], tuple[Poly, Poly]], argument: int
) -> Values:
    r = case.near_multiples(unit)
    return dict(zip(("r", "r1", "r0"), (r, *split(r, argument)), strict=True))


def _make_hint(case: _Case) -> Values:
    gamma2 = case.p.gamma2
    reach = gamma2 - 1 if case.number else 2
    r, z = case.near_multiples(gamma2), draw_integers(f"shift {case.number}", -reach, reach, N)
    return {"z": z, "r": r, "h": rounding.make_hint(z, r, gamma2)}


def _use_hint(case: _Case) -> Values:
    r, h = case.near_multiples(case.p.gamma2), case.poly(0, 1)
    return {"h": h, "r": r, "r1": rounding.use_hint(h, r, case.p.gamma2)}


def _pack(field: str, case: _Case) -> Values:
    p = case.p
    if field in ("t1", "w1"):
        top = (Q - 1) >> p.d if field == "t1" else (Q - 1) // (2 * p.gamma2) - 1
        f = case.poly(0, top)
        return {field: f, "packed": packing.simple_bit_pack(f, top.bit_length())}
    half = 1 << (p.d - 1)
    low, top = {"s": (-p.eta, p.eta), "t0": (1 - half, half), "z": (1 - p.gamma1, p.z_offset)}[
        field
    ]
    f = case.poly(low, top)
    return {field: f, "packed": packing.bit_pack(f, top, (top - low).bit_length())}


def _pack_hints(case: _Case) -> Values:
    p = case.p
    order = draw_integers(f"hints {case.number}", 0, 2**31, p.k * N).argsort(kind="stable")
    weight = (p.omega, 0, p.omega // 2)[min(case.number, 2)]
    h = np.asarray(order < weight, np.int64).reshape(p.k, N)
    return {"h": h, "packed": packing.hint_bit_pack(p, h)}


_PLAIN: dict[str, Callable[[_Case], Values]] = {
    "ntt": _ntt,
    "inverse-ntt": _inverse_ntt,
    "sample-a": _matrix_entry,
    "sample-s": _secret,
    "sample-y": _mask,
    "sample-c": _challenge,
    "power2round": lambda case: _split(case, 1 << (case.p.d - 1), rounding.power2round, case.p.d),
    "decompose": lambda case: _split(case, case.p.gamma2, rounding.decompose, case.p.gamma2),
    "make-hint": _make_hint,
    "use-hint": _use_hint,
    **{f"pack-{field}": partial(_pack, field) for field in ("t1", "t0", "s", "z", "w1")},
    "pack-hints": _pack_hints,
}
OPERATIONS = (*_PLAIN, *PRODUCTS)
