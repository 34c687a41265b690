"""C in pieces: libraries of definitions, kernels' twins, and the linking of just those in use."""

from allocator.program.source import pass_over

pass_over(f"{__name__}.")
