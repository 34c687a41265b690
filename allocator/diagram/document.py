"""A plan's diagram, in each format."""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from allocator.diagram.canvas import Canvas
from allocator.diagram.pages import lay_out
from allocator.diagram.sheet import Subject
from allocator.diagram.tikz import to_tikz
from allocator.errors import InputError, choose
from allocator.files import write_files
from allocator.latex import latin
from allocator.paper import Lines, Paper, parse_lines
from allocator.problem import Problem
from allocator.style import DIAGRAM_FORMATS, PRINT_DPI, Picture, pdf_of, pictures_named
from allocator.web import in_notebook, plan_page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from allocator.plan import Plan


class Diagram(Picture):
    """In Jupyter it is interactive, unless a width or some lines were chosen for print."""

    def __init__(self, plan: "Plan", title: str, paper: Paper | None, lines: Lines | None) -> None:
        self._plan, self._title, self._paper = plan, title, paper
        self._shown = parse_lines(lines, len(plan.problem.steps))
        self._for_print = paper is not None or lines is not None

    @cached_property
    def pages(self) -> list[Picture]:
        """One, unless the diagram is too long for the height of a printed page."""
        return [canvas.picture() for canvas in self._canvases]

    @cached_property
    def figure(self) -> "Figure":  # type: ignore[override]
        return self._only_page().figure

    def render(self, format: str = "svg", *, dpi: int = PRINT_DPI) -> bytes:
        """The bytes of an `svg`, `pdf`, `png`, `tikz` or `html` file."""
        format = choose("picture format", format, DIAGRAM_FORMATS)
        if format == "html":
            return plan_page(self._plan, self._title).encode()
        if format == "tikz":
            return to_tikz(self._latin_canvases()).encode()
        return pdf_of(self.pages) if format == "pdf" else self._only_page().render(format, dpi=dpi)

    def files(self, stem: str, format: str) -> dict[str, bytes]:
        """The files of one format. Further pages of SVG and PNG are `stem-2` and so on."""
        if format not in ("svg", "png"):
            return {f"{stem}.{'tex' if format == 'tikz' else format}": self.render(format)}
        return {
            f"{stem}{f'-{number}' * (number > 1)}.{format}": page.render(format)
            for number, page in enumerate(self.pages, 1)
        }

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the diagram, in the format that the suffix of `path` names; `.tex` is TikZ."""
        path = Path(path)
        suffix = path.suffix.removeprefix(".").lower()
        format = "tikz" if suffix == "tex" else choose("picture format", suffix, DIAGRAM_FORMATS)
        first, *further = self.files(path.stem, format).items()
        ours = pictures_named(path.stem)

        def is_stale(name: str) -> bool:
            # Only a printed diagram has pages: `a-2.svg` may otherwise be another picture.
            return bool(self._paper and ours(name)) and name.endswith(path.suffix)

        return write_files(path.parent, {path.name: first[1], **dict(further)}, prune=is_stale)[0]

    def _repr_png_(self) -> bytes:
        return self.pages[0]._repr_png_()

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        stills = [page._repr_png_() for page in self.pages]
        page = None if self._for_print else plan_page(self._plan, self._title)
        return {"text/html": in_notebook(page, stills, rows=len(self._shown))}

    def __repr__(self) -> str:
        return f"<Diagram of {self._title!r}>"

    @cached_property
    def _canvases(self) -> list[Canvas]:
        subject = Subject(self._plan.problem, self._plan.placement, self._title)
        return lay_out(subject, self._paper, self._shown)

    def _latin_canvases(self) -> list[Canvas]:
        """TeX sets other scripts in Latin letters, which need other room."""
        problem, title = _in_latin(self._plan.problem), latin(self._title)
        if (problem, title) == (self._plan.problem, self._title):
            return self._canvases
        return lay_out(Subject(problem, self._plan.placement, title), self._paper, self._shown)

    def _only_page(self) -> Picture:
        if len(self.pages) > 1:
            raise InputError(f"this diagram has {len(self.pages)} pages; use its `pages` or `save`")
        return self.pages[0]


def _in_latin(problem: Problem) -> Problem:
    def label(name: str, given: str) -> str:
        return given if latin(name) == name else latin(name)

    buffers = (
        replace(
            b,
            label=label(b.label or b.id, b.label),
            storage=latin(b.storage),
            meaning=latin(b.meaning),
        )
        for b in problem.buffers
    )
    return replace(
        problem,
        buffers=tuple(buffers),
        steps=tuple(replace(step, text=latin(step.text)) for step in problem.steps),
        symbols=tuple((latin(name), latin(meaning)) for name, meaning in problem.symbols),
    )
