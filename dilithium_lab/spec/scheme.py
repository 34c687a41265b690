"""Key generation, signing and verification (FIPS 204 sections 5 and 6), for every version."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from allocator.errors import InputError
from dilithium_lab.spec import arguments, packing, sampling
from dilithium_lab.spec.hashing import Shake, shake256
from dilithium_lab.spec.ntt import inverse_ntt, matrix_vector_ntt, ntt
from dilithium_lab.spec.parameters import MAX_ATTEMPTS, Parameters, parameters
from dilithium_lab.spec.ring import Poly
from dilithium_lab.spec.rounding import (
    centered,
    decompose,
    high_bits,
    make_hint,
    norm,
    power2round,
    use_hint,
)

Value: TypeAlias = bytes | int | str | Poly
Observer: TypeAlias = Callable[[str, Value], object]

REJECTIONS = ("z", "r0", "ct0", "hints")


class TooManyAttempts(InputError):
    """Signing reached its cap on attempts."""

    def __init__(self, cap: int) -> None:
        super().__init__(cap)

    def __str__(self) -> str:
        return (
            f"signing gave up after {self.args[0]} attempts; check the secret key, the cap, "
            "and for a set of your own its rejection rate"
        )


@dataclass(frozen=True)
class Scheme:
    """One parameter set's operations.

    `observer(name, value)` is called with each intermediate value. In signing, "attempt" (from 0)
    opens each attempt, and "rejected" closes a failed one with the first of `REJECTIONS` that
    applies. In verification, "rejected" names the check that failed: "length", "challenge",
    "hints", "z" or "hash".
    """

    parameters: Parameters
    observer: Observer | None = None
    max_attempts: int = MAX_ATTEMPTS

    def __post_init__(self) -> None:
        most = 2**16 // self.parameters.l
        if not 1 <= self.max_attempts <= most:
            raise InputError(f"max_attempts must be 1 to {most}, or the 16-bit mask counter wraps")

    def __repr__(self) -> str:
        return f"<Scheme {self.parameters.name}>"

    def keygen(self, seed: bytes | None = None) -> tuple[bytes, bytes]:
        """Algorithms 1 and 6: (pk, sk), from fresh randomness unless a seed is given."""
        p = self.parameters
        rho, sigma, key = sampling.expand_seed(p, arguments.check_seed(p, seed))
        a_hat = sampling.expand_a(p, rho)
        s1, s2 = sampling.expand_s(p, sigma)
        s1_hat = ntt(s1)
        t = inverse_ntt(matrix_vector_ntt(a_hat, s1_hat)) + s2
        t1, t0 = power2round(t, p.d)
        pk = packing.pk_encode(p, rho, t1)
        tr = shake256(pk, p.tr_bytes)
        sk = packing.sk_encode(p, rho, key, tr, s1, s2, t0)
        self._show(rho=rho, sigma=sigma, K=key, A_hat=a_hat, s1=s1, s2=s2, s1_hat=s1_hat)
        self._show(t=t, t1=t1, t0=t0, pk=pk, tr=tr, sk=sk)
        return pk, sk

    def public_key(self, sk: bytes) -> bytes:
        """The public key of a secret key. One whose parts do not belong together is refused."""
        pk, flaw = audit_secret_key(self.parameters, arguments.check_sk(self.parameters, sk))
        if flaw:
            raise InputError(f"the secret key is damaged: {flaw}; generate it again from its seed")
        return pk

    def sign(
        self,
        sk: bytes,
        message: bytes,
        context: bytes | None = b"",
        *,
        deterministic: bool = False,
        rnd: bytes | None = None,
        prehash: str | None = None,
    ) -> bytes:
        """Algorithm 2, or 4 if `prehash` names a hash. Hedged, unless told otherwise."""
        m_prime = arguments.frame_message(self.parameters, message, context, prehash)
        return self.sign_internal(sk, m_prime, deterministic=deterministic, rnd=rnd)

    def sign_internal(
        self, sk: bytes, message: bytes, *, deterministic: bool = False, rnd: bytes | None = None
    ) -> bytes:
        """Algorithm 7: `message` is M', already framed."""
        p = self.parameters
        sk = arguments.check_sk(p, sk)
        mu = self._mu(packing.split(packing.sk_layout(p), sk)["tr"], message)
        return self._sign(sk, mu, arguments.choose_rnd(p, deterministic, rnd))

    def sign_mu(
        self, sk: bytes, mu: bytes, *, deterministic: bool = False, rnd: bytes | None = None
    ) -> bytes:
        """Algorithm 7 with an external mu."""
        p = self.parameters
        sk, mu = arguments.check_sk(p, sk), arguments.check_mu(p, mu)
        return self._sign(sk, mu, arguments.choose_rnd(p, deterministic, rnd))

    def verify(
        self,
        pk: bytes,
        message: bytes,
        signature: bytes,
        context: bytes | None = b"",
        *,
        prehash: str | None = None,
    ) -> bool:
        """Algorithm 3, or 5 if `prehash` names a hash. A malformed signature is False."""
        m_prime = arguments.frame_message(self.parameters, message, context, prehash)
        return self.verify_internal(pk, m_prime, signature)

    def verify_internal(self, pk: bytes, message: bytes, signature: bytes) -> bool:
        """Algorithm 8: `message` is M', already framed."""
        p = self.parameters
        tr = shake256(arguments.check_pk(p, pk), p.tr_bytes)
        return self.verify_mu(pk, self._mu(tr, message), signature)

    def verify_mu(self, pk: bytes, mu: bytes, signature: bytes) -> bool:
        """Algorithm 8 with an external mu."""
        p = self.parameters
        pk, mu = arguments.check_pk(p, pk), arguments.check_mu(p, mu)
        signature = arguments.as_bytes("signature", signature)
        self._show(mu=mu)
        if len(signature) != p.sig_bytes:
            return self._reject("length")
        rho, t1 = packing.pk_decode(p, pk)
        c_tilde, z, h = packing.sig_decode(p, signature)
        self._show(rho=rho, t1=t1, c_tilde=c_tilde, z=z)
        if not sampling.challenge_is_well_formed(p, c_tilde):
            return self._reject("challenge")
        if h is None:
            return self._reject("hints")
        if norm(z) >= p.gamma1 - p.beta:
            return self._reject("z")
        a_hat = sampling.expand_a(p, rho)
        c = sampling.sample_in_ball(p, c_tilde)
        z_hat, c_hat, t1_hat = ntt(z), ntt(c), ntt(t1 << p.d)
        w_approx = inverse_ntt(matrix_vector_ntt(a_hat, z_hat) - c_hat * t1_hat)
        self._show(h=h, A_hat=a_hat, c=c, z_hat=z_hat, c_hat=c_hat, t1_hat=t1_hat)
        self._show(w_approx=w_approx)
        c_tilde_prime = self._commit(mu, use_hint(h, w_approx, p.gamma2))
        self._show(c_tilde_prime=c_tilde_prime)
        return c_tilde_prime == c_tilde or self._reject("hash")

    def _sign(self, sk: bytes, mu: bytes, rnd: bytes | None) -> bytes:
        p = self.parameters
        rho, key, _, s1, s2, t0 = packing.sk_decode(p, sk)
        s1_hat, s2_hat, t0_hat = ntt(s1), ntt(s2), ntt(t0)
        a_hat = sampling.expand_a(p, rho)
        mask_seed = sampling.mask_seed(p, key, rnd, mu)
        self._show(mu=mu, rho=rho, K=key, s1=s1, s2=s2, t0=t0)
        self._show(s1_hat=s1_hat, s2_hat=s2_hat, t0_hat=t0_hat, A_hat=a_hat, mask_seed=mask_seed)
        for attempt in range(self.max_attempts):
            y = sampling.expand_mask(p, mask_seed, attempt * p.l)
            y_hat = ntt(y)
            w = inverse_ntt(matrix_vector_ntt(a_hat, y_hat))
            w1 = high_bits(w, p.gamma2)
            self._show(attempt=attempt, y=y, y_hat=y_hat, w=w)
            c_tilde = self._commit(mu, w1)
            c = sampling.sample_in_ball(p, c_tilde)
            c_hat = ntt(c)
            cs1 = centered(inverse_ntt(c_hat * s1_hat))
            z = y + cs1
            self._show(c_tilde=c_tilde, c=c, c_hat=c_hat, cs1=cs1, z=z)
            if norm(z) >= p.gamma1 - p.beta:
                self._reject("z")
                continue
            cs2 = centered(inverse_ntt(c_hat * s2_hat))
            r1, r0 = decompose(w - cs2, p.gamma2)
            self._show(cs2=cs2, r0=r0)
            # Only round 2, where beta < tau * eta, can pass the bound with r1 unlike w1.
            if norm(r0) >= p.gamma2 - p.beta or (r1 != w1).any():
                self._reject("r0")
                continue
            ct0 = centered(inverse_ntt(c_hat * t0_hat))
            self._show(ct0=ct0)
            if norm(ct0) >= p.gamma2:
                self._reject("ct0")
                continue
            h = make_hint(-ct0, w - cs2 + ct0, p.gamma2)
            self._show(h=h)
            if h.sum() > p.omega:
                self._reject("hints")
                continue
            signature = packing.sig_encode(p, c_tilde, z, h)
            self._show(signature=signature)
            return signature
        raise TooManyAttempts(self.max_attempts)

    def _mu(self, tr: bytes, message: bytes) -> bytes:
        m_prime = arguments.as_bytes("message", message)
        self._show(tr=tr, M_prime=m_prime)
        return shake256(tr + m_prime, self.parameters.mu_bytes)

    def _commit(self, mu: bytes, w1: Poly) -> bytes:
        w1_packed = packing.w1_encode(self.parameters, w1)
        self._show(w1=w1, w1_packed=w1_packed)
        return sampling.commitment_hash(self.parameters, Shake(256, mu + w1_packed))

    def _reject(self, reason: str) -> bool:
        self._show(rejected=reason)
        return False

    def _show(self, **values: Value) -> None:
        if self.observer is not None:
            for name, value in values.items():
                self.observer(name, value)


