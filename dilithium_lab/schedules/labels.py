"""The symbols that diagrams show for the schedules' variables."""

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
