"""The phase that multiplies by the challenge c, by any multiplier."""

from collections.abc import Iterator

from allocator.program import (
    Affine,
    Array,
    Format,
    Ref,
    assign,
    declare,
    format_of,
    loop,
    named,
    otherwise,
    when,
)
from dilithium_lab.kernels.arithmetic import convert
from dilithium_lab.kernels.formats import Packed, Spectrum
from dilithium_lab.kernels.hashing import copy
from dilithium_lab.kernels.sampling import sample_in_ball
from dilithium_lab.multipliers import Multiplier, Operands
from dilithium_lab.multipliers.products import Product, TransformProduct, product
from dilithium_lab.schedules.matrix import Element
from dilithium_lab.schedules.options import Options
from dilithium_lab.spec.parameters import N, Parameters


class Factor:
    """A vector that c multiplies (s1, s2, t0 or t1), in the form that its multiplier takes."""

    def __init__(
        self, name: str, p: Parameters, options: Options, method: Multiplier, packing: Packed
    ) -> None:
        self.name = name
        self.operands = Operands(p.tau, packing.bound)
        self.kernels = product(method, self.operands)
        self.form = self.kernels.form(packing)
        self.window: int = options.product_window if self.kernels.windows else N
        self.stored_form = Spectrum(options.cache_bits) if self.kernels.modulo_q else self.form
        self._prepared_name = f"{name}_{self.kernels.prepared or 'packed'}"
        self._cached = 0

    def read_from(self, packed: Element, cached: int = 0) -> "Factor":
        """Take the polynomials from `packed`, and prepare the first `cached` of them now."""
        self._packed = packed
        if cached:
            store = named(self._prepared_name, declare(Array(self.stored_form, cached)))
            self.fill(store, cached)
            self.read_prepared(store, cached)
        return self

    def read_prepared(self, store: Ref, count: int) -> "Factor":
        self._store, self._cached = store, count
        return self

    def fill(self, store: Ref, count: int) -> None:
        with loop(count, name="i") as i:
            if not self.kernels.prepared:
                store[i] = copy(self._packed(i))
            elif isinstance(self.stored_form, Spectrum) and self.stored_form != self.form:
                prepared = named(self._prepared_name, self._prepare(i))
                store[i] = convert(prepared, self.stored_form.bits)
            else:
                store[i] = self._prepare(i)

    def operand(self, i: Affine) -> Ref:
        """Polynomial i. A transformed one is a copy, which the product may overwrite."""
        low, high = i.bounds()
        if low >= self._cached:
            return named(self._prepared_name, self._prepare(i))
        if high < self._cached and not self.kernels.transforms:
            return self._store[i]
        if high < self._cached:
            return named(self._prepared_name, self._fetch(i))
        operand = named(self._prepared_name, declare(self.form))
        with when(i < self._cached):
            assign(operand, self._fetch(i))
        with otherwise():
            assign(operand, self._prepare(i))
        return operand

    def _prepare(self, i: Affine) -> Ref:
        return self.kernels.prepare(self._packed(i))

    def _fetch(self, i: Affine) -> Ref:
        stored = self._store[i]
        return copy(stored) if format_of(stored) == self.form else convert(stored, 32)


class Challenge:
    """c, with the transforms of it that have been made for this stretch of the schedule."""

    def __init__(
        self, p: Parameters, options: Options, c_tilde: Ref, sparse: Ref | None = None
    ) -> None:
        self._p, self._options, self._c_tilde = p, options, c_tilde
        self._sparse = named("c", sample_in_ball(c_tilde, p)) if sparse is None else sparse
        self._transforms: dict[Format, Ref] = {}

    def again(self) -> "Challenge":
        """c after a matrix product, which must not have to leave room for c's transforms."""
        kept = self._sparse if self._options.c == "keep" else None
        return Challenge(self._p, self._options, self._c_tilde, kept)

    def prepare(self, factor: Factor) -> None:
        """Before a loop of products: transform c now, unless each product is to do so."""
        kernels = factor.kernels
        if isinstance(kernels, TransformProduct) and self._options.c_hat == "keep":
            self._transforms[kernels.challenge_form] = self.transformed(kernels)

    def transformed(self, kernels: Product) -> Ref:
        """c in the form that these kernels multiply by."""
        if isinstance(kernels, TransformProduct) and kernels.challenge_form in self._transforms:
            return self._transforms[kernels.challenge_form]
        return named("c_hat", kernels.transform(self._sparse))

    def times(self, factor: Factor, i: Affine) -> Iterator[tuple[Ref, Affine]]:
        """c times polynomial i of `factor`, as (window, its index); one window may be all of it."""
        c = self.transformed(factor.kernels)
        for window, n in factor.kernels.multiply(c, factor.operand(i), factor.window):
            yield named(f"c{factor.name}", window), n
