"""A front to explore with the pointer: as a page, and as a slider in Jupyter."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from allocator.errors import InputError, choose
from allocator.style import FORMATS, PRINT_DPI, Picture
from allocator.web import in_notebook
from dilithium_lab.engine.search.plot import marks_of, plot_fronts

if TYPE_CHECKING:
    from dilithium_lab.engine.search.front import Front

FRONT_FORMATS = (*FORMATS, "html")
_ROWS_OF_FRAME = 44


class FrontPicture(Picture):
    """The plot of one front, on which the point numbered `chosen` is marked, if one is."""

    def __init__(self, front: "Front", chosen: int | None) -> None:
        mark = None if chosen is None else front.points[chosen]
        super().__init__(plot_fronts([[front]], mark=mark).figure)
        self._front, self._chosen = front, chosen

    def render(self, format: str = "svg", *, dpi: int = PRINT_DPI) -> bytes:
        """The bytes of an `svg`, `pdf`, `png` or `html` file."""
        format = choose("picture format", format, FRONT_FORMATS)
        return self._page.encode() if format == "html" else super().render(format, dpi=dpi)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/html": in_notebook(self._page, [self._repr_png_()], rows=_ROWS_OF_FRAME)}

    @cached_property
    def _page(self) -> str:
        from allocator.web.front import Mark, Point, front_page

        front = self._front
        points = [Point(x.ram_bytes, front.time(x), front.within(x.ram_bytes)) for x in front]
        strategies, peers = marks_of(front)
        marks = [Mark(x.name, x.ram_bytes, x.instructions, False) for x in strategies]
        marks += [Mark(x.name, x.ram_bytes, x.instructions, True) for x in peers]
        title = f"{front.parameters.name} {front.operation} on {front.target}"
        note = (
            "; filled marks are measured, and the rest is modelled" if front.peers else ", modelled"
        )
        return front_page(title, (f"RAM{note}", front.rank.unit), points, marks, self._chosen or 0)


def slider(front: "Front") -> Any:
    """A widget with a stop for each point. It marks the point on the front, and shows its plan."""
    try:
        import ipywidgets  # type: ignore[import-untyped]
    except ImportError as error:
        raise InputError('the slider needs ipywidgets; pip install ".[jupyter]"') from error

    stops = [(f"{point.ram_bytes:,} B", point.ram_bytes) for point in front]
    budget = ipywidgets.SelectionSlider(
        options=stops, description="RAM", continuous_update=False, layout={"width": "90%"}
    )
    plot, output = ipywidgets.HTML(), ipywidgets.Output()

    def show(*_: object) -> None:
        from IPython.display import display

        plot.value = front.plot(budget.value).render("svg").decode()
        with output:
            output.clear_output(wait=True)
            display(front.techniques(budget.value), front.within(budget.value).diagram())  # type: ignore[no-untyped-call]

    budget.observe(show, "value")
    show()
    return ipywidgets.VBox([budget, plot, output])
