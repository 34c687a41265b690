"""FIPS 203's algorithms, a polynomial at a time. Lifetimes, layout and C are derived from these."""

from collections.abc import Callable, Iterator

from allocator.program import (
    Affine,
    Array,
    Bytes,
    Names,
    Record,
    Ref,
    assign,
    caller_input,
    caller_output,
    declare,
    format_of,
    loop,
    named,
    require,
    view,
)
from dilithium_lab.engine import Options, copy, equal, zero

from .formats import (
    PACKED_NTT,
    POLY_NTT,
    SEED,
    Packed,
    ciphertext,
    decapsulation_key,
    encapsulation_key,
)
from .kernels import (
    MASK,
    add,
    add_poly_cbd,
    add_product,
    add_sampled_product,
    compare,
    compress,
    decompress,
    encode,
    expand_seed,
    hash_g,
    hash_h,
    hash_j,
    inverse_ntt,
    is_reduced,
    ntt,
    prf,
    sample_poly_cbd,
    select,
    subtract,
)
from .spec import Parameters

MODULUS_CHECK, HASH_CHECK = "the modulus of ek", "the hash of dk"


def keygen(v: Names, p: Parameters, options: Options) -> None:
    """Algorithms 13 and 16. ŝ is read back from dk, so there is nothing to cache."""
    ek = v.ek = caller_output(encapsulation_key(p))
    dk = v.dk = caller_output(decapsulation_key(p))
    v.seed = caller_input(Bytes(64), secret=True)
    seed = view(v.seed, Record("d ‖ z", {"d": SEED, "z": SEED}))

    v.sigma = expand_seed(ek.rho, seed.d, p.k)
    with loop(p.k) as i:
        v.s = sample_poly_cbd(named("noise", prf(p.eta1, v.sigma, i)))
        v.s_hat = ntt(v.s)
        dk.s_hat[i] = encode(v.s_hat)
    with loop(p.k) as i:
        v.e = sample_poly_cbd(named("noise", prf(p.eta1, v.sigma, p.k + i)))
        v.t_hat = ntt(v.e)
        with loop(p.k) as j:
            add_sampled_product(v.t_hat, ek.rho, j, i, dk.s_hat[j])
        ek.t_hat[i] = encode(v.t_hat)
    dk.ek = copy(ek)
    dk.h = hash_h(_bytes(ek))
    dk.z = copy(seed.z)


def encaps(v: Names, p: Parameters, options: Options) -> None:
    """The input check of section 7.2, then algorithm 17."""
    v.ct = caller_output(ciphertext(p))
    v.secret = caller_output(SEED)
    v.ek = caller_input(encapsulation_key(p))
    v.m = caller_input(SEED, secret=True)

    with loop(p.k) as i:
        require(is_reduced(v.ek.t_hat[i]), MODULUS_CHECK)
    v.h = hash_h(_bytes(v.ek))
    v.r = hash_g(v.secret, v.m, v.h)
    encrypt(v, p, options, v.ek, emit=assign)


def decaps(v: Names, p: Parameters, options: Options) -> None:
    """The input check of section 7.3, then algorithm 18. c′ is compared as it is made."""
    v.secret = caller_output(SEED)
    v.ct = caller_input(ciphertext(p))
    dk = v.dk = caller_input(decapsulation_key(p))

    v.test = hash_h(_bytes(dk.ek))
    require(equal(v.test, dk.h), HASH_CHECK)
    v.m = decrypt(v, p, dk.s_hat)
    v.K = declare(SEED)
    v.r = hash_g(v.K, _bytes(v.m), dk.h)
    v.differs = zero(MASK)
    encrypt(v, p, options, dk.ek, emit=lambda c, new: compare(v.differs, named("c_prime", new), c))
    v.K_bar = hash_j(dk.z, _bytes(v.ct))
    assign(v.secret, select(v.differs, v.K_bar, v.K))


def encrypt(
    v: Names, p: Parameters, options: Options, ek: Ref, emit: Callable[[Ref, Ref], object]
) -> None:
    """Algorithm 14, on m and r. `emit` is given each part of ct, and its new value."""
    y = Vector(p, options, v.r)
    with loop(p.k) as i:
        v.u_hat = zero(POLY_NTT)
        for j, y_hat in y.transforms():
            add_sampled_product(v.u_hat, ek.rho, i, j, y_hat)
        v.u = inverse_ntt(v.u_hat)
        add_poly_cbd(v.u, named("e1", prf(p.eta2, v.r, p.k + i)))
        emit(v.ct.c1[i], compress(v.u, p.du))

    v.v_hat = zero(POLY_NTT)
    for j, y_hat in y.transforms():
        add_product(v.v_hat, ek.t_hat[j], y_hat)
    v.v = inverse_ntt(v.v_hat)
    add_poly_cbd(v.v, named("e2", prf(p.eta2, v.r, 2 * p.k)))
    v.mu = decompress(view(v.m, Packed(1)), 1)
    add(v.v, v.mu)
    emit(v.ct.c2, compress(v.v, p.dv))


def decrypt(v: Names, p: Parameters, s_hat: Ref) -> Ref:
    """Algorithm 15, on ct."""
    v.su_hat = zero(POLY_NTT)
    with loop(p.k) as i:
        v.u_prime = decompress(v.ct.c1[i], p.du)
        v.u_prime_hat = ntt(v.u_prime)
        add_product(v.su_hat, s_hat[i], v.u_prime_hat)
    v.su = inverse_ntt(v.su_hat)
    v.w = decompress(v.ct.c2, p.dv)
    subtract(v.w, v.su)
    return compress(v.w, 1)


class Vector:
    """ŷ, which each of k + 1 products needs. This is where RAM is traded for time.

    Its first polynomials are kept transformed. Of the next ones only the PRF's bytes are kept, and
    the rest are made again from r each time.
    """

    def __init__(self, p: Parameters, options: Options, r: Ref) -> None:
        self._p, self._r = p, r
        kept = self._kept = options.ntt_cache
        hashed = self._hashed = min(kept + options.noise_cache, p.k)
        if kept:
            storage, store = (POLY_NTT, copy) if options.cache_bits == 16 else (PACKED_NTT, encode)
            self._ntts = named("y_hat_cache", declare(Array(storage, kept)))
            with loop(kept, name="j") as j:
                self._ntts[j] = store(self._transform(self._noise(j)))
        if hashed > kept:
            self._noises = named("noise_cache", declare(Array(Bytes(64 * p.eta1), hashed - kept)))
            with loop(kept, hashed, name="j") as j:
                self._noises[j - kept] = prf(p.eta1, r, j)

    def transforms(self) -> Iterator[tuple[Affine, Ref]]:
        """Each j with ŷ[j]. The caller's steps are recorded inside these loops."""
        for j in _span(0, self._kept):
            yield j, self._ntts[j]
        for j in _span(self._kept, self._hashed):
            yield j, self._transform(self._noises[j - self._kept])
        for j in _span(self._hashed, self._p.k):
            yield j, self._transform(self._noise(j))

    def _noise(self, j: Affine) -> Ref:
        return named("noise", prf(self._p.eta1, self._r, j))

    def _transform(self, noise: Ref) -> Ref:
        return named("y_hat", ntt(named("y", sample_poly_cbd(noise))))


def _span(start: int, stop: int) -> Iterator[Affine]:
    """A loop that may have no turns."""
    if start < stop:
        with loop(start, stop, name="j") as j:
            yield j


def _bytes(ref: Ref) -> Ref:
    return view(ref, Bytes(format_of(ref).size))
