"""The standard's symbols for the schedules' variables and numbers, and what each one means."""

from dataclasses import replace
from functools import cache

from allocator.program import Notation, Symbol
from dilithium_lab.engine.options import Options, changed
from dilithium_lab.spec.parameters import Parameters

_SYMBOLS = {"s1": "s₁", "s2": "s₂", "t0": "t₀", "t1": "t₁", "w0": "w₀"}
_HATS = {"s1": "ŝ₁", "s2": "ŝ₂", "t0": "t̂₀", "t1": "t̂₁", "t": "t̂", "A": "Â"}
_HATS |= {"w": "ŵ", "y": "ŷ", "z": "ẑ", "c": "ĉ"}
_FACTORS = {name: _SYMBOLS[name] for name in ("s1", "s2", "t0", "t1")}
LABELS = {
    **_SYMBOLS,
    **{f"{name}_hat": symbol for name, symbol in _HATS.items()},
    **{f"c{name}": f"c·{symbol}" for name, symbol in _FACTORS.items()},
    **{
        f"{name}_{form}": f"{symbol} {form}"
        for name, symbol in _FACTORS.items()
        for form in ("lanes", "packed")
    },
    **{f"{name}_xof": f"{name} XOF" for name in "Aycs"},
    **{f"{name}_hash": f"{name} hash" for name in ("seed", "pk", "chain")},
    "first_digest": "first digest",
    "pk_digest": "tr′",
    "mu_hash": "μ hash",
    "ntt_work": "NTT work",
    "list_work": "list work",
    "batch": "ŵ batch",
    "product_work": "product work",
    "mu": "μ",
    "rho": "ρ",
    "secret_seed": "ρ′",
    "mask_seed": "ρ″",
    "c_tilde": "c̃",
    "c_tilde_prime": "c̃′",
    "seed": "ξ",
    "message": "M",
    "attempt": "a",
}
_NAMES = {
    "*_entry.stream": "A_xof",
    "*_batch.stream": "A_xof",
    "note_near.work": "list_work",
    "A_stream": "A_xof",
    "*_mask.stream": "y_xof",
    "sample_in_ball.stream": "c_xof",
    "sample_secret.stream": "s_xof",
    "*_seed.stream": "seed_hash",
    "hash_*message.stream": "mu_hash",
    "hash_bytes.stream": "pk_hash",
    "inverse_ntt*.wide": "ntt_work",
    "*_multiply.work": "product_work",
    "sigma": "secret_seed",
}
_MEANINGS = {
    "sk": "secret key",
    "pk": "public key",
    "sig": "signature",
    "message": "message",
    "seed": "seed of the keys",
    "expanded": "the key as it is kept in flash",
    "rho": "seed of A",
    "secret_seed": "seed of s₁ and s₂",
    "K": "key for the seed of y",
    "tr": "hash of pk",
    "rnd": "random bytes",
    "mu": "hash of tr and M",
    "mask_seed": "seed of y",
    "s1": "short secret",
    "s2": "short secret",
    "t": "A·s₁",
    "t0": "low bits of A·s₁ + s₂",
    "t1": "high bits of A·s₁ + s₂",
    "y": "mask",
    "w": "commitment",
    "w0": "low bits of w",
    "near": "list of the coefficients of w₀ that are nearly too large",
    "list_work": "a block of w₀, on its way into the list",
    "batch": "ŵ, and then w₀, of several attempts",
    "place": "the attempt's place in its batch",
    "c_tilde": "hash of μ and the high bits of w",
    "c_tilde_prime": "c̃ as the verifier computes it",
    "c": "challenge",
    "z": "response y + c·s₁",
    "h": "hints",
    "attempt": "number of the attempt",
    "digest": "hash of what this pass has read",
    "first_digest": "hash of what the first pass read",
    "pk_digest": "hash of the key that was read",
    "chain_hash": "SHAKE state that makes a digest",
    **{f"{name}_hat": f"NTT of {name}" for name in "Atwyz"},
    # Not every multiplier transforms its factors by an NTT.
    **{f"{name}_hat": f"{symbol}, ready for products" for name, symbol in _FACTORS.items()},
    "c_hat": "c, ready for products",
    **{f"c{name}": f"c times {symbol}" for name, symbol in _FACTORS.items()},
    **{f"{name}_lanes": f"{symbol}, several to a word" for name, symbol in _FACTORS.items()},
    **{f"{name}_packed": f"{symbol} as in the key" for name, symbol in _FACTORS.items()},
    **{f"{name}_xof": f"SHAKE state that samples {name}" for name in "Ayc"},
    "s_xof": "SHAKE state that samples s₁ or s₂",
    "seed_hash": "SHAKE state that makes a seed",
    "mu_hash": "SHAKE state that makes μ",
    "pk_hash": "SHAKE state that makes tr",
    "transcript": "SHAKE state that makes c̃",
    "ntt_work": "a row at 32 bits, for NTT⁻¹",
    "product_work": "scratch of the multiplier",
    "sig.w": "rows of w, kept in the signature's buffer",
    "sig.μ": "μ, kept in the signature's buffer",
    "absorbs sig.z": "the high bits of w, which wait where z will be",
    "g": "number of a group of rows",
    "H": "SHAKE256",
    "ExpandA": "samples an entry of the public matrix A",
    "NTT": "number-theoretic transform",
    "kronecker": "packs a polynomial into one large integer",
    "∘": "product entry by entry",
    "window": "a part of a polynomial",
    "require": "a check that can fail",
    "reserve": "its life starts",
    **{f"NTT{q}": f"NTT modulo {q}" for q in (257, 769, 3329, 12289)},
}
_NUMBERS = {
    "k": ("k", "rows of A"),
    "l": ("ℓ", "columns of A"),
    "eta": ("η", "bound on s₁ and s₂"),
    "beta": ("β", "bound on c·s₁ and c·s₂"),
    "gamma1": ("γ₁", "range of y"),
    "gamma2": ("γ₂", "range of w₀"),
}


