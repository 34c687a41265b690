"""A front is searched for once, and again whenever anything that decides it has changed."""

import json
import runpy

import pytest

import dilithium_lab as lab
from dilithium_lab.engine.search import front, stored, walk

NARROW = {"window": 256, "vector_cache": 0, "a_cache": 0, "ct": "ntt"}
OWN = """
from dilithium_lab.schedules.verify import verify

def own(v, p, options):
    verify(v, p, options)
"""


@pytest.fixture
def searches(monkeypatch, tmp_path):
    """Explores as a new command would, and tells whether it had to search."""
    lab.explore("ML-DSA-44", "verify", NARROW)  # Any costs that are missing go to the usual cache.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    found, calls = walk.found, []
    monkeypatch.setattr(walk, "found", lambda evaluate: calls.append(1) or found(evaluate))

    def explore(options=NARROW, **choices):
        monkeypatch.setattr(walk, "_fronts", {})
        calls.clear()
        explore.points = lab.explore("ML-DSA-44", "verify", options, **choices).points
        return bool(calls)

    return explore


def test_the_next_command_reads_the_same_front(searches):
    assert searches()
    first = searches.points
    assert not searches()
    assert searches.points == first


def test_other_arguments_or_sources_are_searched_again(searches, monkeypatch):
    assert searches()
    assert searches(NARROW | {"w_bits": 24})
    assert searches(rank="cycles")
    assert searches(costs={"keccak_f": 100})
    monkeypatch.setattr(stored, "_ours", lambda: "edited")
    assert searches()


def test_a_schedule_of_ones_own_is_stored_by_its_file(searches, tmp_path):
    path = tmp_path / "own.py"
    for text, expected in ((OWN, True), (OWN, False), (OWN + "# edited\n", True)):
        path.write_text(text)
        own = runpy.run_path(str(path))["own"]
        assert searches(schedule=own) == expected

    def closure(v, p, options):
        own(v, p, options)

    assert searches(schedule=closure) and searches(schedule=closure)


def test_a_damaged_or_outdated_file_only_costs_a_search(searches, tmp_path):
    searches()
    first, [path] = searches.points, tmp_path.rglob("front-*.json")
    slower = [[*row[:3], row[3] + 1] for row in json.loads(path.read_text())]
    for text in ("", "[1]", "[[[99], 0, 0, 0]]", '{"a": 1}', json.dumps(slower)):
        path.write_text(text)
        assert searches() and searches.points == first


def test_the_trade_is_stored_too(searches, monkeypatch, tmp_path):
    trade, calls = front.trade, []
    monkeypatch.setattr(front, "trade", lambda *given: calls.append(1) or trade(*given))
    narrow = NARROW | {"rows": [1, 4], "w_bits": 32, "c": "keep", "keccak": "round"}

    def explored(**choices):
        return lab.explore("ML-DSA-44", "verify", narrow, **choices).trade

    first = explored()
    assert explored() == first and len(calls) == 1
    assert len({point.options["ntt"] for point in first}) > 1
    limited = explored(flash=first[-1].flash_bytes - 1)
    assert limited != first and len(calls) == 2
    for path in tmp_path.rglob("front-*.json"):
        path.write_text("[[0, [99], []]]")
    assert explored() == first and len(calls) == 3
