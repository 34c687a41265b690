"""The twelve parameter sets, and the differences between the four versions as data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from types import MappingProxyType

from allocator.errors import InputError, choose

Q = 8380417
N = 256
RHO_BYTES = 32
KEY_BYTES = 32

# FIPS 204 appendix C lets a signer give up, but only after so many attempts that it never will.
MAX_ATTEMPTS = 1000


@dataclass(frozen=True)
class Version:
    """What sets one version apart from the others."""

    name: str
    title: str
    seed_bytes: int
    sigma_bytes: int
    tr_bytes: int
    mu_bytes: int
    rnd_bytes: int
    secret_shake: int  # 128 or 256: the stream behind s1 and s2
    expands_seed: bool = True  # otherwise the seed is rho, sigma and K themselves
    binds_dimensions: bool = False  # k and l are hashed with the seed
    hedged: bool = False  # rnd is hashed into the mask seed; otherwise it is the mask seed
    frames_message: bool = False  # contexts and pre-hashing exist
    mask_by_rejection: bool = False  # y lies in [1 - gamma1, gamma1 - 1]
    explicit_challenge: bool = False  # the signature ends with c, and has no hash in front


ROUND2 = Version(
    "round2",
    "round 2",
    seed_bytes=96,
    sigma_bytes=32,
    tr_bytes=48,
    mu_bytes=48,
    rnd_bytes=48,
    secret_shake=128,
    expands_seed=False,
    mask_by_rejection=True,
    explicit_challenge=True,
)
ROUND30 = Version(
    "round3.0",
    "round 3.0",
    seed_bytes=32,
    sigma_bytes=32,
    tr_bytes=48,
    mu_bytes=48,
    rnd_bytes=48,
    secret_shake=128,
)
ROUND31 = Version(
    "round3.1",
    "round 3.1",
    seed_bytes=32,
    sigma_bytes=64,
    tr_bytes=32,
    mu_bytes=64,
    rnd_bytes=64,
    secret_shake=256,
)
FIPS204 = replace(
    ROUND31,
    name="fips204",
    title="FIPS 204",
    tr_bytes=64,
    rnd_bytes=32,
    binds_dimensions=True,
    hedged=True,
    frames_message=True,
)


@dataclass(frozen=True)
class Parameters:
    """One parameter set (FIPS 204 table 1), and the sizes that follow from it (table 2)."""

    name: str
    version: Version
    k: int
    l: int
    d: int
    eta: int
    tau: int
    beta: int
    gamma1: int
    gamma2: int
    omega: int
    c_tilde_bytes: int

    def __hash__(self) -> int:
        """Many caches are keyed by a set, so it leaves the numbers to `==`."""
        return hash(self.name)

    @property
    def seed_bytes(self) -> int:
        return self.version.seed_bytes

    @property
    def sigma_bytes(self) -> int:
        return self.version.sigma_bytes

    @property
    def tr_bytes(self) -> int:
        return self.version.tr_bytes

    @property
    def mu_bytes(self) -> int:
        return self.version.mu_bytes

    @property
    def mask_seed_bytes(self) -> int:
        return self.version.mu_bytes

    @property
    def rnd_bytes(self) -> int:
        return self.version.rnd_bytes

    @property
    def t1_bits(self) -> int:
        return (Q - 1).bit_length() - self.d

    @property
    def s_bits(self) -> int:
        return (2 * self.eta).bit_length()

    @property
    def z_bits(self) -> int:
        return 1 + (self.gamma1 - 1).bit_length()

    @property
    def z_offset(self) -> int:
        """The largest coefficient of y. Both y and z are packed as their distance below it."""
        return self.gamma1 - 1 if self.version.mask_by_rejection else self.gamma1

    @property
    def w1_bits(self) -> int:
        return ((Q - 1) // (2 * self.gamma2) - 1).bit_length()

    @property
    def pk_bytes(self) -> int:
        return RHO_BYTES + 32 * self.k * self.t1_bits

    @property
    def sk_bytes(self) -> int:
        polynomials = 32 * ((self.l + self.k) * self.s_bits + self.k * self.d)
        return RHO_BYTES + KEY_BYTES + self.tr_bytes + polynomials

    @property
    def sig_bytes(self) -> int:
        return self.c_tilde_bytes + 32 * self.l * self.z_bits + self.omega + self.k


def _standard_sets() -> list[Parameters]:
    by_88, by_32, by_16 = (Q - 1) // 88, (Q - 1) // 32, (Q - 1) // 16
    # name, version, k, l, d, eta, tau, beta, gamma1, gamma2, omega, c_tilde_bytes
    ml_dsa = {
        2: Parameters("ML-DSA-44", FIPS204, 4, 4, 13, 2, 39, 78, 2**17, by_88, 80, 32),
        3: Parameters("ML-DSA-65", FIPS204, 6, 5, 13, 4, 49, 196, 2**19, by_32, 55, 48),
        5: Parameters("ML-DSA-87", FIPS204, 8, 7, 13, 2, 60, 120, 2**19, by_32, 75, 64),
    }
    round3 = [
        replace(p, name=f"Dilithium{level}{suffix}", version=version, c_tilde_bytes=32)
        for version, suffix in ((ROUND31, ""), (ROUND30, "-r3.0"))
        for level, p in ml_dsa.items()
    ]
    round2 = [
        Parameters("Dilithium2-r2", ROUND2, 4, 3, 14, 6, 60, 325, by_16, by_32, 80, 40),
        Parameters("Dilithium3-r2", ROUND2, 5, 4, 14, 5, 60, 275, by_16, by_32, 96, 40),
        Parameters("Dilithium4-r2", ROUND2, 6, 5, 14, 3, 60, 175, by_16, by_32, 120, 40),
    ]
    return [*ml_dsa.values(), *round3, *round2]


SETS: Mapping[str, Parameters] = MappingProxyType({p.name: p for p in _standard_sets()})


def parameters(name: str | Parameters) -> Parameters:
    """Look up a set by name; a `Parameters` stands for itself."""
    if isinstance(name, Parameters):
        return name
    return SETS[choose("parameter set", name, SETS)]


def custom_parameters(
    k: int,
    l: int,
    eta: int,
    tau: int,
    gamma1: int,
    gamma2: int,
    omega: int,
    *,
    name: str = "custom",
    c_tilde_bytes: int = 32,
) -> Parameters:
    """FIPS 204 with numbers of your own. They are checked to work, not to be secure."""
    k, l = _within("k", k, 1, 32), _within("l", l, 1, 32)
    eta = _within("eta", eta, 2, 4)
    tau = _within("tau", tau, 1, 64)  # SampleInBall has 64 sign bits
    gamma1 = _within("gamma1", gamma1, 2, 2**21)
    gamma2 = _within("gamma2", gamma2, 2**11, (Q - 1) // 4)
    omega = _within("omega", omega, 1, 255)  # the totals of hints are single bytes
    c_tilde_bytes = _within("c_tilde_bytes", c_tilde_bytes, 16, 64)
    beta = tau * eta
    if eta == 3:
        raise InputError("eta must be 2 or 4: FIPS 204 has a sampler for no other")
    if gamma1 & (gamma1 - 1):
        raise InputError(f"gamma1 must be a power of two, such as {1 << gamma1.bit_length()}")
    if gamma1 <= beta:
        raise InputError(f"gamma1 must exceed beta = tau * eta = {beta}, or no z can pass")
    if (Q - 1) % (2 * gamma2):
        raise InputError("2 * gamma2 must divide q - 1 = 2^13 * 3 * 11 * 31; try 95232 or 261888")
    if name.lower().replace("_", "-") in map(str.lower, SETS):
        raise InputError(f"{name!r} is a standard set; give yours another name")
    return Parameters(name, FIPS204, k, l, 13, eta, tau, beta, gamma1, gamma2, omega, c_tilde_bytes)


def _within(name: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
    return int(value)
