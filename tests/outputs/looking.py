"""What a reader would see in a picture, and what pdflatex makes of a file."""

import re
import subprocess
from xml.etree import ElementTree

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.text import Text
from support import need


def words(picture):
    svg = ElementTree.fromstring(picture.render("svg"))
    return [text.text for text in svg.iter("{http://www.w3.org/2000/svg}text")]


def faults(picture):
    """Labels that leave the page or lie on another, by matplotlib's own measure."""
    figure = picture.figure
    figure.set_dpi(288)
    renderer = RendererAgg(1, 1, figure.dpi)
    texts = figure.findobj(Text)
    extents = [text.get_window_extent(renderer).padded(-2).extents for text in texts]
    left, bottom, right, top = np.array(extents).T
    clipped = (left < 0) | (bottom < 0) | (right > figure.bbox.x1) | (top > figure.bbox.y1)
    meets = (left[:, None] < right) & (bottom[:, None] < top)
    pairs = np.argwhere(np.triu(meets & meets.T, 1))
    return [texts[i] for i in np.flatnonzero(clipped)] + [(texts[i], texts[j]) for i, j in pairs]


def typeset(folder, *sources, packages="booktabs,tikz", width="13.4cm"):
    """Compile `sources` on pages of 21 cm. Give the PDF's text, and what did not fit or print."""
    need("pdflatex", "pdftotext")
    for number, source in enumerate(sources):
        (folder / f"part{number}.tex").write_text(source, "utf-8")
    (folder / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{{packages}}}\pagestyle{{empty}}"
        rf"\setlength\textwidth{{{width}}}\setlength\textheight{{21cm}}\begin{{document}}"
        + "".join(rf"\input{{part{number}}}\clearpage" for number in range(len(sources)))
        + r"\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape"]
    done = subprocess.run([*command, "paper"], cwd=folder, capture_output=True)
    log = (folder / "paper.log").read_text("utf-8", "replace")
    assert done.returncode == 0, log[-1500:]
    text = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=folder)
    return text.decode(), re.findall(r"(?m)^(?:Overfull|Missing character).*", log)
