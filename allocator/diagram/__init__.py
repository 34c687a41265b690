"""The allocation diagram: memory across and to scale, time downward, a box for each lifetime."""

from allocator.diagram.document import Diagram

__all__ = ["Diagram"]
