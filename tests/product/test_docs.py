"""The manual's examples run, page by page, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, need

PAGES = sorted([ROOT / "README.md", *(ROOT / "docs").glob("*.md")])


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    blocks = re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.M | re.DOTALL)
    if any(re.search(r"measure|arm-none-eabi", code) for _, code in blocks):
        need("arm-none-eabi-gcc", modules=["unicorn"])
    # One process for the page, so that a Python block sees the names of those before it.
    script = "\n".join(
        code
        if language == "python"
        else f"__import__('subprocess').run(['bash', '-euc', {code!r}], check=True)"
        for language, code in blocks
    )
    (tmp_path / "page.py").write_text(script)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [sys.executable, "page.py"],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)[^)\s]*\)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
