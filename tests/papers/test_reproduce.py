import copy
import csv
import json
import re
import sys
from dataclasses import replace
from functools import cache

import pytest
from support import need

from dilithium_lab import fpga
from dilithium_lab.engine import toolchain
from dilithium_lab.mldsa import strategies
from dilithium_lab.planning import plan
from dilithium_lab.reproduction import (
    Reproduction,
    brs22_memory,
    device,
    gks21_basics,
    reproduce,
    timings,
    zhao22,
)
from dilithium_lab.reproduction.papers import GKS21
from dilithium_lab.reproduction.row import KINDS, TOLERANCE


@pytest.fixture(scope="module")
def everything():
    """As from a plain install, which is quick."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", "")
        return reproduce()


def rows_of(result, source, quantity=""):
    return [r for r in result.rows if r.source == source and r.quantity.startswith(quantity)]


def test_each_paper_has_its_rows(everything):
    assert len(rows_of(everything, "brs22")) >= 30
    assert len(rows_of(everything, "gks21")) >= 20
    assert rows_of(everything, "zhao22")
    names = [(row.source, row.quantity) for row in everything.rows]
    assert len(set(names)) == len(names)
    assert all(row.citation and row.unit for row in everything.rows)


def test_each_row_is_in_a_range_that_can_be_left(everything):
    assert not everything.unexplained
    for row in everything.rows:
        assert not replace(row, ours=row.ours * 10).in_range, row.quantity
        assert not replace(row, ours=row.ours / 10).in_range, row.quantity
        assert row.kind in KINDS
        assert abs(row.difference) <= TOLERANCE or re.search(r"\d", row.note), row.quantity


def test_a_stacks_note_gives_its_gap_in_bytes(everything):
    stacks = rows_of(everything, "gks21", "M4 stack") + rows_of(everything, "gks21", "M3 stack")
    assert len(stacks) == 36
    assert all(str(row.published - row.ours) in row.note for row in stacks)


def test_a_fitted_row_is_no_match(everything):
    (latency,) = rows_of(everything, "zhao22", "NTT latency")
    assert (latency.kind, latency.ours) == ("fitted", latency.published)
    counts = Reproduction((latency, replace(latency, kind="modelled"))).counts
    assert counts == {"matches": 1, "explained": 0, "fitted": 1, "unexplained": 0}
    assert sum(everything.counts.values()) == len(everything.rows)


@pytest.mark.parametrize("paper", ["brs22", "gks21"])
def test_with_keccak_ten_times_slower_it_fails(everything, cli, monkeypatch, paper):
    real = device.cost_model

    @cache
    def slow(target):
        def slower(cost):
            routines = tuple(each._replace(cycles=10 * each.cycles) for each in cost.routines)
            more = 9 * sum(each.cycles for each in cost.routines)
            return replace(cost, cycles=cost.cycles + more, routines=routines)

        prices = copy.copy(real(target).prices)
        prices.kernels = {digest: slower(cost) for digest, cost in prices.kernels.items()}
        return type(real(target))(prices)

    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(device, "cost_model", slow)
    result = cli("reproduce", paper, "--json")
    rows = json.loads(result.out)["rows"]
    assert result.status == 1 and "outside its range" in result.err
    assert {row["kind"] for row in rows if not row["in_range"]} == {"modelled"}
    # A range that moved with our costs could hide the fault.
    assert [tuple(r["expected"]) for r in rows] == [r.bounds for r in rows_of(everything, paper)]


def test_a_slower_keccak_core_fails_the_fpgas_rows(cli, monkeypatch):
    def slow(name, operation, rates=None):
        return fpga.cycle_model(name, operation, replace(rates or fpga.Rates(), keccak_cycles=120))

    monkeypatch.setattr(zhao22, "cycle_model", slow)
    result = cli("reproduce", "zhao22")
    assert result.status == 1 and "Dilithium2 keygen" in result.err and "OUTSIDE" in result.out


def test_the_flash_sizes_are_exact(everything):
    assert [r.ours for r in rows_of(everything, "gks21", "flash")] == [23632, 34896, 48208]


def test_the_arenas_are_within_a_tenth_of_a_kib_of_the_slides(everything):
    rows = [r for r in everything.rows if r.citation == "slides" and "arena" in r.quantity]
    assert len(rows) == 9 and all(abs(row.ours - row.published) <= 0.11 for row in rows)


def test_our_side_follows_the_schedules(everything, monkeypatch):
    monkeypatch.setitem(strategies._BRS22, "w_bits", 32)
    changed = Reproduction(tuple(brs22_memory.rows()))
    before, after = (rows_of(r, "brs22", "sign arena")[0] for r in (everything, changed))
    assert after.ours - before.ours == pytest.approx(1, abs=1e-3)
    assert after in changed.unexplained


@pytest.mark.slow
@pytest.mark.long
def test_emulated_figures_stand_in_for_modelled_ones_and_agree(everything, capsys):
    need(toolchain.COMPILER, modules=["unicorn", "capstone", "elftools"])
    result = reproduce()
    assert not result.unexplained and not capsys.readouterr().err
    modelled = {row.quantity: row.ours for row in everything.rows}
    emulated = [row for row in result.rows if "(emulated)" in row.quantity]
    assert len(emulated) > 80 and {row.kind for row in emulated} == {"measured"}
    for row in emulated:
        model = modelled.get(row.quantity) or modelled[row.quantity.replace("emulated", "modelled")]
        assert row.ours == pytest.approx(model, rel=0.15), row.quantity
        assert "RAM" not in row.quantity or row.ours <= row.published
    (flash,) = rows_of(result, "brs22", "flash")
    assert sum(map(int, re.findall(r"(\d+) B", flash.note))) == flash.ours


@pytest.mark.parametrize("lacking", ["compiler", "emulator"])
def test_without_the_tools_it_models_and_gives_the_install_line(cli, monkeypatch, lacking):
    if lacking == "compiler":
        monkeypatch.setenv("PATH", "")
    else:
        monkeypatch.setitem(sys.modules, "unicorn", None)
    result = cli("reproduce", "brs22")
    line = {"compiler": "apt install gcc-arm-none-eabi", "emulator": '".[emulator]"'}[lacking]
    assert result.status == 0 and result.err.count(line) == 1
    assert "sign RAM (modelled)" in result.out
    assert "(emulated)" not in result.out and "flash of all levels" not in result.out


@pytest.mark.parametrize(
    "timing", [timings.KEYGEN_1, timings.KEYGEN_2, timings.SIGN_3, timings.VERIFY]
)
def test_our_round_2_plans_make_as_many_ntts_as_gks21s_profile_shows(timing):
    for p in GKS21.sets:
        theirs = timing.parts(p)[1] * 1000 / 8540
        ours = device.modelled_work("cortex-m4", *timing.plans(p)).transforms
        assert ours == pytest.approx(theirs, rel=0.12)


def test_modelled_work_is_the_cost_models_where_every_kernel_was_measured():
    signer = plan("Dilithium3", "sign", "gks21-sram")
    work = device.modelled_work("cortex-m3", signer)
    assert work.cycles == pytest.approx(signer.estimate("cortex-m3").cycles, rel=0.01)


def test_json_and_files(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")  # Without a compiler it models, which is quick.
    result = cli("reproduce", "GKS21", "--json", "--out", tmp_path)
    rows = json.loads(result.out)["rows"]
    assert result.status == 0 and {row["source"] for row in rows} == {"gks21"}
    assert set(rows[0]) >= {"source", "quantity", "published", "ours", "unit", "note"}
    with (tmp_path / "reproduction.csv").open(encoding="utf-8") as file:
        assert [float(line["ours"]) for line in csv.DictReader(file)] == [r["ours"] for r in rows]


def test_a_note_does_not_excuse_a_row(cli, monkeypatch):
    wrong = replace(gks21_basics.rows()[0], ours=1, note="A reason.")
    monkeypatch.setattr("dilithium_lab.reproduction.reproduce", lambda _: Reproduction((wrong,)))
    result = cli("reproduce", "gks21")
    assert result.status == 1 and wrong.quantity in result.err and "-99.9%" in result.out


def test_an_unknown_paper(cli):
    result = cli("reproduce", "brs23")
    assert result.status == 2 and "brs22, gks21, zhao22" in result.err
