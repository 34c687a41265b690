"""The methods by name."""

from allocator.check import check
from allocator.errors import NegativeAnswer, choose
from allocator.placement.bounds import lower_bound
from allocator.placement.first_fit import Occupancy, by_size, pinned_first
from allocator.placement.shapes import shapes_of
from allocator.placement.validation import validate_records
from allocator.problem import Placement, Problem

METHODS = ("auto", "first-fit")
DEFAULT_TIME_LIMIT = 20.0


class DoesNotFit(NegativeAnswer):
    """No placement was found within the capacities. `best` is the smallest found, if any."""

    def __init__(self, message: str, best: Placement | None = None, proved: bool = False) -> None:
        super().__init__(message)
        self.best = best
        self.proved = proved


def place(
    problem: Problem,
    *,
    method: str = "auto",
    capacity: int | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
    progress: bool = False,
) -> Placement:
    """Give each buffer an offset."""
    choose("method", method, METHODS)
    validate_records(problem)
    shapes = shapes_of(problem)
    memory, offsets = Occupancy(), {}
    for shape in pinned_first(by_size(shapes)):
        base = memory.lowest_free(shape)
        if base is None:
            raise DoesNotFit(f"{shape.name!r} is pinned on another buffer", proved=True)
        memory.put(shape, base)
        offsets.update({name: base + distance for name, distance in shape.members.items()})
    placement = Placement(offsets, memory.height, lower_bound(shapes), "first-fit")
    check(problem, placement)
    if capacity is not None and memory.height > capacity:
        raise DoesNotFit(f"first fit needs {memory.height} bytes", placement)
    return placement
