"""C whose lifetimes are known by construction, under each compiler, level and core."""

import functools
from itertools import combinations

import pytest
from support import need

need("arm-none-eabi-gcc", "clang", "cc", modules=["unicorn"])

from dilithium_lab.engine.trace import Tracer, analyse, trace_call  # noqa: E402
from dilithium_lab.measuring.runtime import Runtime  # noqa: E402

QUICK = [("gcc", "-O0 -g"), ("gcc", "-O2 -g"), ("clang", "-O0 -g"), ("clang", "-O2 -g")]
SLOW = [
    ("gcc", "-O3 -gdwarf-4"),
    ("gcc", "-Os -g"),
    ("clang", "-Os -gdwarf-4"),
    ("gcc", "-O2 -g", "cortex-m0plus"),
    ("clang", "-O2 -g", "cortex-m0plus"),
    ("gcc", "-O2 -g -mfloat-abi=hard", "cortex-m7"),
    ("clang", "-O2 -g -mcpu=cortex-m55+nomve", "cortex-m55"),
    ("gcc", "-O0 -g", "rv32imc"),
    ("gcc", "-O2 -g", "rv32imc"),
    ("clang", "-O2 -g", "rv32imc"),
]
BUILDS = [*QUICK, *(pytest.param(each, marks=pytest.mark.slow) for each in SLOW)]

# Each variable's bytes and the most of them alive, the pairs alive together, and their peak.
KNOWN = {
    "chain": ({"a": (400, 400), "b": (800, 800), "c": (1200, 1200)}, "a b, b c", 2000),
    "one_line": ({"a": (256, 256), "b": (256, 256)}, "", 256),
    "looped": (
        {"carried": (200, 200), "early": (240, 240), "late": (280, 280)},
        "carried early, carried late",
        480,
    ),
    "habits": (
        {
            "v": (3072, 1024),
            "u": (1500, 512),
            "whole": (1600, 120),
            "unread": (160, 0),
            "narrow": (512, 512),
        },
        "u whole, u unread, whole unread",
        1024,
    ),
    "inlined": (
        {"first.left": (320, 320), "second.right": (360, 360), "scoped": (280, 280)},
        "first.left second.right",
        680,
    ),
    "heap": (
        {"malloc@82": (400, 400), "calloc@83": (200, 200), "realloc@88": (800, 800)},
        "malloc@82 calloc@83, malloc@82 realloc@88",
        800,
    ),
    "variable_length": (
        {"fixed": (120, 120), "one": (400, 400), "two": (800, 800)},
        "fixed one, fixed two",
        920,
    ),
    "growing": ({"inner": (1200, 1200), "after": (240, 240)}, "", 1200),
    "allocated": ({"alloca": (240, 240)}, "", 240),
    "aligned": ({"a": (256, 256), "b": (128, 128)}, "", 256),
    "recursive": (
        {f"descend.level{n}": (80, 80) for n in ("", "#2", "#3")},
        "descend.level descend.level#2, descend.level descend.level#3, "
        "descend.level#2 descend.level#3",
        240,
    ),
    "statics": ({"table": (100, 100), "scratch": (300, 300)}, "", 300),
}


@pytest.fixture(scope="module", params=BUILDS, ids=" ".join)
def elf(request, builds):
    if "rv32imc" in request.param:
        need("riscv64-unknown-elf-gcc")
    return builds.small(*request.param)


@functools.lru_cache(maxsize=1)
def tracer(elf):
    Runtime(machine := Tracer(elf.read_bytes()))
    return machine


def traced(elf, function, *arguments, secret=()):
    return analyse(trace_call(tracer(elf), function, arguments, secret))


def moments(plan, variable):
    buffer = next(each for each in plan.problem.buffers if each.id == variable.id)
    dead = {moment for gap in buffer.gaps for moment in range(gap.lower, gap.upper)}
    return set(range(buffer.lower, buffer.upper)) - dead


