"""Keys and signings that agree in all that may show in timing, and differ in every secret.

They share rho, A, c and the hints, which candidates the samplers accept, and which check rejects
each attempt. Each entry of A is a constant polynomial, so coefficient n of w follows from
coefficient n of y alone, and each can be drawn until it gives the verdicts and hints that are due.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from allocator.errors import InputError
from dilithium_lab.checking.steering import Script
from dilithium_lab.spec import packing, sampling
from dilithium_lab.spec.arguments import frame_message
from dilithium_lab.spec.hashing import shake256
from dilithium_lab.spec.ntt import inverse_ntt, ntt
from dilithium_lab.spec.parameters import KEY_BYTES, RHO_BYTES, N, Parameters, Q
from dilithium_lab.spec.ring import Poly
from dilithium_lab.spec.rounding import centered, decompose, high_bits, make_hint, norm
from dilithium_lab.spec.scheme import public_half

MESSAGE = b"the same message"
_REJECTIONS = ("z", "r0", None)
# A batch commits to later attempts before it knows that it won't need them.
_SPARE_ATTEMPTS = 8
# No check takes fewer coefficients at a time, so a failure may lie anywhere among these.
_WINDOW = range(144, 160)
_DRAWS, _ROUNDS, _TRIES = 32, 2000, 20


@dataclass(frozen=True)
class Scene:
    """Under `script`, `seed` gives `pk` and `sk`, and `sk` signs MESSAGE as `signature`."""

    script: Script
    seed: bytes
    pk: bytes
    sk: bytes
    mu: bytes
    rnd: bytes
    signature: bytes


@cache
def scenes(p: Parameters) -> Sequence[Scene]:
    """Three: two with random secrets, and one with secrets at their extremes."""
    for number in range(_TRIES):
        public = _Public(p, np.random.default_rng([number, 0]))
        keys = [_Key(public, np.random.default_rng([number, n]), extreme=n == 3) for n in (1, 2, 3)]
        if all(norm(key.ct0) < p.gamma2 for key in keys):
            hints = _likely_hints(p, keys)
            return [key.scene(hints, place) for place, key in zip((2, 13, 7), keys, strict=True)]
    raise InputError(f"{p.name} rejects too many attempts for its timing to be checked")


class _Public:
    """What all scenes have in common."""

    def __init__(self, p: Parameters, rng: np.random.Generator) -> None:
        self.p = p
        self.rho = rng.bytes(RHO_BYTES)
        self.a = rng.integers(1, Q, (p.k, p.l))
        self.commitment = rng.bytes(1024)
        self.c_tilde = sampling.commitment_hash(p, io.BytesIO(self.commitment))
        self.c_hat = ntt(sampling.sample_in_ball(p, self.c_tilde))
        self.accepted = rng.random((p.l + p.k, 2 * N)) < 0.7

    def times_c(self, f: Poly) -> Poly:
        return centered(inverse_ntt(self.c_hat * ntt(f)))


class _Failure(NamedTuple):
    """The one coefficient that fails: of the first polynomial of z, or the last of r0."""

    check: str | None
    position: int


class _Key:
    def __init__(self, public: _Public, rng: np.random.Generator, *, extreme: bool) -> None:
        self.public, self.rng, self.extreme = public, rng, extreme
        self.p = p = public.p
        self.streams: list[bytes] = [self._secret_stream(each) for each in public.accepted]
        s = np.array([sampling.rej_bounded_poly(p, io.BytesIO(each)) for each in self.streams])
        self.s1, self.s2 = s[: p.l], s[p.l :]
        a_hat = np.repeat(public.a[..., None], N, axis=-1)
        self.pk, self.t0 = public_half(p, public.rho, self.s1, self.s2, a_hat)
        self.cs1, self.cs2, self.ct0 = map(public.times_c, (self.s1, self.s2, self.t0))

    def scene(self, hints: Poly, place: int) -> Scene:
        p, public, rng, script = self.p, self.public, self.rng, Script()
        sigma, key, rnd = (rng.bytes(size) for size in (p.sigma_bytes, KEY_BYTES, p.rnd_bytes))
        seed = self._steer_key(script, sigma, key)
        tr = shake256(self.pk, p.tr_bytes)
        mu = shake256(tr + frame_message(p, MESSAGE), p.mu_bytes)
        masks = [self._mask(hints, _Failure(check, _WINDOW[place])) for check in _REJECTIONS]
        for attempt, y in enumerate(masks + masks[-1:] * _SPARE_ATTEMPTS):
            self._steer_attempt(script, sampling.mask_seed(p, key, rnd, mu), mu, attempt, y)
        sk = packing.sk_encode(p, public.rho, key, tr, self.s1, self.s2, self.t0)
        signature = packing.sig_encode(p, public.c_tilde, masks[-1] + self.cs1, hints)
        return Scene(script, seed, self.pk, sk, mu, rnd, signature)

    def _steer_key(self, script: Script, sigma: bytes, key: bytes) -> bytes:
        p, rho = self.p, self.public.rho
        for (i, j), entry in np.ndenumerate(self.public.a):
            script.steer(128, rho + bytes([j, i]), int(entry).to_bytes(3, "little") * N)
        for number, stream in enumerate(self.streams):
            script.steer(p.version.secret_shake, sigma + number.to_bytes(2, "little"), stream)
        if not p.version.expands_seed:
            return rho + sigma + key
        seed = self.rng.bytes(p.seed_bytes)
        script.steer(256, seed + bytes([p.k, p.l]) * p.version.binds_dimensions, rho + sigma + key)
        return seed

    def _steer_attempt(self, script: Script, seed: bytes, mu: bytes, attempt: int, y: Poly) -> None:
        p = self.p
        for nonce, each in enumerate(y, attempt * p.l):
            candidates = p.z_offset - each
            if p.version.mask_by_rejection:
                candidates = np.insert(candidates, range(5, N, 32), 2**p.z_bits - 1)
            stream = packing.simple_bit_pack(candidates, p.z_bits)
            script.steer(256, seed + nonce.to_bytes(2, "little"), stream)
        w1 = high_bits(self.public.a @ y % Q, p.gamma2)
        script.steer(256, mu + packing.w1_encode(p, w1), self.public.commitment)

    def _secret_stream(self, accepted: Poly) -> bytes:
        """Half a byte for each candidate; with eta = 3, three bits from each end of the byte."""
        eta, size = self.p.eta, len(accepted)
        limit, top = 15 if eta == 2 else 2 * eta + 1, 8 if eta == 3 else 16
        good = self.rng.choice([0, limit - 1] if self.extreme else limit, size)
        halves = np.where(accepted, good, self.rng.integers(limit, top, size))
        return bytes((halves[::2] | halves[1::2] << (5 if eta == 3 else 4)).tolist())

    def _mask(self, hints: Poly, failure: _Failure) -> Poly:
        y, left = np.zeros((self.p.l, N), np.int64), np.arange(N)
        for _ in range(_ROUNDS):
            positions = np.resize(left, min(N, 8 * len(left)) * _DRAWS)
            drawn = self._draw(positions, hints, failure)
            fits = self._fits(drawn, positions, hints, failure)
            y[:, positions[fits]] = drawn[:, fits]
            if not len(left := np.setdiff1d(left, positions[fits])):
                return y
        raise InputError(f"{self.p.name} rejects too many attempts for its timing to be checked")

    def _draw(self, positions: Poly, hints: Poly, failure: _Failure) -> Poly:
        """A candidate for a column of y at each position. Some are solved for a value of w."""
        p, rng, a, count = self.p, self.rng, self.public.a, len(positions)
        y = rng.integers(1 - p.gamma1, p.gamma1, (p.l, count))
        failing = positions == failure.position
        aimed = (
            self.extreme & (p.l > 1) & (positions % 2 == 0) & (hints.sum(axis=0)[positions] == 0)
        )
        rows = positions // 2 % p.k
        # Around a multiple of 2 gamma2: the first is 0, and the last, q - 1, is where w1 wraps.
        multiples = rng.choice([0, 1, (Q - 1) // (2 * p.gamma2)], count)
        w = 2 * p.gamma2 * multiples + rng.integers(-1, 2, count)
        if failure.check == "z":
            y[0, failing] = (p.gamma1 - 1) * (-1) ** failure.position
        elif failure.check == "r0" and p.l > 1:
            aimed, rows = aimed | failing, np.where(failing, p.k - 1, rows)
            w += p.gamma2 * failing
        rest = (a[rows, :-1].T * y[:-1]).sum(axis=0)
        inverses = np.array([pow(int(entry), -1, Q) for entry in a[:, -1]])
        y[-1] = np.where(aimed, centered((w - rest) % Q * inverses[rows] % Q), y[-1])
        return y

    def _fits(self, y: Poly, positions: Poly, hints: Poly, failure: _Failure) -> Poly:
        p, w = self.p, self.public.a @ y % Q
        cs2, ct0 = self.cs2[:, positions], self.ct0[:, positions]
        w0 = decompose(w, p.gamma2)[1]
        z_fails = abs(y + self.cs1[:, positions]) >= p.gamma1 - p.beta
        r0_fails = abs(w0 - cs2) >= p.gamma2 - p.beta
        z_due, r0_due = np.zeros_like(z_fails), np.zeros_like(r0_fails)
        z_due[0] = (positions == failure.position) & (failure.check == "z")
        r0_due[-1] = (positions == failure.position) & (failure.check == "r0")
        hinted = make_hint(-ct0, w - cs2 + ct0, p.gamma2) == hints[:, positions]
        # A signer may keep a short list of the coefficients that could fail, and reject by that.
        # With no others near the bound, the one that fails is on it in every scene.
        near = (abs(w0) >= p.gamma2 - p.beta - p.tau * p.eta) & (failure.check == "r0")
        rows = (r0_fails == r0_due) & (r0_due | hinted & ~near)
        fits: Poly = ((z_fails == z_due) & (abs(y) < p.gamma1)).all(axis=0) & rows.all(axis=0)
        return fits


def _likely_hints(p: Parameters, keys: Sequence[_Key]) -> Poly:
    """A few hints, at distinct positions, where c t0 is large under every key."""
    least = np.min([abs(key.ct0) for key in keys], axis=0)
    least[:, _WINDOW] = 0
    hints: Poly = np.zeros_like(least)
    positions = np.argsort(-least.max(axis=0))[: min(p.omega, 3 * p.k)]
    hints[least.argmax(axis=0)[positions], positions] = 1
    return hints
