"""Messages to sign: a user's own, or a few whose rejections are typical.

Signing time is geometric, so its mean over a few arbitrary messages is far off. Here a few are
picked from a pool so that, together, they need the expected number of attempts, and the expected
work within attempts whichever way a signer orders its checks.
"""

import functools
import itertools
import json
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allocator.errors import InputError
from allocator.text import read_text
from dilithium_lab.spec import Parameters, Scheme
from dilithium_lab.spec.ntt import inverse_ntt
from dilithium_lab.spec.parameters import N, parameters
from dilithium_lab.spec.rounding import decompose

MAX_MESSAGES = 10_000
_POOL = 192
_POOL_ATTEMPTS = 1500  # bounds the search for a custom set that rejects nearly everything

Work = NDArray[np.float64]


def read_messages(path: str | os.PathLike[str]) -> list[bytes]:
    """A JSON list of strings, or one message to a line, as UTF-8. Blank lines are skipped."""
    text, name = read_text(path), repr(os.fspath(path))
    if text.lstrip().startswith("[") or os.fspath(path).lower().endswith(".json"):
        try:
            items = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{name} is not valid JSON ({error}); give a list of strings"
            ) from None
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise InputError(f'{name} must hold a list of strings, such as ["one", "two"]')
    else:
        items = [line for line in text.split("\n") if line.strip()]
    return [item.encode(errors="surrogatepass") for item in items]


def typical_messages(name: str | Parameters, count: int = 8) -> list[bytes]:
    """`count` messages that are typical, together, for the all-zero seed's deterministic signer."""
    if not 1 <= count <= _POOL // 2:
        raise InputError(f"the count of typical messages must be 1 to {_POOL // 2}")
    return list(_search(parameters(name), count))


@functools.cache
def _search(p: Parameters, count: int) -> tuple[bytes, ...]:
    _, sk = Scheme(p).keygen(bytes(p.seed_bytes))
    pool: dict[bytes, Work] = {}
    attempts = 0.0
    while len(pool) < count or (len(pool) < _POOL and attempts < _POOL_ATTEMPTS):
        message = b"Dilithium Lab message %04d" % len(pool)
        pool[message] = signing_work(p, sk, message)
        attempts += pool[message][0]
    works = np.array(list(pool.values()))
    # The chance of too many hints has no closed form, so the pool gives it.
    expected = expected_work(p) * works[:, 1].mean()
    messages = list(pool)
    return tuple(messages[index] for index in _closest(works / expected - 1, count))


def signing_work(p: Parameters, sk: bytes, message: bytes) -> Work:
    """The sum over the spec's attempts of `_attempt_work`, then of the rows computed again."""
    seen: dict[str, Any] = {}
    attempts = []

    def observe(name: str, value: object) -> None:
        seen[name] = value
        if name == "z":
            # The spec skips r0 once z has failed, but a signer may check r0 first.
            _, r0 = decompose(seen["w"] - inverse_ntt(seen["c_hat"] * seen["s2_hat"]), p.gamma2)
            good_z = _leading_passes(seen["z"], p.gamma1 - p.beta)
            work = _attempt_work(p, good_z, _leading_passes(r0, p.gamma2 - p.beta))
            again = [_rows_recomputed(p, r0, kept) * (good_z == p.l) for kept in _kept_rows(p)]
            attempts.append(np.append(work, again))

    Scheme(p, observe).sign(sk, message, deterministic=True)
    total: Work = np.sum(attempts, axis=0)
    return total


def expected_work(p: Parameters) -> Work:
    """The expected work until one attempt passes the bounds on z and r0."""
    z_passes = ((2 * (p.gamma1 - p.beta) - 1) / (p.z_offset + p.gamma1)) ** N
    r0_passes = ((2 * (p.gamma2 - p.beta) - 1) / (2 * p.gamma2)) ** N
    each: Work = np.sum(
        [
            _chance(z_passes, z, p.l) * _chance(r0_passes, r0, p.k) * _attempt_work(p, z, r0)
            for z, r0 in itertools.product(range(p.l + 1), range(p.k + 1))
        ],
        axis=0,
    )
    again = [
        z_passes**p.l * sum(r0_passes**row for row in range(kept, p.k)) for kept in _kept_rows(p)
    ]
    expected: Work = np.append(each, again) / float(each[1])
    return expected


def _kept_rows(p: Parameters) -> list[int]:
    """A signer may keep the last rows of w, and compute the others again only if those pass."""
    return [kept for kept in (1, p.k // 2) if 0 < kept < p.k]


def _rows_recomputed(p: Parameters, r0: NDArray[np.int64], kept: int) -> int:
    bound = p.gamma2 - p.beta
    if _leading_passes(r0[-kept:], bound) < kept:
        return 0
    return min(_leading_passes(r0, bound) + 1, p.k - kept)


def _attempt_work(p: Parameters, good_z: int, good_r0: int) -> Work:
    """What one attempt costs, given how many polynomials pass before the first that fails.

    In order: 1; whether the hints are reached; whether z fails; whether r0 does; the polynomials of
    z and of r0 that are checked if z goes first; the same if r0 does; and the rounds if they
    alternate.
    """
    z_ok, r0_ok = good_z == p.l, good_r0 == p.k
    z, r0 = min(good_z + 1, p.l), min(good_r0 + 1, p.k)
    longest = max(p.k, p.l)
    rounds = min(longest if z_ok else z, longest if r0_ok else r0)
    return np.array(
        [1, z_ok and r0_ok, not z_ok, not r0_ok, z, r0 * z_ok, z * r0_ok, r0, rounds], np.float64
    )


def _chance(passes: float, good: int, total: int) -> float:
    return passes**good * (1 if good == total else 1 - passes)


def _leading_passes(vector: NDArray[np.int64], bound: int) -> int:
    return int(np.cumprod(np.abs(vector).max(axis=1) < bound).sum())


def _closest(errors: Work, count: int) -> list[int]:
    """Rows whose errors cancel: the best of several descents, each swapping one row at a time."""
    weighted = errors.copy()
    weighted[:, 0] *= 3  # Attempts dominate the cost.
    # Whole numbers make ties fall the same way on every host.
    rows = np.rint(weighted * 1000).astype(np.int64)
    starts = (list(range(first, first + count)) for first in range(len(rows) - count + 1))
    return min(_descend(rows, chosen) for chosen in starts)[1]


def _descend(rows: NDArray[np.int64], chosen: list[int]) -> tuple[int, list[int]]:
    while True:
        total = rows[chosen].sum(axis=0)
        swaps = ((total - rows[chosen][:, None] + rows) ** 2).sum(axis=2)
        swaps[:, chosen] = current = int((total**2).sum())
        if swaps.min() >= current:
            return current, sorted(chosen)
        leaving, entering = divmod(int(swaps.argmin()), len(rows))
        chosen[leaving] = entering
