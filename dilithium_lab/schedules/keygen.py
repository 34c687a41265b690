"""Key generation (FIPS 204 algorithm 6). It reads s1 and s2 back from the key that it writes."""

from collections.abc import Iterator

from allocator.program import (
    Affine,
    Bytes,
    Names,
    Ref,
    caller_input,
    caller_output,
    declare,
    loop,
    require,
    view,
)
from dilithium_lab.kernels import formats
from dilithium_lab.kernels.hashing import copy, equal, expand_seed, hash_bytes
from dilithium_lab.kernels.rounding import power2round
from dilithium_lab.kernels.sampling import sample_secret
from dilithium_lab.schedules.keys import BAD_KEY, checked_key
from dilithium_lab.schedules.matrix import Element, Matrix, Vector, groups
from dilithium_lab.schedules.options import Options
from dilithium_lab.spec.parameters import Parameters


def keygen(v: Names, p: Parameters, options: Options) -> None:
    pk = v.pk = caller_output(formats.public_key(p))
    sk = v.sk = caller_output(formats.secret_key(p))
    v.seed = caller_input(Bytes(p.seed_bytes), secret=True)

    v.sigma = expand_seed(pk.rho, sk.K, v.seed, p)
    sk.rho = copy(pk.rho)
    with loop(p.l, name="j") as j:
        sk.s1[j] = sample_secret(v.sigma, j, p)
    with loop(p.k) as i:
        sk.s2[i] = sample_secret(v.sigma, p.l + i, p)

    for t, row in rows_of_t(p, options, pk.rho, sk.s1.__getitem__):
        power2round(pk.t1[row], sk.t0[row], t, sk.s2[row], p.d)
    sk.tr = hash_bytes(view(pk, Bytes(p.pk_bytes)), p.tr_bytes)


def public_key(v: Names, p: Parameters, options: Options) -> None:
    """The public key of a secret key, whose own t0 and tr must agree with it."""
    pk = v.pk = caller_output(formats.public_key(p))
    sk = checked_key(v, p)
    pk.rho = copy(sk.rho)
    t0_bytes = Bytes(formats.packed_t0(p).size)
    for t, row in rows_of_t(p, options, sk.rho, sk.s1.__getitem__):
        v.t0 = declare(formats.packed_t0(p))
        power2round(pk.t1[row], v.t0, t, sk.s2[row], p.d)
        require(equal(view(v.t0, t0_bytes), view(sk.t0[row], t0_bytes)), BAD_KEY)
    v.tr = hash_bytes(view(pk, Bytes(p.pk_bytes)), p.tr_bytes)
    require(equal(v.tr, sk.tr), BAD_KEY)


def rows_of_t(
    p: Parameters, options: Options, rho: Ref, packed_s1: Element
) -> Iterator[tuple[Ref, Affine]]:
    """Each row of A·s1, in order, with its number."""
    a = Matrix.from_seed(p, options, rho)
    s1 = Vector("s1", packed_s1, cached=options.vector_cache, bits=options.cache_bits)
    for first, count in groups(0, p.k, options.rows):
        t = a.inverse(a.times(s1, first, count, "t"), "t")
        with loop(count) as i:
            yield t[i], first + i
