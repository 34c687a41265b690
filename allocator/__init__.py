"""Plan where variables live in one block of memory, from their lifetimes.

Bring lifetimes (a `Problem`, or a CSV file) and call `allocate`. Or write kernels and a schedule
in the language of `allocator.program`, which finds the lifetimes and checks the plan by running it.
"""

from typing import TYPE_CHECKING

from allocator.errors import InputError, NegativeAnswer
from allocator.lazy import lazy_attributes
from allocator.problem import Buffer, Gap, Memory, Problem, Profile, Rename, Step

if TYPE_CHECKING:
    from allocator.check import InvalidPlacement
    from allocator.placement import DoesNotFit
    from allocator.plan import Plan, allocate

__all__ = [
    "Buffer",
    "DoesNotFit",
    "Gap",
    "InputError",
    "InvalidPlacement",
    "Memory",
    "NegativeAnswer",
    "Plan",
    "Problem",
    "Profile",
    "Rename",
    "Step",
    "allocate",
]

__getattr__, __dir__ = lazy_attributes(
    __name__,
    __all__,
    {"DoesNotFit": "placement", "InvalidPlacement": "check", "Plan": "plan", "allocate": "plan"},
)
