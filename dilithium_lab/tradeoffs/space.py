"""The options that a search may choose among, and the small moves between them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

from allocator.errors import InputError
from dilithium_lab.kernels.formats import packed_s, packed_t0, packed_t1
from dilithium_lab.multipliers import Multiplier, Operands, TransformMultiplier, multiplier
from dilithium_lab.schedules.options import (
    KEYS_OF,
    Options,
    choices,
    conflict,
    prepares,
    read_options,
    refuse_secret_scratch,
)
from dilithium_lab.spec.parameters import N, Parameters

EXPORTED_MULTIPLIERS = ("lanes", "schoolbook", "ntt", "ntt24", "ntt257", "ntt769", "kronecker")

# These outlast an attempt, so each adds its bytes to any schedule's peak: they form a knapsack.
CACHES = ("a_cache", "s1_cache", "s2_cache", "t0_cache")

_ORDERED = ("rows", "keep", "window", "product_window", "vector_cache")
_WINDOWED = (multiplier("schoolbook"), multiplier("lanes"))
_MODULO_Q = (multiplier("ntt"), multiplier("ntt24"))


@dataclass(frozen=True)
class Space:
    """For each option of an operation, the values that it may take."""

    p: Parameters
    operation: str
    domains: tuple[tuple[str, tuple[Any, ...]], ...]

    @classmethod
    def of(
        cls,
        p: Parameters,
        operation: str,
        given: Mapping[str, object],
        *,
        secret_scratch: bool = False,
    ) -> "Space":
        """All that exports, with standard keys. `given` narrows options to a value or a list."""
        domains = {key: _domain(p, operation, key) for key in KEYS_OF[operation]}
        if operation == "sign":
            domains["key_format"] = ["standard"]
            domains["y"] = [y for y in domains["y"] if secret_scratch or y != "signature"]
        # A key that names its operation comes last, and wins.
        for text, value in sorted(given.items(), key=lambda item: "." in str(item[0])):
            listed = value if isinstance(value, list | tuple | range) else [value]
            read = [read_options(p, operation, {text: each}) for each in listed]
            if not read:
                raise InputError(f"give at least one value for {text}")
            domains |= {key: [each[key] for each in read] for key in read[0]}
        for y in domains.get("y", ()):
            refuse_secret_scratch(y, allowed=secret_scratch)
        return cls(p, operation, tuple((key, tuple(values)) for key, values in domains.items()))

    @cached_property
    def values(self) -> dict[str, tuple[Any, ...]]:
        return dict(self.domains)

    def everything(self) -> Iterator[Options]:
        """Each combination that can be scheduled. Only for a space that has been narrowed."""
        for values in product(*self.values.values()):
            options = Options(**dict(zip(self.values, values, strict=True)))
            if not conflict(options):
                yield options

    def nearest(self, **wanted: Any) -> Options:
        """The options that are `wanted`, or else the defaults, where this space has them."""
        default = Options(**wanted)
        chosen = {
            key: value if (value := getattr(default, key)) in values else _closest(values, value)
            for key, values in self.values.items()
        }
        return Options(**chosen)

    def normal(self, options: Options) -> Options | None:
        """One spelling for all options that give the same program; None if they conflict."""
        if conflict(options):
            return None
        changes = {
            key: values[0]
            for key in self._idle(options)
            if (values := self.values.get(key)) and getattr(options, key) != values[0]
        }
        return replace(options, **changes) if changes else options

    def neighbours(self, options: Options) -> Iterator[Options]:
        return filter(None, (self.moved(options, change) for change in self.changes(options)))

    def moved(self, options: Options, change: Mapping[str, Any]) -> Options | None:
        return self.normal(replace(options, **change))

    def changes(self, options: Options) -> list[dict[str, Any]]:
        """Changes of one choice, or of two that only pay together. Caches stay as they are."""
        moves = {key: self._moves(key, getattr(options, key)) for key in self.values}
        for key in (*CACHES, "a_bits"):
            moves.pop(key, None)
        changes = [{key: value} for key, values in moves.items() for value in values]
        for one, other in _PAIRS:
            if one in moves and other in moves:
                changes += [
                    {one: a, other: b}
                    for a, b in product(moves[one], moves[other])
                    if _go_together(options, one, a, other, b)
                ]
        return changes

    def _moves(self, key: str, value: Any) -> list[Any]:
        values = self.values[key]
        if key not in _ORDERED or value not in values:
            return [each for each in values if each != value]
        at = values.index(value)
        return [values[n] for n in (at - 1, at + 1) if 0 <= n < len(values)]

    def _idle(self, o: Options) -> Iterator[str]:
        """The options that make no difference, given the others."""
        p, signing = self.p, self.operation == "sign"
        methods = (o.cs, o.ct) if signing else (o.ct,)
        expanded = o.key_format == "expanded"
        if not any(method in _WINDOWED for method in methods):
            yield "product_window"
        if not any(isinstance(method, TransformMultiplier) for method in methods):
            yield "c_hat"
        if not (o.a_cache or expanded):
            yield "a_bits"
        s_cached = (expanded or o.s1_cache or o.s2_cache) and o.cs in _MODULO_Q
        if not (o.vector_cache or s_cached or ((expanded or o.t0_cache) and o.ct in _MODULO_Q)):
            yield "cache_bits"
        if o.w_bits == 23:
            yield "w0"
        if o.keep == 0:
            yield "order"
        if signing and o.keep == p.k:
            yield "c"

    def cache_widths(self, options: Options) -> tuple[int, ...]:
        """The `cache_bits` that filling caches may choose: a cached vector has settled it."""
        free = not options.vector_cache and any(m in _MODULO_Q for m in (options.cs, options.ct))
        return self.values["cache_bits"] if free else (options.cache_bits,)

    def caches(self, options: Options) -> list[str]:
        """The caches that can be filled beside these options."""
        if options.key_format == "expanded":
            return []
        usable = {
            "a_cache": options.window == N,
            "s1_cache": prepares(options.cs),
            "s2_cache": prepares(options.cs),
            "t0_cache": prepares(options.ct),
        }
        return [key for key in CACHES if usable[key] and len(self.values.get(key, ())) > 1]


_PAIRS = (
    ("rows", "keep"),
    ("cs", "ct"),
    ("cs", "c_hat"),
    ("ct", "c_hat"),
    ("window", "product_window"),
    ("w_bits", "w0"),
)


def _go_together(options: Options, one: str, a: Any, other: str, b: Any) -> bool:
    if one == "window":
        return bool((a > getattr(options, one)) == (b > getattr(options, other)))
    if other == "c_hat":
        return isinstance(a, TransformMultiplier) and b == "recompute"
    return one != "cs" or a is b


def _closest(values: Sequence[Any], wanted: Any) -> Any:
    if isinstance(wanted, int):
        return min(values, key=lambda value: abs(value - wanted))
    return values[0]


def _domain(p: Parameters, operation: str, key: str) -> Sequence[Any]:
    if key not in ("cs", "ct"):
        return choices(p, key)
    packing = packed_s(p) if key == "cs" else packed_t0(p) if operation == "sign" else packed_t1(p)
    methods: list[Multiplier] = [multiplier(name) for name in EXPORTED_MULTIPLIERS]
    return [method for method in methods if method.admits(Operands(p.tau, packing.bound))]
