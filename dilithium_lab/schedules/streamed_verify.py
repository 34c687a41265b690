"""Verification (FIPS 204 algorithm 8) from storage that may give other bytes at each read.

The key is read once, and hashed as it is used; the verdict waits for that hash to match the
trusted tr. The signature is read once for each group of rows. Each such pass chains all that it
reads into a digest, which must equal that of the first pass. So every row sees the same signature,
and each check is made on the very copy that is then used.
"""

from allocator.program import (
    Affine,
    Bytes,
    Names,
    Ref,
    assign,
    caller_input,
    caller_reader,
    declare,
    format_of,
    named,
    read,
    require,
    view,
    when,
)
from dilithium_lab.kernels import formats
from dilithium_lab.kernels.arithmetic import packed_norm_below
from dilithium_lab.kernels.hashing import (
    absorb,
    copy,
    equal,
    finish_commitment,
    finish_hash,
    start_hash,
    zero,
)
from dilithium_lab.kernels.rounding import absorb_hinted, hints_are_well_formed
from dilithium_lab.kernels.streaming import chain
from dilithium_lab.schedules.matrix import Matrix, Vector, groups
from dilithium_lab.schedules.options import Options
from dilithium_lab.schedules.verify import challenge_times_t1
from dilithium_lab.spec.parameters import Parameters

_LEAST_DIGEST_BYTES = 32


def verify_stream(v: Names, p: Parameters, options: Options) -> None:
    sig = v.sig = caller_reader(formats.signature(p, secret=False))
    v.mu = caller_input(Bytes(p.mu_bytes))
    pk = v.pk = caller_reader(formats.public_key(p))
    v.tr = caller_input(Bytes(p.tr_bytes))

    v.rho = read(pk.rho)
    a = Matrix.from_seed(p, options, v.rho)
    reads = _Reads(p)

    def z_of(j: Affine) -> Ref:
        z = reads.fetch("z", sig.z[j])
        require(packed_norm_below(z, p.gamma1 - p.beta), "z")
        return z

    def t1_of(i: Affine) -> Ref:
        t1 = named("t1", read(pk.t1[i]))
        absorb(v.pk_hash, _as_bytes(t1))
        return t1

    def challenge_and_hints() -> tuple[Ref, Ref]:
        c_tilde, h = reads.fetch("c_tilde", sig.c_tilde), reads.fetch("h", sig.h)
        require(hints_are_well_formed(h, p), "hints")
        return c_tilde, h

    z = Vector("z", z_of, cached=options.vector_cache, bits=options.cache_bits)
    if options.reread == "z":
        c_tilde, h = challenge_and_hints()
        ct1 = challenge_times_t1(p, options, c_tilde, t1_of)
    v.pk_hash, v.transcript = start_hash(v.rho), start_hash(v.mu)
    if reads_again(p, options):
        reads.bind_passes()
    for first, count in groups(0, p.k, options.rows):
        reads.start_pass()
        w_hat = a.times(z, first, count, "w")
        if options.reread == "all":
            c_tilde, h = challenge_and_hints()
        reads.end_pass(first)
        if options.reread == "all":
            ct1 = challenge_times_t1(p, options, c_tilde, t1_of)
        for w, row in ct1.subtract_from(w_hat, a, first, count):
            absorb_hinted(v.transcript, w, h, row, p)
    require(equal(named("pk_digest", finish_hash(v.pk_hash, p.tr_bytes)), v.tr), "key")
    require(equal(named("c_tilde_prime", finish_commitment(v.transcript, p)), c_tilde), "hash")


def reads_again(p: Parameters, options: Options) -> bool:
    """Whether any part of the signature is read more than once."""
    return bool(options.rows < p.k and (options.vector_cache < p.l or options.reread == "all"))


class _Reads:
    """The reads of a signature. Those that lie in a pass are bound to the first pass's.

    A forger chooses both versions of the signature, so the digest must resist collisions. It is as
    long as c̃, which FIPS 204 sizes for just that at each level.
    """

    def __init__(self, p: Parameters) -> None:
        self._format = Bytes(max(p.c_tilde_bytes, _LEAST_DIGEST_BYTES))
        self._first: Ref | None = None
        self._running: Ref | None = None

    def bind_passes(self) -> None:
        self._first = named("first_digest", declare(self._format))

    def start_pass(self) -> None:
        if self._first is not None:
            self._running = named("digest", zero(self._format))

    def fetch(self, name: str, part: Ref) -> Ref:
        data = named(name, read(part))
        if self._running is not None:
            chain(self._running, _as_bytes(data))
        return data

    def end_pass(self, first_row: Affine) -> None:
        if self._first is None or self._running is None:
            return
        if first_row.bounds()[0] == 0:
            with when(first_row < 1):
                assign(self._first, copy(self._running))
        require(equal(self._running, self._first), "reread")


def _as_bytes(ref: Ref) -> Ref:
    return view(ref, Bytes(format_of(ref).size))
