"""Record an operation's schedule."""

from collections.abc import Callable

from allocator.errors import InputError
from allocator.program import Names, Program, record
from dilithium_lab.schedules.keygen import keygen
from dilithium_lab.schedules.keys import expand
from dilithium_lab.schedules.options import Options
from dilithium_lab.schedules.sign import sign
from dilithium_lab.schedules.verify import verify
from dilithium_lab.spec.parameters import Parameters
from dilithium_lab.tradeoffs.rejection import pass_rates

Schedule = Callable[[Names, Parameters, Options], None]

SCHEDULES: dict[str, Schedule] = {
    "keygen": keygen,
    "sign": sign,
    "verify": verify,
    "expand": expand,
}

_SYMBOLS = {"s1": "s₁", "s2": "s₂", "t0": "t₀", "t1": "t₁", "w0": "w₀"}
_HATS = {"s1": "ŝ₁", "s2": "ŝ₂", "t0": "t̂₀", "t1": "t̂₁", "t": "t̂", "A": "Â"}
_HATS |= {"w": "ŵ", "y": "ŷ", "z": "ẑ", "c": "ĉ"}
LABELS = {
    **_SYMBOLS,
    **{f"{name}_hat": symbol for name, symbol in _HATS.items()},
    **{f"c{name}": f"c·{symbol}" for name, symbol in _SYMBOLS.items()},
    **{f"{name}_lanes": f"{symbol} lanes" for name, symbol in _SYMBOLS.items()},
    "mu": "μ",
    "rho": "ρ",
    "sigma": "ρ′",
    "mask_seed": "ρ″",
    "c_tilde": "c̃",
    "seed": "ξ",
    "message": "M",
    "attempt": "a",
    "stream": "XOF",
    "A_stream": "XOF",
    "transcript": "H",
    "pk_hash": "H",
    "wide": "T",
    "work": "T",
}


def program(
    p: Parameters, operation: str, options: Options, schedule: Schedule | None = None
) -> Program:
    """The program of `operation`, from our schedule or from one that stands in for it."""
    if operation == "sign":
        _refuse_hopeless(p)
    chosen = schedule or SCHEDULES[operation]
    return record(lambda v: chosen(v, p, options), f"{p.name} {operation}", LABELS)


def _refuse_hopeless(p: Parameters) -> None:
    rates = pass_rates(p)
    remedies = {"z": "gamma1", "r0": "gamma2", "ct0": "gamma2", "hints": "omega or gamma2"}
    for check, remedy in remedies.items():
        if not getattr(rates, check):
            raise InputError(
                f"{p.name} cannot sign: practically no attempt passes the check on {check}; "
                f"raise {remedy}"
            )
