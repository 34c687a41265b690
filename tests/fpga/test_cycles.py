from itertools import pairwise

import pytest

from allocator.errors import InputError
from allocator.program import expected_calls
from dilithium_lab.fpga import Rates, cycle_model
from dilithium_lab.fpga.pipeline import MODULES
from dilithium_lab.fpga.schedules import program
from dilithium_lab.reproduction import zhao22
from dilithium_lab.spec import SETS
from dilithium_lab.tradeoffs.rejection import pass_rates


def lengths(model):
    return {segment.name: segment.end - segment.start for segment in model.timing.segments}


def test_the_papers_figures_are_in_range_and_both_readings_of_one_butterfly_are_shown():
    rows = zhao22.rows()
    assert [row.citation for row in rows].count("table 4") == 15
    assert all(row.in_range for row in rows)
    four, one = (row for row in rows if "one butterfly" in row.quantity)
    assert (four.kind, one.kind) == ("fitted", "modelled")
    assert [row for row in rows if abs(row.difference) > 0.10] == [one]
    assert one.difference == pytest.approx(0.175, abs=0.001)


def test_level_5_signing_by_hand():
    model = cycle_model("Dilithium5", "sign")
    assert lengths(model) == {
        "seeds": 2 * 12,
        "mask": 12 + 1 + 7 * 256 + 296,
        "matrix": 12 + 1 + 56 * 70 + 1,
        "commit": 8 * 256 + 296 + 1 + 12,
        "ball": 12 + 68 + 1,
        "NTT": 256 + 296,
        "respond": 1 + 23 * 256 + 296 + 1,
    }
    assert model.attempt == model.minimum - 24
    assert model.new_key == 23 * 256 + 296
    assert model.utilisation["NTT"] == (39 * 256 + 56 * 64) / model.minimum


@pytest.mark.parametrize(
    ("rates", "per_entry"),
    [
        (Rates(keccak_cycles=24), 120),
        (Rates(keccak_cycles=6), 70),
        (Rates(sampler_lanes=8), 64),
        (Rates(products=2), 128),
    ],
)
def test_the_slowest_module_paces_the_matrix(rates, per_entry):
    matrix = lengths(cycle_model("Dilithium5", "verify", rates))["matrix"]
    assert matrix == rates.keccak_cycles + 1 + 56 * per_entry + 1


@pytest.mark.parametrize("name", ["Dilithium2", "Dilithium3", "ML-DSA-87"])
def test_the_mean_agrees_with_the_expected_calls_of_the_schedule(name):
    p, model = SETS[name], cycle_model(name, "sign")
    calls = expected_calls(program(p, "sign"))
    checked = sum(n for call, n in calls.items() if call.kernel.check and call.kernel.scratch)
    before_checks = model.attempt - 256 * (p.l + 2 * p.k)
    expected = 24 + pass_rates(p).mean_attempts * before_checks + 256 * checked
    assert model.mean == pytest.approx(expected)


@pytest.mark.parametrize("operation", ["keygen", "sign", "verify"])
@pytest.mark.parametrize("rates", [Rates(), Rates(pipelined=False), Rates(keccak_cycles=96)])
def test_no_module_does_two_things_at_once(operation, rates):
    model = cycle_model("Dilithium3", operation, rates)
    for module in MODULES:
        spans = sorted((a.start, a.end) for a in model.timing.activities if a.module == module)
        assert all(end <= start for (_, end), (start, _) in pairwise(spans))
        assert all(end <= model.minimum for _, end in spans)


@pytest.mark.parametrize(
    "wrong",
    [{"keccak_cycles": 0}, {"products": 1.5}, {"ntt_latency": -1}, {"clock_mhz": float("nan")}],
)
def test_impossible_rates_are_refused(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Rates(**wrong)
