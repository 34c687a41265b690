import json
import os
import subprocess
import sys

import pytest
from outputs.samples import scattered

from allocator.placement import DEFAULT_TIME_LIMIT, METHODS

FREE = "id,lower,upper,size\nkey,0,4,100\nblock,2,6,50\ntag,4,8,80\n"
FILES = {"plan.json", "arena.h", "lifetimes.csv", "lifetimes.svg"}


@pytest.fixture
def allocate(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *options):
        (tmp_path / "map.csv").write_text(text)
        return cli("allocate", "map.csv", *options)

    return run


def layout(*offsets):
    rows = zip(FREE.splitlines(), ("offset", *offsets), strict=True)
    return "".join(f"{row},{offset}\n" for row, offset in rows)


def written(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def test_the_help_agrees_with_the_placer(cli):
    text = " ".join(cli("allocate", "--help").out.split()).replace("- ", "-")
    assert all(method in text for method in METHODS)
    assert f"default is {DEFAULT_TIME_LIMIT:g}." in text


def test_what_is_written_can_be_opened_again(allocate, cli, tmp_path):
    summary = json.loads(allocate(FREE, "--out", "a", "--json").out)
    assert [summary[key] for key in ("arena_bytes", "lower_bound_bytes")] == [150, 150]
    assert summary["optimal"] is True
    assert set(written(tmp_path / "a")) == FILES
    assert json.loads(cli("allocate", "a/lifetimes.csv", "--json").out)["arena_bytes"] == 150
    assert cli("allocate", "a/plan.json", "--out", "b", "--format", "pdf,PNG").status == 0
    again = written(tmp_path / "b")
    assert again.pop("lifetimes.pdf").startswith(b"%PDF")
    assert again.pop("lifetimes.png").startswith(b"\x89PNG")
    assert again == written(tmp_path / "a")


def test_rows_are_placed_around_pinned_ones(allocate):
    offsets = json.loads(allocate(layout("", 90, ""), "--json").out)["offsets"]
    assert (offsets["block"], offsets["key"]) == (90, 140)


def test_a_sound_layout_keeps_its_arena_and_is_told_the_saving(allocate):
    summary = json.loads(allocate(layout(0, 100, 150), "--json").out)
    keys = ("arena_bytes", "lower_bound_bytes", "saving_bytes", "optimal")
    assert [summary[key] for key in keys] == [230, 150, 80, False]
    assert "saves 80 B" in allocate(layout(0, 100, 150)).out
    assert "none is smaller" in allocate(layout(0, 100, 0)).out
    assert json.loads(allocate(layout(0, 0, 0), "--repack", "--json").out)["arena_bytes"] == 150


def test_each_colliding_pair_is_named_with_its_moments(allocate, tmp_path):
    result = allocate(layout(0, 60, 0), "--out", "a")
    first, second = result.err.splitlines()
    assert result.status == 1
    assert all(part in first for part in ("'key'", "'block'", "[2, 4)"))
    assert all(part in second for part in ("'block'", "'tag'", "[4, 6)"))
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize("text", [FREE, layout(0, 100, 0)])
def test_a_capacity_that_cannot_be_met_shows_the_peak(allocate, text):
    assert allocate(text, "--capacity", "0x96").status == 0
    result = allocate(text, "--capacity", "149")
    assert result.status == 1
    assert all(part in result.err for part in ("key", "block", "moment 2", "150"))
    assert "tag" not in result.err


def test_several_memories(allocate, cli):
    text = "id,lower,upper,size,memory\ndma,0,4,100,SRAM\nwork,0,4,60,\ntag,0,4,20,ccm|sram\n"
    result = allocate(text, "--memory", "sram=120", "--memory", "ccm=64", "--json", "--out", "a")
    summary = json.loads(result.out)
    assert summary["memory_of"] == {"dma": "sram", "work": "ccm", "tag": "sram"}
    again = json.loads(cli("allocate", "a/lifetimes.csv", "--json").out)
    assert again["memory_bytes"] == summary["memory_bytes"] == {"sram": 120, "ccm": 60}
    assert allocate(text, "--memory", "sram=110", "--memory", "ccm=64").status == 1
    assert "line 4: unknown memory 'ccm'" in allocate(text, "--memory", "sram=1KiB").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv", "no file"),
        (".", "folder"),
        ("map.csv --capacity lots", "4KiB"),
        ("map.csv --time-limit -1", "time-limit"),
        ("map.csv --time-limit nan", "seconds"),
        ("map.csv --method magic", "first-fit"),
        ("map.csv --memory sram", "NAME=BYTES"),
        ("map.csv --memory a=1 --memory a=2", "'a'"),
        ("map.csv --format pdf", "--out"),
        ("map.csv --out a --format jpg", "svg, pdf, png"),
        ("map.csv --out a --prefix 9x", "C name"),
        ("map.csv --out map.csv", "is a file"),
        ("plan.json --capacity 1", "lifetimes.csv"),
    ],
)
def test_a_mistake_gets_one_line(allocate, cli, arguments, cause):
    allocate(FREE)
    result = cli("allocate", *arguments.split())
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err


def as_csv(problem):
    rows = (f"{b.id},{b.lower},{b.upper},{b.size}\n" for b in problem.buffers)
    return "id,lower,upper,size\n" + "".join(rows)


@pytest.mark.slow
def test_another_process_writes_the_same_bytes(allocate, tmp_path):
    options = ["--method", "first-fit", "--format", "pdf,png", "--out"]
    allocate(as_csv(scattered(40, 5)), *options, "a")
    command = [sys.executable, "-m", "dilithium_lab", "allocate", "map.csv", *options, "b"]
    subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": "7"}, check=True)
    assert written(tmp_path / "a") == written(tmp_path / "b")


@pytest.mark.slow
@pytest.mark.long
def test_twenty_thousand_buffers(allocate, cli, tmp_path):
    result = allocate(as_csv(scattered(20_000, 100)), "--method", "first-fit", "--out", "a")
    assert result.status == 0
    assert len(result.out.splitlines()) < 50
    assert set(written(tmp_path / "a")) == FILES
    assert cli("allocate", "a/plan.json").out == result.out
