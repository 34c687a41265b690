"""The hardware's keygen, sign and verify (figures 3 to 5), in the schedule language."""

from functools import cache

from allocator.errors import InputError, choose
from allocator.program import (
    Array,
    Bytes,
    Names,
    Program,
    Ref,
    caller_input,
    caller_output,
    declare,
    loop,
    record,
    require,
    retry,
    view,
)
from dilithium_lab.fpga import kernels as k
from dilithium_lab.fpga.storage import POLYNOMIAL
from dilithium_lab.kernels import formats, hashing
from dilithium_lab.schedules.labels import LABELS
from dilithium_lab.spec.parameters import MAX_ATTEMPTS, Parameters, parameters
from dilithium_lab.tradeoffs.rejection import pass_rates

_LABELS = LABELS | {"y": "ŷ→z", "w": "ŵ→w₀→r₀"}


def keygen(v: Names, p: Parameters) -> None:
    v.seed = caller_input(Bytes(p.seed_bytes), secret=True)
    v.pk = caller_output(formats.public_key(p))
    v.sk = caller_output(formats.secret_key(p))
    v.sigma = hashing.expand_seed(v.pk.rho, v.sk.K, v.seed, p)
    v.sk.rho = hashing.copy(v.pk.rho)

    v.s1_hat = _vector(p.l)
    with loop(p.l) as j:
        k.sample_s1(p, v.sigma, j, v.sk.s1[j], v.s1_hat[j])
    # There is one Keccak core, and it will be hashing t1 when s2 is needed.
    v.s2 = _vector(p.k)
    with loop(p.k) as i:
        k.sample_s2(p, v.sigma, p.l + i, v.sk.s2[i], v.s2[i])

    v.w_hat = _vector(p.k)
    _times_a(v, p, v.w_hat, v.pk.rho, v.s1_hat)

    v.keccak = hashing.start_hash(v.pk.rho)
    with loop(p.k) as i:
        k.round_t(p, v.w_hat[i], v.s2[i], v.pk.t1[i], v.sk.t0[i], v.keccak)
    v.sk.tr = hashing.finish_hash(v.keccak, p.tr_bytes)


def sign(v: Names, p: Parameters) -> None:
    """Algorithm 2 of the paper. y holds ŷ and then z; w holds ŵ, then w0, then r0."""
    v.sk = caller_input(formats.secret_key(p))
    v.message = caller_input(formats.MESSAGE)
    v.rnd = caller_input(formats.RND, secret=True)
    v.sig = caller_output(formats.signature(p, secret=False))
    v.s1_hat, v.s2_hat, v.t0_hat = _vector(p.l), _vector(p.k), _vector(p.k)
    for name, count in (("s1", p.l), ("s2", p.k), ("t0", p.k)):
        with loop(count) as i:
            getattr(v, f"{name}_hat")[i] = k.load_secret(getattr(v.sk, name)[i])

    v.mu = hashing.hash_message(v.sk.tr, v.message, p)
    v.mask_seed = hashing.derive_mask_seed(v.sk.K, v.rnd, v.mu, p)
    passes = pass_rates(p)
    with retry(MAX_ATTEMPTS) as attempt:
        v.y = _vector(p.l)
        with loop(p.l) as j:
            v.y[j] = k.sample_mask(p, v.mask_seed, attempt * p.l + j)

        v.w = _vector(p.k)
        _times_a(v, p, v.w, v.sk.rho, v.y)

        v.keccak = hashing.start_hash(v.mu)
        with loop(p.k) as i:
            k.commit(p, v.w[i], v.keccak)
        v.c_tilde = hashing.finish_hash(v.keccak, p.c_tilde_bytes)
        v.c = k.sample_in_ball(p, v.c_tilde)
        v.c_hat = k.transform_c(v.c)

        v.hints = hashing.zero(Bytes(p.omega + p.k))
        v.count = hashing.zero(k.COUNTER)
        with loop(p.l) as j:
            require(k.respond(p, v.y[j], v.c_hat, v.s1_hat[j]), "z", passes.z)
        with loop(p.k) as i:
            require(k.subtract_cs2(p, v.w[i], v.c_hat, v.s2_hat[i]), "r0", passes.r0)
        with loop(p.k) as i:
            small = k.add_hints(p, v.hints, v.count, i, v.w[i], v.c_hat, v.t0_hat[i])
            require(small, "ct0", passes.ct0)
        require(k.few_hints(p, v.count), "hints", passes.hints)

    v.sig.c_tilde = hashing.copy(v.c_tilde)
    with loop(p.l) as j:
        v.sig.z[j] = k.pack_z(p, v.y[j])
    v.sig.h = hashing.copy(v.hints)


def verify(v: Names, p: Parameters) -> None:
    v.pk = caller_input(formats.public_key(p))
    v.message = caller_input(formats.MESSAGE)
    v.sig = caller_input(formats.signature(p, secret=False))
    v.tr = hashing.hash_bytes(view(v.pk, Bytes(p.pk_bytes)), p.tr_bytes)
    v.t1_hat = _vector(p.k)
    with loop(p.k) as i:
        v.t1_hat[i] = k.load_t1(p, v.pk.t1[i])

    require(k.hints_well_formed(p, v.sig.h), "hints")
    v.mu = hashing.hash_message(v.tr, v.message, p)
    v.c = k.sample_in_ball(p, v.sig.c_tilde)
    v.c_hat = k.transform_c(v.c)
    v.z_hat = _vector(p.l)
    with loop(p.l) as j:
        require(k.load_z(p, v.sig.z[j], v.z_hat[j]), "z")

    v.w_hat = _vector(p.k)
    _times_a(v, p, v.w_hat, v.pk.rho, v.z_hat)

    v.keccak = hashing.start_hash(v.mu)
    with loop(p.k) as i:
        k.recommit(p, v.sig.h, i, v.w_hat[i], v.c_hat, v.t1_hat[i], v.keccak)
    v.c_tilde = hashing.finish_hash(v.keccak, p.c_tilde_bytes)
    require(hashing.equal(v.c_tilde, v.sig.c_tilde), "hash")


_SCHEDULES = {"keygen": keygen, "sign": sign, "verify": verify}
OPERATIONS = tuple(_SCHEDULES)


def resolve(parameter_set: str | Parameters, operation: str) -> tuple[Parameters, str]:
    """Check a user's choice of set and operation."""
    p = parameters(parameter_set)
    if p.version.explicit_challenge:
        raise InputError(
            f"the FPGA design is for round 3, and {p.name} is round 2; choose a round-3 or "
            "ML-DSA set, such as Dilithium5"
        )
    return p, choose("operation", operation, OPERATIONS)


@cache
def program(p: Parameters, operation: str) -> Program:
    return record(lambda v: _SCHEDULES[operation](v, p), f"{p.name} {operation}", _LABELS)


def _times_a(v: Names, p: Parameters, w_hat: Ref, rho: Ref, x_hat: Ref) -> None:
    """ŵ ← Â∘x̂, with each entry of Â made as it is needed.

    A product reads and writes a word in every cycle, so each needs a port of its own. The sum
    goes to and fro between two places, which lets the allocator count both.
    """
    v.partial = declare(POLYNOMIAL)
    with loop(p.k) as i:
        sums = [v.partial if (p.l - j) % 2 == 0 else w_hat[i] for j in range(p.l)]
        k.multiply(sums[0], rho, i, x_hat[0])
        for j in range(1, p.l):
            k.multiply_add(sums[j], sums[j - 1], rho, i, j, x_hat[j])


def _vector(length: int) -> Ref:
    return declare(Array(POLYNOMIAL, length))
