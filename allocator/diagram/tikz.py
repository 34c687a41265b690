"""Pages as TikZ pictures, in the document's own sans-serif font."""

from collections.abc import Iterator, Sequence

from allocator.diagram.canvas import Canvas, Pen, Point, Words
from allocator.errors import InputError
from allocator.latex import PREAMBLE, latex

_MAX_SHAPES = 30_000
"""On one page. TeX's memory is fixed, and holds nearly twice as many."""
_LARGEST_PAGE = 16000.0
"""Points. TeX has no greater length."""
_FULL_SIZE_SCRIPTS = (
    r"\everymath{\scriptfont0\textfont0 \scriptfont1\textfont1 \scriptfont2\textfont2 }"
)
"""TeX would set subscripts and primes at 5 pt, which journals refuse."""
_SHAPES_IN_A_PATH = 50
_ANCHORS = {"left": "base west", "center": "base", "right": "base east"}


def to_tikz(pages: Sequence[Canvas]) -> str:
    """A paragraph for each page, so that outside a float they break between pages."""
    body = "\\par\n".join(map(_picture, pages))
    return (
        "% For \\input, with \\usepackage{tikz}.\n"
        f"\\par\\begingroup\n{PREAMBLE * ('NonLatin' in body)}{body}\\endgroup\n"
    )


def _picture(canvas: Canvas) -> str:
    page = canvas.page()
    if sum(map(len, canvas.paths.values())) > _MAX_SHAPES or max(page) > _LARGEST_PAGE:
        raise InputError("this diagram is too large for TeX; choose some lines, or use pdf")
    # Rounding must not make the picture wider than a line of just that width.
    corners = (page.left + 0.02, page.top), (page.right - 0.02, page.bottom)
    colours = [c for pen in canvas.paths for c in (pen.fill, pen.line) if c != "none"]
    colours += [words.colour for words in canvas.texts]
    lines = [
        r"\noindent\begin{tikzpicture}[x=1bp, y=-1bp, inner sep=0pt, outer sep=0pt]",
        *(
            rf"\definecolor{{{_name(c)}}}{{RGB}}{{{_rgb(c)}}}"
            for c in sorted({c[:7] for c in colours})
        ),
        r"\normalfont\sffamily",
        _FULL_SIZE_SCRIPTS,
        rf"\useasboundingbox {_point(corners[0])} rectangle {_point(corners[1])};",
    ]
    for pen in sorted(canvas.paths, key=lambda pen: pen.layer):
        lines += _paths(pen, canvas.paths[pen])
    return "\n".join([*lines, *map(_node, canvas.texts), r"\end{tikzpicture}%", ""])


def _paths(pen: Pen, paths: Sequence[Sequence[Point]]) -> Iterator[str]:
    options = [f"fill={_name(pen.fill)}"] * (pen.fill != "none")
    if pen.line != "none":
        options += [f"draw={_name(pen.line)}", f"line width={pen.width}bp"]
        options += [f"draw opacity={int(alpha, 16) / 255:.2f}" for alpha in [pen.line[7:]] if alpha]
        options += [f"dash pattern=on {pen.width}bp off {1.6 * pen.width:.2f}bp"] * pen.dotted
    for start in range(0, len(paths), _SHAPES_IN_A_PATH):
        shapes = "\n  ".join(map(_shape, paths[start : start + _SHAPES_IN_A_PATH]))
        yield f"\\path[{', '.join(options)}]\n  {shapes};"


def _shape(points: Sequence[Point]) -> str:
    if points[0] == points[-1] and len(points) > 2:
        return " -- ".join([*map(_point, points[:-1]), "cycle"])
    return " -- ".join(map(_point, points))


def _node(words: Words) -> str:
    options = f"anchor={_ANCHORS[words.align]}, text={_name(words.colour)}"
    font = rf"\fontsize{{{words.size:g}}}{{{words.size:g}}}\selectfont"
    font += r"\bfseries\boldmath" * words.bold
    turn = ", rotate=90" * words.upright
    place = _point((words.x, words.y))
    return rf"\node[{options}{turn}] at {place} {{\mbox{{{font}{{}}{latex(words.text)}}}}};"


def _point(point: Point) -> str:
    return f"({point[0]:.2f},{point[1]:.2f})"


def _name(colour: str) -> str:
    return f"arena{colour[1:7]}"


def _rgb(colour: str) -> str:
    return ",".join(map(str, bytes.fromhex(colour[1:7])))
