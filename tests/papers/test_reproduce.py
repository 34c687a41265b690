import csv
import json
import re
import sys
from dataclasses import replace

import pytest
from support import need

from dilithium_lab.engine import toolchain
from dilithium_lab.planning import plan
from dilithium_lab.reproduction import (
    Reproduction,
    brs22_memory,
    device,
    gks21_basics,
    reproduce,
    timings,
)
from dilithium_lab.reproduction.papers import GKS21
from dilithium_lab.reproduction.row import TOLERANCE
from dilithium_lab.schedules import strategies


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


def test_a_row_that_is_far_off_has_a_note_with_figures(everything):
    far = [row for row in everything.rows if abs(row.difference) > TOLERANCE]
    assert far and not everything.unexplained
    assert [row for row in far if not re.search(r"\d", row.note)] == []


def test_a_stacks_note_gives_its_gap_in_bytes(everything):
    stacks = rows_of(everything, "gks21", "M4 stack") + rows_of(everything, "gks21", "M3 stack")
    assert len(stacks) == 36
    for row in stacks:
        assert str(row.published - row.ours) in row.note or "repeats" in row.note
    assert not [row for row in stacks if "no reason" in row.note]
    fitted = {row.quantity.rpartition(",")[0] for row in stacks if "precomputes" in row.note}
    assert fitted == {"M3 stack, keygen (1)"}


def test_the_flash_sizes_are_exact(everything):
    assert [r.ours for r in rows_of(everything, "gks21", "flash")] == [23632, 34896, 48208]


def test_the_arenas_are_within_a_tenth_of_a_kib_of_the_slides(everything):
    rows = [r for r in everything.rows if r.citation == "slides" and "arena" in r.quantity]
    assert len(rows) == 9 and all(abs(row.ours - row.published) <= 0.11 for row in rows)


def test_our_side_follows_the_schedules(everything, monkeypatch):
    monkeypatch.setitem(strategies._STRATEGIES["brs22"], "w_bits", 32)
    changed = Reproduction(tuple(brs22_memory.rows()))
    before, after = (rows_of(r, "brs22", "sign arena")[0] for r in (everything, changed))
    assert after.ours - before.ours == pytest.approx(1, abs=1e-3)
    assert after in changed.unexplained


@pytest.mark.slow
def test_emulated_figures_stand_in_for_modelled_ones_and_agree(everything, capsys):
    need(toolchain.COMPILER, modules=["unicorn", "capstone", "elftools"])
    result = reproduce()
    assert not result.unexplained and not capsys.readouterr().err
    modelled = {row.quantity: row.ours for row in everything.rows}
    emulated = [row for row in result.rows if "(emulated)" in row.quantity]
    assert len(emulated) == 27
    for row in emulated:
        model = modelled[row.quantity.replace("emulated", "modelled")]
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
        assert timing.ours(p).transforms == pytest.approx(theirs, rel=0.12)


def test_modelled_work_is_the_cost_models_where_every_kernel_was_measured():
    signer = plan("Dilithium3", "sign", "gks21-sram")
    work = device.modelled_work("cortex-m3", signer)
    assert work.cycles == pytest.approx(signer.estimate("cortex-m3").cycles, rel=0.01)


def test_json_and_files(cli, tmp_path):
    result = cli("reproduce", "GKS21", "--json", "--out", tmp_path)
    rows = json.loads(result.out)["rows"]
    assert result.status == 0 and {row["source"] for row in rows} == {"gks21"}
    assert set(rows[0]) >= {"source", "quantity", "published", "ours", "unit", "note"}
    with (tmp_path / "reproduction.csv").open(encoding="utf-8") as file:
        assert [float(line["ours"]) for line in csv.DictReader(file)] == [r["ours"] for r in rows]


def test_an_unexplained_row_is_a_negative_answer(cli, monkeypatch):
    wrong = replace(gks21_basics.rows()[0], ours=1)
    monkeypatch.setattr("dilithium_lab.reproduction.reproduce", lambda _: Reproduction((wrong,)))
    result = cli("reproduce", "gks21")
    assert result.status == 1 and wrong.quantity in result.err and "-99.9%" in result.out


def test_an_unknown_paper(cli):
    result = cli("reproduce", "brs23")
    assert result.status == 2 and "brs22, gks21, zhao22" in result.err
