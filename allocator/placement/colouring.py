"""The interference graph, and its colouring into slots as a register allocator would do it."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from allocator.placement.first_fit import by_size, pinned
from allocator.placement.shapes import Bases, Shape, shapes_of
from allocator.placement.validation import validate_records
from allocator.problem import Problem

if TYPE_CHECKING:
    import networkx as nx

# Beyond this, the edges may number millions, which is too many for networkx.
_MAX_SHAPES_IN_GRAPH = 500


def interference_graph(problem: Problem) -> "nx.Graph[str]":
    """An edge joins variables that are alive together.

    A chain of renames is one node, named after its first buffer. Nodes have `ids` and `size`.
    """
    validate_records(problem)
    return _graph(shapes_of(problem))


def slots(problem: Problem) -> list[list[str]]:
    """The colour classes of the interference graph, largest first: ids that can share a slot."""
    validate_records(problem)
    classes = colour(shapes_of(problem))
    return [[name for shape in slot for name in shape.members] for slot in classes]


def place_in_slots(shapes: Sequence[Shape]) -> Bases:
    """Lay the slots end to end. A shape that meets a pinned one moves up, and its slot grows."""
    pins, bases = pinned(shapes)
    floor = 0
    for slot in colour([shape for shape in shapes if shape.pin is None]):
        bases.update({shape: pins.lowest_free(shape, floor) for shape in slot})
        floor = max(bases[shape] + shape.size for shape in slot)
    return bases


def colour(shapes: Sequence[Shape]) -> list[list[Shape]]:
    """Colour greedily, largest first, so that each slot is as large as its first member."""
    order = by_size(shapes)
    if len(shapes) > _MAX_SHAPES_IN_GRAPH:
        return _colour_without_graph(order)

    import networkx as nx

    colours = nx.greedy_color(_graph(shapes), lambda *_: (shape.name for shape in order))
    classes: dict[int, list[Shape]] = {}
    for shape in order:
        classes.setdefault(colours[shape.name], []).append(shape)
    return list(classes.values())


def _colour_without_graph(order: Sequence[Shape]) -> list[list[Shape]]:
    """The same colouring, from a bit for each section in which a slot is taken."""
    classes: list[list[Shape]] = []
    taken: list[int] = []
    for shape in order:
        sections = 0
        for piece in shape.pieces:
            sections |= (1 << piece.upper) - (1 << piece.lower)
        free = next((n for n, busy in enumerate(taken) if not busy & sections), len(taken))
        if free == len(taken):
            classes.append([])
            taken.append(0)
        classes[free].append(shape)
        taken[free] |= sections
    return classes


def _graph(shapes: Sequence[Shape]) -> "nx.Graph[str]":
    import networkx as nx

    graph: nx.Graph[str] = nx.Graph()
    for shape in shapes:
        graph.add_node(shape.name, ids=tuple(shape.members), size=shape.size)
    graph.add_edges_from(_edges(shapes))
    return graph


def _edges(shapes: Sequence[Shape]) -> Iterator[tuple[str, str]]:
    alive: list[tuple[int, str]] = []
    for lower, upper, name in sorted((p.lower, p.upper, s.name) for s in shapes for p in s.pieces):
        alive = [(end, other) for end, other in alive if end > lower]
        yield from ((other, name) for _, other in alive if other != name)
        alive.append((upper, name))
