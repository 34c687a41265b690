"""The diagram and the slider in a running JupyterLab, which the test starts on the loopback."""

import json
import os
import secrets
import subprocess
import sys
import time

import pytest
from support import need

need(modules=["playwright", "jupyterlab", "ipywidgets"])
import nbformat  # noqa: E402
from playwright.sync_api import expect  # noqa: E402

pytestmark = pytest.mark.slow
PATIENCE = 120_000


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The folder that JupyterLab serves, and the address of a notebook in it, by name."""
    home, token = tmp_path_factory.mktemp("jupyter"), secrets.token_hex(16)
    places = {f"JUPYTER_{kind}_DIR": str(home / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
        *("--port=0", f"--IdentityProvider.token={token}", "--expose-app-in-browser"),
        # Nothing may ask the network for news, updates or extensions.
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    process = subprocess.Popen(command, cwd=home, env=os.environ | places)
    try:
        deadline = time.monotonic() + PATIENCE / 1000
        while not any(path.stat().st_size for path in home.glob("RUNTIME/jpserver-*.json")):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.2)
        url = json.loads(next(home.glob("RUNTIME/jpserver-*.json")).read_text())["url"]
        yield home, lambda name: f"{url}doc/tree/{name}?token={token}&reset"
    finally:
        process.terminate()
        process.wait()


@pytest.fixture
def notebook(browser, server, tmp_path):
    """Open a notebook of these cells."""
    home, address = server
    page = browser.new_page(viewport={"width": 1300, "height": 1500})
    page.set_default_timeout(PATIENCE)
    expect.set_options(timeout=PATIENCE)

    def open_cells(*cells):
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        name = f"{tmp_path.name}.ipynb"
        nbformat.write(nbformat.v4.new_notebook(cells=list(cells), metadata=kernel), home / name)
        page.goto(address(name))
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
        )
        return page

    yield open_cells
    page.screenshot(path=tmp_path / "notebook.png")
    page.close()
    expect.set_options(timeout=5000)


def run_all(page):
    page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells')")


def test_a_diagram_is_interactive_once_run_and_a_picture_until_then(notebook):
    import dilithium_lab as lab

    shown = lab.plan("ML-DSA-44", "verify").diagram()._repr_mimebundle_()
    cell = nbformat.v4.new_code_cell(
        'import dilithium_lab as lab\nlab.plan("ML-DSA-44", "verify").diagram()',
        outputs=[nbformat.v4.new_output("display_data", shown)],
    )
    page = notebook(cell)
    still = page.locator(".jp-OutputArea img")
    expect(still).to_be_visible()
    assert page.locator(".jp-OutputArea iframe").count() == 0
    run_all(page)
    frame = page.frame_locator(".jp-OutputArea iframe")
    frame.locator("[data-variable=w_hat]").hover()
    expect(frame.locator(".details")).to_contain_text("24-bit NTT polynomial")
    expect(still).to_be_hidden()


def test_the_slider_marks_its_point_and_shows_its_plan(notebook):
    import dilithium_lab as lab

    points = lab.explore("ML-DSA-44", "verify").points
    code = 'import dilithium_lab as lab\nlab.explore("ML-DSA-44", "verify").slider()'
    page = notebook(nbformat.v4.new_code_cell(code))
    run_all(page)
    plot, frame = page.locator(".widget-html svg"), page.frame_locator(".jp-OutputArea iframe")
    expect(plot).to_contain_text(f"chosen: {points[0].ram_bytes:,} B")
    start = plot.locator("#chosen use").bounding_box()
    page.locator(".noUi-handle").drag_to(page.locator(".widget-readout"))
    expect(plot).to_contain_text(f"chosen: {points[-1].ram_bytes:,} B")
    end = plot.locator("#chosen use").bounding_box()
    assert end["x"] > start["x"] + 100 and end["y"] > start["y"] + 20
    expect(frame.locator("header")).to_contain_text(f"arena {points[-1].arena_bytes:,} B")
