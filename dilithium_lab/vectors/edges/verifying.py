"""Verification cases that no signer would produce.

Under a public key with t1 = 0 the verifier computes A * z whatever the challenge is. So z and the
hints can be chosen freely and the hash made to match, and a case that breaks one rule is right in
every other way: a verifier that lacks the rule accepts it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from dilithium_lab.spec import packing, sampling
from dilithium_lab.spec.arguments import frame_message
from dilithium_lab.spec.hashing import Shake, shake256
from dilithium_lab.spec.ntt import inverse_ntt, matrix_vector_ntt, ntt
from dilithium_lab.spec.parameters import RHO_BYTES, N, Parameters, Q
from dilithium_lab.spec.ring import Poly
from dilithium_lab.spec.rounding import centered, high_bits, use_hint
from dilithium_lab.vectors.cases import VerifyCase
from dilithium_lab.vectors.draws import draw_bytes, draw_integers

_MESSAGE = b"edge"
_RHO = draw_bytes("rho", RHO_BYTES)

Hints = Mapping[int, Sequence[int]]


def forged_cases(p: Parameters) -> list[VerifyCase]:
    forger = _Forger(p)
    groups = (_z_cases, _rounding_cases, _hint_cases, _bad_hint_cases, _hash_cases, _t1_cases)
    return [case for group in groups for case in group(p, forger)]


class _Forger:
    def __init__(self, p: Parameters) -> None:
        self.p = p
        self.a_hat = sampling.expand_a(p, _RHO)
        self.limit = p.gamma1 - p.beta - 1
        self.pk = packing.pk_encode(p, _RHO, np.zeros((p.k, N), np.int64))

    def any_z(self, label: str) -> Poly:
        return draw_integers(label, -self.limit, self.limit, self.p.l, N)

    def times_a(self, z: Poly) -> Poly:
        return inverse_ntt(matrix_vector_ntt(self.a_hat, ntt(z)))

    def commit(self, pk: bytes, w1: Poly) -> bytes:
        p = self.p
        mu = shake256(shake256(pk, p.tr_bytes) + frame_message(p, _MESSAGE), p.mu_bytes)
        return sampling.commitment_hash(p, Shake(256, mu + packing.w1_encode(p, w1)))

    def case(
        self,
        label: str,
        fails: str | None = None,
        *,
        z: Poly | None = None,
        hints: Hints | None = None,
        hint_bytes: bytes | None = None,
    ) -> VerifyCase:
        """A signature whose hash matches `z` and `hints`, even if `hint_bytes` encode them."""
        p = self.p
        z = self.any_z(label) if z is None else z
        h = np.zeros((p.k, N), np.int64)
        for row, positions in (hints or {}).items():
            h[row, list(positions)] = 1
        fields = {
            "c_tilde": self.commit(self.pk, use_hint(h, self.times_a(z), p.gamma2)),
            "z": packing.bit_pack(z, p.z_offset, p.z_bits),
            "h": hint_bytes or packing.hint_bit_pack(p, h),
        }
        signature = b"".join(fields[name] for name in packing.sig_layout(p))
        return VerifyCase(label, self.pk, _MESSAGE, b"", signature, fails)

    def z_for(self, label: str, value: int) -> tuple[Poly, int, int]:
        """A short z, and the row and position at which A * z is `value`."""
        z = self.any_z(label)
        z[0, 0] = 0
        w, column = self.times_a(z), inverse_ntt(self.a_hat[:, 0])
        for i, j in np.argwhere(column).tolist():
            z[0, 0] = centered((value - int(w[i, j])) * pow(int(column[i, j]), -1, Q))
            if abs(z[0, 0]) <= self.limit:
                return z, i, j
        raise AssertionError("each coefficient has a chance of at least 1 in 33")


def _z_cases(p: Parameters, forger: _Forger) -> Iterator[VerifyCase]:
    limit = forger.limit
    values = {
        "+(gamma1 - beta - 1)": limit,
        "-(gamma1 - beta - 1)": -limit,
        "+(gamma1 - beta)": limit + 1,
        "-(gamma1 - beta)": -limit - 1,
        "the largest that can be packed": p.z_offset,
        "the least that can be packed": p.z_offset + 1 - (1 << p.z_bits),
    }
    for words, value in values.items():
        for place, index in (("first", 0), ("last", -1)):
            label = f"the {place} coefficient of z is {words}, and the hash matches"
            z = forger.any_z(label)
            z[index, index] = value
            yield forger.case(label, "z" if abs(value) > limit else None, z=z)
    for words, signs in (("+", [1]), ("-", [-1]), ("alternately + and -", [1, -1])):
        z = limit * np.resize(signs, (p.l, N))
        yield forger.case(f"every coefficient of z is {words}(gamma1 - beta - 1)", z=z)
    yield forger.case("z is zero", z=np.zeros((p.l, N), np.int64))


def _rounding_cases(p: Parameters, forger: _Forger) -> Iterator[VerifyCase]:
    values = {
        "q - gamma2: high part 0, low part -gamma2": Q - p.gamma2,
        "q - gamma2 - 1: the top high part, low part +gamma2": Q - p.gamma2 - 1,
        "q - 1: high part 0, low part -1": Q - 1,
        "0: high part 0, low part 0": 0,
        "gamma2: high part 0, low part +gamma2": p.gamma2,
        "gamma2 + 1: high part 1": p.gamma2 + 1,
        "2 gamma2: high part 1, low part 0": 2 * p.gamma2,
        "2 gamma2 + 1: high part 1, low part 1": 2 * p.gamma2 + 1,
    }
    for words, value in values.items():
        z, i, j = forger.z_for(words, value)
        yield forger.case(f"UseHint without the bit, of {words}", z=z)
        yield forger.case(f"UseHint with the bit set, of {words}", z=z, hints={i: [j]})


def _hint_cases(p: Parameters, forger: _Forger) -> Iterator[VerifyCase]:
    rows = range(p.k)
    patterns: dict[str, Hints] = {
        "no hints at all": {},
        "exactly omega hints, over all rows": {i: range(i, p.omega, p.k) for i in rows},
        "exactly omega hints, in the first row": {0: range(p.omega)},
        "exactly omega hints, in the last row": {p.k - 1: range(N - p.omega, N)},
        "a middle row has no hints": {i: [3, 200] for i in rows if i != 1},
        "hints at positions 0 and 255": {i: [0, N - 1] for i in rows},
        "each row has one hint, at position 0": {i: [0] for i in rows},
    }
    for label, hints in patterns.items():
        yield forger.case(label, hints=hints)


def _bad_hint_cases(p: Parameters, forger: _Forger) -> Iterator[VerifyCase]:
    def case(label: str, hints: Hints, positions: Sequence[int], totals: list[int]) -> VerifyCase:
        data = bytes(positions).ljust(p.omega, b"\0") + bytes(totals)
        return forger.case(label, "hints", hints=hints, hint_bytes=data)

    last, omega = p.k - 1, p.omega
    for words, row, totals in (("first", 0, [2] * p.k), ("last", last, [0] * last + [2])):
        yield case(f"a hint position is repeated in the {words} row", {row: [5]}, [5, 5], totals)
        yield case(f"hint positions fall in the {words} row", {row: [5, 6]}, [6, 5], totals)
    yield case("hint position 0 is repeated", {0: [0]}, [0, 0], [2] * p.k)
    # The one position is 0, so the padding is clean wherever a decoder thinks that it starts.
    yield case("the last total of hints falls", {0: [0]}, [0], [1] * last + [0])
    # A decoder that reads on past omega takes the first total for a position.
    overrun = {0: range(omega), last: [omega]}
    yield case("a total of hints is omega + 1", overrun, range(omega), [omega] * last + [omega + 1])
    yield case("the first byte of hint padding is not zero", {0: [5]}, [5, 9], [1] * p.k)
    padded = [5, *bytes(omega - 2), 9]
    yield case("the last byte of hint padding is not zero", {0: [5]}, padded, [1] * p.k)


def _hash_cases(p: Parameters, forger: _Forger) -> Iterator[VerifyCase]:
    # A last byte of zero lets a verifier that reads past the end, into zeros, accept.
    good = next(c for n in count() if not (c := forger.case(f"ends in zero {n}")).signature[-1])

    def flipped(label: str, fails: str, index: int, mask: int = 1) -> VerifyCase:
        signature = bytearray(good.signature)
        signature[index] ^= mask
        return replace(good, label=label, signature=bytes(signature), fails=fails)

    if p.version.explicit_challenge:
        yield flipped("the first sign of c is wrong", "hash", -8)
        yield flipped("the last sign of c is wrong", "hash", -1, 0x08)
        yield flipped("an unused sign bit of c is set", "challenge", -1, 0x10)
    else:
        yield flipped("the first byte of c_tilde is wrong", "hash", 0)
        yield flipped("the last byte of c_tilde is wrong", "hash", p.c_tilde_bytes - 1, 0x80)
    yield replace(good, label="the message has a byte more", message=_MESSAGE + b"\0", fails="hash")
    if p.version.frames_message:
        moved = replace(good, context=_MESSAGE[:1], message=_MESSAGE[1:], fails="hash")
        yield replace(moved, label="a byte of the message has moved into the context")
    for words, signature in (("more", good.signature + b"\0"), ("less", good.signature[:-1])):
        label = f"the signature has a byte {words}"
        yield replace(good, label=label, signature=signature, fails="length")
    yield replace(good, label="t1 is all zero")


def _t1_cases(p: Parameters, forger: _Forger) -> Iterator[VerifyCase]:
    # With every bit set, t1 * 2^d is just below q: so small that hints can make up for it.
    t1 = np.full((p.k, N), (1 << p.t1_bits) - 1)
    pk = packing.pk_encode(p, _RHO, t1)
    for n in count():
        z = forger.any_z(f"all ones {n}")
        w = forger.times_a(z)
        w1 = high_bits(w, p.gamma2)
        c_tilde = forger.commit(pk, w1)
        w_approx = w - inverse_ntt(ntt(sampling.sample_in_ball(p, c_tilde)) * ntt(t1 << p.d))
        h = np.asarray(high_bits(w_approx, p.gamma2) != w1, np.int64)
        if 0 < h.sum() <= p.omega and (use_hint(h, w_approx, p.gamma2) == w1).all():
            break
    good = VerifyCase("t1 is all ones", pk, _MESSAGE, b"", packing.sig_encode(p, c_tilde, z, h))
    yield good
    bare = packing.sig_encode(p, c_tilde, z, 0 * h)
    yield replace(good, label="t1 is all ones, and hints are missing", signature=bare, fails="hash")
