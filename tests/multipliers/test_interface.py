import numpy as np
import pytest

import dilithium_lab as lab
from allocator.errors import InputError
from dilithium_lab.multipliers import (
    Crt,
    Kronecker,
    Multiplier,
    Ntt,
    Operands,
    compare,
    comparison_picture,
    multiplier,
    operands_of,
    register,
    registry,
)
from dilithium_lab.multipliers.registry import multiplier_names

ONE = np.eye(256, dtype=np.int64)[0]


class Matrix(Multiplier):
    name = "matrix"

    def check(self, operands):
        self.require_room("2^32", 2**32, operands)

    def multiply(self, c, f, operands):
        distance = np.arange(256)[:, None] - np.arange(256)
        return np.where(distance < 0, -1, 1) * c[distance] @ f

    def working_bytes(self, operands):
        return 4000

    def operations(self, operands):
        return {"multiplications": 2**16, "loads": 7}


@pytest.fixture(autouse=True)
def empty_registry(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})


@pytest.mark.parametrize(
    "name, operands, inequality",
    [
        ("ntt257", operands_of("ML-DSA-65"), "257 <= 2·49·4 = 392"),
        ("ntt257", Operands(43, 3), "257 <= 2·43·3 = 258"),
        ("ntt12289", operands_of("ML-DSA-44", "ct1"), "12289 <= 2·39·1023"),
        ("ntt", Operands(64, 2**16), "8380417 <= "),
        ("schoolbook", Operands(2, 2**30), "4294967296 <= "),
        ("lanes", Operands(1, 2**15), "65536 <= 2·32768"),
    ],
)
def test_an_inexact_multiplier_is_refused_with_the_inequality(name, operands, inequality):
    with pytest.raises(InputError, match=inequality):
        multiplier(name).multiply(ONE, ONE, operands)


def test_the_refusal_is_needed():
    c, f = (np.arange(256) < 49).astype(np.int64), np.full(256, 4)
    assert (Ntt(257).multiply(c, f) != Ntt(769).multiply(c, f)).any()


@pytest.mark.parametrize("name", multiplier_names())
def test_operands_outside_their_bounds_are_refused(name):
    for c, f, complaint in [
        (ONE, 3 * ONE, "size 3"),
        (ONE, np.full(256, np.iinfo(np.int64).min), "its bound is 2"),
        (2 * ONE, ONE, "size 2"),
        (1 - ONE, ONE, "255 non-zero"),
        (ONE, ONE[1:], "256 integers"),
        (ONE, ONE / 2, "256 integers"),
    ]:
        with pytest.raises(InputError, match=complaint):
            multiplier(name).multiply(c, f, Operands(39, 2))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Operands(0, 2),
        lambda: Operands(39, 2.5),
        lambda: Ntt(1025),
        lambda: Ntt(7),
        lambda: Ntt(257, layers=8),
        lambda: Ntt(257, size=100),
        lambda: Ntt(257, root=2),
        lambda: Ntt(257).forward([1, 2]),
        lambda: Kronecker(3),
        lambda: Crt([257, 257]),
        lambda: multiplier("karatsuba"),
        lambda: multiplier(Matrix),
        lambda: operands_of("ML-DSA-44", "cz"),
        lambda: comparison_picture("ML-DSA-65", "cs", ["ntt257"]),
    ],
)
def test_bad_arguments(make):
    with pytest.raises(InputError):
        make()


def test_a_users_multiplier_is_registered_and_compared():
    mine = Matrix()
    register(mine)
    assert multiplier("Matrix") is multiplier(mine) is mine
    row = compare("ML-DSA-44").records()[-1]
    assert (row["multiplier"], row["peak bytes"], row["loads"]) == ("matrix", 5024, 7)
    mine.name = "ntt"
    with pytest.raises(InputError, match="built in"):
        register(mine)


@pytest.mark.parametrize("option", ["cs", "ct"])
def test_a_users_multiplier_signs_inside_a_plan(option):
    scheme = lab.scheme("ML-DSA-44")
    _, sk = scheme.keygen(bytes(32))
    plan = lab.plan("ML-DSA-44", "sign", options={option: Matrix()})
    assert plan.arena_bytes > lab.plan("ML-DSA-44", "sign").arena_bytes + 3000
    assert plan.run(sk, b"m", deterministic=True) == scheme.sign(sk, b"m", deterministic=True)


def test_the_comparison_marks_what_is_refused():
    rows = {row["multiplier"]: row for row in compare("ML-DSA-65").records()}
    assert [name for name, row in rows.items() if not row["exact"]] == ["ntt257"]
    peaks = [rows[name]["peak bytes"] for name in ("ntt", "ntt24", "ntt769")]
    assert peaks == [2048, 1792, 1024]
    assert rows["schoolbook"]["additions"] == 49 * 256
    svg = comparison_picture("ML-DSA-65").render("svg").decode()
    assert "ntt769" in svg and "ntt257" not in svg and "12,544" in svg


@pytest.mark.slow
@pytest.mark.sample("ML-DSA-44")
@pytest.mark.parametrize("name", ["ML-DSA-44", "Dilithium2-r2"])
def test_each_admissible_pair_gives_the_specs_bytes_after_a_rejection(name):
    events = []
    scheme = lab.scheme(name, observer=lambda event, _: events.append(event))
    pk, sk = scheme.keygen(bytes(scheme.parameters.seed_bytes))
    for message in map(bytes, range(100)):
        events.clear()
        signature = scheme.sign(sk, message, deterministic=True)
        if events.count("rejected") == 1:
            break
    assert events.count("rejected") == 1
    for_cs, for_ct = (
        [row["multiplier"] for row in compare(name, product).records() if row["exact"]]
        for product in ("cs", "ct0")
    )
    for ct in for_ct:
        assert lab.plan(name, "verify", options={"ct": ct}).run(pk, message, signature)
        for cs in for_cs:
            plan = lab.plan(name, "sign", options={"cs": cs, "ct": ct})
            assert plan.run(sk, message, deterministic=True) == signature, (cs, ct)
