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
from dilithium_lab.kernels.arithmetic import convert, narrow
from dilithium_lab.kernels.formats import SPECTRUM, LaneTable, Packed, Spectrum
from dilithium_lab.kernels.hashing import copy
from dilithium_lab.kernels.products import (
    TransformKernels,
    lane_table,
    lanes_window,
    schoolbook,
    schoolbook_window,
    transform_kernels,
    whole_product,
)
from dilithium_lab.kernels.sampling import sample_in_ball
from dilithium_lab.multipliers import Multiplier, Operands, TransformMultiplier, multiplier
from dilithium_lab.schedules.matrix import Element
from dilithium_lab.schedules.options import Options
from dilithium_lab.spec.parameters import N, Parameters

_SCHOOLBOOK, _LANES = multiplier("schoolbook"), multiplier("lanes")


class Factor:
    """A vector that c multiplies (s1, s2, t0 or t1), in the form that its multiplier takes."""

    def __init__(
        self, name: str, p: Parameters, options: Options, method: Multiplier, packing: Packed
    ) -> None:
        self.name = name
        self.method = method
        self.operands = Operands(p.tau, packing.bound)
        method.check(self.operands)
        self.kernels: TransformKernels | None = None
        self.form: Format = LaneTable(packing.bound) if method is _LANES else packing
        if isinstance(method, TransformMultiplier):
            self.kernels = transform_kernels(method, self.operands)
            self.form = self.kernels.form
        self.window = options.product_window if method in (_SCHOOLBOOK, _LANES) else N
        self.stored_form = Spectrum(options.cache_bits) if self.form == SPECTRUM else self.form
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
            if isinstance(self.form, Packed):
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
        if high < self._cached:
            return named(self._prepared_name, self._fetch(i)) if self.kernels else self._store[i]
        operand = named(self._prepared_name, declare(self.form))
        with when(i < self._cached):
            assign(operand, self._fetch(i))
        with otherwise():
            assign(operand, self._prepare(i))
        return operand

    @property
    def _prepared_name(self) -> str:
        return f"{self.name}_hat" if self.kernels else f"{self.name}_lanes"

    def _prepare(self, i: Affine) -> Ref:
        packed = self._packed(i)
        if self.kernels:
            return self.kernels.forward(packed, self.form)
        return lane_table(packed) if self.method is _LANES else packed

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
        if factor.kernels and self._options.c_hat == "keep":
            self._transforms[factor.kernels.challenge_form] = self.transformed(factor.kernels)

    def transformed(self, kernels: TransformKernels) -> Ref:
        form = kernels.challenge_form
        if form in self._transforms:
            return self._transforms[form]
        if isinstance(form, Spectrum) and form != SPECTRUM:
            wide = named("c_hat", kernels.challenge(self._sparse, SPECTRUM))
            return named("c_hat", narrow(wide, form.bits))
        return named("c_hat", kernels.challenge(self._sparse, form))

    def times(self, factor: Factor, i: Affine) -> Iterator[tuple[Ref, Affine]]:
        """c times polynomial i of `factor`, as (window, its index); one window may be all of it."""
        c, name, operands = self._sparse, f"c{factor.name}", factor.operands
        if kernels := factor.kernels:
            c_hat = self.transformed(kernels)
            product = kernels.multiply(factor.operand(i), c_hat, kernels.product)
            yield named(name, product), Affine()
            return
        f = factor.operand(i)
        with loop(N // factor.window, name="n") as n:
            if factor.method is _LANES:
                product = lanes_window(c, f, n, factor.window, operands)
            elif factor.window < N:
                product = schoolbook_window(c, f, n, factor.window, operands)
            elif factor.method is _SCHOOLBOOK:
                product = schoolbook(c, f, operands)
            else:
                product = whole_product(factor.method, operands)(c, f)
            yield named(name, product), n
