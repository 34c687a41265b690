import itertools
import runpy
import subprocess
import sys

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from support import ROOT

import dilithium_lab as lab
from dilithium_lab.engine import plot_fronts

MAKE = ROOT / "figures" / "make.py"


@pytest.mark.parametrize("panels", [1, 3])
def test_a_fronts_labels_stay_inside_the_figure_and_apart(panels):
    # Signing has the widest legend. Fixed options keep the search short.
    options = {"window": 256, "w_bits": 24, "cs": "lanes", "ct": "lanes", "keep": 0}
    fronts = [lab.explore("ML-DSA-44", "sign", options, secret_scratch=s) for s in (False, True)]
    figure = plot_fronts([fronts] * panels).figure
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [part.get_tightbbox(renderer) for part in (*figure.axes, *figure.legends)]
    assert len(boxes) == panels + 1
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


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