@pytest.mark.parametrize("function", KNOWN)
def test_lifetimes_are_exact(elf, function):
    sizes, pairs, peak = KNOWN[function]
    result = traced(elf, function)
    found = {name: result.variable(name) for name in sizes}
    assert {name: (v.size, v.live_bytes) for name, v in found.items()} == sizes
    alive = {name: moments(result.plan, variable) for name, variable in found.items()}
    together = {frozenset((a, b)) for a, b in combinations(found, 2) if alive[a] & alive[b]}
    assert together == {frozenset(pair.split()) for pair in pairs.split(", ") if pair}
    # The rest is scalars, spills and saved registers.
    rest = sum(v.live_bytes for v in result.variables if v not in found.values())
    assert peak < result.live_bytes <= peak + min(rest, 160)
    assert result.live_bytes <= result.arena_bytes
    assert result.unwritten_reads == ()


def test_savings_are_ranked(elf):
    savings = [each[:3] for each in traced(elf, "habits").savings]
    assert savings == sorted(savings, key=lambda each: -each[0])
    assert savings[0] == (2048, "partly alive", ("habits.v",))
    assert (1600, "share", ("habits.v", "habits.whole")) in savings
    assert (160, "never read", ("habits.unread",)) in savings
    assert [each for each in savings if each[1] == "narrow"] == [
        (128, "narrow", ("habits.narrow",))
    ]
    shares = [each.text for each in traced(elf, "chain").savings if each.kind == "share"]
    assert shares == ["chain.c and chain.a never live together"]


@pytest.mark.parametrize(
    ("function", "arguments", "variable", "offsets"),
    [
        ("one_too_many", [], "one_too_many.a", range(60, 64)),
        ("returned", [], "returned.a", range(60, 64)),
        ("stale", [], "stale.malloc@27", range(28, 32)),
        ("through_a_copy", [], "through_a_copy.a", range(32, 64)),
        ("given_away", ["out:64"], "given_away.a", range(32, 64)),
        ("ored_into", ["out:8"], "argument out", range(8)),
    ],
)
def test_a_read_of_unwritten_memory_is_named(elf, function, arguments, variable, offsets):
    reads = traced(elf, function, *arguments).unwritten_reads
    assert {read.variable for read in reads} == {variable}
    assert all(read.offset in offsets and "faults.c" in read.where for read in reads)


@pytest.mark.parametrize("call", [("padding", "out:12"), ("bit_fields",), ("half_copied",)])
def test_garbage_that_is_only_moved_is_no_fault(elf, call):
    assert traced(elf, *call).unwritten_reads == ()


def test_secrets_left_behind_are_named_and_nothing_else(elf):
    key = f"secret:{bytes(range(9, 41)).hex()}"
    expected = {f"forgetful.{name}": 32 for name in ("copied", "mixed", "looked_up")} | {"cache": 4}

    def left(*arguments):
        found = traced(elf, "forgetful", *arguments).secrets_left
        return {v: size for v, kind, size in found if kind in ("stack", "static")}

    assert left(key, "public:32") == expected
    assert left(key, "out:32") == expected | {"forgetful.published": 32}
    stored = traced(elf, "with_stored_key", secret=["stored_key"]).secrets_left
    assert ("with_stored_key.copied", "stack", 16) in stored
    assert traced(elf, "with_stored_key").secrets_left is None


def test_a_secret_that_is_left_at_two_depths_counts_twice(elf):
    left = traced(elf, "at_two_depths", f"secret:{bytes(range(9, 41)).hex()}").secrets_left
    assert ("keeps_a_copy.kept", "stack", 64) in left


def test_variables_that_share_bytes_as_built_save_them_only_once(elf):
    result = traced(elf, "in_turns")
    shares = [each.bytes for each in result.savings if each.kind == "share"]
    assert sum(shares) == (result.stack_bytes - 1200) // 400 * 400 > 0
    assert [each for each in traced(elf, "growing").savings if each.kind == "share"] == []


def test_a_structure_passed_or_returned_by_value_is_no_saving(elf):
    assert [each.text for each in traced(elf, "by_value").savings if ".p " in each.text] == []


def test_zeros_from_randombytes_are_no_saving(elf):
    result = traced(elf, "draws")
    assert result.variable("random").live_bytes == 128
    assert [each for each in result.savings if each.kind == "narrow"] == []
