"""Kernels that multiply by the challenge. Each computes by its multiplier's own method."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from allocator.program import (
    Constant,
    Format,
    Index,
    InPlace,
    Kernel,
    Reads,
    Returns,
    Scratch,
    Words,
    kernel,
)
from dilithium_lab.kernels.arithmetic import window_of
from dilithium_lab.kernels.formats import (
    POLY,
    SPECTRUM,
    Integers,
    LaneTable,
    Packed,
    Sparse,
    Spectrum,
    Transformed,
)
from dilithium_lab.multipliers import Form, Multiplier, Operands, TransformMultiplier, multiplier
from dilithium_lab.spec.parameters import N, Q
from dilithium_lab.spec.ring import Poly

# Multipliers that share their kernels, and differ in formats and constants alone.
_FAMILIES = {"ntt24": "ntt", "ntt257": "small_ntt", "ntt769": "small_ntt"}


def _product_format(operands: Operands, count: int = N) -> Integers:
    return Integers(16 if operands.product_bound < 2**15 else 32, count)


def _scratch(size: int) -> Words:
    return Words("uint32", -(-size // 4))


@kernel("{c} · {f}", c=Reads(Sparse), f=Reads(Packed), operands=Constant(), result=Returns(POLY))
def schoolbook(c: Poly, f: Poly, operands: Operands) -> Poly:
    """f is unpacked a few coefficients at a time, and added at each position of c."""
    return multiplier("schoolbook").multiply(c, f, operands)


@kernel(
    "window {index} of {c} · {f}",
    c=Reads(Sparse),
    f=Reads(Packed),
    index=Index(),
    count=Constant(),
    operands=Constant(),
    result=Returns(lambda a: Integers(32, a.count)),
)
def schoolbook_window(c: Poly, f: Poly, index: int, count: int, operands: Operands) -> Poly:
    """Each term of c unpacks the stretch of f that lands in the window."""
    return multiplier("schoolbook").multiply(c, f, operands)[window_of(index, count)]


@kernel("lanes of {f}", f=Reads(Packed), result=Returns(lambda a: LaneTable(a.f.bound)))
def lane_table(f: Poly) -> Poly:
    return f


@kernel(
    "window {index} of {c} · {f}",
    c=Reads(Sparse),
    f=Reads(LaneTable),
    index=Index(),
    count=Constant(),
    operands=Constant(),
    result=Returns(lambda a: Integers(16 if a.f.constants[0] == 8 else 32, a.count)),
)
def lanes_window(c: Poly, f: Poly, index: int, count: int, operands: Operands) -> Poly:
    """Whole words of the table are added, and the lanes are emptied before they can carry."""
    return multiplier("lanes").multiply(c, f, operands)[window_of(index, count)]


@cache
def whole_product(method: Multiplier, operands: Operands) -> Kernel:
    """The kernel of a multiplier that has no transformed form."""
    return Kernel(
        f"{_family(method)}_multiply",
        "{c} · {f}",
        lambda c, f: method.multiply(c, f, operands),
        {
            "c": Reads(Sparse),
            "f": Reads(Packed),
            "work": Scratch(_scratch(method.working_bytes(operands))),
            "result": Returns(POLY),
        },
    )


@dataclass(frozen=True)
class TransformKernels:
    """The three kernels of a multiplier with a transformed form, for one pair of bounds."""

    method: TransformMultiplier
    operands: Operands

    @cached_property
    def form(self) -> Format:
        return self._format(self.method.form(self.operands))

    @cached_property
    def challenge_form(self) -> Format:
        return self._format(self.method.challenge_form(self.operands))

    @cached_property
    def forward(self) -> Kernel:
        def compute(f: Poly, form: Format) -> Poly:
            return self.method.forward(f, self.operands)

        return self._transform("forward", "{f}", compute, f=Reads(Packed))

    @cached_property
    def challenge(self) -> Kernel:
        def compute(c: Poly, form: Format) -> Poly:
            return self.method.forward_challenge(c, self.operands)

        return self._transform("challenge", "{c}", compute, c=Reads(Sparse))

    @cached_property
    def multiply(self) -> Kernel:
        """The pointwise product and the inverse transform, in place on f's form."""

        def compute(f: Poly, c: Poly, product: Format) -> Poly:
            words = self.method.pointwise(f, c, self.operands)
            return self.method.inverse(words, self.operands)

        roles: dict[str, Any] = {
            "f": Reads(type(self.form)),
            "c": Reads(type(self.challenge_form)),
            "product": Constant("bits"),
        }
        if work := self.method.pointwise_scratch_bytes(self.operands):
            roles["work"] = Scratch(_scratch(work))
        roles["result"] = InPlace("f", lambda a: a.product)
        text = f"{self._symbol}⁻¹({{c}} ∘ {{f}})"
        return Kernel(f"{_family(self.method)}_multiply", text, compute, roles)

    @cached_property
    def product(self) -> Integers:
        return POLY if self.form == SPECTRUM else _product_format(self.operands)

    @property
    def _symbol(self) -> str:
        name = "ntt" if self.form == SPECTRUM else self.method.name
        return name.replace("ntt", "NTT").replace("{", "{{").replace("}", "}}")

    def _transform(self, step: str, shown: str, compute: Any, **source: Reads) -> Kernel:
        roles: dict[str, Any] = {"form": Constant("constants"), "result": Returns(lambda a: a.form)}
        name = f"{_family(self.method)}_{step}"
        return Kernel(name, f"{self._symbol}({shown})", compute, source | roles)

    def _format(self, form: Form) -> Format:
        if _family(self.method) == "ntt" and form.modulus == Q:
            return Spectrum(8 * form.word_bytes)
        return Transformed(self.method.name, form)


transform_kernels = cache(TransformKernels)


def _family(method: Multiplier) -> str:
    """A multiplier of the user's must not be taken for one of ours that has its name."""
    if not type(method).__module__.startswith("dilithium_lab.multipliers"):
        return f"user_{method.name}"
    return _FAMILIES.get(method.name, method.name)
