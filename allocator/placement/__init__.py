"""Give each buffer an offset, and prove how good the result is."""

from allocator.placement.bounds import Peak, peak
from allocator.placement.colouring import interference_graph, slots
from allocator.placement.methods import DEFAULT_TIME_LIMIT, METHODS, DoesNotFit, place
from allocator.placement.validation import validate

__all__ = [
    "DEFAULT_TIME_LIMIT",
    "METHODS",
    "DoesNotFit",
    "Peak",
    "interference_graph",
    "peak",
    "place",
    "slots",
    "validate",
]
