"""Key generation (FIPS 204 algorithm 6). It reads s1 and s2 back from the key that it writes."""

from allocator.program import Bytes, Names, caller_input, caller_output, loop, view
from dilithium_lab.kernels.formats import public_key, secret_key
from dilithium_lab.kernels.hashing import copy, expand_seed, hash_bytes
from dilithium_lab.kernels.rounding import power2round
from dilithium_lab.kernels.sampling import sample_secret
from dilithium_lab.schedules.matrix import Matrix, Vector, groups
from dilithium_lab.schedules.options import Options
from dilithium_lab.spec.parameters import Parameters


def keygen(v: Names, p: Parameters, options: Options) -> None:
    pk = v.pk = caller_output(public_key(p))
    sk = v.sk = caller_output(secret_key(p))
    v.seed = caller_input(Bytes(p.seed_bytes), secret=True)

    v.sigma = expand_seed(pk.rho, sk.K, v.seed, p)
    sk.rho = copy(pk.rho)
    with loop(p.l, name="j") as j:
        sk.s1[j] = sample_secret(v.sigma, j, p)
    with loop(p.k) as i:
        sk.s2[i] = sample_secret(v.sigma, p.l + i, p)

    a = Matrix.from_seed(p, options, pk.rho)
    s1 = Vector("s1", sk.s1.__getitem__, cached=options.vector_cache, bits=options.cache_bits)
    for first, count in groups(0, p.k, options.rows):
        t = a.inverse(a.times(s1, first, count, "t"), "t")
        with loop(count) as i:
            power2round(pk.t1[first + i], sk.t0[first + i], t[i], sk.s2[first + i], p.d)
    sk.tr = hash_bytes(view(pk, Bytes(p.pk_bytes)), p.tr_bytes)
