"""Where a signer gets its key from: the standard bytes, an expanded form in flash, or the seed."""

from dataclasses import dataclass
from functools import partial

from allocator.program import (
    Affine,
    Array,
    Bytes,
    Names,
    Record,
    Ref,
    caller_input,
    caller_output,
    declare,
    loop,
    named,
    require,
    view,
)
from dilithium_lab.kernels import formats
from dilithium_lab.kernels.arithmetic import packed_norm_below
from dilithium_lab.kernels.hashing import absorb, copy, expand_seed, finish_hash, start_hash
from dilithium_lab.kernels.rounding import power2round
from dilithium_lab.kernels.sampling import sample_secret
from dilithium_lab.schedules.challenge import Factor
from dilithium_lab.schedules.matrix import Matrix, Vector, sample_entries
from dilithium_lab.schedules.options import Options
from dilithium_lab.schedules.streamed_options import is_streamed
from dilithium_lab.spec.parameters import Parameters

BAD_KEY = "key"


@dataclass(frozen=True)
class SigningKey:
    key: Ref
    """The standard's K."""
    tr: Ref | None
    """A streamed signer is given μ, and so does not work tr out of a seed."""
    matrix: Matrix
    s1: Factor
    s2: Factor
    t0: Factor


def open_key(v: Names, p: Parameters, options: Options) -> SigningKey:
    """Declare the input `sk` in the chosen format, and fill the caches that outlast an attempt."""
    opener = {"standard": _standard, "expanded": _expanded, "seed": _seed}[options.key_format]
    return opener(v, p, options)


def expand(v: Names, p: Parameters, options: Options) -> None:
    """The schedule that makes an expanded key, once, to be kept in flash."""
    v.expanded = caller_output(_expanded_format(p, options))
    sk = checked_key(v, p)
    v.expanded.K = copy(sk.K)
    v.expanded.tr = copy(sk.tr)
    sample_entries(p, v.expanded.A_hat, p.k * p.l, sk.rho)
    for factor, count in zip(_factors(p, options), (p.l, p.k, p.k), strict=True):
        factor.read_from(getattr(sk, factor.name).__getitem__)
        factor.fill(getattr(v.expanded, f"{factor.name}_hat"), count)


def _factors(p: Parameters, options: Options) -> tuple[Factor, Factor, Factor]:
    return (
        Factor("s1", p, options, options.cs, formats.packed_s(p)),
        Factor("s2", p, options, options.cs, formats.packed_s(p)),
        Factor("t0", p, options, options.ct, formats.packed_t0(p)),
    )


def checked_key(v: Names, p: Parameters, *, stored: bool = False) -> Ref:
    """Products modulo a small prime would be silently wrong for an s outside ±eta."""
    v.sk = caller_input(formats.secret_key(p), stored=stored)
    for vector, count in ((v.sk.s1, p.l), (v.sk.s2, p.k)):
        with loop(count) as i:
            require(packed_norm_below(vector[i], p.eta + 1), BAD_KEY)
    return v.sk


def _standard(v: Names, p: Parameters, options: Options) -> SigningKey:
    sk = checked_key(v, p, stored=is_streamed(options))
    s1, s2, t0 = _factors(p, options)
    return SigningKey(
        sk.K,
        sk.tr,
        Matrix.from_seed(p, options, sk.rho),
        s1.read_from(sk.s1.__getitem__, options.s1_cache),
        s2.read_from(sk.s2.__getitem__, options.s2_cache),
        t0.read_from(sk.t0.__getitem__, options.t0_cache),
    )


def _expanded_format(p: Parameters, options: Options) -> Record:
    s1, s2, t0 = _factors(p, options)
    fields = {
        "K": formats.KEY,
        "tr": Bytes(p.tr_bytes),
        "A_hat": Array(formats.Spectrum(options.a_bits), p.k * p.l),
        "s1_hat": Array(s1.stored_form, p.l),
        "s2_hat": Array(s2.stored_form, p.k),
        "t0_hat": Array(t0.stored_form, p.k),
    }
    return Record("expanded key", fields, secret=("K", "s1_hat", "s2_hat", "t0_hat"))


def _expanded(v: Names, p: Parameters, options: Options) -> SigningKey:
    sk = v.sk = caller_input(_expanded_format(p, options), flash=True)
    s1, s2, t0 = _factors(p, options)
    return SigningKey(
        sk.K,
        sk.tr,
        Matrix(p, options, None, sk.A_hat, p.k * p.l),
        s1.read_prepared(sk.s1_hat, p.l),
        s2.read_prepared(sk.s2_hat, p.k),
        t0.read_prepared(sk.t0_hat, p.k),
    )


def _seed(v: Names, p: Parameters, options: Options) -> SigningKey:
    v.sk = caller_input(Bytes(p.seed_bytes), secret=True)
    rho, key = named("rho", declare(formats.RHO)), named("K", declare(formats.KEY))
    sigma = named("sigma", expand_seed(rho, key, v.sk, p))
    matrix = Matrix.from_seed(p, options, rho)

    def secret(name: str, first: int, i: Affine) -> Ref:
        return named(name, sample_secret(sigma, first + i, p))

    s1_of, s2_of = partial(secret, "s1", 0), partial(secret, "s2", p.l)

    def t_of(i: Affine) -> tuple[Ref, Ref]:
        t = matrix.inverse(matrix.times(Vector("s1", s1_of), i, 1, "t"), "t")
        s2_i = s2_of(i)
        t1 = named("t1", declare(formats.packed_t1(p)))
        t0 = named("t0", declare(formats.packed_t0(p)))
        power2round(t1, t0, t[0], s2_i, p.d)
        return t1, t0

    def tr() -> Ref:
        state = named("pk_hash", start_hash(rho))
        with loop(p.k) as i:
            absorb(state, view(t_of(i)[0], Bytes(formats.packed_t1(p).size)))
        return named("tr", finish_hash(state, p.tr_bytes))

    s1, s2, t0 = _factors(p, options)
    return SigningKey(
        key,
        None if is_streamed(options) else tr(),
        matrix,
        s1.read_from(s1_of, options.s1_cache),
        s2.read_from(s2_of, options.s2_cache),
        t0.read_from(lambda i: t_of(i)[1], options.t0_cache),
    )