@cache
def notation(p: Parameters) -> Notation:
    """Before FIPS 204 the seeds had other symbols, and less was hashed into them."""
    numbers = {name: f"= {getattr(p, key):,}, {what}" for key, (name, what) in _NUMBERS.items()}
    numbers["2ᵈ"] = f"= {2**p.d:,}, the unit of t₁"
    meanings = _MEANINGS | numbers | {"‖·‖": "largest coefficient"}
    labels = dict(LABELS)
    texts = {"unpack_scaled": "−2ᵈ · {f}", "add_scaled": "{w} −= 2ᵈ · {product}"}
    texts["note_near"] = "add to {near} those of LowBits({w}) that can fail"
    if not p.version.hedged:
        labels |= {"mask_seed": "ρ′", "seed": "ζ"}
        texts["derive_mask_seed"] = "H({key} ‖ {mu})"
    hashed = "H({seed} ‖ k ‖ ℓ)" if p.version.binds_dimensions else "H({seed})"
    texts["expand_seed"] = f"{hashed if p.version.expands_seed else 'part of {seed}'}"
    texts["expand_seed"] += ", with {rho} and {key}"
    return Notation(labels, meanings, _NAMES, texts)


def symbolic(p: Parameters, options: Options) -> tuple[Parameters, Options]:
    """The same set and options, with the numbers that the standard names as symbols."""
    named = {key: Symbol(getattr(p, key), name) for key, (name, _) in _NUMBERS.items()}
    k, l = named["k"], named["l"]
    wholes = {"rows": k, "keep": k, "s2_cache": k, "t0_cache": k}
    wholes |= {"vector_cache": l, "s1_cache": l, "a_cache": k * l}  # type: ignore[dict-item]
    counts = {key: whole for key, whole in wholes.items() if getattr(options, key) == whole}
    return replace(p, **named), changed(options, **counts)  # type: ignore[arg-type]
