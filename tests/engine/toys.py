"""A small scheme that has nothing of cryptography, with C for each kernel."""

from dataclasses import dataclass

import numpy as np

from allocator.program import (
    Array,
    Constant,
    Index,
    InPlace,
    Reads,
    Returns,
    Updates,
    Words,
    assign,
    caller_input,
    caller_output,
    kernel,
    loop,
    require,
)
from dilithium_lab.engine import Library, Operation, Option, Scheme, Twin, copy, zero

NARROW, WIDE = Words("int16", 32), Words("int32", 32)


@dataclass(frozen=True)
class Size:
    name: str
    frames: int


ARITHMETIC = Library("""
    //= squared
    $INLINE int32_t $squared(int32_t x)
    {
        return x * x;
    }

    //= unused
    $INLINE int32_t $unused(void) { return 0; }
""")


@Twin("for (unsigned i = 32; i--;) result[i] = $squared(x[i]);", ARITHMETIC)
@kernel("{x}²", x=Reads(NARROW), result=InPlace("x", WIDE))
def square(x):
    return x * x


@Twin("for (unsigned i = 0; i < 32; i++) result[i] = (int16_t)(x[i] / 2);")
@kernel("{x} / 2", x=Reads(NARROW), result=Returns(NARROW))
def halve(x):
    return np.trunc(x / 2).astype(int)


@Twin("for (unsigned i = 0; i < 32; i++) total[i] += (int32_t)(weight + 1) * x[i];")
@kernel("{total} += ({weight} + 1) · {x}", total=Updates(WIDE), x=Reads(WIDE), weight=Index())
def accumulate(total, x, weight):
    return total + (weight + 1) * x


QUIET = """
    int32_t signs = 0;
    for (unsigned i = 0; i < 32; i++)
        signs |= $outside(x[i], 1 - ${bound}, ${bound} - 1);
    return $verdict(signs);
"""


@Twin(QUIET)
@kernel("‖{x}‖ < {bound}", check=True, x=Reads(NARROW), bound=Constant())
def quiet(x, bound):
    return abs(x).max() < bound


def energy(v, p, options, check=quiet):
    v.out = caller_output(WIDE)
    v.capture = caller_input(Array(NARROW, p.frames))
    v.total = zero(WIDE)
    with loop(p.frames) as i:
        require(check(v.capture[i], 1000), "too loud")
        v.frame = halve(v.capture[i])
        if options.spare:
            v.spare = copy(v.frame)
            require(check(v.spare, 1000), "too loud")
        accumulate(v.total, square(v.frame), i)
    assign(v.out, copy(v.total))


def samples(p):
    capture = np.random.default_rng(1).integers(-990, 991, (p.frames, 32))
    yield {"capture": list(capture)}
    yield {"capture": list(2 * capture)}


def oracle(p, capture):
    if np.abs(capture).max() >= 1000:
        return "too loud"
    weighted = (n * np.trunc(frame / 2) ** 2 for n, frame in enumerate(capture, 1))
    return {"out": WIDE.encode(sum(weighted).astype(int))}


def scheme_of(schedule=energy, oracle=oracle):
    operation = Operation("energy", schedule, samples, oracle, statuses={"too loud": "TOO_LOUD"})
    sizes = [Size("short", 3), Size("long", 9)]
    return Scheme("meter", sizes, [operation], [Option("spare", (True, False))])


SCHEME = scheme_of()
