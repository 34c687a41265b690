"""How a schedule multiplies by the challenge: a multiplier's kernels, forms and scratch."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import Any

import numpy as np

from allocator.program import (
    Affine,
    Constant,
    Format,
    InPlace,
    Kernel,
    Reads,
    Ref,
    Returns,
    Scratch,
    Words,
    named,
)
from dilithium_lab.engine.c.library import Library
from dilithium_lab.engine.c.twins import Twin
from dilithium_lab.kernels.arithmetic import narrow
from dilithium_lab.kernels.formats import POLY, SPECTRUM, Integers, Packed, Sparse, Spectrum
from dilithium_lab.kernels.libraries import ARITHMETIC
from dilithium_lab.multipliers.base import Form, Multiplier, Operands, TransformMultiplier
from dilithium_lab.spec.packing import simple_bit_unpack
from dilithium_lab.spec.ring import Poly

PRODUCTS = Library.beside(__file__, ARITHMETIC)
"""For a multiplier's C: `$term_position`, `$term_sign`, and the arithmetic modulo q."""


class Transformed(Format):
    """A multiplier's own form of a polynomial."""

    # Few lists of words are the form of a polynomial within its bound.
    drawn = False

    def __init__(self, method: str, form: Form) -> None:
        self.form = form
        self.words, self.modulus = form.words, form.modulus
        self._bits = 8 * form.word_bytes
        self._signed = form.word_bytes not in (1, 3)
        c_type = f"int{self._bits}_t" if self._signed else "uint8_t"
        size = -(-form.size // 4) * 4
        name = f"{method} form, {form.words} × {self._bits} bits"
        super().__init__(name, size, 4, c_type, (form.words, form.modulus or 0))

    def encode(self, value: Poly) -> bytes:
        least = -(2 ** (self._bits - 1)) if self._signed else 0
        if value.min() < least or int(value.max()) >= least + 2**self._bits:
            raise OverflowError(f"a value does not fit {self.name}")
        octets = value.astype("<i8").view(np.uint8).reshape(-1, 8)
        return octets[:, : self.form.word_bytes].tobytes().ljust(self.size, b"\0")

    def decode(self, data: bytes) -> Poly:
        data = data[: self.form.size]
        if self._signed:
            words = np.frombuffer(data, f"<i{self.form.word_bytes}").astype(np.int64)
        else:
            words = simple_bit_unpack(data, self._bits)
        if not (modulus := self.form.modulus):
            return words
        shift = modulus // 2 if self._signed else 0
        return (words + shift) % modulus - shift


class Product:
    """The steps of c·f by one multiplier, for one pair of bounds.

    This one is a single kernel, from a sparse c and a packed f to 256 coefficients of 32 bits.
    """

    prepared = ""
    """If f is first turned into a form that is worth caching, what that form is called."""
    transforms = False
    """Whether c is transformed too, and the product overwrites the form of f."""
    windows = False
    """Whether it can make the product a few coefficients at a time."""
    modulo_q = False
    """Whether the form of f is its NTT modulo q, which a cache may hold at fewer bits."""

    def __init__(self, method: Multiplier, operands: Operands) -> None:
        self.method, self.operands = method, operands

    @classmethod
    def has_c(cls, method: Multiplier) -> bool:
        return bool(method.twins)

    def form(self, packing: Packed) -> Format:
        """The format in which `multiply` takes f."""
        return packing

    def prepare(self, f: Ref) -> Ref:
        """Record the step from packed f to its form."""
        return f

    def transform(self, c: Ref) -> Ref:
        """Record the steps from sparse c to what `multiply` takes."""
        return c

    def multiply(self, c: Ref, f: Ref, window: int) -> Iterator[tuple[Ref, Affine]]:
        """Record the product, and give it as (coefficients, the number of their window)."""
        yield self._whole(c, f), Affine()

    @cached_property
    def _whole(self) -> Kernel:
        def compute(c: Poly, f: Poly) -> Poly:
            return self.method.multiply(c, f, self.operands)

        work = _scratch(self.method.working_bytes(self.operands))
        roles = {"c": Reads(Sparse), "f": Reads(Packed), "work": work, "result": Returns(POLY)}
        return self._kernel("multiply", "{c} · {f}", compute, roles)

    @property
    def _family(self) -> str:
        """The start of the kernels' names."""
        return self.method.name

    def _kernel(
        self, step: str, text: str, compute: Callable[..., Any], roles: dict[str, Any]
    ) -> Kernel:
        # The Python is the multiplier's own, so a user's is checked against its C.
        compute.__module__ = type(self.method).__module__
        made = Kernel(f"{self._family}_{step}", text, compute, roles)
        made.source, made.twin = self.method.source, self.method.twins.get(step)
        return made


class TransformProduct(Product):
    """Three kernels: `forward` for f, `challenge` for c, and `multiply`, in place on f's form."""

    method: TransformMultiplier
    prepared = "hat"
    transforms = True

    def form(self, packing: Packed) -> Format:
        return self._form

    @cached_property
    def challenge_form(self) -> Format:
        return self._format(self.method.challenge_form(self.operands))

    def prepare(self, f: Ref) -> Ref:
        return self._forward(f, self._form)

    def transform(self, c: Ref) -> Ref:
        form = self.challenge_form
        if isinstance(form, Spectrum) and form != SPECTRUM:
            return narrow(named("c_hat", self._challenge(c, SPECTRUM)), form.bits)
        return self._challenge(c, form)

    def multiply(self, c: Ref, f: Ref, window: int) -> Iterator[tuple[Ref, Affine]]:
        yield self._multiply(f, c, self._result), Affine()

    @cached_property
    def _form(self) -> Format:
        return self._format(self.method.form(self.operands))

    @cached_property
    def _result(self) -> Integers:
        return Integers(16 if self.operands.product_bound < 2**15 and not self.modulo_q else 32)

    @cached_property
    def _forward(self) -> Kernel:
        def compute(f: Poly, form: Format) -> Poly:
            return self.method.forward(f, self.operands)

        return self._transform("forward", compute, "f", Packed)

    @cached_property
    def _challenge(self) -> Kernel:
        def compute(c: Poly, form: Format) -> Poly:
            return self.method.forward_challenge(c, self.operands)

        return self._transform("challenge", compute, "c", Sparse)

    @cached_property
    def _multiply(self) -> Kernel:
        def compute(f: Poly, c: Poly, product: Format) -> Poly:
            words = self.method.pointwise(f, c, self.operands)
            return self.method.inverse(words, self.operands)

        roles: dict[str, Any] = {
            "f": Reads(type(self._form)),
            "c": Reads(type(self.challenge_form)),
            "product": Constant("bits"),
        }
        if work := self.method.pointwise_scratch_bytes(self.operands):
            roles["work"] = _scratch(work)
        roles["result"] = InPlace("f", lambda a: a.product)
        return self._kernel("multiply", f"{self._symbol}⁻¹({{c}} ∘ {{f}})", compute, roles)

    @property
    def _symbol(self) -> str:
        return self.method.name.replace("ntt", "NTT").replace("{", "{{").replace("}", "}}")

    def _transform(self, step: str, compute: Any, name: str, kind: type[Format]) -> Kernel:
        roles = {
            name: Reads(kind),
            "form": Constant("constants"),
            "result": Returns(lambda a: a.form),
        }
        return self._kernel(step, f"{self._symbol}({{{name}}})", compute, roles)

    def _format(self, form: Form) -> Format:
        return Transformed(self.method.name, form)


def product_kind(method: Multiplier) -> type[Product]:
    return method.product or (
        TransformProduct if isinstance(method, TransformMultiplier) else Product
    )


@cache
def product(method: Multiplier, operands: Operands) -> Product:
    method.check(operands)
    return product_kind(method)(method, operands)


def transform_twins(library: Library, family: str) -> dict[str, Twin]:
    """The C of a transform's three kernels, from sections such as `//= kernel FAMILY_forward`."""
    steps = ("forward", "challenge", "multiply")
    return {step: Twin(library.kernel(f"{family}_{step}")) for step in steps}


def _scratch(size: int) -> Scratch:
    return Scratch(Words("uint32", -(-size // 4)))
