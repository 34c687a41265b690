"""The choices from which ML-DSA's schedules are composed. docs/options.md says what each does."""

from collections.abc import Callable
from typing import Any

from dilithium_lab.engine.options import Cache, Option, Options
from dilithium_lab.kernels.formats import packed_s, packed_t0, packed_t1
from dilithium_lab.kernels.shortlist import BLOCK
from dilithium_lab.multipliers import Multiplier, Operands, multiplier
from dilithium_lab.multipliers.products import Product, product_kind
from dilithium_lab.multipliers.registry import exported_multipliers
from dilithium_lab.schedules.output import room_in_signature
from dilithium_lab.spec.parameters import N, Parameters
from dilithium_lab.tradeoffs.rejection import shortlist_length

__all__ = ["OPTIONS", "Options", "kept_rows"]

_SIGN, _WITH_CHALLENGE = ("sign",), ("sign", "verify")
_BITS = (32, 24, 23)
_WINDOWS = (N, 128, 64, 32, 16)
_KEEP = ("keep", "recompute")
_MULTIPLIERS = tuple(exported_multipliers())


def kept_rows(p: Parameters, o: Options) -> int:
    """The rows of w that signing keeps from the commitment."""
    return int(p.k if o.batch > 1 else o.rows if o.w == "signature" else o.keep)


def _products(operation: str, o: Options) -> list[type[Product]]:
    return [product_kind(each) for each in ((o.cs, o.ct) if operation == "sign" else (o.ct,))]


def _expanded(o: Options) -> bool:
    return bool(o.key_format == "expanded")


def _invalid_window(o: Options) -> str | None:
    if o.window < N and _expanded(o):
        return "a window takes A from its stream; set window=256, or use a plain key"
    return None


def _invalid_a_cache(o: Options) -> str | None:
    if o.a_cache and o.window < N:
        return "a window takes A from its stream; set window=256, or a_cache=0"
    if o.a_cache and _expanded(o):
        return "an expanded key already holds A; set a_cache to 0"
    return None


def _invalid_y(o: Options) -> str | None:
    if o.window < N and o.y == "stored":
        return "a window is folded from packed y; set y to stream, packed or signature"
    if o.y == o.w1 == "signature":
        return "the signature buffer has room for y or for w1, not both; set w1=hash"
    return None


def _invalid_w(o: Options) -> str | None:
    if o.w == "signature" and "signature" in (o.y, o.w1):
        return "the signature buffer has room for one of w, y and w1; set y=stream and w1=hash"
    return None


_FOR_A_BATCH = {"w": "arena", "w1": "hash", "y": "stream", "window": N, "vector_cache": 0}


def _invalid_batch(o: Options) -> str | None:
    for name, value in _FOR_A_BATCH.items() if o.batch > 1 else ():
        if getattr(o, name) != value:
            return f"a batch takes each polynomial of y once, for all rows; set {name}={value}"
    return None


def _invalid_y_bits(o: Options) -> str | None:
    if o.y_bits < 32 and (o.window < N or o.vector_cache or o.batch > 1):
        return "y_bits is for a whole NTT of one y; set window=256, vector_cache=0 and batch=1"
    return None


def _w0_matters(p: Parameters, operation: str, o: Options) -> bool:
    in_arena = o.w == "arena" or o.rows > room_in_signature(p, o.w_bits)[0]
    return bool(o.w_bits != 23 and o.batch == 1 and in_arena)


def _c_matters(p: Parameters, operation: str, o: Options) -> bool:
    return bool(operation != "sign" or kept_rows(p, o) < p.k or o.w == "signature")


def _cache_bits_matter(p: Parameters, operation: str, o: Options) -> bool:
    s_cached = (_expanded(o) or o.s1_cache or o.s2_cache) and product_kind(o.cs).modulo_q
    t_cached = (_expanded(o) or o.t0_cache) and product_kind(o.ct).modulo_q
    return bool(o.vector_cache or s_cached or t_cached)


def _multiplier(
    name: str, operations: tuple[str, ...], bound: Callable[..., int], **more: Any
) -> Option:
    def admits(p: Parameters, operation: str, method: Multiplier) -> bool:
        return method.admits(Operands(p.tau, bound(p, operation)))

    default = multiplier("ntt")
    return Option(
        name,
        _MULTIPLIERS,
        default=default,
        operations=operations,
        read=multiplier,
        admits=admits,
        **more,
    )


