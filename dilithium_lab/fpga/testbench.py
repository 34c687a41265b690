"""Inputs and outputs of the modules, as $readmemh files for a designer's own test bench."""

from collections.abc import Iterable, Iterator

import numpy as np

from allocator.errors import InputError
from dilithium_lab.fpga.modules import decompose, run_ntt, run_sample_in_ball, run_sampler
from dilithium_lab.fpga.modules.ntt import PAIR_ORDER, twiddle_rom
from dilithium_lab.fpga.modules.reduction import alpha_reducer, reduce_product
from dilithium_lab.fpga.modules.sample_in_ball import SIGN_BYTES
from dilithium_lab.fpga.modules.sampler import BOUNDED, LANES, UNIFORM, Lane
from dilithium_lab.fpga.schedules import resolve
from dilithium_lab.fpga.storage import COEFFICIENT_BITS
from dilithium_lab.spec.hashing import shake256
from dilithium_lab.spec.parameters import N, Parameters, Q
from dilithium_lab.spec.ring import Poly, reduce

_STREAM_BYTES = 2048
_File = tuple[str, str]


def readmemh(words: Iterable[int], bits: int, comment: str = "") -> str:
    """The text of a $readmemh file: a comment that gives the memory's shape, and a word a line."""
    values = [int(word) for word in words]
    if wide := [value for value in values if value >> bits]:
        raise InputError(f"{wide[0]} is not an unsigned word of {bits} bits; reduce it first")
    heading = " ".join([f"// {len(values)} words of {bits} bits.", *comment.split()])
    return "".join([f"{heading}\n", *(f"{value:0{(bits + 3) // 4}x}\n" for value in values)])


def bench_files(parameter_set: str | Parameters, seed: bytes = b"") -> dict[str, str]:
    """For each module, by file name, pseudorandom inputs with its edge cases, and its outputs."""
    p, _ = resolve(parameter_set, "sign")
    return dict(
        [
            *_ntt(seed),
            *_ball(p, seed),
            *_sampler("sampler_a", UNIFORM, _rejecting(shake256(b"a" + seed, _STREAM_BYTES))),
            *_sampler("sampler_s", BOUNDED[p.eta], shake256(b"s" + seed, _STREAM_BYTES)),
            *_arithmetic(p, seed),
        ]
    )


def _ntt(seed: bytes) -> Iterator[_File]:
    first, second = _uniform(b"ntt" + seed, 2 * N, Q).reshape(2, N)
    f = np.stack([first, np.full(N, Q - 1), second])
    f_hat = np.array(run_ntt(f).polynomials)
    back = np.array(run_ntt(f_hat, inverse=True).polynomials)
    paired = "Polynomials back to back, each in the order 0, 128, 1, 129, and so on."
    in_order = "Polynomials back to back, each in the order of FIPS 204."
    yield _file("ntt_in", f[:, PAIR_ORDER].flat, COEFFICIENT_BITS, paired)
    yield _file("ntt_out", f_hat.flat, COEFFICIENT_BITS, in_order)
    yield _file("intt_in", f_hat.flat, COEFFICIENT_BITS, in_order)
    yield _file("intt_out", back[:, PAIR_ORDER].flat, COEFFICIENT_BITS, paired)
    rom = [_joined(twiddles) for twiddles in twiddle_rom()]
    yield _file("twiddle_rom", rom, 3 * COEFFICIENT_BITS, "By cycle; the second unit's is lowest.")


def _ball(p: Parameters, seed: bytes) -> Iterator[_File]:
    random = shake256(b"ball" + seed, _STREAM_BYTES)
    i = N - p.tau
    # A word that is not zero moves; hazard 2 on it; hazard 1; r = i − 1 with port B idle.
    hazards = bytes([0, 0, i + 1, i + 3, i + 3]) if p.tau >= 5 else b""
    stream = random[:SIGN_BYTES] + hazards + random[SIGN_BYTES:]
    run = run_sample_in_ball(stream, p.tau)
    comment = f"{SIGN_BYTES} bytes of signs, then a draw for each cycle; tau = {p.tau}."
    yield _file("ball_in", stream[: SIGN_BYTES + run.draws], 8, comment)
    yield _file("ball_out", run.c, COEFFICIENT_BITS, "The RAM at the end.")


def _sampler(name: str, lane: Lane, stream: bytes) -> Iterator[_File]:
    run = run_sampler(stream, lane)
    words = [_joined(run.coefficients[i : i + LANES]) for i in range(0, N, LANES)]
    yield _file(f"{name}_in", run.words, LANES * lane.bits, "Four candidates, the first lowest.")
    yield _file(f"{name}_out", words, LANES * COEFFICIENT_BITS, "Four coefficients, likewise.")


def _rejecting(stream: bytes) -> bytes:
    """One candidate in a thousand fails, so put failures in front: in each lane, then in all."""
    lone = [Q if lane == failing else Q - 1 for failing in range(LANES) for lane in range(LANES)]
    candidates = [*lone, *[2**24 - 1] * LANES]
    return b"".join(candidate.to_bytes(3, "little") for candidate in candidates) + stream


def _arithmetic(p: Parameters, seed: bytes) -> Iterator[_File]:
    edges = [m + step for m in range(0, Q, p.gamma2) for step in (-1, 0, 1) if 0 <= m + step < Q]
    r = np.concatenate([edges, _uniform(b"r" + seed, N, Q)])
    r1, r0 = decompose(r, p.gamma2)
    yield _file("decompose_in", r, COEFFICIENT_BITS, f"gamma2 = {p.gamma2}.")
    yield _file("decompose_r1", r1, p.w1_bits)
    yield _file("decompose_r0", r0, COEFFICIENT_BITS, "Modulo q.")
    alpha = alpha_reducer(p.gamma2)
    yield _file("reduce_alpha_in", r, COEFFICIENT_BITS)
    yield _file("reduce_alpha_out", alpha(r), alpha.width, f"Modulo {alpha.modulus}.")
    largest = (Q - 1) ** 2
    x = np.concatenate([[0, Q - 1, Q, 2 * Q, largest], _uniform(b"x" + seed, N, largest)])
    yield _file("reduce_q_in", x, largest.bit_length())
    yield _file("reduce_q_out", reduce_product(x), COEFFICIENT_BITS, "Modulo q.")


def _file(name: str, words: Iterable[int], bits: int, comment: str = "") -> _File:
    return f"{name}.hex", readmemh(words, bits, comment)


def _joined(coefficients: Iterable[int]) -> int:
    return sum(value << COEFFICIENT_BITS * n for n, value in enumerate(coefficients))


def _uniform(seed: bytes, count: int, limit: int) -> Poly:
    return reduce(np.frombuffer(shake256(seed, 8 * count), "<i8") >> 1, limit)
