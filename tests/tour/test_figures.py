import itertools
import math
import runpy
import subprocess
import sys

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from support import ROOT

import dilithium_lab as lab
from allocator.style import INK
from dilithium_lab.engine import plot_fronts

MAKE = ROOT / "figures" / "make.py"


@pytest.mark.slow
@pytest.mark.parametrize("panels", [1, 3])
def test_a_fronts_labels_stay_inside_the_figure_and_apart(panels):
    # Signing has the widest legend. Fixed options keep the search short.
    options = {"window": 256, "w_bits": 24, "cs": "lanes", "ct": "lanes", "keep": 0}
    options |= {"batch": 1, "shortlist": "off", "w": "arena", "y_bits": 32, "product_window": 64}
    options |= dict.fromkeys(["s1_cache", "s2_cache", "t0_cache", "vector_cache"], 0)
    fronts = [lab.explore("ML-DSA-44", "sign", options, secret_scratch=s) for s in (False, True)]
    figure = plot_fronts([fronts] * panels).figure
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [part.get_tightbbox(renderer) for part in (*figure.axes, *figure.legends)]
    assert len(boxes) == panels + 1
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))

    marks = [line for line in figure.axes[0].lines if line.get_markeredgecolor() == INK]
    marks = [line for line in marks if line.get_marker() != "."]
    true = [figure.axes[0].transData.transform(line.get_xydata())[0] for line in marks]
    drawn = [line.get_transform().transform(line.get_xydata())[0] for line in marks]
    size = marks[0].get_markersize() * figure.dpi / 72
    assert size < closest(drawn)
    assert panels == 1 or closest(true) < size
    assert "gks21-flash, key_format=expanded" in [line.get_label() for line in marks]


def closest(places):
    return min(itertools.starmap(math.dist, itertools.combinations(places, 2)))


def test_each_fronts_least_ram_is_told_apart_by_its_label():
    options = {"window": 256, "rows": 1, "a_cache": 0}
    labels = ["$1 or $2", "x" * 50]
    fronts = [lab.explore("ML-DSA-44", "keygen", options, label=label) for label in labels]
    least = f"from {fronts[0].points[0].ram_bytes:,} B"
    (alone,), (both,) = (plot_fronts([x]).figure.axes[0].texts for x in (fronts[:1], fronts))
    assert alone.get_text() == least
    assert both.get_text().splitlines() == [f"$1 or $2: {least}", f"{'x' * 24}…: {least}"]
    assert not both.get_parse_math()


def test_a_new_front_leaves_no_picture_of_the_old(tmp_path):
    front = lab.explore("ML-DSA-44", "keygen", {"window": 256, "rows": 1, "a_cache": 0})
    front.save(tmp_path, ["pdf", "html"])
    assert {path.suffix for path in tmp_path.glob("front.*")} == {".csv", ".json", ".pdf", ".html"}
    front.save(tmp_path)
    assert {path.suffix for path in tmp_path.glob("front.*")} == {".csv", ".json", ".svg"}


def test_every_figure_is_committed_and_listed():
    listing = (MAKE.parent / "README.md").read_text("utf-8")
    for name in runpy.run_path(str(MAKE))["FIGURES"]:
        assert f"({name}.svg)" in listing
        assert (MAKE.parent / f"{name}.pdf").is_file()
        assert "fill: #ffffff" in (MAKE.parent / f"{name}.svg").read_text("utf-8")


@pytest.mark.slow
def test_two_runs_give_the_same_bytes(tmp_path):
    made = []
    for folder in (tmp_path / "first", tmp_path / "second"):
        command = [sys.executable, MAKE, "--out", folder, "brs22-verify", "front-keygen"]
        subprocess.run(command, check=True)
        made.append({path.name: path.read_bytes() for path in folder.iterdir()})
    assert "front-keygen.pdf" in made[0]
    assert made[0] == made[1]
