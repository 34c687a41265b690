"""The allocation diagram: memory across and to scale, time downward, a box for each lifetime."""

from allocator.diagram.sheet import draw

__all__ = ["draw"]
