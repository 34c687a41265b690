"""The public half of key generation (FIPS 204 algorithm 6), written out a row at a time."""

from allocator.program import (
    Affine,
    Array,
    Bytes,
    Names,
    Ref,
    caller_input,
    caller_writer,
    declare,
    loop,
    named,
    write,
)
from dilithium_lab.kernels import formats
from dilithium_lab.kernels.hashing import expand_seed
from dilithium_lab.kernels.sampling import sample_secret
from dilithium_lab.kernels.streaming import round_to_t1
from dilithium_lab.schedules.keygen import rows_of_t
from dilithium_lab.schedules.matrix import Element
from dilithium_lab.schedules.options import Options
from dilithium_lab.spec.parameters import Parameters


def public_key_stream(v: Names, p: Parameters, options: Options) -> None:
    pk = v.pk = caller_writer(formats.public_key(p))
    v.seed = caller_input(Bytes(p.seed_bytes), secret=True)

    v.rho, v.K = declare(formats.RHO), declare(formats.KEY)
    v.sigma = expand_seed(v.rho, v.K, v.seed, p)
    write(pk.rho, v.rho)
    for t, row in rows_of_t(p, options, v.rho, _s1(p, options, v.sigma)):
        v.s2 = sample_secret(v.sigma, p.l + row, p)
        v.t1 = round_to_t1(t, v.s2, p)
        write(pk.t1[row], v.t1)


def _s1(p: Parameters, options: Options, sigma: Ref) -> Element:
    """Packed s1, which has no secret key to wait in."""

    def sample(j: Affine) -> Ref:
        return named("s1", sample_secret(sigma, j, p))

    if options.s1 == "recompute":
        return sample
    kept = named("s1", declare(Array(formats.packed_s(p), p.l)))
    with loop(p.l, name="j") as j:
        kept[j] = sample_secret(sigma, j, p)
    return kept.__getitem__
