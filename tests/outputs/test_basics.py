import csv
import io
import subprocess
import sys
from pathlib import Path

import pytest

from allocator.errors import InputError
from allocator.files import LEDGER, write_file, write_files
from allocator.sizes import parse_size
from allocator.style import FILLS, FORMATS, Picture, area, drawing, series
from allocator.table import Table
from allocator.text import read_text


@pytest.mark.parametrize(
    "text", [4096, "4096", "4,096", "4KiB", " 4 kb ", "4K", "0x1000", "4096 B"]
)
def test_spellings_of_a_size(text):
    assert parse_size(text) == 4096


@pytest.mark.parametrize("text", ["", "-1", "4.5", "4,5K", "1e3", "4 apples", "0x", "9" * 5000])
def test_what_is_not_a_size(text):
    with pytest.raises(InputError, match="4096, 4KiB or 0x1000"):
        parse_size(text)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "f").write_bytes(f"café{newline}two{newline}".encode(encoding))
    assert read_text(tmp_path / "f") == "café\ntwo\n"


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"\x7fELF\x02\x01\x00", "not a text"), (b"PK\x03\x04", "workbook"), (b"x" * 11, "limit")],
)
def test_what_is_not_text(tmp_path, data, cause):
    (tmp_path / "f").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path / "f", max_bytes=10)


def test_a_table_in_each_form():
    table = Table(["name", "bytes"], [["=ρ|<b>_", 1234], ["w_hat", None], ["x", -1.5]], "Sizes")
    assert str(table).splitlines() == [
        "Sizes",
        "name     bytes",
        "-------  -----",
        "=ρ|<b>_  1,234",
        "w_hat",
        "x         -1.5",
    ]
    rows = list(csv.reader(io.StringIO(table.to_csv())))
    assert rows[1:] == [["'=ρ|<b>_", "1234"], ["w_hat", ""], ["x", "-1.5"]]
    assert r"| =ρ\|\<b\>\_ | 1,234 |" in table.to_markdown()
    assert r"=$\rho$$|$$<$b$>$\_ & 1,234 \\" in table.to_latex()
    assert "<b>" not in table._repr_html_()
    assert table.records()[1] == {"name": "w_hat", "bytes": None}


def chart():
    with drawing(2, 1.5) as figure:
        axes = figure.subplots()
        axes.plot([1, 2], [1, 4], **series(1))
        axes.bar([1], [2], **area(1))
    return Picture(figure)


@pytest.mark.parametrize("format", FORMATS)
def test_pictures_depend_on_neither_the_clock_nor_the_users_settings(format, monkeypatch):
    import matplotlib

    first = chart().render(format)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with matplotlib.rc_context({"font.size": 30, "savefig.transparent": True}):
        picture = chart()
        assert picture.render(format) == picture.render(format) == first
        assert matplotlib.rcParams["font.size"] == 30


def test_a_picture_is_saved_by_suffix(tmp_path):
    assert chart().save(tmp_path / "a.PDF").read_bytes().startswith(b"%PDF")
    with pytest.raises(InputError, match="svg, pdf, png"):
        chart().save(tmp_path / "a.jpg")


def test_secret_and_public_fills_differ_in_greyscale():
    def grey(colour):
        red, green, blue = bytes.fromhex(colour[1:])
        return 0.299 * red + 0.587 * green + 0.114 * blue

    assert grey(FILLS[0]) - grey(FILLS[1]) > 25


def test_plans_import_nothing_heavy():
    code = "import sys, allocator.plan; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "networkx", "ortools"} & set(modules)


def test_our_files_are_replaced_but_edited_and_foreign_ones_are_not(tmp_path):
    write_files(tmp_path, {"a": "1", "b": "1"})
    write_files(tmp_path, {"a": "2", "b": "2"})
    (tmp_path / "b").write_text("edited")
    (tmp_path / "c").write_text("foreign")
    for name in "bc":
        with pytest.raises(InputError, match="move it away"):
            write_files(tmp_path, {"a": "3", name: "3"})
    assert [(tmp_path / name).read_text() for name in "abc"] == ["2", "edited", "foreign"]


def test_pruning_removes_only_our_stale_files(tmp_path):
    write_files(tmp_path, {"old.c": "1", "kept.c": "1"})
    (tmp_path / "mine.c").write_text("")
    write_files(tmp_path, {"kept.c": "2"}, prune=True)
    assert {path.name for path in tmp_path.iterdir()} == {LEDGER, "kept.c", "mine.c"}


def test_a_folder_that_cannot_be_made(tmp_path):
    (tmp_path / "file").write_text("")
    with pytest.raises(InputError, match="cannot write"):
        write_file(tmp_path / "file" / "a", "1")


@pytest.mark.parametrize("method", ["write_bytes", "replace"])
@pytest.mark.parametrize("calls", range(4))
def test_ctrl_c_at_any_point_leaves_whole_files(tmp_path, monkeypatch, method, calls):
    write_files(tmp_path, {"a": "old", "b": "old"})
    real, left = getattr(Path, method), iter(range(calls))

    def interrupted(path, argument):
        if next(left, None) is not None:
            return real(path, argument)
        if method == "write_bytes":
            real(path, argument[:1])
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, method, interrupted)
        write_files(tmp_path, {"a": "new", "b": "new"})
    assert {path.name for path in tmp_path.iterdir()} == {LEDGER, "a", "b"}
    assert {(tmp_path / name).read_text() for name in "ab"} <= {"old", "new"}
    write_files(tmp_path, {"a": "again", "b": "again"})
