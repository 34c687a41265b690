"""The independent choices from which a schedule is composed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from allocator.errors import InputError, choose
from dilithium_lab.multipliers import Multiplier, multiplier
from dilithium_lab.spec.parameters import N, Parameters

OPERATIONS = ("keygen", "sign", "verify")


@dataclass(frozen=True, slots=True)
class Options:
    """docs/options.md says what each one does. The vector is s1, y or z, by the operation."""

    rows: int = 1
    window: int = N
    w_bits: int = 32
    vector_cache: int = 0
    cache_bits: int = 32
    a_cache: int = 0
    a_bits: int = 32
    ct: Multiplier = multiplier("ntt")  # noqa: RUF009
    product_window: int = N
    c: str = "keep"
    c_hat: str = "keep"
    cs: Multiplier = multiplier("ntt")  # noqa: RUF009
    keep: int = 0
    w0: str = "wide"
    w1: str = "hash"
    y: str = "stream"
    mask_seed: str = "keep"
    order: str = "z"
    s1_cache: int = 0
    s2_cache: int = 0
    t0_cache: int = 0
    key_format: str = "standard"

    def shown(self, operation: str) -> dict[str, int | str]:
        """The options that concern an operation, as a user would type them."""
        values = {key: getattr(self, key) for key in KEYS_OF[operation]}
        return {key: getattr(value, "name", value) for key, value in values.items()}


KEYS = tuple(field.name for field in fields(Options))
KEYS_OF = {"keygen": KEYS[: KEYS.index("ct")], "verify": KEYS[: KEYS.index("cs")], "sign": KEYS}

_BITS = (32, 24, 23)
_WINDOWS = (N, 128, 64, 32, 16)
_CHOICES: dict[str, Sequence[int | str]] = {
    "window": _WINDOWS,
    "product_window": _WINDOWS,
    "w_bits": _BITS,
    "cache_bits": _BITS,
    "a_bits": _BITS,
    "c": ("keep", "recompute"),
    "c_hat": ("keep", "recompute"),
    "mask_seed": ("keep", "recompute"),
    "w0": ("wide", "compact"),
    "w1": ("hash", "signature"),
    "y": ("stream", "packed", "stored", "signature"),
    "order": ("z", "r0"),
    "key_format": ("standard", "expanded", "seed"),
}
_COUNTS: dict[str, Callable[[Parameters], range]] = {
    "rows": lambda p: range(1, p.k + 1),
    "keep": lambda p: range(p.k + 1),
    "vector_cache": lambda p: range(p.l + 1),
    "a_cache": lambda p: range(p.k * p.l + 1),
    "s1_cache": lambda p: range(p.l + 1),
    "s2_cache": lambda p: range(p.k + 1),
    "t0_cache": lambda p: range(p.k + 1),
}


def choices(p: Parameters, key: str) -> Sequence[Any]:
    """The values of an option other than `cs` and `ct`."""
    return _COUNTS[key](p) if key in _COUNTS else _CHOICES[key]


def read_options(p: Parameters, operation: str, given: Mapping[str, object]) -> dict[str, Any]:
    """Check what a user typed, and keep what concerns `operation`.

    A key such as `sign.rows` concerns one operation only, and wins over a plain `rows`.
    """
    plain, scoped = {}, {}
    for text, value in given.items():
        scope, _, name = str(text).rpartition(".")
        key = choose("option", name, KEYS)
        checked = _value(p, key, value)
        if not scope:
            plain[key] = checked
        elif choose("operation", scope, OPERATIONS) == operation:
            scoped[key] = checked
    return {key: value for key, value in (plain | scoped).items() if key in KEYS_OF[operation]}


def with_key_format(
    given: Mapping[str, object] | None, key_format: str | None
) -> Mapping[str, object]:
    """`key_format` is an option, with an argument and a flag of its own."""
    given = {} if given is None else given
    if not isinstance(given, Mapping):
        raise InputError("options must be a mapping, such as {'cs': 'kronecker'}")
    if not key_format:
        return given
    other = given.get("key_format", key_format)
    if str(other).lower() != str(key_format).lower():
        raise InputError(f"the key format is given twice, as {key_format} and {other}; give one")
    return {**given, "key_format": key_format}


def _value(p: Parameters, key: str, value: Any) -> Any:
    if key in ("cs", "ct"):
        return multiplier(value)
    by_name = {str(choice): choice for choice in choices(p, key)}
    if key not in _COUNTS:
        return by_name[choose(f"{key} value", str(value), by_name)]
    counts = _COUNTS[key](p)
    found = (by_name | {"all": counts[-1]}).get(str(value).strip().lower())
    if found is None:
        raise InputError(
            f"{key} cannot be {value!r}; "
            f"for {p.name} choose from {counts[0]} to {counts[-1]}, or all"
        )
    return found


def conflict(options: Options) -> str | None:
    """Why these options cannot go together, if they cannot."""
    o = options
    if o.window < N and (o.a_cache or o.key_format == "expanded"):
        return "a window takes A from its stream; set window=256, or a_cache=0 with a plain key"
    if o.window < N and o.y == "stored":
        return "a window is folded from packed y; set y to stream, packed or signature"
    if o.y == o.w1 == "signature":
        return "the signature buffer has room for y or for w1, not both; set w1=hash"
    if o.key_format == "expanded" and (o.a_cache or o.s1_cache or o.s2_cache or o.t0_cache):
        return "an expanded key already holds A, s1, s2 and t0; set their caches to 0"
    if o.s1_cache + o.s2_cache and not prepares(o.cs):
        return f"{o.cs.name} reads s1 and s2 from the key; set s1_cache and s2_cache to 0"
    if o.t0_cache and not prepares(o.ct):
        return f"{o.ct.name} reads t0 from the key; set t0_cache to 0"
    return None


def refuse_secret_scratch(y: object, *, allowed: bool) -> None:
    if y == "signature" and not allowed:
        raise InputError(
            "y=signature lets other code see a secret in the signature buffer; "
            "allow it with --secret-scratch (secret_scratch=True)"
        )


def prepares(method: Multiplier) -> bool:
    """Whether a multiplier first turns its operand into a form that is worth caching."""
    return hasattr(method, "forward") or method is multiplier("lanes")
