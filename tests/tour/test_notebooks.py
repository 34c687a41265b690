import itertools
import json
import re
import subprocess
import sys

import pytest
from support import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def cells(path):
    return json.loads(path.read_bytes())["cells"]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_shows_its_results_and_no_errors(path):
    code = [cell for cell in cells(path) if cell["cell_type"] == "code"]
    outputs = [output for cell in code for output in cell["outputs"]]
    assert outputs
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))
    assert not [output for output in outputs if output["output_type"] == "error"]
    assert not re.search(r"/(home|tmp|Users)/|site-packages|model_id|iopub", json.dumps(code))


def test_the_tour_is_numbered_and_each_notebook_points_to_the_next():
    assert [int(path.name[:2]) for path in NOTEBOOKS] == list(range(1, len(NOTEBOOKS) + 1))
    for path, following in itertools.pairwise(NOTEBOOKS):
        assert f"({following.name})" in "".join(cells(path)[-1]["source"])


def run(path, *sources, flags=()):
    nbformat = pytest.importorskip("nbformat")
    code = [nbformat.v4.new_code_cell(source) for source in sources]
    nbformat.write(nbformat.v4.new_notebook(cells=code), path)
    command = [sys.executable, ROOT / "notebooks" / "run.py", *flags, path]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_the_runner_fails_on_a_notebook_that_raises(tmp_path):
    result = run(tmp_path / "broken.ipynb", "1 / 0", flags=["--check"])
    assert result.returncode == 1
    assert "ZeroDivisionError" in result.stderr


@pytest.mark.slow
def test_the_runner_does_not_answer_a_widget_and_keeps_none_of_it(tmp_path):
    shown = "import ipywidgets\nbox = ipywidgets.Output()\nwith box: display(1)\nbox"
    result = run(path := tmp_path / "widget.ipynb", shown, "print(len(box.outputs))")
    assert result.returncode == 0, result.stderr
    widget, answers = (cell["outputs"] for cell in cells(path))
    assert widget == []
    assert answers[0]["text"] == ["0\n"]