def public_half(
    p: Parameters, rho: bytes, s1: Poly, s2: Poly, a_hat: Poly | None = None
) -> tuple[bytes, Poly]:
    """The public key and t0 that belong to a secret key's parts. `a_hat` replaces ExpandA(rho)."""
    a_hat = sampling.expand_a(p, rho) if a_hat is None else a_hat
    t1, t0 = power2round(inverse_ntt(matrix_vector_ntt(a_hat, ntt(s1))) + s2, p.d)
    return packing.pk_encode(p, rho, t1), t0


def audit_secret_key(p: Parameters, sk: bytes) -> tuple[bytes, str | None]:
    """The public key, and what fails of the checks of RFC 9881, section 8.2."""
    rho, _, tr, s1, s2, t0 = packing.sk_decode(p, sk)
    pk, low = public_half(p, rho, s1, s2)
    checks = {
        "t0 does not follow from s1 and s2": (low == t0).all(),
        "tr is not the hash of its public key": shake256(pk, p.tr_bytes) == tr,
    }
    return pk, ", and ".join(flaw for flaw, holds in checks.items() if not holds) or None


def scheme(
    name: str | Parameters, *, observer: Observer | None = None, max_attempts: int = MAX_ATTEMPTS
) -> Scheme:
    """The scheme of a parameter set, such as "ML-DSA-65" or "Dilithium3-r2"."""
    return Scheme(parameters(name), observer, max_attempts)