def _secret_cache(vector: str, method: str, count: Callable[[Parameters], int]) -> Option:
    name = f"{vector}_cache"

    def invalid(o: Options) -> str | None:
        if not getattr(o, name):
            return None
        if _expanded(o):
            return f"an expanded key already holds {vector}; set {name} to 0"
        if not product_kind(chosen := getattr(o, method)).prepared:
            return f"{chosen.name} reads {vector} from the key; set {name} to 0"
        return None

    cache = Cache("cache_bits")
    return Option(
        name, lambda p: range(count(p) + 1), operations=_SIGN, invalid=invalid, cache=cache
    )


# "The vector" is s1 in keygen, y in signing and z in verification.
OPTIONS = (
    Option(
        "rows",
        lambda p: range(1, p.k + 1),
        ordered=True,
        moves_with=["keep"],
        matters=lambda p, _, o: o.batch == 1,
    ),
    Option(
        "window",
        _WINDOWS,
        ordered=True,
        moves_with=["product_window"],
        invalid=_invalid_window,
        displaces=lambda window, _: {"vector_cache": 0} if window < N else {},
    ),
    Option("w_bits", _BITS, moves_with=["w0", "rows"]),
    Option("vector_cache", lambda p: range(p.l + 1), ordered=True),
    Option("cache_bits", _BITS, matters=_cache_bits_matter),
    Option(
        "a_cache",
        lambda p: range(p.k * p.l + 1),
        invalid=_invalid_a_cache,
        cache=Cache("a_bits"),
    ),
    Option("a_bits", _BITS, matters=lambda p, _, o: bool(o.a_cache) or _expanded(o)),
    _multiplier(
        "ct",
        _WITH_CHALLENGE,
        lambda p, operation: (packed_t0 if operation == "sign" else packed_t1)(p).bound,
        moves_with=["c_hat"],
    ),
    Option(
        "product_window",
        _WINDOWS,
        operations=_WITH_CHALLENGE,
        ordered=True,
        matters=lambda p, operation, o: any(each.windows for each in _products(operation, o)),
    ),
    Option(
        "c",
        _KEEP,
        operations=_WITH_CHALLENGE,
        matters=_c_matters,
    ),
    Option(
        "c_hat",
        _KEEP,
        operations=_WITH_CHALLENGE,
        matters=lambda p, operation, o: any(each.transforms for each in _products(operation, o)),
    ),
    _multiplier("cs", _SIGN, lambda p, _: packed_s(p).bound, moves_with=["ct", "c_hat"]),
    Option(
        "keep",
        lambda p: range(p.k + 1),
        operations=_SIGN,
        ordered=True,
        matters=lambda p, _, o: o.batch == 1 and o.w == "arena",
        displaces=lambda keep, strategy: {"rows": min(strategy.rows, max(keep, 1))},
    ),
    Option("w0", ("wide", "compact"), operations=_SIGN, matters=_w0_matters),
    Option(
        "shortlist",
        ("off", "on"),
        operations=_SIGN,
        matters=lambda p, _, o: kept_rows(p, o) < p.k,
        admits=lambda p, _, value: value == "off" or shortlist_length(p, p.k) <= BLOCK,
    ),
    # Before y, so that a strategy with secret scratch keeps y in the signature, and not w.
    Option(
        "w",
        ("arena", "signature"),
        operations=_SIGN,
        invalid=_invalid_w,
        admits=lambda p, _, value: value == "arena" or room_in_signature(p, 32)[0] > 0,
        displaces=lambda w, _: {"y": "stream", "w1": "hash"} if w == "signature" else {},
        secret_scratch="signature",
    ),
    Option("w1", ("hash", "signature"), operations=_SIGN),
    Option(
        "y",
        ("stream", "packed", "stored", "signature"),
        operations=_SIGN,
        invalid=_invalid_y,
        displaces=lambda y, _: {"w": "arena"},
        secret_scratch="signature",
    ),
    Option(
        "y_bits",
        (32, 24),
        operations=_SIGN,
        invalid=_invalid_y_bits,
        displaces=lambda bits, _: {"vector_cache": 0} if bits < 32 else {},
    ),
    Option(
        "batch",
        range(1, 5),
        operations=_SIGN,
        ordered=True,
        invalid=_invalid_batch,
        displaces=lambda batch, _: _FOR_A_BATCH if batch > 1 else {},
    ),
    Option("mask_seed", _KEEP, operations=_SIGN),
    Option(
        "order",
        ("z", "r0"),
        operations=_SIGN,
        matters=lambda p, _, o: kept_rows(p, o) > 0 or o.shortlist == "on",
    ),
    _secret_cache("s1", "cs", lambda p: p.l),
    _secret_cache("s2", "cs", lambda p: p.k),
    _secret_cache("t0", "ct", lambda p: p.k),
    Option(
        "key_format", ("standard", "expanded", "seed"), operations=_SIGN, changes_interface=True
    ),
    Option("pause", ("off", "on"), operations=_SIGN, changes_interface=True),
)
