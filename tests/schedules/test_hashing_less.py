"""The options that call Keccak less give the standard's bytes, and do call it less."""

from math import comb

import pytest
from export.harness import Exported, caller_for

import dilithium_lab as lab
from dilithium_lab.engine import Export
from dilithium_lab.schedules import shortlist
from dilithium_lab.tradeoffs.rejection import shortlist_length

P = lab.SETS["ML-DSA-44"]
DROPPED = {"rows": 1, "keep": 0}
LISTED = DROPPED | {"shortlist": "on", "order": "r0"}


def signed(count):
    scheme = lab.scheme(P)
    sk = scheme.keygen(bytes(32))[1]
    messages = (b"%d" % n for n in range(count))
    return [(sk, m, scheme.sign(sk, m, deterministic=True)) for m in messages]


@pytest.fixture
def overflowing(monkeypatch):
    """With room for one coefficient, every other attempt overflows."""
    monkeypatch.setattr(shortlist, "shortlist_length", lambda p, rows: 1)
    return lab.plan(P, "sign", options=LISTED)


def test_a_list_that_overflows_leaves_r0_to_the_second_pass(overflowing, monkeypatch):
    monkeypatch.undo()
    whole, late = lab.plan(P, "sign", options=LISTED), 0
    for sk, message, signature in signed(4):
        short, long = (x.execute(sk, message, deterministic=True) for x in (overflowing, whole))
        assert short.outputs["sig"] == long.outputs["sig"] == signature
        # With r0 first, an attempt that fails both checks reaches z only if the list misses it.
        late += short.rejections.count("z") - long.rejections.count("z")
    assert late > 0


@pytest.mark.slow
def test_a_list_that_overflows_in_c(overflowing):
    export = Export([overflowing], "portable")
    c = Exported(caller_for(export), export, P.name)
    for sk, message, signature in signed(40):
        assert c.sign(sk, message) == signature


@pytest.mark.parametrize("name", ["ML-DSA-44", "ML-DSA-65", "ML-DSA-87"])
def test_the_list_is_the_shortest_that_overflows_less_than_once_in_2_to_the_64(name):
    p = lab.SETS[name]
    near, every, count = 4 * p.beta + 2, 2 * p.gamma2, 256 * p.k

    def overflows_seldom(length):
        fitting = (
            comb(count, n) * near**n * (every - near) ** (count - n) for n in range(length + 1)
        )
        return (every**count - sum(fitting)) << 64 < every**count

    length = shortlist_length(p, p.k)
    assert overflows_seldom(length) and not overflows_seldom(length - 1)


@pytest.mark.parametrize(
    ("plain", "technique"),
    [
        (DROPPED, {"shortlist": "on"}),
        ({"rows": 4, "keep": 4, "y": "stream"}, {"batch": 2}),
        (DROPPED | {"y": "stream"}, {"w": "signature", "rows": 3}),
    ],
    ids=["shortlist", "batch", "w"],
)
def test_a_technique_saves_a_tenth_of_the_permutations(plain, technique):
    def permutations(options):
        choice = {"options": options, "secret_scratch": "w" in options}
        costly, free = (lab.plan(P, "sign", costs={"keccak_f": n}, **choice) for n in (1000, 0))
        return (costly.estimate().instructions - free.estimate().instructions) / 1000

    assert permutations(plain | technique) < 0.9 * permutations(plain)
